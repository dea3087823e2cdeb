//! A space whose problem is left open, so that it can be asked at any with no parsing.

use hwid_core::{Configuration, Launch, ParamValue, Params, WorkgroupLimits, WorkgroupSize};

use super::Param;
use super::dispatch::{LaunchFormulas, size_at};
use crate::expression::{Scalar, Scope};
use crate::{Formula, SpaceError};

/// What a spec demands of a launch beyond its space, as expressions.
#[derive(Clone, Debug, Default)]
pub struct FurtherConditions {
    /// They are launched beside the space's own launch.
    pub steps: Vec<Launch>,
    /// For each launch that has any, the lengths of its arguments in workgroup memory.
    pub local_bytes: Vec<Vec<String>>,
    /// The axes of the default's size, if the size is searched.
    pub default_size: Option<Vec<String>>,
    /// The axes of each size to search, if they are listed.
    pub sizes: Option<Vec<Vec<String>>>,
    /// Whether a launch may have invocations to spare.
    pub is_guarded: bool,
}

/// Every condition on a launch, with the problem's figures as variables. See
/// [`SpaceBuilder::build_open`](crate::SpaceBuilder::build_open).
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct OpenSpace {
    pub(super) scope: Scope,
    pub(super) params: Vec<Param>,
    /// The value of each parameter in the default, where that sets it.
    pub(super) default: Vec<Option<ParamValue>>,
    /// In the order of their names, which is that of their slots.
    pub figures: Vec<String>,
    pub restrictions: Vec<Formula>,
    pub launch: LaunchFormulas,
    pub further_steps: Vec<LaunchFormulas>,
    pub local_bytes: Vec<Vec<Formula>>,
    pub searches_size: bool,
    pub default_size: Option<Vec<Formula>>,
    /// The default's is among them.
    pub sizes: Option<Vec<Vec<Formula>>>,
    pub is_guarded: bool,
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
    #[error("it needs {0} bytes of workgroup memory, past the limit of {1}")]
    Memory(u64, u32),
    #[error("it does not divide the work items, and the kernel is not `guarded`")]
    Inexact,
}

/// The workgroup's size, and the number of workgroups if any are dispatched.
pub type Placement = (WorkgroupSize, Option<[u32; 3]>);

impl OpenSpace {
    /// How many values are tried in a search for a default, before that gives up.
    pub const MOST_TRIES: usize = 100_000;

    /// Binds one more expression to its names. Errors start with `place`.
    ///
    /// # Errors
    ///
    /// If it cannot be parsed, or uses an unknown name.
    pub fn formula(&self, place: &str, expression: &str) -> Result<Formula, SpaceError> {
        self.scope.formula(place, expression)
    }

    /// Each parameter with the values that the default may have for it, in their order.
    pub fn default_values(&self) -> impl Iterator<Item = (&str, &[ParamValue])> {
        self.params.iter().zip(&self.default).map(|(Param { name, values }, set)| {
            (name.as_str(), set.as_ref().map_or(&values[..], std::slice::from_ref))
        })
    }

    /// How `configuration` is launched at `problem`. Its own size counts only where that is searched.
    ///
    /// # Errors
    ///
    /// If it breaks a restriction there, or any step is past `limits` or is inexact and unguarded.
    pub fn place(
        &self,
        problem: &Params,
        configuration: &Configuration,
        limits: WorkgroupLimits,
    ) -> Result<Placement, Unlaunchable<'_>> {
        let Configuration { workgroup_size, params } = configuration;
        let mut slots = self.slots(problem, *workgroup_size).ok_or(Unlaunchable::Unlisted)?;
        if params.names().len() != self.params.len() {
            return Err(Unlaunchable::Unlisted);
        }
        for (slot, Param { name, values }) in slots.iter_mut().zip(&self.params) {
            let listed = params.get(name).filter(|value| values.contains(value));
            *slot = listed.ok_or(Unlaunchable::Unlisted)?.into();
        }
        self.place_at(&slots, *workgroup_size, limits)
    }

    /// The first configuration that agrees with the default, can be launched at `problem`, and that
    /// `accepts`. It comes with its workgroups.
    pub fn first_default(
        &self,
        problem: &Params,
        limits: WorkgroupLimits,
        accepts: &dyn Fn(&Configuration) -> bool,
    ) -> Option<(Configuration, Option<[u32; 3]>)> {
        let size = match self.searches_size {
            true => self.default_size_at(problem)?,
            false => WorkgroupSize::ONE,
        };
        let mut found = None;
        self.has_default(problem, size, &mut |slots| {
            let Ok((workgroup_size, groups)) = self.place_at(slots, size, limits) else {
                return false;
            };
            let params = self.params.iter().zip(slots).map(|(each, &value)| (&each.name, value));
            let configuration = Configuration { workgroup_size, params: params.collect() };
            found = accepts(&configuration).then_some((configuration, groups));
            found.is_some()
        });
        found
    }

    /// Whether a default can be launched at `problem`, on a device with no limits. What the spec leaves
    /// open is first taken from `likely`.
    pub fn can_launch_default(&self, problem: &Params, likely: &Configuration) -> bool {
        let size = self.default_size_at(problem).unwrap_or(likely.workgroup_size);
        let can_launch =
            |slots: &[Scalar]| self.place_at(slots, size, WorkgroupLimits::NONE).is_ok();
        let Some(mut slots) = self.slots(problem, size) else { return false };
        for ((slot, param), set) in slots.iter_mut().zip(&self.params).zip(&self.default) {
            let value = set.as_ref().or_else(|| likely.params.get(&param.name));
            *slot = value.unwrap_or(&param.values[0]).into();
        }
        can_launch(&slots) || self.has_default(problem, size, &mut |slots| can_launch(slots))
    }

    fn default_size_at(&self, problem: &Params) -> Option<WorkgroupSize> {
        size_at(self.default_size.as_ref()?, &self.slots(problem, WorkgroupSize::ONE)?).ok()
    }

    /// Shows `is_wanted` the combinations that agree with the default, in order, until it takes one.
    fn has_default(
        &self,
        problem: &Params,
        size: WorkgroupSize,
        is_wanted: &mut dyn FnMut(&[Scalar]) -> bool,
    ) -> bool {
        let Some(mut slots) = self.slots(problem, size) else { return false };
        let values: Vec<_> = self.default_values().map(|(_, values)| values).collect();
        self.has_completion(&values, 0, &mut slots, &mut 0, is_wanted)
    }

    /// The first `settled` parameters have their values in `slots`.
    fn has_completion<'a>(
        &'a self,
        values: &[&'a [ParamValue]],
        settled: usize,
        slots: &mut [Scalar<'a>],
        tries: &mut usize,
        is_wanted: &mut dyn FnMut(&[Scalar]) -> bool,
    ) -> bool {
        let Some(own) = values.get(settled) else { return is_wanted(slots) };
        for value in *own {
            *tries += 1;
            if *tries > Self::MOST_TRIES {
                return false;
            }
            slots[settled] = value.into();
            let is_broken = |restriction: &Formula| {
                restriction.slots.iter().rfind(|&&slot| slot < values.len()) == Some(&settled)
                    && !restriction.evaluate(slots).is_ok_and(Scalar::is_true)
            };
            if !self.restrictions.iter().any(is_broken)
                && self.has_completion(values, settled + 1, slots, tries, is_wanted)
            {
                return true;
            }
        }
        false
    }

    fn place_at(
        &self,
        slots: &[Scalar],
        searched: WorkgroupSize,
        limits: WorkgroupLimits,
    ) -> Result<Placement, Unlaunchable<'_>> {
        for restriction in &self.restrictions {
            if !restriction.evaluate(slots).is_ok_and(Scalar::is_true) {
                return Err(Unlaunchable::Restriction(&restriction.subject));
            }
        }
        if let Some(sizes) = &self.sizes
            && !sizes.iter().any(|axes| size_at(axes, slots) == Ok(searched))
        {
            return Err(Unlaunchable::Unlisted);
        }
        let place = |launch: &LaunchFormulas, searched: WorkgroupSize| {
            let (size, dispatch) = launch.at(slots, searched).map_err(Unlaunchable::Expression)?;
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
        for lengths in &self.local_bytes {
            let lengths = lengths.iter().map(|length| length.count_at(slots, u32::MAX.into()));
            let bytes = lengths.sum::<Result<u64, _>>().map_err(Unlaunchable::Expression)?;
            if bytes > limits.max_memory.into() {
                return Err(Unlaunchable::Memory(bytes, limits.max_memory));
            }
        }
        Ok((size, groups))
    }

    /// The parameters' slots are left to be filled. `None` if `problem` has other figures.
    fn slots<'a>(&self, problem: &'a Params, searched: WorkgroupSize) -> Option<Vec<Scalar<'a>>> {
        if !problem.names().eq(&self.figures) {
            return None;
        }
        let mut slots = Vec::with_capacity(self.scope.slot_names.len());
        slots.resize(self.params.len(), Scalar::Integer(0));
        slots.extend(searched.get().map(|length| Scalar::Integer(length.into())));
        slots.extend(problem.iter().map(|(_, value)| Scalar::from(value)));
        Some(slots)
    }
}
