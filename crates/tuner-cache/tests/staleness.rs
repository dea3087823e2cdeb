//! Each thing that makes a record stale, on a synthetic device.

use tuner_cache::internal::Inputs;
use tuner_cache::*;

const DEFAULT: WorkgroupSize = WorkgroupSize::new([64, 1, 1]).unwrap();
const WINNER: WorkgroupSize = WorkgroupSize::new([128, 1, 1]).unwrap();

/// All that a record's freshness depends on.
#[derive(Clone, Copy)]
struct Conditions {
    driver: &'static str,
    device_name: &'static str,
    checks: &'static str,
    max_invocations: u32,
    space: &'static str,
}

const MEASURED: Conditions = Conditions {
    driver: "1.0",
    device_name: "Example GPU",
    checks: "these tolerances",
    max_invocations: 256,
    space: "these values",
};

fn query(conditions: Conditions) -> Query {
    let digest = |text| FieldHasher::new(text).finish();
    let hash = digest("one kind of device").into();
    let mut target = Target::new(Api::Vulkan, conditions.device_name, TargetKind::Discrete, hash);
    target.driver = Some(conditions.driver.into());
    let limits = WorkgroupLimits::new([1024; 3], conditions.max_invocations);
    Query::new(&target, &Program::opaque("", "k"), StaticProgramShape::new([4096, 1, 1]), limits)
        .with_checks(digest(conditions.checks))
        .with_space(digest(conditions.space))
        .with_inputs(Inputs::new(digest("these data"), None))
}

/// Stores a record, and asks for it under other conditions as a later process would.
#[track_caller]
fn check(now: Conditions, expected: Option<Staleness>) {
    let folder = tempfile::tempdir().unwrap();
    let mut record = Record::new(&query(MEASURED), WINNER);
    record.verified = true;
    TunerCache::open(folder.path()).insert(record).unwrap();

    let cache = TunerCache::open(folder.path());
    let answer = cache.answer(&query(now), DEFAULT);
    assert_eq!((answer.size, answer.origin, answer.staleness), (WINNER, Origin::Cache, expected));

    let explained = match cache.explain(&query(now)).unwrap().reasons[..] {
        [] => None,
        [Reason::Stale(staleness, _)] => Some(staleness),
        ref others => panic!("{others:?}"),
    };
    assert_eq!(explained, expected);
}

#[test]
fn a_record_is_fresh_while_nothing_changes() {
    check(MEASURED, None);
}

#[test]
fn another_driver_makes_it_stale() {
    check(Conditions { driver: "1.1", ..MEASURED }, Some(Staleness::Driver));
}

#[test]
fn another_name_for_the_device_makes_it_stale() {
    check(Conditions { device_name: "Example GPU 2", ..MEASURED }, Some(Staleness::DeviceName));
}

#[test]
fn other_checks_make_it_stale() {
    check(Conditions { checks: "other tolerances", ..MEASURED }, Some(Staleness::Checks));
}

#[test]
fn higher_limits_make_it_stale_and_lower_ones_do_not() {
    check(Conditions { max_invocations: 1024, ..MEASURED }, Some(Staleness::Limits));
    check(Conditions { max_invocations: 128, ..MEASURED }, None);
}

#[test]
fn another_space_makes_it_stale() {
    check(Conditions { space: "other values", ..MEASURED }, Some(Staleness::Space));
}
