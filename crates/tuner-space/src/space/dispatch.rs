//! Turns a configuration into the numbers of a launch.

use hwid_core::{Configuration, Launch, WorkgroupSize};

use super::Space;
use crate::expression::{Scalar, Scope};
use crate::{Formula, SpaceError, SpaceErrorKind};

const MOST_ON_AN_AXIS: u64 = u32::MAX as u64;

/// The numbers that one configuration is launched with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Dispatch {
    /// The number of workgroups along each axis.
    #[doc(alias = "grid")]
    pub groups: [u32; 3],
    /// Whether those workgroups cover the work items with none to spare. A kernel that does not
    /// check its bounds needs that.
    pub is_exact: bool,
}

/// A launch whose expressions are bound to the names of a space. See [`Space::add_launch`].
#[derive(Clone, Debug)]
pub struct BoundLaunch(LaunchFormulas);

impl BoundLaunch {
    /// The size of its workgroups in `configuration`. Without a `workgroup`, it is the
    /// configuration's own.
    ///
    /// # Errors
    ///
    /// If its `workgroup` gives no size there.
    pub fn workgroup_size(
        &self,
        configuration: &Configuration,
    ) -> Result<WorkgroupSize, SpaceError> {
        let Some(first) = self.0.workgroup.first() else { return Ok(configuration.workgroup_size) };
        let lengths =
            axes(&self.0.workgroup, |formula| formula.count(configuration, MOST_ON_AN_AXIS))?;
        WorkgroupSize::try_from(lengths)
            .map_err(|error| SpaceError::new(SpaceErrorKind::Evaluation, &first.subject, error))
    }

    /// How it is launched in `configuration`.
    ///
    /// # Errors
    ///
    /// If one of its expressions gives no count there.
    pub fn dispatch(&self, configuration: &Configuration) -> Result<Dispatch, SpaceError> {
        self.0.dispatch(configuration, self.workgroup_size(configuration)?)
    }

    /// How many axes its `size` or `groups` has.
    pub fn dimensions(&self) -> usize {
        self.0.size.len().max(self.0.groups.len())
    }

    /// Whether it is the same in every configuration.
    pub fn is_fixed(&self) -> bool {
        !self.0.workgroup.is_empty() && self.0.all().all(Formula::is_fixed)
    }
}

/// The key of `launch` that makes no sense, and why.
pub(super) fn find_fault(launch: &Launch) -> Option<(&'static str, &'static str)> {
    for (key, axes) in launch.parts() {
        if axes.len() > 3 {
            return Some((key, "it has more than three axes"));
        }
    }
    if !launch.size.is_empty() && !launch.groups.is_empty() {
        return Some(("groups", "give either `size` or `groups`"));
    }
    if !launch.per_item.is_empty() && launch.size.is_empty() {
        return Some(("per_item", "it divides `size`, which is not given"));
    }
    None
}

/// The formulas of a [`Launch`], in the same lists.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct LaunchFormulas {
    pub size: Vec<Formula>,
    pub groups: Vec<Formula>,
    pub workgroup: Vec<Formula>,
    pub per_item: Vec<Formula>,
}

impl LaunchFormulas {
    pub(super) fn new(
        launch: &Launch,
        scope: &Scope,
        place_of: impl Fn(&'static str) -> String,
    ) -> Result<Self, SpaceError> {
        let bind = |key, axes: &[String]| -> Result<Vec<_>, _> {
            axes.iter().map(|text| scope.formula(&place_of(key), text)).collect()
        };
        let formulas = Self {
            workgroup: bind("workgroup", &launch.workgroup)?,
            size: bind("size", &launch.size)?,
            groups: bind("groups", &launch.groups)?,
            per_item: bind("per_item", &launch.per_item)?,
        };
        for formula in formulas.all().filter(|formula| formula.is_fixed()) {
            formula.count_at(&[], MOST_ON_AN_AXIS)?;
        }
        Ok(formulas)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Formula> {
        self.workgroup.iter().chain(self.outside_workgroup())
    }

    fn outside_workgroup(&self) -> impl Iterator<Item = &Formula> {
        self.size.iter().chain(&self.groups).chain(&self.per_item)
    }

    /// The size that `workgroup` gives. It is [`WorkgroupSize::ONE`] if there is no `workgroup`.
    pub(crate) fn workgroup_at<'a>(
        &'a self,
        slots: &[Scalar<'a>],
    ) -> Result<WorkgroupSize, SpaceError> {
        size_at(&self.workgroup, slots)
    }

    fn dispatch(
        &self,
        configuration: &Configuration,
        workgroup: WorkgroupSize,
    ) -> Result<Dispatch, SpaceError> {
        self.dispatch_by(|formula| formula.count(configuration, MOST_ON_AN_AXIS), workgroup)
    }

    /// The workgroup's size and the dispatch. `searched` is the size if there is no `workgroup`.
    pub(super) fn at(
        &self,
        slots: &[Scalar],
        searched: WorkgroupSize,
    ) -> Result<(WorkgroupSize, Dispatch), SpaceError> {
        let size = if self.workgroup.is_empty() { searched } else { self.workgroup_at(slots)? };
        Ok((size, self.dispatch_by(|formula| formula.count_at(slots, MOST_ON_AN_AXIS), size)?))
    }

    /// Whether it has a `size` or `groups`.
    pub fn dispatches(&self) -> bool {
        !self.size.is_empty() || !self.groups.is_empty()
    }

    fn dispatch_by(
        &self,
        count: impl Fn(&Formula) -> Result<u64, SpaceError>,
        workgroup: WorkgroupSize,
    ) -> Result<Dispatch, SpaceError> {
        let evaluate = |list| axes(list, &count);
        if self.size.is_empty() {
            return Ok(Dispatch { groups: evaluate(&self.groups)?, is_exact: true });
        }
        let (size, per_item) = (evaluate(&self.size)?, evaluate(&self.per_item)?);
        let invocations = std::array::from_fn(|axis| size[axis].div_ceil(per_item[axis]));
        let is_even = (0..3).all(|axis| size[axis].is_multiple_of(per_item[axis]));
        Ok(Dispatch {
            groups: workgroup.groups(invocations),
            is_exact: is_even && workgroup.divides(invocations),
        })
    }

    /// Refuses a configuration in which any of the launch's numbers is not a count.
    pub(crate) fn check_at<'a>(&'a self, slots: &[Scalar<'a>]) -> Result<(), SpaceError> {
        self.workgroup_at(slots)?;
        for formula in self.outside_workgroup().filter(|formula| !formula.is_fixed()) {
            formula.count_at(slots, MOST_ON_AN_AXIS)?;
        }
        Ok(())
    }
}

/// The workgroup whose axes these formulas give.
pub(super) fn size_at(formulas: &[Formula], slots: &[Scalar]) -> Result<WorkgroupSize, SpaceError> {
    let lengths = axes(formulas, |formula| formula.count_at(slots, MOST_ON_AN_AXIS))?;
    WorkgroupSize::new(lengths).ok_or_else(|| {
        let most = WorkgroupSize::MAX_INVOCATIONS;
        let cause = format!("{lengths:?} is past {most} invocations, so add a restriction");
        formulas[0].error_at(slots, cause)
    })
}

/// The value of each formula, and 1 for the axes that have none.
fn axes<'a>(
    formulas: &'a [Formula],
    count: impl Fn(&'a Formula) -> Result<u64, SpaceError>,
) -> Result<[u32; 3], SpaceError> {
    let mut lengths = [1; 3];
    for (length, formula) in lengths.iter_mut().zip(formulas) {
        *length = u32::try_from(count(formula)?).unwrap_or(u32::MAX);
    }
    Ok(lengths)
}

/// `None` if any of them differs between configurations.
fn fixed_axes(formulas: &[Formula]) -> Option<[u32; 3]> {
    if !formulas.iter().all(Formula::is_fixed) {
        return None;
    }
    axes(formulas, |formula| formula.count_at(&[], MOST_ON_AN_AXIS)).ok()
}

impl Space {
    /// How `configuration` is launched. With no `size` or `groups`, that is one workgroup.
    ///
    /// # Errors
    ///
    /// If an expression of the launch gives no count. That cannot happen for a configuration from
    /// this space's [`Grid`](crate::Grid).
    pub fn dispatch(&self, configuration: &Configuration) -> Result<Dispatch, SpaceError> {
        self.launch_formulas.dispatch(configuration, configuration.workgroup_size)
    }

    /// Its own launch, in the form that [`Self::add_launch`] gives.
    #[doc(hidden)]
    pub fn bound_launch(&self) -> BoundLaunch {
        BoundLaunch(self.launch_formulas.clone())
    }

    /// Binds one more launch to this space's names, such as the second pass of a reduction.
    /// Enumerating checks that its numbers are counts in every configuration. Errors start with
    /// `place`.
    ///
    /// # Errors
    ///
    /// If an expression cannot be parsed or uses an unknown name, or its keys do not go together.
    #[doc(hidden)]
    pub fn add_launch(&mut self, place: &str, launch: &Launch) -> Result<BoundLaunch, SpaceError> {
        let place_of = |key| format!("{place}: `{key}`");
        if let Some((key, cause)) = find_fault(launch) {
            return Err(SpaceError::new(SpaceErrorKind::Definition, &place_of(key), cause));
        }
        let formulas = LaunchFormulas::new(launch, &self.scope, place_of)?;
        self.formulas.extend(formulas.all().cloned().map(Formula::into_count));
        Ok(BoundLaunch(formulas))
    }

    /// How many axes `size` or `groups` has. It is 0 if nothing is dispatched.
    pub fn dimensions(&self) -> usize {
        self.launch.size.len().max(self.launch.groups.len())
    }

    /// The work items along each axis, if `size` is given and is the same in every configuration.
    pub fn fixed_size(&self) -> Option<[u32; 3]> {
        if self.launch.size.is_empty() {
            return None;
        }
        fixed_axes(&self.launch_formulas.size)
    }

    /// The invocations that are needed along each axis, which is `size` over `per_item`, if both
    /// are the same in every configuration.
    pub fn fixed_invocations(&self) -> Option<[u32; 3]> {
        let size = self.fixed_size()?;
        let per_item = fixed_axes(&self.launch_formulas.per_item)?;
        Some(std::array::from_fn(|axis| size[axis].div_ceil(per_item[axis])))
    }
}
