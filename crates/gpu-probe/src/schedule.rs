//! Runs sources side by side, under one deadline.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use crate::host::{Fault, Host};
use crate::sources::{Kind, Report};

/// Lets a source that has just killed its tool say so itself.
const GRACE: Duration = Duration::from_millis(100);

/// Sources in order of preference. One is skipped once an earlier one `suffices`.
pub(crate) struct Chain {
    pub sources: Vec<Kind>,
    pub suffices: fn(&Report) -> bool,
}

struct Progress {
    chain: Chain,
    reports: Vec<Option<Report>>,
    started: usize,
    /// When to start the next source although the last has not answered, so that a hang costs one
    /// source and not the rest of its chain.
    patience: Instant,
}

impl Progress {
    /// The first source that suffices.
    fn winner(&self) -> Option<usize> {
        self.reports.iter().position(|report| report.as_ref().is_some_and(self.chain.suffices))
    }

    fn has_next(&self) -> bool {
        self.started < self.reports.len() && self.winner().is_none()
    }

    fn is_next_due(&self) -> bool {
        self.has_next()
            && (self.reports[..self.started].last().is_none_or(Option::is_some)
                || Instant::now() >= self.patience)
    }

    fn is_done(&self) -> bool {
        self.reports[..self.winner().unwrap_or(self.reports.len())].iter().all(Option::is_some)
    }

    fn finish(self) -> impl Iterator<Item = (Kind, Report)> {
        let winner = self
            .winner()
            .map(|at| (at, format!("{} gave its facts", self.chain.sources[at].name())));
        self.chain.sources.into_iter().zip(self.reports).enumerate().map(
            move |(at, (kind, report))| {
                let report = match &winner {
                    Some((first, reason)) if at > *first => {
                        Report::from(Fault::Skipped(reason.clone()))
                    }
                    _ => report.unwrap_or(Fault::TimedOut.into()),
                };
                (kind, report)
            },
        )
    }
}

/// A source that is still running at the deadline is left behind on its thread.
pub(crate) fn run(
    host: &Arc<dyn Host>,
    chains: Vec<Chain>,
    deadline: Instant,
) -> Vec<(Kind, Report)> {
    let (sender, finished) = mpsc::channel();
    let begin = |chain: Chain| Progress {
        reports: vec![None; chain.sources.len()],
        chain,
        started: 0,
        patience: deadline,
    };
    let mut chains: Vec<_> = chains.into_iter().map(begin).collect();
    while !chains.iter().all(Progress::is_done) && Instant::now() < deadline + GRACE {
        for (chain, progress) in
            chains.iter_mut().enumerate().filter(|(_, progress)| progress.is_next_due())
        {
            let (at, host, sender) = (progress.started, host.clone(), sender.clone());
            let kind = progress.chain.sources[at].clone();
            let spawned = thread::Builder::new().spawn(move || {
                let report = panic::catch_unwind(AssertUnwindSafe(|| kind.read(&*host)));
                let _ = sender.send((chain, at, report.unwrap_or(Report::failed("it panicked"))));
            });
            if let Err(error) = spawned {
                progress.reports[at] =
                    Some(Report::failed(format!("cannot start a thread: {error}")));
            }
            progress.started += 1;
            progress.patience =
                Instant::now() + deadline.saturating_duration_since(Instant::now()) / 2;
        }
        let next_start = chains
            .iter()
            .filter(|progress| progress.has_next())
            .map(|progress| progress.patience)
            .min();
        let wait = next_start.unwrap_or(deadline + GRACE).saturating_duration_since(Instant::now());
        if let Ok((chain, at, report)) = finished.recv_timeout(wait) {
            chains[chain].reports[at] = Some(report);
        }
    }
    chains.into_iter().flat_map(Progress::finish).collect()
}
