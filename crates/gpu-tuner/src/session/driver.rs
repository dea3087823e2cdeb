//! Drives the engine: it asks for a task, has it done, and tells what came of it. The clocks and the
//! journal's file are here, because the engine has neither.

use std::sync::Arc;
use std::time::Duration;

use tuner_cache::internal::{Journal, JournalEntry, JournalEvent};
use tuner_cache::{CacheError, Configuration};
use tuner_engine::{Disturbance, Done, Phase, Search, Task};

use crate::{Environment, Executor};

#[derive(Debug)]
pub(super) struct SearchDriver {
    pub search: Search,
    environment: Arc<dyn Environment>,
    journal: Option<Journal>,
    /// The trial that the journal has as begun and not ended.
    under_way: Option<Configuration>,
    /// When the last task was told.
    idle_since: Duration,
    /// `None` unless the device is the CPU.
    load: Option<Load>,
}

/// How often other programs were seen on the CPU during the final.
#[derive(Debug, Default)]
struct Load {
    looks: usize,
    busy: usize,
}

/// What a task has led to.
pub(super) enum Milestone {
    None,
    SetUp,
    WrongResult,
    Stopped,
}

/// Has `executor` do `task`, and notes what that cost.
pub(crate) fn perform(
    task: &Task,
    executor: &mut impl Executor,
    environment: &dyn Environment,
) -> Done {
    let start = environment.elapsed();
    let result = executor.execute(task);
    Done { result, cost: environment.elapsed().saturating_sub(start) }
}

impl SearchDriver {
    pub(super) fn new(search: Search, environment: Arc<dyn Environment>, is_cpu: bool) -> Self {
        let (idle_since, load) = (environment.elapsed(), is_cpu.then(Load::default));
        Self { search, environment, journal: None, under_way: None, idle_since, load }
    }

    /// Does the one task that the search needs next.
    pub(super) fn do_next_task(&mut self, executor: &mut impl Executor) -> Milestone {
        let start = self.environment.elapsed();
        self.search.pause(start.saturating_sub(self.idle_since));
        let task = self.search.ask();
        self.write_journal();
        if task == Task::Stop {
            return Milestone::Stopped;
        }

        let done = perform(&task, executor, &*self.environment);
        let is_wrong = done.result.as_ref().is_err_and(|failure| failure.is_wrong_result());
        let cost = done.cost;
        self.search.tell(done);
        self.write_journal();
        self.look_at_load();
        self.idle_since = self.environment.elapsed();

        match (self.search.phase(), task) {
            (Phase::Over, _) => Milestone::Stopped,
            (Phase::SettingUp, _) => Milestone::None,
            (_, Task::SetUp { .. }) => Milestone::SetUp,
            _ => {
                // The model's thinking is part of the search too.
                self.search.charge(self.idle_since.saturating_sub(start).saturating_sub(cost));
                if is_wrong { Milestone::WrongResult } else { Milestone::None }
            }
        }
    }

    fn look_at_load(&mut self) {
        if let Some(load) = &mut self.load
            && self.search.phase() == Phase::Racing
        {
            load.looks += 1;
            load.busy += usize::from(self.environment.is_cpu_busy());
        }
    }

    /// Tells the search of other programs on the CPU, if they were there for most of the final so far.
    pub(super) fn report_load(&mut self) {
        if self.load.as_ref().is_some_and(|load| load.busy * 4 > load.looks * 3) {
            self.search
                .disturb(Disturbance::Background("other programs were using the CPU".into()));
        }
    }

    pub(super) fn has_journal(&self) -> bool {
        self.journal.is_some()
    }

    pub(super) fn keep_journal(&mut self, journal: Journal) {
        self.journal = Some(journal);
    }

    pub(super) fn write_journal(&mut self) {
        for JournalEntry { configuration, event } in self.search.take_entries() {
            match event {
                JournalEvent::Began => self.under_way = Some(configuration.clone()),
                // These tell of the outcome, and end no trial.
                JournalEvent::Reported { .. } | JournalEvent::Disturbed { .. } => {}
                _ => self.under_way = None,
            }
            self.change_journal(|journal| journal.append(&configuration, event));
        }
    }

    pub(super) fn clear_journal(&mut self) {
        self.under_way = None;
        self.change_journal(Journal::clear);
    }

    fn change_journal(&mut self, change: impl FnOnce(&mut Journal) -> Result<(), CacheError>) {
        if let Some(Err(error)) = self.journal.as_mut().map(change) {
            warn_of_no_journal(&error);
            self.journal = None;
        }
    }
}

/// A trial that is cancelled must not look like one that killed its process. One that panics has.
impl Drop for SearchDriver {
    fn drop(&mut self) {
        if let Some(configuration) = self.under_way.take()
            && !std::thread::panicking()
        {
            self.change_journal(|journal| journal.append(&configuration, JournalEvent::Abandoned));
        }
    }
}

pub(super) fn warn_of_no_journal(error: &CacheError) {
    log::warn!("this search keeps no journal, so it could not be resumed: {error}");
}
