//! Locks that the system releases when their process dies, so that none is ever stale.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hwid_core::{FieldHasher, PciAddress, Target, Vendor};
use hwid_files::is_at;

use crate::TunerCache;

/// The turn to tune on `target`, or `None` while another thread or process that shares the cache's
/// folder has it. Where nothing can be locked, there is always a turn.
///
/// Each card has one turn, whichever API reaches it. Cards are told apart by their UUID or PCI
/// address. Where an API gives neither, `ordinal` tells the card from the others of its kind on this
/// machine, counting from 0.
pub fn try_turn(cache: &TunerCache, target: &Target, ordinal: usize) -> Option<Turn> {
    let Some(dir) = cache.dir() else { return Some(Turn::UNLOCKED) };
    let _ = fs::create_dir_all(dir);
    Turn::try_take_card(dir, target, ordinal)
}

/// The right to tune on one card, until it is dropped. See [`try_turn`].
#[derive(Debug)]
pub struct Turn(Vec<(File, PathBuf)>);

type Lock = fn(&File) -> Result<(), TryLockError>;

impl Turn {
    /// A turn that excludes nobody, for where there is nothing to lock.
    const UNLOCKED: Self = Self(Vec::new());

    /// APIs tell more or less of a card. So a target has the narrowest of its names to itself, and
    /// shares the wider ones, which keeps out whoever knows the card by no more than those.
    fn try_take_card(dir: &Path, target: &Target, ordinal: usize) -> Option<Self> {
        // Machines that share a folder have cards at the same addresses. Linux's boot id tells
        // them apart, and is the same in all containers of one machine.
        let machine = fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let mut turn = Self::UNLOCKED;
        for (index, name) in names_of_card(target, ordinal).iter().enumerate() {
            let card = FieldHasher::new("turn").bytes(&machine).bytes(name).finish();
            let lock: Lock = if index == 0 { File::try_lock } else { File::try_lock_shared };
            turn = turn.and(&dir.join(format!("{card}-turn.lock")), lock)?;
        }
        Some(turn)
    }

    /// `None` while another holds `path`. Where locks do not work, the work goes on without one.
    fn and(mut self, path: &Path, lock: Lock) -> Option<Self> {
        let opened = File::options().read(true).write(true).create(true).truncate(false).open(path);
        // Another user's lock file can still be locked through a read-only handle.
        let Ok(file) = opened.or_else(|_| File::open(path)) else { return Some(self) };
        crate::storage::sharing::share(path);
        match lock(&file) {
            // The last holder may have removed the file between our opening and locking it.
            Ok(()) if !is_at(&file, path) => return None,
            Ok(()) => self.0.push((file, path.into())),
            Err(TryLockError::WouldBlock) => return None,
            Err(TryLockError::Error(_)) => {}
        }
        Some(self)
    }

    /// Waits for the lock, but goes on without it after `patience`.
    pub(crate) fn take(path: &Path, patience: Duration) -> Self {
        let start = Instant::now();
        loop {
            match Self::UNLOCKED.and(path, File::try_lock) {
                Some(turn) => return turn,
                None if start.elapsed() > patience => return Self::UNLOCKED,
                None => std::thread::sleep(Duration::from_millis(1)),
            }
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        for (file, path) in &self.0 {
            // Only the last holder removes a file, and only where `is_at` can notice that.
            if cfg!(unix) && file.try_lock().is_ok() && is_at(file, path) {
                let _ = fs::remove_file(path);
            }
        }
    }
}

/// What `target` is known by, from the narrowest: its UUID, its address and its vendor.
fn names_of_card(target: &Target, ordinal: usize) -> Vec<String> {
    if target.is_software() {
        return vec!["the CPU".into()];
    }
    let vendor = target.identity().vendor;
    let mut names = Vec::from_iter(target.uuid.map(|uuid| uuid.to_string()));
    if let Some(address) = target.pci_address {
        // ROCm's OpenCL gives no domain.
        let domain = if vendor == Some(Vendor::Amd) { 0 } else { address.domain };
        names.push(PciAddress { domain, ..address }.to_string());
    }
    let ordinal = if names.is_empty() { ordinal } else { 0 };
    names.push(match vendor {
        Some(vendor) => format!("{vendor} {ordinal}"),
        None => format!("{} {ordinal}", target.topology_hash),
    });
    names
}
