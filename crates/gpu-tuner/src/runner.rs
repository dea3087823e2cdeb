use std::time::Duration;

use tuner_cache::{Configuration, Timer};
use tuner_engine::{Depth, Failure, Reply, Setup, Task};

/// Builds and launches the configurations that the search asks for. Only [`Self::time`] is
/// required, and [`Self::verifies`] with [`Self::check`] say how a configuration is checked.
///
/// A search calls [`Self::set_up`] first. For each configuration it then calls [`Self::build`] and
/// [`Self::time`]. It calls [`Self::check`] on those that might win, and [`Self::release`] on those
/// that have lost. An answer from the cache calls none of these, so leave costly work to them.
pub trait Runner {
    /// How long `repeats` launches of `configuration` take together, by `timer`.
    ///
    /// The timer is [`Timer::Device`] only if [`Setup::has_device_clock`]. Restore whatever the
    /// kernel changes in place before each launch, outside the time. For a GPU, a
    /// [`Stopwatch`](crate::Stopwatch) does all of that.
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
    /// [`Failure::Fatal`] if no configuration could work, and [`Failure::ProvesNothing`] if a wrong
    /// one could not be told from a right one. Any other failure is taken to be the default's. That
    /// ends the tuning too, unless the default was merely the first combination of the parameters.
    /// In that case this is called again with the next one.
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
    /// their builds can start on spare cores. It replaces the last list, and must not block. It is
    /// called only if there are [`Setup::builders`].
    fn build_ahead(&mut self, _upcoming: &[Configuration]) {}

    /// The bytes of workgroup memory that `configuration` uses, once it is built. A record keeps it,
    /// so that a device with a lower limit is not given that configuration.
    fn workgroup_memory(&self, _configuration: &Configuration) -> Option<u32> {
        None
    }

    /// Frees the build of a configuration that has lost. It is built again before any further use.
    fn release(&mut self, _configuration: &Configuration) {}

    /// Whether [`Self::check`] compares the output with a reference. If it does not, a job keeps its
    /// default unless it is [`unverified`](crate::Job::unverified).
    fn verifies(&self) -> bool {
        false
    }

    /// Launches `configuration` once from the initial data, and compares its output. It is called only
    /// if the runner [verifies](Self::verifies).
    ///
    /// # Errors
    ///
    /// Why this configuration must not win, which is usually [`Failure::WrongResult`].
    fn check(&mut self, _configuration: &Configuration) -> Result<(), Failure> {
        Err(Failure::Fatal("a runner that `verifies` must implement `check`".into()))
    }
}

/// Does the [tasks](Task) of a search. Every [`Runner`] is one, and is usually the easier to write.
///
/// Implement this to pass tasks on as data, as to another process, or to offer a further check.
pub trait Executor {
    /// Does one task, which is never [`Task::Stop`].
    ///
    /// # Errors
    ///
    /// As for the methods of a [`Runner`].
    fn execute(&mut self, task: &Task) -> Result<Reply, Failure>;

    /// The deepest check that it offers, if it has any.
    fn checks(&self) -> Option<Depth>;
}

impl<R: Runner> Executor for R {
    fn execute(&mut self, task: &Task) -> Result<Reply, Failure> {
        call(self, task)
    }

    fn checks(&self) -> Option<Depth> {
        self.verifies().then_some(Depth::Usual)
    }
}

impl Executor for Box<dyn Runner + Send + '_> {
    fn execute(&mut self, task: &Task) -> Result<Reply, Failure> {
        call(&mut **self, task)
    }

    fn checks(&self) -> Option<Depth> {
        self.verifies().then_some(Depth::Usual)
    }
}

impl Executor for Box<dyn Executor + Send + '_> {
    fn execute(&mut self, task: &Task) -> Result<Reply, Failure> {
        (**self).execute(task)
    }

    fn checks(&self) -> Option<Depth> {
        (**self).checks()
    }
}

fn call(runner: &mut dyn Runner, task: &Task) -> Result<Reply, Failure> {
    match task {
        Task::SetUp { default } => return runner.set_up(default.as_ref()).map(Reply::SetUp),
        Task::Build(configuration) => {
            runner.build(configuration)?;
            return Ok(Reply::Built { workgroup_memory: runner.workgroup_memory(configuration) });
        }
        Task::Sample { configuration, repeats, timer } => {
            return Ok(Reply::of_time(runner.time(configuration, *repeats, *timer)?, *repeats));
        }
        Task::SampleAutomatic { .. } => {
            return Err(Failure::Failed("the driver cannot choose a size".into()));
        }
        Task::BuildAhead(upcoming) => runner.build_ahead(upcoming),
        Task::Release(configuration) => runner.release(configuration),
        Task::Check(configuration, _) => runner.check(configuration)?,
        Task::Stop => {}
    }
    Ok(Reply::Nothing)
}
