//! Arguments by the kernel's own names, with its own types.

use crate::support::{Scratch, statuses_by};

const SHADER: &str = "struct Scale { factor: f32, n: u32 }
@group(1) @binding(0) var<uniform> a: Scale;
@group(0) @binding(3) var<storage, read_write> y: array<vec2f>;
@group(0) @binding(1) var<storage> x: array<i32>;
@group(0) @binding(2) var<storage> unused: array<u32>;
override WG: u32;
@compute @workgroup_size(WG) fn main(@builtin(global_invocation_id) id: vec3u) {
    y[id.x] = vec2f(a.factor * f32(x[id.x]), f32(a.n));
}";
const KERNEL: &str = "#if WIDE\ntypedef double real;\n#else\ntypedef float real;\n#endif
typedef struct { float first, second; } Pair;
kernel void k(global Pair *y, real a, global const int *x, ulong n) {
    size_t i = get_global_id(0);
    y[i] = (Pair){ a * x[i], n };
}
kernel void reordered(ulong n, global const int *x, global Pair *y, real a) { k(y, a, x, n); }";
const SPACE: &str = "size = [4]\nworkgroup = ['WG']\nparams = { WG = [1, 2] }";
const X_AND_Y: &str = "x = { len = 4, fill = -2 }, y = { len = 8, expect = 'y.bin' }";

/// It expects what either kernel makes of `x`, with a factor of 1.5 and an `n` of 7.
fn with_spec(extension: &str, source: &str, keys: &str) -> Scratch {
    let scratch = Scratch::with_spec(extension, source, &format!("{SPACE}\n{keys}"));
    scratch.write("y.bin", [-3f32, 7.].map(f32::to_le_bytes).concat().repeat(4));
    scratch
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_shaders_bindings_are_found_by_name_in_any_order() {
    let a = "a = { values = [1.5, 7] }";
    let scratch = with_spec("wgsl", SHADER, &format!("args = {{ {X_AND_Y}, {a} }}"));
    let answer = scratch.json("tune k.toml")[0].take();
    assert_eq!(statuses_by(&answer, "WG"), ["1 ok", "2 ok"]);

    scratch.edit("k.toml", &format!("{X_AND_Y}, {a}"), &format!("{a}, {X_AND_Y}"));
    assert_eq!(scratch.json("tune k.toml")[0]["from"], "cache");
    scratch.json("ship k.toml --output tuned.toml");
    let gpu = answer["device"].as_str().unwrap();
    let mut choose = scratch.command("choose k.toml --json --bundle tuned.toml --gpu");
    let chosen = choose.arg(gpu).env("VK_ICD_FILENAMES", "none").output().unwrap();
    let chosen: serde_json::Value = serde_json::from_slice(&chosen.stdout).unwrap();
    assert_ne!(chosen[0]["origin"], "default", "{chosen:#}");
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn the_compiler_says_what_a_typedef_stands_for_and_each_variant_has_its_own_order() {
    for wide in [0, 1] {
        let keys = format!(
            "entry = ['k', 'reordered']\nconstants = {{ WIDE = {wide} }}
            args = {{ {X_AND_Y}, n = {{ value = 7 }}, a = {{ value = 1.5 }} }}"
        );
        let answer = with_spec("cl", KERNEL, &keys).json("tune k.toml")[0].take();
        assert_eq!(statuses_by(&answer, "WG"), ["1 ok", "1 ok", "2 ok", "2 ok"]);
    }
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn each_step_and_the_reference_take_the_names_that_they_have() {
    let source = "kernel void halve(global float *t, global const float *x) {
            t[get_global_id(0)] = x[get_global_id(0)] / 2;
        }
        kernel void negate(global const float *from, global float *to) {
            to[get_global_id(0)] = -from[get_global_id(0)];
        }
        kernel void plain(float by, global const float *x, global float *y) {
            y[get_global_id(0)] = by * x[get_global_id(0)];
        }";
    let keys = "step = [{ entry = 'halve' }, { entry = 'negate', args = ['t', 'y'] }]
        reference = { entry = 'plain' }
        [args.t]\nlen = 4\nscratch = true\n[args.x]\nlen = 4\n[args.y]\nlen = 4\n[args.by]\nvalue = -0.5";
    let answer = with_spec("cl", source, keys).json("tune k.toml")[0].take();
    assert_eq!(statuses_by(&answer, "WG"), ["1 ok", "2 ok"]);
}

#[test]
#[ignore = "needs Vulkan and OpenCL drivers"]
fn errors_call_an_argument_by_its_name_and_list_the_kernels_own() {
    let shader = |args: &str| with_spec("wgsl", SHADER, &format!("args = {{ {X_AND_Y}, {args} }}"));
    shader("b = { value = 1 }").refuses(
        "tune k.toml",
        &["`args` has `b`", "`args` lacks `a`", "`main` takes `x`, `y`, `a`"],
    );
    shader("a = { len = 2 }")
        .refuses("tune k.toml", &["line 5", "argument `a`: it needs a `type`"]);
    shader("a = { values = [2, 7] }").refuses("tune k.toml", &["argument `y`", "not -3"]);

    let kernel = |args: &str| {
        with_spec(
            "cl",
            KERNEL,
            &format!("entry = 'k'\nargs = {{ {X_AND_Y}, a = {{ value = 1 }}, {args} }}"),
        )
    };
    kernel("n = { value = 7 }, m = { value = 7 }")
        .refuses("tune k.toml", &["`args` has `m`", "`k` takes `y`, `a`, `x`, `n`"]);
    kernel("n = { value = -7 }")
        .refuses("tune k.toml", &["argument `n`", "does not fit the type u64"]);
    kernel("n = { type = 'f64', value = 7 }")
        .refuses("tune k.toml", &["argument `n`: its type is f64"]);
    kernel("n = { name = 'n', value = 7 }").refuses("tune k.toml", &["takes no `name`"]);
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn numbers_of_another_type_are_refused_behind_a_typedef_too() {
    let keys = "entry = 'k'\nconstants = { WIDE = 0 }
        args = { x = { len = 4 }, y = { len = 8, type = 'f64' }, n = { value = 7 }, a = { value = 1 } }";
    let scratch = with_spec("cl", KERNEL, keys);
    scratch.refuses("tune k.toml", &["argument `y`: its type is f64, but the kernel takes f32"]);
    scratch.edit("k.toml", ", type = 'f64'", "");
    scratch.edit("k.toml", "value = 1 ", "value = 1, type = 'i32' ");
    scratch.refuses("tune k.toml", &["argument `a`: its type is i32, but the kernel takes f32"]);
}
