use tuner_cache::WorkgroupSize;

/// The global and local sizes of one launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NdRange {
    /// The work items, if the driver chooses the size.
    pub(crate) groups: [u32; 3],
    pub(crate) size: Option<WorkgroupSize>,
    pub(crate) dimensions: usize,
}

impl NdRange {
    /// So many workgroups of `size`. The kernel sees at least `dimensions` axes, and any further one
    /// that has more than one work item.
    pub(crate) fn of_groups(groups: [u32; 3], size: WorkgroupSize, dimensions: usize) -> Self {
        Self::new(groups, Some(size), dimensions)
    }

    /// So many work items, in workgroups of the driver's choice. Only OpenCL has that.
    pub(crate) fn automatic(items: [u32; 3], dimensions: usize) -> Self {
        Self::new(items, None, dimensions)
    }

    fn new(groups: [u32; 3], size: Option<WorkgroupSize>, dimensions: usize) -> Self {
        let lengths = size.unwrap_or(WorkgroupSize::ONE).get();
        let last_used = (0..3).rfind(|&axis| groups[axis] > 1 || lengths[axis] > 1).unwrap_or(0);
        Self { groups, size, dimensions: dimensions.clamp(last_used + 1, 3) }
    }

    /// The size of one workgroup. `None` if the driver chooses it.
    pub(crate) fn size(self) -> Option<WorkgroupSize> {
        self.size
    }
}
