//! The Cholesky factor of a covariance matrix, which grows by a row at a time.

/// Keeps rounding from making the matrix singular.
const SMALLEST_VARIANCE: f64 = 1e-6;

/// A lower triangular matrix L, such that L times its transpose is the covariance.
#[derive(Debug, Default)]
pub(super) struct Cholesky {
    /// Row `i` has `i + 1` entries.
    pub rows: Vec<Vec<f64>>,
}

/// The dot product, as far as both reach.
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let (a_chunks, a_rest) = a[..length].as_chunks::<4>();
    let (b_chunks, b_rest) = b[..length].as_chunks::<4>();
    // With a single sum, each addition would have to wait for the one before it.
    let mut sums = [0.0; 4];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..4 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    sums.iter().sum::<f64>() + rest
}

impl Cholesky {
    /// Adds a point, given its covariance with each earlier point and its own variance.
    pub(super) fn push(&mut self, covariances: &[f64], variance: f64) {
        let mut row = self.solve(covariances.iter().copied().map(Some));
        let unexplained = variance - dot(&row, &row);
        row.push(unexplained.max(SMALLEST_VARIANCE).sqrt());
        self.rows.push(row);
    }

    /// Solves L x = b by forward substitution.
    ///
    /// An entry of b that is `None` is taken to be just what the earlier entries predict, which
    /// makes its entry of x zero.
    pub(super) fn solve(&self, b: impl IntoIterator<Item = Option<f64>>) -> Vec<f64> {
        let mut x = Vec::with_capacity(self.rows.len() + 1);
        for (row, entry) in self.rows.iter().zip(b) {
            let solved = match entry {
                Some(entry) => (entry - dot(row, &x)) / row[x.len()],
                None => 0.0,
            };
            x.push(solved);
        }
        x
    }

    /// The inverse of the covariance. It is symmetric, so only its lower triangle is returned.
    pub(super) fn inverse(&self) -> Vec<Vec<f64>> {
        let triangle = || (1..=self.rows.len()).map(|length| vec![0.0; length]);
        let mut inverse: Vec<Vec<f64>> = triangle().collect();
        let mut inverse_factor: Vec<Vec<f64>> = Vec::new();
        for (row, mut solved) in self.rows.iter().zip(triangle()) {
            // This row of L's inverse follows from the rows above it.
            let diagonal = row.len() - 1;
            solved[diagonal] = 1.0 / row[diagonal];
            for (earlier, weight) in inverse_factor.iter().zip(row) {
                add_scaled(&mut solved, earlier, -weight / row[diagonal]);
            }
            // The covariance's inverse is the sum of each such row's outer product with itself.
            for (target, &weight) in inverse.iter_mut().zip(&solved) {
                add_scaled(target, &solved, weight);
            }
            inverse_factor.push(solved);
        }
        inverse
    }
}

/// Adds `factor` times `source` to `target`, as far as both reach.
fn add_scaled(target: &mut [f64], source: &[f64], factor: f64) {
    for (target, source) in target.iter_mut().zip(source) {
        *target += factor * source;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_inverse_times_the_matrix_is_the_identity() {
        let matrix = [[4.0, 2.0, 0.5], [2.0, 3.0, 1.0], [0.5, 1.0, 2.0]];
        let mut factor = Cholesky::default();
        for (index, row) in matrix.iter().enumerate() {
            factor.push(&row[..index], row[index]);
        }
        let lower = factor.inverse();
        for (i, row) in matrix.iter().enumerate() {
            for j in 0..3 {
                let column: Vec<_> = (0..3).map(|k: usize| lower[k.max(j)][k.min(j)]).collect();
                assert!((dot(row, &column) - f64::from(i == j)).abs() < 1e-12, "{i}, {j}");
            }
        }
    }
}
