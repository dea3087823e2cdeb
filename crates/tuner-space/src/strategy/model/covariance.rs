//! The model's covariance, and how its weights are fitted to the trials.
//!
//! Two configurations have the covariance exp(-Σ weight × distance). A large weight means that a
//! parameter matters, so that little is learned about one of its values from another.

use super::cholesky::{Cholesky, dot};
use super::features::{Column, DISTANCES, Levels};

/// Each weight has a log-normal prior with a σ of 1, centred on these values.
const USUAL_WEIGHTS: [f64; DISTANCES] = [0.3, 0.05, 0.1];
const USUAL_NOISE: f64 = 0.01;
/// How far a logarithm may move from the centre of its prior. This keeps the matrix well
/// conditioned.
const FURTHEST: f64 = 4.0;
const FITTING_STEPS: usize = 20;
/// A step costs the cube of the points. With more than these, earlier fits have brought the weights
/// close, so half of the steps are enough.
const MANY_POINTS: usize = 100;

#[derive(Clone, Debug)]
pub(super) struct Covariance {
    /// [`DISTANCES`] for each column, and last the variance of the noise.
    weights: Vec<f64>,
}

impl Covariance {
    pub(super) fn prior(column_count: usize) -> Self {
        let mut weights = USUAL_WEIGHTS.repeat(column_count);
        weights.push(USUAL_NOISE);
        Self { weights }
    }

    /// The variance of one trial: 1 for the kernel's own variation, and the noise.
    pub(super) fn variance(&self) -> f64 {
        1.0 + self.weights[self.weights.len() - 1]
    }

    /// For each column, the factor that each of its levels contributes to the covariance with
    /// `point`. A covariance is then a product of look-ups.
    pub(super) fn factors(&self, columns: &[Column], point: &Levels) -> Vec<Vec<f32>> {
        let mut factors = Vec::with_capacity(columns.len());
        for ((column, &own), weights) in
            columns.iter().zip(point).zip(self.weights.chunks(DISTANCES))
        {
            let factor = |level| (-dot(weights, &column.distances(own, level))).exp() as f32;
            factors.push((0..column.level_count() as u16).map(factor).collect());
        }
        factors
    }

    /// Moves the weights towards those that are most probable given the trials.
    ///
    /// The steps are Rprop's: each weight's step grows while its gradient keeps its sign, and
    /// shrinks when that flips. Only signs are used, so no step size has to suit every space.
    pub(super) fn fit(&mut self, columns: &[Column], points: &[&Levels], targets: &[f64]) {
        let distances = pairwise_distances(columns, points);
        let prior = Self::prior(columns.len());
        let mut steps = vec![0.3f64; self.weights.len()];
        let mut last_gradient = vec![0.0; self.weights.len()];
        let step_count = if points.len() > MANY_POINTS { FITTING_STEPS / 2 } else { FITTING_STEPS };
        for _ in 0..step_count {
            let gradient = self.likelihood_gradient(&distances, targets);
            for (index, weight) in self.weights.iter_mut().enumerate() {
                let from_centre = (*weight / prior.weights[index]).ln();
                let slope = gradient[index] - from_centre;
                if slope * last_gradient[index] > 0.0 {
                    steps[index] = (steps[index] * 1.2).min(1.0);
                } else if slope * last_gradient[index] < 0.0 {
                    steps[index] *= 0.5;
                }
                last_gradient[index] = slope;
                let moved = (from_centre + steps[index].copysign(slope)).clamp(-FURTHEST, FURTHEST);
                *weight = prior.weights[index] * moved.exp();
            }
        }
    }

    /// The gradient of the log likelihood, with respect to the logarithm of each weight.
    fn likelihood_gradient(&self, distances: &[Vec<Vec<f64>>], targets: &[f64]) -> Vec<f64> {
        let mut factor = Cholesky::default();
        let mut covariances: Vec<Vec<f64>> = Vec::new();
        for to_earlier in distances {
            let row: Vec<_> =
                to_earlier.iter().map(|pair| (-dot(pair, &self.weights)).exp()).collect();
            factor.push(&row, self.variance());
            covariances.push(row);
        }
        let inverse = factor.inverse();
        let mut alpha = vec![0.0; targets.len()];
        for (i, row) in inverse.iter().enumerate() {
            alpha[i] += row[i] * targets[i];
            for (j, entry) in row[..i].iter().enumerate() {
                alpha[i] += entry * targets[j];
                alpha[j] += entry * targets[i];
            }
        }

        // With K the covariance and α = K⁻¹y, the derivative is ½ tr((ααᵀ − K⁻¹) ∂K).
        let mut gradient = vec![0.0; self.weights.len()];
        let noise = self.weights.len() - 1;
        for (i, to_earlier) in distances.iter().enumerate() {
            gradient[noise] += 0.5 * (alpha[i] * alpha[i] - inverse[i][i]);
            for (j, pair) in to_earlier.iter().enumerate() {
                let pull = (alpha[i] * alpha[j] - inverse[i][j]) * covariances[i][j];
                for (entry, distance) in gradient.iter_mut().zip(pair) {
                    *entry -= pull * distance;
                }
            }
        }
        gradient.iter().zip(&self.weights).map(|(slope, weight)| slope * weight).collect()
    }
}

/// For each point and each point before it, their distances along every column.
fn pairwise_distances(columns: &[Column], points: &[&Levels]) -> Vec<Vec<Vec<f64>>> {
    let between = |a: &Levels, b: &Levels| -> Vec<f64> {
        let along = |(index, column): (usize, &Column)| column.distances(a[index], b[index]);
        columns.iter().enumerate().flat_map(along).collect()
    };
    let mut distances = Vec::new();
    for (index, point) in points.iter().enumerate() {
        distances.push(points[..index].iter().map(|earlier| between(point, earlier)).collect());
    }
    distances
}
