//! The numbers of a grid in a random order.

/// A Fisher-Yates shuffle that makes one swap for each number that is asked for.
#[derive(Debug)]
pub(super) struct Shuffle {
    /// Those that have not been given out. A grid is small enough for 32 bits.
    remaining: Vec<u32>,
    random: fastrand::Rng,
}

impl Shuffle {
    pub(super) fn new(length: usize, seed: u64) -> Self {
        Self { remaining: (0..length as u32).collect(), random: fastrand::Rng::with_seed(seed) }
    }
}

impl Iterator for Shuffle {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        if self.remaining.is_empty() {
            return None;
        }
        let position = self.random.u32(..self.remaining.len() as u32);
        Some(self.remaining.swap_remove(position as usize) as usize)
    }
}
