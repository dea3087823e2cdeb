//! Checks a spec's TOML, and reads the sources that it names.

use std::sync::Arc;

use gpu_tuner::{Error, ErrorKind};
use hwid_core::WorkgroupSize;
use toml::{Spanned, Value};
use tuner_space::Space;

use super::commands::{Commands, check_keys};
use super::constants::{constant, is_name};
use super::input_files::InputFiles;
use super::language::{files_of, language, languages_in};
use super::options::BuildOptions;
use super::preprocess::Preprocess;
use super::raw::{Document, RawSpec, TOP_LEVEL_KEYS, as_list};
use super::raw_argument::Fault;
use super::{Kernel, Outline, Snapshot, Spec, Tuned, directives, mentions, named_arguments, steps};
use gpu_tuner::plan::{Argument, Contents, Language, Plan, Preprocessor, Reference, Source};

/// All that is wrong with a spec, so that its author need not find out one run at a time.
#[derive(Default)]
pub(crate) struct Problems(Vec<Error>);

impl Problems {
    fn note<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.0.push(error)).ok()
    }

    /// Puts the causes of `error` before all others.
    #[cfg(feature = "run")]
    pub(crate) fn add_deeper(&mut self, error: Error) {
        self.0.insert(0, error);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// One error for them all, of which there is at least one. `name` is the spec's.
    pub(crate) fn into_error(mut self, name: &str) -> Error {
        if self.0.len() == 1 {
            return self.0.remove(0);
        }
        let prefix = hwid_core::text::printable(&format!("{name}: "));
        let mut causes = Vec::new();
        for error in &self.0 {
            causes.extend_from_slice(error.causes());
            if error.causes().is_empty() {
                let message = error.headline();
                causes.push(message.strip_prefix(&prefix).unwrap_or(message).into());
            }
        }
        causes.dedup();
        Error::with_causes(ErrorKind::Input, name, &causes)
    }
}

/// The spec, and those of its problems that do not keep its kernel from being read.
pub(crate) fn parse(mut snapshot: Snapshot) -> Result<(Spec, Problems), Error> {
    if let Some(refusal) = snapshot.requests.refusal {
        return Err(refusal);
    }
    let (name, text) = (snapshot.name.clone(), snapshot.text.clone());
    let document = Document { name: &name, text: &text };
    let mut raw = document.parse()?;
    check_keys(document, &raw)?;
    if let Some(command) = &raw.command {
        let (commands, outline) = Commands::read(&snapshot, &raw, command)?;
        let tuned = Tuned::Program(Arc::new(commands));
        return Ok((Spec { snapshot: Arc::new(snapshot), outline, tuned }, Problems::default()));
    }
    named_arguments::adopt(document, &mut raw, snapshot.types.as_deref())?;
    let Some(written) = raw.source.as_ref().or(raw.preprocess.as_ref()) else {
        return Err(document.error("it has no `source` or `command`, so it can only be replayed"));
    };
    let language = language(document, &raw, written)?;

    // A fault in the source goes first, since mending it may change all else.
    let mut problems = Problems::default();
    let options = problems.note(build_options(document, &raw, language));
    let mut read = |written| {
        let (_, options) = options.as_ref()?;
        problems.note(source(document, &raw, &mut snapshot, written, language, options))
    };
    let mut tuned = if raw.preprocess.is_none() { read(written) } else { None };
    let own_reference = raw.reference.as_ref().and_then(|table| table.get_ref().source.as_ref());
    let own_reference = own_reference.map(read);

    let Some(mut outline) = problems.note(Outline::new(document, &raw, &snapshot.problem)) else {
        return Err(problems.into_error(&name));
    };
    let space = &mut outline.space;
    let mut preprocess = None;
    if let (Some(written), Some((_, options))) = (&raw.preprocess, &options) {
        preprocess =
            problems.note(Preprocess::read(&snapshot, &raw, written, space, language, options));
    }
    if let Some(preprocess) = &preprocess {
        tuned = problems.note(preprocess.source(&snapshot).map_err(|cause| document.error(cause)));
    }
    let files = problems.note(input_files(&snapshot, &raw, preprocess.as_deref(), space));
    let names: Vec<_> = raw.arg.iter().map(|argument| argument.get_ref().name.as_ref()).collect();
    let steps = problems.note(steps::steps(document, &raw, space, &names));
    problems.note(check_per_item(document, &raw, space));
    let mut constants = Vec::new();
    for (name, value) in &raw.constants {
        // Only WGSL has no use for a text, unless its preprocessor has.
        let may_be_text =
            language != Language::Wgsl || preprocess.as_ref().is_some_and(|own| own.takes(name));
        constants.extend(problems.note(constant(document, space, may_be_text, name, value)));
    }
    let mut arguments = Vec::new();
    for index in 0..raw.arg.len() {
        arguments
            .extend(problems.note(argument(document, &raw, index, language, space, &snapshot)));
    }
    let mut reference = None;
    // A reference that names no file of its own is in the kernel's source.
    let reference_source = || own_reference.unwrap_or_else(|| tuned.clone());
    if let (Some(table), Some(_)) = (&raw.reference, &steps)
        && let Some(source) = reference_source()
    {
        reference = problems
            .note(super::reference::reference(document, &raw, table, source, space, &names));
    }
    let size_defines = problems.note(size_defines(document, &raw, language));

    if !problems.is_empty() {
        return Err(problems.into_error(&name));
    }
    let (
        Some(source),
        Some(steps),
        Some((build_options, options)),
        Some(size_defines),
        Some(files),
    ) = (tuned, steps, options, size_defines, files)
    else {
        return Err(problems.into_error(&name));
    };
    let plan = Plan {
        name: name.clone(),
        space: outline.space.clone(),
        only_entry: only_entry(document, &raw, &source, reference.as_ref()),
        is_guarded: raw.guarded,
        verifies: raw.verifies(),
        l2: raw.l2,
        compiler_options: options.for_compiler,
        is_by_name: raw.args.is_some(),
        awaits_types: raw.args.is_some() && snapshot.types.is_none(),
        size_defines,
        source,
        steps,
        reference,
        constants,
        arguments,
    };
    let snapshot = Arc::new(snapshot);
    let kernel = Kernel {
        snapshot: snapshot.clone(),
        plan: Arc::new(plan),
        build_options,
        preprocess,
        files,
    };
    note_names_without_effect(document, &raw, &kernel, &mut problems);
    Ok((Spec { snapshot, outline, tuned: Tuned::Kernel(kernel) }, problems))
}

/// A name that nothing uses is usually a misspelling, or a key under the wrong table.
fn note_names_without_effect(
    document: Document,
    raw: &RawSpec,
    spec: &Kernel,
    problems: &mut Problems,
) {
    for (name, cause) in mentions::find_idle_names(spec) {
        let written = raw.params.get(name).unwrap_or_else(|| &raw.constants[name]);
        problems.0.push(document.error_at(written, cause));
    }
    let mentioned = spec.plan.symbols_in(&spec.plan.source);
    for (index, argument) in spec.plan.arguments.iter().enumerate() {
        if let Some(symbol) = argument.symbol.as_ref().filter(|symbol| !mentioned.contains(symbol))
            && !spec.plan.source.is_unprinted()
        {
            let cause =
                format!("{}: {} has no `{symbol}`", label(raw, index), spec.plan.source.name());
            problems.0.push(document.error_at(&raw.arg[index], cause));
        }
    }
    for (name, written) in &raw.problem.figures {
        if TOP_LEVEL_KEYS.contains(&name.as_str()) && !spec.space().mentions(name) {
            let cause = format!(
                "`{name}` is under [problem], where it has no effect; move it above the first table"
            );
            problems.0.push(document.error_at(written, cause));
        }
    }
}

fn source(
    document: Document,
    raw: &RawSpec,
    snapshot: &mut Snapshot,
    written: &Spanned<Value>,
    language: Language,
    options: &BuildOptions,
) -> Result<Source, Error> {
    if raw.language.is_none() && languages_in(written) != [language] {
        return Err(document.error_at(written, "the reference must be in the kernel's language"));
    }
    let source = snapshot.source(&files_of(document, written)?, language, options);
    let source = source.map_err(|cause| document.error_at(written, cause))?;
    if language == Language::Wgsl
        && let Some(cause) = directives::find_directives(&source)
    {
        return Err(document.error(cause));
    }
    Ok(source)
}

/// The files that the key covers whole. A `source` is among them if `preprocess` reads it.
fn input_files(
    snapshot: &Snapshot,
    raw: &RawSpec,
    preprocess: Option<&Preprocess>,
    space: &Space,
) -> Result<InputFiles, Error> {
    let commands: Vec<_> = preprocess.iter().map(|own| &own.command).collect();
    let mut files = InputFiles::find(snapshot, raw.inputs.as_ref(), &commands, &[], space)?;
    if preprocess.is_some() {
        files.extend(InputFiles::find(snapshot, raw.source.as_ref(), &[], &[], space)?);
    }
    Ok(files)
}

/// What messages call the argument at `index`.
fn label(raw: &RawSpec, index: usize) -> String {
    match &raw.arg[index].get_ref().name {
        Some(name) if raw.args.is_some() => format!("argument `{name}`"),
        _ => format!("argument {}", index + 1),
    }
}

/// The one entry point that `source` declares, less that of the reference.
fn only_entry(
    document: Document,
    raw: &RawSpec,
    source: &Source,
    reference: Option<&Reference>,
) -> Result<String, String> {
    let mut declared = source.entries();
    let reference = reference.filter(|reference| reference.source.path == source.path);
    if let (Some(table), Some(name)) =
        (&raw.reference, reference.and_then(|own| own.entry.as_ref()))
    {
        // A macro may hide the reference, so its absence is the fault only if that leaves a choice.
        if declared.len() > 1 && !declared.contains(name) {
            return Err(format!(
                "{}: the `entry` of [reference], `{name}`, was not found in {}, which has {}",
                document.location(table),
                source.name(),
                declared.join(", ")
            ));
        }
        declared.retain(|entry| entry != name);
    }
    source.only_of(&declared)
}

/// Where `per_item` is the same in every configuration, a remainder would rule them all out.
fn check_per_item(document: Document, raw: &RawSpec, space: &Space) -> Result<(), Error> {
    let Some(written) = raw.launch_of(raw.main_step()).size else { return Ok(()) };
    if raw.guarded || space.fixed_invocations().is_none() {
        return Ok(());
    }
    let single = space.dispatch(&WorkgroupSize::ONE.into());
    if single.is_ok_and(|dispatch| dispatch.is_exact) {
        return Ok(());
    }
    Err(document.error_at(written, "`per_item` must divide `size`, unless the kernel is `guarded`"))
}

fn argument(
    document: Document,
    raw: &RawSpec,
    index: usize,
    language: Language,
    space: &mut Space,
    snapshot: &Snapshot,
) -> Result<Argument, Error> {
    let written = &raw.arg[index];
    let place = format!("{}: {}", document.location(written), label(raw, index));
    let refuse = |cause| document.error(format!("{place}: {cause}"));
    let argument =
        written.get_ref().check(snapshot, space, &place).map_err(|fault| match fault {
            Fault::Expression(error) => document.space_error(error),
            Fault::Other(cause) => refuse(cause),
        })?;
    if let Some(name) = &argument.name
        && raw.arg[..index].iter().any(|earlier| earlier.get_ref().name.as_ref() == Some(name))
    {
        return Err(refuse(format!("an earlier argument is also named `{name}`")));
    }
    if let Some(&Some(declared)) = snapshot.types.as_ref().and_then(|types| types.get(index)) {
        named_arguments::check_type(&argument, declared, language).map_err(refuse)?;
    }
    let is_image = argument.texture.is_some() || matches!(argument.contents, Contents::Sampler(_));
    if is_image && language == Language::Cuda {
        return Err(refuse("`texture` and `sampler` are for WGSL and OpenCL only".into()));
    }
    if argument.symbol.is_some() && language != Language::Cuda {
        return Err(refuse("`symbol` is for CUDA only".into()));
    }
    Ok(argument)
}

const C_ONLY: &str = "`build_options` and `size_defines` are for CUDA and OpenCL only";

/// The options as one text, and what they say.
fn build_options(
    document: Document,
    raw: &RawSpec,
    language: Language,
) -> Result<(String, BuildOptions), Error> {
    let Some(value) = &raw.build_options else { return Ok(Default::default()) };
    if language == Language::Wgsl {
        return Err(document.error_at(value, C_ONLY));
    }
    let options: Option<Vec<_>> = as_list(value.get_ref()).iter().map(Value::as_str).collect();
    match options.map(|options| options.join(" ")) {
        Some(text) if !text.contains('\0') => match BuildOptions::new(&text) {
            Ok(options) => Ok((text, options)),
            Err(cause) => Err(document.error_at(value, cause)),
        },
        _ => Err(document.error_at(value, "`build_options` must be text, or a list of texts")),
    }
}

fn size_defines(
    document: Document,
    raw: &RawSpec,
    language: Language,
) -> Result<Vec<String>, Error> {
    let Some(written) = &raw.size_defines else { return Ok(Vec::new()) };
    if language == Language::Wgsl {
        return Err(document.error_at(written, C_ONLY));
    }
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
