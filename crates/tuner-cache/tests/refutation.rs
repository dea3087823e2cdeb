//! Records that were verified by older rules, or that a later tuning has contradicted.

use tuner_cache::internal::{Demands, Inputs};
use tuner_cache::*;

const DEFAULT: WorkgroupSize = WorkgroupSize::new([64, 1, 1]).unwrap();

fn digest(text: &str) -> Digest {
    FieldHasher::new(text).finish()
}

fn query(items: u32) -> Query {
    let target = Target::new(Api::Other, "simulation", TargetKind::Discrete, digest("").into());
    let shape = StaticProgramShape::new([items, 1, 1]);
    Query::new(&target, &Program::opaque("", "k"), shape, WorkgroupLimits::WEBGPU)
}

/// All of these have the same inputs.
fn checked_by(checks: &str) -> Query {
    query(4096).with_inputs(Inputs::new(digest("inputs"), None)).with_checks(digest(checks))
}

fn verified(query: &Query, x: u32) -> Record {
    let mut record = Record::new(query, WorkgroupSize::new([x, 1, 1]).unwrap());
    record.verified = true;
    record
}

#[test]
fn a_record_of_older_rules_answers_but_is_not_verified_however_often_it_is_exported() {
    for rules in [None, Some(Record::RULES - 1)] {
        let mut old = verified(&checked_by("a"), 128);
        old.rules = rules;
        let written = Bundle::from_iter([old]).to_toml().unwrap();
        assert!(written.contains("\nverified = true"));

        let exported = written.parse::<Bundle>().unwrap().to_toml().unwrap();
        assert!(exported.contains("\nverified = false\nwas_verified = true"), "{exported}");
        for text in [written, exported] {
            let cache = TunerCache::in_memory().with_bundle(text);
            let record = internal::best_record(&cache, &checked_by("a")).unwrap();
            assert_eq!((record.verified, record.was_verified, record.rules), (false, true, rules));
            assert_eq!(record.staleness(&checked_by("a")), Some(Staleness::Rules));

            let mut demands = Demands::default();
            demands.verified = true;
            assert_eq!(record.objections(&query(4096), &demands).next(), None, "it was shipped");
        }
    }
}

#[test]
fn a_refuted_record_is_withheld_from_whoever_may_have_contradicted_it_until_it_is_reinstated() {
    let dir = tempfile::tempdir().unwrap();
    for cache in [TunerCache::open(dir.path()), TunerCache::in_memory()] {
        let record = verified(&checked_by("right"), 128);
        cache.insert(record.clone()).unwrap();
        let reasons = || {
            [checked_by("right"), checked_by("typo"), query(4096)]
                .map(|query| cache.answer(&query, DEFAULT).reason)
        };
        let counts = || {
            let exported = cache.export().unwrap().records().len();
            (
                cache.records().unwrap().len(),
                exported,
                internal::starting_points(&cache, &query(8192)).len(),
            )
        };
        assert_eq!((reasons(), counts()), ([None; 3], (1, 1, 1)));

        internal::refute(&cache, &record, &checked_by("typo")).unwrap();
        let withheld = Some(Miss::Refuted);
        assert_eq!((reasons(), counts()), ([None, withheld, withheld], (1, 0, 0)));
        assert_eq!(cache.explain(&checked_by("right")).unwrap().reasons, [Reason::Refuted]);

        internal::refute(&cache, &record, &checked_by("right")).unwrap();
        assert_eq!(reasons(), [withheld; 3]);

        internal::reinstate(&cache, &record).unwrap();
        assert_eq!((reasons(), counts()), ([None; 3], (1, 1, 1)));
    }
}

#[test]
fn a_refuted_record_does_not_come_back_through_a_bundle() {
    let dir = tempfile::tempdir().unwrap();
    let (cache, wrong) = (TunerCache::open(dir.path()), verified(&query(4096), 128));
    cache.insert(wrong.clone()).unwrap();
    let bundle = cache.export().unwrap();
    internal::refute(&cache, &wrong, &query(4096)).unwrap();
    assert_eq!(cache.answer(&query(4096), DEFAULT).origin, Origin::Default);

    let later = TunerCache::open(dir.path()).with_bundle(bundle.to_toml().unwrap());
    assert_eq!(later.import(&bundle).unwrap().refuted, 1);
    assert_eq!(later.answer(&query(4096), DEFAULT).origin, Origin::Default);
    assert_eq!(later.look_up(&query(8192).with_hints(), |_| true), Err(Miss::Untuned));
    assert_eq!(later.export().unwrap().records().len(), 0);
    assert_eq!(later.explain(&query(4096)).unwrap().reasons, [Reason::Refuted]);

    let mut mended = verified(&query(4096), 256);
    mended.provisional = true;
    assert_eq!(later.import(&Bundle::from_iter([mended])).unwrap().written, 1);
    assert_eq!(later.answer(&query(4096), DEFAULT).size.get(), [256, 1, 1]);
    assert_eq!(later.export().unwrap().records().len(), 1);
}

#[test]
fn refuting_a_record_spares_the_one_that_has_replaced_it() {
    let dir = tempfile::tempdir().unwrap();
    for cache in [TunerCache::open(dir.path()), TunerCache::in_memory()] {
        cache.insert(verified(&query(4096), 256)).unwrap();
        internal::refute(&cache, &verified(&query(4096), 128), &query(4096)).unwrap();
        assert_eq!(cache.answer(&query(4096), DEFAULT).size.get(), [256, 1, 1]);
    }
}
