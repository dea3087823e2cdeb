use std::time::Duration;

use tuner_cache::{Timer, WorkgroupLimits, WorkgroupSize};

/// Launches one kernel at the sizes that the search asks for. Only [`Self::time`] is required.
///
/// On a cache hit nothing but [`Self::verifies`] is called, so leave costly work to
/// [`Self::set_up`].
pub trait Runner {
    /// How long `repeats` launches at `size` take together, by `timer`.
    ///
    /// The timer is [`Timer::Device`] only if [`Setup::has_device_clock`]. Restore whatever the
    /// kernel changes in place before each launch, outside the time.
    ///
    /// # Errors
    ///
    /// [`Failure::BadClock`] discards the sample, as does a time of zero. Any other failure but
    /// [`Failure::Fatal`] puts this size out, and the search goes on.
    fn time(
        &mut self,
        size: WorkgroupSize,
        repeats: u32,
        timer: Timer,
    ) -> Result<Duration, Failure>;

    /// Called once before any launch.
    ///
    /// # Errors
    ///
    /// The reason why no size could work, which ends the tuning.
    fn set_up(&mut self) -> Result<Setup, String> {
        Ok(Setup::default())
    }

    /// Launches `size` once from the initial data, and compares its output if it
    /// [`Self::verifies`]. Called for each size before it is timed, as its warm-up, and again for
    /// the winner.
    ///
    /// # Errors
    ///
    /// Why this size must not win.
    fn check(&mut self, size: WorkgroupSize) -> Result<(), Failure> {
        if self.verifies() {
            return Err(Failure::Failed("a runner that `verifies` must implement `check`".into()));
        }
        self.time(size, 1, Timer::Wall).map(drop)
    }

    /// Whether [`Self::check`] compares the output with a reference.
    fn verifies(&self) -> bool {
        false
    }

    /// Like [`Self::time`], with the size left to the driver. It cannot win, but without a default
    /// the gain is measured against it. Called only if [`Setup::has_automatic_size`].
    ///
    /// # Errors
    ///
    /// As for [`Self::time`].
    fn time_automatic(&mut self, _repeats: u32, _timer: Timer) -> Result<Duration, Failure> {
        Err(Failure::Failed("the driver cannot choose a size".into()))
    }
}

/// What [`Runner::set_up`] learned. Start from the default, in which nothing is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Setup {
    /// The built kernel's limits, where they may be below the device's.
    pub limits: Option<WorkgroupLimits>,
    /// The one size that the kernel can run at, if it declares one.
    pub required_size: Option<WorkgroupSize>,
    /// The invocations that run in lockstep, such as `32`. Multiples of it are tried first.
    pub subgroup_size: Option<u32>,
    /// Whether the device has a clock. It is checked before it is trusted.
    pub has_device_clock: bool,
    /// Whether [`Runner::time_automatic`] works.
    pub has_automatic_size: bool,
    /// How many launches setting up took.
    pub launches: u32,
}

/// Why a launch gave no usable time.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// It did not build or launch, for this reason.
    #[error("{0}")]
    Failed(String),
    /// Its output differs from the reference, in this way.
    #[error("{0}")]
    WrongResult(String),
    /// The clock gave zeros, or ran backwards.
    #[error("the clock gave no usable time")]
    BadClock,
    /// It lost the device or killed its context, as this says.
    #[error("{0}")]
    Crashed(String),
    /// Nothing can be launched any more, for this reason. It ends the tuning.
    #[error("{0}")]
    Fatal(String),
}

impl Failure {
    pub(crate) fn for_engine(self) -> gpu_tuner::Failure {
        match self {
            Self::Failed(cause) => gpu_tuner::Failure::Failed(cause),
            Self::WrongResult(cause) => gpu_tuner::Failure::WrongResult(cause),
            Self::BadClock => gpu_tuner::Failure::BadClock,
            Self::Crashed(cause) => gpu_tuner::Failure::Crashed(cause),
            Self::Fatal(cause) => gpu_tuner::Failure::Fatal(cause),
        }
    }

    #[cfg(any(feature = "wgpu", feature = "opencl"))]
    pub(crate) fn of_engine(failure: gpu_tuner::Failure) -> Self {
        match failure {
            gpu_tuner::Failure::WrongResult(cause) => Self::WrongResult(cause),
            gpu_tuner::Failure::BadClock => Self::BadClock,
            gpu_tuner::Failure::Crashed(cause) => Self::Crashed(cause),
            gpu_tuner::Failure::Fatal(cause) => Self::Fatal(cause),
            other => Self::Failed(other.to_string()),
        }
    }
}

#[cfg(any(feature = "wgpu", feature = "opencl"))]
impl Setup {
    pub(crate) fn of_engine(setup: &gpu_tuner::Setup) -> Self {
        Self {
            limits: setup.limits,
            required_size: setup.required_size,
            subgroup_size: setup.subgroup_size,
            has_device_clock: setup.has_device_clock,
            has_automatic_size: setup.has_automatic_size,
            launches: setup.launches,
        }
    }
}
