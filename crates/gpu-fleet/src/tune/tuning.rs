//! What to tune.

use std::path::PathBuf;

use gpu_probe::Vendor;
use hwid_core::Digest;

use super::store::Store;
use crate::FleetError;
use crate::parcel::Parcel;

/// What to tune on each kind, and where the records go.
#[derive(Clone, Debug)]
#[must_use]
pub struct Tuning {
    pub(super) bundle: PathBuf,
    specs: Vec<SpecFiles>,
    pub(super) flags: Vec<String>,
    pub(super) is_forced: bool,
}

/// A spec, with its sources, headers and data.
#[derive(Clone, Debug)]
#[must_use]
pub struct SpecFiles {
    spec: PathBuf,
    files: Vec<PathBuf>,
    vendor: Option<Vendor>,
}

impl Tuning {
    /// The records are merged into the file `bundle` as they arrive.
    ///
    /// A file beside it, with `.fleet.json` added to its name, lists what is finished. A later tuning
    /// skips a spec on a kind if its records are still there, and its files, its flags, the driver, the
    /// binary and the image are all the same.
    pub fn new(bundle: impl Into<PathBuf>) -> Self {
        Self { bundle: bundle.into(), specs: Vec::new(), flags: Vec::new(), is_forced: false }
    }

    /// Adds a spec.
    pub fn spec(mut self, spec: SpecFiles) -> Self {
        self.specs.push(spec);
        self
    }

    /// Adds a flag of `hwid tune`, such as `--budget=60`.
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Whether to tune again what an earlier tuning has finished.
    pub fn force(self, is_forced: bool) -> Self {
        Self { is_forced, ..self }
    }
}

impl SpecFiles {
    /// `files` are all the others that `spec` reads. One with a relative path travels with the job. One
    /// with an absolute path must be on the node too, with the same contents. [`relative_path`](crate::relative_path)
    /// makes the first of the second.
    pub fn new(
        spec: impl Into<PathBuf>,
        files: impl IntoIterator<Item = impl Into<PathBuf>>,
    ) -> Self {
        Self { spec: spec.into(), files: files.into_iter().map(Into::into).collect(), vendor: None }
    }

    /// Skips the kinds of other vendors, as a CUDA kernel must.
    pub fn only_for(self, vendor: Vendor) -> Self {
        Self { vendor: Some(vendor), ..self }
    }
}

/// A spec whose files have been read.
pub(super) struct Packed {
    pub path: String,
    pub parcel: Parcel,
    /// Stands for its files and the flags.
    pub digest: Digest,
    pub vendor: Option<Vendor>,
}

impl Tuning {
    /// Checks that the files can be read and the bundle written, as
    /// [`Fleet::tune`](crate::Fleet::tune) does first. Call it before a survey, so that a mistake
    /// costs no job.
    ///
    /// # Errors
    ///
    /// If they cannot, or if the bundle's file exists and is no bundle.
    pub fn check(&self) -> Result<(), FleetError> {
        self.pack()?;
        Store::open(&self.bundle).map(drop)
    }

    pub(super) fn pack(&self) -> Result<Vec<Packed>, FleetError> {
        let mut packed: Vec<Packed> = Vec::new();
        for SpecFiles { spec, files, vendor } in &self.specs {
            let parcel = Parcel::of(files.iter().chain([spec]))?;
            let path = parcel.remote_path(spec)?.trim_start_matches("./").to_owned();
            if packed.iter().all(|other| other.path != path) {
                packed.push(Packed {
                    digest: parcel.digest(&self.flags),
                    path,
                    parcel,
                    vendor: *vendor,
                });
            }
        }
        if packed.is_empty() {
            return Err(FleetError::input("there is no spec to tune"));
        }
        Ok(packed)
    }
}
