//! Runs a strategy on recorded times, with no device.

use std::collections::HashMap;
use std::time::Instant;

use tuner_cache::{Configuration, Coverage, SearchEnd};
use tuner_space::Grid;

use crate::search::{FINALISTS, Proposals, WORTHWHILE};
use crate::{Gain, Options, Outcome, Provenance, Status, Trial};

/// What a recording says of one configuration.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Recorded {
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

impl Recorded {
    /// A configuration that ran in this many milliseconds.
    pub const fn timed(time_ms: f64) -> Self {
        Self { time_ms: Some(time_ms), ..Self::ended(Status::Ok) }
    }

    /// A configuration that has this status and no time.
    pub const fn ended(status: Status) -> Self {
        Self { status, time_ms: None, std_ms: None, compile_ms: None, failed_to_build: false }
    }

    fn time(&self) -> Option<f64> {
        if self.status == Status::Ok { self.time_ms } else { None }
    }

    fn trial(&self, configuration: Configuration) -> Trial {
        let nanoseconds = |milliseconds: f64| (milliseconds * 1e6).round() as u64;
        let detail = match (self.time(), self.failed_to_build) {
            (Some(_), _) => None,
            (None, true) => Some("it was recorded as failing to compile".into()),
            (None, false) => Some("it was recorded as failing to run".into()),
        };
        Trial {
            median_ns: self.time().map(nanoseconds),
            spread_ns: self.time().and(self.std_ms).map(nanoseconds),
            failed_to_build: self.failed_to_build,
            build_ns: self.compile_ms.map(nanoseconds),
            detail,
            ..Trial::new(configuration, self.status)
        }
    }
}

/// Explores `grid` as a tuner with these `options` would, but takes each time from `recording`,
/// which is keyed by a configuration's number in the grid.
///
/// The strategy sees only the configurations that it asks for, after the default and `hints`.
/// Those that were not recorded are passed over. There is no final race, so the winner is simply
/// the fastest trial. The result is `None` if no trial has a time.
pub fn replay(
    grid: &Grid,
    recording: &HashMap<usize, Recorded>,
    hints: &[Configuration],
    options: &Options,
) -> Option<Outcome> {
    let start = Instant::now();
    let mut is_recorded = |index: usize| recording.contains_key(&index);
    let default = grid.defaults().find(|&index| is_recorded(index));
    let hinted = hints.iter().filter_map(|hint| grid.index_of(hint));
    let starts = default.into_iter().chain(hinted).filter(|&index| is_recorded(index)).collect();

    let mut proposals = Proposals::new(grid, options, starts, default);
    let mut tried = Vec::new();
    let end = loop {
        if !tried.is_empty() && start.elapsed() >= options.budget {
            break SearchEnd::Budget;
        }
        match proposals.next(&mut is_recorded) {
            Ok(index) => {
                proposals.tell(index, recording[&index].time());
                tried.push(index);
            }
            Err(end) => break end,
        }
    };

    let time = |index: &usize| recording[index].time();
    let mut finalists: Vec<_> =
        tried.iter().copied().filter(|index| time(index).is_some()).collect();
    finalists.sort_by(|a, b| time(a).unwrap_or_default().total_cmp(&time(b).unwrap_or_default()));
    finalists.truncate(FINALISTS);
    let winner = *finalists.first()?;
    let timed_default = default.filter(|index| time(index).is_some());
    finalists.extend(timed_default.filter(|index| !finalists.contains(index)));

    let trial = |index: &usize| recording[index].trial(grid.configuration(*index));
    let gain_over =
        |index| gain(grid.configuration(index), &recording[&index], &recording[&winner]);
    Some(Outcome {
        median_ns: trial(&winner).median_ns,
        coverage: Some(Coverage::new(tried.len() as u64, grid.len() as u64, end)),
        finalists: finalists.iter().map(trial).collect(),
        trials: tried.iter().map(trial).collect(),
        default: default.map(|index| grid.configuration(index)),
        gain: timed_default.and_then(gain_over),
        ..Outcome::new(grid.configuration(winner), Provenance::Replayed)
    })
}

/// A recording does not say how many samples it had, so the uncertainty is that of single ones.
fn gain(over: Configuration, default: &Recorded, winner: &Recorded) -> Option<Gain> {
    let speedup = default.time()? / winner.time()?;
    let noise = |recorded: &Recorded| Some(recorded.std_ms.unwrap_or(0.0) / recorded.time()?);
    let margin = if default == winner { 0.0 } else { 2.0 * noise(default)?.hypot(noise(winner)?) };
    Some(Gain {
        over: Some(over),
        speedup,
        uncertainty: speedup * margin,
        is_real: speedup.ln() > margin.max(WORTHWHILE),
    })
}
