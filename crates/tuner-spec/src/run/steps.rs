//! Rules out a configuration for what the search itself does not see: further steps, and lengths.

use hwid_core::{Configuration, WorkgroupLimits};

use crate::Spec;
use crate::spec::Step;

/// Why `configuration` cannot be launched within `limits`, if it cannot.
pub(crate) fn obstacle(
    spec: &Spec,
    limits: WorkgroupLimits,
    configuration: &Configuration,
) -> Option<String> {
    for (index, step) in
        spec.steps.iter().enumerate().filter(|(index, _)| *index != spec.main_step())
    {
        if let Err(cause) = check_step(spec, step, limits, configuration) {
            return Some(spec.step_label(index) + &cause);
        }
    }
    for (number, argument) in (1..).zip(&spec.arguments) {
        if let Some(len) = argument.len_at(configuration).ok().filter(|&len| len > argument.len) {
            return Some(format!(
                "argument {number} needs {len} elements, but was made with {}; list this size in \
                 `candidates`",
                argument.len
            ));
        }
    }
    None
}

fn check_step(
    spec: &Spec,
    step: &Step,
    limits: WorkgroupLimits,
    configuration: &Configuration,
) -> Result<(), String> {
    let size = step.launch.workgroup_size(configuration).map_err(|error| error.to_string())?;
    let dispatch = step.launch.dispatch(configuration).map_err(|error| error.to_string())?;
    if !limits.allows(size) {
        let WorkgroupLimits { max_size, max_invocations, .. } = limits;
        return Err(format!(
            "{size} is past the device's limits of {max_size:?} and {max_invocations} invocations"
        ));
    }
    if let Some(most) = limits.exceeded_by_groups(dispatch.groups) {
        let groups = dispatch.groups;
        return Err(format!("it needs {groups:?} workgroups, past the device's limit of {most}"));
    }
    if !dispatch.is_exact && !spec.is_guarded {
        return Err(format!(
            "{size} does not divide the work items, and the spec is not `guarded`"
        ));
    }
    Ok(())
}
