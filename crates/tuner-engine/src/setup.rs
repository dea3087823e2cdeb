use std::time::Duration;

use hwid_core::{WorkgroupLimits, WorkgroupSize};
use serde::{Deserialize, Serialize};
use tuner_cache::L2Cache;

/// What setting up has shown of the device and the kernel. Start from the default, in which nothing is
/// known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Setup {
    /// The limits of every build of the kernel, where they may be below the device's.
    pub limits: Option<WorkgroupLimits>,
    /// The one size that the kernel can run at, if it declares one.
    pub required_size: Option<WorkgroupSize>,
    /// The invocations that run in lockstep, such as `32`. Multiples of it are tried first.
    pub subgroup_size: Option<u32>,
    /// Whether the device has a clock. It is checked before it is trusted.
    pub has_device_clock: bool,
    /// The resolution of that clock. A GPU's is taken to be no finer than a microsecond.
    pub clock_tick: Option<Duration>,
    /// What that clock reads for a kernel that does nothing, when it is timed as this one is.
    /// `None` if that was not measured.
    pub launch_cost: Option<Duration>,
    /// What the L2 cache holds when a timed launch begins, for the record.
    pub l2: Option<L2Cache>,
    /// Whether the driver can choose the size of a workgroup by itself.
    pub has_automatic_size: bool,
    /// What a configuration needs before its first sample.
    pub warm_up: WarmUp,
    /// How many builds can run ahead at once.
    pub builders: usize,
    /// What the user should know of the device, for [`Outcome::notes`](crate::Outcome::notes).
    pub notes: Vec<String>,
    /// How the right result was found, which is the same on every API.
    pub verification: Verification,
}

/// How the result that configurations are compared with was found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verification {
    /// Where it comes from.
    pub standard: Standard,
    /// Whether the default's output has been verified already, or is the right result itself.
    pub is_default_verified: bool,
    /// What the user can do if configurations disagree with it. Messages end with this.
    pub advice: Option<String>,
    /// What the user should know of it.
    pub notes: Vec<String>,
    /// How many launches finding it took.
    pub launches: u32,
    /// How long those took. It counts against the budget, which the rest of setting up does not.
    pub time: Duration,
}

/// What a configuration needs after its build, before its time can be believed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum WarmUp {
    /// Nothing, as its first launch is as fast as any. A clearly slow configuration then costs
    /// just one launch.
    None,
    /// One launch whose time is discarded, because it may compile or load something.
    #[default]
    Launch,
}

/// Where the result that configurations are compared with comes from. It is spelled in lower case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Standard {
    /// The user has given it, or the code that computes it.
    #[default]
    Given,
    /// It is the output of the default. Nothing is verified if every other configuration contradicts
    /// it. It counts as [`Self::Undeclared`] if the default is merely the first combination.
    Default,
    /// It is the output of a configuration that nobody chose, such as the driver's choice of size.
    /// The tuning fails unless most configurations agree with it.
    Undeclared,
}
