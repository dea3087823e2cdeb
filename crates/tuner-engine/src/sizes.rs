//! Which workgroup sizes to try where a space lists none, and in what order.

use hwid_core::WorkgroupSize;

use crate::{Brief, Error, ErrorKind, Setup};

const MOST_IN_ONE_DIMENSION: usize = 16;
const MOST: usize = 32;
/// No device has a longer axis, and a wild limit must not cost time.
const LONGEST_AXIS: u32 = 1 << 14;

/// The sizes that suit the device and the problem, from the likeliest to win. There are none if the
/// space does not leave the choice to the tuner.
pub(crate) fn generate(brief: &Brief, setup: &Setup) -> Vec<WorkgroupSize> {
    if !brief.space.searches_size() || brief.space.listed_sizes().is_some() {
        return Vec::new();
    }
    if let Some(required) = setup.required_size {
        return vec![required];
    }
    let items = work_items(brief);
    let dimensions = items.iter().filter(|&&count| count > 1).count().max(1);
    let max_invocations = u64::from(brief.limits.max_invocations);
    let [xs, ys, zs] =
        std::array::from_fn(|axis| axis_lengths(brief, axis, items[axis], dimensions));
    let mut sizes = Vec::new();
    for &x in &xs {
        for &y in &ys {
            for &z in &zs {
                // The lengths rise, so the rest are too large as well.
                if u64::from(x * y) * u64::from(z) > max_invocations {
                    break;
                }
                sizes.extend(WorkgroupSize::new([x, y, z]));
            }
        }
    }
    sizes.retain(|&size| brief.allows_size(setup, size));

    let subgroup = u64::from(setup.subgroup_size.unwrap_or(32).max(1));
    let fewest = fewest_invocations_worth_trying(&sizes, subgroup);
    sizes.retain(|size| size.invocations() >= fewest);
    sizes.sort_by(|&a, &b| {
        unlikeliness(a, dimensions, subgroup).total_cmp(&unlikeliness(b, dimensions, subgroup))
    });
    sizes.truncate(if dimensions == 1 { MOST_IN_ONE_DIMENSION } else { MOST });
    sizes
}

pub(crate) fn none_fits(Brief { space, limits, subject, .. }: &Brief) -> Error {
    let items = space.fixed_invocations().or(space.fixed_size());
    let work = items.map_or("its work items".into(), |items| format!("{items:?} work items"));
    let restricted = if space.has_restrictions() { "the restrictions and " } else { "" };
    let cause = format!(
        "no workgroup size covers {work} within {restricted}the device's limits of {} invocations \
         and {} workgroups an axis",
        limits.max_invocations,
        limits.max_grid().into_iter().min().unwrap_or_default()
    );
    Error::new(ErrorKind::NothingWorked, subject, cause)
}

/// A workgroup far below a subgroup only wastes lanes. Where even the largest of `sizes` is small,
/// the bound comes down with it, so that several are left to choose from.
fn fewest_invocations_worth_trying(sizes: &[WorkgroupSize], subgroup: u64) -> u64 {
    let usual = subgroup.min(16);
    let largest = sizes.iter().map(|size| size.invocations()).max().unwrap_or(0);
    usual.min(largest / 16)
}

/// The most invocations that each axis can need. An axis whose length is not known beforehand is
/// taken to be as long as any workgroup.
fn work_items(brief: &Brief) -> [u32; 3] {
    let known = brief.space.fixed_invocations().or(brief.space.fixed_size());
    let dimensions = brief.space.dimensions().max(1);
    known.unwrap_or(std::array::from_fn(|axis| if axis < dimensions { LONGEST_AXIS } else { 1 }))
}

/// The lengths worth trying along one axis, in ascending order.
fn axis_lengths(brief: &Brief, axis: usize, items: u32, dimensions: usize) -> Vec<u32> {
    let longest = brief.limits.max_size[axis].min(LONGEST_AXIS);
    let is_usual = |length: u32| {
        length.is_power_of_two() || (dimensions == 1 && matches!(length, 96 | 192 | 384 | 768))
    };
    // An unguarded kernel may have nothing but divisors to choose from.
    let is_divisor_needed = |length: u32| items.is_multiple_of(length) && !brief.is_guarded;
    let default = brief.space.default_size().or(brief.space.preferred_size());
    let is_default = |length: u32| default.is_some_and(|size| size.get()[axis] == length);
    (1..=longest)
        .filter(|&n| (is_usual(n) && n / 2 < items) || is_divisor_needed(n) || is_default(n))
        .collect()
}

/// A prior from what wins on most devices: about 256 invocations, in whole subgroups, longest along
/// x.
fn unlikeliness(size: WorkgroupSize, dimensions: usize, subgroup: u64) -> f64 {
    let [x, y, z] = size.get().map(|length| f64::from(length).log2());
    let total = x + y + z;
    let lopsidedness = match dimensions {
        1 => 0.0,
        2 => (x.max(y.min(z)) - total * 0.6).abs(),
        _ => (x - total * 0.5).abs() + (y - z).abs() / 2.0,
    };
    let is_ragged = !size.invocations().is_multiple_of(subgroup);
    let is_unusual = !size.invocations().is_power_of_two();
    (total - 8.0).abs() * 0.6
        + lopsidedness * 0.35
        + f64::from(is_ragged) * 1.5
        + f64::from(is_unusual) * 0.75
}
