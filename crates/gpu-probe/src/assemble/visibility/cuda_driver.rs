//! Takes the word of CUDA's own driver for what a job gets.

use super::mig;
use super::restriction::{CUDA_VARIABLE, restrict};
use crate::gather::host::Host;
use crate::{CudaDevice, Gpu};

const PROHIBITED: &str =
    "its compute mode is prohibited; an administrator can undo that with `nvidia-smi -c DEFAULT`";

pub(super) fn apply(cards: &mut [&mut Gpu], host: &dyn Host) {
    let index = |device: Option<CudaDevice>| device.map(|device| device.index);
    for gpu in cards {
        gpu.placing.index = index(gpu.cuda);
        for slice in &mut gpu.partitions {
            slice.placing.index = index(slice.cuda);
            slice.visible = Some(slice.cuda.is_some());
        }
        let of_slices = gpu.partitions.iter().filter_map(|slice| slice.cuda);
        let listed: Vec<CudaDevice> = gpu.cuda.into_iter().chain(of_slices).collect();
        if listed.is_empty() {
            restrict(gpu, Some(false), why_unlisted(gpu, host));
        } else if listed.iter().any(|device| device.is_prohibited) {
            restrict(gpu, Some(false), PROHIBITED.into());
        }
    }
}

fn why_unlisted(gpu: &Gpu, host: &dyn Host) -> String {
    let list = host.variable(CUDA_VARIABLE);
    if mig::lacks_slices(gpu) {
        mig::NO_SLICE.into()
    } else if let Some(list) = list {
        format!("hidden by {CUDA_VARIABLE}={list}")
    } else {
        "CUDA does not give it to this process".into()
    }
}
