//! Drives the engine with recorded times, and no device.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use gpu_tuner::engine::{Brief, Done, Reply, Scores, Search, Task};
use gpu_tuner::{Configuration, Failure, Gain, Options, Outcome, Provenance, Status, Trial};
use tuner_space::Grid;

/// How many of the fastest trials are shown as the finalists.
const FINALISTS: usize = 8;

/// What a recording says of one configuration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct RecordedTrial {
    /// How it ended. Only [`Status::Ok`] with a time can win.
    pub status: Status,
    /// The time of one launch in milliseconds.
    pub time_ms: Option<f64>,
    /// The standard deviation of that time in milliseconds.
    pub std_ms: Option<f64>,
    /// How long it took to compile in milliseconds.
    pub compile_ms: Option<f64>,
    /// Whether it failed in the compiler.
    pub failed_to_build: bool,
}

impl RecordedTrial {
    /// A configuration that ran in this many milliseconds.
    pub(super) const fn timed(time_ms: f64) -> Self {
        Self { time_ms: Some(time_ms), ..Self::ended(Status::Ok) }
    }

    /// A configuration that has this status and no time.
    pub(super) const fn ended(status: Status) -> Self {
        Self { status, time_ms: None, std_ms: None, compile_ms: None, failed_to_build: false }
    }

    fn time(&self) -> Option<f64> {
        if self.status == Status::Ok { self.time_ms } else { None }
    }

    pub(super) fn trial(&self, configuration: Configuration) -> Trial {
        let nanoseconds = |milliseconds: f64| (milliseconds * 1e6).round() as u64;
        let detail = match (self.time(), self.failed_to_build) {
            (Some(_), _) => None,
            (None, true) => Some("it was recorded as failing to compile".into()),
            (None, false) => Some("it was recorded as failing to run".into()),
        };
        let mut trial = Trial::new(configuration, self.status);
        trial.median_ns = self.time().map(nanoseconds);
        trial.spread_ns = self.time().and(self.std_ms).map(nanoseconds);
        trial.failed_to_build = self.failed_to_build;
        trial.build_ns = self.compile_ms.map(nanoseconds);
        trial.detail = detail;
        trial
    }
}

/// Explores `grid` as a tuner with these `options` would, but takes each time from `recording`,
/// which is keyed by a configuration's number in the grid.
///
/// The strategy sees only the configurations that it asks for, after the default and `hints`.
/// Those that were not recorded are passed over. There is no final race, so the winner is simply
/// the fastest trial. The result is `None` if no trial has a time.
pub(super) fn search(
    grid: &Grid,
    recording: &HashMap<usize, RecordedTrial>,
    hints: &[Configuration],
    options: &Options,
) -> Option<Outcome> {
    let mut brief = Brief::new("", grid.space().clone());
    (brief.budget, brief.evaluations) = (options.budget, options.evaluations);
    (brief.strategy, brief.seed) = (options.strategy, options.seed);
    // A recorded time costs nothing to take, so it is a score like any other.
    (brief.scores, brief.hints) = (Scores::Metric, hints.to_vec());
    let mut search = Search::of_recording(brief, grid.clone(), recording.keys().copied().collect());
    let recorded = |configuration: &Configuration| recording.get(&grid.index_of(configuration)?);

    let mut since = Instant::now();
    while let Task::Sample { configuration, .. } = search.ask() {
        let time = recorded(&configuration).and_then(RecordedTrial::time);
        let result = time.map(Reply::Score).ok_or(Failure::Failed(String::new()));
        search.tell(Done { result, cost: Duration::ZERO });
        search.charge(std::mem::replace(&mut since, Instant::now()).elapsed());
    }

    let found = search.outcome().ok()?;
    let as_recorded =
        |configuration: &Configuration| Some(recorded(configuration)?.trial(configuration.clone()));
    let mut outcome = Outcome::new(found.configuration, Provenance::Replayed);
    outcome.median_ns = as_recorded(&outcome.configuration)?.median_ns;
    outcome.coverage = found.coverage;
    outcome.trials =
        found.trials.iter().filter_map(|trial| as_recorded(&trial.configuration)).collect();
    outcome.finalists = finalists(&outcome, found.default.as_ref());
    if let Some(default) = &found.default {
        outcome.gain = gain(default, recorded(default)?, recorded(&outcome.configuration)?);
    }
    outcome.default = found.default;
    Some(outcome)
}

/// The fastest trials, and then the default.
fn finalists(outcome: &Outcome, default: Option<&Configuration>) -> Vec<Trial> {
    let timed = outcome.ranked().into_iter().filter(|trial| trial.median_ns.is_some()).enumerate();
    let kept =
        timed.filter(|(rank, trial)| *rank < FINALISTS || Some(&trial.configuration) == default);
    kept.map(|(_, trial)| trial.clone()).collect()
}

/// A recording does not say how many samples it had, so the uncertainty is that of single ones.
fn gain(over: &Configuration, default: &RecordedTrial, winner: &RecordedTrial) -> Option<Gain> {
    let noise = |recorded: &RecordedTrial| Some(recorded.std_ms.unwrap_or(0.0) / recorded.time()?);
    let margin = if default == winner { 0.0 } else { 2.0 * noise(default)?.hypot(noise(winner)?) };
    Some(Gain::new(over.clone(), default.time()? / winner.time()?, margin))
}
