//! How large a small result is, which the default `atol` follows.

/// Results that are so many binary orders above the rest are markers, such as 1e9 for "unreached".
const MARKER_GAP: u64 = 10;
/// The rest must be at least one part in so many, or they are only near zero by chance.
const LEAST_SHARE: usize = 100;

/// Magnitudes, counted by their binary exponent.
pub(super) struct Scale(Vec<Magnitude>);

impl Default for Scale {
    fn default() -> Self {
        Self(vec![Magnitude::default(); 2 * f64::MAX_EXP as usize])
    }
}

#[derive(Clone, Copy, Default)]
struct Magnitude {
    count: usize,
    latest: f64,
}

impl Scale {
    pub(super) fn add(&mut self, result: f64) {
        let magnitude = result.abs();
        if !magnitude.is_normal() {
            return;
        }
        let order = &mut self.0[(magnitude.to_bits() >> (f64::MANTISSA_DIGITS - 1)) as usize];
        // A marker counts once, however much of the buffer it fills.
        if order.latest != magnitude {
            *order = Magnitude { count: order.count + 1, latest: magnitude };
        }
    }

    /// About the lower quartile, so that huge results do not excuse errors in the others.
    pub(super) fn small(&self) -> f64 {
        let mut left = self.count_without_markers() / 4;
        for order in &self.0 {
            match left.checked_sub(order.count) {
                Some(rest) => left = rest,
                None => return order.latest,
            }
        }
        0.0
    }

    fn count_without_markers(&self) -> usize {
        let total: usize = self.0.iter().map(|order| order.count).sum();
        let (mut below, mut previous) = (0, 0);
        for (exponent, order) in (0..).zip(&self.0).filter(|(_, order)| order.count > 0) {
            if exponent - previous > MARKER_GAP && below * LEAST_SHARE >= total {
                return below;
            }
            below += order.count;
            previous = exponent;
        }
        total
    }
}
