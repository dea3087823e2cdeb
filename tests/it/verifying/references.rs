//! Right results that prove nothing, or that nobody vouched for.

use serde_json::json;

use super::{TUNE, modes, tune};
use crate::support::{Scratch, notes_of};

/// A kernel that makes this statement of `y[i]`.
fn doing(statement: &str) -> Scratch {
    let source = format!(
        "kernel void k(global float *y) {{ size_t i = get_global_id(0) + MODE; {statement}; }}"
    );
    Scratch::with_spec("cl", &source, &modes(1, "{ type = 'f32', len = 1024, range = [1, 2] }"))
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_result_that_proves_nothing_is_refused_with_its_remedy() {
    for (statement, words) in [
        ("if (y[i] > 5) y[i] = 0", ["leaves every buffer unchanged", "check the order"]),
        ("y[i] = sqrt(-y[i])", ["NaN or infinite", "`range`"]),
        ("y[i] += 1e-6f", ["within tolerance of the initial contents", "`rtol`"]),
    ] {
        let scratch = doing(statement);
        scratch.refuses(TUNE, &words);
        scratch.edit("k.toml", "size =", "verify = false\nsize =");
        assert_eq!(tune(&scratch)["verified"], false);
    }
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn inputs_that_never_reach_the_result_are_pointed_out() {
    let with_body = |body: &str| {
        let source = format!(
            "#define FLOAT float
            typedef FLOAT real;
            kernel void k(global const real *x, global real *y, global real *z) {{
                size_t i = get_global_id(0) + MODE; {body}
            }}"
        );
        Scratch::with_spec("cl", &source, &modes(1, &["{ type = 'f32', len = 1024 }"; 3].join(",")))
    };
    with_body("y[i] = 0 * x[i];").refuses(TUNE, &["every right result is 0"]);
    with_body("y[i] = sqrt(x[i] - 2);").refuses(TUNE, &["NaN or infinite"]);
    let answer = tune(&with_body("if (x[i] > 1e7f) y[i] = 1; z[i] = x[i];"));
    assert!(notes_of(&answer).contains("argument 2: the kernel has code that writes it"));
    assert_eq!(tune(&doing("y[i] = 0"))["verified"], true, "clearing is a result");
}

/// It is right only in workgroups of 64, and leaves other partial sums at each other size.
fn partial_sums(default: &str) -> Scratch {
    let source = "kernel void k(global const int *x, global int *sums) {
        atomic_add(&sums[get_group_id(0)], x[get_global_id(0)]);
    }";
    let keys = format!(
        "size = [1024]\ncandidates = [16, 32, 64, 128]\n{default}
        arg = [{{ type = 'i32', len = 1024 }}, {{ type = 'i32', len = 1024, fill = 'zero' }}]"
    );
    Scratch::with_spec("cl", source, &keys)
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn the_drivers_choice_is_no_standard_if_most_sizes_disagree() {
    partial_sums("").refuses(TUNE, &["the right result is unknown", "set `default`"]);
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_declared_default_that_stands_alone_stays_and_is_not_verified() {
    let scratch = partial_sums("default = [64]");
    let answer = tune(&scratch);
    assert_eq!(
        (&answer["workgroup_size"], &answer["verified"]),
        (&json!([64, 1, 1]), &json!(false))
    );
    assert!(notes_of(&answer).contains("the output may depend on the size"));
    assert_eq!(tune(&scratch)["from"], "cache");
    assert_eq!(scratch.json("bench k.toml --time 0.01")[0]["extra"]["verified"], false);
    assert!(scratch.run(&format!("{TUNE} --force")).stderr.contains("`scratch = true`"));
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_refuted_record_is_neither_exported_nor_imported_again() {
    let scratch = doing("y[i] = sqrt(y[i])");
    tune(&scratch);
    scratch.write("tuned.toml", scratch.run("cache export").stdout);

    scratch.edit("k.toml", "range = [1, 2]", "range = [1, 2], atol = 5");
    scratch.run(TUNE);
    // The record was verified with a tolerance that did prove something, so it stands.
    assert_eq!(scratch.json("cache list").as_array().unwrap().len(), 1);

    scratch.write("y.bin", [0; 4096]);
    scratch.edit("k.toml", "atol = 5", "expect = 'y.bin'");
    let stderr = scratch.run(TUNE).stderr;
    assert!(stderr.contains("fails `expect`") && stderr.contains("is refuted"), "{stderr}");
    assert_eq!(scratch.json("cache import tuned.toml")["written"], 0);
    assert!(!scratch.run("cache export").stdout.contains("[[record]]"));
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn the_sources_own_size_is_the_default_or_else_the_tuning_stops() {
    let source = "@group(0) @binding(0) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size(64) fn k(@builtin(global_invocation_id) id: vec3u) {
            if id.x < arrayLength(&y) { y[id.x] *= 2.0; }
        }";
    let keys = "size = [1000]\ncandidates = [8]\narg = [{ type = 'f32', len = 1000 }]";
    let scratch = Scratch::with_spec("wgsl", source, keys);
    scratch.refuses(TUNE, &["own workgroup size 64", "`guarded = true`"]);
    scratch.edit("k.toml", "size =", "guarded = true\nsize =");
    assert_eq!(tune(&scratch)["trials"][0]["workgroup_size"], json!([64, 1, 1]));
}
