//! Applies the variables that hide GPUs. Each runtime has rules of its own: a repeated entry hides
//! everything in CUDA, ends the list in ROCr, and is skipped in HIP.

mod cuda;
mod rocm;

use crate::Gpu;
use crate::host::Host;

pub(crate) fn apply(gpus: &mut [Gpu], host: &dyn Host) {
    cuda::apply(gpus, host);
    rocm::apply(gpus, host);
}

/// Overrides what is known of a GPU and all its partitions.
fn restrict(gpu: &mut Gpu, visible: Option<bool>, reason: String) {
    gpu.visible = visible;
    gpu.is_restricted = true;
    gpu.partitions.iter_mut().for_each(|partition| partition.visible = visible);
    gpu.notes.push(reason);
}

/// The one item that `is_wanted` accepts. `None` if there are none or several.
fn only<T>(items: impl Iterator<Item = T>, is_wanted: impl FnMut(&T) -> bool) -> Option<T> {
    let mut wanted = items.filter(is_wanted);
    wanted.next().filter(|_| wanted.next().is_none())
}
