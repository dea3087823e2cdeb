//! Which GPUs a job gets, and in what order.
//!
//! Where CUDA's driver has answered, that settles NVIDIA's. Otherwise each runtime's rules are
//! applied to its variables, and they differ: a repeated entry hides everything in CUDA, ends the
//! list in ROCr, and is skipped in HIP.

mod amd_features;
mod cuda_driver;
mod cuda_rules;
mod level_zero;
mod mig;
mod rocm;

use hwid_core::Vendor;
pub(crate) use level_zero::tile_count;

use crate::Gpu;
use crate::host::Host;

const CUDA_VARIABLE: &str = "CUDA_VISIBLE_DEVICES";

pub(crate) fn apply(gpus: &mut [Gpu], host: &dyn Host, has_cuda_listed: bool) {
    let is_for_cuda = |gpu: &&mut Gpu| gpu.could_have_cuda() && gpu.accessible != Some(false);
    let mut cuda_cards: Vec<_> = gpus.iter_mut().filter(is_for_cuda).collect();
    if has_cuda_listed {
        cuda_driver::apply(&mut cuda_cards, host);
    } else {
        cuda_rules::apply(&mut cuda_cards, host);
    }
    rocm::apply(gpus, host);
    for gpu in gpus.iter_mut().filter(|gpu| gpu.vendor == Some(Vendor::Amd)) {
        amd_features::add(gpu, host);
    }
    level_zero::apply(gpus, host);
}

/// Overrides what is known of a GPU and of the partitions that this process may open.
fn restrict(gpu: &mut Gpu, visible: Option<bool>, reason: String) {
    gpu.visible = visible;
    gpu.is_restricted = true;
    for partition in gpu.partitions.iter_mut().filter(|own| own.accessible != Some(false)) {
        partition.visible = visible;
    }
    gpu.notes.push(reason);
}

/// The one item that `is_wanted` accepts. `None` if there are none or several.
fn only<T>(items: impl Iterator<Item = T>, is_wanted: impl FnMut(&T) -> bool) -> Option<T> {
    let mut wanted = items.filter(is_wanted);
    wanted.next().filter(|_| wanted.next().is_none())
}
