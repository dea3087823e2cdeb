//! The rule for choosing, on recorded times and with no device.

use serde_json::json;
use tuner_cache::{
    Api, FieldHasher, Miss, Origin, Params, Target, TargetKind, TunerCache, WorkgroupLimits,
    internal, named_target,
};
use tuner_spec::Sweep;

use super::{chosen, read, recorded, tuned_on};
use crate::support::{Scratch, notes_of};

const NONE: WorkgroupLimits = WorkgroupLimits::NONE;

fn tiles(scratch: &Scratch, flags: &str, sizes: &[u32]) -> Vec<String> {
    chosen(scratch, "TILE", flags, sizes)
}

fn n(value: i64) -> Params {
    Params::new().with("n", value)
}

#[test]
fn another_problem_gets_the_best_winner_that_meets_its_conditions() {
    let scratch = tuned_on("RTX3090");
    assert_eq!(
        tiles(&scratch, "--gpu RTX3090", &[64, 3, 100, 5000, 5001, 1 << 30]),
        [
            "16 cache",
            "4 nearby-problem",
            "16 nearby-problem",
            "512 nearby-problem",
            "16 nearby-problem",
            "512 nearby-problem"
        ]
    );
    assert_eq!(tiles(&scratch, "--gpu RTX3090 --limits webgpu", &[5000]), ["16 nearby-problem"]);
    assert_eq!(
        scratch.json("choose k.toml --gpu RTX3090 --problem n=100"),
        json!([{
            "problem": { "k": 2, "n": 100 }, "params": { "TILE": 16 }, "workgroup_size": [16, 1, 1],
            "groups": [7, 1, 1], "origin": "nearby-problem", "reason": null
        }])
    );
    let of_fixed_figure = scratch.json("choose k.toml --gpu RTX3090 --problem n=100,k=3");
    assert_eq!(of_fixed_figure[0]["reason"], "untuned");
}

#[test]
fn another_gpu_gets_the_same_only_if_it_has_the_architecture_and_no_record() {
    let scratch = tuned_on("RTX3090");
    assert_eq!(tiles(&scratch, "--gpu RTX3060", &[64, 3]), ["16 similar-gpu", "4 similar-gpu"]);
    for stranger in ["RTX4090", "MI300X", "unheard-of"] {
        assert_eq!(tiles(&scratch, &format!("--gpu {stranger}"), &[64, 3]), ["1 default"; 2]);
    }
    scratch.json("tune k.toml --replay k.csv --gpu RTX3060 --problem n=64");
    assert_eq!(tiles(&scratch, "--gpu RTX3060", &[4]), ["16 nearby-problem"]);
}

#[test]
fn a_winner_that_fails_or_is_not_recorded_anywhere_serves_only_its_own_problem() {
    for (from, to, words) in [
        ("4,512,8,ok", "4,512,,runtime", "TILE=512 (512×1×1) fails at k=2 n=4"),
        ("4,512,8,ok\n", "", "could not be judged at k=2 n=4"),
        ("status\n", "status\n1002,512,,runtime\n", "such as `n % 4 == 0`"),
    ] {
        let scratch = recorded();
        scratch.edit("k.csv", from, to);
        let answers = scratch.json("tune k.toml --replay k.csv --gpu RTX3090");
        assert!(notes_of(&answers[2]).contains(words), "{answers:#}");
        assert_eq!(
            tiles(&scratch, "--gpu RTX3090", &[4096, 5000]),
            ["512 cache", "16 nearby-problem"]
        );
    }
}

#[test]
fn a_table_serves_no_spec_that_allows_more_than_was_verified() {
    let scratch = tuned_on("RTX3090");
    scratch.edit("k.toml", "n % 2 == 0", "n%2==0");
    scratch.edit("k.toml", "64, 512]", "64]");
    assert_eq!(tiles(&scratch, "--gpu RTX3090", &[4096, 5000]), ["16 nearby-problem"; 2]);
    scratch.edit("k.toml", "n%2==0", "True");
    assert_eq!(tiles(&scratch, "--gpu RTX3090", &[64, 100]), ["16 cache", "1 default"]);
}

#[test]
fn a_question_that_has_no_answer_is_an_error_that_names_the_cause() {
    let scratch = recorded();
    for (flags, words) in [
        ("--problem q=1", "has no `q`"),
        ("--problem k=2", "needs a value for `n`"),
        ("--problem n=0", "`n` must be a whole number above 0"),
        ("--problem n=1.5", "`n` must be a whole number above 0"),
        ("--problem n=5000000000", "`size` (`n`)"),
        ("--problem n=70000 --limits webgpu", "n=70000: nothing stored answers, and the default"),
        ("--bundle k.csv", "k.csv"),
    ] {
        scratch.refuses(&format!("choose k.toml --gpu RTX3090 {flags}"), &[words]);
    }
}

#[test]
fn a_real_device_gets_what_is_stored_under_its_name() {
    let scratch = tuned_on("RTX3090");
    let cache = TunerCache::in_memory().with_bundle(scratch.run("cache export").stdout);
    let hash = FieldHasher::new("").finish().into();
    let card = Target::new(Api::Cuda, "NVIDIA GeForce RTX 3090", TargetKind::Discrete, hash);
    let sweep = Sweep::parse(&read(&scratch, "k.toml"), "k.toml", &[]).unwrap();
    let ask = |size| {
        let choice = sweep.choose(&cache, &card, NONE, &n(size)).unwrap();
        (choice.configuration.params.integer::<u32>("TILE").unwrap(), choice.origin)
    };
    assert_eq!([ask(64), ask(5000)], [(16, Origin::Bundle), (512, Origin::NearbyProblem)]);
}

/// The recorded spec with a kernel, so that it can be read as a `Spec`.
fn with_source() -> (Scratch, Sweep) {
    let scratch = recorded();
    scratch.write("k.cl", "kernel void k(global int *y) { y[0] = TILE; }");
    let arguments = "source = 'k.cl'\narg = [{ type = 'i32', len = 'n' }]";
    scratch.write("k.toml", format!("{arguments}\n{}", read(&scratch, "k.toml")));
    scratch.json("tune k.toml --replay k.csv --gpu RTX3090");
    let sweep = Sweep::load(scratch.path("k.toml")).unwrap();
    (scratch, sweep)
}

#[test]
fn a_sweep_answers_as_its_spec_at_that_problem_does() {
    let (scratch, sweep) = with_source();
    let cache = TunerCache::open(scratch.path("cache"));
    for gpu in ["RTX3090", "RTX3060", "H100"].map(named_target) {
        for limits in [NONE, WorkgroupLimits::WEBGPU] {
            for size in [1, 4, 15, 17, 64, 511, 600, 4096, 4097, 70_000, 2_000_000] {
                let of_spec = sweep.spec(&n(size)).unwrap().choose(&cache, &gpu, limits);
                let of_sweep = sweep.choose(&cache, &gpu, limits, &n(size));
                assert_eq!(of_sweep.ok(), of_spec.ok(), "{} at {size}", gpu.name);
            }
        }
    }
}

#[test]
fn a_refuted_record_takes_its_table_out_of_use_and_out_of_exports() {
    let (scratch, sweep) = with_source();
    let (cache, gpu) = (TunerCache::open(scratch.path("cache")), named_target("RTX3090"));
    let reason = |cache: &TunerCache| sweep.choose(cache, &gpu, NONE, &n(5000)).unwrap().reason;
    assert_eq!(reason(&cache), None);

    let query = sweep.spec(&n(4096)).unwrap().query(&gpu, NONE).unwrap();
    internal::refute(&cache, &internal::best_record(&cache, &query).unwrap(), &query).unwrap();
    let exported = TunerCache::in_memory().with_loaded_bundle(cache.export().unwrap());
    assert_eq!([reason(&cache), reason(&exported)], [Some(Miss::NothingTravels); 2]);
}

#[test]
fn two_specs_of_one_kernel_each_keep_their_table() {
    let (scratch, _) = with_source();
    let other = read(&scratch, "k.toml").replace("[4, 64, 4096]", "[4, 64]");
    scratch.write("other.toml", other.replace("n % 2 == 0", "n % 4 == 0"));
    scratch.json("tune other.toml --replay k.csv --gpu RTX3090");
    assert_eq!(
        tiles(&scratch, "--gpu RTX3090", &[3, 5000]),
        ["4 nearby-problem", "512 nearby-problem"]
    );
}

#[test]
fn another_spec_s_record_of_a_problem_does_not_hide_the_table() {
    let (scratch, _) = with_source();
    scratch.write("other.toml", read(&scratch, "k.toml").replace("len = 'n'", "len = '2 * n'"));
    scratch.write("other.csv", "TILE,time_ms,status\n1,1,ok\n");
    scratch.json("tune other.toml --replay other.csv --gpu RTX3090 --problem n=5000");
    assert_eq!(tiles(&scratch, "--gpu RTX3090", &[5000]), ["512 nearby-problem"]);
}

#[test]
fn of_two_stale_records_a_spec_gets_that_of_its_own_space() {
    let (scratch, _) = with_source();
    scratch.write("other.toml", read(&scratch, "k.toml").replace("[1, 4, 16, 64, 512]", "[1, 4]"));
    scratch.json("tune other.toml --replay k.csv --gpu RTX3090");
    assert_eq!(tiles(&scratch, "--gpu GeForce-RTX-3090", &[64]), ["16 cache"]);
}

#[test]
fn an_empty_spec_gets_no_answer() {
    let scratch = recorded();
    scratch.write("k.toml", "");
    scratch.refuses("choose k.toml --gpu RTX3090", &["k.toml", "nothing to choose"]);
}

#[track_caller]
fn assert_no_answer(scratch: &Scratch, command: &str, cause: &str) {
    let ran = scratch.run(command);
    assert!(ran.code == Some(2) && ran.stderr.contains(cause), "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn a_default_that_has_failed_somewhere_is_no_answer_elsewhere() {
    let scratch = recorded();
    scratch
        .write("k.toml", "problem = { n = [4, 64] }\nparams = { V = [4, 1] }\ndefault = { V = 4 }");
    scratch.write(
        "k.csv",
        "n,V,time_ms,status\n4,4,1,ok\n4,1,2,ok\n64,4,1,ok\n64,1,2,ok\n3,4,,runtime\n",
    );
    scratch.json("tune k.toml --replay k.csv --gpu RTX3090");
    assert_eq!(chosen(&scratch, "V", "--gpu RTX3090", &[64]), ["4 cache"]);
    for gpu in ["RTX3090", "RTX3060", "MI300X"] {
        let command = format!("choose k.toml --gpu {gpu} --problem n=1001");
        assert_no_answer(&scratch, &command, "the default V=4 has failed at another problem");
    }
}

#[test]
fn a_default_size_is_never_changed_to_one_that_the_spec_does_not_list() {
    let source = "kernel void k(global int *y) { y[get_global_id(0)] = 1; }";
    let keys = "size = ['n']\ndefault = [16]\ncandidates = [16, 64]\nproblem = { n = [64, 128] }";
    let scratch = Scratch::with_spec("cl", source, keys);
    assert_no_answer(
        &scratch,
        "choose k.toml --gpu H100 --problem n=1000",
        "the default 16×1×1 cannot run",
    );
}

/// A kernel with no reference, whose 8 has won at 64 and 256 against its default of 1.
fn won_by_8(keys: &str) -> Scratch {
    let keys = format!(
        "size = ['n']\nworkgroup = [1]\nproblem = {{ n = [64, 256] }}\nparams = {{ V = [1, 8] }}
        default = {{ V = 1 }}\n{keys}"
    );
    let scratch = Scratch::with_spec("cl", "kernel void k(local int *y) { y[0] = V; }", &keys);
    scratch.write("k.csv", "V,time_ms,status\n1,2,ok\n8,1,ok\n");
    scratch.json("tune k.toml --replay k.csv --gpu H100");
    scratch
}

#[test]
fn without_a_reference_a_winner_serves_only_where_the_default_could_have_checked_it() {
    let scratch = won_by_8("restrictions = ['V == 8 or n % 8 == 0']");
    assert_eq!(chosen(&scratch, "V", "--gpu H100", &[1000]), ["8 nearby-problem"]);
    assert_no_answer(&scratch, "choose k.toml --gpu H100 --problem n=1001", "V=1 breaks");
}

#[test]
fn local_memory_is_worked_out_at_the_problem() {
    let scratch = won_by_8("arg = [{ local_bytes = 'n * V' }]");
    let flags = "--gpu H100 --limits webgpu";
    assert_eq!(chosen(&scratch, "V", flags, &[2048, 2049]), ["8 nearby-problem", "1 default"]);
    assert_no_answer(&scratch, &format!("choose k.toml {flags} --problem n=20000"), "20000 bytes");
}

#[test]
fn a_string_that_looks_like_a_list_is_never_taken_for_one_value() {
    let scratch = Scratch::bare();
    let choose = |values: &str| {
        scratch.write("k.toml", format!("params = {{ V = {values} }}"));
        scratch.run("choose k.toml --gpu H100")
    };
    for values in ["'sorted([2, 1])'", "'1, 2'", "'np.arange(4)'"] {
        let ran = choose(values);
        assert!(ran.code == Some(2) && ran.stderr.contains("`V`"), "{values}: {}", ran.stderr);
    }
    for values in ["'[2**i for i in range(4)] + [3]'", "'float'", "['f(x, y)']"] {
        assert_eq!(choose(values).code, Some(0), "{values}");
    }
}
