//! The cache itself, and its memory of what was looked up.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use hwid_core::{Digest, FieldHasher, Target, TopologyHash};

use crate::keys::query::{SlotId, slot_id};
use crate::records::{dates, lineup};
use crate::storage::store::{Store, sync_folder};
use crate::{
    Answer, Bundle, CacheError, Hint, Needs, Origin, Query, Record, TunerProgramKey, Turn,
};

/// A folder of records, an optional bundle behind it, and a memory of what was looked up.
///
/// Opening reads nothing, and a look-up reads one small file, once. Share it between threads by
/// reference or in an `Arc`.
#[derive(Debug)]
#[doc(alias = "autotune cache", alias = "wisdom")]
pub struct TunerCache {
    pub(crate) store: Option<Store>,
    /// Whether a folder was wanted but the system has none for this user.
    has_no_cache_dir: bool,
    bundle_text: Option<Cow<'static, str>>,
    bundle: OnceLock<Bundle>,
    slots: RwLock<Slots>,
    /// The records that this value has refuted.
    pub(crate) refuted: Mutex<HashSet<Digest>>,
}

type Slots = foldhash::HashMap<SlotId, Slot>;

/// What is known of one key on one kind of device. Misses are remembered too.
#[derive(Debug, Default)]
pub(crate) struct Slot {
    /// The first answer from a record, with the digest of its query. Repeating it follows no
    /// pointer.
    pub answer: OnceLock<(u64, Answer)>,
    pub own: Option<Arc<Record>>,
    /// `own`, and then the records that it has displaced. It is set from the start if `is_unsaved`.
    pub lineup: OnceLock<Lineup>,
    /// Whether `own` is on no disk, so that forgetting it would lose it.
    pub is_unsaved: bool,
    /// `None` until they are asked for.
    pub hints: Option<Arc<[Hint]>>,
    pub bundled: OnceLock<Lineup>,
    /// Set once the user has been told that no record fits.
    pub has_warned: OnceLock<()>,
}

type Lineup = Arc<[Arc<Record>]>;

impl TunerCache {
    /// A cache in `dir`, which is created with the first record.
    pub fn open(dir: impl Into<PathBuf>) -> Self {
        Self { store: Some(Store::new(dir.into())), ..Self::in_memory() }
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
            slots: RwLock::default(),
            refuted: Mutex::default(),
        }
    }

    /// Puts the text of a [`Bundle`] behind the cache, in place of any other.
    ///
    /// It is parsed at the first miss. A malformed one is ignored with a warning, so parse yours in
    /// a test.
    #[must_use]
    pub fn with_bundle(self, text: impl Into<Cow<'static, str>>) -> Self {
        self.refresh();
        Self { bundle_text: Some(text.into()), bundle: OnceLock::new(), ..self }
    }

    /// The folder. `None` for a cache in memory.
    pub fn dir(&self) -> Option<&Path> {
        self.store.as_ref().map(|store| store.dir.as_path())
    }

    /// The record for `query` from the cache, else from the bundle, if the query
    /// [accepts](Query::accepts) its size. It may be [stale](Record::staleness).
    ///
    /// The result is remembered, even a miss: asking again allocates nothing and makes no system
    /// call. To see what another process has stored since, use [`Self::reload`] or
    /// [`Self::refresh`].
    pub fn get(&self, query: &Query) -> Option<Arc<Record>> {
        let (record, _) = self.find(query, &Needs::default())?;
        Some(record)
    }

    /// Like [`Self::get`], but passes over a record whose use `needs` [forbids](crate::Objection),
    /// and tells whether the record is the cache's or the bundle's.
    pub fn find(&self, query: &Query, needs: &Needs) -> Option<(Arc<Record>, Origin)> {
        // The caller's `permits` may use this cache too, so it must not run under the lock.
        let own = self.with_slot(query, |slot| slot.own.clone());
        if let Some(record) = own
            && record.staleness(query).is_none()
            && record.is_usable(query, needs)
        {
            return Some((record, Origin::Cache));
        }
        if let Some(record) = lineup::pick(&self.own_lineup(query), query, needs) {
            return Some((record.clone(), Origin::Cache));
        }
        let bundled = self.bundled_lineup(query);
        let record = lineup::pick(&bundled, query, needs)?;
        Some((record.clone(), Origin::Bundle))
    }

    /// Every record under the key and the device of `query`, in the cache and in the bundle, whether
    /// or not it fits. There are several if they were tuned with other limits, data or drivers.
    pub fn get_all(&self, query: &Query) -> Vec<Arc<Record>> {
        [self.own_lineup(query), self.bundled_lineup(query)].concat()
    }

    /// Puts one of the cache's displaced records first again, so that it is the one that is listed and
    /// exported. Any other record is left alone, as is a folder that cannot be written.
    pub fn make_current(&self, query: &Query, record: &Record) {
        let own = self.own_lineup(query);
        let is_current = lineup::current(&own).any(|each| **each == *record);
        if !is_current && own.iter().any(|each| **each == *record) {
            let _ = self.insert(record.clone());
        }
    }

    /// Like [`Self::get`], but reads the record's file again.
    pub fn reload(&self, query: &Query) -> Option<Arc<Record>> {
        let mut slots = self.slots_mut();
        if slots.get(&query.ids.slot).is_some_and(|slot| !slot.is_unsaved) {
            slots.remove(&query.ids.slot);
        }
        drop(slots);
        self.get(query)
    }

    /// Forgets what was looked up, so that later look-ups see other processes' records.
    pub fn refresh(&self) {
        self.slots_mut().retain(|_, slot| {
            let Slot { own, lineup, is_unsaved, .. } = std::mem::take(slot);
            *slot = Slot { own, lineup, is_unsaved, ..Slot::default() };
            slot.is_unsaved
        });
    }

    /// Stores `record` in place of any with its key and topology hash. Once this returns `Ok`, the
    /// record survives a crash.
    ///
    /// A record of other limits, checks or drivers stays behind it, and still answers the queries
    /// that only it is fresh for.
    ///
    /// # Errors
    ///
    /// Why it was not saved: a read-only or full disk, or a file of a newer version in its place.
    /// This value still answers with the record, so the error need not fail your work. Only a
    /// record with other parameters than its query names is refused altogether.
    pub fn insert(&self, record: Record) -> Result<(), CacheError> {
        record.check_params()?;
        dates::warn_of_an_unset_clock(&record);
        let topology = record.target.topology_hash;
        let add = |records: &mut _| lineup::insert(records, record.clone());
        let saved = match &self.store {
            Some(store) => store.make_folder(topology).and_then(|folder| {
                store.update(topology, &record.key, add)?;
                sync_folder(&folder);
                Ok(())
            }),
            None => self.check_has_cache_dir(),
        };
        if saved.is_err() || self.store.is_none() {
            self.change_in_memory(&record, add);
        } else {
            let id = slot_id(topology, &record.key);
            self.slots_mut().insert(id, Slot { own: Some(Arc::new(record)), ..Slot::default() });
        }
        saved
    }

    /// The turn to tune on `target`, or `None` while another thread or process that shares this
    /// folder has it. Where nothing can be locked, there is always a turn.
    ///
    /// Each card has its own turn. Cards of one kind are told apart by their UUID or PCI address.
    pub fn try_turn(&self, target: &Target) -> Option<Turn> {
        self.try_nth_turn(target, 0)
    }

    /// Like [`Self::try_turn`], for an API that may give no UUID or address. `ordinal` then tells
    /// the card from the others of its kind on this machine, counting from 0.
    pub fn try_nth_turn(&self, target: &Target, ordinal: usize) -> Option<Turn> {
        let Some(store) = &self.store else { return Some(Turn::UNLOCKED) };
        let _ = std::fs::create_dir_all(&store.dir);
        let place = match (&target.uuid, target.pci_address) {
            (Some(uuid), _) => uuid.to_string(),
            (None, Some(address)) => address.to_string(),
            (None, None) => ordinal.to_string(),
        };
        // Machines that share a folder have cards at the same addresses. Linux's boot id tells
        // them apart, and is the same in all containers of one machine.
        let machine = std::fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let card = FieldHasher::new("turn").bytes(machine).bytes(place).finish();
        Turn::try_take(&store.dir.join(format!("{}-{card:.16}.lock", target.topology_hash)))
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

    /// Lets `change` edit the unsaved records under the key of `record`, and says whether that
    /// changed them.
    pub(crate) fn change_in_memory(
        &self,
        record: &Record,
        change: impl FnOnce(&mut Vec<Record>),
    ) -> bool {
        let id = slot_id(record.target.topology_hash, &record.key);
        let mut slots = self.slots_mut();
        let unsaved = slots.remove(&id).filter(|slot| slot.is_unsaved);
        let before = unsaved.and_then(|slot| slot.lineup.into_inner()).unwrap_or_default();
        let mut records: Vec<_> = before.iter().map(|each| Record::clone(each)).collect();
        change(&mut records);

        let after: Lineup = records.into_iter().map(Arc::new).collect();
        if let Some(first) = after.first() {
            let (own, lineup) = (Some(first.clone()), after.clone().into());
            slots.insert(id, Slot { own, lineup, is_unsaved: true, ..Slot::default() });
        }
        after != before
    }

    pub(crate) fn with_slot<T>(&self, query: &Query, look: impl FnOnce(&Slot) -> T) -> T {
        if let Some(slot) = self.slots().get(&query.ids.slot) {
            return look(slot);
        }
        let own = self
            .store
            .as_ref()
            .and_then(|store| store.read(query.target.topology_hash, &query.key))
            .filter(|record| !self.has_refuted(record));
        // An insert since the read is newer, and stays.
        let slot = Slot { own: own.map(Arc::new), ..Slot::default() };
        look(self.slots_mut().entry(query.ids.slot).or_insert(slot))
    }

    pub(crate) fn own_lineup(&self, query: &Query) -> Lineup {
        let read = |first: &Option<Arc<Record>>| {
            let (Some(first), Some(store)) = (first, &self.store) else { return Lineup::default() };
            let displaced = store.read_displaced(query.target.topology_hash, &query.key);
            let standing = displaced.into_iter().filter(|record| !self.has_refuted(record));
            [first.clone()].into_iter().chain(standing.map(Arc::new)).collect()
        };
        self.with_slot(query, |slot| slot.lineup.get_or_init(|| read(&slot.own)).clone())
    }

    pub(crate) fn bundled_lineup(&self, query: &Query) -> Lineup {
        let look_up = || {
            let records = self.bundle().lineup(query.target.topology_hash, &query.key);
            records.filter(|record| !self.is_refuted(record)).cloned().collect()
        };
        self.with_slot(query, |slot| slot.bundled.get_or_init(look_up).clone())
    }

    pub(crate) fn bundle(&self) -> &Bundle {
        self.bundle.get_or_init(|| {
            let Some(text) = &self.bundle_text else { return Bundle::default() };
            match text.parse() {
                Ok(bundle) => bundle,
                Err(error) => {
                    log::warn!("ignoring the bundle: {error}");
                    Bundle::default()
                }
            }
        })
    }

    /// This cache's own records whose keys start with `prefix`, saved or not, in order.
    pub(crate) fn own_records(&self, prefix: &str) -> Result<Vec<Record>, CacheError> {
        let stored = self.store.as_ref().map(|store| store.records(prefix)).transpose()?;
        let slots = self.slots();
        let unsaved =
            slots.values().filter(|slot| slot.is_unsaved).filter_map(|slot| slot.lineup.get());
        let mut records = Vec::new();
        for record in unsaved.flat_map(|records| lineup::current(records)) {
            if record.key.as_str().starts_with(prefix) {
                records.push(Record::clone(record));
            }
        }
        records.extend(stored.into_iter().flatten().filter(|record| !self.has_refuted(record)));
        records.sort_by(|a, b| place(a).cmp(&place(b)));
        records.dedup_by(|a, b| place(a) == place(b));
        Ok(records)
    }

    pub(crate) fn slots(&self) -> RwLockReadGuard<'_, Slots> {
        self.slots.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn slots_mut(&self) -> RwLockWriteGuard<'_, Slots> {
        self.slots.write().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Where a record stands in a list, and in a bundle.
fn place(record: &Record) -> (TopologyHash, &TunerProgramKey, Reverse<u32>) {
    (record.target.topology_hash, &record.key, Reverse(record.max_invocations))
}
