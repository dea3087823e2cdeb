//! The kinds of GPU in a cluster, and the nodes that showed none.

mod making;
mod stopped;

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::Path;

use hwid_core::text;
use serde::{Deserialize, Serialize};

use crate::scheduler::tells_products_apart;
use crate::{Fleet, FleetError, GpuKind, Remedy, SchedulerKind, names};

const FORMAT_VERSION: u32 = 1;
const MAX_BYTES: u64 = 64 << 20;

/// The kinds of GPU in a cluster, and the nodes that showed none. It is saved as its JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Survey {
    #[serde(rename = "hwid_survey")]
    version: u32,
    /// Whose nodes they are.
    pub scheduler: SchedulerKind,
    /// In the order of their models.
    pub kinds: Vec<GpuKind>,
    /// The nodes where a job, or the device plugin, found a GPU that does not work, or none.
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
    /// What a job asks for there, such as `gpu:h100` or `nvidia.com/gpu`.
    pub resource: String,
    /// As [`KindPlace::label`](crate::KindPlace::label).
    pub label: Option<String>,
    /// The model of the card that a job would have got, if a probe could tell although it does not work.
    pub model: Option<String>,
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
        struct SurveyHeader {
            hwid_survey: u32,
        }
        let path = path.as_ref();
        let json = File::open(path)
            .and_then(|file| text::read(file, MAX_BYTES))
            .map_err(|error| FleetError::file(path, error))?;
        let malformed = |error| {
            FleetError::file(path, format!("not the JSON of a survey: {error}"))
                .with_remedy(Remedy::SaveSurvey)
        };
        let version = serde_json::from_str::<SurveyHeader>(&json).map_err(malformed)?.hwid_survey;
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
        for GpuKind { model, .. } in &self.kinds {
            if names::slug(model) != *model || !seen.insert(model) {
                let cause = format!("the survey's model `{model}` is repeated, or is no model");
                return Err(FleetError::input(cause));
            }
        }
        Ok(())
    }

    /// One node for each sort that may hold a kind which is missing here.
    pub(crate) fn possible_other_kinds(&self, fleet: &Fleet) -> Vec<&NodeTrouble> {
        let mut models_by_label: HashMap<&String, HashSet<&String>> = HashMap::new();
        for kind in &self.kinds {
            for label in kind.places.iter().filter_map(|place| place.label.as_ref()) {
                models_by_label.entry(label).or_default().insert(&kind.model);
            }
        }
        // Where the probe has not seen the card, a label counts only if it has never been seen to lie.
        let is_of_known_kind = |trouble: &NodeTrouble| match (&trouble.model, &trouble.label) {
            (Some(model), _) => self.kinds.iter().any(|kind| kind.model == *model),
            (None, Some(label)) => {
                tells_products_apart(label)
                    && models_by_label.get(label).is_some_and(|models| models.len() == 1)
            }
            (None, None) => false,
        };
        let mut sorts = HashSet::new();
        let troubles = self.broken.iter().chain(&self.unreached);
        troubles
            .filter(|trouble| !fleet.excluded.contains(&trouble.name) && !is_of_known_kind(trouble))
            .filter(|trouble| sorts.insert((&trouble.resource, &trouble.label, &trouble.model)))
            .collect()
    }
}
