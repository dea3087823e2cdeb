//! Compiles a spec's OpenCL C.

use std::path::{Path, PathBuf};

use opencl3::context::Context;
use opencl3::kernel::Kernel;
use tuner_cache::{Program, WorkgroupSize, inline_includes};

use crate::Spec;
use crate::spec::{self, Axis};

/// All that goes into a build, but the size.
pub(super) struct Recipe {
    entry: String,
    constants: String,
    source: String,
    options: String,

    pub size_defines: Vec<String>,
}

impl Recipe {
    pub(super) fn new(spec: &Spec) -> Result<(Self, spec::Kernel), String> {
        let (folders, options) = include_folders(
            &spec.build_options,
            spec.source_path.parent().unwrap_or(Path::new("")),
        );
        let source = inline_includes(&spec.source, &spec.source_name(), &folders)
            .map_err(|error| error.to_string())?;
        let entry = spec.choose_entry(&Program::opencl_entries(&source))?;
        if source.contains('\0') || entry.contains('\0') {
            return Err(format!("{} or `entry` holds a NUL character", spec.source_name()));
        }
        let program = Program::opencl(&source, &entry);
        let recipe = Self {
            entry: entry.clone(),
            constants: spec
                .constants
                .iter()
                .map(|(name, value)| format!("#define {name} {value}\n"))
                .collect(),
            source,
            options: format!("-cl-kernel-arg-info {options}"),
            size_defines: spec.size_defines.clone(),
        };
        // One macro on two axes ties them.
        let tie = |axis: usize| {
            spec.size_defines.iter().position(|name| Some(name) == spec.size_defines.get(axis))
        };
        let axes = std::array::from_fn(|axis| Axis::Tuned(tie(axis).unwrap_or(axis)));
        Ok((recipe, spec::Kernel { program, entry, axes, declared: None }))
    }

    pub(super) fn build(
        &self,
        context: &Context,
        size: Option<WorkgroupSize>,
    ) -> Result<Kernel, String> {
        let lengths = self.size_defines.iter().zip(size.into_iter().flat_map(WorkgroupSize::get));
        let defines: String =
            lengths.map(|(name, length)| format!("#define {name} {length}\n")).collect();
        let source = [&defines, &self.constants, &self.source].map(String::as_str).concat();
        let program = opencl3::program::Program::create_and_build_from_source(
            context,
            &source,
            &self.options,
        )
        .map_err(|log| first_error(&log))?;
        Kernel::create(&program, &self.entry).map_err(|error| {
            format!(
                "no kernel `{}` ({error}); the source has: {}",
                self.entry,
                program.kernel_names()
            )
        })
    }
}

/// The source's folder and each `-I` folder, which is relative to it; and the other options.
fn include_folders(options: &str, beside: &Path) -> (Vec<PathBuf>, String) {
    let mut words = hwid_core::text::options(options);
    let (mut folders, mut others) = (vec![beside.to_owned()], Vec::new());
    while let Some(word) = words.next() {
        match word.strip_prefix("-I") {
            Some("") => {
                folders.extend(words.next().map(|folder| beside.join(folder.trim_matches('"'))))
            }
            Some(folder) => folders.push(beside.join(folder.trim_matches('"'))),
            None => others.push(word),
        }
    }
    (folders, others.join(" "))
}

fn first_error(log: &str) -> String {
    let log = log
        .split_once("build log:")
        .map_or(log, |(_, rest)| if rest.trim().is_empty() { log } else { rest });
    let line = log.lines().find(|line| line.contains("error")).unwrap_or(log);
    format!("it does not build: {}", line.trim())
}
