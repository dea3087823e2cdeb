//! What comes before the first trial: the default, setting up, the grid and the hints.

use std::collections::{HashSet, VecDeque};

use hwid_core::text::count;
use hwid_core::{Configuration, WorkgroupSize};
use tuner_space::Grid;

use crate::sampling::{Attempt, Checked};
use crate::{Brief, Done, Error, ErrorKind, Failure, Reply, Setup, Standard, Task, WarmUp, sizes};

/// How many combinations are tried as the default, where the space declares none.
pub const MOST_DEFAULTS: usize = 16;
/// So many of them are tried in order, unless one hangs. Neighbours tend to fail alike.
const DEFAULTS_IN_ORDER: usize = 8;
/// The timeout may be longer than the whole budget, and a hang should not end a search. Where
/// nothing has worked, one more is taken to mean that everything hangs.
pub(crate) const FREE_HANGS: usize = 3;
/// So many places in a large grid are looked at for configurations that can stand in for the default.
const MOST_PLACES: usize = 1000;
const MOST_HINTS: usize = 8;
/// Hints may add so many sizes to those that are chosen for the device.
const MOST_HINTED_SIZES: usize = 5;

#[derive(Debug)]
pub(crate) struct Preparation {
    brief: Brief,
    /// `None` if it was not needed to find the default.
    grid: Option<Grid>,
    /// The default, and then those that take its place if it fails.
    defaults: VecDeque<Configuration>,
    failed_defaults: Vec<(Configuration, Failure)>,
    /// Whether the first of those is a declared default, for which the others merely stand in.
    has_stand_ins: bool,
    /// How many of them have cost a whole timeout.
    hangs: usize,
}

/// All that a search starts from. Configurations are numbers in the grid.
#[derive(Debug)]
pub(crate) struct Start {
    pub brief: Brief,
    pub grid: Grid,
    pub setup: Setup,
    pub default: Option<usize>,
    /// What setting up has worked with, if the declared default cannot run.
    pub stand_in: Option<usize>,
    pub incumbent: Option<usize>,
    pub hints: Vec<usize>,
    pub failed_defaults: Vec<(usize, Failure)>,
    /// The configurations of a recording. `None` where they are really launched.
    recorded: Option<HashSet<usize>>,
}

impl Start {
    pub(crate) fn of_recording(brief: Brief, grid: Grid, recorded: HashSet<usize>) -> Self {
        let mut seen = HashSet::new();
        let hints = brief.hints.iter().filter_map(|hint| grid.index_of(hint));
        let hints = hints.filter(|index| recorded.contains(index) && seen.insert(*index));
        let default = grid.defaults().find(|index| recorded.contains(index));
        Self {
            hints: hints.take(MOST_HINTS).collect(),
            setup: Setup { warm_up: WarmUp::None, ..Setup::default() },
            stand_in: None,
            incumbent: None,
            failed_defaults: Vec::new(),
            recorded: Some(recorded),
            default,
            brief,
            grid,
        }
    }

    pub(crate) fn is_recording(&self) -> bool {
        self.recorded.is_some()
    }

    /// Why the configuration with this number cannot be tried, if it cannot.
    pub(crate) fn obstacle(&self, index: usize) -> Option<String> {
        match &self.recorded {
            Some(recorded) => (!recorded.contains(&index)).then(|| "it is not recorded".into()),
            None => self.brief.obstacle_after(&self.setup, &self.grid.configuration(index)),
        }
    }

    /// Whether setting up has verified this configuration already.
    pub(crate) fn has_verified(&self, index: usize) -> bool {
        self.default == Some(index) && self.setup.verification.is_default_verified
    }

    /// An attempt of which only that is known which setting up has shown.
    pub(crate) fn attempt(&self, index: usize) -> Attempt {
        let mut attempt = Attempt::new(index, self.grid.configuration(index), self.brief.scores);
        attempt.is_built = self.is_recording();
        if self.has_verified(index) {
            attempt.checked = Checked::Fully;
        }
        attempt
    }

    /// What the user should know, as far as it was known before the first trial.
    pub(crate) fn notes(&self) -> Vec<String> {
        [&self.setup.notes[..], &self.setup.verification.notes, &self.brief.notes].concat()
    }

    /// What to do about a right result that nobody declared, and that is not trusted.
    pub(crate) fn advice(&self) -> &str {
        let usual = "declare a default that is known to be right";
        self.setup.verification.advice.as_deref().unwrap_or(usual)
    }
}

impl Preparation {
    /// Finds the default, and with it any fault of the space, before anything is built.
    pub(crate) fn new(brief: Brief) -> Result<Self, Error> {
        let space = &brief.space;
        if space.searches_size() && !space.has_params() && !space.has_restrictions() {
            let default = space.default_size().or(space.preferred_size());
            let default = default.map(Configuration::from);
            let obstacle = default.as_ref().and_then(|default| brief.obstacle(default));
            let mut preparation = Self::of(brief, None, default.into_iter().collect());
            if let Some(obstacle) = obstacle.filter(|_| preparation.brief.has_given_result) {
                preparation.blame_default(Failure::Failed(obstacle))?;
            }
            return Ok(preparation);
        }

        let grid = enumerate(&brief, &sizes::generate(&brief, &Setup::default()))?;
        let is_declared = space.declares_default();
        let agreeing = || grid.defaults().map(|index| grid.configuration(index));
        let launchable = agreeing().filter(|default| brief.obstacle(default).is_none());
        let defaults: VecDeque<_> =
            launchable.take(if is_declared { 1 } else { MOST_DEFAULTS }).collect();
        if defaults.is_empty()
            && let Some(first) = agreeing().next()
        {
            let obstacle = brief.obstacle(&first).unwrap_or_default();
            if is_declared && brief.has_given_result {
                let mut preparation = Self::of(brief, Some(grid.clone()), [first].into());
                preparation.blame_default(Failure::Failed(obstacle))?;
                return Ok(preparation);
            }
            let (kind, cause) = if is_declared {
                (ErrorKind::Space, format!("the default {first} cannot run: {obstacle}"))
            } else {
                let cause = format!("no configuration can run on this device; {first}: {obstacle}");
                (ErrorKind::NothingWorked, cause)
            };
            return Err(Error::new(kind, &brief.subject, cause));
        }
        Ok(Self::of(brief, Some(grid), defaults))
    }

    fn of(brief: Brief, grid: Option<Grid>, defaults: VecDeque<Configuration>) -> Self {
        Self { brief, grid, defaults, failed_defaults: Vec::new(), has_stand_ins: false, hangs: 0 }
    }

    /// The configuration to beat, if there is one, or else what stands in for it.
    pub(crate) fn default(&self) -> Option<&Configuration> {
        self.defaults.front()
    }

    pub(crate) fn task(&self) -> Task {
        Task::SetUp { default: self.default().cloned() }
    }

    /// The error for a result that is asked for now.
    pub(crate) fn unfinished(&self) -> Error {
        Error::new(ErrorKind::NothingWorked, &self.brief.subject, "nothing has been launched yet")
    }

    /// `None` means that the default has failed, and that there is another to set up with.
    pub(crate) fn tell(&mut self, done: Done) -> Result<Option<Start>, Error> {
        self.hangs += usize::from(done.has_hung());
        match done.result {
            // Nobody has vouched for the output of a stand-in.
            Ok(Reply::SetUp(setup))
                if self.has_stand_ins && setup.verification.standard != Standard::Given =>
            {
                Err(self.error_of_default("and some output has no other right result"))
            }
            Ok(Reply::SetUp(setup)) => self.start(setup).map(Some),
            Ok(_) => self.start(Setup::default()).map(Some),
            Err(failure) => self.blame_default(failure).map(|()| None),
        }
    }

    /// Moves on to the next default, if that may help.
    fn blame_default(&mut self, failure: Failure) -> Result<(), Error> {
        let is_fatal = matches!(failure, Failure::Fatal(_) | Failure::ProvesNothing(_));
        if self.brief.has_given_result
            && !is_fatal
            && !failure.is_wrong_result()
            && self.failed_defaults.is_empty()
            && self.defaults.len() == 1
        {
            let stand_ins = self.stand_ins();
            self.has_stand_ins = is_declared(&self.brief, self.default()) && !stand_ins.is_empty();
            self.defaults.extend(stand_ins);
        }
        let is_time_to_spread =
            failure.timeout().is_some() || self.failed_defaults.len() + 1 == DEFAULTS_IN_ORDER;
        if is_time_to_spread && self.defaults.len() > 1 {
            self.defaults.truncate(1);
            self.defaults.extend(self.stand_ins());
        }
        let kernel = &self.brief.subject;
        if !is_fatal
            && self.hangs <= FREE_HANGS
            && self.defaults.len() > 1
            && let Some(default) = self.defaults.pop_front()
        {
            self.failed_defaults.push((default, failure));
            return Ok(());
        }
        if is_fatal {
            return Err(Error::caused_by(ErrorKind::Setup, kernel, failure));
        }
        if self.has_stand_ins {
            let others = count(self.failed_defaults.len(), "other configuration");
            return Err(self.error_of_default(&format!("and {others} failed too")));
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
                return Err(Error::caused_by(ErrorKind::Setup, kernel, failure));
            }
            (None, Some(default)) if default.params.is_empty() => {
                (format!("the default size {default} cannot run"), failure)
            }
            (None, Some(default)) => (format!("the default {default} cannot run"), failure),
            (None, None) => ("the kernel cannot run".into(), failure),
        };
        Err(Error::caused_by(ErrorKind::Setup, format!("{kernel}: {subject}"), failure))
    }

    /// Others to set up with, which are spread over the grid.
    fn stand_ins(&self) -> Vec<Configuration> {
        let brief = &self.brief;
        let all: Vec<Configuration> = match (&self.grid, brief.space.listed_sizes()) {
            (Some(grid), _) => spread(grid.len()).map(|index| grid.configuration(index)).collect(),
            (None, Some(sizes)) => sizes.iter().map(|&size| size.into()).collect(),
            (None, None) => {
                sizes::generate(brief, &Setup::default()).into_iter().map(Into::into).collect()
            }
        };
        let is_another = |each: &Configuration| {
            Some(each) != self.default()
                && self.failed_defaults.iter().all(|(failed, _)| failed != each)
        };
        let launchable =
            all.into_iter().filter(|each| is_another(each) && brief.obstacle(each).is_none());
        launchable.take(MOST_DEFAULTS - 1 - self.failed_defaults.len()).collect()
    }

    /// The error for a declared default that has failed, and whose stand-ins were no help.
    fn error_of_default(&mut self, why_not: &str) -> Error {
        let (default, failure) = self.failed_defaults.swap_remove(0);
        let subject =
            format!("{}: the default {default} cannot run, {why_not}", self.brief.subject);
        Error::caused_by(ErrorKind::Setup, subject, failure)
    }

    fn start(&mut self, mut setup: Setup) -> Result<Start, Error> {
        let (brief, default) = (&self.brief, self.defaults.front());
        if setup.verification.standard == Standard::Default && !is_declared(brief, default) {
            setup.verification.standard = Standard::Undeclared;
        }
        let hints = hints(brief, &setup);
        let chooses_sizes = brief.space.searches_size() && brief.space.listed_sizes().is_none();
        let grid = match self.grid.take() {
            Some(grid) if !chooses_sizes => grid,
            _ => {
                let mut sizes = Vec::new();
                sizes.extend(self.failed_defaults.iter().map(|(failed, _)| failed.workgroup_size));
                sizes.extend(default.map(|default| default.workgroup_size));
                sizes.extend(hints.iter().take(MOST_HINTED_SIZES).map(|hint| hint.workgroup_size));
                sizes.extend(sizes::generate(brief, &setup));
                enumerate(brief, &sizes)?
            }
        };

        let incumbent = brief.incumbent.as_ref().filter(|winner| hints.contains(winner));
        let (mut default, mut stand_in) = (default.and_then(|each| grid.index_of(each)), None);
        if self.has_stand_ins {
            (default, stand_in) = (grid.index_of(&self.failed_defaults[0].0), default);
            setup.verification.is_default_verified = false;
        }
        let mut failed_defaults = Vec::new();
        for (configuration, failure) in self.failed_defaults.drain(..) {
            if let Some(index) = grid.index_of(&configuration) {
                failed_defaults.push((index, failure));
            }
        }
        Ok(Start {
            default,
            stand_in,
            incumbent: incumbent.and_then(|incumbent| grid.index_of(incumbent)),
            hints: hints.iter().filter_map(|hint| grid.index_of(hint)).collect(),
            brief: brief.clone(),
            recorded: None,
            failed_defaults,
            grid,
            setup,
        })
    }
}

/// Different numbers below `len`, of which each is far from those before it.
fn spread(len: usize) -> impl Iterator<Item = usize> {
    const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
    let place = move |turn: usize| ((turn as f64 * GOLDEN_RATIO).fract() * len as f64) as usize;
    let mut seen = HashSet::new();
    (0..MOST_PLACES).map(place).filter(move |&index| index < len && seen.insert(index))
}

/// Whether somebody chose `default`: in the space, or as the size that the kernel's source gives.
pub(crate) fn is_declared(brief: &Brief, default: Option<&Configuration>) -> bool {
    let space = &brief.space;
    let is_sources_size = default.map(|default| default.workgroup_size) == space.preferred_size()
        && !brief.is_default_made_up;
    space.declares_default() || (!space.has_params() && is_sources_size)
}

fn enumerate(brief: &Brief, sizes: &[WorkgroupSize]) -> Result<Grid, Error> {
    let space = &brief.space;
    let has_default_size = space.default_size().or(space.preferred_size()).is_some();
    let has_no_size = space.listed_sizes().unwrap_or(sizes).is_empty() && !has_default_size;
    if space.searches_size() && has_no_size {
        return Err(sizes::none_fits(brief));
    }
    space
        .enumerate(sizes)
        .map_err(|error| Error::caused_by(ErrorKind::Space, &brief.subject, error))
}

/// The incumbent and the first hints, as far as they can run.
fn hints(brief: &Brief, setup: &Setup) -> Vec<Configuration> {
    let mut hints = Vec::new();
    for hint in brief.incumbent.iter().chain(&brief.hints) {
        let can_run = brief.space.contains(hint) && brief.obstacle_after(setup, hint).is_none();
        if can_run && !hints.contains(hint) && hints.len() < MOST_HINTS {
            hints.push(hint.clone());
        }
    }
    hints
}
