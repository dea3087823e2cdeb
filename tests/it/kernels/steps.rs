//! Steps, partial sums and variants.

use serde_json::json;

use super::with_bundled;
use crate::support::{Scratch, notes_of, statuses_by};

#[test]
#[ignore = "needs Vulkan and OpenCL drivers"]
fn a_fault_in_either_pass_shows_in_the_total() {
    // The tree leaves terms out unless the size is a power of two.
    for language in ["wgsl", "cl"] {
        let (scratch, spec) = (with_bundled(), format!("reduce-{language}.toml"));
        scratch.edit(&spec, "WG = [32, 64,", "WG = [48, 64,");
        let answer = scratch.json(&format!("tune {spec}"))[0].take();
        let checked =
            answer["trials"].as_array().unwrap().iter().filter(|trial| trial["params"]["WG"] == 48);
        let verdicts: Vec<_> =
            checked.map(|trial| (&trial["status"], &trial["verified"])).collect();
        assert!(verdicts.contains(&(&json!("wrong-result"), &json!(false))), "{answer:#}");
        assert!(verdicts.iter().all(|(_, verified)| *verified == false), "{answer:#}");
    }
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn steps_are_timed_together_and_each_has_its_own_launch() {
    let source =
        "kernel void first(global uint *between) { between[get_global_id(0)] = get_global_id(0); }
        kernel void second(global const uint *between, global uint *y) {
            volatile uint spun = 0;
            for (uint turn = 0; turn < SPIN; turn++) spun++;
            y[get_global_id(0)] = between[get_global_id(0) * 2];
        }";
    let keys = "params = { SPIN = [200000, 0], WG = [8, 12] }\ndefault = { SPIN = 200000, WG = 8 }
        arg = [{ name = 'between', type = 'u32', len = 128, scratch = true }, { name = 'y', type = 'u32', len = 64 }]
        step = [
            { entry = 'first', size = [128], workgroup = [16], args = ['between'] },
            { entry = 'second', size = [64], workgroup = ['WG'] },
        ]";
    let scratch = Scratch::with_spec("cl", source, keys);
    let answer = scratch.json("tune k.toml")[0].take();
    // Only the second step spins, and a busy machine can only make that slower.
    let finalists = answer["candidates"].as_array().unwrap();
    let spinning =
        finalists.iter().find(|each| each["params"] == json!({ "SPIN": 200_000, "WG": 8 }));
    assert!(spinning.unwrap()["median_ns"].as_u64().unwrap() > 100_000, "{answer:#}");
    assert!(
        answer["trials"][1]["detail"]
            .as_str()
            .unwrap()
            .starts_with("step 2: 12×1×1 does not divide")
    );

    scratch.edit("k.toml", "size = [64]", "size = [32]");
    assert_ne!(scratch.json("cache explain k.toml")["key"], answer["key"]);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_later_step_learns_the_searched_size_and_its_stray_writes_are_caught() {
    let source = "override WG: u32 = 16; const STRAY = 0u;
        @group(0) @binding(0) var<storage, read_write> counts: array<u32>;
        @group(0) @binding(1) var<storage, read_write> total: array<u32>;
        @compute @workgroup_size(WG) fn first(@builtin(global_invocation_id) id: vec3u) {
            if id.x % WG == 0 { counts[id.x / WG] = WG; }
        }
        @compute @workgroup_size(1) fn second(@builtin(global_invocation_id) id: vec3u) {
            var sum = 0u;
            for (var at = 0u; at < 256 / WG; at++) { sum += counts[at]; }
            total[id.x] = sum + arrayLength(&counts) * WG;
            total[id.x + STRAY] += 0;
        }";
    let keys = "candidates = [16, 64]\nparams = { STRAY = [0, 1] }\ndefault = { STRAY = 0, wg_x = 16 }
        arg = [{ type = 'u32', len = '256 // wg_x', scratch = true }, { type = 'u32', len = 1, fill = 'zero' }]
        step = [{ entry = 'first', size = [256] }, { entry = 'second', groups = [1], workgroup = [1] }]";
    let answer = Scratch::with_spec("wgsl", source, keys).json("tune k.toml")[0].take();
    assert_eq!(statuses_by(&answer, "STRAY"), ["0 ok", "0 ok", "1 wrong-result", "1 wrong-result"]);
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn partial_sums_are_compared_by_their_sum_however_many_they_are() {
    let source = "kernel void k(global const int *x, global int *sums) {
        if (get_local_id(0) < 64) atomic_add(&sums[get_group_id(0)], x[get_global_id(0)]);
    }";
    let keys = "size = [1024]\ncandidates = [16, 64, 128]\ndefault = [32]
        arg = [{ type = 'i32', len = 1024, fill = 3 }, { type = 'i32', len = '1024 // wg_x', compare = 'sum' }]";
    let scratch = Scratch::with_spec("cl", source, keys);
    let wrong_ones = || {
        let answer = scratch.json("tune k.toml")[0].take();
        let trials =
            answer["trials"].as_array().unwrap().iter().filter(|trial| trial["status"] != "ok");
        json!(
            trials.map(|trial| [&trial["workgroup_size"][0], &trial["detail"]]).collect::<Vec<_>>()
        )
    };
    assert_eq!(wrong_ones(), json!([[128, "argument 2: its sum is 1536, not 3072"]]));

    scratch.write("total.bin", 3072i32.to_le_bytes());
    scratch.edit("k.toml", "compare =", "expect = 'total.bin', compare =");
    assert_eq!(wrong_ones()[0][0], 128);
}

#[test]
#[ignore = "needs Vulkan and OpenCL drivers"]
fn variants_may_use_different_arguments_and_a_wrong_one_never_wins() {
    let wgsl = "@group(0) @binding(0) var<storage, read> x: array<u32>;
        @group(0) @binding(1) var<storage, read> two: u32;
        @group(0) @binding(2) var<storage, read_write> y: array<u32>;
        @group(0) @binding(3) var<storage, read_write> unused: array<u32>;
        @compute @workgroup_size(8) fn adding(@builtin(global_invocation_id) id: vec3u) { y[id.x] = x[id.x] + x[id.x]; }
        @compute @workgroup_size(8) fn scaling(@builtin(global_invocation_id) id: vec3u) { y[id.x] = two * x[id.x]; }
        @compute @workgroup_size(8) fn copying(@builtin(global_invocation_id) id: vec3u) { y[id.x] = x[id.x]; }";
    let cl = "#define I get_global_id(0)
        kernel void adding(global const uint *x, uint two, global uint *y) { y[I] = x[I] + x[I]; }
        kernel void scaling(global const uint *x, uint two, global uint *y) { y[I] = two * x[I]; }
        kernel void copying(global uint *x, uint two, global uint *y) { y[I] = x[I]; }";
    let keys = "entry = ['copying', 'adding', 'scaling']\ndefault = { entry = 'adding' }
        size = [64]\nworkgroup = [\"16 if entry == 'scaling' else 8\"]
        arg = [{ type = 'u32', len = 64 }, { type = 'u32', value = 2 }, { type = 'u32', len = 64 }]";
    for (extension, source) in [("wgsl", wgsl), ("cl", cl)] {
        let scratch = Scratch::with_spec(extension, source, keys);
        let answer = scratch.json("tune k.toml")[0].take();
        assert_eq!(
            statuses_by(&answer, "entry"),
            ["\"adding\" ok", "\"copying\" wrong-result", "\"scaling\" ok"]
        );

        scratch.edit("k.toml", "'adding', 'scaling']", "'scaling', 'adding']");
        assert_eq!(
            scratch.json("cache explain k.toml")["key"],
            answer["key"],
            "only the first variant is in a key"
        );
    }
}

#[test]
#[ignore = "needs Vulkan and OpenCL drivers"]
fn a_kernel_for_one_row_to_a_group_is_pointed_out_unless_the_spec_gives_groups() {
    for (spec, tiled) in
        [("norm-wgsl.toml", "variants-wgsl.toml"), ("norm-cl.toml", "variants-cl.toml")]
    {
        let scratch = with_bundled();
        scratch.edit(spec, "groups = [\"rows\"]", "size = [\"rows\"]");
        let stderr = scratch.run(&format!("tune {spec} --budget 1")).stderr;
        assert_eq!(stderr.matches("so give `groups`").count(), 1, "{stderr}");
        assert!(
            !notes_of(&scratch.json(&format!("tune {tiled} --budget 1"))[0]).contains("`groups`")
        );
    }
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_write_past_a_configurations_own_length_is_out_of_bounds() {
    let source = "kernel void k(global float *between, global float *y) {
        between[get_global_id(0) * SPREAD] = 2; y[get_global_id(0)] = 3;
    }";
    let keys = "size = [64]\nworkgroup = [16]\nparams = { SPREAD = [1, 2] }\ndefault = { SPREAD = 1 }
        arg = [{ type = 'f32', len = '128 // SPREAD', scratch = true }, { type = 'f32', len = 64 }]";
    let answer = Scratch::with_spec("cl", source, keys).json("tune k.toml")[0].take();
    assert_eq!(statuses_by(&answer, "SPREAD"), ["1 ok", "2 wrong-result"]);
}
