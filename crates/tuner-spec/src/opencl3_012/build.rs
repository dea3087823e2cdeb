//! Compiles a spec's OpenCL C.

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
    entry: String,
    source: String,
    options: String,
}

impl Recipe {
    pub(super) fn new(spec: &Spec, source: &Source, entry: String) -> Result<Self, String> {
        if source.text.contains('\0') || entry.contains('\0') {
            return Err(format!("{} or `entry` holds a NUL character", source.name()));
        }
        let options = format!("-cl-kernel-arg-info {}", spec.compiler_options);
        Ok(Self { entry, source: source.text.clone(), options })
    }

    /// `macros` is the text from [`macros`].
    pub(super) fn build(&self, context: &Context, macros: &str) -> Result<Owned<Kernel>, String> {
        let program = Program::create_from_source(context, &format!("{macros}{}", self.source));
        let mut program = Owned::new(program.map_err(|error| error.to_string())?);
        if let Err(error) = program.build(context.devices(), &self.options) {
            let log = program.get_build_log(context.default_device()).unwrap_or_default();
            return Err(first_error(&log, error));
        }
        Kernel::create(&program, &self.entry).map(Owned::new).map_err(|error| {
            let (entry, kernels) = (&self.entry, program.kernel_names());
            format!("no kernel `{entry}` ({error}); the source has: {kernels}")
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
