//! The sizes of a block that stand in where a plan gives none. CUDA's driver cannot choose one.

use hwid_core::{WorkgroupLimits, WorkgroupSize};

use crate::plan::Plan;

/// For one, two and three axes.
const USUAL: [[u32; 3]; 3] = [[256, 1, 1], [16, 16, 1], [8, 8, 4]];
/// What every GPU since 2010 allows.
pub(super) const ANY_GPU: WorkgroupLimits = WorkgroupLimits::new([1024, 1024, 64], 1024);

/// The first of the plan's `candidates`, or else what most kernels use.
pub(super) fn usual(plan: &Plan) -> WorkgroupSize {
    let space = &plan.space;
    if let Some(&first) = space.listed_sizes().and_then(<[_]>::first) {
        return first;
    }
    let size = WorkgroupSize::new(USUAL[space.dimensions().clamp(1, 3) - 1]);
    let bound = lowest_launch_bound(plan).unwrap_or(u32::MAX);
    WorkgroupLimits::new([u32::MAX; 3], bound).clamp(size.unwrap_or(WorkgroupSize::ONE))
}

fn lowest_launch_bound(plan: &Plan) -> Option<u32> {
    let tokens = plan.language().tokens(&plan.source.text);
    let bounds = tokens.windows(3).filter(|three| three[0] == "__launch_bounds__");
    bounds.filter_map(|three| three[2].parse().ok()).min()
}

/// Blocks of 32 to 1,024 threads, in powers of two along the axes that the plan has.
pub(super) fn common(plan: &Plan) -> Vec<WorkgroupSize> {
    let heights: &[u32] = if plan.space.dimensions() > 1 { &[1, 2, 4, 8, 16, 32] } else { &[1] };
    let mut sizes = Vec::new();
    for &height in heights {
        for threads in [32, 64, 128, 256, 512, 1024] {
            let width = threads / height;
            if width >= 8 {
                sizes.extend(WorkgroupSize::new([width, height, 1]));
            }
        }
    }
    sizes
}
