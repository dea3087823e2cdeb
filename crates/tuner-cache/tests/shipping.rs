//! Users of one cache or bundle who differ in their limits or their account.

use std::time::{Duration, SystemTime};

use tuner_cache::internal::{Demands, Effort};
use tuner_cache::*;

const WIDE: WorkgroupLimits = WorkgroupLimits::new([1024; 3], 1024);
const NARROW: WorkgroupLimits = WorkgroupLimits::WEBGPU;

fn size(x: u32) -> WorkgroupSize {
    WorkgroupSize::new([x, 1, 1]).unwrap()
}

fn query(limits: WorkgroupLimits) -> Query {
    let target =
        Target::new(Api::Vulkan, "GPU", TargetKind::Discrete, FieldHasher::new("").finish().into());
    Query::new(&target, &Program::wgsl("", "main"), StaticProgramShape::new([4096, 1, 1]), limits)
}

/// The first of `finalists` is the winner, and each is slower than the one before.
fn record(query: &Query, finalists: &[u32]) -> Record {
    let mut record = Record::new(query, size(finalists[0]));
    record.finalists =
        (1..).zip(finalists).map(|(time, &x)| Finalist::new(size(x), time, 0, 8)).collect();
    record
}

/// Gives `test` a cache in memory, and then one that is opened anew for each use.
fn on_both(test: impl Fn(&dyn Fn() -> std::sync::Arc<TunerCache>)) {
    let (memory, folder) =
        (std::sync::Arc::new(TunerCache::in_memory()), tempfile::tempdir().unwrap());
    test(&|| memory.clone());
    test(&|| TunerCache::open(folder.path()).into());
}

fn fresh_answer(cache: &TunerCache, query: &Query) -> Option<u32> {
    internal::best_record(cache, query)
        .filter(|record| record.staleness(query).is_none())
        .map(|record| record.workgroup_size.get()[0])
}

#[test]
fn the_finalists_of_a_metric_are_ranked_by_their_scores() {
    let mut tuned = record(&query(WIDE), &[1024, 256, 128, 64]);
    tuned.metric = Some(Metric::new("GB/s", true));
    for (finalist, score) in tuned.finalists.iter_mut().zip([0.1, 0.4, 0.2, 0.3]) {
        (finalist.median_ns, finalist.score) = (0, Some(score));
    }
    let cache = TunerCache::in_memory().with_bundle(Bundle::from_iter([tuned]).to_toml().unwrap());
    assert_eq!(cache.answer(&query(NARROW), size(32)).size, size(128));
}

#[test]
fn a_winner_past_the_limits_gives_way_to_the_best_finalist_within_them() {
    let mut tuned = record(&query(WIDE), &[1024, 256, 128, 64]);
    tuned.finalists[1].memory = Some(20_000);
    let text = Bundle::from_iter([tuned]).to_toml().unwrap();
    let cache = TunerCache::in_memory().with_bundle(text);
    for _ in 0..2 {
        let answer = cache.answer(&query(NARROW), size(32));
        assert_eq!((answer.size, answer.origin), (size(128), Origin::Bundle));
    }
    let choice = cache.look_up(&query(NARROW), |each| each.workgroup_size != size(128)).unwrap();
    assert_eq!((choice.configuration, choice.is_runner_up), (size(64).into(), true));
    assert_eq!(
        cache.answer(&query(WorkgroupLimits::new([32; 3], 32)), size(32)).origin,
        Origin::Default
    );
    assert!(
        internal::best_record(&cache, &query(NARROW)).is_none(),
        "a tuner would still search within them"
    );
}

#[test]
fn each_limit_keeps_its_record_through_export_import_and_prune() {
    on_both(|cache| {
        cache().insert(record(&query(WIDE), &[1024])).unwrap();
        cache().insert(record(&query(NARROW), &[128])).unwrap();
        let answers =
            |cache: &TunerCache| [WIDE, NARROW].map(|limits| fresh_answer(cache, &query(limits)));
        assert_eq!(answers(&cache()), [Some(1024), Some(128)]);

        let bundle = cache().export().unwrap();
        assert_eq!(
            answers(&TunerCache::in_memory().with_bundle(bundle.to_toml().unwrap())),
            answers(&cache())
        );
        assert_eq!(cache().prune(&Prune::all()).unwrap().len(), 2);
        assert_eq!(answers(&cache()), [None; 2]);
        assert_eq!([0, 1].map(|_| cache().import(&bundle).unwrap().written), [2, 0]);
        assert_eq!(answers(&cache()), [Some(1024), Some(128)]);
    });
}

#[test]
fn only_a_record_that_was_measured_here_is_tuned_again_for_its_age() {
    let mut provisional = record(&query(WIDE), &[64]);
    (provisional.provisional, provisional.budget) = (true, Some(Duration::from_secs(30)));
    let is_tuned_again = |record: &Record, now| {
        let mut demands = Demands::default();
        demands.effort = Some(Effort::new(Duration::from_secs(30), None, now));
        record.objections(&query(WIDE), &demands).next().is_some()
    };
    let (now, year) = (SystemTime::now(), Duration::from_secs(365 * 24 * 3600));
    assert_eq!(
        [now - year, now, now + year].map(|date| is_tuned_again(&provisional, date)),
        [true, false, true]
    );
    let bundle = Bundle::from_iter([provisional]);
    assert!(!is_tuned_again(bundle.records().next().unwrap(), now + year));
}

#[test]
fn any_name_is_written_without_control_characters_and_reads_back() {
    for name in ["a\u{9b}2J\u{202e}b", "it's \"\u{7f}\" \\", "one\n[[record]]\ntwo", "'''\t\"\"\""]
    {
        let mut named = record(&query(WIDE), &[64]);
        named.kernel = name.into();
        let bundle = Bundle::from_iter([named]);
        let text = bundle.to_toml().unwrap();
        assert!(text.lines().all(|line| hwid_core::text::printable(line) == line), "{text}");
        assert_eq!(text.parse::<Bundle>().unwrap(), bundle);
    }
}

#[test]
fn a_bundle_is_read_however_its_toml_is_laid_out() {
    let mut named = record(&query(WIDE), &[64]);
    named.kernel = "one\n[[record]]\ntwo".into();
    let bundle = Bundle::from_iter([named, record(&query(NARROW), &[32])]);
    let text = bundle.to_toml().unwrap();
    let long_string =
        text.replace("\"one\\u000A[[record]]\\u000Atwo\"", "\"\"\"\none\n[[record]]\ntwo\"\"\"");
    let spaced = text.replace("\n[[record]]\n", "\n  [[ record ]] # one more\n");
    let reformatted = text.parse::<toml::Table>().unwrap().to_string();
    for other in [long_string, spaced, reformatted] {
        assert_ne!(other, text);
        assert_eq!(other.parse::<Bundle>().unwrap(), bundle, "{other}");
    }
}

#[cfg(unix)]
#[test]
fn all_who_may_write_the_folder_may_use_what_is_made_in_it() {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    for (folder_mode, shared) in [(0o2770, 0o060), (0o1777, 0o066)] {
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(folder_mode)).unwrap();
        let cache = TunerCache::open(folder.path());
        let _journal = internal::open_journal(&cache, &query(WIDE), None).unwrap();
        for limits in [WIDE, NARROW] {
            cache.insert(record(&query(limits), &[64])).unwrap();
        }
        let device = folder.path().join(query(WIDE).target().topology_hash.to_string());
        let files: Vec<_> =
            fs::read_dir(&device).unwrap().map(|file| file.unwrap().path()).collect();
        assert_eq!(files.len(), 3);
        for path in files.iter().chain([&device]) {
            assert_eq!(
                fs::metadata(path).unwrap().permissions().mode() & (shared | 0o1000),
                shared,
                "{path:?}"
            );
        }
    }
}
