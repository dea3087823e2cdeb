//! What is kept of a survey that was stopped.

use super::{NodeTrouble, Survey};
use crate::kind::{self, FoundGpu};
use crate::scheduler::GpuPlace;
use crate::{GpuKind, KindPlace};

const REASON: &str = "the survey was stopped before it got an answer there";

pub(super) fn trouble(place: &GpuPlace) -> NodeTrouble {
    let GpuPlace { node, resource, label, .. } = place.clone();
    NodeTrouble { name: node, resource, label, model: None, reason: REASON.into() }
}

impl Survey {
    /// For a survey that [was stopped](crate::FleetError::partial_survey): takes what `earlier` says
    /// of each node that this one did not get to, so that it can replace `earlier` with no loss.
    #[must_use]
    pub fn completed_from(mut self, earlier: &Self) -> Self {
        if earlier.scheduler != self.scheduler {
            return self;
        }
        let (mut working, earlier_working) = (findings(&self.kinds), findings(&earlier.kinds));
        for open in std::mem::take(&mut self.unreached) {
            let is_it = |node: &String, resource: &String| {
                open.reason == REASON && *node == open.name && *resource == open.resource
            };
            let among = |troubles: &[NodeTrouble]| {
                troubles.iter().find(|old| is_it(&old.name, &old.resource)).cloned()
            };
            let worked = earlier_working.iter().find(|(old, _)| is_it(&old.node, &old.resource));
            if let Some(finding) = worked {
                working.push(finding.clone());
            } else if let Some(trouble) = among(&earlier.broken) {
                self.broken.push(trouble);
            } else {
                self.unreached.push(among(&earlier.unreached).unwrap_or_else(|| open.clone()));
            }
        }
        Self { kinds: kind::group(working), ..self }
    }
}

/// What `kinds` were grouped from.
fn findings(kinds: &[GpuKind]) -> Vec<(KindPlace, FoundGpu)> {
    let mut findings = Vec::new();
    for kind in kinds {
        for place in &kind.places {
            let found = FoundGpu {
                model: kind.model.clone(),
                name: kind.name.clone(),
                vendor: kind.vendor,
                is_software: kind.is_software,
                driver: place.driver.clone(),
            };
            findings.push((place.clone(), found));
        }
    }
    findings
}
