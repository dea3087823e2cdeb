//! A bad spec gives one message that names the file and the cause, exit 2, and no record.

use crate::support::Scratch;

/// Each case edits one file of the bundled saxpy.
fn check(language: &str, cases: &[(&str, &str, &str, &[&str])]) {
    for (extension, from, to, words) in cases {
        let (scratch, spec) = (Scratch::new(), format!("saxpy-{language}.toml"));
        scratch.kernel("saxpy", language);
        scratch.write("short.bin", [0; 6]);
        scratch.write("zeros.bin", vec![0; 4 << 20]);
        scratch.edit(
            &if *extension == "toml" { spec.clone() } else { format!("saxpy.{language}") },
            from,
            to,
        );
        scratch.refuses(&format!("tune {spec}"), &[&[spec.as_str()], *words].concat());
    }
}

#[test]
fn a_malformed_spec() {
    Scratch::bare().refuses("tune absent.toml", &["absent.toml"]);
    check(
        "wgsl",
        &[
            ("toml", "guarded = true", "guarded = ", &["line 3, column"]),
            ("toml", "guarded", "gaurded", &["line 3", "`gaurded`; did you mean `guarded`?"]),
            ("toml", "len =", "length =", &["line 7", "`length`, expected one of"]),
            ("toml", "saxpy.wgsl", "absent.wgsl", &["absent.wgsl"]),
            ("toml", "saxpy.wgsl", "saxpy.hlsl", &[".wgsl, .cl or .cu"]),
            ("toml", "[1048576]", "[0]", &["line 2", "`size`"]),
            ("toml", "[1048576]", "[1, 2, 3, 4]", &["`size`"]),
            ("toml", "guarded = true", "candidates = [[-32]]", &["`candidates`"]),
            ("toml", "guarded = true", "size_defines = ['X']", &["OpenCL only"]),
            ("toml", "\"f32\"", "\"f33\"", &["`f33`"]),
            ("toml", "len = 1048576", "len = 4\nvalue = 1", &["argument 1", "one of"]),
            ("toml", "len = 1048576", "len = 4\nfile = 'short.bin'", &["short.bin", "6 bytes"]),
            ("toml", "len = 1048576", "len = 4\nrange = [1, 1]", &["`range`"]),
            ("toml", "len = 1048576", "len = 4\nrtol = nan", &["`rtol`"]),
        ],
    );
}

const TWO_KERNELS: &str = "kernel void fast(global float *y, float w) { y[0] = w; }
kernel void naive(global float *y, float w) { y[0] = w; }";

#[test]
fn a_kernel_in_place_of_a_spec() {
    let scratch = Scratch::bare();
    scratch.write("k.cl", TWO_KERNELS);
    scratch.refuses("tune k.cl", &["k.cl: it is a kernel, but a spec is wanted"]);
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_misspelt_reference_is_named_and_a_missing_argument_is_told_once() {
    let keys = "size = [1]\nargs = { y = { len = 1 } }\n[reference]\nentry = 'niave'";
    let scratch = Scratch::with_spec("cl", TWO_KERNELS, keys);
    scratch
        .refuses("tune k.toml", &["line 4", "[reference], `niave`, was not found", "fast, naive"]);

    scratch.edit("k.toml", "niave", "naive");
    let errors = scratch.run("tune k.toml").stderr;
    assert_eq!(errors.matches("`args` lacks `w`").count(), 1, "{errors}");
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn wgsl_that_is_wrong_or_does_not_fit() {
    check(
        "wgsl",
        &[
            ("wgsl", "params.a *", "params.a * *", &["saxpy.wgsl", "line 17, column"]),
            ("wgsl", "params.a *", "params.n *", &["saxpy.wgsl", "line 17, column"]),
            (
                "wgsl",
                "(WG)\nfn main(",
                "(64)\nfn main(@builtin(workgroup_id) w: vec3u, ",
                &["builtin", "override WG: u32 = 64;"],
            ),
            (
                "toml",
                "# x\ntype = \"f32\"",
                "\ntype = \"u32\"",
                &["argument 1", "`x`", "holds f32"],
            ),
            ("toml", "[2.5, 1048576]", "[2.5]", &["argument 3", "too few"]),
            ("toml", "[2.5, 1048576]", "[2.5, 0.5]", &["argument 3", "0.5"]),
            (
                "toml",
                "[[arg]] # x\ntype = \"f32\"\nlen = 1048576",
                "",
                &["2 [[arg]]", "3 bindings"],
            ),
            ("toml", "len = 1048576", "len = 1099511627776", &["argument 1", "memory"]),
            ("toml", "guarded = true", "entry = 'absent'", &["`absent`", "main"]),
            ("toml", "guarded = true", "default = [65536]", &["65536", "limits"]),
            (
                "wgsl",
                "override WG: u32 = 64;",
                "override WG: u32;",
                &["argument 2", "`default` or `expect`"],
            ),
            ("toml", "guarded = true", "constants = { ABSENT = 1 }", &["`ABSENT`"]),
            ("toml", "# y\n", "\nexpect = 'zeros.bin'\n", &["fails `expect`", "argument 2"]),
        ],
    );
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn opencl_that_is_wrong_or_does_not_fit() {
    check(
        "cl",
        &[
            ("cl", "kernel void", "#include <absent.h>\nkernel void", &["saxpy.cl:3:", "absent.h"]),
            ("cl", "a * x", "b * x", &["saxpy.cl:6:", "'b'"]),
            ("toml", "# a\ntype = \"f32\"", "\ntype = \"f64\"", &["argument 3", "`float a`"]),
            ("toml", "value = 2.5", "len = 4", &["argument 3", "`value`"]),
            ("toml", "len = 1048576", "len = 1099511627776", &["memory"]),
            (
                "toml",
                "guarded = true",
                "candidates = [1048576]",
                &["every configuration failed", "limits"],
            ),
            ("toml", "guarded = true", "size_defines = ['X']", &["`default` or `expect`"]),
        ],
    );
}
