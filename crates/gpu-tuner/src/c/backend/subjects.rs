//! What a launch of each [`Subject`] consists of: its kernels, arguments and ranges.

use crate::queue::NdRange;
use hwid_core::{Configuration, WorkgroupSize};

use super::CBackend;
use crate::c::{Build, Device, Kernel, positions_for};
use crate::plan::Plan;
use crate::plan::{Extent, Step};
use crate::run::Subject;

/// PoCL compiles one version of a kernel for ranges whose axes are all below this, and another for
/// the rest.
const LARGE_RANGE: u32 = 65536;

impl<D: Device> CBackend<D> {
    /// The configuration whose values the macros and arguments of `subject` get.
    pub(super) fn configuration_of(&self, subject: Subject) -> Configuration {
        let mut configuration = match subject {
            Subject::Tuned(given) | Subject::Reference(Some(given)) => given.clone(),
            Subject::Automatic | Subject::Reference(None) => WorkgroupSize::ONE.into(),
        };
        if let (Subject::Reference(_), Some(reference)) = (subject, &self.plan.reference) {
            configuration.workgroup_size =
                reference.workgroup.unwrap_or(configuration.workgroup_size);
        }
        configuration
    }

    /// The range of each step.
    pub(super) fn ranges_of(&self, subject: Subject) -> Result<Vec<NdRange>, String> {
        let space = &self.plan.space;
        match subject {
            Subject::Tuned(configuration) => self.tuned_ranges(configuration, |groups, _| groups),
            Subject::Automatic => {
                let items = space.fixed_invocations().ok_or("the driver cannot choose a size")?;
                Ok(vec![NdRange::automatic(items, space.dimensions())])
            }
            Subject::Reference(_) => {
                Ok(vec![self.range_of_reference(subject).ok_or("there is no reference")??])
            }
        }
    }

    /// `adjust` gets each step's workgroups and their size, and returns those to launch.
    pub(super) fn tuned_ranges(
        &self,
        configuration: &Configuration,
        adjust: impl Fn([u32; 3], WorkgroupSize) -> [u32; 3],
    ) -> Result<Vec<NdRange>, String> {
        let mut ranges = Vec::new();
        for Step { launch, .. } in &self.plan.steps {
            let size = launch.workgroup_size(configuration).map_err(|error| error.to_string())?;
            let groups = launch.dispatch(configuration).map_err(|error| error.to_string())?.groups;
            ranges.push(NdRange::of_groups(adjust(groups, size), size, launch.dimensions()));
        }
        Ok(ranges)
    }

    fn range_of_reference(&self, subject: Subject) -> Option<Result<NdRange, String>> {
        let (reference, open) = (self.plan.reference.as_ref()?, self.open.as_ref()?);
        let (_, kernel) = open.reference.as_ref()?.kernels().next()?;
        let required = open.device.setup(kernel).ok().and_then(|setup| setup.required_size);
        let size = match (reference.workgroup.or(required), reference.extent) {
            (Some(size), _) => size,
            (None, Extent::Items(items))
                if D::CHOOSES_SIZE && self.plan.size_defines.is_empty() =>
            {
                return Some(Ok(NdRange::automatic(items, reference.dimensions)));
            }
            (None, _) => self.configuration_of(subject).workgroup_size,
        };
        let groups = reference.groups(size);
        Some(groups.map(|groups| NdRange::of_groups(groups, size, reference.dimensions)))
    }

    /// The position among the plan's arguments of each one that `subject` takes.
    pub(super) fn positions_of(&self, subject: Subject) -> Result<Vec<usize>, String> {
        let Subject::Reference(_) = subject else {
            return Ok((0..self.plan.arguments.len()).collect());
        };
        let built = self.open.as_ref().and_then(|open| open.reference.as_ref()?.kernels().next());
        positions_for(&self.plan, built.ok_or("the reference is not built")?.1, None)
    }
}

/// The kernel of each step of `subject`, and the positions of its arguments among the plan's.
pub(super) fn kernels_of<'a, K: Kernel>(
    plan: &Plan,
    build: &'a Build<K>,
    subject: Subject,
    configuration: &Configuration,
) -> Result<Vec<(&'a K, Vec<usize>)>, String> {
    if let (Subject::Reference(_), Some(reference)) = (subject, &plan.reference) {
        let kernel = build.kernel(0, &reference.entry()?)?;
        return Ok(vec![(kernel, positions_for(plan, kernel, None)?)]);
    }
    let mut kernels = Vec::new();
    for (index, step) in plan.steps.iter().enumerate() {
        let kernel = build.kernel(index, &plan.entry_of(step, configuration)?)?;
        kernels.push((kernel, positions_for(plan, kernel, Some(index))?));
    }
    Ok(kernels)
}

/// The fewest workgroups that PoCL compiles the same code for as for all of `groups`.
pub(super) fn fewest_like(groups: [u32; 3], size: WorkgroupSize) -> [u32; 3] {
    let mut fewest = [1; 3];
    for (axis, length) in size.get().into_iter().enumerate() {
        if u64::from(groups[axis]) * u64::from(length) >= LARGE_RANGE.into() {
            fewest[axis] = LARGE_RANGE.div_ceil(length);
            break;
        }
    }
    fewest
}
