//! Compiles a spec's OpenCL C.

use std::collections::BTreeMap;

use gpu_tuner::opencl3_012::Owned;
use hwid_core::Configuration;
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::kernel::Kernel;
use opencl3::program::Program;

use crate::Spec;
use crate::spec::{Source, as_code};

/// All that goes into a build, but its macros.
#[derive(Clone)]
pub(super) struct Recipe {
    /// For each step, its entry points.
    entries: Vec<Vec<String>>,
    source: String,
    options: String,
}

impl Recipe {
    pub(super) fn new(
        spec: &Spec,
        source: &Source,
        entries: Vec<Vec<String>>,
    ) -> Result<Self, String> {
        if source.text.contains('\0') || entries.iter().flatten().any(|entry| entry.contains('\0'))
        {
            return Err(format!("{} or `entry` holds a NUL character", source.name()));
        }
        let options = format!("-cl-kernel-arg-info {}", spec.compiler_options);
        Ok(Self { entries, source: source.text.clone(), options })
    }

    /// `macros` is the text from [`macros`].
    pub(super) fn build(&self, context: &Context, macros: &str) -> Result<Build, String> {
        let program = Program::create_from_source(context, &format!("{macros}{}", self.source));
        let mut program = Owned::new(program.map_err(|error| error.to_string())?);
        if let Err(error) = program.build(context.devices(), &self.options) {
            let log = program.get_build_log(context.default_device()).unwrap_or_default();
            return Err(first_error(&log, error));
        }
        let create = |entry: &String| {
            let kernel = Kernel::create(&program, entry).map(Owned::new).map_err(|error| {
                format!("no kernel `{entry}` ({error}); the source has: {}", program.kernel_names())
            });
            (entry.clone(), kernel)
        };
        Ok(Build(self.entries.iter().map(|step| step.iter().map(create).collect()).collect()))
    }
}

/// For each step, a kernel of each of its entry points. Steps share none, because a kernel holds its
/// arguments. A variant may be missing, as an `#if` can leave it out.
pub(super) struct Build(Vec<BTreeMap<String, Result<Owned<Kernel>, String>>>);

impl Build {
    pub(super) fn kernel(&self, step: usize, entry: &str) -> Result<&Kernel, String> {
        match self.0[step].get(entry) {
            Some(Ok(kernel)) => Ok(kernel),
            Some(Err(cause)) => Err(cause.clone()),
            None => Err(format!("`{entry}` is not among its entry points")),
        }
    }

    /// Each kernel that there is, after the position of its step.
    pub(super) fn kernels(&self) -> impl Iterator<Item = (usize, &Kernel)> {
        let steps = self.0.iter().enumerate();
        steps.flat_map(|(step, kernels)| {
            kernels.values().flatten().map(move |kernel| (step, &**kernel))
        })
    }
}

/// The `#define` lines of `configuration`. Configurations with the same lines share a build.
pub(super) fn macros(spec: &Spec, configuration: &Configuration) -> Result<String, String> {
    let mut lines = String::new();
    for (name, length) in spec.size_defines.iter().zip(configuration.workgroup_size.get()) {
        lines += &format!("#define {name} {length}\n");
    }
    for setting in spec.settings(configuration)? {
        lines += &format!("#define {} {}\n", setting.name, as_code(&setting.value));
    }
    Ok(lines)
}

fn first_error(log: &str, error: ClError) -> String {
    if log.trim().is_empty() {
        return format!("it does not build: {error}");
    }
    let line = log.lines().find(|line| line.contains("error")).unwrap_or(log);
    format!("it does not build: {}", line.trim())
}
