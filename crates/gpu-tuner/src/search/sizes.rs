//! Which workgroup sizes to try where a job lists none, and in what order.

use tuner_cache::WorkgroupSize;

use crate::{Job, Runner, Setup};

const MOST_IN_ONE_DIMENSION: usize = 16;
const MOST: usize = 32;
/// No device has a longer axis, and a wild limit must not cost time.
const LONGEST_AXIS: u32 = 1 << 14;

/// The sizes that suit the device and the problem, from the likeliest to win. There are none if the
/// space does not leave the choice to the tuner.
pub(super) fn generate<R: Runner>(job: &Job<R>, setup: &Setup) -> Vec<WorkgroupSize> {
    if !job.space.searches_size() || job.space.listed_sizes().is_some() {
        return Vec::new();
    }
    if let Some(required) = setup.required_size {
        return vec![required];
    }
    let items = work_items(job);
    let dimensions = items.iter().filter(|&&count| count > 1).count().max(1);
    let max_invocations = u64::from(job.query.limits().max_invocations);
    let [xs, ys, zs] = std::array::from_fn(|axis| axis_lengths(job, axis, items[axis], dimensions));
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
    sizes.retain(|&size| job.allows_size(setup, size));

    let subgroup = u64::from(setup.subgroup_size.unwrap_or(32).max(1));
    let fewest = fewest_invocations_worth_trying(&sizes, subgroup);
    sizes.retain(|size| size.invocations() >= fewest);
    sizes.sort_by(|&a, &b| {
        unlikeliness(a, dimensions, subgroup).total_cmp(&unlikeliness(b, dimensions, subgroup))
    });
    sizes.truncate(if dimensions == 1 { MOST_IN_ONE_DIMENSION } else { MOST });
    sizes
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
fn work_items<R>(job: &Job<R>) -> [u32; 3] {
    let known = job.space.fixed_invocations().or(job.space.fixed_size());
    let dimensions = job.space.dimensions().max(1);
    known.unwrap_or(std::array::from_fn(|axis| if axis < dimensions { LONGEST_AXIS } else { 1 }))
}

/// The lengths worth trying along one axis, in ascending order.
fn axis_lengths<R>(job: &Job<R>, axis: usize, items: u32, dimensions: usize) -> Vec<u32> {
    let longest = job.query.limits().max_size[axis].min(LONGEST_AXIS);
    let is_usual = |length: u32| {
        length.is_power_of_two() || (dimensions == 1 && matches!(length, 96 | 192 | 384 | 768))
    };
    // An unguarded kernel may have nothing but divisors to choose from.
    let is_divisor_needed = |length: u32| items.is_multiple_of(length) && job.query.is_unguarded();
    let default = job.space.default_size().or(job.space.preferred_size());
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
