//! Finds the files that must travel with a spec.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gpu_fleet::{SpecFiles, Vendor, relative_path};
use tuner_spec::{Language, Sweep};

pub(super) struct LoadedSpec {
    /// It is relative, so that the spec travels.
    path: PathBuf,
    files: Vec<PathBuf>,
    language: Option<Language>,
    pub sweep: Sweep,
}

impl LoadedSpec {
    pub(super) fn for_tuning(self) -> SpecFiles {
        let spec = SpecFiles::new(self.path, self.files);
        if self.language == Some(Language::Cuda) { spec.only_for(Vendor::Nvidia) } else { spec }
    }
}

/// A spec that is malformed is refused here, before it costs a job.
pub(super) fn load(path: &Path) -> Result<LoadedSpec> {
    let path = relative_path(path)?;
    let sweep = Sweep::load(&path)?;
    let spec = sweep.spec(sweep.problems().first().context("a sweep has no problem")?)?;
    Ok(LoadedSpec { files: sweep.files()?, language: spec.language(), sweep, path })
}

/// The files of any spec among `paths`.
pub(super) fn files_of_specs(paths: &[PathBuf]) -> Vec<PathBuf> {
    let mut of_specs = Vec::new();
    let may_be_spec = |path: &&PathBuf| {
        let extension = path.extension().unwrap_or_default();
        ["toml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    };
    for path in paths.iter().filter(may_be_spec) {
        // Any other such file, such as a bundle, only travels itself.
        if let Ok(spec) = load(path) {
            of_specs.extend(spec.files);
        }
    }
    of_specs
}
