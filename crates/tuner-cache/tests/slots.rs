//! Which records of one key compete, and which of them wins.

use std::fs;
use std::time::Duration;

use proptest::prelude::*;
use tuner_cache::internal::{Inputs, JournalEvent};
use tuner_cache::*;

fn digest(number: u32) -> Digest {
    FieldHasher::new("").number(number).finish()
}

fn size(x: u32) -> WorkgroupSize {
    WorkgroupSize::new([x, 1, 1]).unwrap()
}

/// Every name has the same topology hash.
fn query_on(name: &str, items: u32) -> Query {
    let target = Target::new(Api::Vulkan, name, TargetKind::Discrete, digest(0).into());
    let shape = StaticProgramShape::new([items, 1, 1]);
    Query::new(&target, &Program::opaque("", "k"), shape, WorkgroupLimits::WEBGPU)
}

fn query() -> Query {
    query_on("GPU", 4096)
}

fn spec(described: u32, files: Option<u32>) -> Query {
    query().with_inputs(Inputs::new(digest(described), files.map(digest)))
}

/// The first of `finalists` is the winner, and each is slower than the one before.
fn record(query: &Query, finalists: &[u32]) -> Record {
    let mut record = Record::new(query, size(finalists[0]));
    record.verified = true;
    record.finalists =
        (1..).zip(finalists).map(|(time, &x)| Finalist::new(size(x), time, 0, 8)).collect();
    record
}

/// Gives `test` the records as measured into memory and onto a disk, as shipped, and as imported.
fn everywhere(records: &[Record], test: impl Fn(&TunerCache)) {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let [measured, imported] =
        folders.each_ref().map(|folder| move || TunerCache::open(folder.path()));
    let memory = TunerCache::in_memory();
    for record in records {
        memory.insert(record.clone()).unwrap();
        measured().insert(record.clone()).unwrap();
    }
    let bundle = measured().export().unwrap();
    imported().import(&bundle).unwrap();
    let shipped = TunerCache::in_memory().with_bundle(bundle.to_toml().unwrap());
    [memory, measured(), shipped, imported()].iter().for_each(test);
}

fn answer(cache: &TunerCache, query: &Query) -> Result<u32, Miss> {
    let answer = cache.answer(query, size(1));
    answer.reason.map_or(Ok(answer.size.get()[0]), Err)
}

#[test]
fn any_number_of_inputs_each_keep_their_winner_and_answer_for_no_other() {
    let records: Vec<_> = (2..=20).map(|x| record(&spec(x, None), &[x])).collect();
    everywhere(&records, |cache| {
        for x in 2..=20 {
            assert_eq!(answer(cache, &spec(x, None)), Ok(x));
        }
        assert_eq!(answer(cache, &spec(21, None)), Err(Miss::OtherInputs));
        assert_eq!(cache.explain(&spec(21, None)).unwrap().reasons, [Reason::OtherInputs]);
    });
}

#[test]
fn a_query_that_cannot_tell_inputs_apart_gets_what_is_right_for_all_of_them() {
    let [first, second] = [spec(1, Some(1)), spec(1, Some(2))];
    let without_files = spec(1, None);
    everywhere(&[record(&first, &[256, 64])], |cache| {
        assert_eq!([&without_files, &query()].map(|query| answer(cache, query)), [Ok(256); 2]);
        assert_eq!(answer(cache, &second), Err(Miss::OtherInputs));
    });
    everywhere(&[record(&first, &[256, 64, 32]), record(&second, &[128, 64, 32])], |cache| {
        let answers = [&first, &second, &without_files, &query()].map(|query| answer(cache, query));
        assert_eq!(answers, [256, 128, 64, 64].map(Ok));
    });
    everywhere(&[record(&first, &[256]), record(&second, &[128])], |cache| {
        assert_eq!(answer(cache, &without_files), Err(Miss::OtherInputs));
        assert_eq!(cache.explain(&without_files).unwrap().reasons, [Reason::SeveralInputs]);
    });
}

#[test]
fn a_record_that_names_no_inputs_is_known_by_its_checks() {
    let mut old = record(&query().with_checks(digest(7)), &[256]);
    old.measured_at -= Duration::from_secs(60);
    everywhere(&[old.clone()], |cache| {
        assert_eq!(answer(cache, &spec(1, None).recognizing(digest(7))), Ok(256));
        assert_eq!(answer(cache, &spec(2, None).recognizing(digest(8))), Err(Miss::OtherInputs));
        assert_eq!(answer(cache, &query()), Ok(256));
    });
    let again = record(&spec(1, None).with_checks(digest(7)).with_space(digest(9)), &[128]);
    assert_eq!(Bundle::from_iter([old, again.clone()]), Bundle::from_iter([again]));
}

#[test]
fn a_spec_that_goes_back_to_its_earlier_checks_gets_their_winner() {
    let checked = |checks| spec(1, None).with_checks(digest(checks));
    let mut earlier = record(&checked(1), &[64]);
    earlier.measured_at -= Duration::from_secs(60);
    everywhere(&[earlier, record(&checked(2), &[128])], |cache| {
        let shipped = |checks| answer(cache, &spec(1, None).recognizing(digest(checks)));
        assert_eq!([1, 2, 3].map(shipped), [64, 128, 128].map(Ok));
    });
}

#[test]
fn two_products_with_one_topology_hash_each_get_their_own_record() {
    let card = |model: &str, mesa: &str| query_on(&format!("RX 7900 {model} (Mesa {mesa})"), 4096);
    let records = [record(&card("XT", "25.1"), &[64]), record(&card("XTX", "25.1"), &[128])];
    everywhere(&records, |cache| {
        for mesa in ["25.1", "26.0"] {
            assert_eq!(
                ["XT", "XTX"].map(|model| answer(cache, &card(model, mesa))),
                [64, 128].map(Ok)
            );
        }
    });
    let updated = record(&card("XT", "26.0"), &[32]);
    assert_eq!(records.into_iter().chain([updated]).collect::<Bundle>().records().len(), 2);
}

#[test]
fn the_better_record_wins_whichever_was_measured_and_whichever_came_first() {
    let with = |x, verified, provisional| {
        let mut record = record(&query(), &[x]);
        (record.verified, record.provisional) = (verified, provisional);
        record
    };
    for (mut better, worse) in
        [(with(8, true, true), with(4, false, false)), (with(8, true, false), with(4, true, true))]
    {
        better.measured_at -= Duration::from_secs(60);
        for [first, second] in [[&better, &worse], [&worse, &better]] {
            everywhere(&[first.clone(), second.clone()], |cache| {
                assert_eq!(answer(cache, &query()), Ok(8));
            });
            let foreign = Bundle::from_iter([second.clone()]);
            let behind = TunerCache::in_memory().with_bundle(foreign.to_toml().unwrap());
            let importer = TunerCache::in_memory();
            for cache in [&behind, &importer] {
                cache.insert(first.clone()).unwrap();
            }
            importer.import(&foreign).unwrap();
            assert_eq!([&behind, &importer].map(|cache| answer(cache, &query())), [Ok(8); 2]);
            assert_eq!(importer.export().unwrap(), Bundle::from_iter([better.clone()]));
        }
    }
}

#[test]
fn a_damaged_file_costs_no_record_of_other_inputs() {
    let folder = tempfile::tempdir().unwrap();
    let cache = || TunerCache::open(folder.path());
    for x in [2, 3] {
        cache().insert(record(&spec(x, None), &[x])).unwrap();
    }
    let file = format!("{}/{}.toml", query().target().topology_hash, query().key());
    fs::write(folder.path().join(file), "").unwrap();
    assert_eq!(answer(&cache(), &spec(2, None)), Ok(2));
    cache().insert(record(&spec(3, None), &[3])).unwrap();
    assert_eq!(cache().records().unwrap().len(), 2);
}

#[test]
fn displaced_records_that_cannot_be_read_are_never_written_over() {
    let folder = tempfile::tempdir().unwrap();
    let insert = |x| TunerCache::open(folder.path()).insert(record(&spec(x, None), &[x]));
    [2, 3].into_iter().try_for_each(insert).unwrap();
    let file = format!("{}/{}.displaced", query().target().topology_hash, query().key());
    let file = folder.path().join(file);
    let whole = fs::read_to_string(&file).unwrap();

    let newer = whole.replacen("version = 2", "version = 9", 1);
    fs::write(&file, &newer).unwrap();
    assert!(matches!(insert(4), Err(CacheError::NewerVersion(_))));
    assert_eq!(fs::read_to_string(&file).unwrap(), newer);

    let cut_short = whole.replace("[end]", "");
    fs::write(&file, &cut_short).unwrap();
    insert(4).unwrap();
    assert_eq!(fs::read_to_string(file.with_extension("damaged-1")).unwrap(), cut_short);
}

/// `record` as a bundle of the release before this one has it.
fn of_older_rules(record: Record) -> Bundle {
    let text = Bundle::from_iter([record]).to_toml().unwrap();
    text.replace(&format!("rules = {}", Record::RULES), "rules = 2").parse().unwrap()
}

#[test]
fn a_spec_that_todays_rules_cannot_verify_loses_the_winner_of_older_rules() {
    let checked = query().with_checks(digest(1));
    let mut bundle = of_older_rules(record(&checked, &[256]));
    let mut default_stays = record(&checked.with_inputs(Inputs::new(digest(2), None)), &[64]);
    default_stays.verified = false;
    bundle.extend([default_stays]);
    assert_eq!(bundle.records().map(|each| each.workgroup_size).collect::<Vec<_>>(), [size(64)]);
}

#[test]
fn a_spec_of_an_earlier_release_may_have_had_restrictions_so_it_gives_no_unchecked_hint() {
    let bundle =
        of_older_rules(record(&query().with_checks(digest(1)).with_space(digest(2)), &[256]));
    let cache = TunerCache::in_memory().with_bundle(bundle.to_toml().unwrap());
    let origin = |query: Query| cache.answer(&query.with_hints(), size(1)).origin;
    assert_eq!(origin(query_on("GPU", 1024)), Origin::Default);
    assert_eq!(
        origin(query_on("GPU", 1024).with_hint_filter(|_| true)),
        Origin::Hint(Kinship::NearbyShape)
    );
}

#[test]
fn an_export_leaves_a_refuted_record_of_another_key_in_its_file() {
    let folder = tempfile::tempdir().unwrap();
    let (path, cache) = (folder.path().join("tuned.toml"), TunerCache::in_memory());
    let [refuted, other] = [query(), query_on("GPU", 64)].map(|query| record(&query, &[8]));
    cache.insert(refuted.clone()).unwrap();
    let export = |cache: &TunerCache| {
        cache.export_some(&Export::all()).unwrap().merge_into(&path).unwrap().records().len()
    };
    assert_eq!(export(&cache), 1);

    // A cache that has only seen the record in a bundle has no say in that key.
    let reader = TunerCache::in_memory();
    for each in [&cache, &reader] {
        each.insert(other.clone()).unwrap();
        internal::refute(each, &refuted, &query()).unwrap();
    }
    assert_eq!([export(&reader), export(&cache)], [2, 1]);
}

#[test]
fn other_inputs_have_their_own_journal_which_is_pruned_with_their_record() {
    let folder = tempfile::tempdir().unwrap();
    let cache = TunerCache::open(folder.path());
    let open =
        |x| internal::open_journal(&cache, &spec(x, None), Some(digest(x))).unwrap().unwrap();
    for x in [2, 3] {
        open(x).0.append(&size(x).into(), JournalEvent::Began).unwrap();
        let mut record = record(&spec(x, None), &[x]);
        record.measured_at -= Duration::from_secs(3600) * x;
        cache.insert(record).unwrap();
    }
    assert_eq!([2, 3].map(|x| open(x).1.len()), [1, 1]);
    assert_eq!(cache.prune(&Prune::all().older_than(Duration::from_secs(9000))).unwrap().len(), 1);
    assert_eq!([2, 3].map(|x| open(x).1.len()), [1, 0]);
}

#[test]
fn a_corrupt_bundle_is_told_from_an_untuned_device() {
    let text = Bundle::from_iter([record(&query(), &[64])]).to_toml().unwrap();
    let cut = TunerCache::in_memory().with_bundle(text.replace("[end]", ""));
    assert_eq!(answer(&cut, &query()), Err(Miss::BadBundle));
    assert_eq!(cut.choose(&query(), &size(1).into()).reason, Some(Miss::BadBundle));
    let reasons = cut.explain(&query()).unwrap().reasons;
    assert!(matches!(&reasons[..], [Reason::BadBundle(cause)] if cause.contains("cut short")));

    let whole = TunerCache::in_memory().with_bundle(text);
    assert_eq!(answer(&whole, &query_on("GPU", 8)), Err(Miss::Untuned));
}

#[test]
fn a_winner_that_depends_on_its_problem_is_a_hint_only_where_that_is_checked() {
    let hinted = |items| query_on("GPU", items).with_hints();
    let origin = |cache: &TunerCache, query: Query| cache.answer(&query, size(1)).origin;
    let hint = Origin::Hint(Kinship::NearbyShape);
    everywhere(&[record(&query().unguarded(), &[256])], |cache| {
        assert_eq!([1000, 1024].map(|items| origin(cache, hinted(items))), [Origin::Default, hint]);
    });
    let mut restricted = record(&query(), &[256]);
    restricted.restricted = true;
    everywhere(&[restricted], |cache| {
        assert_eq!(origin(cache, hinted(1024)), Origin::Default);
        assert_eq!(origin(cache, hinted(1024).with_hint_filter(|_| false)), Origin::Default);
        assert_eq!(origin(cache, hinted(1024).with_hint_filter(|_| true)), hint);
    });
}

#[test]
fn writers_of_one_file_lose_nothing_and_leave_nothing_beside_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tuned.toml");
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let path = &path;
            scope.spawn(move || {
                for items in writer * 10..writer * 10 + 10 {
                    let own = record(&query_on("GPU", items), &[64]);
                    Bundle::update_file(path, |bundle| bundle.extend([own])).unwrap();
                }
            });
        }
    });
    assert_eq!(Bundle::load(&path).unwrap().records().len(), 40);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

fn any_record() -> impl Strategy<Value = Record> {
    let choices = (0..3u32, 0..3u32, 0..3u32, 1..3u32, 0..2u64, any::<[bool; 2]>());
    choices.prop_map(|(inputs, checks, space, x, age, [verified, provisional])| {
        let mut record = record(&if inputs > 0 { spec(inputs, None) } else { query() }, &[x]);
        record.checks = (checks > 0).then(|| digest(checks));
        record.space = (space > 0).then(|| digest(space));
        record.measured_at = std::time::UNIX_EPOCH + Duration::from_secs(age);
        (record.verified, record.provisional) = (verified, provisional);
        record
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_order_of_merging_does_not_matter(records in prop::collection::vec(any_record(), 0..10)) {
        let forwards: Bundle = records.iter().cloned().collect();
        prop_assert_eq!(forwards, records.into_iter().rev().collect::<Bundle>());
    }
}
