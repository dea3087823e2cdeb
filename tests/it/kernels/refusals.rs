//! All that stops a spec is told at once, the deepest cause first.

use serde_json::Value;

use crate::support::Scratch;

/// Expects one error that numbers each of `causes`, in that order.
#[track_caller]
fn tells(scratch: &Scratch, causes: &[&str]) {
    let ran = scratch.run("tune k.toml --json");
    assert_eq!(ran.code, Some(2), "{}", ran.stderr);
    let answers: Value = serde_json::from_str(&ran.stdout).unwrap();
    let error = answers[0]["error"].as_str().unwrap();
    assert!(ran.stderr.contains(error), "{}", ran.stderr);
    assert!(error.contains(&format!("it has {} problems", causes.len())), "{error}");
    let mut rest = error;
    for (number, cause) in (1..).zip(causes) {
        rest = rest.split_once(&format!(" ({number}) ")).unwrap().1;
        let own = rest.split(&format!(" ({}) ", number + 1)).next().unwrap();
        assert!(own.contains(cause), "{cause}: {error}");
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn what_cannot_be_bound_comes_before_what_an_edit_would_mend() {
    let source = "@group(0) @binding(0) var depths: texture_depth_2d;
        @group(0) @binding(1) var<storage, read_write> y: array<f32>;
        var<workgroup> tile: array<f32, 64>;
        @compute @workgroup_size(64) fn k(@builtin(local_invocation_index) at: u32) {
            tile[at] = textureLoad(depths, vec2(at), 0);
            y[at] = tile[at];
        }";
    let keys = "size = [64]\nconstants = { ABSENT = 1 }\nparams = { IDLE = [1, 2] }
        arg = [{ texture = 'r32float', extent = [8, 8] }, { type = 'i32', len = 64 }]";
    let causes =
        ["a depth texture", "the binding holds f32", "declare `override", "`ABSENT`", "`IDLE`"];
    tells(&Scratch::with_spec("wgsl", source, keys), &causes);
}

#[test]
fn every_fault_of_the_spec_itself_follows_the_preprocessors_lines() {
    let source =
        "// #import in a comment is none\n#import bevy_render::view::View\n#ifdef HDR\n#endif\n";
    let keys = "size = [64]\narg = [{ len = 4 }, { type = 'f32', len = 'm' }]
        step = [{ entry = 'a', args = ['absent'] }]";
    let causes = [
        "line 2, column 1: `#import bevy_render::view::View` is for a preprocessor",
        "`absent`",
        "argument 1: it needs a `type`",
        "unknown name `m`",
    ];
    tells(&Scratch::with_spec("wgsl", source, keys), &causes);
    let wesl = Scratch::with_spec("wgsl", "import package::colors::tint;", "size = [1]");
    wesl.refuses("tune k.toml", &["line 1", "is for a preprocessor"]);
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn every_argument_that_does_not_match_is_named() {
    let keys = "size = [1]\narg = [{ type = 'i32', len = 1 }, { type = 'u32', len = 1 }]";
    let scratch =
        Scratch::with_spec("cl", "kernel void k(global float *y, uint n) { *y = n; }", keys);
    scratch.refuses("tune k.toml", &["argument 1 does not match", "argument 2 does not match"]);
}

#[test]
fn a_key_that_slipped_under_the_problem_is_not_taken_for_a_figure() {
    let keys = "size = ['groups']\n[problem]\ngroups = 64\nrestrictions = ['wg_x > 8']";
    let spec = format!("source = 'k.cl'\n{keys}");
    let error = tuner_spec::Spec::parse(&spec, "k.toml", &[("k.cl", "")]).unwrap_err();
    assert!(error.to_string().starts_with("k.toml: line 5, column 16: `restrictions` is under"));
}

#[test]
fn an_override_with_the_name_of_a_figure_is_pointed_out() {
    let notes = |constants: &str| {
        let spec = format!("source = 'k.wgsl'\nsize = ['n']\nproblem = {{ n = 64 }}\n{constants}");
        let spec = tuner_spec::Spec::parse(&spec, "k.toml", &[("k.wgsl", "override N = 4;")]);
        spec.unwrap().notes()
    };
    assert!(notes("")[0].contains("`N = { expr = \"n\" }`"));
    assert!(notes("constants = { N = { expr = 'n' } }").is_empty());
}
