//! A spec's `args`: arguments by the kernel's own names, which need no `type`.

use gpu_tuner::Error;
use gpu_tuner::plan::{Argument, Contents, Element, Language, is_alike};

use super::raw::{Document, RawSpec};
use super::raw_argument::TypeSource;

/// Turns each of `args` into an `[[arg]]` with that `name`. They are in the order of their names, so
/// the order in which they are written is in no digest. `types` are the kernel's, if it has been asked.
pub(super) fn adopt(
    document: Document,
    raw: &mut RawSpec,
    types: Option<&[Option<Element>]>,
) -> Result<(), Error> {
    let Some(args) = &mut raw.args else { return Ok(()) };
    if let Some(first) = raw.arg.first() {
        return Err(document.error_at(first, "give either `args` or [[arg]] tables, and not both"));
    }
    for (index, (name, mut written)) in std::mem::take(args).into_iter().enumerate() {
        if written.get_ref().name.is_some() {
            return Err(
                document.error_at(&written, format!("`{name}` is its name, so it takes no `name`"))
            );
        }
        let argument = written.get_mut();
        argument.name = Some(name);
        argument.type_source = match types {
            Some(types) => TypeSource::Kernel(types.get(index).copied().flatten()),
            None => TypeSource::Awaited,
        };
        raw.arg.push(written);
    }
    Ok(())
}

/// Refuses a `type` or a `.npy` file whose numbers are not those that the kernel has `declared`. An
/// OpenCL driver names only the `typedef`, so no launch would notice.
pub(super) fn check_type(
    argument: &Argument,
    declared: Element,
    language: Language,
) -> Result<(), String> {
    // A shader's bindings are checked member by member, and local memory has only bytes.
    if language == Language::Wgsl
        || matches!(argument.contents, Contents::Local)
        || is_alike(declared, argument.element)
    {
        return Ok(());
    }
    Err(format!("its type is {}, but the kernel takes {declared}", argument.element))
}
