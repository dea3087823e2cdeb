//! A record belongs to what it was verified for, from `hwid tune` to a shipped program.

use std::fs;

use serde_json::{Value, json};
use tuner_cache::{
    Api, Bundle, FieldHasher, Kinship, Miss, Origin, Query, Record, Target, TargetKind, TunerCache,
    WorkgroupLimits,
};
use tuner_spec::Spec;

use crate::support::Scratch;

const LIMITS: WorkgroupLimits = WorkgroupLimits::WEBGPU;

fn target() -> Target {
    Target::new(Api::Vulkan, "GPU", TargetKind::Discrete, FieldHasher::new("").finish().into())
}

/// A spec as a shipped program has it, with none of its data files.
fn parsed(keys: &str) -> Spec {
    let text = format!("source = 'k.wgsl'\n{keys}");
    let source = "override WG: u32; override EACH: u32; @compute @workgroup_size(WG) fn k() {}";
    Spec::parse(&text, "k.toml", &[("k.wgsl", source)]).unwrap()
}

/// A cache whose bundle has a record of `spec`, in which `EACH` is 16.
fn shipping(spec: &Spec) -> TunerCache {
    let mut winner = spec.default_configuration().unwrap();
    winner.params = winner.params.with("EACH", 16);
    let record = Record::of_configuration(&spec.query(&target(), LIMITS).unwrap(), winner);
    TunerCache::in_memory().with_bundle(Bundle::from_iter([record]).to_toml().unwrap())
}

const KEYS: &str = "size = ['n']\nworkgroup = ['WG']\nper_item = ['EACH']\nproblem = { n = 65536 }
    params = { WG = [128], EACH = [1, 16] }\ndefault = { WG = 128, EACH = 1 }\n";

#[test]
fn a_shipped_spec_gets_its_winner_unless_its_inputs_differ() {
    let keys = format!(
        "{KEYS}arg = [{{ type = 'f32', len = 100, range = [1, 2] }}, {{ type = 'u32', value = 7 }},
        {{ file = 'data/x.npy' }}, {{ type = 'f32', len = 'n // EACH', scratch = true }}]"
    );
    let cache = shipping(&parsed(&keys));
    let reason = |from, to| {
        assert!(keys.contains(from), "{from}");
        parsed(&keys.replace(from, to)).choose(&cache, &target(), LIMITS).unwrap().reason
    };
    for (from, to) in [
        ("len = 100", "len = 101"),
        ("[1, 2]", "[1, 3]"),
        ("value = 7", "value = 8"),
        ("'u32'", "'i32'"),
        ("data/x.npy", "other/x.npy"),
        ("n // EACH", "2 * n // EACH"),
    ] {
        assert_eq!(reason(from, to), Some(Miss::OtherInputs), "{to}");
    }
    for (from, to) in [
        ("EACH = [1, 16]", "EACH = [1, 4, 16]"),
        ("EACH = 1 }", "EACH = 16 }"),
        ("len = 100", "len = 100, rtol = 0.1"),
        ("len = 100", "len = 100, expect = 'y.bin'"),
        ("len = 100", "len = '10 * 10'"),
    ] {
        assert_eq!(reason(from, to), None, "{to}");
    }
}

#[test]
fn a_data_file_is_known_by_its_contents_where_it_is_there_and_else_by_its_name() {
    let keys = format!("{KEYS}arg = [{{ type = 'f32', file = 'x.bin' }}]");
    let source = "override WG: u32; override EACH: u32; @compute @workgroup_size(WG) fn k() {}";
    let scratch = Scratch::with_spec("wgsl", source, &keys);
    let with_data = |byte| {
        scratch.write("x.bin", [byte; 64]);
        Spec::load(scratch.path("k.toml")).unwrap()
    };
    let cache = shipping(&with_data(1));
    let reason = |spec: Spec| spec.choose(&cache, &target(), LIMITS).unwrap().reason;
    assert_eq!([reason(with_data(1)), reason(parsed(&keys))], [None; 2]);
    assert_eq!(reason(with_data(2)), Some(Miss::OtherInputs));
}

#[test]
fn a_hint_meets_the_conditions_of_the_spec_at_its_new_problem() {
    let at = |n: &str, more: &str| parsed(&format!("{more}\n{}", KEYS.replace("65536", n)));
    let cache = shipping(&at("65536", ""));
    let origin = |query: Query| {
        cache.choose(&query.with_hints(), &at("1024", "").default_configuration().unwrap()).origin
    };
    let of_spec = |spec: Spec| origin(spec.query(&target(), LIMITS).unwrap());
    let hint = Origin::Hint(Kinship::NearbyShape);
    assert_eq!(of_spec(at("32768", "")), hint);
    assert_eq!(of_spec(at("64000", "guarded = true")), hint);
    // 32 workgroups of 128 × 16 would cover 65536 elements.
    assert_eq!(of_spec(at("64000", "")), Origin::Default);
    assert_eq!(of_spec(at("32768", "restrictions = ['EACH < 16']")), Origin::Default);

    let spec = at("64000", "");
    let tunable = gpu_tuner::tunable(spec.program().unwrap(), spec.space());
    assert_eq!(origin(Query::for_tunable(&target(), &tunable, LIMITS)), Origin::Default);
}

/// Each mode is much faster than the one before, but the last needs a multiple of 4 taps.
fn with_taps(taps: u32) -> Scratch {
    let source = "kernel void k(global int *y, uint taps) {
        for (volatile int wait = 0; wait < (MODE == 0 ? 900 : MODE == 1 ? 200 : 0); wait++);
        y[get_global_id(0)] = MODE == 2 ? taps / 4 * 4 : taps;
    }";
    let keys = format!(
        "size = [4096]\nworkgroup = [64]\nparams = {{ MODE = [0, 1, 2] }}\ndefault = {{ MODE = 0 }}
        arg = [{{ type = 'i32', len = 4096 }}, {{ type = 'u32', value = {taps} }}]"
    );
    Scratch::with_spec("cl", source, &keys)
}

/// The mode that `hwid bench` times, which is 0 unless a record answers.
fn benched(scratch: &Scratch, arguments: &str) -> Value {
    scratch.json(&format!("bench --time 0.01 {arguments}"))[0]["extra"]["params"]["MODE"].take()
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn two_specs_of_one_kernel_each_keep_their_winner_in_the_cache_and_in_a_bundle() {
    let scratch = with_taps(8);
    fs::copy(scratch.path("k.toml"), scratch.path("odd.toml")).unwrap();
    scratch.edit("odd.toml", "value = 8", "value = 7");
    scratch.json("tune k.toml");
    assert_eq!(benched(&scratch, "odd.toml"), 0);
    assert_eq!(scratch.json("cache explain odd.toml")["reasons"][0]["reason"], "other-inputs");

    scratch.json("tune odd.toml");
    assert_eq!(scratch.json("cache export --output tuned.toml")["records"], 2);
    scratch.json("cache import tuned.toml --cache-dir elsewhere");
    let shipped = TunerCache::in_memory().with_bundle(scratch.run("cache export").stdout);
    let target = TunerCache::open(scratch.path("cache")).records().unwrap()[0].target().clone();
    for (spec, mode) in [("k.toml", 2), ("odd.toml", 1)] {
        assert_eq!(benched(&scratch, spec), mode);
        assert_eq!(benched(&scratch, &format!("{spec} --cache-dir elsewhere")), mode);
        let spec = Spec::load(scratch.path(spec)).unwrap();
        let choice = spec.choose(&shipped, &target, WorkgroupLimits::NONE).unwrap();
        assert_eq!(json!(choice.configuration.params), json!({ "MODE": mode }));
    }
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_typo_costs_nothing_once_it_is_mended() {
    let scratch = with_taps(8);
    scratch.json("tune k.toml");
    let exported = || scratch.json("cache export --output tuned.toml")["records"].take();
    assert_eq!(exported(), 1);
    let tune_with = |from, typo| {
        scratch.edit("k.toml", from, typo);
        assert_eq!(scratch.run("tune k.toml").code, Some(2), "{typo}");
        scratch.edit("k.toml", typo, from);
        assert_eq!(benched(&scratch, "k.toml"), 2, "{typo}");
    };

    tune_with("len = 4096 }", "len = 4090 }");
    assert_eq!(exported(), 1);

    scratch.write("wrong.bin", [0; 4 * 4096]);
    tune_with("len = 4096 }", "len = 4096, expect = 'wrong.bin' }");
    assert_eq!((exported(), &scratch.json("cache list")[0]["refuted"]), (json!(0), &json!(true)));
    assert_eq!(scratch.json("tune k.toml")[0]["from"], "rechecked");
    assert_eq!(exported(), 1);
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_flag_for_another_search_is_not_answered_from_the_cache() {
    let scratch = with_taps(8);
    for (flags, from) in [
        ("", "measured"),
        (" --strategy model", "cache"),
        (" --strategy random", "rechecked"),
        (" --strategy random", "cache"),
        (" --strategy random --seed 1", "rechecked"),
        ("", "cache"),
    ] {
        assert_eq!(scratch.json(&format!("tune k.toml{flags}"))[0]["from"], from, "{flags}");
    }
}

#[test]
fn a_program_that_cannot_tell_two_tolerances_apart_gets_what_is_right_for_both() {
    let spec = parsed(&format!("{KEYS}arg = [{{ file = 'absent.npy' }}]"));
    let query = spec.query(&target(), LIMITS).unwrap();
    let default = spec.default_configuration().unwrap();
    let record_of = |checks: &str, each: u32| {
        let mut winner = default.clone();
        winner.params = winner.params.with("EACH", each);
        let query = query.clone().with_checks(FieldHasher::new(checks).finish());
        Record::of_configuration(&query, winner)
    };
    let each_of = |records: Vec<Record>| {
        let bundle = Bundle::from_iter(records).to_toml().unwrap();
        let choice = spec.choose(&TunerCache::in_memory().with_bundle(bundle), &target(), LIMITS);
        choice.unwrap().configuration.params.integer::<u32>("EACH")
    };
    let (strict, mut loose) = (record_of("strict", 1), record_of("loose", 16));
    loose.measured_at += std::time::Duration::from_secs(60);
    assert_eq!(each_of(vec![loose.clone()]), Some(16));
    assert_eq!(each_of(vec![strict, loose]), Some(1));
}
