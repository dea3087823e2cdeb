//! Spreads the compiling of a CPU OpenCL driver over the cores.
//!
//! PoCL compiles one kernel at a time in a process, and keeps the result in a cache on disk. So
//! threads would not help, but other processes can compile what the worker is about to need.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use hwid_core::{Api, Configuration, Target};

use gpu_tuner::run::Errand;
use hwid_process::Handle;
use hwid_process::worker::{AwakeClock, Child};

use super::Seat;
use super::protocol::{ROLE, Request};
use crate::spec::Kernel;

/// Each process holds a compiler and a copy of the spec's data.
const MOST: usize = 3;
const MAX_DATA_BYTES: u64 = 256 << 20;
/// A process that takes this many times as long over a configuration as any before may be running
/// a kernel that hangs. It is replaced once the worker needs that configuration.
const PATIENCE: u32 = 2;
/// What the longest is taken to be until a longer one has been seen.
const USUAL_TIME: Duration = Duration::from_secs(1);

/// Running processes, which end when this is dropped. One that fails only costs its speed-up.
pub(super) struct Precompilers {
    shared: Arc<Shared>,
    clock: Arc<AwakeClock>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

/// Each process is known by the number of the thread that drives it.
#[derive(Default)]
struct State {
    /// What the worker will need, soonest first.
    offered: Vec<Configuration>,
    /// What the worker or one of these processes has begun.
    taken: HashSet<Configuration>,
    /// Each with the time at which it began.
    busy_with: HashMap<usize, (Configuration, Duration)>,
    /// The most that any configuration has taken.
    longest: Duration,
    handles: HashMap<usize, Handle>,
    is_over: bool,
}

/// The processes are stopped for as long as this lives.
pub(super) struct Pause(Arc<Shared>);

impl Precompilers {
    /// There are none for other devices, where the worker's own threads build ahead.
    pub(super) fn count_for(spec: &Kernel, target: &Target) -> usize {
        let is_cpu_opencl = target.api == Api::OpenCL && target.is_software();
        if !is_cpu_opencl || spec.plan.data_bytes() > MAX_DATA_BYTES {
            return 0;
        }
        gpu_tuner::spare_cores().min(MOST)
    }

    /// `None` if there are to be none.
    pub(super) fn start(seat: &Seat, target: &Target) -> Option<Self> {
        let count = Self::count_for(&seat.spec, target);
        let shared = Arc::new(Shared::default());
        for number in 0..count {
            let (shared, seat) = (shared.clone(), seat.clone());
            thread::spawn(move || while shared.drive_one_process(number, &seat) {});
        }
        (count > 0).then(|| Self { shared, clock: seat.workers.clock.clone() })
    }

    /// Replaces the list of what the worker will need.
    pub(super) fn offer(&self, upcoming: Vec<Configuration>) {
        self.shared.state().offered = upcoming;
        self.shared.changed.notify_all();
    }

    /// Claims `configuration` for the worker, once no process is compiling it.
    pub(super) fn wait_for(&self, configuration: &Configuration) {
        let mut state = self.shared.state();
        state.taken.insert(configuration.clone());
        while let Some((number, (_, began))) =
            state.busy_with.iter().find(|(_, (each, _))| each == configuration)
        {
            if self.clock.elapsed() - *began > state.longest.max(USUAL_TIME) * PATIENCE {
                state.handles[number].kill();
                return;
            }
            let waited = self.shared.changed.wait_timeout(state, AwakeClock::POLL);
            (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        }
    }

    pub(super) fn pause(&self) -> Pause {
        self.shared.set_paused(true);
        Pause(self.shared.clone())
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        self.0.set_paused(false);
    }
}

impl Drop for Precompilers {
    fn drop(&mut self) {
        let mut state = self.shared.state();
        state.is_over = true;
        for handle in state.handles.values() {
            handle.kill();
        }
        self.shared.changed.notify_all();
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set_paused(&self, is_paused: bool) {
        for handle in self.state().handles.values() {
            handle.set_paused(is_paused);
        }
    }

    /// Starts a process, and feeds it until it dies. Returns whether another should take its place.
    fn drive_one_process(&self, number: usize, seat: &Seat) -> bool {
        let workers = &seat.workers;
        let Ok(mut child) = Child::start_isolated(&workers.launcher, ROLE) else { return false };
        {
            let mut state = self.state();
            if state.is_over {
                return false;
            }
            state.handles.insert(number, child.handle().clone());
        }
        if seat.open(&mut child).is_err() {
            return false;
        }
        while let Some(configuration) = self.take_next(number, &workers.clock) {
            let reply =
                workers.call(&mut child, &Request::Run(vec![Errand::Precompile(configuration)]));
            let mut state = self.state();
            if let (Some((_, began)), true) = (state.busy_with.remove(&number), reply.is_ok()) {
                state.longest = state.longest.max(workers.clock.elapsed() - began);
            }
            self.changed.notify_all();
            if reply.is_err() {
                return !state.is_over;
            }
        }
        false
    }

    /// Waits for a configuration that nobody has begun. `None` once the search needs no more.
    fn take_next(&self, number: usize, clock: &AwakeClock) -> Option<Configuration> {
        let mut state = self.state();
        while !state.is_over {
            // The worker takes them from the front, so starting at the back keeps out of its way.
            let next = state.offered.iter().rfind(|each| !state.taken.contains(each)).cloned();
            if let Some(configuration) = next {
                state.taken.insert(configuration.clone());
                state.busy_with.insert(number, (configuration.clone(), clock.elapsed()));
                return Some(configuration);
            }
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }
}
