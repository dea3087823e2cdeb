//! `require`.

use anyhow::Result;
use gpu_probe::{Requirement, Verdict};

use super::machine::configure;
use crate::args::RequireArgs;
use crate::output::{Exit, Output};

pub(super) fn run(args: &RequireArgs, output: Output) -> Result<Exit> {
    let needs = Requirement::new().min_count(args.min_count);
    let needs = args.vendor.into_iter().fold(needs, Requirement::vendor);
    let needs = args.min_cc.into_iter().fold(needs, Requirement::min_compute_capability);
    let needs = args.runs.clone().into_iter().fold(needs, Requirement::runs);
    let needs = args.min_memory.into_iter().fold(needs, Requirement::min_memory);
    let needs = args.min_driver.clone().into_iter().fold(needs, Requirement::min_driver);
    let assessment = needs.check(&configure(&args.probe)?.detect());
    output.result(&assessment, || assessment.to_string())?;
    Ok(match assessment.verdict {
        Verdict::Met => Exit::Success,
        Verdict::NotMet => Exit::No,
        Verdict::Unknown => Exit::Error,
    })
}
