//! A space whose problem is left open, so that it can be asked at any with no parsing.

use hwid_core::{Configuration, ParamValue, Params, WorkgroupLimits, WorkgroupSize};

use super::Param;
use super::dispatch::LaunchFormulas;
use crate::expression::Scalar;
use crate::{Formula, SpaceError};

/// How many completions of a default that leaves parameters open are looked through.
const MOST_COMPLETIONS: usize = 4096;

/// Every condition on a launch, with the problem's figures as variables. See
/// [`SpaceBuilder::build_open`](crate::SpaceBuilder::build_open).
#[derive(Clone, Debug)]
pub struct OpenSpace {
    pub(super) params: Vec<Param>,
    /// In the order of their names, which is that of their slots.
    pub(super) figures: Vec<String>,
    pub(super) restrictions: Vec<Formula>,
    pub(super) launch: LaunchFormulas,
    pub(super) further_steps: Vec<LaunchFormulas>,
    pub(super) is_guarded: bool,
}

/// Why a configuration cannot be launched at a problem.
#[derive(Clone, Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Unlaunchable<'a> {
    #[error("it has other parameters, values or figures than the space")]
    Unlisted,
    #[error("it breaks {0}")]
    Restriction(&'a str),
    #[error("{0}")]
    Expression(SpaceError),
    #[error("its workgroup {0} is past the device's limits")]
    Workgroup(WorkgroupSize),
    #[error("it needs {0:?} workgroups, past the device's limit of {1}")]
    Groups([u32; 3], u32),
    #[error("it does not divide the work items, and the kernel is not `guarded`")]
    Inexact,
}

impl OpenSpace {
    /// The workgroup's size that `configuration` has at `problem`, and the number of workgroups if any
    /// are dispatched. Its own size counts only where the size is searched.
    ///
    /// # Errors
    ///
    /// If it breaks a restriction there, or any step is past `limits` or is inexact and unguarded.
    pub fn place(
        &self,
        problem: &Params,
        configuration: &Configuration,
        limits: WorkgroupLimits,
    ) -> Result<(WorkgroupSize, Option<[u32; 3]>), Unlaunchable<'_>> {
        let Configuration { workgroup_size, params } = configuration;
        if params.names().len() != self.params.len() {
            return Err(Unlaunchable::Unlisted);
        }
        self.place_with(problem, |name| params.get(name), *workgroup_size, limits)
    }

    fn place_with<'a>(
        &self,
        problem: &'a Params,
        value_of: impl Fn(&str) -> Option<&'a ParamValue>,
        searched: WorkgroupSize,
        limits: WorkgroupLimits,
    ) -> Result<(WorkgroupSize, Option<[u32; 3]>), Unlaunchable<'_>> {
        let slots = self.slots(problem, value_of, searched).ok_or(Unlaunchable::Unlisted)?;
        for restriction in &self.restrictions {
            if !restriction.evaluate(&slots).is_ok_and(Scalar::is_true) {
                return Err(Unlaunchable::Restriction(&restriction.subject));
            }
        }
        let place = |launch: &LaunchFormulas, searched: WorkgroupSize| {
            let (size, dispatch) = launch.at(&slots, searched).map_err(Unlaunchable::Expression)?;
            if !limits.allows(size) {
                return Err(Unlaunchable::Workgroup(size));
            }
            if let Some(most) = limits.exceeded_by_groups(dispatch.groups) {
                return Err(Unlaunchable::Groups(dispatch.groups, most));
            }
            if !dispatch.is_exact && !self.is_guarded {
                return Err(Unlaunchable::Inexact);
            }
            Ok((size, launch.dispatches().then_some(dispatch.groups)))
        };
        let (size, groups) = place(&self.launch, searched)?;
        for step in &self.further_steps {
            place(step, size)?;
        }
        Ok((size, groups))
    }

    /// Whether a configuration with the parameters of `default` can be launched at `problem`, on a device
    /// with no limits. What `default` leaves open is first taken from `likely`.
    pub fn can_launch_with(
        &self,
        problem: &Params,
        default: &Params,
        likely: &Params,
        searched: WorkgroupSize,
    ) -> bool {
        let can_launch = |others: &Params| {
            let value_of = |name: &str| default.get(name).or_else(|| others.get(name));
            self.place_with(problem, value_of, searched, WorkgroupLimits::NONE).is_ok()
        };
        if can_launch(likely) {
            return true;
        }
        let open: Vec<_> =
            self.params.iter().filter(|each| default.get(&each.name).is_none()).collect();
        let completions =
            open.iter().fold(1, |count, each| each.values.len().saturating_mul(count));
        (0..completions.min(MOST_COMPLETIONS)).any(|mut number| {
            let mut params = Params::new();
            for Param { name, values } in &open {
                params = params.with(name, values[number % values.len()].clone());
                number /= values.len();
            }
            can_launch(&params)
        })
    }

    fn slots<'a>(
        &self,
        problem: &'a Params,
        value_of: impl Fn(&str) -> Option<&'a ParamValue>,
        searched: WorkgroupSize,
    ) -> Option<Vec<Scalar<'a>>> {
        if !problem.names().eq(&self.figures) {
            return None;
        }
        let mut slots = Vec::with_capacity(self.params.len() + 3 + self.figures.len());
        for Param { name, values } in &self.params {
            slots.push(value_of(name).filter(|value| values.contains(value))?.into());
        }
        slots.extend(searched.get().map(|length| Scalar::Integer(length.into())));
        slots.extend(problem.iter().map(|(_, value)| Scalar::from(value)));
        Some(slots)
    }
}
