//! How far apart two configurations are.
//!
//! Each parameter with more than one value is a column, and so is each axis of a searched size.
//! Along a column there are three distances, each with a weight that the model learns.

use hwid_core::ParamValue;

use crate::Grid;

/// The distances along one column: the difference in rank, scaled to at most 1; whether the values
/// differ; and whether just one of them is a power of two.
pub(super) const DISTANCES: usize = 3;

/// A configuration as the level that it has in each column.
pub(super) type Levels = Vec<u16>;

#[derive(Debug)]
pub(super) struct Column {
    dimension: usize,
    /// The level of each digit of that dimension. Levels number the distinct values in order.
    level_of_digit: Vec<u16>,
    /// One for each level.
    is_power_of_two: Vec<bool>,
    /// Strings have no order, so any two of them are as far apart as can be.
    is_ordered: bool,
}

impl Column {
    /// `None` if the values are all the same.
    fn new(dimension: usize, values: &[ParamValue]) -> Option<Self> {
        let order = |a: &&ParamValue, b: &&ParamValue| {
            let number = |value: &ParamValue| value.as_f64().unwrap_or(f64::INFINITY);
            number(a).total_cmp(&number(b)).then(a.cmp(b))
        };
        let mut distinct: Vec<_> = values.iter().collect();
        distinct.sort_by(order);
        distinct.dedup();
        if distinct.len() < 2 {
            return None;
        }
        let level = |value| distinct.partition_point(|known| order(known, &value).is_lt()) as u16;
        let is_power_of_two = |value: &&ParamValue| matches!(value, ParamValue::Integer(integer) if *integer > 0 && integer.count_ones() == 1);
        Some(Self {
            dimension,
            level_of_digit: values.iter().map(level).collect(),
            is_power_of_two: distinct.iter().map(is_power_of_two).collect(),
            is_ordered: values.iter().all(|value| value.as_f64().is_some()),
        })
    }

    pub(super) fn level_count(&self) -> usize {
        self.is_power_of_two.len()
    }

    pub(super) fn distances(&self, a: u16, b: u16) -> [f64; DISTANCES] {
        let differ = f64::from(a != b);
        let in_rank = f64::from(a.abs_diff(b)) / (self.level_count() - 1) as f64;
        let in_kind = self.is_power_of_two[usize::from(a)] != self.is_power_of_two[usize::from(b)];
        [if self.is_ordered { in_rank } else { differ }, differ, f64::from(in_kind)]
    }
}

pub(super) fn columns(grid: &Grid) -> Vec<Column> {
    let params = &grid.space().params;
    let mut columns = Vec::new();
    for (dimension, param) in params.iter().enumerate() {
        columns.extend(Column::new(dimension, &param.values));
    }
    if let Some(sizes) = &grid.layout().sizes {
        for axis in 0..3 {
            let lengths: Vec<_> = sizes.iter().map(|size| size.get()[axis].into()).collect();
            columns.extend(Column::new(params.len(), &lengths));
        }
    }
    columns
}

pub(super) fn levels(grid: &Grid, columns: &[Column], index: usize) -> Levels {
    columns
        .iter()
        .map(|column| column.level_of_digit[grid.digit(index, column.dimension)])
        .collect()
}
