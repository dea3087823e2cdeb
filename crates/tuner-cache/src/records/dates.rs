//! The clock, and warnings of a wrong one, because dates decide which import wins and what is pruned.

use std::time::{Duration, SystemTime};

use hwid_core::text::{count, printable};

use crate::Record;

/// Clocks that are merely in the wrong time zone differ by less than this.
const TOLERATED: Duration = Duration::from_secs(24 * 3600);
/// The start of 2026, before which nothing wrote these records.
const EARLIEST: Duration = Duration::from_secs(1_767_225_600);

/// `None` in a browser, where the standard library has no clock and would panic.
pub(crate) fn now() -> Option<SystemTime> {
    let has_clock = !cfg!(all(target_family = "wasm", target_os = "unknown"));
    has_clock.then(SystemTime::now)
}

/// `None` if `date` is yet to come, or there is no clock.
pub(crate) fn age_of(date: SystemTime) -> Option<Duration> {
    now()?.duration_since(date).ok()
}

pub(crate) fn warn_of_future_dates<'a>(records: impl Iterator<Item = &'a Record>) {
    let Some(now) = now() else { return };
    let latest = now + TOLERATED;
    let mut ahead = records.filter(|record| record.measured_at > latest);
    let Some(first) = ahead.next() else { return };
    log::warn!(
        "found {} dated in the future, such as {} on {} at {}; either this machine's clock is \
         wrong or that one's was, and until that date such a record beats later imports",
        count(ahead.count() + 1, "record"),
        printable(&first.kernel),
        printable(&first.target.name),
        crate::storage::format::date(first.measured_at)
    );
}

/// Call this when `record` has just been measured.
pub(crate) fn warn_of_an_unset_clock(record: &Record) {
    if !record.imported && record.measured_at < SystemTime::UNIX_EPOCH + EARLIEST {
        log::warn!(
            "the record of {} is dated {}, so the clock is wrong; it will lose to older imports, and \
             be pruned as old",
            printable(&record.kernel),
            crate::storage::format::date(record.measured_at)
        );
    }
}
