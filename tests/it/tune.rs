//! `hwid tune` on real drivers. Timings differ from run to run, so no test names a winner.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::Scratch;

/// The bundled saxpy, with few candidates. It has a default, so it is verified at any budget.
fn saxpy(language: &str) -> (Scratch, String) {
    let (scratch, spec) = (Scratch::new(), format!("saxpy-{language}.toml"));
    scratch.kernel("saxpy", language);
    scratch.edit(&spec, "size = [1048576]", "size = [65536]\ndefault = 64\ncandidates = [64, 256]");
    (scratch, spec)
}

fn statuses(answer: &Value) -> Vec<String> {
    let mut candidates = answer["candidates"].as_array().unwrap().clone();
    candidates.sort_by_key(|candidate| candidate["size"][0].as_u64());
    candidates
        .iter()
        .map(|candidate| {
            format!("{} {}", candidate["size"][0], candidate["status"].as_str().unwrap())
        })
        .collect()
}

#[test]
#[ignore = "needs a Vulkan and an OpenCL driver"]
fn a_comment_hits_and_code_shape_topology_and_driver_do_not() {
    for language in ["wgsl", "cl"] {
        let ((scratch, spec), source) = (saxpy(language), format!("saxpy.{language}"));
        let tune = || scratch.json(&format!("tune {spec} --budget 0.3"))[0].clone();
        let explain = || scratch.run(&format!("cache explain {spec}")).stdout;
        let first = tune();
        let folder = format!("cache/{}", first["topology_hash"].as_str().unwrap());
        let record = format!("{folder}/{}.toml", first["key"].as_str().unwrap());
        assert_eq!(
            [&first["from"], &first["verified"], &first["timer"]],
            [&json!("measured"), &json!(true), &json!("device")]
        );

        scratch.edit(&source, "// y =", "/* edited */\n\n// y =");
        let second = tune();
        assert_eq!(
            [&second["from"], &second["launches"], &second["workgroup_size"]],
            [&json!("cache"), &json!(0), &first["workgroup_size"]]
        );

        scratch.edit(&record, "driver = \"", "driver = \"older ");
        assert!(explain().contains("stale since the driver changed"));
        assert_eq!([&tune()["from"], &tune()["from"]], ["rechecked", "cache"]);

        let elsewhere = "0".repeat(64);
        scratch.edit(&record, first["topology_hash"].as_str().unwrap(), &elsewhere);
        fs::rename(scratch.path(&folder), scratch.path(&format!("cache/{elsewhere}"))).unwrap();
        assert!(explain().contains("another device"));
        assert_eq!(tune()["from"], "measured");

        scratch.edit(&spec, "size = [65536]", "size = [32768]");
        assert!(explain().contains("only for these problems: 65536"));
        assert_eq!(tune()["from"], "measured");

        scratch.edit(&source, "] + y[", "] - y[");
        assert!(explain().contains("source"));
        assert_eq!(tune()["from"], "measured");
    }
}

#[test]
#[ignore = "needs a Vulkan and an OpenCL driver"]
fn every_bundled_kernel_matches_an_independent_result() {
    const SIDE: usize = 64;
    let input: Vec<f32> = (0..SIDE * SIDE).map(|at| (at * 37 % 11) as f32).collect();
    let at = |x: usize, y: usize| input[y.min(SIDE - 1) * SIDE + x.min(SIDE - 1)];
    let kernels: [(_, &dyn Fn(usize, usize) -> f32); 4] = [
        ("saxpy", &|x, y| 3.5 * at(x, y)),
        ("transpose", &|x, y| at(y, x)),
        ("stencil", &|x, y| {
            0.2 * (at(x, y)
                + at(x.max(1) - 1, y)
                + at(x + 1, y)
                + at(x, y.max(1) - 1)
                + at(x, y + 1))
        }),
        ("matmul", &|x, y| (0..SIDE).map(|k| at(k, y) * at(x, k)).sum()),
    ];
    for ((name, right), language) in
        kernels.iter().flat_map(|kernel| [(kernel, "wgsl"), (kernel, "cl")])
    {
        let (scratch, spec) = (Scratch::new(), format!("{name}-{language}.toml"));
        scratch.kernel(name, language);
        scratch.write(
            "in.bin",
            input.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>(),
        );
        scratch.write(
            "out.bin",
            (0..SIDE * SIDE)
                .flat_map(|at| right(at % SIDE, at / SIDE).to_le_bytes())
                .collect::<Vec<_>>(),
        );
        let bundled = fs::read_to_string(scratch.path(&spec))
            .unwrap()
            .replace("len = 1048576", "file = 'in.bin'")
            .replace("len = 65536", "file = 'in.bin'");
        let small = bundled
            .replace("1048576", "4096")
            .replace("1024", "64")
            .replace("256", "64")
            .replace("fill = \"zero\"\n", "");
        let (before, after) = small.rsplit_once("file = 'in.bin'").unwrap();
        scratch.write(&spec, format!("{before}file = 'in.bin'\nexpect = 'out.bin'{after}"));
        let answer = &scratch.json(&format!("tune {spec} --budget 1"))[0];
        assert!(
            statuses(answer)
                .iter()
                .all(|status| status.ends_with("ok") || status.ends_with("untried")),
            "{spec}: {answer}"
        );
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn wrong_and_unbuildable_wgsl_sizes_never_win() {
    let scratch = Scratch::new();
    scratch.write(
        "k.wgsl",
        "@id(7) override WG: u32 = 32; override STEP: f32;
        @group(1) @binding(3) var<storage, read_write> data: array<f32>;
        var<workgroup> scratch: array<f32, WG * WG / 16>;
        @compute @workgroup_size(WG) fn k(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
            scratch[0] = STEP;
            if lane < 64 { data[2 * id.x] += STEP; data[2 * id.x + 1] += STEP; }
        }",
    );
    let spec = "\u{feff}source = 'k.wgsl'\nsize = [8192]\nper_item = 2\ncandidates = [[64], [128], [1024], [65536]]\n[constants]\nSTEP = 1.5\n[[arg]]\ntype = 'f32'\nlen = 8192\nrange = [-1, 1]\n";
    scratch.write("k.toml", spec.replace('\n', "\r\n"));
    assert_eq!(
        statuses(&scratch.json("tune k.toml")[0]),
        ["32 ok", "64 ok", "128 wrong-result", "1024 failed", "65536 failed"]
    );
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_literal_size_is_replaced_and_only_divisors_are_tried() {
    let scratch = Scratch::new();
    scratch.write(
        "k.wgsl",
        "const WG = 1; @group(0) @binding(0) var<storage, read_write> data: array<u32>;
        @compute @workgroup_size(WG) fn k(@builtin(global_invocation_id) id: vec3u) { data[id.x] += 1; }",
    );
    scratch
        .write("k.toml", "source = 'k.wgsl'\nsize = [60000]\n[[arg]]\ntype = 'u32'\nlen = 60000\n");
    let answer = &scratch.json("tune k.toml")[0];
    let is_right = |candidate: &Value| {
        60000 % candidate["size"][0].as_u64().unwrap() == 0 && candidate["status"] == "ok"
    };
    assert!(
        answer["candidates"].as_array().unwrap().iter().all(is_right)
            && answer["workgroup_size"][0] != 1,
        "{answer}"
    );
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn opencl_takes_headers_defines_options_and_local_memory() {
    let scratch = Scratch::new();
    scratch.write("scale.h", "#include <deep.h>\n#define SCALE(x) (FACTOR * (x) + OFFSET + DEEP)");
    scratch.write("more/deep.h", "#pragma once\n#define DEEP 1");

    scratch.write(
        "k.cl",
        "#include \"scale.h\"
        #if WIDTH == 32\n#error too wide\n#endif
        kernel void other() {}
        __kernel __attribute__((reqd_work_group_size(WIDTH, 1, 1)))
        void k(global double *out, constant uchar *in, local int *shared, int2 pair) {
            shared[get_local_id(0)] = pair.y;
            if (WIDTH != 16) out[get_global_id(0)] = SCALE(in[get_global_id(0)]) + shared[get_local_id(0)];
        }",
    );
    let arguments = "arg = [{ type = 'f64', len = 256, fill = 'zero' }, { type = 'u8', len = 256 }, { local_bytes = 128 }, { type = 'i32', values = [1, -2] }]";
    let options = "size_defines = ['WIDTH']\nbuild_options = '-D OFFSET=3 -I more'\nconstants = { FACTOR = 0.5 }";
    scratch.write("k.toml", format!("source = 'k.cl'\nentry = 'k'\nsize = [256]\ndefault = 4\ncandidates = [8, 16, 32]\n{options}\n{arguments}"));
    assert_eq!(
        statuses(&scratch.json("tune k.toml")[0]),
        ["4 ok", "8 ok", "16 wrong-result", "32 failed"]
    );
    scratch.edit("more/deep.h", "1", "2");
    assert_eq!(scratch.json("cache explain k.toml")["hit"], false);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn processes_take_turns_and_an_unwritable_cache_still_answers() {
    let (scratch, spec) = saxpy("wgsl");
    let start = |_| {
        scratch
            .command(&format!("tune {spec} --budget 1 --json"))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let from = |child: std::process::Child| {
        serde_json::from_slice::<Value>(&child.wait_with_output().unwrap().stdout).unwrap()[0]["from"].to_string()
    };
    let mut answers = [0; 3].map(start).map(from);
    answers.sort();
    assert_eq!(answers.concat(), r#""cache""cache""measured""#);
    let unsaved = scratch.run(&format!("tune {spec} --budget 0.3 --cache-dir saxpy.wgsl"));
    assert!(
        unsaved.code == Some(0)
            && unsaved.stdout.contains("best: ")
            && unsaved.stderr.contains("not saved")
    );
}

#[test]
#[ignore = "needs PoCL, as it would hang or reset a real GPU"]
fn a_kernel_that_hangs_or_crashes_ends_in_a_message() {
    for (body, timeout, cause) in
        [("while (data[0] != 12345) {}", 12, "hangs"), ("data[-(1L << 44)] = 1;", 60, "crashed")]
    {
        let scratch = Scratch::new();
        scratch.write("k.cl", format!("kernel void k(volatile global int *data) {{ {body} }}"));
        scratch.write("k.toml", "source = 'k.cl'\nsize = [1]\n[[arg]]\ntype = 'i32'\nlen = 1\n");
        let device = scratch.json("opencl")["platforms"]
            .as_array()
            .unwrap()
            .iter()
            .find(|p| p["name"] == "Portable Computing Language")
            .unwrap()["devices"][0]["device_id"]
            .clone();
        scratch.refuses(
            &format!("tune k.toml --timeout {timeout} --device {device}"),
            &["k.toml", cause],
        );
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn integers_in_a_struct_compare_exactly_and_overrides_are_checked() {
    let scratch = Scratch::new();
    scratch.write(
        "k.wgsl",
        "override HALF: u32; override WG: u32 = 2 * HALF; struct Pair { a: f32, b: u32 }
        @group(0) @binding(0) var<storage, read_write> pairs: array<Pair>;
        @compute @workgroup_size(WG) fn k(@builtin(global_invocation_id) id: vec3u) { pairs[id.x].b = WG; }",
    );
    scratch.write("k.toml", "source = 'k.wgsl'\nsize = [256]\ncandidates = [64]\nconstants = { HALF = 8.5 }\n[[arg]]\ntype = 'f32'\nlen = 512\n");
    scratch.refuses("tune k.toml", &["`HALF`", "8.5"]);
    scratch.edit("k.toml", "8.5", "8");
    assert_eq!(statuses(&scratch.json("tune k.toml")[0]), ["16 ok", "64 wrong-result"]);
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn with_no_default_a_first_candidate_that_does_not_build_ends_nothing() {
    let scratch = Scratch::new();
    scratch.write("k.cl", "#if SIZE == 2\n#error\n#endif\nkernel void k(global uchar *out) { out[get_global_id(0)] = 7; }");
    scratch.write("sevens.bin", [7; 4]);
    let argument = "[[arg]]\ntype = 'u8'\nlen = 4\nexpect = 'sevens.bin'";
    scratch.write(
        "k.toml",
        format!(
            "source = 'k.cl'\nsize = [4]\nsize_defines = ['SIZE']\ncandidates = [2, 4]\n{argument}"
        ),
    );
    assert_eq!(statuses(&scratch.json("tune k.toml")[0]), ["2 failed", "4 ok"]);
}

#[test]
#[ignore = "needs a Vulkan and an OpenCL driver"]
fn specs_in_both_languages_are_answered_in_order() {
    let (scratch, _) = saxpy("wgsl");
    scratch.kernel("saxpy", "cl");
    let ran =
        scratch.run("tune --json --budget 0.1 -- saxpy-wgsl.toml saxpy-cl.toml saxpy-wgsl.toml");
    let answers: Vec<Value> = serde_json::from_str(&ran.stdout).unwrap();
    let rows: Vec<_> = answers
        .iter()
        .map(|answer| {
            [answer["spec"].as_str().unwrap(), answer["from"].as_str().unwrap()].join(" ")
        })
        .collect();
    assert_eq!(
        rows,
        ["saxpy-wgsl.toml measured", "saxpy-cl.toml measured", "saxpy-wgsl.toml cache"]
    );
}
