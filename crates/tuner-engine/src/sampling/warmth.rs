//! Whether a GPU is up to speed.
//!
//! An idle GPU can run at a sixth of its working clock, and it falls idle during every build. So
//! before samples count, a known configuration is launched until its time stops falling.

use std::time::Duration;

use super::stats;

/// The device may have slowed down after a pause this long.
const LONG_PAUSE: Duration = Duration::from_millis(5);
/// A driver raises its clocks in steps, so times that hold for less than this prove nothing. After
/// a pause it is enough that they hold for a quarter of it.
const SHORTEST_WARMING: Duration = Duration::from_millis(100);
const LONGEST_WARMING: Duration = Duration::from_secs(2);
/// One warming takes at most one part in so many of the budget.
const BUDGET_SHARE: u32 = 10;
/// Times have settled once they fall by less than this over a quarter of the warming.
const SETTLED: f64 = 0.01;
/// A time this close to a configuration's usual one shows that the device is as fast as it was.
const AS_USUAL: f64 = 0.03;

#[derive(Debug)]
pub(super) struct Warmth {
    /// `None` while the device is warm.
    warming: Option<Warming>,
    /// Whether the times that the search has so far are those of a warm device.
    has_been_warm: bool,
    /// Whether a sample has been taken since the last warming.
    has_had_sample: bool,
    longest: Duration,
}

#[derive(Debug, Default)]
struct Warming {
    /// The nanoseconds of one launch, from each sample.
    times: Vec<f64>,
    busy: Duration,
}

impl Warmth {
    pub(super) fn new(budget: Duration) -> Self {
        let longest = LONGEST_WARMING.min(budget / BUDGET_SHARE);
        Self {
            warming: Some(Warming::default()),
            has_been_warm: false,
            has_had_sample: false,
            longest,
        }
    }

    pub(super) fn is_cold(&self) -> bool {
        self.warming.is_some() && !self.longest.is_zero()
    }

    pub(super) fn note_pause(&mut self, time: Duration) {
        if time >= LONG_PAUSE {
            self.warming = Some(Warming::default());
        }
    }

    /// Like [`Self::note_pause`], for the time between two steps of the search. Every step may come
    /// after such a gap, so it cannot undo a warming that no sample has yet followed.
    pub(super) fn note_gap(&mut self, time: Duration) {
        if self.warming.is_none() && self.has_had_sample {
            self.note_pause(time);
        }
    }

    pub(super) fn note_sample(&mut self) {
        self.has_had_sample = true;
    }

    /// Forgets the usual times, as when they are from another clock.
    pub(super) fn start_again(&mut self) {
        self.warming = Some(Warming::default());
        self.has_been_warm = false;
    }

    pub(super) fn give_up(&mut self) {
        self.has_had_sample = false;
        self.warming = None;
    }

    /// Counts a sample of `time` nanoseconds a launch, which kept the device `busy`. `usual_time` is
    /// what the same configuration took earlier in this search.
    pub(super) fn add(&mut self, time: f64, busy: Duration, usual_time: Option<f64>) {
        let Some(warming) = &mut self.warming else { return };
        warming.times.push(time);
        warming.busy = warming.busy.saturating_add(busy);

        let is_as_usual =
            self.has_been_warm && usual_time.is_some_and(|usual| time <= usual * (1.0 + AS_USUAL));
        let shortest = if self.has_been_warm { SHORTEST_WARMING / 4 } else { SHORTEST_WARMING };
        let has_settled = warming.busy >= shortest && warming.has_stopped_falling();
        if is_as_usual || has_settled || warming.busy >= self.longest {
            self.warming = None;
            self.has_been_warm = true;
            self.has_had_sample = false;
        }
    }
}

impl Warming {
    /// Compares the last quarter of the samples with the one before it.
    fn has_stopped_falling(&self) -> bool {
        let mut quarters = self.times.rchunks_exact((self.times.len() / 4).max(2));
        match (quarters.next(), quarters.next()) {
            (Some(last), Some(before)) => {
                stats::median(last) >= stats::median(before) * (1.0 - SETTLED)
            }
            _ => false,
        }
    }
}
