//! Does the engine's tasks for a spec with `command`.
//!
//! The tuner's process decides what to build and run, and judges what comes of it. Each command is run
//! by a worker, which ends all that it has started, even if the tuner is killed.

pub(crate) mod courier;
mod device;
mod dispatcher;
pub(crate) mod errand;
mod printed;
mod standard;
mod workshop;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Instant, SystemTime};

use dispatcher::Dispatcher;
pub(super) use errand::serve_if_asked;
use gpu_tuner::engine::{Depth, Reply, Task};
use gpu_tuner::{Error, ErrorKind, Executor, Failure, Job, Setup, Standard, WarmUp};
use hwid_core::Configuration;
use standard::RightOutput;
use workshop::Run;
pub(super) use workshop::Workshop;

use super::Workers;
use crate::Spec;
use crate::spec::Verify;
use crate::spec::commands::Commands;

struct ProgramExecutor {
    dispatcher: Dispatcher,
    workshop: Arc<Mutex<Workshop>>,
    /// What will be tried next, soonest first.
    upcoming: Vec<Configuration>,
    /// `None` unless outputs are compared, and setting up has worked.
    right: Option<RightOutput>,
    /// Those that have passed a check.
    passed: HashSet<Configuration>,
    /// How others have differed in a timed run. Their check tells the engine, which decides who votes
    /// on the right result.
    differences: HashMap<Configuration, String>,
    /// How the files of the key looked when they were last found to be as they were hashed.
    stamps: Option<Vec<Option<(u64, SystemTime)>>>,
}

impl Workers {
    pub(super) fn program_job(
        &self,
        spec: &Spec,
        commands: &Arc<Commands>,
    ) -> Result<Job<Box<dyn Executor + Send>>, Error> {
        let target = self.program_target();
        let target = target
            .map_err(|cause| Error::caused_by(ErrorKind::Device, spec.outline().name(), cause))?;
        let executor = ProgramExecutor {
            dispatcher: Dispatcher::new(self, spec, commands)?,
            workshop: self.workshop.clone(),
            upcoming: Vec::new(),
            right: None,
            passed: HashSet::new(),
            differences: HashMap::new(),
            stamps: None,
        };
        Ok(spec.program_job(commands, &target, executor)?.contained(self.timeout).boxed())
    }
}

impl Executor for ProgramExecutor {
    fn execute(&mut self, task: &Task) -> Result<Reply, Failure> {
        let result = self.carry_out(task);
        self.check_files()?;
        result
    }

    fn checks(&self) -> Option<Depth> {
        (self.commands().verify != Verify::Nothing).then_some(Depth::Usual)
    }
}

impl ProgramExecutor {
    fn commands(&self) -> &Commands {
        &self.dispatcher.commands
    }

    fn carry_out(&mut self, task: &Task) -> Result<Reply, Failure> {
        match task {
            Task::SetUp { default } => {
                let default = default.clone().unwrap_or(hwid_core::WorkgroupSize::ONE.into());
                return self.set_up(&default).map(Reply::SetUp);
            }
            Task::Sample { configuration, repeats, .. } => {
                let mut sum = 0.0;
                for _ in 0..*repeats {
                    sum += self.sample(configuration)?;
                }
                return Ok(Reply::Score(sum / f64::from(*repeats)));
            }
            Task::Build(configuration) => {
                let mut workshop = self.workshop.lock().unwrap_or_else(PoisonError::into_inner);
                workshop.build(&self.dispatcher, configuration, &self.upcoming)?;
            }
            Task::BuildAhead(upcoming) => self.upcoming.clone_from(upcoming),
            Task::Check(configuration, _) => self.check(configuration)?,
            Task::SampleAutomatic { .. } => {
                return Err(Failure::Failed("a program has no size to choose".into()));
            }
            // Other configurations and problems may share its build.
            Task::Release(_) | Task::Stop => {}
        }
        Ok(Reply::Nothing)
    }

    fn run(&self, configuration: &Configuration) -> Result<Run, Failure> {
        self.workshop
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .run(&self.dispatcher, configuration)
    }

    fn set_up(&mut self, default: &Configuration) -> Result<Setup, Failure> {
        self.right = None;
        self.check_files()?;
        self.carry_out(&Task::Build(default.clone()))?;
        let mut setup = Setup::default();
        // Every run starts afresh, so the first is as good as any.
        setup.warm_up = WarmUp::None;
        setup.builders = if self.commands().builds_apart() { gpu_tuner::spare_cores() } else { 0 };

        let (start, verification) = (Instant::now(), &mut setup.verification);
        verification.launches = 1;
        let compared = self.commands().compared_output().cloned();
        match (self.run(default), compared) {
            (Ok(run), None) => _ = self.score(&run)?,
            (Ok(run), Some(output)) => {
                self.score(&run)?;
                let right = RightOutput::new(&output, run.output.unwrap_or_default())?;
                if let Some(difference) = right.difference(&self.run(default)?) {
                    return Err(disagrees_with_itself(default, &difference));
                }
                verification.launches += 1;
                verification.standard = Standard::Default;
                verification.is_default_verified = true;
                verification.advice = Some(right.advice().into());
                verification.notes.extend(right.note());
                self.passed.insert(default.clone());
                self.right = Some(right);
            }
            // The others check themselves too, and the default's trial will tell of this.
            (Err(Failure::WrongResult(_)), None) => {}
            (Err(Failure::WrongResult(how)), Some(_)) => {
                return Err(Failure::WrongResult(format!("the default {default}: {how}")));
            }
            (Err(failure), _) => return Err(failure),
        }
        verification.time = start.elapsed();
        Ok(setup)
    }

    fn score(&self, run: &Run) -> Result<f64, Failure> {
        match &self.commands().metric {
            Some(metric) => run.printed.score(metric).map_err(Failure::Failed),
            None => Ok(run.time.as_nanos() as f64),
        }
    }

    /// Every run has an output, so a result that is wrong only now and then need not go unseen.
    fn sample(&mut self, configuration: &Configuration) -> Result<f64, Failure> {
        let run = self.run(configuration)?;
        if let Some(difference) = self.right.as_ref().and_then(|right| right.difference(&run)) {
            if self.passed.contains(configuration) {
                return Err(Failure::WrongResult(difference));
            }
            self.differences.insert(configuration.clone(), difference);
        }
        self.score(&run)
    }

    fn check(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        if let Some(difference) = self.differences.get(configuration) {
            return Err(Failure::WrongResult(difference.clone()));
        }
        let run = self.run(configuration)?;
        if let Some(difference) = self.right.as_ref().and_then(|right| right.difference(&run)) {
            return Err(Failure::WrongResult(difference));
        }
        self.passed.insert(configuration.clone());
        Ok(())
    }

    /// Commands read the files themselves, so an edit would be filed under the key of the old ones.
    fn check_files(&mut self) -> Result<(), Failure> {
        let (files, snapshot) = (&self.dispatcher.commands.files, &self.dispatcher.snapshot);
        let stamp = |path: PathBuf| {
            let metadata = path.metadata().ok()?;
            Some((metadata.len(), metadata.modified().ok()?))
        };
        let stamps = Some(files.paths(snapshot).into_iter().map(stamp).collect());
        if stamps != self.stamps
            && let Some(name) = files.first_changed(snapshot)
        {
            return Err(Failure::Fatal(format!(
                "{name} is in the key, and has changed since the spec was read; if a command writes \
                 it, have that write into `{{dir}}`"
            )));
        }
        self.stamps = stamps;
        Ok(())
    }
}

fn disagrees_with_itself(default: &Configuration, difference: &str) -> Failure {
    Failure::WrongResult(format!(
        "the default {default} disagrees with itself on another run, so its output is not \
         repeatable or needs a wider tolerance: {difference}"
    ))
}
