//! The things that differ between a search's trials.

use std::collections::{BTreeMap, BTreeSet};

use hwid_core::{ParamValue, Params, WorkgroupSize};
use tuner_spec::{Report, ReportedTrial};

/// A parameter, or an axis of the size where that is searched.
pub(crate) struct Factor {
    pub name: String,
    /// The values that were tried, numbers in rising order.
    pub values: Vec<ParamValue>,
    /// `None` for a parameter.
    axis: Option<usize>,
}

impl Factor {
    /// Those with more than one value among the trials and the finalists of `report`.
    pub(crate) fn all_of(report: &Report) -> Vec<Self> {
        let trials = report.trials.iter().map(|trial| (&trial.params, trial.workgroup_size));
        let all: Vec<_> =
            trials.chain(report.candidates.iter().map(|each| (&each.params, each.size))).collect();

        let mut varied: Vec<_> = report.params.names().map(|name| (name, None)).collect();
        if is_size_searched(&all) {
            for (axis, name) in WorkgroupSize::AXIS_NAMES.into_iter().enumerate() {
                varied.push((name, Some(axis)));
            }
        }
        let mut factors = Vec::new();
        for (name, axis) in varied {
            let mut factor = Self { name: name.into(), values: Vec::new(), axis };
            let values: BTreeSet<_> =
                all.iter().filter_map(|&(params, size)| factor.value_in(params, size)).collect();
            factor.values = values.into_iter().collect();
            // Text has no number, and keeps its alphabetical order.
            factor
                .values
                .sort_by(|a, b| a.as_f64().unwrap_or(0.0).total_cmp(&b.as_f64().unwrap_or(0.0)));
            if factor.values.len() > 1 {
                factors.push(factor);
            }
        }
        factors
    }

    pub(crate) fn value_in(
        &self,
        params: &Params,
        size: Option<WorkgroupSize>,
    ) -> Option<ParamValue> {
        match self.axis {
            Some(axis) => Some(size?.get()[axis].into()),
            None => params.get(&self.name).cloned(),
        }
    }

    /// Where the value of `trial` stands among its values.
    pub(crate) fn level_of(&self, trial: &ReportedTrial) -> Option<usize> {
        let value = self.value_in(&trial.params, trial.workgroup_size)?;
        self.values.iter().position(|listed| *listed == value)
    }
}

/// Whether the same parameters were tried at two sizes. A size that the parameters decide says
/// nothing that they do not.
fn is_size_searched(tried: &[(&Params, Option<WorkgroupSize>)]) -> bool {
    let mut sizes = BTreeMap::new();
    for &(params, size) in tried {
        let earlier = sizes.insert(params, size);
        if earlier.is_some_and(|earlier| earlier != size) {
            return true;
        }
    }
    false
}

/// The trials that have a time, each with that in nanoseconds, or that have another score.
pub(crate) fn timed(report: &Report) -> impl Iterator<Item = (&ReportedTrial, f64)> {
    report.trials.iter().filter_map(|trial| Some((trial, report.score(trial.median()?))))
}
