//! Makes a bundle of a cache's records, and merges one into a file that others may be writing too.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use hwid_files::is_at;

use super::refutation::identity;
use crate::records::travel::empty_refuted_tables;
use crate::{Bundle, CacheError, Record, TunerCache};

/// Which records [`TunerCache::export_some`] takes: those that meet every condition that is set.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Export {
    kernels: Vec<String>,
    devices: Vec<String>,
    is_verified_only: bool,
    is_settled_only: bool,
}

impl Export {
    /// Every record that is not [refuted](Record::refuted).
    pub fn all() -> Self {
        let (kernels, devices) = (Vec::new(), Vec::new());
        Self { kernels, devices, is_verified_only: false, is_settled_only: false }
    }

    /// Only kernels whose name contains one of `texts`. With none, any kernel will do.
    pub fn kernels(self, texts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { kernels: texts.into_iter().map(Into::into).collect(), ..self }
    }

    /// Only devices that one of `texts` names, as for [`Prune::device`](crate::Prune::device). With
    /// none, any device will do.
    pub fn devices(self, texts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { devices: texts.into_iter().map(Into::into).collect(), ..self }
    }

    /// Whether to leave out records that are not [verified](Record::verified).
    pub fn verified_only(self, is_verified_only: bool) -> Self {
        Self { is_verified_only, ..self }
    }

    /// Whether to leave out [provisional](Record::provisional) records.
    pub fn settled_only(self, is_settled_only: bool) -> Self {
        Self { is_settled_only, ..self }
    }

    /// A name that matches nothing is an error, or a misspelling would ship a bundle that lacks it.
    fn check_names(&self, records: &[Record]) -> Result<(), CacheError> {
        for kernel in &self.kernels {
            if !records.iter().any(|record| record.kernel.contains(kernel)) {
                return Err(CacheError::NoSuchKernel(kernel.clone()));
            }
        }
        for device in &self.devices {
            if !records.iter().any(|record| record.is_of_device(device)) {
                return Err(CacheError::NoSuchDevice(device.clone()));
            }
        }
        Ok(())
    }

    fn names(&self, record: &Record) -> bool {
        let Self { kernels, devices, .. } = self;
        (kernels.is_empty() || kernels.iter().any(|kernel| record.kernel.contains(kernel)))
            && (devices.is_empty() || devices.iter().any(|device| record.is_of_device(device)))
    }

    fn trusts(&self, record: &Record) -> bool {
        let is_in_doubt = (self.is_verified_only && !record.verified)
            || (self.is_settled_only && record.provisional);
        !record.refuted && !is_in_doubt
    }
}

/// What [`TunerCache::export_some`] took from a cache.
#[derive(Debug)]
pub struct Exported<'a> {
    /// The records.
    pub bundle: Bundle,
    /// How many more had the right names, but were left out as [refuted](Record::refuted).
    pub refuted: usize,
    /// All that had the right names, but are not in the bundle.
    left_out: Vec<Record>,
    cache: &'a TunerCache,
}

impl TunerCache {
    /// [`Self::records`] as a bundle, without those that are refuted.
    ///
    /// # Errors
    ///
    /// If the cache's folders cannot be listed.
    pub fn export(&self) -> Result<Bundle, CacheError> {
        Ok(self.export_some(&Export::all())?.bundle)
    }

    /// The [records](Self::records) that `export` asks for.
    ///
    /// # Errors
    ///
    /// If the cache's folders cannot be listed, or no record has one of the kernels or devices.
    pub fn export_some(&self, export: &Export) -> Result<Exported<'_>, CacheError> {
        let mut records = self.records()?;
        empty_refuted_tables(&mut records);
        export.check_names(&records)?;
        let (mut bundle, mut left_out) = (Bundle::default(), Vec::new());
        for record in records.into_iter().filter(|record| export.names(record)) {
            if export.trusts(&record) {
                bundle.extend([record]);
            } else {
                left_out.push(record);
            }
        }
        let refuted = left_out.iter().filter(|record| record.refuted).count();
        Ok(Exported { bundle, refuted, left_out, cache: self })
    }
}

/// The records of `cache`, of its bundle and of `file`, as far as they may be shipped. None is refuted,
/// and no table lists the winner of one that is.
///
/// # Errors
///
/// If the cache's folders cannot be listed.
pub fn shippable(cache: &TunerCache, file: &Bundle) -> Result<Vec<Record>, CacheError> {
    let mut records = cache.records()?;
    let shipped = cache.bundled_records().chain(file.records());
    records.extend(shipped.map(|record| cache.marked(record.clone())));
    empty_refuted_tables(&mut records);
    records.retain(|record| !record.refuted);
    Ok(records)
}

impl Exported<'_> {
    /// Merges the records into the bundle at `path`, and returns all that the file then holds.
    ///
    /// The file keeps its other records. It loses only its copies of those that were left out, and
    /// any under an exported key that the cache has refuted.
    ///
    /// # Errors
    ///
    /// If there is nothing to add or to take away, and as for [`Bundle::update_file`].
    pub fn merge_into(self, path: impl AsRef<Path>) -> Result<Bundle, CacheError> {
        let Self { bundle, refuted, left_out, cache } = self;
        let path = path.as_ref();
        // The file may hold a refuted record, which must go even if nothing takes its place.
        let has_work = bundle.records().len() > 0 || (refuted > 0 && path.exists());
        if !has_work {
            return Err(CacheError::NothingToExport { path: path.into() });
        }
        let is_left_out = |record: &Record| {
            left_out.iter().any(|each| each.key == record.key && identity(each) == identity(record))
        };
        Bundle::update_file(path, |in_file| {
            in_file.retain(|record| {
                let has_successor =
                    !bundle.lineup(record.target.topology_hash, &record.key).is_empty();
                !(is_left_out(record) || has_successor && cache.is_refuted(record))
            });
            in_file.merge(bundle);
        })
    }
}

impl Bundle {
    /// Lets `change` edit the bundle at `path`, which is empty if there is no such file, and returns
    /// the result. The file is replaced in one step. Processes that update it at once take turns, so
    /// none loses another's records.
    ///
    /// # Errors
    ///
    /// If the file cannot be read or written, or holds anything but a whole bundle. It is then as
    /// it was.
    pub fn update_file(
        path: impl AsRef<Path>,
        change: impl FnOnce(&mut Self),
    ) -> Result<Self, CacheError> {
        Self::try_update_file(path.as_ref(), |bundle| {
            change(bundle);
            Ok(())
        })
    }

    /// Like [`Self::update_file`], but leaves the file as it was if `change` fails.
    #[doc(hidden)]
    pub fn try_update_file<E: From<CacheError>>(
        path: &Path,
        change: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<Self, E> {
        let write = |mut bundle: Self| -> Result<Self, E> {
            change(&mut bundle)?;
            hwid_files::replace(path, bundle.to_toml()?.as_bytes())
                .map_err(CacheError::at(path))?;
            Ok(bundle)
        };
        // A pipe or a terminal has no records to keep.
        if path.exists() && !path.is_file() {
            return write(Self::default());
        }
        let destination = hwid_files::destination(path).map_err(CacheError::at(path))?;
        let (file, is_new) = lock(&destination).map_err(CacheError::at(path))?;
        let result = read_to_update(&file, path).map_err(E::from).and_then(write);
        if result.is_err() && is_new {
            let _ = fs::remove_file(destination);
        }
        result
    }
}

fn read_to_update(file: &File, path: &Path) -> Result<Bundle, CacheError> {
    if file.metadata().map_err(CacheError::at(path))?.len() == 0 {
        return Ok(Bundle::default());
    }
    Bundle::from_file(file)
        .map_err(|error| CacheError::NotABundle { path: path.into(), cause: error.to_string() })
}

/// Locks the file itself, so that no lock file is left beside it. If there is none, an empty one is
/// made, and the flag says so.
fn lock(path: &Path) -> io::Result<(File, bool)> {
    loop {
        let (opened, is_new) = match File::create_new(path) {
            Ok(file) => (Ok(file), true),
            // NFS locks only a file that is open for writing, but a read-only one can be replaced.
            Err(_) if path.exists() => {
                let writable = File::options().read(true).write(true).open(path);
                (writable.or_else(|_| File::open(path)), false)
            }
            Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
            Err(error) => return Err(error),
        };
        let file = match opened {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            result => result?,
        };
        // Where locks do not work, the work goes on without one. Otherwise the last holder may have
        // replaced the file while this process waited for it.
        if file.lock().is_err() || is_at(&file, path) {
            return Ok((file, is_new));
        }
    }
}
