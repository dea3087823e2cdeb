//! The files that a spec reads, for copying it to another machine.

use std::fs::File;
use std::path::PathBuf;

use gpu_tuner::Error;
use hwid_core::text;

use super::source::{MAX_SOURCE_BYTES, SourceFile};
use super::{Kernel, Spec, Tuned};
use gpu_tuner::plan::about;

impl Spec {
    /// Its sources, their headers, and its data, without the spec's own file.
    ///
    /// Each path is the spec's folder and then what the spec or a source names. So it is relative if the
    /// spec's path is, unless they name an absolute one. Copies at those paths give the same key.
    ///
    /// # Errors
    ///
    /// If a source or a header can no longer be read.
    pub fn files(&self) -> Result<Vec<PathBuf>, Error> {
        match &self.tuned {
            Tuned::Kernel(kernel) => kernel.files(),
            Tuned::Program(commands) => Ok(commands.files.paths(&self.snapshot)),
        }
    }
}

impl Kernel {
    fn files(&self) -> Result<Vec<PathBuf>, Error> {
        let mut files = self.files.paths(&self.snapshot);
        for source in &self.snapshot.source_files {
            files.push(source.path.clone());
            files.extend(headers_of(source).map_err(|cause| self.error(cause))?);
        }
        for argument in &self.plan.arguments {
            let on_disk = argument.files().filter(|file| file.generator.is_none());
            files.extend(on_disk.map(|file| file.path.clone()));
        }
        files.sort();
        files.dedup();
        Ok(files)
    }
}

fn headers_of(source: &SourceFile) -> Result<Vec<PathBuf>, String> {
    let text = File::open(&source.path).and_then(|file| text::read_source(file, MAX_SOURCE_BYTES));
    source.headers_of(&text.map_err(about(&source.path))?)
}
