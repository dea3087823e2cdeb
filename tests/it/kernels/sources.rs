//! Sources in several files, and with any suffix.

use crate::support::Scratch;

const LAUNCH: &str = "size = [64]\nworkgroup = [8]\narg = [{ type = 'f32', len = 64 }]";
const SHADER: &str = "@group(0) @binding(0) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(8) fn main(@builtin(global_invocation_id) id: vec3u) {
    y[id.x] = twice(y[id.x]);
}";
const KERNEL: &str = "kernel void k(global float *y) {
    size_t i = get_global_id(0);
    y[i] = twice(y[i]);
}";

fn joined(keys: &str, files: [(&str, &str); 2]) -> Scratch {
    let scratch = Scratch::new();
    let [first, second] = files.map(|(name, _)| name);
    scratch.write("k.toml", format!("source = ['{first}', '{second}']\n{keys}\n{LAUNCH}"));
    files.iter().for_each(|(name, text)| scratch.write(name, text));
    scratch
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_shader_in_two_files_is_tuned_and_its_errors_name_the_file_and_its_own_line() {
    let common = "\nfn twice(x: f32) -> f32 { return 2 * x; } // no line break follows";
    let scratch = joined("", [("lib/common.wgsl", common), ("k.wgsl", SHADER)]);
    scratch.edit("k.wgsl", "twice", "thrice");
    scratch.refuses("tune k.toml", &["k.wgsl: line 3, column 15", "thrice"]);
    scratch.edit("k.wgsl", "thrice", "twice");
    scratch.edit("lib/common.wgsl", "2 * x", "2 * z");
    scratch.refuses("tune k.toml", &["lib/common.wgsl: line 2, column 38"]);

    scratch.edit("lib/common.wgsl", "2 * z", "2 * x");
    assert_eq!(scratch.json("tune k.toml")[0]["verified"], true);
    scratch.edit("lib/common.wgsl", "2 * x", "x + x");
    assert_eq!(scratch.json("tune k.toml")[0]["from"], "measured");
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn language_says_what_the_suffixes_do_not_and_each_file_finds_its_own_headers() {
    let files = [("lib/common.opencl", "#include \"twice.h\""), ("k.opencl", KERNEL)];
    joined("", files).refuses("tune k.toml", &["`language`", "`preprocess`", "`command`"]);
    joined("language = 'hip'", files).refuses("tune k.toml", &["\"opencl\"", "`command`"]);

    let scratch = joined("language = 'opencl'", files);
    scratch.write("lib/twice.h", "float thrice(float x) { return 3 * x; }");
    scratch.refuses("tune k.toml", &["k.opencl:3:", "twice"]);
    scratch.write("lib/twice.h", "float twice(float x) { return 2 * x; }");
    assert_eq!(scratch.json("tune k.toml")[0]["verified"], true);
    assert_eq!(scratch.json("tune k.toml")[0]["from"], "cache");
    scratch.edit("lib/twice.h", "2 * x", "x + x");
    assert_eq!(scratch.json("tune k.toml")[0]["from"], "measured");
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn one_build_error_is_listed_once() {
    let source = "kernel void k(global float *y) {\n#if T > 1\nfloat T;\n#endif\ny[get_global_id(0)] *= 2; }";
    let scratch =
        Scratch::with_spec("cl", source, &format!("params = {{ T = [1, 2, 4, 16] }}\n{LAUNCH}"));
    let text = scratch.run("tune k.toml").stdout;
    assert_eq!(text.matches("k.cl:3:7").count(), 1, "{text}");
    assert!(text.contains("3 failed"), "{text}");
}
