//! Robust statistics over timings.
//!
//! Drift changes all sizes alike, so sizes are compared only within the rounds that they shared.
//! Interference only ever adds time, so once there are rounds to spare, the fastest of a few
//! counts.

/// A comparison keeps at least this many pairs before it merges rounds.
const PAIRS: usize = 16;
const LARGEST_BLOCK: usize = 3;
/// The rounds from which comparisons are at their most robust.
pub(super) const ROBUST_ROUNDS: usize = PAIRS * LARGEST_BLOCK;

pub(super) fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    match sorted.len() {
        0 => f64::NAN,
        count => (sorted[(count - 1) / 2] + sorted[count / 2]) / 2.0,
    }
}

/// The standard deviation that the median absolute deviation implies.
pub(super) fn spread(values: &[f64]) -> f64 {
    let centre = median(values);
    1.4826 * median(&values.iter().map(|value| (value - centre).abs()).collect::<Vec<_>>())
}

pub(super) fn fastest(samples: &[f64]) -> f64 {
    samples.iter().copied().fold(f64::INFINITY, f64::min)
}

/// Like [`fastest`], but one fluke cannot set it. `samples` is not empty.
pub(super) fn second_fastest(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[1.min(sorted.len() - 1)]
}

/// How much slower one size is than another, as a logarithm: 0.03 is about 3%.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lag {
    pub estimate: f64,
    /// About two standard errors.
    pub margin: f64,
}

impl Lag {
    /// Of `samples` behind `rival`, neither of which is empty.
    pub(super) fn between(samples: &[f64], rival: &[f64]) -> Self {
        let shared = samples.len().min(rival.len());
        let block = (shared / PAIRS).clamp(1, LARGEST_BLOCK);
        let pairs = samples[..shared].chunks_exact(block).zip(rival.chunks_exact(block));
        let mut lags: Vec<_> =
            pairs.map(|(own, other)| (fastest(own) / fastest(other)).ln()).collect();
        lags.sort_by(f64::total_cmp);
        // Yuen's trimmed mean: a fifth at each end is left out, and counts as its neighbour in the
        // variance.
        let (count, cut) = (lags.len(), lags.len() / 5);
        let kept = &lags[cut..count - cut];
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let clamped: Vec<_> =
            lags.iter().map(|lag| lag.clamp(kept[0], kept[kept.len() - 1])).collect();
        let squares: f64 = clamped.iter().map(|lag| (lag - mean(&clamped)).powi(2)).sum();
        let freedom = kept.len() as f64 - 1.0;
        // Student's t, near enough. One pair says nothing of the noise, so allow for a factor of
        // two.
        let margin = match kept.len() {
            1 => 2f64.ln(),
            _ => (2.0 + 3.0 / freedom) * (squares / (freedom * (freedom + 1.0))).sqrt(),
        };
        Self { estimate: mean(kept), margin }
    }

    /// Whether it is slower beyond both doubt and the threshold `by`.
    pub(super) fn exceeds(self, by: f64) -> bool {
        self.estimate > by && self.estimate > self.margin
    }
}

/// How far this machine inflates a sample, judged from every size's samples against its own
/// fastest.
pub(super) struct Interference(Vec<f64>);

impl Interference {
    pub(super) fn of<'a>(sizes: impl Iterator<Item = &'a [f64]>) -> Self {
        let inflations = sizes.flat_map(|samples| {
            let best = fastest(samples);
            samples.iter().map(move |sample| sample / best).filter(|&factor| factor > 1.0)
        });
        Self(inflations.collect())
    }

    /// The chance that every one of `samples` was inflated by `factor` or more.
    pub(super) fn chance(&self, factor: f64, samples: usize) -> f64 {
        let as_bad = self.0.iter().filter(|&&seen| seen >= factor).count();
        ((as_bad as f64 + 0.5) / (self.0.len() as f64 + 2.0)).powi(samples as i32)
    }
}
