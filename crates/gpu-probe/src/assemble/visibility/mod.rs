//! Which GPUs a job gets, and in what order.
//!
//! Where CUDA's driver has answered, that settles NVIDIA's. Otherwise each runtime's rules are
//! applied to its variables, and they differ: a repeated entry hides everything in CUDA, ends the
//! list in ROCr, and is skipped in HIP.

mod amd_features;
mod cuda_driver;
mod cuda_list;
mod cuda_rules;
mod level_zero;
mod mig;
mod restriction;
mod rocm;

use hwid_core::Vendor;
pub(crate) use level_zero::tile_count;

use crate::Gpu;
use crate::gather::host::Host;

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
