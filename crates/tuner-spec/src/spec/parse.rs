//! Checks a spec's TOML, and reads the sources that it names.

use std::path::PathBuf;
use std::sync::Arc;

use gpu_tuner::Error;
use hwid_core::WorkgroupSize;
use toml::{Spanned, Value};
use tuner_space::Space;

use super::argument::Fault;
use super::constants::{Constant, is_name};
use super::options::Options;
use super::raw::{Document, RawSpec, as_list};
use super::{Argument, Language, Outline, Reference, Snapshot, Spec, mentions};

pub(super) fn parse(mut snapshot: Snapshot) -> Result<Spec, Error> {
    let (name, text) = (snapshot.name.clone(), snapshot.text.clone());
    let document = Document { name: &name, text: &text };
    let raw = document.parse()?;
    let Some(file) = &raw.source else {
        return Err(document.error("it has no `source`, so it can only be replayed"));
    };
    let language = language(document, &raw, file)?;
    if raw.size.is_none() && raw.groups.is_none() {
        return Err(document.error("it needs a `size`, or else `groups`"));
    }

    let mut outline = Outline::new(document, &raw)?;
    let space = &mut outline.space;
    check_per_item(document, &raw, space)?;
    let mut constants = Vec::new();
    for (name, value) in &raw.constants {
        constants.push(Constant::new(document, space, language, name, value)?);
    }
    let arguments = arguments(document, &raw, space, PathBuf::from(&snapshot.folder))?;
    let build_options = raw.build_options.as_ref().map(|value| build_options(document, value));
    let (build_options, options) = build_options.transpose()?.unwrap_or_default();

    let mut read = |file: &Spanned<String>, entry: &Option<String>| {
        if Language::of(file.get_ref()) != Some(language) {
            return Err(document.error_at(file, "the reference must be in the kernel's language"));
        }
        let source = snapshot.source(file.get_ref(), entry.clone(), language, &options);
        source.map_err(|cause| document.error_at(file, cause))
    };
    let source = read(file, &raw.entry)?;
    let mut reference = None;
    if let Some(table) = &raw.reference {
        let own = table.get_ref();
        let source = read(own.source.as_ref().unwrap_or(file), &own.entry)?;
        reference = Some(Reference::new(document, &raw, table, source, space, &arguments)?);
    }

    let spec = Spec {
        size_defines: size_defines(document, &raw)?,
        is_guarded: raw.guarded,
        verifies: raw.verify.unwrap_or(true),
        l2: raw.l2,
        snapshot: Arc::new(snapshot),
        outline,
        source,
        reference,
        constants,
        build_options,
        compiler_options: options.for_compiler,
        arguments,
    };
    if let Some((name, cause)) = mentions::find_idle_name(&spec) {
        let written = raw.params.get(name).unwrap_or_else(|| &raw.constants[name]);
        return Err(document.error_at(written, cause));
    }
    Ok(spec)
}

fn language(document: Document, raw: &RawSpec, file: &Spanned<String>) -> Result<Language, Error> {
    let Some(language) = Language::of(file.get_ref()) else {
        return Err(document.error_at(file, "`source` must end in .wgsl or .cl"));
    };
    let opencl_only = "`build_options` and `size_defines` are for OpenCL only";
    match (language, &raw.build_options, &raw.size_defines) {
        (Language::Wgsl, Some(options), _) => Err(document.error_at(options, opencl_only)),
        (Language::Wgsl, _, Some(defines)) => Err(document.error_at(defines, opencl_only)),
        _ => Ok(language),
    }
}

/// Where `per_item` is the same in every configuration, a remainder would rule them all out.
fn check_per_item(document: Document, raw: &RawSpec, space: &Space) -> Result<(), Error> {
    let Some(written) = &raw.size else { return Ok(()) };
    if raw.guarded || space.fixed_invocations().is_none() {
        return Ok(());
    }
    let single = space.dispatch(&WorkgroupSize::ONE.into());
    if single.is_ok_and(|dispatch| dispatch.is_exact) {
        return Ok(());
    }
    Err(document.error_at(written, "`per_item` must divide `size`, unless the kernel is `guarded`"))
}

fn arguments(
    document: Document,
    raw: &RawSpec,
    space: &mut Space,
    folder: PathBuf,
) -> Result<Vec<Argument>, Error> {
    let mut arguments: Vec<Argument> = Vec::new();
    for (index, written) in raw.arg.iter().enumerate() {
        let refuse = |cause| document.error_at(written, format!("argument {}: {cause}", index + 1));
        let place = format!("{}: argument {}", document.location(written), index + 1);
        let argument =
            written.get_ref().check(&folder, space, &place).map_err(|fault| match fault {
                Fault::Expression(error) => document.space_error(error),
                Fault::Other(cause) => refuse(cause),
            })?;
        if let Some(name) = &argument.name
            && arguments.iter().any(|earlier| earlier.name.as_ref() == Some(name))
        {
            return Err(refuse(format!("an earlier argument is also named `{name}`")));
        }
        arguments.push(argument);
    }
    Ok(arguments)
}

/// The options as one text, and what they say.
fn build_options(document: Document, value: &Spanned<Value>) -> Result<(String, Options), Error> {
    let options: Option<Vec<_>> = as_list(value.get_ref()).iter().map(Value::as_str).collect();
    match options.map(|options| options.join(" ")) {
        Some(text) if !text.contains('\0') => match Options::new(&text) {
            Ok(options) => Ok((text, options)),
            Err(cause) => Err(document.error_at(value, cause)),
        },
        _ => Err(document.error_at(value, "`build_options` must be text, or a list of texts")),
    }
}

fn size_defines(document: Document, raw: &RawSpec) -> Result<Vec<String>, Error> {
    let Some(written) = &raw.size_defines else { return Ok(Vec::new()) };
    let names = written.get_ref();
    if names.len() > 3 || !names.iter().all(|name| is_name(name)) {
        return Err(document.error_at(written, "`size_defines` must be up to three macro names"));
    }
    if let Some(name) = names.iter().find(|name| raw.params.contains_key(*name)) {
        let cause =
            format!("`{name}` is a parameter, so name it in `workgroup` and not in `size_defines`");
        return Err(document.error_at(written, cause));
    }
    Ok(names.clone())
}
