//! `arch`.

use anyhow::{Result, bail};
use gpu_probe::{BuildList, BuildListError, BuildTool, Vendor};
use serde::Serialize;

use crate::args::ArchArgs;
use crate::output::Output;
use crate::probing::configure;

#[derive(Serialize)]
struct Answer {
    format: BuildTool,
    list: String,
    entries: Vec<String>,
    is_fallback: bool,
}

pub(super) fn run(args: &ArchArgs, output: Output) -> Result<()> {
    let mut list = BuildList::new(args.format).ptx(args.ptx).specific(args.specific);
    if let Some(fallback) = &args.fallback {
        list = list.fallback(fallback.clone());
    }
    let inventory = configure(&args.probe)?.detect();
    let has_gpu_of = |vendor| inventory.gpus.iter().any(|gpu| gpu.vendor == Some(vendor));
    let entries = match list.entries(&inventory) {
        Err(BuildListError::NoGpu(Vendor::Nvidia)) if has_gpu_of(Vendor::Amd) => bail!(
            "--format {} lists nvidia GPUs, and this machine's are AMD's; use --format hip, or name NVIDIA's targets with --fallback",
            args.format
        ),
        Err(BuildListError::NoGpu(vendor)) => bail!(
            "--format {} lists {vendor} GPUs, and this machine has none; name the targets for such a machine with --fallback",
            args.format
        ),
        result => result?,
    };
    let vendor = args.format.vendor();
    let is_fallback = !has_gpu_of(vendor);
    if is_fallback {
        output.note(&format!("note: this machine has no {vendor} GPU, so this is the fallback"));
    }
    let list = entries.join(args.format.separator());
    let answer = Answer { format: args.format, list, entries, is_fallback };
    output.result(&answer, || answer.list.clone())
}
