//! Compiles a spec's OpenCL C.

use std::fs::File;
use std::path::{Path, PathBuf};

use opencl3::context::Context;
use opencl3::kernel::Kernel;
use tuner_cache::{Program, WorkgroupSize};

use crate::Spec;
use crate::spec::{self, Axis};

/// All that goes into a build, but the size.
pub(super) struct Recipe {
    entry: String,
    constants: String,
    source: String,
    options: String,
    _open_folders: Vec<File>,
    pub size_defines: Vec<String>,
}

impl Recipe {
    pub(super) fn new(spec: &Spec) -> Result<(Self, spec::Kernel), String> {
        let entry = spec.choose_entry(&Program::opencl_entries(&spec.source))?;
        if spec.source.contains('\0') || entry.contains('\0') {
            return Err(format!("{} or `entry` holds a NUL character", spec.source_name()));
        }
        let beside = std::path::absolute(&spec.source_path).map_err(|error| error.to_string())?;
        let (folders, other_options) =
            include_folders(&spec.build_options, beside.parent().unwrap_or(&beside));
        let program = Program::opencl(&spec.source, &entry);
        let with_headers =
            program.clone().with_included_files(&folders).map_err(|error| error.to_string())?;
        let mut options = format!("-cl-kernel-arg-info {other_options}");
        let mut open_folders = Vec::new();
        if with_headers != program {
            for (option, handle) in folders.iter().map(|folder| include_option(folder)) {
                options += &option;
                open_folders.extend(handle);
            }
            // Some drivers cache builds by source and options, and would miss an edit to a header.
            options += &format!(" -D HWID_HEADERS_{:.16}", with_headers.fingerprint());
        }
        let recipe = Self {
            entry: entry.clone(),
            constants: spec
                .constants
                .iter()
                .map(|(name, value)| format!("#define {name} {value}\n"))
                .collect(),
            // So that the compiler's messages name the file and its own lines.
            source: format!("#line 1 {:?}\n{}", spec.source_name(), spec.source),
            options,
            _open_folders: open_folders,
            size_defines: spec.size_defines.clone(),
        };
        // One macro on two axes ties them.
        let tie = |axis: usize| {
            spec.size_defines.iter().position(|name| Some(name) == spec.size_defines.get(axis))
        };
        let axes = std::array::from_fn(|axis| Axis::Tuned(tie(axis).unwrap_or(axis)));
        Ok((recipe, spec::Kernel { program: with_headers, entry, axes, declared: None }))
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
    let mut is_quoted = false;
    let words = options.split(|c: char| {
        is_quoted ^= c == '"';
        c.is_whitespace() && !is_quoted
    });
    let mut words = words.filter(|word| !word.is_empty());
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

/// The `-I` option for a folder, and a handle that must stay open while it is used.
fn include_option(folder: &Path) -> (String, Option<File>) {
    let shown = folder.display().to_string();
    if !shown.contains(' ') {
        return (format!(" -I {shown}"), None);
    }
    // PoCL takes no quoting, so give the folder a name without spaces.
    #[cfg(target_os = "linux")]
    if let Ok(handle) = File::open(folder) {
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(&handle);
        return (format!(" -I /proc/{}/fd/{descriptor}", std::process::id()), Some(handle));
    }
    (format!(" -I \"{shown}\""), None)
}

fn first_error(log: &str) -> String {
    let log = log
        .split_once("build log:")
        .map_or(log, |(_, rest)| if rest.trim().is_empty() { log } else { rest });
    let line = log.lines().find(|line| line.contains("error")).unwrap_or(log);
    format!("it does not build: {}", line.trim())
}
