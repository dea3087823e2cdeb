//! The values of the macros that Kernel Tuner defines unasked, for a CUDA kernel that was written for it.

use hwid_core::Configuration;

use crate::plan::Plan;

/// Whether any of these `names` changes with the size of a block.
pub(super) fn follow_the_launch(names: &[&str]) -> bool {
    names.iter().any(|name| Plan::KERNEL_TUNER_MACROS[..6].contains(name))
}

pub(super) fn value(name: &str, plan: &Plan, configuration: &Configuration) -> Result<u32, String> {
    Ok(match Plan::KERNEL_TUNER_MACROS.iter().position(|own| *own == name) {
        Some(axis @ 0..3) => configuration.workgroup_size.get()[axis],
        Some(position @ 3..6) => {
            let dispatch = plan.space.dispatch(configuration).map_err(|error| error.to_string())?;
            dispatch.groups[position - 3]
        }
        _ => 1,
    })
}
