//! The jobs of one survey, tuning or run, and when another is tried.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use hwid_core::{Digest, FieldHasher};

use super::placement::{Letdown, Listing, PlaceGroup};
use super::script::Script;
use super::{Attempts, Connection, Setback, WorkOrder};
use crate::scheduler::{GpuPlace, Submission};
use crate::{Fleet, FleetError, FleetProgress, GpuKind, Hwid, Planned, files};

const MOST_ATTEMPTS: u32 = 3;

pub(crate) struct FleetSession<'a> {
    fleet: &'a Fleet,
    script: Script,
    /// Stands for the binary, the image and all else that every job runs with.
    setting: Digest,
    /// Tells this session's jobs from those of any other.
    id: u64,
    jobs_named: AtomicUsize,
    listing: Mutex<Arc<Listing>>,
}

impl<'a> FleetSession<'a> {
    pub(crate) fn open(fleet: &'a Fleet) -> Result<Self, FleetError> {
        let script = Script::new(&fleet.hwid)?;
        let listing = match fleet.scheduler.places(fleet) {
            Err(_) if fleet.is_stopped() => return Err(FleetError::stopped()),
            places => Listing::new(places?),
        };
        if listing.places.iter().all(|place| fleet.excluded.contains(&place.node)) {
            return Err(FleetError::input("every node with a GPU is excluded"));
        }
        let unknown =
            fleet.excluded.iter().map(String::as_str).filter(|node| !listing.has_node(node));
        let nodes = crate::node_list(unknown);
        if !nodes.is_empty() {
            fleet.report(FleetProgress::UnknownExcluded { nodes });
        }

        let mut setting = FieldHasher::new("hwid/fleet/setting");
        setting.bytes(env!("CARGO_PKG_VERSION")).bytes(&script.argument);
        setting.bytes(script.binary.as_deref().unwrap_or_default());
        setting.bytes(fleet.scheduler.environment()).number(fleet.allows_software);
        let id = RandomState::new().hash_one(std::process::id()) >> 16;
        if let Hwid::Remote(program) = &fleet.hwid
            && fleet.scheduler.inherited().is_some()
        {
            match files::digest_of_program(program) {
                Some(binary) => setting.bytes(binary.as_bytes()),
                // A binary that only the nodes have may have changed, so no other session is alike.
                None => setting.number(id),
            };
        }
        Ok(Self {
            fleet,
            script,
            setting: setting.finish(),
            id,
            jobs_named: AtomicUsize::new(0),
            listing: Mutex::new(Arc::new(listing)),
        })
    }

    /// A session whose jobs run a user's `program`, which depends on more than a tuning does.
    pub(crate) fn open_for_command(fleet: &'a Fleet, program: &str) -> Result<Self, FleetError> {
        let mut session = Self::open(fleet)?;
        if let Some(variables) = fleet.scheduler.inherited() {
            let mut setting = FieldHasher::new("hwid/fleet/command-setting");
            setting.bytes(session.setting.as_bytes()).bytes(variables.as_bytes());
            if let Some(binary) = files::digest_of_program(program) {
                setting.bytes(binary.as_bytes());
            }
            session.setting = setting.finish();
        }
        Ok(session)
    }

    /// All that are not excluded.
    pub(crate) fn places(&self) -> Vec<GpuPlace> {
        let mut places = self.listing().places.clone();
        places.retain(|place| !self.fleet.excluded.contains(&place.node));
        places
    }

    /// Stands for all that the result of `work` on `kind` depends on. An earlier result is kept only if
    /// this is the same.
    pub(crate) fn input(&self, work: Digest, kind: &GpuKind) -> Digest {
        let mut input = FieldHasher::new("hwid/fleet/input");
        input.bytes(self.setting.as_bytes()).bytes(work.as_bytes());
        input.bytes(kind.drivers.first().map_or("", String::as_str)).finish()
    }

    /// What [`Self::attempt`] would submit first.
    pub(crate) fn plan(&self, order: &WorkOrder, purpose: &str) -> Planned {
        let listing = self.listing();
        match listing.choose(order, &[]) {
            Ok(group) => Planned {
                command: Some(
                    self.fleet.scheduler.describe(&self.submission(order, group, &listing)),
                ),
                ..Planned::without_job(order.subject, purpose)
            },
            Err(setback) => {
                Planned::without_job(order.subject, format!("unreached: {}", setback.reason()))
            }
        }
    }

    /// Does `work` in a job, and again in another after a setback that another may not have.
    pub(crate) fn attempt<T>(
        &self,
        order: &WorkOrder,
        mut work: impl FnMut(&mut Connection) -> Result<T, Setback>,
    ) -> Attempts<T> {
        let mut letdowns: Vec<Letdown> = Vec::new();
        let mut count = 0;
        while count < MOST_ATTEMPTS {
            let listing = self.listing();
            let group = match listing.choose(order, &letdowns) {
                Ok(group) => group,
                Err(setback) if letdowns.is_empty() => return Attempts::without_job(setback),
                Err(_) => break,
            };
            if let Some(last) = letdowns.last() {
                self.fleet.report(FleetProgress::Retrying {
                    subject: order.subject.into(),
                    reason: last.told(),
                });
            }

            let partition = group.partition.map(|partition| partition.name.clone());
            let job = self.submission(order, group, &listing);
            let (result, node) = self.run_job(order, &job, count + 1, &mut work);
            let Err(setback) = result else {
                return Attempts { result, node, partition, count: count + 1 };
            };
            letdowns.push(Letdown { node, partition, setback: setback.clone() });
            match setback {
                // No job was made, and that partition is not asked again.
                Setback::ShutOut(_) => continue,
                Setback::Interrupted(_) => self.refresh(),
                Setback::NodeFault(_) => {}
                _ => return give_up(letdowns, count + 1),
            }
            count += 1;
        }
        give_up(letdowns, count)
    }

    fn run_job<T>(
        &self,
        order: &WorkOrder,
        job: &Submission,
        attempt: u32,
        work: impl FnOnce(&mut Connection) -> Result<T, Setback>,
    ) -> (Result<T, Setback>, Option<String>) {
        if self.fleet.is_stopped() {
            return (Err(Setback::Stopped), None);
        }
        let mut connection = Connection::new(self.fleet, job, attempt);
        let result = connection.start().and_then(|()| {
            if order.is_announced {
                let node = connection.node().unwrap_or_default().into();
                self.fleet.report(FleetProgress::Started { model: order.subject.into(), node });
            }
            connection.start_agent(self.script.binary.as_deref())?;
            work(&mut connection)
        });
        if result.is_ok() {
            connection.finish();
        }
        (result, connection.node().map(Into::into))
    }

    fn submission<'s>(
        &'s self,
        order: &WorkOrder,
        group: PlaceGroup<'s>,
        listing: &'s Listing,
    ) -> Submission<'s> {
        let number = self.jobs_named.fetch_add(1, Ordering::Relaxed) + 1;
        // A job that asks for more than its partition allows would never start.
        let longest = group.partition.and_then(|partition| partition.longest_job);
        Submission {
            name: format!("hwid-{:012x}-{number}", self.id),
            places: group.places,
            partition: group.partition.map(|partition| partition.name.as_str()),
            listed: &listing.places,
            script: &self.script.text,
            argument: &self.script.argument,
            queue_timeout: order.queue_timeout,
            time_limit: order.time_limit.min(longest.unwrap_or(order.time_limit)),
        }
    }

    fn listing(&self) -> Arc<Listing> {
        self.listing.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// A node that was lost may be known to be down by now. If the scheduler does not answer, the
    /// earlier listing serves.
    fn refresh(&self) {
        if let Ok(places) = self.fleet.scheduler.places(self.fleet) {
            *self.listing.lock().unwrap_or_else(PoisonError::into_inner) =
                Arc::new(Listing::new(places));
        }
    }
}

/// The last setback stands for all, and tells of the earlier ones after its own reason.
fn give_up<T>(mut letdowns: Vec<Letdown>, count: u32) -> Attempts<T> {
    let node = letdowns.iter().rev().find_map(|letdown| letdown.node.clone());
    let mut setback = letdowns.pop().map_or(Setback::Stopped, |last| last.setback);
    let own_reason = setback.reason();
    if let Setback::Unreached(reason)
    | Setback::ShutOut(reason)
    | Setback::Interrupted(reason)
    | Setback::NodeFault(reason)
    | Setback::Failed(reason) = &mut setback
    {
        for earlier in letdowns.iter().rev().filter(|each| each.setback.reason() != own_reason) {
            *reason += &format!("; before that, {}", earlier.told());
        }
    }
    Attempts { result: Err(setback), node, partition: None, count }
}
