//! A plain kernel whose result is the right one.

use hwid_core::WorkgroupSize;

use super::Source;

#[derive(Clone, Debug)]
pub struct Reference {
    pub source: Source,
    /// Its entry point, if the plan names it.
    pub entry: Option<String>,
    /// The same, or else the only one of its source, or why that is unclear.
    pub chosen_entry: Result<String, String>,
    pub extent: Extent,
    pub dimensions: usize,
    /// `None` leaves it to the source, or else to the driver.
    pub workgroup: Option<WorkgroupSize>,
    /// The position among the plan's arguments of each of its own.
    pub arguments: Vec<usize>,
    /// Whether `args` names those.
    pub names_arguments: bool,
    pub is_guarded: bool,
}

/// How much a launch covers along each axis.
#[derive(Clone, Copy, Debug)]
pub enum Extent {
    Items([u32; 3]),
    Groups([u32; 3]),
}

impl Reference {
    /// Its entry point, which is the only one of its source unless the plan names it.
    pub fn entry(&self) -> Result<String, String> {
        self.chosen_entry.clone()
    }

    /// How many workgroups of `size` it is launched with.
    pub fn groups(&self, size: WorkgroupSize) -> Result<[u32; 3], String> {
        match self.extent {
            Extent::Groups(groups) => Ok(groups),
            Extent::Items(items) if self.is_guarded || size.divides(items) => {
                Ok(size.groups(items))
            }
            Extent::Items(items) => Err(format!(
                "the reference's workgroup {size} does not divide its {items:?} work items, and \
                 the spec is not `guarded`"
            )),
        }
    }
}
