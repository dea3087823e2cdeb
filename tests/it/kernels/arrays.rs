//! Half precision, and data from NumPy's files.

use std::fs;

use workspace_tests::in_repository;

use crate::support::Scratch;

/// A kernel that doubles eight floats, into halves and into bf16.
fn doubling(input: &str) -> Scratch {
    let source = "kernel void k(global const float *x, global half *halves, global ushort *bits) {
        size_t i = get_global_id(0);
        vstore_half(2 * x[i], i, halves);
        bits[i] = as_uint(2 * x[i]) >> 16;
    }";
    let keys = format!(
        "size = [8]\nworkgroup = [8]\narg = [{{ {input} }}, {{ len = 8, expect = 'doubled-f16.npy' }}, \
         {{ type = 'bf16', len = 8, expect = 'doubled-bf16.npy' }}]"
    );
    let scratch = Scratch::with_spec("cl", source, &keys);
    for file in fs::read_dir(in_repository("tests/fixtures/arrays")).unwrap().flatten() {
        fs::copy(file.path(), scratch.path(&file.file_name().to_string_lossy())).unwrap();
    }
    scratch
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_file_gives_its_type_its_length_and_its_numbers_in_either_byte_order() {
    for input in ["file = 'f32.npy'", "type = 'f32', len = 8, file = 'f32-big-endian.npy'"] {
        assert_eq!(doubling(input).json("tune k.toml")[0]["verified"], true, "{input}");
    }
    doubling("type = 'f32', len = 8").refuses("tune k.toml", &["fails `expect`", "not 2.0"]);
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_complex_number_is_a_pair_of_floats() {
    let save = |descr: &str, numbers: Vec<u8>| {
        let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': (2,), }}\n");
        [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes(), &numbers].concat()
    };
    let source = "kernel void k(global const double2 *x, global float2 *y) {
        size_t i = get_global_id(0);
        y[i] = (float2)(-x[i].y, x[i].x);
    }";
    let keys =
        "size = [2]\nworkgroup = [1]\narg = [{ file = 'x.npy' }, { len = 4, expect = 'y.npy' }]";
    let scratch = Scratch::with_spec("cl", source, keys);
    scratch.write("x.npy", save(">c16", [1f64, 2., 3., 4.].map(f64::to_be_bytes).concat()));
    scratch.write("y.npy", save("<c8", [-2f32, 1., -4., 3.].map(f32::to_le_bytes).concat()));
    assert_eq!(scratch.json("tune k.toml")[0]["verified"], true);
}

#[test]
fn a_file_that_would_be_misread_is_refused_with_the_remedy() {
    for (input, words) in [
        ("type = 'f32', file = 'f64.npy'", "holds f64, but the argument is f32"),
        ("file = 'f32-fortran.npy'", "ascontiguousarray"),
        ("type = 'f64', file = 'complex.npy'", "holds f32, but the argument is f64"),
        ("len = 9, file = 'f32.npy'", "has 32 bytes, but 9 of f32 are 36"),
        ("file = 'cut.npy'", "cut short"),
        ("file = 'raw.npy'", "does not begin as a file of `numpy.save`"),
    ] {
        let scratch = doubling(input);
        scratch.write("cut.npy", &fs::read(scratch.path("f32.npy")).unwrap()[..150]);
        scratch.write("raw.npy", [0; 32]);
        scratch.refuses("tune k.toml", &["argument 1", ".npy", words]);
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn halves_that_a_shader_packs_into_words_compare_as_halves() {
    let source = "const FACTOR = 1.0;
        @group(0) @binding(0) var<storage, read_write> y: array<u32>;
        @compute @workgroup_size(8) fn k(@builtin(global_invocation_id) id: vec3u) {
            y[id.x] = pack2x16float(unpack2x16float(y[id.x]) * 3 * FACTOR);
        }";
    let keys = "size = [64]\nworkgroup = [8]\nparams = { FACTOR = [1.0, 1.0004, 1.02] }
        default = { FACTOR = 1.0 }\narg = [{ type = 'f16', len = 128 }]";
    let answer = Scratch::with_spec("wgsl", source, keys).json("tune k.toml")[0].take();
    let statuses = crate::support::statuses_by(&answer, "FACTOR");
    assert_eq!(statuses, ["1.0 ok", "1.0004 ok", "1.02 wrong-result"]);
}
