//! What a tuner asks of its worker, and what comes back.

use gpu_tuner::Failure;
use gpu_tuner::plan::Language;
use gpu_tuner::run::{Errand, Facts, Findings, Limits, Refusal};
use hwid_core::TargetList;
use serde::{Deserialize, Serialize};

use crate::spec::Snapshot;

pub(super) const ROLE: &str = "tuner";

/// Each says what it is answered with.
#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// Lists the devices of one API, as [`Response::Survey`].
    Survey(Language),
    /// Reads the kernel for the device at this position of the survey, in place of any earlier one. It
    /// gives [`Response::Opened`].
    Open { spec: Box<Snapshot>, device: usize, limits: Limits },
    /// Carries these out in order, and gives the [`Response::Findings`] of the last.
    Run(Vec<Errand>),
    /// Finds a compiler for a CUDA spec, and opens no device. It gives [`Response::Compiler`].
    #[cfg(feature = "cuda")]
    OpenCompiler { spec: Box<Snapshot>, architecture: crate::cuda::Architecture },
    /// Starts on `upcoming`, and gives [`Response::Compiled`] for `configuration`.
    #[cfg(feature = "cuda")]
    Compile { configuration: hwid_core::Configuration, upcoming: Vec<hwid_core::Configuration> },
}

#[derive(Serialize, Deserialize)]
pub(super) enum Response {
    Survey(TargetList),
    Opened(Facts),
    Findings(Findings),
    /// The name of the compiler that was found.
    #[cfg(feature = "cuda")]
    Compiler(String),
    #[cfg(feature = "cuda")]
    Compiled(crate::cuda::Needs),
    /// The spec cannot be opened.
    Refused(Refusal),
    Failed(Failure),
}
