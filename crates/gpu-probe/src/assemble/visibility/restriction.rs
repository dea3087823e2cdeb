//! What the rules of every runtime share.

use crate::Gpu;

pub(super) const CUDA_VARIABLE: &str = "CUDA_VISIBLE_DEVICES";

/// Overrides what is known of a GPU and of the partitions that this process may open.
pub(super) fn restrict(gpu: &mut Gpu, visible: Option<bool>, reason: String) {
    gpu.visible = visible;
    gpu.is_restricted = true;
    for partition in gpu.partitions.iter_mut().filter(|own| own.accessible != Some(false)) {
        partition.visible = visible;
    }
    gpu.notes.push(reason);
}
