use std::time::Duration;

use serde::{Deserialize, Serialize};
use tuner_cache::{Configuration, Timer, WorkgroupLimits, WorkgroupSize};

/// Builds and launches the configurations that the search asks for. Only [`Self::time`] is
/// required.
///
/// A search calls [`Self::set_up`] first. For each configuration it then calls [`Self::build`] and
/// [`Self::time`]. It calls [`Self::check`] on those that might win, and [`Self::release`] on those
/// that have lost. An answer from the cache calls none of these, so leave costly work to them.
pub trait Runner {
    /// How long `repeats` launches of `configuration` take together, by `timer`.
    ///
    /// The timer is [`Timer::Device`] only if [`Setup::has_device_clock`]. Restore whatever the
    /// kernel changes in place before each launch, outside the time.
    ///
    /// # Errors
    ///
    /// [`Failure::BadClock`] discards the sample, as does a time of zero. [`Failure::Fatal`] ends
    /// the search. Any other failure puts this configuration out, and the search goes on.
    fn time(
        &mut self,
        configuration: &Configuration,
        repeats: u32,
        timer: Timer,
    ) -> Result<Duration, Failure>;

    /// Gets ready to launch. `default` is the configuration to beat, whose output may serve as the
    /// reference. It is `None` where only the size is tuned and the job names no default.
    ///
    /// # Errors
    ///
    /// [`Failure::Fatal`] if no configuration could work. Any other failure is taken to be the
    /// default's. That ends the tuning too, unless the default was merely the first combination of
    /// the parameters. In that case this is called again with the next one.
    fn set_up(&mut self, _default: Option<&Configuration>) -> Result<Setup, Failure> {
        Ok(Setup::default())
    }

    /// Compiles `configuration`, and keeps the result until it is [released](Self::release).
    ///
    /// # Errors
    ///
    /// Why it cannot be launched.
    fn build(&mut self, _configuration: &Configuration) -> Result<(), Failure> {
        Ok(())
    }

    /// Names the configurations that will be built after the next one, soonest first, so that
    /// their builds can start on spare cores. It replaces the last list, and must not block.
    fn build_ahead(&mut self, _upcoming: &[Configuration]) {}

    /// Frees the build of a configuration that has lost. It is built again before any further use.
    fn release(&mut self, _configuration: &Configuration) {}

    /// Whether [`Self::check`] compares the output with a reference.
    fn verifies(&self) -> bool {
        false
    }

    /// Launches `configuration` once from the initial data, and compares its output.
    ///
    /// # Errors
    ///
    /// Why this configuration must not win, which is usually [`Failure::WrongResult`].
    fn check(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        if self.verifies() {
            return Err(Failure::Fatal("a runner that `verifies` must implement `check`".into()));
        }
        self.time(configuration, 1, Timer::Wall).map(drop)
    }

    /// How long it waits for one build or launch before it gives [`Failure::TimedOut`]. A search
    /// with a longer timeout tries again what an earlier one gave up on.
    fn timeout(&self) -> Option<Duration> {
        None
    }

    /// Whether the kernel can run at `size` with any parameters, where the size is searched.
    fn supports_size(&self, _size: WorkgroupSize) -> bool {
        true
    }

    /// Why `configuration` is not worth building, for a rule that no restriction can express. This
    /// is asked of thousands of configurations, so it must be quick.
    fn obstacle(&self, _configuration: &Configuration) -> Option<String> {
        None
    }

    /// Like [`Self::time`], with the size left to the driver. It cannot win, but without a default
    /// the gain is measured against it. It is called only if [`Setup::has_automatic_size`].
    ///
    /// # Errors
    ///
    /// As for [`Self::time`].
    fn time_automatic(&mut self, _repeats: u32, _timer: Timer) -> Result<Duration, Failure> {
        Err(Failure::Failed("the driver cannot choose a size".into()))
    }
}

impl<R: Runner + ?Sized> Runner for Box<R> {
    fn time(
        &mut self,
        configuration: &Configuration,
        repeats: u32,
        timer: Timer,
    ) -> Result<Duration, Failure> {
        (**self).time(configuration, repeats, timer)
    }

    fn set_up(&mut self, default: Option<&Configuration>) -> Result<Setup, Failure> {
        (**self).set_up(default)
    }

    fn build(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        (**self).build(configuration)
    }

    fn build_ahead(&mut self, upcoming: &[Configuration]) {
        (**self).build_ahead(upcoming);
    }

    fn release(&mut self, configuration: &Configuration) {
        (**self).release(configuration);
    }

    fn verifies(&self) -> bool {
        (**self).verifies()
    }

    fn check(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        (**self).check(configuration)
    }

    fn timeout(&self) -> Option<Duration> {
        (**self).timeout()
    }

    fn supports_size(&self, size: WorkgroupSize) -> bool {
        (**self).supports_size(size)
    }

    fn obstacle(&self, configuration: &Configuration) -> Option<String> {
        (**self).obstacle(configuration)
    }

    fn time_automatic(&mut self, repeats: u32, timer: Timer) -> Result<Duration, Failure> {
        (**self).time_automatic(repeats, timer)
    }
}

/// What [`Runner::set_up`] learned. Start from the default, in which nothing is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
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
    /// Whether [`Runner::time_automatic`] works.
    pub has_automatic_size: bool,
    /// What a configuration needs before its first sample.
    pub warm_up: WarmUp,
    /// How many builds [`Runner::build_ahead`] can run at once.
    pub builders: usize,
    /// Whether a kernel that crashes gives [`Failure::Crashed`], and leaves this process alive.
    pub survives_crashes: bool,
    /// Whether the default's output has been verified already, or is the reference itself.
    pub is_default_verified: bool,
    /// How many launches setting up took.
    pub launches: u32,
    /// How long those launches took. It counts against the budget, which building does not.
    pub launch_time: Duration,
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
    /// One call of [`Runner::check`], whether or not it might win.
    Check,
}

/// Why a build or a launch gave no usable time.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Failure {
    /// It did not build or launch, for this reason.
    #[error("{0}")]
    Failed(String),
    /// Its output differs from the reference, in this way.
    #[error("{0}")]
    WrongResult(String),
    /// It crashed a process or lost the device, as this says. The runner recovers by itself.
    #[error("{0}")]
    Crashed(String),
    /// It was given up on after this long. The runner recovers by itself.
    #[error(
        "timed out after {0:?}, so the kernel or driver hangs; if it is only slow, raise the timeout"
    )]
    TimedOut(Duration),
    /// The clock gave zeros, or ran backwards.
    #[error("the clock gave no usable time")]
    BadClock,
    /// Nothing can be launched any more, for this reason, and no configuration is to blame.
    #[error("{0}")]
    Fatal(String),
}

/// The time between two readings of a device's clock.
#[cfg(any(feature = "wgpu", feature = "opencl"))]
pub(crate) fn ticks_between(start: u64, end: u64) -> Result<u64, Failure> {
    if start == 0 || end < start {
        return Err(Failure::BadClock);
    }
    Ok(end - start)
}
