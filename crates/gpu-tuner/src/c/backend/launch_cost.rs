//! Measures the cost of a launch, which is part of every time that the device's clock gives.

use std::error::Error;
use std::time::{Duration, Instant};

use crate::queue::{NdRange, QueueTimer, Reset};
use hwid_core::WorkgroupSize;
use tuner_cache::Timer;

use crate::c::{Device, Recipes};
use crate::plan::{Language, Plan};

const LAUNCHES: u32 = 64;
const FEWEST_SAMPLES: usize = 5;
/// An idle GPU can run at a sixth of its working clock, and takes about this long to come up to it.
const WARMING: Duration = Duration::from_millis(100);

/// The time of a kernel that does nothing. With `has_reset`, each launch is between its own pair
/// of events, as those of a kernel with a buffer to restore are.
pub(super) fn measure<D: Device>(
    device: &D,
    language: Language,
    has_reset: bool,
) -> Result<Duration, Box<dyn Error>> {
    let source = match language {
        Language::Cuda => "__global__ void empty() {}",
        _ => "kernel void empty() {}",
    };
    let plan = Plan::of_kernel(language, source)?;
    let recipe = Recipes::new(&plan).map_err(|causes| causes.join("; "))?.tuned;
    let build = device.compiler()(&recipe, &recipe.order(&plan, &WorkgroupSize::ONE.into())?)?;
    let range = NdRange::of_groups([1; 3], WorkgroupSize::ONE, 1);
    let kernel = device.bind(build.kernel(0, "empty")?, &Vec::new(), Some(range))?;

    let (mut launcher, mut nothing) = (QueueTimer::default(), || Ok(()));
    let sample = || {
        let reset = if has_reset { Reset::Queued(&mut nothing) } else { Reset::None };
        let steps = [(&*kernel, range)];
        // SAFETY: the kernel touches no memory.
        unsafe { launcher.time(device.queue(), &steps, LAUNCHES, Timer::Device, reset) }.ok()
    };
    let start = Instant::now();
    let least = least_once_warm(sample, || start.elapsed());
    Ok(least.ok_or("the device's clock gave no time")? / LAUNCHES)
}

/// Loading the kernel, a cold clock and interference only ever add time.
fn least_once_warm(
    mut sample: impl FnMut() -> Option<Duration>,
    elapsed: impl Fn() -> Duration,
) -> Option<Duration> {
    let turns = (0..).take_while(|&taken| taken < FEWEST_SAMPLES || elapsed() < WARMING);
    turns.filter_map(|_| sample()).min()
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn the_cost_is_that_of_a_warm_device() {
        let (cold, warm) = (Duration::from_micros(1200), Duration::from_micros(200));
        let now = Cell::new(Duration::ZERO);
        let sample = || {
            let time = if now.get() < Duration::from_millis(80) { cold } else { warm };
            now.set(now.get() + time);
            Some(time)
        };
        assert_eq!(least_once_warm(sample, || now.get()), Some(warm));
    }
}
