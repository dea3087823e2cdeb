//! Records with named parameters, and the rules for using a record. The devices are synthetic.

use std::fs;
use std::time::{Duration, SystemTime};

use tuner_cache::internal::{Demands, Effort, Objection};
use tuner_cache::*;

const WIDE: WorkgroupLimits = WorkgroupLimits::new([1024; 3], 1024);

fn size(x: u32) -> WorkgroupSize {
    WorkgroupSize::new([x, 1, 1]).unwrap()
}

fn device(name: &str) -> Target {
    Target::new(Api::Vulkan, name, TargetKind::Discrete, FieldHasher::new(name).finish().into())
}

fn blur(n: u32) -> Tunable {
    Tunable::new(Program::wgsl("a", "main"))
        .with_params(["WG", "MODE"])
        .with_launch(Launch::over(["n * 2"]).with_workgroup(["WG"]))
        .with_problem("n", n)
}

fn query(n: u32) -> Query {
    Query::for_tunable(&device("NVIDIA H200"), &blur(n), WIDE)
}

fn plain_query(items: [u32; 3], limits: WorkgroupLimits) -> Query {
    let shape = StaticProgramShape::new(items);
    Query::new(&device("NVIDIA H200"), &Program::wgsl("a", "main"), shape, limits)
}

fn configuration(x: u32) -> Configuration {
    let params = Params::new().with("WG", x).with("MODE", "a \"b\"\n");
    Configuration { workgroup_size: size(x), params }
}

fn record(query: &Query, x: u32) -> Record {
    let mut record = Record::of_configuration(query, configuration(x));
    record.finalists = vec![Finalist::new(size(x), 10, 1, 8), Finalist::new(size(8), 20, 1, 8)];
    record.finalist_params = vec![configuration(x).params, configuration(8).params];
    record.groups = Some([100_000, 1, 1]);
    record.coverage = Some(Coverage::new(50, 4000, SearchEnd::Budget));
    record
}

#[test]
fn the_key_covers_names_launch_and_problem_but_not_their_spelling() {
    let key = |tunable: &Tunable| {
        Query::for_tunable(&device("any"), tunable, WIDE).key().as_str().to_owned()
    };
    assert_eq!(
        key(&blur(64)),
        "v2-55bb0d75cb4be0a8435be1e90c9f37e53a6cddd9904b1ed5e5f881f905061e0a"
    );

    let respelled = Tunable::new(Program::wgsl("a // comment", "main"))
        .with_problem("n", 64)
        .with_launch(Launch::over([" n*2"]).with_workgroup(["WG"]))
        .with_params(["MODE", "WG"]);
    assert_eq!(key(&respelled), key(&blur(64)));

    let others = [
        blur(65),
        blur(64).with_problem("n", 64.0),
        blur(64).with_problem("k", 1),
        blur(64).with_params(["UNROLL"]),
        blur(64).with_launch(Launch::of_groups(["n * 2"]).with_workgroup(["WG"])),
        blur(64).with_shape(StaticProgramShape::new([2, 1, 1])),
    ];
    for other in &others {
        assert_ne!(key(other), key(&blur(64)), "{other:?}");
    }
}

#[test]
fn without_parameters_the_key_is_of_version_1() {
    let shape = StaticProgramShape::new([64, 1, 1]);
    let tunable = Tunable::new(Program::wgsl("a", "main")).with_shape(shape);
    let query_of = |tunable: &Tunable| Query::for_tunable(&device("NVIDIA H200"), tunable, WIDE);
    assert_eq!(query_of(&tunable).key(), plain_query([64, 1, 1], WIDE).key());

    let with_problem = query_of(&tunable.clone().with_problem("k", 3));
    assert!(with_problem.key().as_str().starts_with("v1-"));
    assert_ne!(with_problem.key(), query_of(&tunable).key());
}

#[test]
fn a_record_comes_back_whole_from_its_file_and_from_a_bundle() {
    let dir = tempfile::tempdir().unwrap();
    let stored = record(&query(64), 128);
    TunerCache::open(dir.path()).insert(stored.clone()).unwrap();

    let reopened = TunerCache::open(dir.path());
    assert_eq!(*internal::best_record(&reopened, &query(64)).unwrap(), stored);

    let shipped =
        TunerCache::in_memory().with_bundle(reopened.export().unwrap().to_toml().unwrap());
    let choice = shipped.choose(&query(64), &configuration(8));
    assert_eq!((choice.configuration, choice.origin), (configuration(128), Origin::Bundle));
    assert_eq!(choice.groups, Some([100_000, 1, 1]));
}

#[test]
fn a_record_that_is_cut_short_or_loses_a_parameter_is_a_miss() {
    let dir = tempfile::tempdir().unwrap();
    let (cache, query) = (TunerCache::open(dir.path()), query(64));
    cache.insert(record(&query, 128)).unwrap();
    let path = dir.path().join(format!("{}/{}.toml", query.target().topology_hash, query.key()));
    let text = fs::read_to_string(&path).unwrap();

    let cut_short = (0..text.len() - 1).map(|length| text[..length].to_owned());
    for damaged in cut_short.chain([text.replace(", WG = 128", "")]) {
        fs::write(&path, &damaged).unwrap();
        assert_eq!(internal::reload(&cache, &query), None, "{damaged}");
    }
}

#[test]
fn a_record_without_the_parameters_of_its_query_is_refused() {
    let cache = TunerCache::in_memory();
    let error = cache.insert(Record::new(&query(1), size(8))).unwrap_err();
    assert!(error.to_string().contains("[MODE, WG]"), "{error}");
    assert_eq!(internal::best_record(&cache, &query(1)), None);
}

#[test]
fn a_winner_with_too_many_workgroups_is_not_chosen() {
    let cache = TunerCache::in_memory();
    cache.insert(record(&query(64), 128)).unwrap();
    let narrow = Query::for_tunable(&device("NVIDIA H200"), &blur(64), WorkgroupLimits::WEBGPU);
    assert_eq!(cache.choose(&narrow, &configuration(8)).origin, Origin::Default);
    assert_eq!(cache.explain(&narrow).unwrap().reasons, [Reason::DoesNotFit(size(128))]);
}

#[test]
fn a_default_grows_until_it_needs_few_enough_workgroups() {
    let answer = |items, default| {
        let query = plain_query(items, WorkgroupLimits::WEBGPU);
        let answer = TunerCache::in_memory().answer(&query, WorkgroupSize::new(default).unwrap());
        (answer.size.get(), answer.fits)
    };
    assert_eq!(answer([1 << 20, 1, 1], [64, 1, 1]), ([64, 1, 1], true));
    assert_eq!(answer([1 << 22, 1, 1], [64, 1, 1]), ([128, 1, 1], true));
    assert_eq!(answer([1 << 21, 64, 1], [16, 16, 1]), ([64, 4, 1], true));
    assert_eq!(answer([1 << 30, 1, 1], [64, 1, 1]), ([64, 1, 1], false));
}

#[test]
fn hints_come_from_near_problems_first_and_strangers_only_start_a_search() {
    let cache = TunerCache::in_memory();
    let stranger = Query::for_tunable(&device("AMD Instinct MI300X"), &blur(1000), WIDE);
    let other_names = blur(1000).with_params(["X"]);
    let other_names = Query::for_tunable(&device("NVIDIA H200"), &other_names, WIDE);
    let mut with_x = configuration(4);
    with_x.params = with_x.params.with("X", 1);
    cache.insert(Record::of_configuration(&other_names, with_x)).unwrap();
    for (query, x) in [(query(8), 16), (query(900), 32), (stranger, 64)] {
        cache.insert(record(&query, x)).unwrap();
    }

    assert_eq!(internal::starting_points(&cache, &query(1000)), [32, 16, 64].map(configuration));

    // The winner on an unrelated device starts a search, but is no answer.
    let hint_without = |refused: &[u32]| {
        let permits = |each: &Configuration| !refused.contains(&each.workgroup_size.get()[0]);
        cache.look_up(&query(1000).with_hints(), permits).map(|choice| choice.configuration)
    };
    assert_eq!(hint_without(&[]), Ok(configuration(32)));
    assert_eq!(hint_without(&[32]), Ok(configuration(16)));
    assert_eq!(hint_without(&[32, 16]), Err(Miss::Untuned));
    assert_eq!(
        cache.explain(&query(1000)).unwrap().reasons[0],
        Reason::OtherShapes(vec!["n=8".into(), "n=900".into()])
    );
}

#[test]
fn each_objection_is_raised_by_its_own_cause() {
    let digest = |text| FieldHasher::new(text).finish();
    let searched = query(1).with_space(digest("a"));
    let mut stored = record(&searched, 128);
    stored.budget = Some(Duration::from_secs(10));
    let objections = |record: &Record, query: &Query, demands: Demands| {
        record.objections(query, &demands).collect::<Vec<_>>()
    };
    let effort = |seconds, evaluations, hours_later: u64| {
        let now = SystemTime::now() + Duration::from_secs(3600 * hours_later);
        let mut demands = Demands::default();
        demands.effort = Some(Effort::new(Duration::from_secs(seconds), evaluations, now));
        demands
    };

    assert_eq!(objections(&stored, &searched, effort(10, None, 2)), []);
    assert_eq!(objections(&stored, &searched, effort(11, Some(50), 0)), []);
    assert_eq!(objections(&stored, &searched, effort(11, Some(51), 0)), [Objection::Unfinished]);
    assert_eq!(
        objections(&stored, &query(1).with_space(digest("b")), Demands::default()),
        [Objection::Stale(Staleness::Space)]
    );

    let mut picky = Demands::default();
    picky.verified = true;
    picky.permits = Some(&|_| false);
    assert_eq!(
        objections(&stored, &searched, picky),
        [Objection::NotPermitted, Objection::Unverified]
    );

    stored.coverage = Some(Coverage::new(50, 4000, SearchEnd::Evaluations));
    assert_eq!(objections(&stored, &searched, effort(1, Some(51), 0)), [Objection::Unfinished]);

    stored.coverage = Some(Coverage::new(4000, 4000, SearchEnd::Complete));
    stored.provisional = true;
    assert_eq!(objections(&stored, &searched, effort(10, None, 0)), []);
    assert_eq!(objections(&stored, &searched, effort(10, None, 2)), [Objection::Provisional]);
}

#[test]
fn a_record_that_names_no_space_is_stale_only_for_a_list_that_nothing_covers() {
    let digest = FieldHasher::new("").finish();
    let plain = plain_query([64, 1, 1], WIDE);
    let mut old = Record::new(&plain.clone().with_checks(digest), size(32));
    let listed = plain.clone().with_listed_space(digest);
    assert_eq!(old.staleness(&listed), None, "a record that was set by hand stands");

    old.finalists = vec![Finalist::new(size(32), 10, 1, 8)];
    assert_eq!(old.staleness(&plain.with_space(digest)), None);
    assert_eq!(old.staleness(&listed), Some(Staleness::Space));
    assert_eq!(old.staleness(&listed.clone().with_checks(digest)), None);
    old.imported = true;
    assert_eq!(old.staleness(&listed), None, "a bundle must not make a shipped program tune");
}

#[test]
fn identical_cards_have_turns_of_their_own() {
    let dir = tempfile::tempdir().unwrap();
    let cache = TunerCache::open(dir.path());
    let at = |address: &str| {
        let mut card = device("NVIDIA H200");
        card.pci_address = address.parse().ok();
        card
    };
    let held = internal::try_turn(&cache, &at("01:00.0"), 0).unwrap();
    assert!(internal::try_turn(&cache, &at("01:00.0"), 0).is_none());
    assert!(internal::try_turn(&cache, &at("02:00.0"), 0).is_some());
    drop(held);
    let _held = internal::try_turn(&cache, &at(""), 0).unwrap();
    assert!(internal::try_turn(&cache, &at(""), 0).is_none());
    assert!(internal::try_turn(&cache, &at(""), 1).is_some());
}

#[cfg(feature = "host")]
#[test]
fn the_host_is_a_software_device_with_a_name() {
    let host = host_target();
    assert!(host.is_software() && !host.name.is_empty());
    assert_eq!(host, host_target());
}
