//! How much each parameter matters.

use tuner_spec::Report;

use crate::factors::{Factor, timed};

/// Fitting one parameter at a time settles in about so many passes.
const PASSES: usize = 20;

/// Each parameter that varies among the trials, with its share of the differences in their times.
/// The largest comes first. It is empty if the trials are too few to tell.
///
/// The logarithm of the time is fitted as a sum of one effect for each parameter's value. A share is
/// how much worse that fit gets without the parameter, beyond what chance would give. So a parameter
/// gets no credit for merely having been tried together with one that matters. The shares add up to
/// at most 1, and the rest is noise, or what parameters do only together.
pub fn importance(report: &Report) -> Vec<(String, f64)> {
    let factors = Factor::all_of(report);
    let times: Vec<_> = timed(report).map(|(_, time)| time.ln()).collect();
    let levels_of = |factor: &Factor| {
        timed(report).map(|(trial, _)| factor.level_of(trial).unwrap_or(0)).collect()
    };
    let columns: Vec<Vec<usize>> = factors.iter().map(levels_of).collect();
    let total = unexplained(&times, &[]);
    if total == 0.0 || columns.is_empty() {
        return Vec::new();
    }

    let all: Vec<_> = columns.iter().map(Vec::as_slice).collect();
    let with_all = unexplained(&times, &all);
    let spare_trials =
        times.len().saturating_sub(1 + all.iter().map(|column| freedom(column)).sum::<usize>());
    // One parameter with a trial for each value explains everything. Several cannot be told apart.
    if spare_trials == 0 && all.len() > 1 {
        return Vec::new();
    }
    let noise = with_all / spare_trials.max(1) as f64;
    let mut shares = Vec::new();
    for (index, factor) in factors.into_iter().enumerate() {
        let others = [&all[..index], &all[index + 1..]].concat();
        let gain = unexplained(&times, &others) - with_all - noise * freedom(all[index]) as f64;
        shares.push((factor.name, gain.max(0.0) / total));
    }
    // Parameters that offset each other can each seem to explain more than there is.
    let sum = shares.iter().map(|(_, share)| share).sum::<f64>().max(1.0);
    shares.iter_mut().for_each(|(_, share)| *share /= sum);
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    shares
}

/// How many effects a parameter with these levels adds to the fit.
fn freedom(levels: &[usize]) -> usize {
    levels.iter().collect::<std::collections::BTreeSet<_>>().len().saturating_sub(1)
}

/// The sum of squares that is left of `times` once an effect is fitted for each level of each column.
fn unexplained(times: &[f64], columns: &[&[usize]]) -> f64 {
    let mut rest = times.to_vec();
    subtract_means(&mut rest, &vec![0; times.len()]);
    for _ in 0..PASSES {
        for levels in columns {
            subtract_means(&mut rest, levels);
        }
    }
    rest.iter().map(|value| value * value).sum()
}

fn subtract_means(values: &mut [f64], levels: &[usize]) {
    let mut totals = vec![(0.0, 0.0); levels.iter().max().map_or(0, |last| last + 1)];
    for (value, &level) in values.iter().zip(levels) {
        totals[level].0 += value;
        totals[level].1 += 1.0;
    }
    for (value, &level) in values.iter_mut().zip(levels) {
        let (sum, count) = totals[level];
        *value -= sum / count;
    }
}
