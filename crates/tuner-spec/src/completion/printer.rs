//! Runs a spec's `preprocess`, and keeps what it prints where the workers find it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, thread};

use gpu_tuner::Failure;
use gpu_tuner::plan::{Language, about};
use hwid_core::Configuration;
use hwid_core::text::excerpt;
use hwid_process::{End, Supervisor, Transcript, isolate};
use tempfile::TempDir;

use crate::spec::{Kernel, MAX_SOURCE_BYTES, Preprocess, Printed, check_tokens, find_directives};

/// So many of the last lines that a command has written to its standard error are shown.
const LAST_LINES: usize = 3;

pub(super) struct Printer {
    kernel: Kernel,
    preprocess: Arc<Preprocess>,
    timeout: Duration,
    /// `None` until something is printed.
    folder: Option<TempDir>,
    /// By the name of its file, how each command line has ended. None is run twice.
    results: HashMap<String, Result<(), Failure>>,
}

impl Printer {
    /// `None` if `kernel` has no `preprocess`.
    pub(super) fn of(kernel: &Kernel, timeout: Duration) -> Option<Self> {
        let preprocess = kernel.preprocess.clone()?;
        let (kernel, results) = (kernel.clone(), HashMap::new());
        Some(Self { kernel, preprocess, timeout, folder: None, results })
    }

    /// Makes sure that the source of `configuration` is in its file.
    pub(super) fn print(&mut self, configuration: &Configuration) -> Result<Printed, Failure> {
        self.print_all(std::slice::from_ref(configuration))?;
        let name = self.preprocess.file_name(configuration).map_err(Failure::Failed)?;
        self.results[&name].clone()?;
        let folder = self.folder()?;
        Ok(Printed { first: folder.join(name).into(), folder: folder.into() })
    }

    /// Runs the commands for `configurations` side by side. One that fails is only remembered.
    pub(super) fn print_all(&mut self, configurations: &[Configuration]) -> Result<(), Failure> {
        let mut wanted = HashMap::new();
        for configuration in configurations {
            let name = self.preprocess.file_name(configuration).ok();
            wanted.extend(
                name.filter(|name| !self.results.contains_key(name)).zip(Some(configuration)),
            );
        }
        let wanted: Vec<_> = wanted.into_iter().collect();
        for batch in wanted.chunks(gpu_tuner::spare_cores() + 1) {
            let (folder, printer) = (self.folder()?, &*self);
            let results: Vec<_> = thread::scope(|scope| {
                let start = |(name, configuration): &(String, &Configuration)| {
                    let (file, configuration) =
                        (folder.join(name), Configuration::clone(configuration));
                    scope.spawn(move || printer.print_into(&file, &configuration))
                };
                let threads: Vec<_> = batch.iter().map(start).collect();
                let panicked = |_| Err(Failure::Failed("its source could not be read".into()));
                threads.into_iter().map(|thread| thread.join().unwrap_or_else(panicked)).collect()
            });
            self.check_inputs_are_unchanged()?;
            self.results.extend(batch.iter().map(|(name, _)| name.clone()).zip(results));
        }
        Ok(())
    }

    fn folder(&mut self) -> Result<PathBuf, Failure> {
        let folder = match self.folder.take() {
            Some(folder) => folder,
            None => TempDir::with_prefix("hwid-").map_err(|error| {
                Failure::Fatal(format!(
                    "cannot make a folder for the output of `preprocess`: {error}"
                ))
            })?,
        };
        Ok(self.folder.insert(folder).path().into())
    }

    /// The result is filed under the inputs as they were when the spec was read.
    fn check_inputs_are_unchanged(&self) -> Result<(), Failure> {
        match self.kernel.files.changed(&self.kernel.snapshot) {
            Some(name) => {
                Err(Failure::Fatal(format!("{name} has changed since the spec was read")))
            }
            None => Ok(()),
        }
    }

    fn print_into(&self, file: &Path, configuration: &Configuration) -> Result<(), Failure> {
        let source = self.source_in(self.run(configuration)?).map_err(Failure::Failed)?;
        fs::write(file, source).map_err(about(file)).map_err(Failure::Fatal)
    }

    /// What the command prints.
    fn run(&self, configuration: &Configuration) -> Result<String, Failure> {
        let words = self.preprocess.command.fill(configuration, Path::new(""));
        let words = words.map_err(Failure::Failed)?;
        let not_started = |error| {
            Failure::Failed(format!("`preprocess` cannot start {}: {error}", words[0].display()))
        };
        let folder = std::path::absolute(Path::new(&self.kernel.snapshot.folder).join("."));
        let (folder, program) = (folder.map_err(not_started)?, Path::new(&words[0]));
        let has_folder = program.components().count() > 1;
        let mut command =
            Command::new(if has_folder { folder.join(program) } else { program.into() });
        command.args(&words[1..]).current_dir(folder);

        let supervisor = Supervisor::new().timeout(self.timeout).max_output(MAX_SOURCE_BYTES);
        let Transcript { end, stdout, stderr, .. } =
            supervisor.capture(isolate(&mut command)).map_err(not_started)?;
        let fault = match end {
            End::Exited(status) if !status.success() => format!("failed ({status})"),
            End::Exited(_) if stdout.trim().is_empty() => "printed no source".into(),
            End::Exited(_) => return Ok(stdout.trim_start_matches('\u{feff}').into()),
            End::Flooded => "printed more than 16 MiB".into(),
            _ => format!("timed out after {:?}", self.timeout),
        };
        Err(Failure::Failed(format!("`preprocess` {fault}{}", last_words(&stderr))))
    }

    /// What a compiler is given, if the command has printed `text`.
    fn source_in(&self, text: String) -> Result<String, String> {
        let file = &self.preprocess.file;
        let headers = file.headers_of(&text)?;
        if !headers.is_empty() {
            let inputs = self.kernel.files.paths(&self.kernel.snapshot);
            let inputs: Vec<_> =
                inputs.iter().filter_map(|path| path.canonicalize().ok()).collect();
            let is_covered =
                |path: &PathBuf| path.canonicalize().is_ok_and(|own| inputs.contains(&own));
            if let Some(header) = headers.iter().find(|header| !is_covered(header)) {
                return Err(format!(
                    "the output of `preprocess` includes {}, which the key would not cover; add it to \
                     `inputs`",
                    header.display()
                ));
            }
        }
        let source =
            self.preprocess.source_of(file.with_headers(text, "the output of preprocess")?);
        check_tokens(&source)?;
        if source.language == Language::Wgsl
            && let Some(cause) = find_directives(&source)
        {
            return Err(cause);
        }
        Ok(source.text)
    }
}

fn last_words(stderr: &str) -> String {
    let lines: Vec<_> = stderr.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let last = &lines[lines.len().saturating_sub(LAST_LINES)..];
    let last: Vec<_> = last.iter().map(|line| excerpt(line, 200)).collect();
    if last.is_empty() { String::new() } else { format!(": {}", last.join("; ")) }
}
