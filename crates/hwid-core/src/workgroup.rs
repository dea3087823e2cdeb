use std::fmt;

use serde::{Deserialize, Serialize};

use crate::ParseError;

/// The invocations of one workgroup along x, y and z. No axis is 0.
///
/// Displays as `16×16×1`, and is stored as three numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "[u32; 3]", into = "[u32; 3]")]
#[doc(alias = "block size", alias = "blockDim", alias = "local size", alias = "local_work_size")]
#[doc(alias = "threadgroup size", alias = "numthreads")]
pub struct WorkgroupSize([u32; 3]);

impl WorkgroupSize {
    /// The most invocations that a size may have. Devices stop at a few thousand.
    pub const MAX_INVOCATIONS: u64 = 1 << 20;

    /// What expressions, specs and tables of trials call the three axes.
    #[doc(hidden)]
    pub const AXIS_NAMES: [&str; 3] = ["wg_x", "wg_y", "wg_z"];

    /// A single invocation.
    pub const ONE: Self = Self([1; 3]);

    /// `None` if an axis is 0, or the product is past [`Self::MAX_INVOCATIONS`].
    ///
    /// ```
    /// # use hwid_core::WorkgroupSize;
    /// const DEFAULT: WorkgroupSize = WorkgroupSize::new([64, 1, 1]).unwrap();
    /// ```
    pub const fn new(axes: [u32; 3]) -> Option<Self> {
        let invocations = Self(axes).invocations();
        if invocations == 0 || invocations > Self::MAX_INVOCATIONS {
            None
        } else {
            Some(Self(axes))
        }
    }

    /// The three axes.
    pub const fn get(self) -> [u32; 3] {
        self.0
    }

    /// The product of the axes.
    pub const fn invocations(self) -> u64 {
        (self.0[0] as u64 * self.0[1] as u64).saturating_mul(self.0[2] as u64)
    }

    /// How many workgroups along each axis cover `items`: the arguments of a dispatch.
    #[doc(alias = "grid size", alias = "gridDim")]
    pub fn groups(self, items: [u32; 3]) -> [u32; 3] {
        std::array::from_fn(|axis| items[axis].div_ceil(self.0[axis]))
    }

    /// Whether whole workgroups cover `items` with no invocation to spare.
    pub fn divides(self, items: [u32; 3]) -> bool {
        (0..3).all(|axis| items[axis].is_multiple_of(self.0[axis]))
    }
}

impl TryFrom<[u32; 3]> for WorkgroupSize {
    type Error = ParseError;

    fn try_from(axes: [u32; 3]) -> Result<Self, ParseError> {
        Self::new(axes).ok_or_else(|| {
            ParseError::new(&format!("{axes:?}"), "a workgroup size of 1 to 2^20 invocations")
        })
    }
}

impl From<WorkgroupSize> for [u32; 3] {
    fn from(size: WorkgroupSize) -> Self {
        size.0
    }
}

impl fmt::Display for WorkgroupSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.0;
        f.pad(&format!("{x}×{y}×{z}"))
    }
}

/// The largest workgroups that a device, or one kernel on it, can launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WorkgroupLimits {
    /// The most invocations along each axis, such as `[1024, 1024, 64]`.
    pub max_size: [u32; 3],
    /// The most invocations in all, such as `1024`.
    pub max_invocations: u32,
    /// The most workgroups along one axis of a dispatch, such as `65535`. `u32::MAX` if unlimited.
    pub max_groups: u32,
    /// The most bytes of workgroup memory, such as `16384`. `u32::MAX` if unlimited or unknown.
    #[serde(default = "unlimited")]
    #[doc(alias = "shared memory", alias = "local memory", alias = "LDS")]
    pub max_memory: u32,
    /// Lower bounds than `max_groups` for single axes, as CUDA has for y and z. See [`Self::max_grid`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    max_groups_by_axis: Option<[u32; 3]>,
}

fn unlimited() -> u32 {
    u32::MAX
}

impl WorkgroupLimits {
    /// What a wgpu device gets unless it asks for more.
    pub const WEBGPU: Self =
        Self::new([256, 256, 64], 256).with_max_groups(65535).with_max_memory(16384);

    /// No limits, for work that has no workgroups.
    pub const NONE: Self = Self::new([u32::MAX; 3], u32::MAX);

    /// Limits with no bound on the number of workgroups.
    pub const fn new(max_size: [u32; 3], max_invocations: u32) -> Self {
        Self {
            max_size,
            max_invocations,
            max_groups: u32::MAX,
            max_memory: u32::MAX,
            max_groups_by_axis: None,
        }
    }

    /// Bounds the workgroups along one axis of a dispatch.
    #[must_use]
    pub const fn with_max_groups(self, max_groups: u32) -> Self {
        Self { max_groups, ..self }
    }

    /// Bounds the workgroups along each axis of a dispatch by itself.
    #[must_use]
    pub fn with_max_grid(self, max_grid: [u32; 3]) -> Self {
        let max_groups = max_grid.into_iter().max().unwrap_or(0);
        Self { max_groups, max_groups_by_axis: Some(max_grid), ..self }
    }

    /// The most workgroups along x, y and z, such as `[2147483647, 65535, 65535]`.
    pub fn max_grid(&self) -> [u32; 3] {
        self.max_groups_by_axis.unwrap_or([u32::MAX; 3]).map(|own| own.min(self.max_groups))
    }

    /// The limit that a dispatch of so many workgroups is past, if any.
    #[doc(hidden)]
    pub fn exceeded_by_groups(&self, groups: [u32; 3]) -> Option<u32> {
        for (count, limit) in groups.into_iter().zip(self.max_grid()) {
            if count > limit {
                return Some(limit);
            }
        }
        None
    }

    /// Bounds the bytes of workgroup memory.
    #[must_use]
    pub const fn with_max_memory(self, max_memory: u32) -> Self {
        Self { max_memory, ..self }
    }

    /// Whether one workgroup of `size` is within the limits.
    pub fn allows(&self, size: WorkgroupSize) -> bool {
        size.invocations() <= self.max_invocations.into()
            && (0..3).all(|axis| size.0[axis] <= self.max_size[axis])
    }

    /// Whether a dispatch over `items` in workgroups of `size` is within the limits.
    #[doc(hidden)]
    pub fn allows_dispatch(&self, size: WorkgroupSize, items: [u32; 3]) -> bool {
        self.allows(size) && self.exceeded_by_groups(size.groups(items)).is_none()
    }

    /// `size` cut down until it is within the limits, by halving its longest axis.
    pub fn clamp(&self, size: WorkgroupSize) -> WorkgroupSize {
        let mut axes: [u32; 3] = std::array::from_fn(|i| size.0[i].min(self.max_size[i].max(1)));
        while WorkgroupSize(axes).invocations() > self.max_invocations.max(1).into() {
            if let Some(longest) = axes.iter_mut().max() {
                *longest /= 2;
            }
        }
        WorkgroupSize(axes)
    }
}
