//! Turns the flags about a device into workers, and a refusal into advice about those flags.

use std::time::Duration;

use anyhow::Result;
use gpu_probe::Probe;
use tuner_spec::{DeviceError, Workers};

use crate::args::DeviceArgs;
use crate::probing::with_helpers;

pub(crate) fn workers(args: &DeviceArgs, timeout: Duration) -> Result<Workers> {
    let workers =
        Workers::new().timeout(timeout).probe(with_helpers(Probe::new(), &["nvml", "cuda"])?);
    Ok(match &args.device {
        Some(selector) => workers.device(selector),
        None => workers,
    })
}

/// What goes at the end of the error's message.
pub(crate) fn advice(error: &DeviceError) -> &'static str {
    match error {
        DeviceError::Unclear(_) | DeviceError::OnlySoftware { .. } => " with --device",
        DeviceError::GpuRequired { .. } | DeviceError::NoGpuForProgram => {
            "; a fleet sets that variable unless it has --allow-software"
        }
        _ => "",
    }
}
