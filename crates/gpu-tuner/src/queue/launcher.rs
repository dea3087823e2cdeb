//! Launches and times kernels whose arguments are set.

use std::fmt;
use std::time::{Duration, Instant};

use tuner_cache::Timer;

use super::{Enqueue, NdRange, Queue};
use crate::{Batch, Failure, Stopwatch, Workload};

/// What is done before each launch, outside its time.
pub(crate) enum Reset<'a> {
    /// Nothing.
    None,
    /// A call that only adds commands to the queue, which runs them in order. Nothing waits between
    /// the launches of a sample.
    Queued(&'a mut dyn FnMut() -> Result<(), String>),
    /// A call that may do anything. The queue is drained before and after it.
    Blocking(&'a mut dyn FnMut() -> Result<(), String>),
}

impl fmt::Debug for Reset<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "None",
            Self::Queued(_) => "Queued",
            Self::Blocking(_) => "Blocking",
        })
    }
}

/// Times kernels on one queue, and notices when its context dies.
///
/// After a kernel has faulted, CUDA and some OpenCL drivers fail every later call. That must count
/// against the one configuration, and not against all that follow it.
#[derive(Debug, Default)]
pub(crate) struct QueueTimer {
    stopwatch: Stopwatch,
    is_dead: bool,
}

impl QueueTimer {
    /// The time of `repeats` launches. One launch runs each of `steps` in order, and is timed from the
    /// start of the first to the end of the last.
    ///
    /// # Errors
    ///
    /// [`Failure::Failed`] if the driver refuses the launch, and [`Failure::Crashed`] if it accepts
    /// the launch and then reports an error. Either has passed through [`Self::blame`].
    ///
    /// # Safety
    ///
    /// Each kernel's arguments must be set and alive, and it must stay within them over its range.
    pub(crate) unsafe fn time<Q: Queue>(
        &mut self,
        queue: &Q,
        steps: &[(&dyn Enqueue<Q>, NdRange)],
        repeats: u32,
        timer: Timer,
        reset: Reset,
    ) -> Result<Duration, Failure> {
        let mut launches = Launches { queue, steps, reset, timeline: Q::Timeline::default() };
        let time = self.stopwatch.time(&mut launches, repeats, timer);
        // A queue that is still held would keep the question below waiting.
        drop(launches);
        time.map_err(|failure| self.blame(queue, failure))
    }

    /// What a failure on `queue` amounts to. It is [`Failure::Crashed`] if the context has just
    /// died, and [`Failure::Fatal`] if it was dead before. Otherwise it is `failure` itself.
    pub(crate) fn blame(&mut self, queue: &impl Queue, failure: Failure) -> Failure {
        // This also waits for whatever was queued before the failure.
        if queue.round_trip().is_ok() {
            return failure;
        }
        if std::mem::replace(&mut self.is_dead, true) {
            let cause = "an earlier configuration killed the context; tune again in a new one, which \
                         CUDA gives only to a new process";
            return Failure::Fatal(cause.into());
        }
        Failure::Crashed(format!("the context is dead: {failure}"))
    }
}

fn lost(cause: String) -> Failure {
    Failure::Crashed(format!("the device failed while it ran: {cause}"))
}

/// Only [`QueueTimer::time`] makes one, and its caller vouches for the kernels.
struct Launches<'a, 'r, Q: Queue> {
    queue: &'a Q,
    steps: &'a [(&'a dyn Enqueue<Q>, NdRange)],
    reset: Reset<'r>,
    timeline: Q::Timeline,
}

impl<Q: Queue> Launches<'_, '_, Q> {
    fn begin_reset(&mut self) -> Result<(), Failure> {
        match &mut self.reset {
            Reset::None => Ok(()),
            Reset::Queued(reset) => reset().map_err(Failure::Failed),
            Reset::Blocking(reset) => {
                self.queue.finish().map_err(lost)?;
                reset().map_err(Failure::Failed)?;
                self.queue.finish().map_err(lost)
            }
        }
    }

    /// Queues so many launches with nothing between them, as one interval if they are timed.
    fn enqueue(&mut self, launches: u32, is_timed: bool) -> Result<(), String> {
        if is_timed {
            self.queue.mark(&mut self.timeline)?;
        }
        for _ in 0..launches {
            for (kernel, range) in self.steps {
                // SAFETY: the kernel has been vouched for.
                unsafe { kernel.enqueue(self.queue, *range, &mut self.timeline) }?;
            }
        }
        if is_timed {
            self.queue.mark(&mut self.timeline)?;
        }
        Ok(())
    }
}

impl<Q: Queue> Workload for Launches<'_, '_, Q> {
    fn has_reset(&self) -> bool {
        !matches!(self.reset, Reset::None)
    }

    fn reset(&mut self) -> Result<(), Failure> {
        self.begin_reset()?;
        self.queue.finish().map_err(lost)
    }

    fn run(&mut self, launches: u32, timer: Timer) -> Result<Batch, Failure> {
        let is_timed = timer == Timer::Device;
        let (intervals, launches_in_each) = if Q::TIMES_EACH_LAUNCH || self.has_reset() {
            (launches, 1)
        } else {
            (launches.min(1), launches)
        };
        let marks = if is_timed { 2 * intervals as usize } else { 0 };
        self.queue.prepare(&mut self.timeline, marks).map_err(Failure::Failed)?;
        self.queue.finish().map_err(lost)?;

        // A reset that waits for the queue cannot come while that is held.
        let held_together = if matches!(self.reset, Reset::Blocking(_)) { 1 } else { intervals };
        let (began, mut let_go) = (Instant::now(), None);
        for index in 0..intervals {
            if index > 0 {
                self.begin_reset()?;
            }
            if is_timed && index % held_together == 0 {
                self.queue.hold(&mut self.timeline);
            }
            self.enqueue(launches_in_each, is_timed).map_err(Failure::Failed)?;
            if (index + 1) % held_together == 0 {
                let_go = let_go.or(self.queue.let_go(&mut self.timeline));
            }
        }
        let start = let_go.unwrap_or(began);
        if launches == 0 || self.steps.is_empty() {
            self.queue.round_trip().map_err(lost)?;
        } else {
            self.queue.wait(&self.timeline).map_err(lost)?;
        }
        let wall = start.elapsed();

        if !is_timed {
            return Ok(Batch::new(wall, Vec::new()));
        }
        Ok(Batch::new(wall, self.queue.intervals(&self.timeline).ok_or(Failure::BadClock)?))
    }
}
