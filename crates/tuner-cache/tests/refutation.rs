//! Records that were verified by older rules, or that have been shown wrong.

use tuner_cache::*;

const DEFAULT: WorkgroupSize = WorkgroupSize::new([64, 1, 1]).unwrap();

fn query(items: u32) -> Query {
    let hash = FieldHasher::new("").finish().into();
    let target = Target::new(Api::Other, "simulation", TargetKind::Discrete, hash);
    let shape = StaticProgramShape::new([items, 1, 1]);
    Query::new(&target, &Program::opaque("", "k"), shape, WorkgroupLimits::WEBGPU)
}

fn verified(query: &Query, x: u32) -> Record {
    let mut record = Record::new(query, WorkgroupSize::new([x, 1, 1]).unwrap());
    record.verified = true;
    record
}

#[test]
fn a_record_of_older_rules_is_answered_as_stale() {
    let staleness = |stored: Query| {
        let cache = TunerCache::in_memory();
        cache.insert(verified(&stored, 128)).unwrap();
        let answer = cache.answer(&query(4096).with_rules(2), DEFAULT);
        assert_eq!(answer.origin, Origin::Cache);
        answer.staleness
    };
    assert_eq!(staleness(query(4096)), Some(Staleness::Rules));
    assert_eq!(staleness(query(4096).with_rules(1)), Some(Staleness::Rules));
    assert_eq!(staleness(query(4096).with_rules(2)), None);
    assert_eq!(staleness(query(4096).with_rules(3)), None);
}

#[test]
fn a_refuted_record_does_not_come_back_through_a_bundle() {
    let dir = tempfile::tempdir().unwrap();
    let (cache, wrong) = (TunerCache::open(dir.path()), verified(&query(4096), 128));
    cache.insert(wrong.clone()).unwrap();
    let bundle = cache.export().unwrap();
    cache.refute(&wrong).unwrap();
    assert_eq!(cache.answer(&query(4096), DEFAULT).origin, Origin::Default);

    let later = TunerCache::open(dir.path()).with_bundle(bundle.to_toml().unwrap());
    assert_eq!(later.import(&bundle).unwrap().written, 0);
    assert_eq!(later.answer(&query(4096), DEFAULT).origin, Origin::Default);
    assert_eq!(later.hints(&query(8192)), []);
    assert_eq!(later.export().unwrap().records().len(), 0);
    assert_eq!(later.explain(&query(4096)).unwrap().reasons, [Reason::Refuted]);

    let mended: Bundle = [verified(&query(4096), 256)].into_iter().collect();
    assert_eq!(later.import(&mended).unwrap().written, 1);
}

#[test]
fn refuting_a_record_spares_the_one_that_has_replaced_it() {
    let dir = tempfile::tempdir().unwrap();
    for cache in [TunerCache::open(dir.path()), TunerCache::in_memory()] {
        cache.insert(verified(&query(4096), 256)).unwrap();
        cache.refute(&verified(&query(4096), 128)).unwrap();
        assert_eq!(cache.answer(&query(4096), DEFAULT).size.get(), [256, 1, 1]);
    }
}
