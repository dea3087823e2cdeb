//! The macros that Kernel Tuner defines unasked, for a CUDA kernel that was written for it.

use hwid_core::Configuration;

use crate::plan::Plan;
use crate::plan::Source;

const MARKER: &str = "kernel_tuner";
const BLOCK_SIZES: [&str; 3] = ["block_size_x", "block_size_y", "block_size_z"];
const GRID_SIZES: [&str; 3] = ["grid_size_x", "grid_size_y", "grid_size_z"];

/// Those that `source` mentions and the plan does not set.
///
/// Any kernel may have a variable called `grid_size_x`. So there are none unless the plan itself
/// sets one of `block_size_x`, `_y` and `_z`.
pub(super) fn expected_macros(plan: &Plan, source: &Source) -> Vec<&'static str> {
    if !plan.is_for_kernel_tuner() {
        return Vec::new();
    }
    let tokens = source.language.tokens(&source.text);
    let mut names = [&[MARKER][..], &BLOCK_SIZES, &GRID_SIZES].concat();
    names.retain(|name| !plan.defines(name) && tokens.iter().any(|token| token == name));
    names
}

/// Whether any of these `names` changes with the size of a block.
pub(super) fn follow_the_launch(names: &[&str]) -> bool {
    names.iter().any(|name| *name != MARKER)
}

pub(super) fn value(name: &str, plan: &Plan, configuration: &Configuration) -> Result<u32, String> {
    if let Some(axis) = BLOCK_SIZES.iter().position(|own| *own == name) {
        return Ok(configuration.workgroup_size.get()[axis]);
    }
    let Some(axis) = GRID_SIZES.iter().position(|own| *own == name) else { return Ok(1) };
    Ok(plan.space.dispatch(configuration).map_err(|error| error.to_string())?.groups[axis])
}
