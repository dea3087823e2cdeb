//! The output of `nvidia-smi -L`.

use super::text::present;
use crate::Partition;

pub(super) struct Listed {
    pub index: u32,
    pub name: String,
    pub uuid: Option<String>,
    pub slices: Vec<Partition>,
}

/// How many GPUs the output of `nvidia-smi -L` lists. MIG slices and error lines are not GPUs.
/// `None` if it lists none.
///
/// ```
/// let listing = "GPU 0: NVIDIA A30 (UUID: GPU-1)\n  MIG 1g.6gb Device 0: (UUID: MIG-2)\n";
/// assert_eq!(gpu_probe::parse::gpu_count(listing), Some(1));
/// assert_eq!(gpu_probe::parse::gpu_count("No devices were found"), None);
/// ```
pub fn gpu_count(listing: &str) -> Option<u32> {
    match parse(listing).len() {
        0 => None,
        count => count.try_into().ok(),
    }
}

pub(super) fn parse(listing: &str) -> Vec<Listed> {
    let mut gpus: Vec<Listed> = Vec::new();
    for line in listing.lines().map(str::trim) {
        let (text, uuid) = split_off_uuid(line);
        if let Some(rest) = text.strip_prefix("GPU ")
            && let Some((index, name)) = rest.split_once(": ")
            && let Ok(index) = index.parse()
        {
            gpus.push(Listed { index, name: name.trim().into(), uuid, slices: Vec::new() });
        } else if let Some(rest) = text.strip_prefix("MIG ")
            && let Some(gpu) = gpus.last_mut()
        {
            let profile = rest.split_whitespace().next().map(Into::into);
            gpu.slices.push(Partition { profile, uuid, ..Partition::default() });
        }
    }
    gpus
}

fn split_off_uuid(line: &str) -> (&str, Option<String>) {
    match line.rsplit_once("(UUID: ") {
        Some((text, uuid)) => (text, present(uuid.trim_end_matches(')')).map(String::from)),
        None => (line, None),
    }
}
