//! How much each parameter matters.

use std::collections::{BTreeMap, BTreeSet};

use tuner_spec::Report;

use crate::factors::{Factor, timed};

/// Fitting one parameter at a time settles in about so many passes.
const PASSES: usize = 20;

/// Each parameter that varies among the trials, with its share of the differences in their times.
/// The largest comes first. It is empty if the trials are too few to tell. The shares add up to at
/// most 1.
///
/// If the whole space was tried, a share is how much the logarithm of the time varies while all other
/// parameters stay the same. That includes what a parameter does only together with another.
///
/// Otherwise that logarithm is fitted as a sum of one effect for each parameter's value, and a share
/// is how much worse the fit gets without the parameter, beyond what chance would give. So a parameter
/// gets no credit for merely having been tried together with one that matters.
pub fn importance(report: &Report) -> Vec<(String, f64)> {
    let factors = Factor::all_of(report);
    let times: Vec<_> = timed(report).map(|(_, time)| time.ln()).collect();
    let levels_of = |factor: &Factor| {
        timed(report).map(|(trial, _)| factor.level_of(trial).unwrap_or(0)).collect()
    };
    let columns: Vec<Vec<usize>> = factors.iter().map(levels_of).collect();
    let columns: Vec<_> = columns.iter().map(Vec::as_slice).collect();
    if unexplained(&times, &[]) == 0.0 || columns.is_empty() {
        return Vec::new();
    }

    let mut shares = None;
    if report.space.is_some_and(|space| report.trials.len() as u64 >= space) {
        shares = total_effects(&times, &columns, timing_noise(report));
    }
    let shares = shares.or_else(|| own_effects(&times, &columns)).unwrap_or_default();
    // What two parameters do together counts for both, so there can seem to be more than there is.
    let sum = shares.iter().sum::<f64>().max(1.0);
    let mut named: Vec<_> =
        factors.into_iter().zip(shares).map(|(factor, share)| (factor.name, share / sum)).collect();
    named.sort_by(|a, b| b.1.total_cmp(&a.1));
    named
}

/// The variance that noise gives the logarithm of one sample, by the median finalist.
fn timing_noise(report: &Report) -> f64 {
    let mut variances = Vec::new();
    for candidate in &report.candidates {
        if let (Some(spread), Some(median)) = (candidate.spread(), candidate.median()) {
            variances.push((spread / median).powi(2));
        }
    }
    variances.sort_by(f64::total_cmp);
    variances.get(variances.len() / 2).copied().unwrap_or(0.0)
}

/// It is `None` if a parameter never changes alone, because restrictions tie it to others.
fn total_effects(times: &[f64], columns: &[&[usize]], noise: f64) -> Option<Vec<f64>> {
    let variance = unexplained(times, &[]) / (times.len() - 1) as f64;
    let mut shares = Vec::new();
    for index in 0..columns.len() {
        // Trials with the same values of all other parameters form one group.
        let (others, mut numbers) = (without(columns, index), BTreeMap::new());
        let group_of = |trial: usize| {
            let values: Vec<_> = others.iter().map(|column| column[trial]).collect();
            let next = numbers.len();
            *numbers.entry(values).or_insert(next)
        };
        let groups: Vec<_> = (0..times.len()).map(group_of).collect();
        let changes = times.len() - numbers.len();
        if changes == 0 {
            return None;
        }
        let within_groups = unexplained(times, &[&groups]) / changes as f64;
        shares.push((within_groups - noise).max(0.0) / variance);
    }
    Some(shares)
}

/// It is `None` if the trials are too few to tell the parameters apart.
fn own_effects(times: &[f64], columns: &[&[usize]]) -> Option<Vec<f64>> {
    let (total, with_all) = (unexplained(times, &[]), unexplained(times, columns));
    let effects = columns.iter().map(|column| freedom(column)).sum::<usize>();
    let spare_trials = times.len().saturating_sub(1 + effects);
    // One parameter with a trial for each value explains everything, and needs no spare trial.
    if spare_trials == 0 && columns.len() > 1 {
        return None;
    }
    let noise = with_all / spare_trials.max(1) as f64;
    let mut shares = Vec::new();
    for (index, column) in columns.iter().enumerate() {
        let gain = unexplained(times, &without(columns, index)) - with_all;
        shares.push((gain - noise * freedom(column) as f64).max(0.0) / total);
    }
    Some(shares)
}

fn without<'a>(columns: &[&'a [usize]], index: usize) -> Vec<&'a [usize]> {
    [&columns[..index], &columns[index + 1..]].concat()
}

/// How many effects a parameter with these levels adds to the fit.
fn freedom(levels: &[usize]) -> usize {
    levels.iter().collect::<BTreeSet<_>>().len().saturating_sub(1)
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
