//! `hwid tune --compile-for`, with NVIDIA's real compiler and no driver.

use serde_json::{Value, json};

use super::{copy_bundled, real_nvrtc};
use crate::manual::page::Page;
use crate::support::{Scratch, statuses_by};

fn with_spec(source: &str, keys: &str) -> Scratch {
    let mut scratch = Scratch::with_spec("cu", source, keys);
    scratch.set("HWID_NVRTC", real_nvrtc(12));
    scratch
}

fn compile(scratch: &Scratch) -> Value {
    scratch.json("tune k.toml --compile-for sm_90")[0].take()
}

#[test]
#[ignore = "needs `cargo xtask nvrtc`"]
fn every_bundled_kernel_compiles_with_both_versions_and_nothing_is_stored() {
    for (major, architecture) in [(12, "sm_70"), (13, "sm_120")] {
        let mut scratch = Scratch::bare();
        scratch.set("HWID_NVRTC", real_nvrtc(major));
        let specs = copy_bundled(&scratch).join(" ");
        let answers =
            scratch.json(&format!("tune {specs} --compile-for {architecture} --evaluations 3"));
        for answer in answers.as_array().unwrap() {
            assert!(answer["compiler"].as_str().unwrap().starts_with(&format!("NVRTC {major}.")));
            let trials = answer["trials"].as_array().unwrap();
            assert_eq!(trials.len() as u64, answer["space"].as_u64().unwrap().min(3));
            let has_figures =
                |trial: &Value| trial["status"] == "ok" && trial["registers"].as_u64() > Some(0);
            assert!(trials.iter().all(has_figures), "{answer:#}");
        }
        assert!(!scratch.path("cache").exists());
    }
}

#[test]
#[ignore = "needs `cargo xtask nvrtc`"]
fn each_configuration_has_its_registers_spills_and_shared_memory_or_its_error() {
    let source = "__global__ void __launch_bounds__(1024) k(float *y) {
        __shared__ float table[TABLE];
        float held[HELD];
        for (int at = 0; at < HELD; at++) held[at] = y[at * blockDim.x];
        table[threadIdx.x] = held[0];
        __syncthreads();
        for (int at = 0; at < HELD; at++) y[at + threadIdx.x] = held[at] * table[at] * held[HELD - 1 - at];
    }";
    let keys = "size = [64]\nworkgroup = [64]\nparams = { TABLE = [256, 20000], HELD = [2, 100] }
        arg = [{ type = 'f32', len = 6400 }, { local_bytes = 'HELD' }]";
    let scratch = with_spec(&source.replace("for (", "\n#pragma unroll\nfor ("), keys);
    let answer = compile(&scratch);
    let [few, many, too_large, _] = &answer["trials"].as_array().unwrap()[..] else {
        panic!("{answer:#}")
    };
    assert_eq!((&few["spill_store_bytes"], &few["shared_bytes"]), (&json!(0), &json!(1026)));
    assert!(
        many["spill_store_bytes"].as_u64() > Some(0) && many["spill_load_bytes"].as_u64() > Some(0)
    );
    assert!(few["registers"].as_u64() < many["registers"].as_u64());
    assert_eq!((&too_large["status"], &too_large["registers"]), (&json!("failed"), &Value::Null));
    assert!(too_large["detail"].as_str().unwrap().contains("too much shared data"), "{too_large}");

    let text = scratch.run("tune k.toml --compile-for sm_90").stdout;
    assert!(text.contains("compiled 2 of 4 configurations, of which 1 spills"), "{text}");
}

#[test]
#[ignore = "needs `cargo xtask nvrtc`"]
fn an_error_has_the_users_file_and_line_and_nothing_compiling_is_a_failure() {
    let scratch = with_spec("#include \"own.cuh\"\n__global__ void k() {}", "size = [64]");
    scratch.write("own.cuh", "#pragma once\n#include <cuda_fp16.h>\n__device__ half h = absent;");
    let ran = scratch.run("tune k.toml --compile-for sm_90 --json");
    assert!(ran.code == Some(2) && ran.stderr.contains("own.cuh(3): error"), "{}", ran.stderr);
    let answers: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert!(answers[0]["error"].is_string() && answers[0]["trials"][0]["status"] == "failed");
}

#[test]
#[ignore = "needs `cargo xtask nvrtc`"]
fn arguments_are_held_to_the_types_that_the_compiler_sees() {
    let source = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#include <stdint.h>\n#include <float.h>
        typedef REAL real;
        namespace own { template <class T> __global__ void k(const T *x, half2 *h, __nv_bfloat16 *b, int64_t n, float4 v) {} }";
    let keys = "entry = 'own::k<real>'\nsize = [64]\nparams = { REAL = ['float', 'double', 'int'] }
        arg = [{ type = 'f32', len = 8 }, { type = 'f16', len = 8 }, { type = 'bf16', len = 8 },
            { type = 'i64', value = 1 }, { type = 'f32', values = [1, 2, 3, 4] }]";
    let scratch = with_spec(source, keys);
    let answer = compile(&scratch);
    assert_eq!(
        statuses_by(&answer, "REAL"),
        ["\"double\" failed", "\"float\" ok", "\"int\" failed"]
    );
    assert_eq!(answer["trials"][1]["detail"], "argument 1 does not match `T* x`: its type is f32");

    for (from, to, cause) in [
        ("'i64'", "'i32'", "argument 4 does not match `int64_t n`: its type is i32"),
        ("[1, 2, 3, 4]", "[1, 2]", "it has 8 bytes, and not 16"),
        ("'bf16'", "'f16'", "its type is f16"),
        ("{ type = 'i64', value = 1 }, ", "", "it has 4 [[arg]], but the kernel takes 5"),
        ("own::k", "own::absent", "has no member \"absent\""),
    ] {
        let ran = with_spec(source, &keys.replace(from, to)).run("tune k.toml --compile-for sm_90");
        assert!(ran.code == Some(2) && ran.stderr.contains(cause), "{cause}: {}", ran.stderr);
    }
}

#[test]
#[ignore = "needs `cargo xtask nvrtc`"]
fn the_architecture_may_gain_a_suffix_but_not_change() {
    let source = "#ifndef __CUDA_ARCH_FEAT_SM90_ALL\n#error plain\n#endif\n__global__ void k() {}";
    let scratch =
        with_spec(source, "size = [64]\nbuild_options = '-arch=sm_90a --use_fast_math -D X=1'");
    assert_eq!(compile(&scratch)["trials"][0]["status"], "ok");
    scratch.refuses("tune k.toml --compile-for sm_80", &["asks for the architecture `sm_90a`"]);
    scratch.refuses("tune k.toml --compile-for sm_30", &["does not compile for sm_30", "an older"]);
}

#[test]
fn only_cuda_is_compiled_for_an_architecture() {
    let scratch = Scratch::with_spec("cl", "kernel void k() {}", "size = [64]");
    scratch.refuses("tune k.toml --compile-for sm_90", &["only a .cu source"]);
    assert!(scratch.run("tune k.toml --compile-for gfx942").stderr.contains("such as `sm_90`"));
}

#[test]
#[ignore = "needs `cargo xtask nvrtc`"]
fn a_macro_that_the_source_overrides_is_refused_unless_its_branch_is_left_out() {
    let keys = "size = [64]\nworkgroup = ['block_size_x']\nparams = { block_size_x = [32, 64] }
        constants = { width = 64, unused = 1 }";
    let source = "#ifndef kernel_tuner\n#define block_size_x 32\n#endif
        #define width 4096\n__global__ void k() {}";
    let scratch = with_spec(source, keys);
    let ran = scratch.run("tune k.toml --compile-for sm_90");
    let cause = "k.cu: line 4: `#define width 4096` overrides the spec's `width`";
    assert!(ran.code == Some(2) && ran.stderr.contains(cause), "{}", ran.stderr);

    scratch.edit("k.cu", "4096", "64");
    assert_eq!(statuses_by(&compile(&scratch), "block_size_x"), ["32 ok", "64 ok"]);
}

#[test]
#[ignore = "needs `cargo xtask nvrtc`"]
fn what_is_no_parameter_is_checked_too() {
    let source = "struct Scale { float by, plus; }; struct Mixed { float by; int count; };
        __constant__ float weights[3], add, known[2] = { 1, 2 };
        __device__ float writable;
        namespace own { template <int N> __global__ void __launch_bounds__(64) k(float *y, Scale scale) {
            extern __shared__ float tile[];
            tile[threadIdx.x] = weights[(int)y[0]] + known[(int)y[1]] + scale.by;
            y[0] = tile[N];
        } }";
    let keys = "entry = 'own::k<1>'\nsize = [128]\nworkgroup = [64]
        arg = [{ type = 'f32', len = 8 }, { type = 'f32', values = [1, 2] }, { local_bytes = 256 },
            { symbol = 'weights', type = 'f32', len = 3 }]";
    assert_eq!(compile(&with_spec(source, keys))["trials"][0]["status"], "ok");
    for (from, to, cause) in [
        ("'f32', len = 3", "'i32', len = 3", "its type is i32, but `weights` holds f32"),
        ("len = 3", "len = 4", "it has 16 bytes, but `weights` holds only 12"),
        ("'weights'", "'writable'", "`writable` is not `__constant__`"),
        (
            "'weights', type = 'f32', len = 3",
            "'add', type = 'f32', value = 1",
            "`weights`, which would be all zeros",
        ),
        (" { local_bytes = 256 },", "", "give its size by an [[arg]] with `local_bytes`"),
        ("[64]", "[128]", "`__launch_bounds__` allow only 64"),
        ("'f32', values", "'i32', values", "not all of its members have that `type`"),
        ("Scale scale", "Mixed scale", "not all of its members have that `type`"),
        ("k<1>", "k", "if it is a template, give its arguments"),
        ("k<1>'", "k<N>'\nparams = { N = [1] }", "has a template parameter of that name"),
    ] {
        let scratch = with_spec(&source.replace(from, to), &keys.replace(from, to));
        let ran = scratch.run("tune k.toml --compile-for sm_90");
        assert!(ran.code == Some(2) && ran.stderr.contains(cause), "{cause}: {}", ran.stderr);
    }
}

#[test]
#[ignore = "needs `cargo xtask nvrtc`"]
fn the_usual_names_of_the_hosts_headers_are_there() {
    let source = "#include <cstdint>\n#include <cmath>\n#include <stdio.h>\n#include <cuda_fp16.h>
        namespace own { __global__ void k(float *y) {
            constexpr float lowest = -INFINITY;
            uint count = std::uint32_t(INT8_MAX);
            y[0] = std::sqrt(y[1]) * M_SQRT1_2 + std::fmax(lowest, y[std::size_t(count)]) + NAN;
        } }";
    for major in [12, 13] {
        let mut scratch = with_spec(source, "size = [64]\narg = [{ type = 'f32', len = 128 }]");
        scratch.set("HWID_NVRTC", real_nvrtc(major));
        assert_eq!(compile(&scratch)["trials"][0]["status"], "ok");
    }
    let ran = with_spec("#include <mma.h>\n__global__ void k() {}", "size = [1]")
        .run("tune k.toml --compile-for sm_90");
    assert!(ran.stderr.contains("nvidia-cuda-nvcc-cu12"), "{}", ran.stderr);
}

#[test]
#[ignore = "needs `cargo xtask nvrtc`"]
fn the_guide_s_spec_compiles_as_is_shown() {
    let (page, mut scratch) = (Page::read("docs/guide/cuda.md"), Scratch::bare());
    scratch.set("HWID_NVRTC", real_nvrtc(12));
    page.save(&["scale.cu", "scale.toml"], &scratch);
    let (command, shown) = page.blocks_of("console").next().unwrap().split_once('\n').unwrap();
    assert_eq!(scratch.run(command.trim_start_matches("$ hwid ")).stdout, shown);
}

#[test]
#[cfg(unix)]
#[ignore = "needs `cargo xtask nvrtc`"]
fn each_configuration_is_compiled_from_what_is_printed_for_it() {
    let keys = "preprocess = ['sed', 's/@BODY@/{BODY}/', 'k.cu']\nsize = [64]\nworkgroup = [64]
        params = { BODY = ['nothing', 'y[0] = 1', '/', 'y[1] = 1'] }\nargs = { y = { len = 64 } }";
    let answer = compile(&with_spec("__global__ void k(float *y) { @BODY@; }", keys));
    let statuses = [r#""/" failed"#, r#""nothing" failed"#, r#""y[0] = 1" ok"#, r#""y[1] = 1" ok"#];
    assert_eq!(statuses_by(&answer, "BODY"), statuses);
}
