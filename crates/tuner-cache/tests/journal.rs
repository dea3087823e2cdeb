//! The journal on a real disk, with a synthetic device.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use tuner_cache::internal::{JournalEvent, Median};
use tuner_cache::*;

struct Scratch {
    dir: tempfile::TempDir,
    cache: TunerCache,
}

fn query(driver: &str) -> Query {
    let hash = FieldHasher::new("").finish().into();
    let mut target = Target::new(Api::Vulkan, "Example\nGPU", TargetKind::Discrete, hash);
    target.driver = Some(driver.into());
    let tunable = Tunable::new(Program::opaque("", "k")).with_params(["N"]);
    Query::for_tunable(&target, &tunable, WorkgroupLimits::NONE)
}

fn configuration(n: u32) -> Configuration {
    Params::new().with("N", n).into()
}

impl Scratch {
    /// A cache whose journal has these events, each for a configuration of its own.
    fn with(events: &[JournalEvent]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let cache = TunerCache::open(dir.path());
        let (mut journal, _) = internal::open_journal(&cache, &query("1"), None).unwrap().unwrap();
        for (n, event) in (0..).zip(events) {
            journal.append(&configuration(n), event.clone()).unwrap();
        }
        Self { dir, cache }
    }

    fn events(&self, query: &Query, conditions: Option<Digest>) -> Vec<JournalEvent> {
        let (_, entries) = internal::open_journal(&self.cache, query, conditions).unwrap().unwrap();
        entries.into_iter().map(|entry| entry.event).collect()
    }

    fn path(&self) -> PathBuf {
        let query = query("1");
        self.dir.path().join(format!("{}/{}.journal", query.target().topology_hash, query.key()))
    }
}

fn every_event() -> Vec<JournalEvent> {
    let detail = || String::from("a \"quoted\" é\u{1b}");
    vec![
        JournalEvent::Began,
        JournalEvent::Abandoned,
        JournalEvent::Timed { median: Median::TimeNs(412_000) },
        JournalEvent::Agreed { median: Median::Score(1.0 / 49e15), default: None },
        JournalEvent::WrongResult { detail: detail(), default: Some(configuration(7)) },
        JournalEvent::WrongResult { detail: detail(), default: None },
        JournalEvent::NotBuilt { detail: detail() },
        JournalEvent::Failed { detail: detail() },
        JournalEvent::Crashed { detail: detail() },
        JournalEvent::TimedOut { after_ms: 60_000, detail: None },
        JournalEvent::TimedOut { after_ms: 60_000, detail: Some(detail()) },
        JournalEvent::Reported { median: Median::TimeNs(398_000) },
        JournalEvent::Disturbed { median: Median::Score(8.0) },
    ]
}

#[test]
fn every_event_is_read_back() {
    let scratch = Scratch::with(&every_event());
    let (mut journal, _) =
        internal::open_journal(&scratch.cache, &query("1"), None).unwrap().unwrap();
    let two_lines = JournalEvent::Failed { detail: "one\ntwo".into() };
    assert!(journal.append(&configuration(0), two_lines).is_err());
    drop(journal);
    assert_eq!(scratch.events(&query("1"), None), every_event());
}

#[test]
fn a_journal_torn_anywhere_loses_only_its_last_line() {
    let scratch = Scratch::with(&every_event());
    let bytes = fs::read(scratch.path()).unwrap();
    for length in 0..bytes.len() {
        fs::write(scratch.path(), &bytes[..length]).unwrap();
        let whole_lines = bytes[..length].iter().filter(|&&byte| byte == b'\n').count();
        let mut expected = every_event()[..whole_lines.saturating_sub(1)].to_vec();

        let (mut journal, _) =
            internal::open_journal(&scratch.cache, &query("1"), None).unwrap().unwrap();
        journal.append(&configuration(99), JournalEvent::Began).unwrap();
        drop(journal);
        expected.push(JournalEvent::Began);
        assert_eq!(scratch.events(&query("1"), None), expected, "cut at {length}");
    }
}

#[test]
fn another_driver_or_other_data_voids_it() {
    assert_eq!(Scratch::with(&every_event()).events(&query("2"), None), []);
    let other_data = Some(FieldHasher::new("").finish());
    assert_eq!(Scratch::with(&every_event()).events(&query("1"), other_data), []);
}

#[test]
fn only_one_search_holds_it() {
    let scratch = Scratch::with(&every_event());
    let (mut journal, _) =
        internal::open_journal(&scratch.cache, &query("1"), None).unwrap().unwrap();
    assert!(internal::open_journal(&scratch.cache, &query("1"), None).unwrap().is_none());
    scratch.cache.prune(&Prune::all()).unwrap();
    assert!(scratch.path().exists());

    journal.clear().unwrap();
    drop(journal);
    assert_eq!(scratch.events(&query("1"), None), []);
}

#[test]
fn pruning_removes_it_with_or_without_a_record() {
    for has_record in [false, true] {
        let scratch = Scratch::with(&every_event());
        if has_record {
            scratch.cache.insert(Record::of_configuration(&query("1"), configuration(1))).unwrap();
        }
        let misses = [
            Prune::all().dry_run(true),
            Prune::all().device("radeon"),
            Prune::all().older_than(Duration::from_secs(3600)),
        ];
        for prune in misses {
            scratch.cache.prune(&prune).unwrap();
            assert!(scratch.path().exists(), "{prune:?}");
        }
        scratch.cache.prune(&Prune::all().device("example")).unwrap();
        assert!(!scratch.path().exists());
    }
}

#[test]
fn a_newer_journal_is_left_alone() {
    let scratch = Scratch::with(&[]);
    fs::write(scratch.path(), "{ version = 2 }\nanything").unwrap();
    let opened = internal::open_journal(&scratch.cache, &query("1"), None);
    assert!(matches!(opened, Err(CacheError::NewerVersion(2))));
    scratch.cache.prune(&Prune::all()).unwrap();
    assert_eq!(fs::read_to_string(scratch.path()).unwrap(), "{ version = 2 }\nanything");
}
