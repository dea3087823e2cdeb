//! Keeps a bundle in step with its specs: what is known of them goes in, and their older versions go out.

mod shipment;
mod version;

use std::collections::BTreeSet;
use std::path::Path;

use gpu_tuner::{Error, ErrorKind};
use serde::{Deserialize, Serialize};
use shipment::Shipment;
use tuner_cache::{Bundle, CacheError, Record, TunerCache, internal};
pub(crate) use version::SpecVersion;

use crate::Sweep;

/// What a bundle has for one spec as it is now. It is one element of `hwid ship --json`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shipped {
    /// The spec's path.
    pub spec: String,
    /// How many records answer it. With none, every GPU gets its default.
    pub records: usize,
    /// The names of the GPUs that those are of.
    pub gpus: Vec<String>,
    /// Whether each of those GPUs has a winner that may serve problems that were not tuned. `None` if the
    /// spec varies no figure, and in the check of a selector.
    pub travels: Option<bool>,
    /// How many records are of its older versions. [`ship`] removes those.
    pub outdated: usize,
    /// The GPUs that had only such records, and so must be tuned again.
    pub outdated_gpus: Vec<String>,
    /// How many of its records a later tuning has refuted. [`ship`] removes those. Only a cache knows of
    /// them, so [`Sweep::shipped_in`] counts none.
    pub refuted: usize,
    /// How many of its records are provisional or unverified. The check of a selector counts none.
    pub doubtful: usize,
}

impl Shipped {
    /// Notes which of `gpus`, that had records of older versions, have none of this one.
    pub(crate) fn with_outdated_gpus(self, gpus: impl IntoIterator<Item = String>) -> Self {
        let lost: BTreeSet<_> = gpus.into_iter().filter(|gpu| !self.gpus.contains(gpu)).collect();
        Self { outdated_gpus: lost.into_iter().collect(), ..self }
    }
}

impl Sweep {
    /// What `bundle` has for this spec as it is now. It needs no GPU, so a unit test can notice a kernel
    /// that was edited and not tuned again:
    ///
    /// ```no_run
    /// # use tuner_spec::Sweep;
    /// # const SHADER: &str = "";
    /// # const SPEC: &str = "";
    /// # const BUNDLE: &str = "";
    /// let blur = Sweep::parse(SPEC, "blur.toml", &[("blur.wgsl", SHADER)])?;
    /// assert_ne!(blur.shipped_in(&BUNDLE.parse()?)?.records, 0, "tune and ship blur.toml again");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the spec or its source cannot be read.
    pub fn shipped_in(&self, bundle: &Bundle) -> Result<Shipped, Error> {
        Ok(SpecVersion::new(self)?.summary(bundle))
    }

    /// How many of this spec's records in `bundle` `cache` has refuted. A selector's records cannot be read
    /// back, so with no bundle it counts those of `cache` that no other record replaces.
    #[doc(hidden)]
    pub fn refuted_in(&self, bundle: Option<&Bundle>, cache: &TunerCache) -> Result<usize, Error> {
        let mut version = SpecVersion::new(self)?;
        if let Some(bundle) = bundle {
            return Ok(version.count_refuted(bundle.records(), cache));
        }
        let own = cache
            .records()
            .map_err(|error| Error::caused_by(ErrorKind::Input, self.name(), error))?;
        let is_replaced = |record: &Record| {
            let mut trusted = own.iter().filter(|other| !other.refuted);
            trusted
                .any(|new| new.key() == record.key() && new.target().name == record.target().name)
        };
        let unreplaced = own.iter().filter(|record| record.refuted && !is_replaced(record));
        Ok(version.count_refuted(unreplaced, cache))
    }
}

/// Writes all that `cache` and its bundle know of `specs` as they are now into the bundle at `path`, and
/// says what that then has for each.
///
/// The file keeps its records of other GPUs and other specs. It loses those of these specs' older
/// versions, and any of theirs that the cache has refuted, even if nothing takes their place.
///
/// # Errors
///
/// If a spec cannot be read, nothing is known of one, or the file is no bundle or cannot be written.
/// The file is then as it was.
pub fn ship(
    specs: &[Sweep],
    cache: &TunerCache,
    path: impl AsRef<Path>,
) -> Result<Vec<Shipped>, Error> {
    let path = path.as_ref();
    let mut shipment = Shipment::new(specs, path)?;
    let mut shipped = Vec::new();
    Bundle::try_update_file(path, |file| {
        let known = internal::shippable(cache, file)?;
        let versions = shipment.versions.iter_mut();
        let refuted: Vec<_> =
            versions.map(|each| each.count_refuted(file.records(), cache)).collect();
        let outdated = shipment.update(file, known, &[]);
        for ((version, gpus), refuted) in shipment.versions.iter_mut().zip(outdated).zip(refuted) {
            let summary = Shipped { outdated: gpus.len(), refuted, ..version.summary(file) };
            let summary = summary.with_outdated_gpus(gpus);
            if summary.records == 0 && refuted == 0 {
                return Err(Unshipped::NothingKnown(summary.spec));
            }
            shipped.push(summary);
        }
        Ok(())
    })
    .map_err(|refusal| refusal.about(path))?;
    Ok(shipped)
}

/// Removes the older versions of `specs` from the bundle at `path`, as [`ship`] does.
///
/// A node's driver may add build options, and so give a record another key than its spec has here.
/// Records like those in `just_tuned` therefore stay in any case.
#[doc(hidden)]
pub fn remove_older_versions(
    specs: &[Sweep],
    path: &Path,
    just_tuned: &[&Record],
) -> Result<(), Error> {
    let mut shipment = Shipment::new(specs, path)?;
    let update = |file: &mut Bundle| {
        let known = file.records().cloned().collect();
        shipment.update(file, known, just_tuned);
    };
    Bundle::update_file(path, update).map(drop).map_err(|error| Unshipped::from(error).about(path))
}

/// Why a file is left as it was.
enum Unshipped {
    NothingKnown(String),
    Cache(CacheError),
}

impl From<CacheError> for Unshipped {
    fn from(error: CacheError) -> Self {
        Self::Cache(error)
    }
}

impl Unshipped {
    fn about(self, path: &Path) -> Error {
        let subject = format!("{} was not written", path.display());
        match self {
            Self::NothingKnown(spec) => Error::new(ErrorKind::Input, subject, nothing_known(&spec)),
            Self::Cache(error) => Error::caused_by(ErrorKind::Input, subject, error),
        }
    }
}

pub(crate) fn nothing_known(spec: &str) -> String {
    format!("no record is of {spec} as it is now, so tune it first")
}
