//! What one API found on a machine.

use serde::{Deserialize, Serialize};

use crate::{Arch, Target};

/// The targets that one API found, and why there are not more.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TargetList {
    /// In the API's own order.
    pub targets: Vec<Target>,
    /// More on each of `targets`, in the same order. Empty if the API says no more.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<TargetFacts>,
    /// What was looked for and what went wrong, for a person. `None` if there is nothing to say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Whether a driver misbehaved, so that devices may be missing. Having no driver is no failure.
    pub failed: bool,
    /// The answer of a runtime that has one driver, as CUDA does. `None` if it gave none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime: Option<RuntimeAnswer>,
}

/// What an API says of a [`Target`] right now. Unlike the target, none of it is stored in a record.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TargetFacts {
    /// The memory that a program can use through this API, in bytes. `None` if unreported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_bytes: Option<u64>,
    /// Its instruction set. `None` if unreported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arch: Option<Arch>,
    /// Whether it is a MIG slice.
    pub is_slice: bool,
    /// Whether an administrator has forbidden every process to compute on it.
    pub is_prohibited: bool,
}

/// What a runtime's driver said when it was started. Spelled in kebab case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RuntimeAnswer {
    /// The targets are all that this process gets, even if there are none.
    Listed,
    /// It refuses to start, so no program can use it.
    DoesNotStart,
}

impl TargetFacts {
    /// Only a memory figure. Drivers report 0 for one that they do not know, so that is left out.
    #[doc(hidden)]
    pub fn with_memory(bytes: impl Into<Option<u64>>) -> Self {
        Self { memory_bytes: bytes.into().filter(|&bytes| bytes != 0), ..Self::default() }
    }
}

impl From<Vec<Target>> for TargetList {
    fn from(targets: Vec<Target>) -> Self {
        Self { targets, ..Self::default() }
    }
}
