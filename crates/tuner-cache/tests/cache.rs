//! The cache on a real disk, with synthetic devices.

use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use tuner_cache::*;

const DEFAULT: WorkgroupSize = WorkgroupSize::new([64, 1, 1]).unwrap();
const WIDE: WorkgroupLimits = WorkgroupLimits::new([1024; 3], 1024);

fn size(x: u32) -> WorkgroupSize {
    WorkgroupSize::new([x, 1, 1]).unwrap()
}

fn device(name: &str) -> Target {
    let mut target = Target::new(
        Api::Vulkan,
        name,
        TargetKind::Discrete,
        FieldHasher::new(name).finish().into(),
    );
    target.driver = Some("1.0".into());
    target
}

fn query_on(target: &Target, source: &str, items: u32) -> Query {
    Query::new(target, &Program::wgsl(source, "main"), StaticProgramShape::new([items, 1, 1]), WIDE)
}

fn query(items: u32) -> Query {
    query_on(&device("NVIDIA H200"), "a", items)
}

fn record(query: &Query, x: u32) -> Record {
    let mut record = Record::new(query, size(x));
    record.finalists =
        vec![Finalist::new(size(x), 1000, 10, 9), Finalist::new(DEFAULT, 2000, 20, 9)];
    record
}

fn on_disk() -> (tempfile::TempDir, TunerCache) {
    let dir = tempfile::tempdir().unwrap();
    let cache = TunerCache::open(dir.path());
    (dir, cache)
}

fn file_of(cache: &TunerCache, query: &Query) -> PathBuf {
    cache.dir().unwrap().join(format!("{}/{}.toml", query.target().topology_hash, query.key()))
}

fn bundle_of(records: impl IntoIterator<Item = Record>) -> String {
    records.into_iter().collect::<Bundle>().to_toml().unwrap()
}

#[test]
fn a_record_comes_back_whole_in_another_process_s_cache() {
    let (dir, cache) = on_disk();
    let mut stored = record(&query(100), 128);
    stored.kernel = "a \"name\"\nversion = 7\n\u{1b}".into();
    cache.insert(stored.clone()).unwrap();
    assert_eq!(*internal::best_record(&TunerCache::open(dir.path()), &query(100)).unwrap(), stored);
    assert_eq!(fs::read_dir(file_of(&cache, &query(100)).parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn damage_is_a_miss_with_one_warning_and_harms_no_other_record() {
    struct Warnings(Mutex<Vec<String>>);
    impl log::Log for Warnings {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }
        fn log(&self, record: &log::Record) {
            self.0.lock().unwrap().push(record.args().to_string());
        }
        fn flush(&self) {}
    }
    static WARNINGS: Warnings = Warnings(Mutex::new(Vec::new()));
    log::set_logger(&WARNINGS).unwrap();
    log::set_max_level(log::LevelFilter::Warn);

    let (dir, cache) = on_disk();
    cache.insert(record(&query(1), 128)).unwrap();
    cache.insert(record(&query(2), 128)).unwrap();
    let path = file_of(&cache, &query(1));
    let good = fs::read_to_string(&path).unwrap();
    let mut damaged: Vec<Vec<u8>> = (0..good.len() - 1).map(|end| good[..end].into()).collect();
    damaged.extend(
        ["[0, 1, 1]", "[-32, 1, 1]", "[128, 1]"].map(|bad| good.replace("[128, 1, 1]", bad).into()),
    );
    damaged.extend([vec![0xff; 300], (good.clone() + &"#".repeat(70_000)).into()]);
    damaged.push(fs::read(file_of(&cache, &query(2))).unwrap());
    for bytes in &damaged {
        fs::write(&path, bytes).unwrap();
        let cache = TunerCache::open(dir.path());
        assert_eq!(
            (internal::best_record(&cache, &query(1)), internal::reload(&cache, &query(1))),
            (None, None)
        );
        assert_eq!(cache.records().unwrap().len(), 1);
    }
    let about_path =
        WARNINGS.0.lock().unwrap().iter().filter(|w| w.contains(path.to_str().unwrap())).count();
    assert_eq!(about_path, damaged.len());
    cache.insert(record(&query(1), 32)).unwrap();
    assert_eq!(internal::reload(&cache, &query(1)).unwrap().workgroup_size, size(32));
}

#[test]
fn unknown_fields_and_windows_line_ends_are_tolerated() {
    let (_dir, cache) = on_disk();
    cache.insert(record(&query(1), 128)).unwrap();
    let path = file_of(&cache, &query(1));
    let edited =
        format!("\u{feff}{}later = 1\n[more]\nx = 1\n", fs::read_to_string(&path).unwrap());
    fs::write(&path, edited.replace('\n', "\r\n")).unwrap();
    assert_eq!(internal::reload(&cache, &query(1)).unwrap().workgroup_size, size(128));
}

#[test]
fn a_newer_file_is_never_overwritten_or_pruned() {
    let (_dir, cache) = on_disk();
    cache.insert(record(&query(1), 128)).unwrap();
    let newer = format!("version = 3\n{}", "not even TOML\n".repeat(10_000));
    fs::write(file_of(&cache, &query(1)), &newer).unwrap();
    assert!(matches!(cache.insert(record(&query(1), 32)), Err(CacheError::NewerVersion(3))));
    assert_eq!(cache.import(&[record(&query(1), 16)].into_iter().collect()).unwrap().kept, 1);
    cache.prune(&Prune::all()).unwrap();
    assert_eq!(fs::read_to_string(file_of(&cache, &query(1))).unwrap(), newer);
}

#[test]
fn an_unwritable_cache_still_answers_and_says_why_it_did_not_save() {
    let blocker = tempfile::NamedTempFile::new().unwrap();
    let cache = TunerCache::open(blocker.path().join("cache"));
    assert!(internal::try_turn(&cache, query(1).target(), 0).is_some());
    assert!(cache.insert(record(&query(1), 128)).unwrap_err().to_string().contains("cache"));
    cache.refresh();
    assert_eq!(cache.answer(&query(1), DEFAULT).size, size(128));
}

#[test]
fn threads_lose_nothing_and_take_turns() {
    let (dir, cache) = on_disk();
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let cache = &cache;
            scope.spawn(move || {
                (0..20).for_each(|n| cache.insert(record(&query(thread * 10 + n), 32)).unwrap())
            });
        }
    });
    assert_eq!(TunerCache::open(dir.path()).records().unwrap().len(), 50);
    let turn = internal::try_turn(&cache, &device("a"), 0).unwrap();
    assert!(
        internal::try_turn(&cache, &device("a"), 0).is_none()
            && internal::try_turn(&cache, &device("b"), 0).is_some()
    );
    drop(turn);
    assert!(internal::try_turn(&cache, &device("a"), 0).is_some());
}

#[test]
fn answers_fall_back_in_order_and_say_so() {
    let sibling = query_on(&device("NVIDIA H200 NVL"), "a", 100);
    let stranger = query_on(&device("NVIDIA L4"), "a", 100);
    let cache = TunerCache::in_memory().with_bundle(bundle_of([record(&query(100), 128)]));
    let answer =
        |query: &Query| (cache.answer(query, DEFAULT).size, cache.answer(query, DEFAULT).origin);
    assert_eq!(answer(&query(100)), (size(128), Origin::Bundle));
    assert_eq!(answer(&query(200)), (DEFAULT, Origin::Default));
    assert_eq!(answer(&query(200).with_hints()), (size(128), Origin::Hint(Kinship::NearbyShape)));
    assert_eq!(answer(&sibling.with_hints()), (size(128), Origin::Hint(Kinship::SameArchitecture)));
    assert_eq!(answer(&stranger.with_hints()), (DEFAULT, Origin::Default));
    cache.insert(record(&query(100), 32)).unwrap();
    assert_eq!(answer(&query(100)), (size(32), Origin::Cache));
    assert_eq!(
        TunerCache::in_memory().with_bundle("junk").answer(&query(1), DEFAULT).origin,
        Origin::Default
    );
}

#[test]
fn no_answer_is_past_the_limits_or_wrong_for_the_real_shape() {
    let cache = TunerCache::in_memory();
    cache.insert(record(&query(1024), 512)).unwrap();
    assert_eq!(cache.answer(&query(1000).bucketed(), DEFAULT).size, size(512));
    assert_eq!(cache.answer(&query(1000).bucketed().unguarded(), DEFAULT).size, size(50));
    let (program, shape) = (Program::wgsl("a", "main"), StaticProgramShape::new([1024, 1, 1]));
    let narrow = Query::new(query(1).target(), &program, shape, WorkgroupLimits::new([256; 3], 32));
    assert_eq!(cache.answer(&narrow.with_hints(), DEFAULT).size, size(32));
}

#[test]
fn importing_is_idempotent_order_free_and_keeps_what_was_measured_here() {
    let foreign = query_on(&device("AMD Instinct MI300X"), "a", 1);
    let bundles = [16, 32]
        .map(|x| bundle_of([record(&query(1), x), record(&query(2), x), record(&foreign, x)]));
    let mut local = record(&query(1), 256);
    local.measured_at -= Duration::from_secs(1000);
    let exports = [[0, 1, 0], [1, 0, 0]].map(|order| {
        let (_dir, cache) = on_disk();
        cache.insert(local.clone()).unwrap();
        let written = order.map(|n| cache.import(&bundles[n].parse().unwrap()).unwrap().written);
        assert_eq!((written[0], written[2]), (2, 0));
        assert_eq!(*internal::best_record(&cache, &query(1)).unwrap(), local);
        assert_eq!(internal::best_record(&cache, &foreign).unwrap().target(), foreign.target());
        cache.export().unwrap().to_toml().unwrap()
    });
    assert_eq!(exports[0], exports[1]);
    assert_eq!(exports[0].parse::<Bundle>().unwrap().to_toml().unwrap(), exports[0]);
}

#[test]
fn a_bundle_is_refused_whole() {
    let good = bundle_of([record(&query(1), 16), record(&query(2), 32)]);
    let hash = query(1).target().topology_hash.to_string();
    for (bad, cause) in [
        (good.replace(&hash, "../../x"), "64 lower-case hex digits"),
        (good.replace(query(2).key().as_str(), "../x"), "is not a key"),
        (good.replace("[32, 1, 1]", "[0, 1, 1]"), "workgroup size"),
        (good.replace("version = 2", "version = 3"), "newer release"),
        (good[..good.rfind("[[record]]").unwrap()].into(), "cut short"),
    ] {
        let error = bad.parse::<Bundle>().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn each_miss_and_staleness_is_explained() {
    let (_dir, cache) = on_disk();
    let explained = |query: Query| {
        let reasons = cache.explain(&query).unwrap().reasons;
        reasons.iter().map(Reason::to_string).collect::<Vec<_>>().join("; ")
    };
    assert_eq!(explained(query(100)), "this kernel was never tuned");
    cache.insert(record(&query(100), 128)).unwrap();
    assert_eq!(explained(query(100)), "");
    assert_eq!(explained(query(200)), "tuned only for these problems: 100");
    assert!(explained(query(100).unguarded()).contains("128×1×1 does not fit"));
    assert!(explained(query_on(query(1).target(), "b", 100)).contains("source"));
    assert_eq!(
        explained(query_on(&device("L4"), "a", 100)),
        "tuned on another device: NVIDIA H200 (vulkan)"
    );
    let mut updated = query(1).target().clone();
    updated.driver = Some("2.0".into());
    assert_eq!(
        explained(query_on(&updated, "a", 100)),
        "stale since the driver changed from `1.0` to `2.0`"
    );
    let answer = cache.answer(&query(100).with_checks(FieldHasher::new("").finish()), DEFAULT);
    assert_eq!((answer.size, answer.staleness), (size(128), Some(Staleness::Checks)));
}

#[test]
fn pruning_goes_by_age_and_device() {
    let (_dir, cache) = on_disk();
    let mut old = record(&query(1), 16);
    old.measured_at -= Duration::from_secs(7200);
    let other = record(&query_on(&device("Arc"), "a", 1), 16);
    for record in [old.clone(), other.clone(), record(&query(2), 16)] {
        cache.insert(record).unwrap();
    }
    let by_age = Prune::all().older_than(Duration::from_secs(3600));
    assert_eq!(cache.prune(&by_age.clone().dry_run(true)).unwrap(), [old.clone()]);
    assert_eq!(cache.prune(&by_age).unwrap(), [old]);
    assert_eq!(cache.prune(&Prune::all().device("arc")).unwrap(), [other]);
    assert_eq!(
        (cache.records().unwrap().len(), internal::best_record(&cache, &query(1))),
        (1, None)
    );
}

#[test]
fn an_import_of_several_batches_keeps_what_was_here_and_leaves_only_records() {
    let (dir, cache) = on_disk();
    let measured_here = record(&query(7), 128);
    cache.insert(measured_here.clone()).unwrap();
    let bundle: Bundle = (1..=1100).map(|items| record(&query(items), 32)).collect();

    let imported = cache.import(&bundle).unwrap();
    assert_eq!((imported.written, imported.kept), (1099, 1));
    let records = TunerCache::open(dir.path()).records().unwrap();
    assert!(records.len() == 1100 && records.contains(&measured_here));
    let folder = file_of(&cache, &query(7)).with_file_name("");
    assert_eq!(fs::read_dir(folder).unwrap().count(), 1100);
}

#[test]
fn the_file_of_a_record_is_read_once() {
    let (dir, writer) = on_disk();
    writer.insert(record(&query(1), 128)).unwrap();
    let cache = TunerCache::open(dir.path());
    assert_eq!(cache.answer(&query(1), DEFAULT).origin, Origin::Cache);

    // A caller who refuses the winner makes the cache go through all records of the key.
    fs::remove_file(file_of(&cache, &query(1))).unwrap();
    assert_eq!(cache.look_up(&query(1), |_| false), Err(Miss::DoesNotFit));
}
