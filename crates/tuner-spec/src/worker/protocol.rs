//! What a tuner asks of its worker, and what comes back.

use std::time::Duration;

use gpu_tuner::{Failure, Setup};
use hwid_core::{Configuration, TargetList};
use serde::{Deserialize, Serialize};
use tuner_cache::Timer;

use crate::Limits;
use crate::run::Facts;
use crate::spec::{DataSet, Integers, Language, Snapshot};

pub(super) const ROLE: &str = "tuner";

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// Lists the devices of one API.
    Survey {
        language: Language,
    },
    /// Chooses the device and reads the kernel, in place of any earlier one.
    Open {
        spec: Snapshot,
        device: Option<String>,
        limits: Limits,
    },
    SetUp {
        default: Option<Configuration>,
        integers: Integers,
    },
    ArgumentsRead,
    TryData {
        set: DataSet,
    },
    Appraise {
        sets: Vec<DataSet>,
    },
    /// Frees `released`, starts on `upcoming`, and builds `configuration`.
    Build {
        configuration: Configuration,
        upcoming: Vec<Configuration>,
        released: Vec<Configuration>,
    },
    /// With no configuration, the driver chooses the size.
    Time {
        configuration: Option<Configuration>,
        repeats: u32,
        timer: Timer,
    },
    Check {
        configuration: Configuration,
    },
    CheckOn {
        configuration: Configuration,
        sets: Vec<DataSet>,
    },
    Precompile {
        configuration: Configuration,
    },
    /// Finds a compiler for a CUDA spec, and opens no device.
    #[cfg(feature = "cuda")]
    OpenCompiler {
        spec: Snapshot,
        architecture: crate::cuda::Architecture,
    },
    /// Starts on `upcoming`, and compiles `configuration` with that compiler.
    #[cfg(feature = "cuda")]
    Compile {
        configuration: Configuration,
        upcoming: Vec<Configuration>,
    },
}

pub(super) type Reply = Result<Answer, Failure>;

#[derive(Serialize, Deserialize)]
pub(super) enum Answer {
    Survey(TargetList),
    Opened(Opened),
    NoDevice(String),
    NoCompiler(String),
    /// The name of the compiler that was found.
    #[cfg(feature = "cuda")]
    Compiler(String),
    #[cfg(feature = "cuda")]
    Compiled(crate::cuda::Needs),
    /// All that keeps the spec from being tuned there.
    Refused(Vec<String>),
    SetUp(Setup),
    Positions(Vec<usize>),
    Notes(Vec<String>),
    Built {
        workgroup_memory: Option<u32>,
    },
    Time(Duration),
    Done,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Opened {
    pub facts: Facts,
    /// How many identical cards the API lists before this one.
    pub ordinal: usize,
    /// What went wrong with other drivers while the device was chosen.
    pub warning: Option<String>,
}
