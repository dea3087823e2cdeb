//! The configurations near a good one, which a random sample of a huge grid would miss.

use crate::Grid;

/// How many places a value may move along its list.
const REACH: usize = 16;
/// Restrictions often tie parameters together, so that none can change alone. This many changes
/// of two or three at once are therefore drawn too.
const JOINT_CHANGES: usize = 150;

pub(super) fn neighbours(grid: &Grid, index: usize, random: &mut fastrand::Rng) -> Vec<usize> {
    let radices = &grid.layout().radices;
    let digits: Vec<_> = (0..radices.len()).map(|dimension| grid.digit(index, dimension)).collect();
    let within = |dimension: usize, reach: usize| {
        digits[dimension].saturating_sub(reach)
            ..radices[dimension].min(digits[dimension] + reach + 1)
    };

    let mut found = Vec::new();
    for dimension in 0..digits.len() {
        let mut changed = digits.clone();
        for digit in within(dimension, REACH) {
            changed[dimension] = digit;
            found.extend(grid.index_of_digits(&changed));
        }
    }
    for _ in 0..JOINT_CHANGES {
        let mut changed = digits.clone();
        for _ in 0..random.usize(2..=3) {
            let dimension = random.usize(..digits.len());
            changed[dimension] = random.usize(within(dimension, 2));
        }
        found.extend(grid.index_of_digits(&changed));
    }
    found
}
