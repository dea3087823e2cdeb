//! Makes a survey, with one job for each node and type of GPU.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use gpu_probe::Inventory;

use super::{FORMAT_VERSION, NodeTrouble, Survey, stopped};
use crate::job::{FleetSession, Setback, Wanted, WorkOrder};
use crate::kind::{self, FoundGpu};
use crate::scheduler::GpuPlace;
use crate::{Fleet, FleetError, FleetProgress, KindPlace, Planned};

/// Enough to send the binary, and for a slow driver to answer.
const TIME_LIMIT: Duration = Duration::from_secs(5 * 60);
/// Busy nodes share one deadline, or hundreds of them would take hours. Each still gets this long.
const LEAST_WAIT: Duration = Duration::from_secs(30);

enum PlaceFinding {
    Works(KindPlace, FoundGpu),
    Broken(NodeTrouble),
    Unreached(NodeTrouble),
}

impl Fleet {
    /// Probes each node, and each type of GPU that the scheduler lists on it.
    ///
    /// # Errors
    ///
    /// If the scheduler cannot list its nodes or has none with a GPU, or if this is stopped.
    /// That error has [what was found until then](FleetError::partial_survey).
    pub fn survey(&self) -> Result<Survey, FleetError> {
        let session = FleetSession::open(self)?;
        let places = session.places();
        let (start, done) = (Instant::now(), AtomicUsize::new(0));
        let findings = self.until_stopped(&places, |place| {
            let finding = self.look_at(place, &session, start.elapsed());
            let done = done.fetch_add(1, Ordering::Relaxed) + 1;
            self.report(FleetProgress::Surveyed { done, total: places.len() });
            finding
        });
        let not_begun = places[findings.len()..].iter().map(stopped::trouble);

        let (mut working, mut broken, mut unreached) = (Vec::new(), Vec::new(), Vec::new());
        for finding in findings {
            match finding {
                PlaceFinding::Works(place, found) => working.push((place, found)),
                PlaceFinding::Broken(trouble) => broken.push(trouble),
                PlaceFinding::Unreached(trouble) => unreached.push(trouble),
            }
        }
        unreached.extend(not_begun);
        let (scheduler, kinds) = (self.scheduler.kind(), kind::group(working));
        let survey = Survey { version: FORMAT_VERSION, scheduler, kinds, broken, unreached };
        if self.is_stopped() {
            return Err(FleetError::stopped().with_partial_survey(survey));
        }
        Ok(survey)
    }

    /// What [`Self::survey`] would submit. It only lists the nodes.
    ///
    /// # Errors
    ///
    /// If the scheduler cannot list its nodes, or has none with a GPU.
    pub fn plan_survey(&self) -> Result<Vec<Planned>, FleetError> {
        let session = FleetSession::open(self)?;
        let plan = |place| session.plan(&self.survey_order(place, Duration::ZERO), "a probe");
        Ok(session.places().iter().map(plan).collect())
    }

    fn look_at(&self, place: &GpuPlace, session: &FleetSession, elapsed: Duration) -> PlaceFinding {
        let mut model = None;
        let attempts = session.attempt(&self.survey_order(place, elapsed), |job| {
            let inventory = job.probe()?;
            model = only_model(&inventory);
            FoundGpu::of(&inventory, self)
        });
        let GpuPlace { node, resource, label, .. } = place.clone();
        let setback = match attempts.result {
            Ok(found) => {
                let (partition, driver) = (attempts.partition, found.driver.clone());
                return PlaceFinding::Works(
                    KindPlace { node, resource, partition, label, driver },
                    found,
                );
            }
            Err(Setback::Stopped) => return PlaceFinding::Unreached(stopped::trouble(place)),
            Err(setback) => setback,
        };
        let trouble = NodeTrouble { name: node, resource, label, model, reason: setback.reason() };
        if place.is_broken || matches!(setback, Setback::NodeFault(_) | Setback::Failed(_)) {
            PlaceFinding::Broken(trouble)
        } else {
            PlaceFinding::Unreached(trouble)
        }
    }

    /// `elapsed` is how long the survey has taken so far.
    fn survey_order<'a>(&self, place: &'a GpuPlace, elapsed: Duration) -> WorkOrder<'a> {
        let mut queue_timeout = self.queue_timeout;
        if place.is_busy {
            let left = queue_timeout.saturating_sub(Duration::from_secs(elapsed.as_secs()));
            queue_timeout = left.max(LEAST_WAIT).min(queue_timeout);
        }
        WorkOrder {
            subject: &place.node,
            places: vec![Wanted { node: &place.node, resource: &place.resource, partition: None }],
            queue_timeout,
            time_limit: TIME_LIMIT,
            is_announced: false,
        }
    }
}

/// The model of a node's cards, if they are whole and all alike. One that is lost may have no name.
fn only_model(inventory: &Inventory) -> Option<String> {
    if inventory.gpus.iter().any(|gpu| !gpu.partitions.is_empty()) {
        return None;
    }
    let mut models: BTreeSet<_> =
        inventory.gpus.iter().filter_map(|gpu| gpu.model.clone()).collect();
    if models.len() == 1 { models.pop_first() } else { None }
}
