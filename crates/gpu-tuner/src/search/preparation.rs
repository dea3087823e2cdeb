//! What comes before the first trial: the default, the runner's set-up, the grid and the hints.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use tuner_cache::internal;
use tuner_cache::{Api, Configuration, Record, TunerCache, WorkgroupSize};
use tuner_space::{Grid, Space};

use super::{report, sizes};
use crate::{Error, ErrorKind, Failure, Job, Runner, Setup, Standard};

/// How many combinations are tried as the default, where the job declares none.
const MOST_DEFAULTS: usize = 16;
const MOST_HINTS: usize = 8;
/// Hints may add so many sizes to those that are chosen for the device.
const MOST_HINTED_SIZES: usize = 5;

#[derive(Debug)]
pub(crate) struct Preparation {
    /// `None` if it was not needed to find the default.
    grid: Option<Grid>,
    /// The default, and then those that take its place if it fails.
    defaults: VecDeque<Configuration>,
    failed_defaults: Vec<(Configuration, Failure)>,
}

/// All that a search starts from. Configurations are numbers in the grid.
#[derive(Debug)]
pub(crate) struct Plan {
    pub grid: Grid,
    pub setup: Setup,
    /// Whether the device is anything but the CPU.
    pub is_gpu: bool,
    /// Whether the device is wgpu's, which most applications open with the default limits.
    pub is_wgpu: bool,
    pub timeout: Option<Duration>,
    pub default: Option<usize>,
    /// The winner of the record that is being replaced.
    pub incumbent: Option<usize>,
    /// Whether the journal's trials leave the evaluations unspent, because that record is of another
    /// space or strategy.
    pub restarts_count: bool,
    pub hints: Vec<usize>,
    pub failed_defaults: Vec<(usize, Failure)>,
}

impl Plan {
    /// Whether setting up has verified this configuration already.
    pub(super) fn has_verified(&self, index: usize) -> bool {
        self.default == Some(index) && self.setup.is_default_verified
    }
}

impl Preparation {
    /// Finds the default, and with it any fault of the space, before anything is built.
    pub(crate) fn new<R: Runner>(job: &Job<R>) -> Result<Self, Error> {
        let space = &job.space;
        let names: BTreeSet<_> = space.params().map(|(name, _)| name).collect();
        if !job.query.param_names().eq(names) {
            let cause = "its query and its space name different parameters";
            return Err(Error::new(ErrorKind::Space, &job.subject, cause));
        }
        if space.searches_size() && !space.has_params() && !space.has_restrictions() {
            let default = space.default_size().or(space.preferred_size());
            let defaults = default.into_iter().map(Configuration::from).collect();
            return Ok(Self { grid: None, defaults, failed_defaults: Vec::new() });
        }

        let grid = enumerate(job, &sizes::generate(job, &Setup::default()))?;
        let is_declared = space.declares_default();
        let agreeing = || grid.defaults().map(|index| grid.configuration(index));
        let launchable = agreeing().filter(|default| job.obstacle(default).is_none());
        let defaults: VecDeque<_> =
            launchable.take(if is_declared { 1 } else { MOST_DEFAULTS }).collect();
        if defaults.is_empty()
            && let Some(first) = agreeing().next()
        {
            let obstacle = job.obstacle(&first).unwrap_or_default();
            let (kind, cause) = if is_declared {
                (ErrorKind::Space, format!("the default {first} cannot run: {obstacle}"))
            } else {
                let cause = format!("no configuration can run on this device; {first}: {obstacle}");
                (ErrorKind::NothingWorked, cause)
            };
            return Err(Error::new(kind, &job.subject, cause));
        }
        Ok(Self { grid: Some(grid), defaults, failed_defaults: Vec::new() })
    }

    /// The configuration to beat, if the job has one.
    pub(crate) fn into_default(mut self) -> Option<Configuration> {
        self.defaults.pop_front()
    }

    /// Sets the runner up with one default. `None` means that it failed, and that there is another.
    pub(crate) fn set_up<R: Runner>(&mut self, job: &mut Job<R>) -> Result<Option<Setup>, Error> {
        let failure = match job.runner.set_up(self.defaults.front()) {
            Ok(setup) => return Ok(Some(setup)),
            Err(failure) => failure,
        };
        let is_hang = |failure: &Failure| matches!(failure, Failure::TimedOut(_));
        // Each hang costs a whole timeout, so a second one is taken to mean that everything hangs.
        let hangs_again =
            is_hang(&failure) && self.failed_defaults.iter().any(|(_, earlier)| is_hang(earlier));
        let is_fatal = matches!(failure, Failure::Fatal(_) | Failure::ProvesNothing(_));
        if !is_fatal
            && !hangs_again
            && self.defaults.len() > 1
            && let Some(default) = self.defaults.pop_front()
        {
            self.failed_defaults.push((default, failure));
            return Ok(None);
        }
        if is_fatal {
            return Err(Error::caused_by(ErrorKind::Setup, &job.subject, failure));
        }
        let tried = self.failed_defaults.len() + 1;
        let (subject, failure) = match (
            self.failed_defaults.drain(..).next(),
            self.defaults.front(),
        ) {
            (Some((first, failure)), _) => {
                let subject = format!(
                    "the first {tried} combinations all fail, so mend the kernel or set a default; {first}"
                );
                (subject, failure)
            }
            // Such a failure names the default itself.
            (None, _) if failure.is_wrong_result() => {
                return Err(Error::caused_by(ErrorKind::Setup, &job.subject, failure));
            }
            (None, Some(default)) if default.params.is_empty() => {
                (format!("the default size {default} cannot run"), failure)
            }
            (None, Some(default)) => (format!("the default {default} cannot run"), failure),
            (None, None) => ("the kernel cannot run".into(), failure),
        };
        Err(Error::caused_by(ErrorKind::Setup, format!("{}: {subject}", job.subject), failure))
    }

    /// `old` is the record that the search replaces.
    pub(crate) fn plan<R: Runner>(
        mut self,
        job: &Job<R>,
        mut setup: Setup,
        old: Option<&Record>,
        cache: &TunerCache,
    ) -> Result<Plan, Error> {
        let default = self.defaults.pop_front();
        if setup.standard == Standard::Default && !is_declared(&job.space, default.as_ref()) {
            setup.standard = Standard::Undeclared;
        }
        let hints = hints(job, &setup, old, cache);
        let chooses_sizes = job.space.searches_size() && job.space.listed_sizes().is_none();
        let grid = match self.grid {
            Some(grid) if !chooses_sizes => grid,
            _ => {
                let mut sizes = Vec::new();
                sizes.extend(self.failed_defaults.iter().map(|(failed, _)| failed.workgroup_size));
                sizes.extend(default.iter().map(|default| default.workgroup_size));
                sizes.extend(hints.iter().take(MOST_HINTED_SIZES).map(|hint| hint.workgroup_size));
                sizes.extend(sizes::generate(job, &setup));
                enumerate(job, &sizes)?
            }
        };

        let incumbent = old.map(Record::configuration).filter(|winner| hints.contains(winner));
        let mut failed_defaults = Vec::new();
        for (configuration, failure) in self.failed_defaults {
            if let Some(index) = grid.index_of(&configuration) {
                failed_defaults.push((index, failure));
            }
        }
        Ok(Plan {
            default: default.and_then(|default| grid.index_of(&default)),
            incumbent: incumbent.and_then(|incumbent| grid.index_of(&incumbent)),
            restarts_count: old.is_some_and(|old| old.space != Some(job.space.digest())),
            hints: hints.iter().filter_map(|hint| grid.index_of(hint)).collect(),
            failed_defaults,
            is_gpu: !job.query.target().is_software(),
            is_wgpu: !matches!(job.query.target().api, Api::OpenCL | Api::Cuda | Api::Other),
            timeout: job.runner.timeout(),
            grid,
            setup,
        })
    }
}

/// Whether somebody chose `default`: in the space, or as the size that the kernel's source gives.
fn is_declared(space: &Space, default: Option<&Configuration>) -> bool {
    let is_sources_size = default.map(|default| default.workgroup_size) == space.preferred_size();
    space.declares_default() || (!space.has_params() && is_sources_size)
}

fn enumerate<R: Runner>(job: &Job<R>, sizes: &[WorkgroupSize]) -> Result<Grid, Error> {
    let space = &job.space;
    let has_default_size = space.default_size().or(space.preferred_size()).is_some();
    let has_no_size = space.listed_sizes().unwrap_or(sizes).is_empty() && !has_default_size;
    if space.searches_size() && has_no_size {
        return Err(report::no_size_fits(job));
    }
    space.enumerate(sizes).map_err(|error| Error::caused_by(ErrorKind::Space, &job.subject, error))
}

/// The old record's winner and finalists, and then the winners of other problems and devices.
fn hints<R: Runner>(
    job: &Job<R>,
    setup: &Setup,
    old: Option<&Record>,
    cache: &TunerCache,
) -> Vec<Configuration> {
    let mut suggested = Vec::new();
    if let Some(old) = old {
        suggested.push(old.configuration());
        suggested.extend(old.timings().map(|(finalist, _)| finalist));
    }
    suggested.extend(internal::starting_points(cache, &job.query));

    let mut hints = Vec::new();
    for hint in suggested {
        let can_run = job.space.contains(&hint) && job.obstacle_after(setup, &hint).is_none();
        if can_run && !hints.contains(&hint) && hints.len() < MOST_HINTS {
            hints.push(hint);
        }
    }
    hints
}
