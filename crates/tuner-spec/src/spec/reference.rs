//! A spec's `[reference]`: a plain kernel whose result is the right one.

use gpu_tuner::Error;
use gpu_tuner::plan::{Extent, Reference, Source};
use toml::Spanned;
use tuner_space::Space;

use super::outline::{fixed_axes, workgroup_size};
use super::raw::{Document, RawReference, RawSpec, as_list};
use super::steps::positions;

pub(super) fn reference(
    document: Document,
    raw: &RawSpec,
    table: &Spanned<RawReference>,
    source: Source,
    space: &mut Space,
    names: &[Option<&String>],
) -> Result<Reference, Error> {
    let own = table.get_ref();
    if !raw.verifies() {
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

    let reference = Reference {
        chosen_entry: own.entry.clone().map_or_else(|| source.only_of(&source.entries()), Ok),
        source,
        entry: own.entry.clone(),
        extent: extent(lengths),
        dimensions: as_list(written.get_ref()).len(),
        workgroup: workgroup.transpose()?,
        arguments: positions(document, own.args.as_ref(), names)?,
        names_arguments: own.args.is_some(),
        is_guarded: raw.guarded,
    };
    if let Some(size) = reference.workgroup {
        reference.groups(size).map_err(|cause| document.error_at(table, cause))?;
    }
    Ok(reference)
}
