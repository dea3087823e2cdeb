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

#[test]
fn a_shader_whose_size_only_the_tuner_can_set_is_refused() {
    let searched = "candidates = [32]\ndefault = [32]";
    for (size, keys, is_shipped) in [
        ("64", searched, false),
        ("SIDE", searched, false),
        ("64", "workgroup = ['32 * T']", false),
        ("SIDE", "workgroup = ['32 * T']", false),
        ("64", "workgroup = [32]", false),
        ("64", "workgroup = [64]", true),
        ("WIDE, 1", "workgroup = ['32 * T']", true),
    ] {
        let shader = format!(
            "const T = 1; const SIDE = 64; const WIDE = 32 * T; @compute @workgroup_size({size}) fn main() {{ _ = T; }}"
        );
        let scratch =
            Scratch::with_spec("wgsl", &shader, &format!("size = [256]\nparams.T = [1]\n{keys}"));
        let size_columns = if keys == searched { ["wg_x,wg_y,wg_z,", "32,1,1,"] } else { ["", ""] };
        scratch.write("k.csv", format!("{}T,time_ms\n{}1,1\n", size_columns[0], size_columns[1]));
        tune(&scratch, "k.toml", "H100");
        let ran = scratch.run("ship k.toml --output tuned.js");
        assert_eq!(ran.code == Some(0), is_shipped, "{size}, {keys}: {}", ran.stderr);
        assert_eq!(ran.stderr.contains("make that size an `override`"), !is_shipped);
    }
}
