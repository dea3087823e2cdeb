//! Writes outside a buffer, by kernels whose results are otherwise right.

use super::{TUNE, fault_of, modes, tune};
use crate::support::Scratch;

const TWO_BUFFERS: &str = "{ type = 'u32', len = 1024 }, { type = 'u32', len = 1024 }";

#[test]
#[ignore = "needs an OpenCL driver"]
fn opencl_is_caught_on_either_side_and_in_a_const_buffer() {
    let source = "kernel void k(global const uint *x, global uint *y) {
        int i = get_global_id(0);
        y[i] = x[i] + 1;
        if (MODE == 1 && i == 0) y[1024] = 0;
        if (MODE == 2 && i == 0) y[-3] = 0;
        if (MODE == 3 && i == 0) y[9000] += x[9000];
        if (MODE == 4 && i == 0) ((global uint *)x)[1030] = 0;
    }";
    let answer = tune(&Scratch::with_spec("cl", source, &modes(6, TWO_BUFFERS)));
    for (mode, argument, index) in [(1, 2, 1024), (2, 2, -3), (3, 2, 9000), (4, 1, 1030)] {
        let expected = format!("argument {argument}: it writes out of bounds, at index {index};");
        assert!(fault_of(&answer, mode).starts_with(&expected), "{mode}: {answer:#}");
    }
    assert_eq!(fault_of(&answer, 5), "", "the others' writes are not held against it");
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn wgsl_is_caught_wherever_it_stores() {
    let source = "const MODE = 0;
        struct Tables { counts: array<atomic<u32>, 8>, rows: array<array<u32, 8>> }
        @group(0) @binding(0) var<storage, read_write> y: array<u32>;
        @group(0) @binding(1) var<storage, read_write> tables: Tables;

        fn put(index: u32) { y[index] = index; }

        @compute @workgroup_size(64) fn k(@builtin(global_invocation_id) id: vec3u) {
            put(id.x);
            if id.x != 0 { return; }
            switch MODE {
                case 1: { y[1024 + id.x] = 1023; }
                case 2: { for (var i = 0u; i < 2; i++) { put(1023 + i); } }
                case 3: { atomicAdd(&tables.counts[8 + id.x], 0u); }
                case 4: { tables.rows[0][9 + id.x] += 0; }
                case 5: { tables.rows[127 + id.x][0] += 0; }
                case 6: { y[i32(id.x) - 1] = 0; }
                case 7: { if 1024 + id.x < arrayLength(&y) { y[1024 + id.x] = 0; } }
                default: {}
            }
        }";
    let answer = tune(&Scratch::with_spec("wgsl", source, &modes(8, TWO_BUFFERS)));
    let strays = [(1, 1, 1024), (2, 1, 1024), (3, 2, 8), (4, 2, 9), (5, 2, 127), (6, 1, -1)];
    for (mode, argument, index) in strays {
        let expected = format!("argument {argument}: it writes out of bounds, at index {index};");
        assert!(fault_of(&answer, mode).starts_with(&expected), "{mode}: {answer:#}");
    }
    assert_eq!(fault_of(&answer, 7), "");
}

#[test]
#[ignore = "needs Vulkan and OpenCL drivers"]
fn a_kernel_that_is_wrongly_called_guarded_is_told_so() {
    let cl = "kernel void k(global uint *y) { y[get_global_id(0)] = 7; }";
    let wgsl = "@group(0) @binding(0) var<storage, read_write> y: array<u32>;
        @compute @workgroup_size(64) fn k(@builtin(global_invocation_id) id: vec3u) { y[id.x] = 7; }";
    let keys =
        "size = [1000]\nguarded = true\ndefault = [64]\narg = [{ type = 'u32', len = 1000 }]";
    for (extension, source) in [("cl", cl), ("wgsl", wgsl)] {
        Scratch::with_spec(extension, source, keys)
            .refuses(TUNE, &["out of bounds", "says `guarded`"]);
    }
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn an_overrun_in_place_is_caught_although_it_leaves_most_values_as_they_are() {
    for result in ["max(y[i], 0.0f)", "fabs(y[i])", "min(y[i], 0.5f)", "clamp(y[i], -0.5f, 6.0f)"] {
        let source = format!(
            "kernel void k(global float *y) {{ size_t i = get_global_id(0); y[i] = {result}; }}"
        );
        let keys = "size = [1022]\nguarded = true\ndefault = [64]
            arg = [{ type = 'f32', len = 1022, range = [-1, 1] }]";
        Scratch::with_spec("cl", &source, keys).refuses(TUNE, &["out of bounds"]);
    }
}
