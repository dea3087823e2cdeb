//! Problems that nobody tunes, and at which kernels go wrong: the smallest, odd and prime ones, and one
//! past the largest.
//!
//! A kernel that is not guarded can be launched only at multiples of its tile. Its awkward problems are
//! then the smallest, odd and prime multiples.

use std::collections::BTreeMap;

use hwid_core::{ParamValue, Params};

/// Few tiles are wider, so a figure of the launch is tried up to here at least.
const WIDE_TILE: i64 = 256;
const PRIMES: [i64; 7] = [251, 127, 61, 31, 13, 7, 5];
/// The prime at which all figures are tried together. Their product must stay small.
const MODEST_PRIME: i64 = 31;
/// How many values are looked through for one that can be used.
const LONGEST_WALK: i64 = 1 << 16;
/// How many of those may turn out to have no right result, each of which takes a reading of the spec.
const MOST_REFUSALS: usize = 32;

/// Makes the awkward problems of one configuration.
pub(super) struct Walker<'a> {
    pub can_launch: &'a dyn Fn(&Params) -> bool,
    /// Whether anything can say what is right at a problem.
    pub can_judge: &'a mut dyn FnMut(&Params) -> bool,
    /// The whole numbers that the spec varies, each with whether the launch depends on it.
    pub figures: &'a [(String, bool)],
}

/// The awkward values of one figure.
struct AwkwardValues {
    /// The smallest, a small odd one and a modest prime one, which are tried in all figures at once.
    small: [i64; 3],
    /// A larger prime and one past the largest, which are tried one figure at a time.
    large: [Option<i64>; 2],
}

impl Walker<'_> {
    /// `tuned` are the problems at which the configuration has been right.
    pub(super) fn problems<'p>(&mut self, tuned: impl Iterator<Item = &'p Params>) -> Vec<Params> {
        // A text or a boolean may choose other code, so each combination of those has its own.
        let mut by_labels = BTreeMap::<Vec<_>, Vec<_>>::new();
        for problem in tuned {
            let values = problem.iter().map(|(_, value)| value);
            let labels =
                values.filter(|each| matches!(each, ParamValue::Text(_) | ParamValue::Bool(_)));
            by_labels.entry(labels.collect()).or_default().push(problem);
        }
        by_labels.values().flat_map(|tuned| self.around(tuned)).collect()
    }

    fn around(&mut self, tuned: &[&Params]) -> Vec<Params> {
        let figures = self.figures;
        let volume = |problem: &Params| -> f64 {
            figures.iter().filter_map(|(name, _)| problem.float(name)).product()
        };
        let smallest = tuned.iter().copied().min_by(|a, b| volume(a).total_cmp(&volume(b)));
        let Some(base) = smallest else { return Vec::new() };

        let (mut problems, mut small) = (Vec::new(), [base.clone(), base.clone(), base.clone()]);
        for (name, is_in_launch) in figures {
            let largest = tuned.iter().filter_map(|problem| problem.integer(name)).max();
            let Some(values) = self.values(base, name, largest.unwrap_or(1), *is_in_launch) else {
                continue;
            };
            problems
                .extend(values.large.into_iter().flatten().map(|at| base.clone().with(name, at)));
            for (together, value) in small.iter_mut().zip(values.small) {
                let joined = together.clone().with(name, value);
                if (self.can_launch)(&joined) && (self.can_judge)(&joined) {
                    *together = joined;
                } else {
                    problems.push(base.clone().with(name, value));
                }
            }
        }
        problems.extend(small);
        problems.retain(|problem| !tuned.contains(&problem));
        problems
    }

    fn values(
        &mut self,
        base: &Params,
        figure: &str,
        largest: i64,
        is_in_launch: bool,
    ) -> Option<AwkwardValues> {
        // Any other figure, such as a filter's radius, may be dear far beyond its tuned values.
        let reach = match is_in_launch {
            true => largest.max(WIDE_TILE),
            false => largest.max(largest.saturating_mul(2).min(WIDE_TILE)),
        };
        let mut from = |least: i64| self.first_usable(base, figure, least);
        let first = from(1).or(base.integer(figure))?;
        let step = from(first.saturating_add(1))? - first;
        let nth = |count: i64| first.saturating_add(step.saturating_mul(count - 1));
        let prime = PRIMES.into_iter().find(|&prime| nth(prime) <= reach).unwrap_or(3);

        let odd = from(nth(3)).unwrap_or(first + step);
        let modest = from(nth(prime.min(MODEST_PRIME))).unwrap_or(odd);
        let large_prime = if prime > MODEST_PRIME { from(nth(prime)) } else { None };
        let large = [large_prime, from(reach.saturating_add(1))];
        Some(AwkwardValues { small: [first, odd, modest], large })
    }

    fn first_usable(&mut self, base: &Params, figure: &str, least: i64) -> Option<i64> {
        let problems = (least..least.saturating_add(LONGEST_WALK))
            .map(|value| (value, base.clone().with(figure, value)));
        let mut launchable =
            problems.filter(|(_, each)| (self.can_launch)(each)).take(MOST_REFUSALS);
        launchable.find(|(_, problem)| (self.can_judge)(problem)).map(|(value, _)| value)
    }
}

#[cfg(test)]
mod tests {
    use super::{Params, Walker};

    /// The values of `n` at which a kernel of this `tile` is tried, if its default has `default_tile`.
    fn awkward(tile: i64, default_tile: i64, tuned: [i64; 2]) -> Vec<i64> {
        let n = |problem: &Params| problem.integer::<i64>("n").unwrap();
        let tuned = tuned.map(|n| Params::new().with("n", n));
        let mut walker = Walker {
            can_launch: &|problem| n(problem) % tile == 0,
            can_judge: &mut |problem| n(problem) % default_tile == 0,
            figures: &[("n".into(), true)],
        };
        let mut values: Vec<_> = walker.problems(tuned.iter()).iter().map(n).collect();
        values.sort_unstable();
        values
    }

    #[test]
    fn awkward_values_are_those_that_both_the_winner_and_the_default_can_take() {
        assert_eq!(awkward(1, 1, [8, 64]), [1, 3, 31, 251, 257]);
        assert_eq!(awkward(1, 1, [1, 4096]), [3, 31, 251, 4097]);
        let of_64 = [1, 3, 31, 61, 65].map(|multiple| multiple * 64);
        assert_eq!(awkward(64, 1, [1024, 4096]), of_64);
        assert_eq!(awkward(8, 64, [1024, 4096]), of_64);
    }
}
