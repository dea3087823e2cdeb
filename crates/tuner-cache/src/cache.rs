//! The cache itself, and its memory of what was looked up.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{
    Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard,
};

use hwid_core::{Digest, TopologyHash};

use crate::keys::query::{MemoId, memo_id};
use crate::lookup::hint::Relative;
use crate::lookup::kin::Kin;
use crate::records::renamed::is_renamed;
use crate::records::{dates, slot};
use crate::storage::store::RecordStore;
use crate::storage::sync::sync_folder;
use crate::upkeep::refutation::Mark;
use crate::{Answer, Bundle, CacheError, Query, Record, TunerProgramKey};

/// A folder of records, an optional bundle behind it, and a memory of what was looked up.
///
/// Opening reads nothing, and a look-up reads one small file, once. Share it between threads by
/// reference or in an `Arc`.
#[derive(Debug)]
#[doc(alias = "autotune cache", alias = "wisdom")]
pub struct TunerCache {
    pub(crate) store: Option<RecordStore>,
    /// Whether a folder was wanted but the system has none for this user.
    has_no_cache_dir: bool,
    bundle_text: Option<Cow<'static, str>>,
    bundle: OnceLock<Result<Bundle, CacheError>>,
    memos: RwLock<Memos>,
    /// By a hash of the spec and the device.
    pub(crate) kin: RwLock<foldhash::HashMap<u64, Arc<Kin>>>,
    /// It may be locked while `memos` or `kin` is, but not the other way round.
    pub(crate) unsaved: Mutex<Unsaved>,
}

/// What is on no disk, because there is no folder or it could not be written.
#[derive(Debug, Default)]
pub(crate) struct Unsaved {
    pub records: BTreeMap<(TopologyHash, TunerProgramKey), Vec<Record>>,
    /// By the identity of their records. `None` lifts a mark that could not be removed.
    pub marks: HashMap<Digest, Option<Mark>>,
}

type Memos = foldhash::HashMap<MemoId, Memo>;

/// What has been read of one key on one kind of device. Misses are remembered too.
#[derive(Debug, Default)]
pub(crate) struct Memo {
    /// The first answer from a record, with the digest of its query. Repeating it follows no
    /// pointer.
    pub answer: OnceLock<(u64, Answer)>,
    /// The first of `own`, which is often all that a look-up needs.
    pub latest: Option<Arc<Record>>,
    /// Whether `latest` is what the key's own file held, which then need not be read again.
    has_read_file: bool,
    own: OnceLock<Lineup>,
    bundled: OnceLock<Lineup>,
    /// `None` until hints are asked for.
    pub relatives: Option<Arc<[Relative]>>,
    /// Set once the user has been told that no record fits.
    pub has_warned: OnceLock<()>,
}

/// Records of one key on one kind of device.
pub(crate) type Lineup = Arc<[Arc<Record>]>;

impl TunerCache {
    /// A cache in `dir`, which is created with the first record.
    pub fn open(dir: impl Into<PathBuf>) -> Self {
        Self { store: Some(RecordStore::new(dir.into())), ..Self::in_memory() }
    }

    /// The cache that `hwid` uses: in `HWID_CACHE_DIR`, else in `hwid` under the user's cache
    /// folder.
    pub fn for_user() -> Self {
        let chosen = std::env::var_os("HWID_CACHE_DIR").filter(|dir| !dir.is_empty());
        match chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("hwid"))) {
            Some(dir) => Self::open(dir),
            None => Self { has_no_cache_dir: true, ..Self::in_memory() },
        }
    }

    /// A cache that never touches a disk.
    pub fn in_memory() -> Self {
        Self {
            store: None,
            has_no_cache_dir: false,
            bundle_text: None,
            bundle: OnceLock::new(),
            memos: RwLock::default(),
            kin: RwLock::default(),
            unsaved: Mutex::default(),
        }
    }

    /// Puts the text of a [`Bundle`] behind the cache, in place of any other.
    ///
    /// It is parsed when a look-up first needs it. A malformed one answers nothing, and a look-up
    /// that misses then gives [`Miss::BadBundle`](crate::Miss::BadBundle) as its reason.
    #[must_use]
    pub fn with_bundle(self, text: impl Into<Cow<'static, str>>) -> Self {
        self.refresh();
        Self { bundle_text: Some(text.into()), bundle: OnceLock::new(), ..self }
    }

    /// Like [`Self::with_bundle`], for one that has been [loaded](Bundle::load).
    #[must_use]
    pub fn with_loaded_bundle(self, bundle: Bundle) -> Self {
        self.refresh();
        Self { bundle_text: None, bundle: OnceLock::from(Ok(bundle)), ..self }
    }

    /// The folder. `None` for a cache in memory.
    pub fn dir(&self) -> Option<&Path> {
        self.store.as_ref().map(|store| store.dir.as_path())
    }

    /// Forgets what was looked up, so that later look-ups see other processes' records.
    pub fn refresh(&self) {
        self.memos_mut().clear();
        self.forget_kin();
    }

    fn forget_kin(&self) {
        self.kin.write().unwrap_or_else(PoisonError::into_inner).clear();
    }

    /// Stores `record`. Once this returns `Ok`, it survives a crash.
    ///
    /// It replaces a record of its own slot and driver, unless that one is better:
    /// verified where this is not, or else settled where this is provisional. All others stay.
    ///
    /// # Errors
    ///
    /// Why it was not saved: a read-only or full disk, or a file of a newer version in its place.
    /// This value still answers with the record, so the error need not fail your work. Only a
    /// record with other parameters than its query names, or of an anonymous device, is refused
    /// altogether.
    pub fn insert(&self, record: Record) -> Result<(), CacheError> {
        record.check_params()?;
        if record.target.is_anonymous() {
            return Err(CacheError::AnonymousDevice);
        }
        dates::warn_of_an_unset_clock(&record);
        let topology = record.target.topology_hash;
        let add = |records: &mut _| slot::insert(records, record.clone());
        let saved = match &self.store {
            Some(store) => store.make_folder(topology).and_then(|folder| {
                store.update(topology, &record.key, add)?;
                sync_folder(&folder);
                Ok(())
            }),
            None => self.check_has_cache_dir(),
        };
        let place = (topology, record.key.clone());
        let mut unsaved = locked(&self.unsaved);
        // Unsaved records come first, so an earlier one must not hide this.
        if saved.is_err() || self.store.is_none() || unsaved.records.contains_key(&place) {
            add(unsaved.records.entry(place).or_default());
        }
        drop(unsaved);
        let id = memo_id(topology, &record.key);
        let latest = Some(Arc::new(self.marked(record)));
        self.memos_mut().insert(id, Memo { latest, ..Memo::default() });
        self.forget_kin();
        saved
    }

    pub(crate) fn check_has_cache_dir(&self) -> Result<(), CacheError> {
        if self.has_no_cache_dir {
            let cause = io::Error::new(
                io::ErrorKind::NotFound,
                "not set, and this user has no cache folder",
            );
            return Err(CacheError::Io { path: "HWID_CACHE_DIR".into(), cause });
        }
        Ok(())
    }

    pub(crate) fn with_memo<T>(&self, query: &Query, look: impl FnOnce(&Memo) -> T) -> T {
        if let Some(memo) = self.memos().get(&query.ids.memo) {
            return look(memo);
        }
        let memo = self.read_memo(query);
        // An insert since the read is newer, and stays.
        look(self.memos_mut().entry(query.ids.memo).or_insert(memo))
    }

    fn read_memo(&self, query: &Query) -> Memo {
        if query.target.is_anonymous() {
            return Memo::default();
        }
        let unsaved = self.unsaved_records(query).into_iter().next();
        let has_read_file = unsaved.is_none();
        let stored = || self.store.as_ref()?.read(query.target.topology_hash, &query.key);
        let latest = unsaved.or_else(stored).map(|record| Arc::new(self.marked(record)));
        Memo { latest, has_read_file, ..Memo::default() }
    }

    fn unsaved_records(&self, query: &Query) -> Vec<Record> {
        let place = (query.target.topology_hash, query.key.clone());
        locked(&self.unsaved).records.get(&place).cloned().unwrap_or_default()
    }

    pub(crate) fn own_lineup(&self, query: &Query) -> Lineup {
        self.with_memo(query, |memo| memo.own.get_or_init(|| self.read_lineup(query, memo)).clone())
    }

    fn read_lineup(&self, query: &Query, memo: &Memo) -> Lineup {
        if query.target.is_anonymous() {
            return Lineup::default();
        }
        let (topology, key) = (query.target.topology_hash, &query.key);
        let mut unread = self.unsaved_records(query);
        match &self.store {
            Some(store) if memo.has_read_file => unread.extend(store.read_displaced(topology, key)),
            Some(store) => unread.extend(store.read_all(topology, key)),
            None => {}
        }
        unread.extend(self.own_under_other_names(query));
        let already_read = memo.latest.clone().filter(|_| memo.has_read_file);
        let others = unread.into_iter().map(|record| Arc::new(self.marked(record)));
        already_read.into_iter().chain(others).collect()
    }

    /// The records of its key from where its card [had another name](is_renamed).
    fn own_under_other_names(&self, query: &Query) -> Vec<Record> {
        if query.target.rocm_figures.is_empty() {
            return Vec::new();
        }
        let mut records = Vec::new();
        for ((_, key), unsaved) in &locked(&self.unsaved).records {
            if *key == query.key {
                records.extend_from_slice(unsaved);
            }
        }
        if let Some(store) = &self.store {
            let mut others = store.topologies().unwrap_or_default();
            others.retain(|&topology| topology != query.target.topology_hash);
            for topology in others {
                records.extend(store.read_all(topology, &query.key));
            }
        }
        records.retain(|record| is_renamed(&query.target, &record.target));
        records
    }

    pub(crate) fn bundled_lineup(&self, query: &Query) -> Lineup {
        let look_up = || {
            let Query { target, key, .. } = query;
            let Some(bundle) = self.bundle().filter(|_| !target.is_anonymous()) else {
                return Lineup::default();
            };
            let mut records = bundle.lineup(target.topology_hash, key).to_vec();
            if !target.rocm_figures.is_empty() {
                let of_key = bundle.lineups().flatten().filter(|record| record.key == *key);
                records.extend(of_key.filter(|record| is_renamed(target, &record.target)).cloned());
            }
            records.iter().map(|record| Arc::new(self.marked(Record::clone(record)))).collect()
        };
        self.with_memo(query, |memo| memo.bundled.get_or_init(look_up).clone())
    }

    /// The records of the bundle, if there is a whole one.
    pub(crate) fn bundled_records(&self) -> impl Iterator<Item = &Record> {
        self.bundle().into_iter().flat_map(Bundle::records)
    }

    fn bundle(&self) -> Option<&Bundle> {
        self.parsed_bundle()?.as_ref().ok()
    }

    pub(crate) fn bundle_error(&self) -> Option<&CacheError> {
        self.parsed_bundle()?.as_ref().err()
    }

    fn parsed_bundle(&self) -> Option<&Result<Bundle, CacheError>> {
        let Some(text) = &self.bundle_text else { return self.bundle.get() };
        let parse = || text.parse().inspect_err(|error| log::warn!("ignoring the bundle: {error}"));
        Some(self.bundle.get_or_init(parse))
    }

    /// All of this cache's own records whose keys start with `prefix`, saved or not, for each key
    /// in order.
    pub(crate) fn own_records(&self, prefix: &str) -> Result<Vec<Vec<Record>>, CacheError> {
        let unsaved = locked(&self.unsaved);
        let has_unsaved_marks = !unsaved.marks.is_empty();
        let wanted =
            unsaved.records.iter().filter(|((_, key), _)| key.as_str().starts_with(prefix));
        let mut by_key: BTreeMap<_, _> =
            wanted.map(|(place, records)| (place.clone(), records.clone())).collect();
        drop(unsaved);
        for record in by_key.values_mut().flatten() {
            *record = self.marked(record.clone());
        }

        let Some(store) = &self.store else { return Ok(by_key.into_values().collect()) };
        for topology in store.topologies()? {
            let keys = store.keys(topology, prefix)?;
            for key in keys.all {
                let mut stored = store.read_all(topology, &key);
                // Looking for a record's mark takes as long as reading the record.
                if has_unsaved_marks || keys.marked.contains(&key) {
                    stored = stored.into_iter().map(|record| self.marked(record)).collect();
                }
                let records = by_key.entry((topology, key)).or_default();
                records.reserve_exact(stored.len());
                records.extend(stored);
            }
        }
        Ok(by_key.into_values().collect())
    }

    fn memos(&self) -> RwLockReadGuard<'_, Memos> {
        self.memos.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn memos_mut(&self) -> RwLockWriteGuard<'_, Memos> {
        self.memos.write().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
