//! Whatever gives the right result must give the same one each time.

use std::time::{Duration, Instant};

use crate::{Failure, Verification};

/// A data race need not show on every launch, so there are up to so many more for as long as they
/// are quick.
const MOST_REPEATS: u32 = 4;
const TIME_FOR_REPEATS: Duration = Duration::from_millis(50);

/// Call this once a first launch has given the right result. `launch_again` repeats that launch, and
/// tells how its outputs differ, if they do. Those launches are counted in `found`.
///
/// It fails with [`Failure::WrongResult`] about `name` if they ever differ, or with the failure of a launch.
pub(crate) fn check_repeatable(
    name: &str,
    found: &mut Verification,
    mut launch_again: impl FnMut() -> Result<Option<String>, Failure>,
) -> Result<(), Failure> {
    let start = Instant::now();
    for _ in 0..MOST_REPEATS {
        found.launches += 1;
        if let Some(difference) = launch_again()? {
            return Err(Failure::WrongResult(format!(
                "{name} disagrees with itself on another run, so it has a data race or needs a \
                 wider tolerance: {difference}"
            )));
        }
        if start.elapsed() >= TIME_FOR_REPEATS {
            break;
        }
    }
    found.time += start.elapsed();
    Ok(())
}
