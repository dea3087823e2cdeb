//! The jobs of one survey, tuning or run: where each goes, and when another is tried.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use hwid_core::text::printable;

use super::script::Script;
use super::{Attempts, Connection, Order, Setback};
use crate::scheduler::{Place, Submission};
use crate::{Fleet, FleetError, Progress};

const MOST_ATTEMPTS: u32 = 3;
/// The scheduler's time limit is this much later than the client's, which gives the better reason.
const GRACE: Duration = Duration::from_secs(60);

pub(crate) struct Session<'a> {
    fleet: &'a Fleet,
    script: Script,
    /// Tells this session's jobs from those of any other.
    id: u64,
    jobs_named: AtomicUsize,
    listing: Mutex<Arc<Listing>>,
}

/// The scheduler's places at one moment.
struct Listing {
    places: Vec<Place>,
    positions_by_node: HashMap<String, Vec<usize>>,
}

/// A node that has let an order down.
struct Letdown {
    node: Option<String>,
    setback: Setback,
}

impl<'a> Session<'a> {
    pub(crate) fn open(fleet: &'a Fleet) -> Result<Self, FleetError> {
        let script = Script::new(&fleet.hwid)?;
        let listing = match fleet.scheduler.places() {
            // Ctrl-C also ends the scheduler's command.
            Err(_) if fleet.is_stopped() => return Err(FleetError::stopped()),
            places => Listing::new(places?),
        };
        if listing.places.iter().all(|place| fleet.excluded.contains(&place.node)) {
            return Err(FleetError::input("every node with a GPU is excluded"));
        }
        let id = RandomState::new().hash_one(std::process::id()) >> 16;
        let listing = Mutex::new(Arc::new(listing));
        Ok(Self { fleet, script, id, jobs_named: AtomicUsize::new(0), listing })
    }

    /// All that are not excluded.
    pub(crate) fn places(&self) -> Vec<Place> {
        let mut places = self.listing().places.clone();
        places.retain(|place| !self.fleet.excluded.contains(&place.node));
        places
    }

    /// What [`Self::attempt`] would submit first, after a comment that says what it is for.
    pub(crate) fn plan(&self, order: &Order, purpose: &str) -> String {
        let listing = self.listing();
        let comment = |text: &str| printable(&format!("# {}: {text}", order.subject));
        match self.choose(order, &listing, &[]) {
            Ok(places) => {
                let job = self.submission(order, places, &listing);
                format!("{}\n{}", comment(purpose), self.fleet.scheduler.describe(&job))
            }
            Err(reason) => comment(&format!("unreached: {reason}")),
        }
    }

    /// Does `work` in a job, and again in another after a setback that another may not have.
    pub(crate) fn attempt<T>(
        &self,
        order: &Order,
        mut work: impl FnMut(&mut Connection) -> Result<T, Setback>,
    ) -> Attempts<T> {
        let mut letdowns: Vec<Letdown> = Vec::new();
        loop {
            let listing = self.listing();
            let places = match self.choose(order, &listing, &letdowns) {
                Ok(places) => places,
                Err(reason) if letdowns.is_empty() => {
                    return Attempts {
                        result: Err(Setback::Unreached(reason)),
                        node: None,
                        count: 0,
                    };
                }
                Err(_) => return give_up(letdowns),
            };
            if let Some(last) = letdowns.last() {
                self.fleet.report(Progress::Retrying {
                    subject: order.subject.into(),
                    reason: last.told(),
                });
            }

            let job = self.submission(order, places, &listing);
            let count = letdowns.len() as u32 + 1;
            let (result, node) = self.run_job(order, &job, count, &mut work);
            let setback = match result {
                Ok(_) => return Attempts { result, node, count },
                Err(setback) => setback,
            };
            let is_worth_another =
                matches!(setback, Setback::Interrupted(_) | Setback::NodeFault(_));
            let is_interrupted = matches!(setback, Setback::Interrupted(_));
            letdowns.push(Letdown { node, setback });
            if !is_worth_another || count == MOST_ATTEMPTS {
                return give_up(letdowns);
            }
            if is_interrupted {
                self.refresh();
            }
        }
    }

    fn run_job<T>(
        &self,
        order: &Order,
        job: &Submission,
        attempt: u32,
        work: impl FnOnce(&mut Connection) -> Result<T, Setback>,
    ) -> (Result<T, Setback>, Option<String>) {
        if self.fleet.is_stopped() {
            return (Err(Setback::Stopped), None);
        }
        let mut connection = Connection::new(self.fleet, job, order.time_limit, attempt);
        let result = connection.start().and_then(|()| {
            if order.is_announced {
                let node = connection.node().unwrap_or_default().into();
                self.fleet.report(Progress::Started { model: order.subject.into(), node });
            }
            connection.start_agent(self.script.binary.as_deref())?;
            work(&mut connection)
        });
        if result.is_ok() {
            connection.finish();
        }
        (result, connection.node().map(Into::into))
    }

    /// The places that one job may go to. The error says why there are none.
    fn choose<'l>(
        &self,
        order: &Order,
        listing: &'l Listing,
        letdowns: &[Letdown],
    ) -> Result<Vec<&'l Place>, String> {
        let wanted = order.places.iter().filter(|(node, _)| !self.fleet.excluded.contains(*node));
        let listed: Vec<_> =
            wanted.filter_map(|(node, resource)| listing.find(node, resource)).collect();
        let open: Vec<_> =
            listed.iter().copied().filter(|place| place.obstacle.is_none()).collect();
        if open.is_empty() {
            return Err(why_closed(order, &listed));
        }

        let letdown_at = |place: &Place| {
            letdowns.iter().rev().find(|letdown| letdown.node.as_ref() == Some(&place.node))
        };
        let mut usable: Vec<_> =
            open.iter().copied().filter(|own| letdown_at(own).is_none()).collect();
        if usable.is_empty() {
            // A node where a job was only pre-empted is better than none.
            let was_interrupted = |place: &&Place| {
                letdown_at(place).is_some_and(|own| matches!(own.setback, Setback::Interrupted(_)))
            };
            usable = open.into_iter().filter(was_interrupted).collect();
        }

        // One job asks for one resource in one partition, so it goes to the group where it is
        // likeliest to start soon.
        let mut groups: BTreeMap<_, Vec<&Place>> = BTreeMap::new();
        for place in usable {
            groups.entry((&place.resource, place.partitions.first())).or_default().push(place);
        }
        let room =
            |group: &Vec<&Place>| (group.iter().filter(|own| !own.is_full).count(), group.len());
        groups.into_values().max_by_key(room).ok_or("every node has been tried".into())
    }

    fn submission<'s>(
        &'s self,
        order: &Order,
        places: Vec<&'s Place>,
        listing: &'s Listing,
    ) -> Submission<'s> {
        let number = self.jobs_named.fetch_add(1, Ordering::Relaxed) + 1;
        Submission {
            name: format!("hwid-{:012x}-{number}", self.id),
            places,
            listed: &listing.places,
            script: &self.script.text,
            argument: &self.script.argument,
            queue_timeout: self.fleet.queue_timeout,
            time_limit: order.time_limit + GRACE,
        }
    }

    fn listing(&self) -> Arc<Listing> {
        self.listing.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// A node that was lost may be known to be down by now. If the scheduler does not answer, the
    /// earlier listing serves.
    fn refresh(&self) {
        if let Ok(places) = self.fleet.scheduler.places() {
            *self.listing.lock().unwrap_or_else(PoisonError::into_inner) =
                Arc::new(Listing::new(places));
        }
    }
}

impl Listing {
    fn new(places: Vec<Place>) -> Self {
        let mut positions_by_node: HashMap<_, Vec<_>> = HashMap::new();
        for (position, place) in places.iter().enumerate() {
            positions_by_node.entry(place.node.clone()).or_default().push(position);
        }
        Self { places, positions_by_node }
    }

    fn find(&self, node: &str, resource: &str) -> Option<&Place> {
        let mut own =
            self.positions_by_node.get(node)?.iter().map(|&position| &self.places[position]);
        own.find(|place| place.resource == resource)
    }
}

impl Letdown {
    fn told(&self) -> String {
        match &self.node {
            Some(node) => format!("on {node}, {}", self.setback.reason()),
            None => self.setback.reason(),
        }
    }
}

/// Why none of an order's places takes a job. `listed` are those that the scheduler still has.
fn why_closed(order: &Order, listed: &[&Place]) -> String {
    let Some(Place { node, obstacle: Some(obstacle), .. }) = listed.first() else {
        return "none of its nodes is in the scheduler's list, or all are excluded".into();
    };
    match listed.len() {
        _ if node == order.subject => obstacle.clone(),
        1 => format!("{node}: {obstacle}"),
        count => format!("none of its {count} nodes takes a job; {node}: {obstacle}"),
    }
}

/// The last setback stands for all, and tells of the earlier ones after its own reason.
fn give_up<T>(mut letdowns: Vec<Letdown>) -> Attempts<T> {
    let count = letdowns.len() as u32;
    let node = letdowns.iter().rev().find_map(|letdown| letdown.node.clone());
    let mut setback = letdowns.pop().map_or(Setback::Stopped, |last| last.setback);
    let own_reason = setback.reason();
    if let Setback::Unreached(reason)
    | Setback::Interrupted(reason)
    | Setback::NodeFault(reason)
    | Setback::Failed(reason) = &mut setback
    {
        for earlier in letdowns.iter().rev().filter(|each| each.setback.reason() != own_reason) {
            *reason += &format!("; before that, {}", earlier.told());
        }
    }
    Attempts { result: Err(setback), node, count }
}
