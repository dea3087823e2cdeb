//! Runs sources side by side, under one deadline.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use crate::host::{Fault, Host};
use crate::sources::{Kind, Report};

/// Lets a source that has just killed its tool say so itself.
const GRACE: Duration = Duration::from_millis(100);

/// Sources in order of preference. One is skipped once an earlier one `suffices`.
pub(crate) struct Chain {
    sources: Vec<(Kind, OnceLock<Report>)>,
    suffices: fn(&Report) -> bool,
    started: AtomicUsize,
}

impl Chain {
    pub(crate) fn new(
        kinds: impl IntoIterator<Item = Kind>,
        suffices: fn(&Report) -> bool,
    ) -> Arc<Self> {
        let sources = kinds.into_iter().map(|kind| (kind, OnceLock::new())).collect();
        Arc::new(Self { sources, suffices, started: AtomicUsize::new(0) })
    }

    /// The first source that suffices.
    fn winner(&self) -> Option<usize> {
        self.sources.iter().position(|(_, report)| report.get().is_some_and(self.suffices))
    }

    fn is_done(&self) -> bool {
        self.sources[..self.winner().unwrap_or(self.sources.len())]
            .iter()
            .all(|(_, report)| report.get().is_some())
    }

    /// The next source, for the caller alone to read. `None` if no more are needed.
    fn claim(&self) -> Option<&(Kind, OnceLock<Report>)> {
        self.winner().is_none().then(|| self.sources.get(self.started.fetch_add(1, SeqCst)))?
    }

    /// Starts a thread that reads the sources that nobody has begun, one after another.
    fn advance(self: &Arc<Self>, host: &Arc<dyn Host>, wake: &Sender<()>) {
        let (chain, host, wake) = (self.clone(), host.clone(), wake.clone());
        let spawned = thread::Builder::new().spawn(move || {
            while let Some((kind, report)) = chain.claim() {
                let read = panic::catch_unwind(AssertUnwindSafe(|| kind.read(&*host)));
                report.get_or_init(|| read.unwrap_or_else(|_| Report::failed("it panicked")));
                if chain.is_done() {
                    let _ = wake.send(());
                }
            }
        });
        if let Err(error) = spawned {
            while let Some((_, report)) = self.claim() {
                report.get_or_init(|| Report::failed(format!("cannot start a thread: {error}")));
            }
        }
    }

    fn reports(&self) -> impl Iterator<Item = (Kind, Report)> {
        let winner = self.winner();
        self.sources.iter().enumerate().map(move |(at, (kind, report))| {
            let report = match winner.filter(|&first| first < at) {
                Some(first) => {
                    Fault::Skipped(format!("{} gave its facts", self.sources[first].0.name()))
                        .into()
                }
                None => report.get().cloned().unwrap_or(Fault::TimedOut.into()),
            };
            (kind.clone(), report)
        })
    }
}

/// A source that is still running at the deadline is left behind on its thread.
pub(crate) fn run(
    host: &Arc<dyn Host>,
    chains: &[Arc<Chain>],
    deadline: Instant,
) -> Vec<(Kind, Report)> {
    let (wake, woken) = mpsc::channel();
    let unfinished = || chains.iter().filter(|chain| !chain.is_done());
    let longest = chains.iter().map(|chain| chain.sources.len()).max().unwrap_or(0);
    // Each time half of what is left has passed, a chain that is stuck gets another thread. So a
    // hang costs one source, and not those behind it.
    for threads in 1..=longest {
        unfinished().for_each(|chain| chain.advance(host, &wake));
        let halfway = Instant::now() + deadline.saturating_duration_since(Instant::now()) / 2;
        let until = if threads == longest { deadline + GRACE } else { halfway };
        while unfinished().next().is_some()
            && woken.recv_timeout(until.saturating_duration_since(Instant::now())).is_ok()
        {}
    }
    chains.iter().flat_map(|chain| chain.reports()).collect()
}
