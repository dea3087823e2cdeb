//! `KernelSpecification`.

use std::path::Path;

use super::arguments;
use super::field::{Field, line, list_of, quoted};
use super::launch::Launch;
use super::space::Parameters;
use crate::Language;
use crate::spec::Snapshot;

/// The last two are the benchmark hub's own, and no tuner reads them.
#[rustfmt::skip]
const KEYS: [&str; 20] = [
    "Language", "KernelName", "KernelFile", "KernelTypeNames", "CompilerOptions", "Profiling",
    "Device", "SimulationInput", "GlobalSize", "GlobalSizeType", "LocalSize", "ProblemSize",
    "GridDivX", "GridDivY", "GridDivZ", "SharedMemory", "Arguments", "ReferenceArguments",
    "BenchmarkName", "Misc",
];

/// The keys of a spec that describe its kernel. They stand above any table.
pub(super) fn toml(
    kernel: &Field,
    parameters: &Parameters,
    snapshot: &Snapshot,
) -> Result<String, String> {
    kernel.check_keys(&KEYS)?;
    let written = kernel.need("Language")?;
    let (language, name) = match written.text()? {
        "OpenCL" => (Language::OpenCL, "opencl"),
        "CUDA" => (Language::Cuda, "cuda"),
        _ => return Err(written.unsupported("OpenCL or CUDA")),
    };
    if let Some(profiling) = kernel.get("Profiling").filter(|own| *own.value != false) {
        return Err(profiling.unsupported("false, as no counters are read"));
    }
    let mut toml = line(format!("language = {}", quoted(name)), &written.path);

    let file = kernel.need("KernelFile")?;
    toml += &line(format!("source = {}", quoted(&find(file.text()?, snapshot))), &file.path);
    let (name, types) = (kernel.need("KernelName")?, texts(kernel, "KernelTypeNames")?);
    let entry = match types.is_empty() {
        true => name.text()?.to_owned(),
        false => format!("{}<{}>", name.text()?, types.join(", ")),
    };
    toml += &line(format!("entry = {}", quoted(&entry)), &name.path);
    if let Some(field) = kernel.get("CompilerOptions") {
        let options = list_of(texts(kernel, "CompilerOptions")?.into_iter().map(quoted));
        toml += &line(format!("build_options = {options}"), &field.path);
    }

    let launch = Launch::read(kernel, parameters, language)?;
    Ok(toml + &launch.toml + &arguments::toml(kernel, parameters, &launch, language)?)
}

fn texts<'a>(kernel: &Field<'a>, key: &str) -> Result<Vec<&'a str>, String> {
    kernel.list(key).iter().map(Field::text).collect()
}

/// Kernel Tuner also looks in the folder above the T1 file's.
fn find(file: &str, snapshot: &Snapshot) -> String {
    let exists = |file: &str| Path::new(&snapshot.folder).join(file).exists();
    let above = format!("../{file}");
    if snapshot.given.contains_key(file) || exists(file) || !exists(&above) {
        return file.into();
    }
    above
}
