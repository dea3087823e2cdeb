//! Robust statistics over timings.
//!
//! Drift changes all entrants alike, so they are compared only within the rounds that they shared.
//! Interference only ever adds time, so once there are rounds to spare, the fastest of a few
//! counts.

/// A comparison keeps at least this many pairs before it merges rounds.
const PAIRS: usize = 16;
const LARGEST_BLOCK: usize = 3;
/// The rounds from which comparisons are at their most robust.
pub(crate) const ROBUST_ROUNDS: usize = PAIRS * LARGEST_BLOCK;

pub(crate) fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    match sorted.len() {
        0 => f64::NAN,
        count => (sorted[(count - 1) / 2] + sorted[count / 2]) / 2.0,
    }
}

/// The standard deviation that the median absolute deviation implies.
pub(crate) fn spread(values: &[f64]) -> f64 {
    let centre = median(values);
    1.4826 * median(&values.iter().map(|value| (value - centre).abs()).collect::<Vec<_>>())
}

pub(crate) fn fastest(samples: &[f64]) -> f64 {
    samples.iter().copied().fold(f64::INFINITY, f64::min)
}

/// How much slower one entrant is than another, as a logarithm: 0.03 is about 3%.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LogRatio {
    pub estimate: f64,
    /// About two standard errors.
    pub margin: f64,
}

impl LogRatio {
    /// Of `samples` behind `rival`, neither of which is empty.
    pub(crate) fn between(samples: &[f64], rival: &[f64]) -> Self {
        let shared = samples.len().min(rival.len());
        let block = (shared / PAIRS).clamp(1, LARGEST_BLOCK);
        let pairs = samples[..shared].chunks_exact(block).zip(rival.chunks_exact(block));
        let mut ratios: Vec<_> =
            pairs.map(|(own, other)| (fastest(own) / fastest(other)).ln()).collect();
        ratios.sort_by(f64::total_cmp);
        // Yuen's trimmed mean: a fifth at each end is left out, and counts as its neighbour in the
        // variance.
        let (count, cut) = (ratios.len(), ratios.len() / 5);
        let kept = &ratios[cut..count - cut];
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let clamped: Vec<_> =
            ratios.iter().map(|ratio| ratio.clamp(kept[0], kept[kept.len() - 1])).collect();
        let squares: f64 = clamped.iter().map(|ratio| (ratio - mean(&clamped)).powi(2)).sum();
        let freedom = kept.len() as f64 - 1.0;
        // Student's t, near enough. One pair says nothing of the noise, so allow for a factor of
        // two.
        let margin = match kept.len() {
            1 => 2f64.ln(),
            _ => (2.0 + 3.0 / freedom) * (squares / (freedom * (freedom + 1.0))).sqrt(),
        };
        Self { estimate: mean(kept), margin }
    }
}

/// How far this machine inflates a sample, judged from every entrant's samples against its own
/// fastest.
pub(crate) struct Interference(Vec<f64>);

impl Interference {
    pub(crate) fn of<'a>(entrants: impl Iterator<Item = &'a [f64]>) -> Self {
        let inflations = entrants.flat_map(|samples| {
            let best = fastest(samples);
            samples.iter().map(move |sample| sample / best).filter(|&factor| factor > 1.0)
        });
        Self(inflations.collect())
    }

    /// The chance that every one of `samples` was inflated by `factor` or more.
    pub(crate) fn chance(&self, factor: f64, samples: usize) -> f64 {
        let as_bad = self.0.iter().filter(|&&seen| seen >= factor).count();
        ((as_bad as f64 + 0.5) / (self.0.len() as f64 + 2.0)).powi(samples as i32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_outlier_moves_neither_the_median_nor_the_spread() {
        for last in [5.0, 500.0] {
            let samples = [3.0, 1.0, 2.0, 4.0, last];
            assert_eq!((median(&samples), spread(&samples)), (3.0, 1.4826));
        }
    }

    #[test]
    fn drift_that_both_entrants_share_leaves_no_doubt() {
        let rival: Vec<_> = (1..=10).map(f64::from).collect();
        let slower: Vec<_> = rival.iter().map(|sample| sample * 1.5).collect();
        let LogRatio { estimate, margin } = LogRatio::between(&slower, &rival);
        assert!((estimate.exp() - 1.5).abs() < 1e-9 && margin < 1e-9);
    }

    #[test]
    fn the_median_of_an_even_count_is_between_the_middle_two() {
        assert_eq!(median(&[4.0, 1.0, 2.0, 10.0]), 3.0);
        assert!(median(&[]).is_nan());
    }

    #[test]
    fn the_ratio_is_yuen_s_trimmed_mean_with_its_standard_error() {
        let samples = [-5.0, 0.1, 0.2, 0.3, 9.0].map(f64::exp);
        let LogRatio { estimate, margin } = LogRatio::between(&samples, &[1.0; 5]);
        // The outer two count as 0.1 and 0.3, so the squares add up to 0.04. Three are kept.
        let standard_error = (0.04f64 / (3.0 * 2.0)).sqrt();
        assert!((estimate - 0.2).abs() < 1e-9);
        assert!((margin - 3.5 * standard_error).abs() < 1e-9);
    }

    #[test]
    fn one_pair_leaves_a_factor_of_two_in_doubt() {
        assert_eq!(LogRatio::between(&[3.0], &[1.0, 1.0]).margin, 2f64.ln());
    }

    #[test]
    fn with_many_rounds_interference_in_most_of_them_does_not_count() {
        let disturbed = [1.0, 4.0, 4.0].repeat(PAIRS);
        assert_eq!(LogRatio::between(&disturbed, &[1.0; ROBUST_ROUNDS]).estimate, 0.0);
    }

    #[test]
    fn bad_luck_is_likelier_on_a_noisy_machine_and_with_fewer_samples() {
        let quiet = Interference::of([&[1.0, 1.01, 1.02][..]].into_iter());
        let noisy = Interference::of([&[1.0, 2.0, 3.0][..]].into_iter());
        assert_eq!((quiet.chance(1.5, 1), noisy.chance(1.5, 1)), (0.125, 0.625));
        assert_eq!(noisy.chance(1.5, 2), 0.625 * 0.625);
    }
}
