//! A spec's `[reference]`: a plain kernel whose result is the right one.

use gpu_tuner::Error;
use hwid_core::{FieldHasher, WorkgroupSize};
use toml::Spanned;
use tuner_space::Space;

use super::Source;
use super::outline::{fixed_axes, workgroup_size};
use super::raw::{Document, RawReference, RawSpec, as_list};
use super::steps::positions;

#[derive(Clone, Debug)]
pub(crate) struct Reference {
    pub source: Source,
    /// Its entry point, if the spec names it.
    pub(super) entry: Option<String>,
    chosen_entry: Result<String, String>,
    pub extent: Extent,
    pub dimensions: usize,
    /// `None` leaves it to the source, or else to the driver.
    pub workgroup: Option<WorkgroupSize>,
    /// The position among the spec's arguments of each of its own.
    pub arguments: Vec<usize>,
    is_guarded: bool,
}

/// How much a launch covers along each axis.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Extent {
    Items([u32; 3]),
    Groups([u32; 3]),
}

impl Reference {
    pub(super) fn new(
        document: Document,
        raw: &RawSpec,
        table: &Spanned<RawReference>,
        source: Source,
        space: &mut Space,
        names: &[Option<&String>],
    ) -> Result<Self, Error> {
        let own = table.get_ref();
        if raw.verify == Some(false) {
            return Err(document.error_at(table, "`verify = false` leaves no use for [reference]"));
        }
        if own.entry.is_none() && own.source.is_none() {
            return Err(document.error_at(table, "[reference] needs an `entry` or a `source`"));
        }
        // Without a launch of its own, it takes the spec's, with one work item for each invocation.
        let (size, groups) = match (own.size.as_ref(), own.groups.as_ref()) {
            (None, None) => {
                let main = raw.launch_of(raw.main_step());
                (main.size, main.groups)
            }
            (size, groups) => (size, groups),
        };
        let (written, key, extent): (_, _, fn(_) -> _) = match (size, groups) {
            (Some(size), None) => (size, "size", Extent::Items),
            (None, Some(groups)) => (groups, "groups", Extent::Groups),
            _ => {
                return Err(document.error_at(table, "[reference] takes either `size` or `groups`"));
            }
        };
        let lengths = fixed_axes(document, space, written, key).map_err(|error| {
            if own.size.is_some() || own.groups.is_some() {
                return error;
            }
            let cause = format!(
                "[reference] needs a `size` or `groups` of its own, because the spec's `{key}` \
                 differs between configurations"
            );
            document.error_at(table, cause)
        })?;
        let workgroup = own.workgroup.as_ref();
        let workgroup = workgroup.map(|size| workgroup_size(document, space, size, "workgroup"));

        let reference = Self {
            chosen_entry: own.entry.clone().map_or_else(|| source.only_of(&source.entries()), Ok),
            source,
            entry: own.entry.clone(),
            extent: extent(lengths),
            dimensions: as_list(written.get_ref()).len(),
            workgroup: workgroup.transpose()?,
            arguments: positions(document, own.args.as_ref(), names)?,
            is_guarded: raw.guarded,
        };
        if let Some(size) = reference.workgroup {
            reference.groups(size).map_err(|cause| document.error_at(table, cause))?;
        }
        Ok(reference)
    }

    /// Its entry point, which is the only one of its source unless the spec names it.
    pub(crate) fn entry(&self) -> Result<String, String> {
        self.chosen_entry.clone()
    }

    /// How many workgroups of `size` it is launched with.
    pub(crate) fn groups(&self, size: WorkgroupSize) -> Result<[u32; 3], String> {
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

    /// Adds all that decides its result.
    pub(super) fn hash(&self, hasher: &mut FieldHasher) {
        let program = self.source.program(self.entry.as_deref().unwrap_or_default());
        hasher.bytes("reference").bytes(program.fingerprint().as_bytes());
        let (kind, lengths) = match self.extent {
            Extent::Items(items) => ("items", items),
            Extent::Groups(groups) => ("groups", groups),
        };
        hasher.bytes(kind).number(self.dimensions as u64);
        for length in lengths.into_iter().chain(self.workgroup.map_or([0; 3], WorkgroupSize::get)) {
            hasher.number(length);
        }
        for &position in &self.arguments {
            hasher.number(position as u64);
        }
    }
}
