//! The bundle of a tuning, and the ledger beside it that says what is finished.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use hwid_core::{Digest, text};
use serde::{Deserialize, Serialize};
use tuner_cache::{Bundle, CacheError, Record};

use crate::{FleetError, GpuKind};

const MAX_LEDGER_BYTES: u64 = 64 << 20;

pub(super) struct Store {
    bundle_path: PathBuf,
    ledger_path: PathBuf,
    /// Both as they were last read or written.
    contents: Mutex<(Bundle, Vec<LedgerEntry>)>,
}

/// One spec that was tuned whole on one kind.
#[derive(Serialize, Deserialize)]
struct LedgerEntry {
    model: String,
    spec: String,
    input: Digest,
    node: String,
    /// The [slot](Record::slot) of each of its records.
    slots: Vec<Digest>,
}

/// A spec's whole result: what it depends on, and where it was tuned.
pub(super) struct Finished<'a> {
    pub input: Digest,
    pub node: &'a str,
}

pub(super) struct Kept {
    pub node: String,
    pub records: Vec<Record>,
}

impl Store {
    pub(super) fn open(bundle_path: &Path) -> Result<Self, FleetError> {
        // Finding this out after the jobs would lose their work.
        tempfile::tempfile_in(hwid_files::folder_of(bundle_path)).map_err(|error| {
            FleetError::file(bundle_path, format!("cannot write in its folder: {}", error.kind()))
        })?;
        let mut ledger_path = bundle_path.as_os_str().to_owned();
        ledger_path.push(".fleet.json");
        let ledger_path = PathBuf::from(ledger_path);
        let contents = Mutex::new((read_bundle(bundle_path)?, read_ledger(&ledger_path)));
        Ok(Self { bundle_path: bundle_path.into(), ledger_path, contents })
    }

    /// What an earlier tuning of the same input left, if all of it is still in the bundle.
    pub(super) fn finished(&self, kind: &GpuKind, spec: &str, input: Digest) -> Option<Kept> {
        let (bundle, ledger) = &*self.contents();
        let entry = ledger.iter().find(|entry| entry.is_for(kind, spec) && entry.input == input)?;
        let find = |&slot: &Digest| bundle.records().find(|record| record.slot() == slot).cloned();
        let records = entry.slots.iter().map(find).collect::<Option<_>>()?;
        Some(Kept { node: entry.node.clone(), records })
    }

    /// Adds `records` to the bundle. The spec then counts as `finished` on this kind, or else as not.
    pub(super) fn save(
        &self,
        kind: &GpuKind,
        spec: &str,
        records: &[Record],
        finished: Option<Finished>,
    ) -> Result<(), FleetError> {
        let (bundle, ledger) = &mut *self.contents();
        if !records.is_empty() {
            let add = |on_disk: &mut Bundle| on_disk.extend(records.iter().cloned());
            *bundle = Bundle::update_file(&self.bundle_path, add).map_err(FleetError::input)?;
        }

        *ledger = read_ledger(&self.ledger_path);
        let len_before = ledger.len();
        ledger.retain(|entry| !entry.is_for(kind, spec));
        if let Some(Finished { input, node }) = finished {
            let model = kind.model.clone();
            ledger.push(LedgerEntry {
                model,
                spec: spec.into(),
                input,
                node: node.into(),
                slots: records.iter().map(Record::slot).collect(),
            });
        } else if ledger.len() == len_before {
            return Ok(());
        }
        ledger.sort_by(|a, b| (&a.model, &a.spec).cmp(&(&b.model, &b.spec)));
        let text = serde_json::to_string_pretty(ledger).map_err(FleetError::input)?;
        write(&self.ledger_path, &(text + "\n"))
    }

    fn contents(&self) -> MutexGuard<'_, (Bundle, Vec<LedgerEntry>)> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl LedgerEntry {
    fn is_for(&self, kind: &GpuKind, spec: &str) -> bool {
        self.model == kind.model && self.spec == spec
    }
}

fn read_bundle(path: &Path) -> Result<Bundle, FleetError> {
    if !path.exists() || path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0) {
        return Ok(Bundle::default());
    }
    Bundle::load(path).map_err(|error| match error {
        CacheError::Malformed(cause) => {
            FleetError::input(format!("the output exists, and is no whole bundle: {cause}"))
        }
        other => FleetError::file(path, other),
    })
}

/// A ledger only saves work, so one that is missing or damaged means that nothing is finished.
fn read_ledger(path: &Path) -> Vec<LedgerEntry> {
    let json = File::open(path).and_then(|file| text::read(file, MAX_LEDGER_BYTES));
    json.ok().and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default()
}

fn write(path: &Path, text: &str) -> Result<(), FleetError> {
    hwid_files::replace(path, text.as_bytes()).map_err(|error| FleetError::file(path, error))
}

#[cfg(test)]
mod tests {
    use tuner_cache::*;

    use super::{Finished, Store};
    use crate::GpuKind;

    #[test]
    fn two_products_with_one_topology_hash_each_keep_their_record() {
        let digest = FieldHasher::new("").finish();
        let folder = tempfile::tempdir().unwrap();
        let open = || Store::open(&folder.path().join("tuned.toml")).unwrap();
        let cards = ["rx-7900-xt", "rx-7900-xtx"].map(|model| {
            let target = Target::new(Api::Vulkan, model, TargetKind::Discrete, digest.into());
            let (program, shape) = (Program::opaque("", "k"), StaticProgramShape::new([64, 1, 1]));
            let query = Query::new(&target, &program, shape, WorkgroupLimits::WEBGPU);
            let kind = GpuKind {
                model: model.into(),
                name: model.into(),
                vendor: None,
                is_software: false,
                nodes: Vec::new(),
                drivers: Vec::new(),
                places: Vec::new(),
            };
            (kind, Record::new(&query, WorkgroupSize::ONE))
        });
        for (kind, record) in &cards {
            let finished = Finished { input: digest, node: "a" };
            open().save(kind, "k.toml", std::slice::from_ref(record), Some(finished)).unwrap();
        }
        for (kind, _) in &cards {
            let kept = open().finished(kind, "k.toml", digest).unwrap();
            assert_eq!(kept.records[0].target().name, kind.model);
        }
    }
}
