use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// A gap this long between two readings means that this process was not running.
const LONGEST_GAP: Duration = Duration::from_secs(1);

/// A clock that stands still while this process is suspended, as by Ctrl-Z, a scheduler or a
/// closed lid.
///
/// No system clock does that. This one is read ten times a second while a [`Child`](super::Child)
/// is waited for, and counts any gap of over a second between two readings as one such tenth. So
/// it suits only a process that spends its time in that waiting.
#[derive(Debug)]
pub struct AwakeClock(Mutex<ClockState>);

#[derive(Debug)]
struct ClockState {
    last_reading: Instant,
    awake: Duration,
    suspensions: u64,
}

impl Default for AwakeClock {
    fn default() -> Self {
        Self(Mutex::new(ClockState {
            last_reading: Instant::now(),
            awake: Duration::ZERO,
            suspensions: 0,
        }))
    }
}

impl AwakeClock {
    /// How often the clock is read while a child is waited for.
    pub const POLL: Duration = Duration::from_millis(100);

    /// How long this process has been awake since the clock was made.
    pub fn elapsed(&self) -> Duration {
        self.read_at(Instant::now())
    }

    /// How many gaps there have been.
    pub fn suspensions(&self) -> u64 {
        self.elapsed();
        self.0.lock().unwrap_or_else(PoisonError::into_inner).suspensions
    }

    fn read_at(&self, now: Instant) -> Duration {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let gap = now.saturating_duration_since(state.last_reading);
        state.last_reading = state.last_reading.max(now);
        if gap > LONGEST_GAP {
            state.suspensions += 1;
            state.awake += Self::POLL;
        } else {
            state.awake += gap;
        }
        state.awake
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_gap_counts_as_one_poll() {
        let clock = AwakeClock::default();
        let start = clock.0.lock().unwrap().last_reading;
        let read =
            |milliseconds| clock.read_at(start + Duration::from_millis(milliseconds)).as_millis();
        assert_eq!(
            [read(300), read(900), read(3_600_900), read(3_601_000)],
            [300, 900, 1000, 1100]
        );
        assert_eq!(clock.suspensions(), 1);
    }
}
