//! Finds the kinds of GPU in a cluster, with one job for each node and type of GPU.

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use hwid_core::text;
use serde::{Deserialize, Serialize};

use crate::job::{Order, Session, Setback};
use crate::scheduler::Place;
use crate::{Fleet, FleetError, Kind, KindPlace, Progress, SchedulerKind, kind, names};

const FORMAT_VERSION: u32 = 1;
const MAX_BYTES: u64 = 64 << 20;
/// Enough to send the binary, and for a slow driver to answer.
const TIME_LIMIT: Duration = Duration::from_secs(5 * 60);

/// The kinds of GPU in a cluster, and the nodes that showed none. It is saved as its JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Survey {
    #[serde(rename = "hwid_survey")]
    version: u32,
    /// Whose nodes they are.
    pub scheduler: SchedulerKind,
    /// In the order of their models.
    pub kinds: Vec<Kind>,
    /// The nodes where a job ran, and found no GPU that works.
    pub broken: Vec<NodeTrouble>,
    /// The nodes where no job got to run to its end.
    pub unreached: Vec<NodeTrouble>,
}

/// A node that is broken or was not reached. One with several types of GPU has an entry for each.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NodeTrouble {
    /// The node's name.
    pub name: String,
    /// What the scheduler calls its GPU, such as `gpu:h100`.
    pub label: String,
    /// What the probe or the scheduler said.
    pub reason: String,
}

impl Survey {
    /// Reads a survey that was saved as JSON.
    ///
    /// # Errors
    ///
    /// If it cannot be read, is past 64 MiB, is no survey, or is of a newer format.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, FleetError> {
        #[derive(Deserialize)]
        struct Header {
            hwid_survey: u32,
        }
        let path = path.as_ref();
        let json = File::open(path)
            .and_then(|file| text::read(file, MAX_BYTES))
            .map_err(|error| FleetError::file(path, error))?;
        let malformed =
            |error| FleetError::file(path, format!("not the JSON of `hwid fleet survey`: {error}"));
        let version = serde_json::from_str::<Header>(&json).map_err(malformed)?.hwid_survey;
        if version != FORMAT_VERSION {
            let cause = format!(
                "written in format version {version}; this release reads version {FORMAT_VERSION}"
            );
            return Err(FleetError::file(path, cause));
        }
        serde_json::from_str(&json).map_err(malformed)
    }

    /// Whether no node is broken or unreached.
    pub fn is_whole(&self) -> bool {
        self.broken.is_empty() && self.unreached.is_empty()
    }

    /// Refuses a survey that does not fit `fleet`, or that was edited into nonsense.
    pub(crate) fn check_for(&self, fleet: &Fleet) -> Result<(), FleetError> {
        let (own, wanted) = (self.scheduler, fleet.scheduler.kind());
        if own != wanted {
            return Err(FleetError::input(format!("the survey is of {own}, and not of {wanted}")));
        }
        if self.kinds.is_empty() && self.is_whole() {
            return Err(FleetError::input("the survey has no kinds"));
        }
        let mut seen = HashSet::new();
        for Kind { model, .. } in &self.kinds {
            if names::slug(model) != *model || !seen.insert(model) {
                let cause = format!("the survey's model `{model}` is repeated, or is no model");
                return Err(FleetError::input(cause));
            }
        }
        Ok(())
    }

    /// One node for each label that no kind has. Such a node may hold a kind that is missing here.
    pub(crate) fn possible_other_kinds(&self, fleet: &Fleet) -> Vec<&NodeTrouble> {
        let places = self.kinds.iter().flat_map(|kind| &kind.places);
        let mut labels: HashSet<&str> = places.map(|place| place.label.as_str()).collect();
        let troubles = self.broken.iter().chain(&self.unreached);
        troubles
            .filter(|trouble| !fleet.excluded.contains(&trouble.name))
            .filter(|trouble| labels.insert(&trouble.label))
            .collect()
    }
}

impl Fleet {
    /// Probes each node, and each type of GPU that the scheduler lists on it.
    ///
    /// # Errors
    ///
    /// If the scheduler cannot list its nodes or has none with a GPU, or if this is stopped.
    pub fn survey(&self) -> Result<Survey, FleetError> {
        let session = Session::open(self)?;
        let places = session.places();
        let done = AtomicUsize::new(0);
        let results = self.side_by_side(&places, |place| {
            let order = self.survey_order(place);
            let attempts = session.attempt(&order, |job| job.find_device(self.allows_software));
            let done = done.fetch_add(1, Ordering::Relaxed) + 1;
            self.report(Progress::Surveyed { done, total: places.len() });
            Ok(attempts.result)
        })?;

        let (mut findings, mut broken, mut unreached) = (Vec::new(), Vec::new(), Vec::new());
        for (place, result) in places.into_iter().zip(results) {
            let Place { node, resource, label, .. } = place;
            match result {
                Ok(found) => {
                    let driver = found.driver.clone();
                    findings.push((KindPlace { node, resource, label, driver }, found));
                }
                Err(setback) => {
                    let is_broken = matches!(setback, Setback::NodeFault(_) | Setback::Failed(_));
                    let list = if is_broken { &mut broken } else { &mut unreached };
                    list.push(NodeTrouble { name: node, label, reason: setback.reason() });
                }
            }
        }
        let (scheduler, kinds) = (self.scheduler.kind(), kind::group(findings));
        Ok(Survey { version: FORMAT_VERSION, scheduler, kinds, broken, unreached })
    }

    /// What [`Self::survey`] would submit, with one text for each job. It only lists the nodes.
    ///
    /// # Errors
    ///
    /// If the scheduler cannot list its nodes, or has none with a GPU.
    pub fn plan_survey(&self) -> Result<Vec<String>, FleetError> {
        let session = Session::open(self)?;
        let plan = |place| session.plan(&self.survey_order(place), "a probe");
        Ok(session.places().iter().map(plan).collect())
    }

    fn survey_order<'a>(&self, place: &'a Place) -> Order<'a> {
        Order {
            subject: &place.node,
            places: vec![(&place.node, &place.resource)],
            time_limit: TIME_LIMIT,
            is_announced: false,
        }
    }
}
