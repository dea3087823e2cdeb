use std::fmt::Debug;
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use tuner_cache::Target;
use tuner_engine::Disturbance;

const TIME_TO_FALL_ASLEEP: Duration = Duration::from_micros(300);

/// The clocks and the load that a tuner reads. Replace it to test with simulated time.
pub trait Environment: Debug + Send + Sync {
    /// The time since some fixed moment. Budgets are counted by it, so it never goes back.
    fn elapsed(&self) -> Duration;

    /// The date, by which a provisional record grows old.
    fn date(&self) -> SystemTime {
        System.date()
    }

    /// Whether another program is running on the CPU right now.
    ///
    /// It is asked between launches, and only where the device is the CPU. It explains timings that
    /// leave a doubt, and raises none.
    fn is_cpu_busy(&self) -> bool {
        System.is_cpu_busy()
    }

    /// What may keep a GPU from its usual speed right now.
    ///
    /// It is asked twice in a search, while the tuner launches nothing. This crate cannot tell, so
    /// by default there is nothing. `gpu_probe::Probe::disturbances` reads it from NVML and sysfs.
    /// Pass its `Shared` on as `OtherProgram`, its `Throttled` as `Throttled`, and the rest as `Background`.
    fn disturbances(&self, _target: &Target, _moment: Moment) -> Vec<Disturbance> {
        Vec::new()
    }
}

/// When [`Environment::disturbances`] is asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Moment {
    /// Before the runner is set up.
    BeforeSearch,
    /// Just after the last launch, while the runner still has the device open.
    AfterSearch,
}

/// This machine's own clocks and load. Only Linux tells the load.
#[derive(Clone, Copy, Debug, Default)]
pub struct System;

impl Environment for System {
    fn elapsed(&self) -> Duration {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed()
    }

    fn date(&self) -> SystemTime {
        SystemTime::now()
    }

    fn is_cpu_busy(&self) -> bool {
        if !has_other_running_threads() {
            return false;
        }
        // The driver's threads, or a worker, may still be on their way to sleep after the launch.
        std::thread::sleep(TIME_TO_FALL_ASLEEP);
        has_other_running_threads()
    }
}

fn has_other_running_threads() -> bool {
    // The fourth figure counts the threads that can run now, and this thread is one of them.
    let figures = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let running = figures.split([' ', '/']).nth(3).and_then(|count| count.parse::<u32>().ok());
    running.is_some_and(|running| running > 1)
}
