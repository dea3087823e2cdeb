//! What the Gaussian process believes about a pool of candidates, given its training points.
//!
//! For each candidate it keeps L⁻¹k, where L is the Cholesky factor and k is the candidate's
//! covariance with each training point. One more training point then adds one entry to each, so a
//! step costs the pool's size times the number of training points.

use std::collections::HashSet;
use std::f64::consts::{PI, SQRT_2};
use std::ops::Range;

use super::cholesky::Cholesky;
use super::covariance::Covariance;
use super::features::{Column, Levels};

/// Candidates are worked on in runs of this many, which stay in the processor's cache.
const RUN: usize = 512;

#[derive(Debug)]
pub(super) struct Posterior {
    covariance: Covariance,
    factor: Cholesky,
    /// For each training point, its [`Covariance::factors`].
    training: Vec<Vec<Vec<f32>>>,
    /// The number in the grid of each candidate.
    candidates: Vec<usize>,
    known: HashSet<usize>,
    /// For each column, the level of each candidate.
    levels: Vec<Vec<u16>>,
    /// For each training point, its entry of L⁻¹k for each candidate.
    projections: Vec<Vec<f32>>,
    /// For each candidate, the variance that the training points leave unexplained.
    variances: Vec<f32>,
}

impl Posterior {
    pub(super) fn new(covariance: Covariance, column_count: usize) -> Self {
        Self {
            covariance,
            factor: Cholesky::default(),
            training: Vec::new(),
            candidates: Vec::new(),
            known: HashSet::new(),
            levels: vec![Vec::new(); column_count],
            projections: Vec::new(),
            variances: Vec::new(),
        }
    }

    pub(super) fn candidate_count(&self) -> usize {
        self.candidates.len()
    }

    pub(super) fn has_candidate(&self, index: usize) -> bool {
        self.known.contains(&index)
    }

    pub(super) fn add_training_point(&mut self, columns: &[Column], point: &Levels) {
        let covariance_with = |factors: &Vec<Vec<f32>>| -> f64 {
            let each = factors.iter().zip(point).map(|(column, &level)| column[usize::from(level)]);
            each.map(f64::from).product()
        };
        let covariances: Vec<_> = self.training.iter().map(covariance_with).collect();
        self.factor.push(&covariances, self.covariance.variance());
        self.training.push(self.covariance.factors(columns, point));
        self.projections.push(vec![1.0; self.candidates.len()]);
        self.project(self.training.len() - 1, 0..self.candidates.len());
    }

    /// Each comes with its number in the grid. Those that are already in the pool are passed over.
    pub(super) fn add_candidates(&mut self, new: impl IntoIterator<Item = (usize, Levels)>) {
        let start = self.candidates.len();
        for (index, levels) in new {
            if self.known.insert(index) {
                self.candidates.push(index);
                for (column, level) in self.levels.iter_mut().zip(levels) {
                    column.push(level);
                }
            }
        }
        let end = self.candidates.len();
        self.variances.resize(end, 1.0);
        for projection in &mut self.projections {
            projection.resize(end, 1.0);
        }
        self.project(0, start..end);
    }

    /// Works out the projections of `candidates` on the training points from `first_point` on.
    /// Each must hold 1 beforehand.
    fn project(&mut self, first_point: usize, candidates: Range<usize>) {
        for start in candidates.clone().step_by(RUN) {
            let run = start..candidates.end.min(start + RUN);
            for point in first_point..self.training.len() {
                let (earlier, later) = self.projections.split_at_mut(point);
                let projection = &mut later[0][run.clone()];
                for (factors, levels) in self.training[point].iter().zip(&self.levels) {
                    for (entry, &level) in projection.iter_mut().zip(&levels[run.clone()]) {
                        *entry *= factors[usize::from(level)];
                    }
                }
                let row = &self.factor.rows[point];
                add_weighted(projection, earlier, run.start, |other| -row[other] as f32);
                for (entry, variance) in projection.iter_mut().zip(&mut self.variances[run.clone()])
                {
                    *entry /= row[point] as f32;
                    *variance -= *entry * *entry;
                }
            }
        }
    }

    /// Each candidate that `is_open`, with the improvement on the lowest target that it is expected
    /// to bring. `targets` has one entry for each training point, which is `None` while it is
    /// being tried.
    pub(super) fn expected_improvements(
        &self,
        targets: &[Option<f64>],
        is_open: impl Fn(usize) -> bool,
    ) -> Vec<(usize, f64)> {
        let mut means = vec![0.0f32; self.candidates.len()];
        let weights = self.factor.solve(targets.iter().copied());
        add_weighted(&mut means, &self.projections, 0, |point| weights[point] as f32);
        let best = targets.iter().flatten().copied().fold(f64::INFINITY, f64::min);
        let mut improvements = Vec::with_capacity(self.candidates.len());
        for (position, &index) in self.candidates.iter().enumerate() {
            if is_open(index) {
                let deviation = f64::from(self.variances[position]).max(1e-9).sqrt();
                let lead = best - f64::from(means[position]);
                improvements.push((index, expected_improvement(lead, deviation)));
            }
        }
        improvements
    }
}

/// The mean of max(0, x), where x is normal with the mean `lead` and this standard deviation.
fn expected_improvement(lead: f64, deviation: f64) -> f64 {
    let z = lead / deviation;
    let chance = 0.5 * libm::erfc(-z / SQRT_2);
    let density = (-0.5 * z * z).exp() / (2.0 * PI).sqrt();
    lead * chance + deviation * density
}

/// Adds each of `rows`, from its entry at `start` on and times its weight, to `target`.
fn add_weighted(
    target: &mut [f32],
    rows: &[Vec<f32>],
    start: usize,
    weight: impl Fn(usize) -> f32,
) {
    let length = target.len();
    // Taking four rows at a time quarters the loads and stores of the target, which is most of a
    // step's work.
    let (fours, rest) = rows.as_chunks::<4>();
    for (index, four) in fours.iter().enumerate() {
        let [a, b, c, d] = four.each_ref().map(|row| &row[start..][..length]);
        let weights: [f32; 4] = std::array::from_fn(|offset| weight(4 * index + offset));
        for at in 0..length {
            target[at] +=
                weights[0] * a[at] + weights[1] * b[at] + weights[2] * c[at] + weights[3] * d[at];
        }
    }
    for (offset, row) in rest.iter().enumerate() {
        let weight = weight(4 * fours.len() + offset);
        for (entry, source) in target.iter_mut().zip(&row[start..]) {
            *entry += weight * source;
        }
    }
}
