//! Reading specs, which needs no driver.

use tuner_spec::tuner::ErrorKind;
use tuner_spec::{Outline, Spec};

const KERNEL: &str = "kernel void k(global int *y) { y[get_global_id(0)] = TILE; }";
const SHADER: &str = "const TILE = 1; @compute @workgroup_size(1) fn f() { const INNER = 2; }";
const SPEC: &str = r#"source = "k.cl"
size = ["n"]
workgroup = ["WG"]
restrictions = ["WG >= TILE"]

[problem]
n = 64

[params]
WG = [8, 16]
TILE = [2, 4]

[[arg]]
name = "y"
type = "i32"
len = "n"
"#;

fn parse(text: &str) -> Result<Spec, tuner_spec::tuner::Error> {
    let guarding = format!("#ifndef TILE\n#define TILE 4\n#endif\n{KERNEL}");
    let sources = [("k.cl", KERNEL), ("k.wgsl", SHADER), ("guarding.cl", &guarding)];
    Spec::parse(text, "k.toml", &sources)
}

fn edited(from: &str, to: &str) -> String {
    assert!(SPEC.contains(from), "{from}");
    SPEC.replacen(from, to, 1)
}

#[test]
fn parameters_keep_their_written_order_however_the_file_was_saved() {
    for text in [
        SPEC.into(),
        format!("\u{feff}{}", SPEC.replace('\n', "\r\n")),
        edited("k.cl", "guarding.cl"),
    ] {
        let spec = parse(&text).unwrap();
        let grid = spec.space().enumerate(&[]).unwrap();
        assert_eq!(
            (grid.len(), grid.configuration(1).to_string()),
            (4, "TILE=4 WG=8 (8×1×1)".into())
        );
    }
}

#[test]
fn a_mistake_names_the_file_the_line_and_the_cause() {
    let cases = [
        (
            "WG >= TILE",
            "WG >= TIEL",
            "line 4, column 17: restriction 1 (`WG >= TIEL`): unknown name `TIEL`",
        ),
        ("[\"n\"]", "[\"n / 5\"]", "line 2, column 8: `size` (`n / 5`): it must be a whole number"),
        ("[\"n\"]", "[\"n // 0\"]", "line 2, column 8: `size` (`n // 0`): division by zero"),
        (
            "len = \"n\"",
            "value = \"TILE\"\nexpect = 'y.bin'",
            "line 13, column 1: argument 1: its values differ between configurations, so it takes no `expect`",
        ),
        ("len = \"n\"", "len = 1.5", "line 13, column 1: argument 1: `len` must be a whole number"),
        (
            "n = 64",
            "n = [64, 128]",
            "line 7, column 5: `n` has several values, so read this spec as a `Sweep`",
        ),
        ("[2, 4]", "[]", "line 11, column 8: `TILE`: it has no values"),
        ("[2, 4]", "[[2]]", "line 11, column 8: `TILE` must list integers"),
        (
            "[2, 4]",
            "[2]\nIDLE = [1]",
            "line 12, column 8: the parameter `IDLE`: k.cl does not mention it",
        ),
        (
            "[problem]",
            "default = { TILE = 3 }\n[problem]",
            "line 6, column 11: `default`: TILE=3 is not among its values, 2, 4",
        ),
        (
            "[problem]",
            "candidates = [8]\n[problem]",
            "line 6, column 14: `workgroup` sets the size",
        ),
        ("[problem]", "groups = [8]\n[problem]", "line 6, column 10: `groups`: give either"),
        (
            "[problem]",
            "flops = -1\n[problem]",
            "line 6, column 9: `flops` must be a number above 0",
        ),
        ("[problem]", "constants = { TILE = 1 }\n[problem]", "line 6, column 22: `TILE` is both"),
        ("[problem]", "[reference]\n[problem]", "line 6, column 1: [reference] needs an `entry`"),
        (
            "[problem]",
            "[reference]\nentry = 'r'\nargs = ['x']\n[problem]",
            "line 8, column 8: no argument has the `name` `x`",
        ),
        (
            "[problem]",
            "[reference]\nentry = 'r'\nworkgroup = 5\n[problem]",
            "line 6, column 1: the reference's workgroup 5×1×1 does not divide",
        ),
        (
            "[problem]",
            "[reference]\nsource = 'k.wgsl'\n[problem]",
            "line 7, column 10: the reference must be in the kernel's language",
        ),
        ("source = \"k.cl\"\n", "", "it has no `source`"),
    ];
    for (from, to, start) in cases {
        let message = parse(&edited(from, to)).unwrap_err().to_string();
        assert!(message.starts_with(&format!("k.toml: {start}")), "{message}");
    }
}

#[test]
fn a_const_inside_a_function_is_not_passed_over_in_silence() {
    let text = edited("k.cl", "k.wgsl").replace("WG", "INNER");
    let error = parse(&text).unwrap_err();
    assert!(
        error.to_string().contains("`INNER`: k.wgsl: line 1, column 60: this `const`"),
        "{error}"
    );
    assert_eq!(error.kind(), ErrorKind::Input);
}

#[test]
fn an_outline_needs_no_source_and_works_out_the_amount_of_work() {
    let text = "flops = '2 * n * SCALE'\nbytes = 16\n[problem]\nn = 5\n[params]\nT = [3]\n\
                [constants]\nSCALE = { expr = 'T * HALF' }\nHALF = 0.5\nn = { expr = 'n' }";
    let outline = Outline::parse(text, "k.toml").unwrap();
    let only = outline.space().enumerate(&[]).unwrap().configuration(0);
    assert_eq!((outline.flops(&only), outline.bytes(&only)), (Some(15.0), Some(16.0)));
}

#[test]
fn the_bundled_specs_have_the_spaces_that_the_manual_states() {
    for (file, count) in [("gemm-cl.toml", 4384), ("gemm-wgsl.toml", 651)] {
        let spec = Spec::load(format!("{}/kernels/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        assert_eq!(spec.space().enumerate(&[]).unwrap().len(), count);
    }
}
