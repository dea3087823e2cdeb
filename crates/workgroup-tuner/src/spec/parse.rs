//! Reads a spec's TOML into checked values.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use hwid_core::text;
use serde::Deserialize;
use toml::{Spanned, Value};
use tuner_cache::WorkgroupSize;

use super::argument::RawArgument;
use super::element::Number;
use super::{Language, Spec};

const MAX_SPEC_BYTES: u64 = 1 << 20;
const MAX_SOURCE_BYTES: u64 = 16 << 20;
const MAX_CANDIDATES: usize = 256;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawSpec {
    source: Spanned<PathBuf>,
    entry: Option<String>,
    size: Spanned<Value>,
    #[serde(default)]
    guarded: bool,
    default: Option<Spanned<Value>>,
    candidates: Option<Spanned<Vec<Spanned<Value>>>>,
    per_item: Option<Spanned<Value>>,
    #[serde(default)]
    constants: BTreeMap<String, Spanned<Value>>,
    build_options: Option<Spanned<Value>>,
    size_defines: Option<Spanned<Vec<String>>>,
    verify: Option<bool>,
    #[serde(default)]
    arg: Vec<Spanned<RawArgument>>,
}

/// A cause, and the offset in the spec that it is about.
type Located<T> = Result<T, (usize, String)>;

fn at<T>(value: &Spanned<T>, cause: impl Into<String>) -> (usize, String) {
    (value.span().start, cause.into())
}

fn read(path: &Path, limit: u64) -> std::io::Result<String> {
    text::read(File::open(path)?, limit)
}

pub(super) fn load(path: &Path) -> Result<Spec, String> {
    let file = read(path, MAX_SPEC_BYTES).map_err(|error| error.to_string())?;
    let raw: RawSpec = toml::from_str(&file).map_err(|error| {
        text::locate(&file, error.span().map(|span| span.start), error.message())
    })?;
    check(raw, path).map_err(|(offset, cause)| text::locate(&file, Some(offset), &cause))
}

fn check(raw: RawSpec, path: &Path) -> Located<Spec> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let source_path = folder.join(raw.source.get_ref());
    let language = match source_path.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension == "wgsl" => Language::Wgsl,
        Some(extension) if extension == "cl" => Language::OpenCL,
        _ => return Err(at(&raw.source, "`source` must end in .wgsl or .cl")),
    };
    let opencl_only = [
        raw.build_options.as_ref().map(Spanned::span),
        raw.size_defines.as_ref().map(Spanned::span),
    ];
    if let Some(span) = opencl_only.into_iter().flatten().find(|_| language == Language::Wgsl) {
        return Err((span.start, "`build_options` and `size_defines` are for OpenCL only".into()));
    }
    let (size, dimensions) = axes(&raw.size, "size")?;
    let per_item = raw
        .per_item
        .as_ref()
        .map(|value| axes(value, "per_item"))
        .transpose()?
        .map_or([1; 3], |axes| axes.0);
    if !raw.guarded && (0..3).any(|axis| !size[axis].is_multiple_of(per_item[axis])) {
        return Err(at(&raw.size, "`per_item` must divide `size`, unless the kernel is `guarded`"));
    }
    let arguments = raw.arg.into_iter().enumerate().map(|(index, argument)| {
        let start = argument.span().start;
        argument
            .into_inner()
            .check(folder)
            .map_err(|cause| (start, format!("argument {}: {cause}", index + 1)))
    });
    Ok(Spec {
        path: path.into(),
        language,
        entry: raw.entry,
        items: std::array::from_fn(|axis| size[axis].div_ceil(per_item[axis])),
        dimensions,
        is_guarded: raw.guarded,
        default: raw.default.as_ref().map(|value| workgroup_size(value, "default")).transpose()?,
        candidates: raw.candidates.as_ref().map(candidates).transpose()?,
        constants: raw
            .constants
            .iter()
            .map(|(name, value)| constant(name, value, language))
            .collect::<Located<_>>()?,
        build_options: raw
            .build_options
            .as_ref()
            .map(build_options)
            .transpose()?
            .unwrap_or_default(),
        size_defines: raw.size_defines.as_ref().map(size_defines).transpose()?.unwrap_or_default(),
        verifies: raw.verify.unwrap_or(true),
        arguments: arguments.collect::<Located<_>>()?,
        source: read(&source_path, MAX_SOURCE_BYTES)
            .map_err(|error| at(&raw.source, format!("{}: {error}", source_path.display())))?,
        source_path,
    })
}

/// A list, or a lone value as a list of one.
fn as_list(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// One to three positive numbers, padded with ones, and how many there were.
fn axes(value: &Spanned<Value>, key: &str) -> Located<([u32; 3], usize)> {
    let positive =
        |number: &Value| u32::try_from(number.as_integer()?).ok().filter(|&number| number > 0);
    let numbers: Option<Vec<_>> = as_list(value.get_ref()).iter().map(positive).collect();
    let numbers = numbers.filter(|numbers| (1..=3).contains(&numbers.len()));
    let numbers = numbers.ok_or_else(|| {
        at(value, format!("`{key}` must be one to three whole numbers from 1 to {}", u32::MAX))
    })?;
    Ok((std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or(1)), numbers.len()))
}

fn workgroup_size(value: &Spanned<Value>, key: &str) -> Located<WorkgroupSize> {
    WorkgroupSize::try_from(axes(value, key)?.0).map_err(|error| at(value, error.to_string()))
}

fn candidates(list: &Spanned<Vec<Spanned<Value>>>) -> Located<Vec<WorkgroupSize>> {
    if !(1..=MAX_CANDIDATES).contains(&list.get_ref().len()) {
        return Err(at(list, format!("`candidates` must list 1 to {MAX_CANDIDATES} sizes")));
    }
    list.get_ref().iter().map(|value| workgroup_size(value, "candidates")).collect()
}

fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// Its value as text, which both a compiler and a fingerprint take.
fn constant(name: &str, value: &Spanned<Value>, language: Language) -> Located<(String, String)> {
    let text = match value.get_ref() {
        _ if !is_name(name) => {
            return Err(at(value, format!("the constant `{name}` has no valid name")));
        }
        Value::Integer(integer) => integer.to_string(),
        Value::Float(float) if float.is_finite() => Number::Float(*float).to_string(),
        Value::Boolean(is_true) => u8::from(*is_true).to_string(),
        Value::String(code) if language == Language::OpenCL && !code.contains(char::is_control) => {
            code.clone()
        }
        _ => {
            return Err(at(
                value,
                format!(
                    "the constant `{name}` must be a finite number, a boolean or, in OpenCL, one line of code"
                ),
            ));
        }
    };
    Ok((name.into(), text))
}

fn build_options(value: &Spanned<Value>) -> Located<String> {
    let options: Option<Vec<_>> = as_list(value.get_ref()).iter().map(Value::as_str).collect();
    let options =
        options.map(|options| options.join(" ")).filter(|options| !options.contains('\0'));
    options.ok_or_else(|| at(value, "`build_options` must be text, or a list of texts"))
}

fn size_defines(names: &Spanned<Vec<String>>) -> Located<Vec<String>> {
    let list = names.get_ref();
    let is_valid = list.len() <= 3 && list.iter().all(|name| is_name(name));
    is_valid
        .then(|| list.clone())
        .ok_or_else(|| at(names, "`size_defines` must be up to three macro names"))
}
