//! How one configuration is built, checked and sampled, in a search and in a benchmark alike.

mod attempt;
mod meter;
pub(crate) mod stats;
mod warmth;

pub(crate) use attempt::{Attempt, Checked, detail};
pub(crate) use meter::{Action, LONG_LAUNCH, Meter, Reading};

/// No spread or gain is claimed from fewer samples than this.
pub(crate) const FEWEST_SAMPLES: usize = 3;
