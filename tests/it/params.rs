//! Named parameters on real drivers. Timings differ from run to run, so a test names a winner only
//! where every other configuration is wrong or does hundreds of times the work.

use std::fs;

use serde_json::{Value, json};
use tuner_cache::{Launch, Origin, Params, Program, Query, Tunable, TunerCache, WorkgroupLimits};
use workspace_tests::in_repository;

use crate::support::{Scratch, statuses_by};

const ARGUMENTS: &str = "[[arg]]\nname = 'y'\ntype = 'u32'\nlen = 'n'\nfill = 'zero'\n";
const DEFAULT: &str = "default = { MODE = 0 }\n";

/// A kernel in both languages that sets `y[i] = i`, `EACH` at a time. It is wrong if `MODE` is 1.
fn ramp(language: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "k.cl",
        "kernel void tuned(global uint *y) {
            uint first = get_global_id(0) * EACH;
            for (uint at = first; at < first + EACH; at++) y[at] = MODE == 1 ? 0 : at;
        }
        kernel void plain(global uint *y) { y[get_global_id(0)] = get_global_id(0); }",
    );
    scratch.write(
        "k.wgsl",
        "const EACH = 1u; override MODE: i32 = 0; override WG: u32 = 8;
        @group(0) @binding(0) var<storage, read_write> y: array<u32>;
        @compute @workgroup_size(WG) fn tuned(@builtin(global_invocation_id) id: vec3u) {
            var own: array<u32, EACH>;
            for (var at = 0u; at < EACH; at++) { own[at] = select(id.x * EACH + at, 0, MODE == 1); }
            for (var at = 0u; at < EACH; at++) { y[id.x * EACH + at] = own[at]; }
        }
        @compute @workgroup_size(8) fn plain(@builtin(global_invocation_id) id: vec3u) { y[id.x] = id.x; }",
    );
    let head = format!(
        "source = 'k.{language}'\nentry = 'tuned'\nsize = ['n']\nworkgroup = ['WG']\nper_item = 'EACH'\n"
    );
    let tables = "[problem]\nn = 256\n[params]\nMODE = [0, 1]\nEACH = [4]\nWG = [16]\n";
    scratch.write("k.toml", format!("{head}bytes = '4 * n'\n{DEFAULT}{tables}{ARGUMENTS}"));
    scratch
}

#[test]
#[ignore = "needs a Vulkan and an OpenCL driver"]
fn the_right_result_comes_from_the_default_a_reference_or_expect() {
    for language in ["wgsl", "cl"] {
        let scratch = ramp(language);
        let modes = || statuses_by(&scratch.json("tune k.toml")[0], "MODE");
        assert_eq!(modes(), ["0 ok", "1 wrong-result"]);

        // From here on the default is the wrong one.
        scratch.edit("k.toml", DEFAULT, "");
        scratch.edit("k.toml", "[0, 1]", "[1, 0]");
        scratch.edit("k.toml", "[problem]", "[reference]\nentry = 'plain'\n[problem]");
        assert_eq!(modes(), ["0 ok", "1 wrong-result"]);

        scratch.write("ramp.bin", (0..256u32).flat_map(u32::to_le_bytes).collect::<Vec<_>>());
        scratch.edit("k.toml", "[reference]\nentry = 'plain'\n", "");
        scratch.edit("k.toml", "fill =", "expect = 'ramp.bin'\nfill =");
        assert_eq!(modes(), ["0 ok", "1 wrong-result"]);
    }
}

#[test]
#[ignore = "needs a Vulkan and an OpenCL driver"]
fn the_winner_is_remembered_and_ships_with_the_cache_alone() {
    for language in ["wgsl", "cl"] {
        let scratch = ramp(language);
        scratch.edit("k.toml", "[problem]", "[reference]\nentry = 'plain'\n[problem]");
        let first = scratch.json("tune k.toml")[0].take();
        let winner = json!({ "MODE": 0, "EACH": 4, "WG": 16 });
        assert_eq!(
            [
                &first["params"],
                &first["workgroup_size"],
                &first["problem"],
                &first["space"],
                &first["verified"]
            ],
            [&winner, &json!([16, 1, 1]), &json!({ "n": 256 }), &json!(2), &json!(true)]
        );
        let second = scratch.json("tune k.toml --trials k.csv")[0].take();
        assert_eq!(
            [&second["from"], &second["launches"], &second["params"]],
            [&json!("cache"), &json!(0), &winner]
        );
        assert!(
            second["gb_per_s"].as_f64().unwrap() > 0.0 && second["gb_per_s"] == first["gb_per_s"]
        );
        assert_eq!(
            statuses_by(&scratch.json("tune k.toml --replay k.csv")[0], "MODE"),
            ["0 ok", "1 failed"]
        );

        let source = fs::read_to_string(scratch.path(&format!("k.{language}"))).unwrap();
        let program = if language == "cl" {
            Program::opencl(&source, "tuned")
        } else {
            Program::wgsl(&source, "tuned")
        };
        let tunable = Tunable::new(program)
            .with_params(["WG", "EACH", "MODE"])
            .with_launch(Launch::over(["n"]).with_workgroup(["WG"]).with_per_item(["EACH"]))
            .with_problem("n", 256);
        let target = TunerCache::open(scratch.path("cache")).records().unwrap()[0].target().clone();
        let shipped = TunerCache::in_memory().with_bundle(scratch.run("cache export").stdout);
        let query = Query::for_tunable(&target, &tunable, WorkgroupLimits::WEBGPU);
        let choice = shipped.choose(&query, &Params::new().into());
        assert_eq!((choice.origin, choice.groups), (Origin::Bundle, Some([4, 1, 1])));
        assert_eq!(json!(choice.configuration.params), winner);

        scratch.edit("k.toml", "EACH = [4]", "EACH = [4, 2]");
        assert!(
            scratch
                .run("cache explain k.toml")
                .stdout
                .contains("the values to try or the restrictions changed")
        );
        let wider = scratch.json("tune k.toml")[0].take();
        let reused: Vec<_> =
            wider["trials"].as_array().unwrap().iter().map(|trial| &trial["reused"]).collect();
        assert_eq!(reused, [true, true, false, false]);

        scratch.edit("k.toml", "n = 256", "n = 512");
        assert!(
            scratch.run("cache explain k.toml").stdout.contains("only for these problems: n=256")
        );
    }
}

#[test]
#[ignore = "needs a Vulkan and an OpenCL driver"]
fn the_size_is_searched_beside_the_parameters_where_no_workgroup_is_given() {
    for language in ["wgsl", "cl"] {
        let scratch = ramp(language);
        scratch.edit(
            "k.toml",
            "workgroup = ['WG']",
            "candidates = [8, 32, 128]\nrestrictions = ['wg_x * EACH <= n']",
        );
        scratch.edit("k.toml", "WG = [16]\n", "");
        let answer = scratch.json("tune k.toml --trials k.csv")[0].take();
        let describe = |trial: &Value| {
            format!(
                "{} {} {}",
                trial["params"]["MODE"], trial["workgroup_size"][0], trial["status"]
            )
        };
        let trials: Vec<_> = answer["trials"].as_array().unwrap().iter().map(describe).collect();
        assert_eq!(
            trials,
            ["0 8 \"ok\"", "0 32 \"ok\"", "1 8 \"wrong-result\"", "1 32 \"wrong-result\""]
        );
        let replayed = scratch.json("tune k.toml --replay k.csv")[0].take();
        assert_eq!((&replayed["space"], &replayed["params"]), (&json!(4), &answer["params"]));
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_shader_whose_own_size_is_not_the_launched_one_never_wins() {
    let scratch = ramp("wgsl");
    scratch.edit("k.toml", "MODE = [0, 1]\nEACH = [4]\nWG = [16]", "EACH = [4]\nWG = [16, 8]");
    scratch.edit("k.toml", "['WG']", "[16]");
    scratch.edit("k.toml", DEFAULT, "");
    let answer = &scratch.json("tune k.toml")[0];
    assert_eq!(statuses_by(answer, "WG"), ["16 ok", "8 failed"]);
    assert_eq!(
        answer["trials"][1]["detail"],
        "its `@workgroup_size` is 8×1×1, but the spec launches 16×1×1"
    );

    let scratch = ramp("wgsl");
    scratch.edit("k.toml", "workgroup = ['WG']\n", "");
    scratch.refuses("tune k.toml", &["`WG` is the workgroup size", "`workgroup`"]);
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn every_kind_of_value_reaches_opencl_as_a_macro_or_an_argument() {
    let scratch = Scratch::new();
    scratch.write(
        "k.cl",
        "kernel void sums(global uint *sums, global const uint *rows, local uint *partial, uint width, global uint *spare) {
            KIND own = IS_ON ? 0 : 1;
            for (uint at = get_local_id(0); at < COLUMNS; at += width) own += rows[get_group_id(0) * COLUMNS + at];
            partial[get_local_id(0)] = own * (uint)(2 * HALF);
            spare[0] = width;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (get_local_id(0) == 0) for (uint at = 0; at < width; at++) sums[get_group_id(0)] += partial[at];
        }",
    );
    scratch.write(
        "plain.cl",
        "kernel void plain(global const uint *rows, global uint *sums) {
            for (uint at = 0; at < COLUMNS; at++) sums[get_global_id(0)] += rows[get_global_id(0) * COLUMNS + at];
        }",
    );
    scratch.write(
        "k.toml",
        "source = 'k.cl'\ngroups = ['rows']\ncandidates = [4, 16]
        problem = { rows = 8, columns = 64 }
        constants = { COLUMNS = { expr = 'columns' } }
        params = { KIND = ['uint', 'uchar'], IS_ON = [true, false], HALF = [0.5] }
        reference = { source = 'plain.cl', size = ['rows'], args = ['rows', 'sums'] }
        arg = [
            { name = 'sums', type = 'u32', len = 'rows', fill = 'zero' },
            { name = 'rows', type = 'u32', len = 'rows * columns', range = [200, '4 * columns'] },
            { local_bytes = '4 * wg_x' },
            { type = 'u32', value = 'wg_x' },
            { type = 'u32', len = 1, scratch = true },
        ]",
    );
    let answer = &scratch.json("tune k.toml")[0];
    assert_eq!(answer["params"], json!({ "KIND": "uint", "IS_ON": true, "HALF": 0.5 }));
    let statuses: Vec<_> =
        answer["trials"].as_array().unwrap().iter().map(|trial| trial["status"] == "ok").collect();
    assert_eq!(statuses, [true, true, false, false, false, false, false, false]);

    scratch.edit("k.toml", ", scratch = true", "");
    let error = scratch.run("tune k.toml").stderr;
    assert!(
        error.contains("argument 5 can be written") && error.contains("`scratch = true`"),
        "{error}"
    );
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_uniform_follows_the_parameters() {
    let scratch = Scratch::new();
    scratch.write(
        "k.wgsl",
        "struct Job { scale: f32, each: u32 }
        @group(0) @binding(0) var<storage, read_write> y: array<u32>;
        @group(0) @binding(1) var<uniform> job: Job;
        @compute @workgroup_size(8) fn k(@builtin(global_invocation_id) id: vec3u) {
            for (var at = id.x * job.each; at < (id.x + 1) * job.each; at++) { y[at] = at * u32(job.scale); }
        }",
    );
    let head = "source = 'k.wgsl'\nsize = ['n']\nworkgroup = [8]\nper_item = ['EACH']\nproblem = { n = 64 }";
    let tail = "[[arg]]\ntype = 'f32'\nvalues = [2.0, 'min(EACH, 4)']";
    scratch.write("k.toml", format!("{head}\nparams = {{ EACH = [1, 4, 8] }}\n{ARGUMENTS}{tail}"));
    assert_eq!(
        statuses_by(&scratch.json("tune k.toml")[0], "EACH"),
        ["1 ok", "4 ok", "8 wrong-result"]
    );
}

#[test]
#[ignore = "needs a Vulkan and an OpenCL driver"]
fn the_bundled_matmuls_match_their_references() {
    for language in ["wgsl", "cl"] {
        let (scratch, spec) = (Scratch::new(), format!("gemm-{language}.toml"));
        for file in [&spec, &format!("gemm.{language}")] {
            fs::copy(in_repository("crates/tuner-spec/kernels").join(file), scratch.path(file))
                .unwrap();
        }
        scratch.edit(&spec, if language == "cl" { "n = 512" } else { "n = 256" }, "n = 64");
        let answer = &scratch.json(&format!("tune {spec} --evaluations 5 --budget 300"))[0];
        let trials = answer["trials"].as_array().unwrap();
        assert!(
            trials.len() == 5 && trials.iter().all(|trial| trial["status"] == "ok"),
            "{answer}"
        );
        assert!(answer["verified"] == true && answer["gflops"].as_f64().unwrap() > 0.0);
    }
}

#[test]
#[ignore = "needs a Vulkan and an OpenCL driver"]
fn one_bad_spec_does_not_end_a_batch() {
    let scratch = ramp("cl");
    let sum = " + y[0]".repeat(50_000);
    scratch.write(
        "deep.wgsl",
        format!("@group(0) @binding(0) var<storage, read_write> y: array<u32>;\n@compute @workgroup_size(1) fn k() {{ y[0] = 1{sum}; }}"),
    );
    scratch.write(
        "deep.toml",
        format!("source = 'deep.wgsl'\nsize = [1]\nproblem = {{ n = 1 }}\n{ARGUMENTS}"),
    );
    let ran = scratch.run("tune absent.toml deep.toml k.toml --json");
    let answers: Value = serde_json::from_str(&ran.stdout).unwrap();
    let error = |index: usize| answers[index]["error"].as_str().unwrap();
    assert!(error(0).starts_with("absent.toml: "), "{answers}");
    assert!(
        error(1).starts_with("deep.toml: ") && error(1).contains("while reading the source"),
        "{answers}"
    );
    assert_eq!((ran.code, &answers[2]["from"]), (Some(2), &json!("measured")));
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_buffer_is_as_long_as_any_configuration_needs_and_none_goes_uncompared() {
    let scratch = Scratch::new();
    scratch.write(
        "k.cl",
        "kernel void k(global int *y, global int *padded) { y[0] = 7 + padded[PAD - 1]; }",
    );
    let head = "source = 'k.cl'\nsize = [1]\nworkgroup = [1]\nparams = { PAD = [1, 1000000] }";
    let padded = "len = 'PAD', fill = 'zero'";
    scratch.write(
        "k.toml",
        format!("{head}\narg = [{{ type = 'i32', len = 1 }}, {{ type = 'i32', {padded} }}]"),
    );
    assert_eq!(statuses_by(&scratch.json("tune k.toml")[0], "PAD"), ["1 ok", "1000000 ok"]);

    scratch.edit("k.toml", padded, "values = ['PAD']");
    let error = scratch.run("tune k.toml").stderr;
    assert!(error.contains("argument 2 can be written, but starts differently"), "{error}");
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn the_result_says_what_it_was_verified_against_and_a_wrong_default_is_not_kept() {
    let scratch = ramp("wgsl");
    scratch.edit("k.toml", DEFAULT, "");
    scratch.edit("k.toml", "[0, 1]", "[1, 0, 2]");
    scratch.refuses("tune k.toml", &["every buffer unchanged", "MODE=1", "set `default`"]);
    scratch.edit("k.toml", "fill = 'zero'", "range = [1, 9]");
    scratch.refuses("tune k.toml", &["2 of the 3", "MODE=1", "merely came first"]);

    scratch.edit("k.toml", "[1, 0, 2]", "[0, 1, 2]");
    let text = scratch.run("tune k.toml").stdout;
    assert!(text.contains("with which most agree"), "{text}");

    scratch.edit("k.toml", "[0, 1, 2]", "[0, 1]");
    scratch.edit(
        "k.toml",
        "[problem]",
        "default = { MODE = 1 }\n[reference]\nentry = 'plain'\n[problem]",
    );
    let text = scratch.run("tune k.toml").stdout;
    assert!(text.contains("MODE=1 WG=16 (16×1×1) gives a wrong result"), "{text}");
    assert!(text.contains("verified against the reference"), "{text}");

    scratch.edit("k.toml", "[0, 1]", "[1]");
    assert_eq!(scratch.run("tune k.toml --trials k.csv").code, Some(2));
    assert!(fs::read_to_string(scratch.path("k.csv")).unwrap().contains("\n1,4,16,,runtime,"));
}
