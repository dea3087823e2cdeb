//! Whether the timings of a search can be believed, and what explains it if they cannot.
//!
//! The timings decide, because the load figures of an ordinary desktop always show something.
//!
//! If the default's time did not hold or the GPU was shared, the next search of a large space takes those
//! times again instead of reading them from the journal.

use std::mem::discriminant;

use tuner_cache::Timer;

use super::Contest;
use super::race::REPORTED_ROUNDS;
use crate::Disturbance;
use crate::sampling::{FEWEST_SAMPLES, stats};

/// A card that warms up loses less of its speed than this factor.
const STEADY_WITHIN: f64 = 1.25;

impl Contest {
    pub(crate) fn disturb(&mut self, disturbance: Disturbance) {
        // The same trouble is often seen before and after, with other figures.
        if self.disturbances.iter().all(|seen| discriminant(seen) != discriminant(&disturbance)) {
            self.disturbances.push(disturbance);
        }
    }

    /// Whether the final was clear, on a device that kept its speed and was not shared.
    pub(super) fn has_sound_timings(&self) -> bool {
        self.finals.as_ref().is_some_and(|finals| finals.is_settled()) && !self.was_disturbed()
    }

    /// Whether the device changed its speed or was shared.
    pub(super) fn was_disturbed(&self) -> bool {
        let is_shared = |each| matches!(each, &Disturbance::OtherProgram(_));
        self.drift().is_some() || self.disturbances.iter().any(is_shared)
    }

    /// The default's time at the end over its time at the start, unless that has held. If it has
    /// not, configurations were kept out of the final by times that cannot be compared.
    pub(super) fn drift(&self) -> Option<f64> {
        let race = &self.finals.as_ref()?.race;
        let has_changed_clock =
            self.start.setup.has_device_clock && self.meter.timer == Timer::Wall;
        if has_changed_clock {
            return None;
        }
        // With no default that this search has timed, the first finalist that it did time serves.
        let fresh = race.attempts().filter(|&each| !self.field.attempts[each].is_reused);
        let position = fresh.min_by_key(|&each| (Some(each) != self.field.default, each))?;
        let (attempt, raced) = (&self.field.attempts[position], race.samples_of(position));
        // A small space takes one sample while exploring, and the warm-up is a second witness.
        let mut first = attempt.samples.clone();
        first.extend(self.meter.best_while_warming.get(&attempt.index));
        let last = &raced[raced.len().saturating_sub(REPORTED_ROUNDS)..];
        if first.is_empty() || last.len() < FEWEST_SAMPLES {
            return None;
        }
        let is_slower = |samples: &[f64], others: &[f64]| {
            // One slow sample may just have been interrupted.
            let fastest = stats::fastest(samples);
            samples.len() > 1 && others.iter().all(|other| fastest > STEADY_WITHIN * other)
        };
        (is_slower(last, &first) || is_slower(&first, last))
            .then(|| stats::median(last) / stats::median(&first))
    }

    /// What was seen of other programs and of throttling, if the timings leave a doubt to explain.
    pub(super) fn causes_of_doubt(&self) -> &[Disturbance] {
        if self.has_sound_timings() { &[] } else { &self.disturbances }
    }

    pub(super) fn is_under_load(&self) -> bool {
        self.causes_of_doubt().iter().any(|cause| !matches!(cause, Disturbance::Throttled(_)))
    }
}
