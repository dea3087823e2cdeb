//! Runs a spec's `preprocess`, and keeps what it prints where the workers find it.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, io, thread};

use gpu_tuner::Failure;
use gpu_tuner::plan::{Language, Source, about};
use hwid_core::{Configuration, text};
use hwid_process::worker::Child;
use tempfile::TempDir;

use crate::Workers;
use crate::spec::{Kernel, MAX_SOURCE_BYTES, Preprocess, Printed, check_tokens, find_directives};
use crate::worker::programs::courier::Courier;
use crate::worker::programs::errand::{Ending, Errand, Outcome, temporary};

pub(super) struct Printer {
    kernel: Kernel,
    preprocess: Arc<Preprocess>,
    /// `None` if this process runs the commands.
    courier: Option<Courier>,
    /// Idle workers, which remove the folder if this process is killed.
    workers: Mutex<Vec<Child>>,
    /// `None` until something is printed.
    folder: Option<TempDir>,
    /// By the name of its file, how each command line has ended. None is run twice.
    results: HashMap<String, Result<(), Failure>>,
}

impl Printer {
    /// `None` if `kernel` has no `preprocess`.
    pub(super) fn of(kernel: &Kernel, workers: Option<&Workers>) -> Option<Self> {
        Some(Self {
            preprocess: kernel.preprocess.clone()?,
            kernel: kernel.clone(),
            courier: workers.map(Courier::of),
            workers: Mutex::default(),
            folder: None,
            results: HashMap::new(),
        })
    }

    /// Makes sure that the source of `configuration` is in its file.
    pub(super) fn print(&mut self, configuration: &Configuration) -> Result<Printed, Failure> {
        self.print_all(std::slice::from_ref(configuration))?;
        let name = self.preprocess.file_name(configuration).map_err(Failure::Failed)?;
        self.results[&name].clone()?;
        let folder = self.folder()?;
        Ok(Printed { first: folder.join(name).into(), folder: folder.into() })
    }

    pub(super) fn source_of(&mut self, configuration: &Configuration) -> Result<Source, Failure> {
        let file = self.print(configuration)?.first;
        self.kernel.plan.source.with_text_of(Path::new(&file)).map_err(Failure::Fatal)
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
            let folder = self.folder()?;
            let mut results = vec![Ok(()); batch.len()];
            let (printer, folder) = (&*self, &folder);
            thread::scope(|scope| {
                for ((name, configuration), result) in batch.iter().zip(&mut results) {
                    scope.spawn(move || *result = printer.print_one(folder, name, configuration));
                }
            });
            self.check_inputs_are_unchanged()?;
            self.results.extend(batch.iter().map(|(name, _)| name.clone()).zip(results));
        }
        Ok(())
    }

    fn folder(&mut self) -> Result<PathBuf, Failure> {
        let folder = match &mut self.folder {
            Some(folder) => folder,
            none => none.insert(make_folder().map_err(unusable)?),
        };
        std::path::absolute(folder.path()).map_err(unusable)
    }

    /// The result is filed under the inputs as they were when the spec was read.
    fn check_inputs_are_unchanged(&self) -> Result<(), Failure> {
        match self.kernel.files.first_changed(&self.kernel.snapshot) {
            Some(name) => {
                Err(Failure::Fatal(format!("{name} has changed since the spec was read")))
            }
            None => Ok(()),
        }
    }

    /// Leaves the source of `configuration` in the file `name` of `folder`.
    fn print_one(
        &self,
        folder: &Path,
        name: &str,
        configuration: &Configuration,
    ) -> Result<(), Failure> {
        let file = folder.join(name);
        let beside_spec = std::path::absolute(Path::new(&self.kernel.snapshot.folder).join("."));
        let errand = Errand {
            words: self.preprocess.command.fill(configuration, folder).map_err(Failure::Failed)?,
            env: Vec::new(),
            folder: beside_spec.map_err(unusable)?.components().collect::<PathBuf>().into(),
            scratch: folder.into(),
            timeout: self.courier.as_ref().map_or(Workers::DEFAULT_TIMEOUT, |own| own.timeout),
            output: None,
            prints_into: Some(file.clone().into()),
            pattern: None,
        };
        let outcome = self.run(&errand)?;
        if !matches!(outcome.ending, Ending::Succeeded) {
            // It may be large.
            let _ = fs::remove_file(&file);
            return Err(outcome.failure("preprocess", errand.timeout));
        }
        let text = File::open(&file).and_then(|file| text::read_source(file, MAX_SOURCE_BYTES));
        let text =
            text.map_err(|error| Failure::Failed(format!("the output of `preprocess`: {error}")))?;
        // A command that joins files passes on the byte-order mark of each.
        let text = text.replace('\u{feff}', "");
        if text.trim().is_empty() {
            return Err(Failure::Failed(outcome.printed.after("`preprocess` gave no source")));
        }
        let source = self.source_in(text).map_err(Failure::Failed)?;
        fs::write(&file, source).map_err(about(&file)).map_err(Failure::Fatal)
    }

    fn run(&self, errand: &Errand) -> Result<Outcome, Failure> {
        let Some(courier) = &self.courier else { return errand.carry_out().map_err(unusable) };
        let idle = || self.workers.lock().unwrap_or_else(PoisonError::into_inner);
        let mut worker = idle().pop();
        let outcome = courier.send(&mut worker, errand);
        idle().extend(worker);
        outcome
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

fn make_folder() -> io::Result<TempDir> {
    let folder = TempDir::with_prefix("hwid-")?;
    fs::create_dir(temporary(folder.path()))?;
    Ok(folder)
}

fn unusable(error: io::Error) -> Failure {
    Failure::Fatal(format!("cannot keep the output of `preprocess`: {error}"))
}
