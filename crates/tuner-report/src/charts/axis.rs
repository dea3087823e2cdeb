//! An axis with ticks at round numbers, or at the middle of each of some categories.

use std::ops::Range;

use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};
use plotters::coord::types::RangedCoordf64;

/// Values that span this factor are drawn on a logarithmic axis.
const WIDE: f64 = 8.0;
const MOST_TICKS: usize = 7;
const MOST_CATEGORY_TICKS: usize = 24;

#[derive(Clone)]
pub(super) struct ChartAxis {
    pub start: f64,
    pub end: f64,
    is_log: bool,
    ticks: Vec<f64>,
}

impl ChartAxis {
    pub(super) fn linear(start: f64, end: f64) -> Self {
        let ticks = RangedCoordf64::from(start..end).key_points(MOST_TICKS);
        Self { start, end, is_log: false, ticks }
    }

    /// From 0 up to `most`, with ticks only at whole numbers.
    pub(super) fn counting(most: f64) -> Self {
        let mut axis = Self::linear(0.0, most);
        axis.ticks.retain(|tick| tick.fract() == 0.0);
        axis
    }

    /// An axis with some room around `values`, which are above 0.
    pub(super) fn around(values: impl Iterator<Item = f64> + Clone) -> Self {
        let (least, most) = (values.clone().fold(f64::MAX, f64::min), values.fold(0.0, f64::max));
        if most < least * WIDE {
            let room = ((most - least) * 0.08).max(most * 0.01);
            return Self::linear((least - room).max(0.0), most + room);
        }
        let (start, end) = (least / 1.25, most * 1.25);
        let decades = start.log10().floor() as i32..=end.log10().ceil() as i32;
        let steps: &[f64] = if end / start > 300.0 { &[1.0] } else { &[1.0, 2.0, 5.0] };
        let round =
            decades.flat_map(|decade| steps.iter().map(move |step| step * 10f64.powi(decade)));
        let ticks = round.filter(|tick| (start..=end).contains(tick)).collect();
        Self { start, end, is_log: true, ticks }
    }

    /// Category `n` lies around the value `n`.
    pub(super) fn categories(count: usize) -> Self {
        let labelled = (0..count).step_by(count.div_ceil(MOST_CATEGORY_TICKS).max(1));
        let ticks = labelled.map(|index| index as f64).collect();
        Self { start: -0.5, end: count as f64 - 0.5, is_log: false, ticks }
    }

    pub(super) fn with_ticks(self, ticks: Vec<f64>) -> Self {
        let step = ticks.len().div_ceil(MOST_TICKS + 2).max(1);
        Self { ticks: ticks.into_iter().step_by(step).collect(), ..self }
    }

    pub(super) fn reversed(self) -> Self {
        Self { start: self.end, end: self.start, ..self }
    }
}

impl Ranged for ChartAxis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (first, last): (i32, i32)) -> i32 {
        let scale = |value: f64| if self.is_log { value.ln() } else { value };
        let share = (scale(*value) - scale(self.start)) / (scale(self.end) - scale(self.start));
        first + (f64::from(last - first) * share.clamp(0.0, 1.0)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() { Vec::new() } else { self.ticks.clone() }
    }

    fn range(&self) -> Range<f64> {
        self.start..self.end
    }
}
