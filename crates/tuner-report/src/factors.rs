//! The things that differ between a search's trials.

use std::collections::{BTreeMap, BTreeSet};

use hwid_core::{ParamValue, Params, WorkgroupSize};
use tuner_spec::{Report, ReportedTrial};

const SIZE_NAMES: [&str; 3] = hwid_core::WorkgroupSize::AXIS_NAMES;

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
        // A size that the parameters decide says nothing that they do not.
        let mut sizes = BTreeMap::new();
        let is_size_searched =
            all.iter().any(|&(params, size)| *sizes.entry(params).or_insert(size) != size);

        let params = report.params.names().map(|name| (name, None));
        let searched_axes = if is_size_searched { 0..3 } else { 0..0 };
        let axes = searched_axes.map(|axis| (SIZE_NAMES[axis], Some(axis)));
        let mut factors = Vec::new();
        for (name, axis) in params.chain(axes) {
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

/// The trials that have a time, each with that in nanoseconds.
pub(crate) fn timed(report: &Report) -> impl Iterator<Item = (&ReportedTrial, f64)> {
    report.trials.iter().filter_map(|trial| Some((trial, trial.median_ns?.max(1) as f64)))
}
