//! Which sizes to try, and in what order.

use tuner_cache::WorkgroupSize;

use crate::{Job, Setup};

const MOST_IN_ONE_DIMENSION: usize = 16;
const MOST: usize = 32;
const MOST_HINTS: usize = 5;
/// No device has a longer axis, and a wild limit must not cost time.
const LONGEST_AXIS: u32 = 1 << 14;

/// The hints, the default, then the rest from the likeliest. A size that the job lists but that
/// cannot run comes with the reason.
pub(crate) fn list(
    job: &Job,
    setup: &Setup,
    hints: &[WorkgroupSize],
) -> Vec<(WorkgroupSize, Option<String>)> {
    let hints = hints
        .iter()
        .copied()
        .filter(|&size| job.permits(size) && obstacle(job, setup, size).is_none());
    let rest = job.candidates.clone().unwrap_or_else(|| generate(job, setup));
    let mut sizes = Vec::new();
    for size in hints.take(MOST_HINTS).chain(job.default).chain(rest) {
        if sizes.iter().all(|(known, _)| *known != size) {
            sizes.push((size, obstacle(job, setup, size)));
        }
    }
    sizes
}

/// Why `size` cannot run this job.
pub(crate) fn obstacle(job: &Job, setup: &Setup, size: WorkgroupSize) -> Option<String> {
    let (device, items) = (job.query.limits(), job.query.items());
    let past = [("device", Some(device)), ("kernel", setup.limits)].into_iter().find_map(
        |(whose, limits)| {
            let limits = limits.filter(|limits| !limits.allows(size))?;
            Some(format!(
                "past the {whose}'s limits of {:?} and {} invocations",
                limits.max_size, limits.max_invocations
            ))
        },
    );
    past.or_else(|| {
        if !device.allows_dispatch(size, items) {
            Some(format!(
                "it needs {:?} workgroups, past the device's limit of {}",
                size.groups(items),
                device.max_groups
            ))
        } else if !job.query.accepts(size) {
            Some("it does not divide the work items, and the kernel is not guarded".into())
        } else if !(job.filter)(size)
            || setup.required_size.is_some_and(|required| required != size)
        {
            Some(
                "it breaks an axis that the kernel fixes or ties, or that `size` leaves out".into(),
            )
        } else {
            None
        }
    })
}

fn generate(job: &Job, setup: &Setup) -> Vec<WorkgroupSize> {
    if let Some(required) = setup.required_size {
        return vec![required];
    }
    let items = job.query.items();
    let dimensions = items.iter().filter(|&&count| count > 1).count().max(1);
    let max_invocations = job.query.limits().max_invocations;
    let [xs, ys, zs] = std::array::from_fn(|axis| axis_lengths(job, axis, dimensions));
    let mut sizes = Vec::new();
    for (&x, &y) in xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y))) {
        let within =
            zs.iter().take_while(|&&z| u64::from(x * y) * u64::from(z) <= max_invocations.into());
        sizes.extend(within.filter_map(|&z| WorkgroupSize::new([x, y, z])));
    }
    sizes.retain(|&size| obstacle(job, setup, size).is_none());
    // A workgroup far below a subgroup only wastes lanes, unless there is little else.
    let subgroup = u64::from(setup.subgroup_size.unwrap_or(32).max(1));
    let largest = sizes.iter().map(|size| size.invocations()).max().unwrap_or(0);
    sizes.retain(|size| size.invocations() >= subgroup.min(16).min(largest / 16));
    sizes.sort_by(|&a, &b| {
        unlikeliness(a, dimensions, subgroup).total_cmp(&unlikeliness(b, dimensions, subgroup))
    });
    sizes.truncate(if dimensions == 1 { MOST_IN_ONE_DIMENSION } else { MOST });
    sizes
}

/// The lengths worth trying along one axis, in ascending order.
fn axis_lengths(job: &Job, axis: usize, dimensions: usize) -> Vec<u32> {
    let items = job.query.items()[axis].max(1);
    let longest = job.query.limits().max_size[axis].min(LONGEST_AXIS);
    let is_usual = |length: u32| {
        length.is_power_of_two() || (dimensions == 1 && matches!(length, 96 | 192 | 384 | 768))
    };
    // An unguarded kernel may have nothing but divisors to choose from.
    let is_divisor_needed = |length: u32| items.is_multiple_of(length) && job.query.is_unguarded();
    let is_default = |length: u32| job.default.is_some_and(|size| size.get()[axis] == length);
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
