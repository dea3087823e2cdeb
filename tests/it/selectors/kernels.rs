//! The macros, overrides and consts that a selector says a kernel needs.

use super::{python, tune};
use crate::support::Scratch;

/// The `defines`, `consts` and `options` at n = 100.
fn settings(extension: &str, source: &str, keys: &str, times: &str) -> String {
    let scratch = Scratch::with_spec(
        extension,
        source,
        &format!("size = ['n']\nguarded = true\nproblem.n = [64, 256]\n{keys}"),
    );
    scratch.write("k.csv", times);
    tune(&scratch, "k.toml", "H100");
    scratch.json("ship k.toml --output tuned.py");
    python(&scratch, "c = tuned.k('H100', {'n': 100})\nprint(c.defines, c.consts, c.options)")
        .trim()
        .into()
}

#[test]
#[ignore = "needs Python"]
fn a_shader_gets_only_its_own_overrides_by_the_keys_of_a_pipeline() {
    let shader =
        "const DEPTH = 1; @id(7) override FAST: bool; override N: u32; override WG: i32 = 8;
        fn other() { const ROWS2 = 1; }
        @compute @workgroup_size(u32(WG), 1) fn main() { _ = f32(DEPTH) + f32(FAST) + f32(N); }";
    let keys = "params = { DEPTH = [2], FAST = [true], ROWS = [4] }\nper_item = ['ROWS']
        constants.N.expr = 'n // 3'\ncandidates = [32]\ndefault = [32]";
    assert_eq!(
        settings(
            "wgsl",
            shader,
            keys,
            "DEPTH,FAST,ROWS,wg_x,wg_y,wg_z,time_ms,status\n2,true,4,32,1,1,1,ok\n"
        ),
        "{'7': 1, 'N': 33, 'WG': 32} {'DEPTH': 2}"
    );
}

#[test]
#[ignore = "needs Python"]
fn a_kernel_in_c_gets_every_macro_that_its_tuning_defined() {
    let source = "__global__ void a() { T x = grid_size_x + WG + HALF; } __global__ void b() {}";
    let keys = "entry = ['a', 'b']\nparams.block_size_x = [32]\nworkgroup = ['block_size_x']\nsize_defines = ['WG']
        constants = { T = 'unsigned int', HALF.expr = 'n / 2' }\nbuild_options = '--use_fast_math'";
    assert_eq!(
        settings("cu", source, keys, "entry,block_size_x,time_ms,status\na,32,1,ok\nb,32,2,ok\n"),
        "{'block_size_x': 32, 'HALF': 50.0, 'T': 'unsigned int', 'WG': 32, 'grid_size_x': 4} {} --use_fast_math"
    );
}
