//! Runs sources side by side, under one deadline.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use crate::gather::host::{Host, HostFault};
use crate::gather::sources::{SourceKind, SourceReport};

/// Lets a source that has just killed its tool say so itself.
const GRACE: Duration = Duration::from_millis(100);

/// Sources in order of preference. One is skipped once the report of an earlier one `suffices`.
pub(crate) struct Chain {
    sources: Vec<PendingSource>,
    suffices: fn(&SourceReport) -> bool,
    /// How many sources a thread has claimed so far.
    started: AtomicUsize,
}

/// A source, and its report once it has one.
struct PendingSource {
    kind: SourceKind,
    report: OnceLock<SourceReport>,
}

impl Chain {
    pub(crate) fn new(
        kinds: impl IntoIterator<Item = SourceKind>,
        suffices: fn(&SourceReport) -> bool,
    ) -> Arc<Self> {
        let sources =
            kinds.into_iter().map(|kind| PendingSource { kind, report: OnceLock::new() }).collect();
        Arc::new(Self { sources, suffices, started: AtomicUsize::new(0) })
    }

    /// A source that is always asked.
    pub(crate) fn of_one(kind: SourceKind) -> Arc<Self> {
        Self::new([kind], |_| true)
    }

    fn first_sufficient(&self) -> Option<usize> {
        self.sources.iter().position(|slot| slot.report.get().is_some_and(self.suffices))
    }

    /// Whether every source that is preferred to the first sufficient one has reported.
    fn is_done(&self) -> bool {
        let needed = self.first_sufficient().unwrap_or(self.sources.len());
        self.sources[..needed].iter().all(|slot| slot.report.get().is_some())
    }

    /// The next source, for the caller alone to read. `None` if no more are needed.
    fn claim(&self) -> Option<&PendingSource> {
        if self.first_sufficient().is_some() {
            return None;
        }
        let next = self.started.fetch_add(1, SeqCst);
        self.sources.get(next)
    }

    /// Starts a thread that reads the sources that nobody has begun, one after another.
    fn start_reader(self: &Arc<Self>, host: &Arc<dyn Host>, wake: &Sender<()>) {
        let (chain, host, wake) = (self.clone(), host.clone(), wake.clone());
        let spawned = thread::Builder::new().spawn(move || {
            while let Some(PendingSource { kind, report }) = chain.claim() {
                let read = panic::catch_unwind(AssertUnwindSafe(|| kind.read(&*host)));
                report.get_or_init(|| read.unwrap_or_else(|_| SourceReport::failed("it panicked")));
                if chain.is_done() {
                    let _ = wake.send(());
                }
            }
        });
        if let Err(error) = spawned {
            while let Some(PendingSource { report, .. }) = self.claim() {
                report.get_or_init(|| {
                    SourceReport::failed(format!("cannot start a thread: {error}"))
                });
            }
        }
    }

    fn reports(&self) -> Vec<(SourceKind, SourceReport)> {
        let sufficient = self.first_sufficient();
        let mut reports = Vec::new();
        for (position, slot) in self.sources.iter().enumerate() {
            let report = match sufficient {
                Some(earlier) if earlier < position => {
                    let name = self.sources[earlier].kind.name();
                    HostFault::Skipped(format!("{name} gave its facts")).into()
                }
                _ => slot.report.get().cloned().unwrap_or(HostFault::TimedOut.into()),
            };
            reports.push((slot.kind.clone(), report));
        }
        reports
    }
}

/// A source that is still running at the deadline is left behind on its thread.
pub(crate) fn run(
    host: &Arc<dyn Host>,
    chains: &[Arc<Chain>],
    deadline: Instant,
) -> Vec<(SourceKind, SourceReport)> {
    let (wake, woken) = mpsc::channel();
    let longest = chains.iter().map(|chain| chain.sources.len()).max().unwrap_or(0);
    // Each time half of what is left has passed, a chain that is stuck gets another thread. So a
    // hang costs one source, and not those behind it.
    for threads in 1..=longest {
        for chain in chains {
            if !chain.is_done() {
                chain.start_reader(host, &wake);
            }
        }
        let halfway = Instant::now() + deadline.saturating_duration_since(Instant::now()) / 2;
        let until = if threads == longest { deadline + GRACE } else { halfway };
        while !chains.iter().all(|chain| chain.is_done()) {
            let time_left = until.saturating_duration_since(Instant::now());
            if woken.recv_timeout(time_left).is_err() {
                break;
            }
        }
    }
    chains.iter().flat_map(|chain| chain.reports()).collect()
}
