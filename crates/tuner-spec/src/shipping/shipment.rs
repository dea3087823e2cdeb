//! Which specs the records of a bundle belong to.
//!
//! A shipped record names each spec that it was shipped for, by its path from the bundle. It leaves the
//! bundle only when the last of those has moved on. So neither a spec of the same name in another folder
//! takes it away, nor an edit to one of two specs that share it.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;
use std::path::{self, Path, PathBuf};

use gpu_tuner::Error;
use hwid_core::FieldHasher;
use tuner_cache::{Bundle, Record};

use super::version::SpecVersion;
use crate::Sweep;

const BETWEEN_OWNERS: &str = ", ";

/// The specs that are shipped into one bundle.
pub(super) struct Shipment<'a> {
    pub versions: Vec<SpecVersion<'a>>,
    /// What the bundle calls each.
    names: Vec<String>,
}

impl<'a> Shipment<'a> {
    pub(super) fn new(specs: &'a [Sweep], bundle: &Path) -> Result<Self, Error> {
        let versions: Vec<_> = specs.iter().map(SpecVersion::new).collect::<Result<_, _>>()?;
        let name = |(spec, version): (&Sweep, &SpecVersion)| {
            folder_from(bundle, Path::new(spec.name())) + version.file_name()
        };
        Ok(Self { names: specs.iter().zip(&versions).map(name).collect(), versions })
    }

    /// Gives `file` those of `known` that answer the specs, in place of all that it had for them. It keeps
    /// records like those of `kept`. For each spec, it returns the GPU of every older record that it has given up.
    pub(super) fn update(
        &mut self,
        file: &mut Bundle,
        known: Vec<Record>,
        kept: &[&Record],
    ) -> Vec<Vec<String>> {
        let mut outdated = vec![Vec::new(); self.versions.len()];
        let old = std::mem::take(file);
        let mut earlier_owners = HashMap::<_, Vec<_>>::new();
        for record in old.records() {
            earlier_owners.entry(question(record)).or_default().extend(owners(record));
            let answered = self.answered_by(record);
            if answered.is_empty() && kept.iter().any(|new| question(new) == question(record)) {
                file.extend([record.clone()]);
                continue;
            }
            let mut left: BTreeSet<_> = owners(record).collect();
            let had_owners = !left.is_empty();
            for (at, (version, name)) in self.versions.iter().zip(&self.names).enumerate() {
                if !answered.contains(&at)
                    && version.has_source_of(record)
                    && left.remove(name.as_str())
                {
                    outdated[at].push(record.target().name.clone());
                }
            }
            // Nothing shows that a record which names no spec is of no use any more.
            if answered.is_empty() && !(had_owners && left.is_empty()) {
                file.extend([owned_by(record, left)]);
            }
        }

        for record in &known {
            let answered = self.answered_by(record);
            if answered.is_empty() {
                continue;
            }
            // A record that comes from a cache has only the file's name of its spec.
            let is_of_shipment = |owner: &str| {
                self.names.iter().any(|name| name == owner)
                    || answered.iter().any(|&at| self.versions[at].file_name() == owner)
            };
            let earlier = earlier_owners.get(&question(record)).into_iter().flatten();
            let others = earlier.copied().filter(|owner| !is_of_shipment(owner));
            let all = others.chain(answered.iter().map(|&at| self.names[at].as_str()));
            file.extend([owned_by(record, all.collect())]);
        }
        outdated
    }

    /// The positions of the specs that `record` answers.
    fn answered_by(&mut self, record: &Record) -> Vec<usize> {
        let versions = self.versions.iter_mut().enumerate();
        versions.filter_map(|(at, version)| version.query_of(record).map(|_| at)).collect()
    }
}

/// The specs that `record` names.
pub(super) fn owners(record: &Record) -> impl Iterator<Item = &str> {
    record.spec.iter().flat_map(|all| all.split(BETWEEN_OWNERS))
}

fn owned_by(record: &Record, owners: BTreeSet<&str>) -> Record {
    let mut record = record.clone();
    record.spec = (!owners.is_empty()).then(|| Vec::from_iter(owners).join(BETWEEN_OWNERS));
    record
}

/// What records that answer the same have in common.
fn question(record: &Record) -> impl Eq + Hash + use<'_> {
    (record.key(), record.inputs())
}

/// The way from the folder of `bundle` to that of `spec`, with a slash after each part.
///
/// A bundle may be published, and a way that leads out of its folder could name a user's home. A hash
/// stands for such a way.
fn folder_from(bundle: &Path, spec: &Path) -> String {
    let (from, to) = (folder_of(bundle), folder_of(spec));
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    let down: String = to.iter().skip(shared).map(|part| format!("{}/", part.display())).collect();
    match from.iter().count() - shared {
        0 => down,
        up => {
            let digest = FieldHasher::new("hwid/folder/v1").number(up as u64).bytes(down).finish();
            format!("{}/", &digest.to_string()[..8])
        }
    }
}

/// A spec that was parsed from text may name a folder that does not exist.
fn folder_of(file: &Path) -> PathBuf {
    let whole = path::absolute(file).unwrap_or_else(|_| file.into());
    let folder = whole.parent().unwrap_or(&whole);
    folder.canonicalize().unwrap_or_else(|_| folder.into())
}
