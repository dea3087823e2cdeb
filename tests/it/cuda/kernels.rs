//! Specs that are tuned on the stand-in, which really runs their kernels.

use serde_json::{Value, json};
use tuner_cache::{Api, Bundle, Origin, TunerCache, WorkgroupLimits};
use tuner_spec::Spec;

use super::copy_bundled;
use super::stand_in::StandIn;
use crate::support::statuses_by;

fn tune(source: &str, keys: &str) -> Value {
    StandIn::with_spec(source, keys).json("tune k.toml")[0].take()
}

fn details(answer: &Value) -> String {
    answer["trials"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|trial| trial["detail"].as_str())
        .collect()
}

#[test]
#[ignore = "needs g++ and `cargo xtask nvrtc`"]
fn every_bundled_kernel_tunes_and_verifies() {
    let scratch = StandIn::new();
    let specs = copy_bundled(&scratch);
    // The stand-in runs one thread after another.
    for spec in &specs {
        let mut text = std::fs::read_to_string(scratch.path(spec)).unwrap();
        for (large, small) in [
            ("n = 1024", "n = 128"),
            ("n = 1000000", "n = 100000"),
            ("1048576", "16384"),
            ("[1024, 1024]", "[128, 128]"),
            ("value = 1024", "value = 128"),
        ] {
            text = text.replace(large, small);
        }
        scratch.write(spec, text);
    }
    let command = format!("tune {} --evaluations 3 --strategy random --budget 20", specs.join(" "));
    for answer in scratch.json(&command).as_array().unwrap() {
        let mut trials = answer["trials"].as_array().unwrap().iter();
        assert!(trials.all(|trial| trial["status"] == "ok"), "{answer:#}");
        assert!(answer["verified"] == true && answer["timer"] == "device", "{answer:#}");
        assert!(!answer["notes"].to_string().contains("give"), "{answer:#}");
    }
    let again = scratch.json(&command);
    assert!(again.as_array().unwrap().iter().all(|answer| answer["from"] == "cache"), "{again:#}");
}

#[test]
#[ignore = "needs g++ and `cargo xtask nvrtc`"]
fn each_fault_costs_one_configuration_and_the_search_goes_on() {
    let source = "__global__ void k(const float *x, float *y) {
        __shared__ float shared[64];
        unsigned i = blockIdx.x * 64 + threadIdx.x;
        shared[threadIdx.x] = x[i];
        if (FAULT != 1) __syncthreads();
        y[i] = shared[63 - threadIdx.x];
        if (FAULT == 2 && i == 9) y[256] = 1;
        if (FAULT == 3 && i == 9) y[1 << 22] = 1;
        if (FAULT == 4) for (volatile int stuck = 1; stuck;) {}
        static_assert(FAULT != 5, \"no five\");
    }";
    let keys = "size = [256]\nworkgroup = [64]\nparams = { FAULT = [0, 1, 2, 3, 4, 5, 6] }
        default = { FAULT = 0 }\narg = [{ type = 'f32', len = 256 }, { type = 'f32', len = 256 }]";
    let answer = StandIn::with_spec(source, keys).json("tune k.toml --timeout 12")[0].take();
    assert_eq!(
        statuses_by(&answer, "FAULT"),
        [
            "0 ok",
            "1 wrong-result",
            "2 wrong-result",
            "3 crashed",
            "4 timed-out",
            "5 failed",
            "6 ok"
        ]
    );
    for words in ["out of bounds, at index 256", "CUDA_ERROR_ILLEGAL_ADDRESS", "k.cu(10)"] {
        assert!(details(&answer).contains(words), "{words}: {answer:#}");
    }
}

#[test]
#[ignore = "needs g++ and `cargo xtask nvrtc`"]
fn a_kernel_for_kernel_tuner_runs_unchanged() {
    let source = "#include <stdio.h>\n#include <cuda_runtime.h>
        #ifndef kernel_tuner\n#define block_size_x 16\n#define TERMS 1\n#endif
        namespace weights { __constant__ float of_terms[32]; }
        __constant__ int offset;
        float twice(float own) { return 2 * own; }
        template <typename T, int COUNT> __global__ void weigh(T *y, T *x) {
            unsigned i = (blockIdx.x * block_size_y + threadIdx.y) * block_size_x + threadIdx.x;
            T sum = offset + grid_size_x * block_size_x;
            #pragma unroll loop_unroll_factor_k
            for (int k = 0; k < 4; k++) sum += COUNT * weights::of_terms[k] * x[i] / TERMS;
            y[i] = sum;
        }";
    let keys = "entry = 'weigh<float, TERMS>'\nsize = [128]\nworkgroup = ['block_size_x']
        params = { block_size_x = [32, 64], TERMS = [2], loop_unroll_factor_k = [0, 2] }
        arg = [{ symbol = 'weights::of_terms', type = 'f32', values = [1, 2, 3, 4] },
            { type = 'f32', len = 128, expect = 'y.bin' }, { type = 'f32', len = 128, fill = 3 },
            { symbol = 'offset', type = 'i32', value = 5 }]";
    let scratch = StandIn::with_spec(source, keys);
    scratch.write("y.bin", (5.0f32 + 128.0 + 30.0).to_le_bytes().repeat(128));
    let answer = scratch.json("tune k.toml")[0].take();
    assert_eq!(statuses_by(&answer, "block_size_x"), ["32 ok", "32 ok", "64 ok", "64 ok"]);
    assert_eq!(answer["verified"], true);

    scratch.json("cache prune --all");
    scratch.edit("k.toml", "values = [1, 2, 3, 4]", "len = 33");
    scratch.refuses("tune k.toml", &["it has 132 bytes, but `weights::of_terms` holds only 128"]);
    scratch.edit("k.toml", "len = 33", "len = 32");
    scratch.edit("k.toml", "'offset'", "'absent'");
    scratch.refuses("tune k.toml", &["argument 4: k.cu has no `absent`"]);
}

#[test]
#[ignore = "needs g++ and `cargo xtask nvrtc`"]
fn dynamic_shared_memory_goes_past_48_kib_up_to_the_devices_limit() {
    let source = "__global__ void k(unsigned *y, unsigned count) {
        extern __shared__ unsigned table[];
        __shared__ unsigned fixed[2048];
        table[count - 1 - threadIdx.x] = fixed[threadIdx.x] = threadIdx.x;
        __syncthreads();
        y[threadIdx.x] += table[count - 32 + threadIdx.x] * fixed[31 - threadIdx.x];
    }";
    // Both steps launch one kernel, and the second needs less than the first.
    let keys = "workgroup = [32]\nparams = { KIB = [1, 44, 200, 224] }\ndefault = { KIB = 1 }
        step = [{ groups = [1], args = ['y', 'many', 'large'] }, { groups = [1], args = ['y', 'few', 'small'] }]
        arg = [{ name = 'y', type = 'u32', len = 32 },
            { name = 'many', type = 'u32', value = 'KIB * 256' }, { name = 'large', local_bytes = 'KIB * 1024' },
            { name = 'few', type = 'u32', value = 32 }, { name = 'small', local_bytes = 128 }]";
    let answer = tune(source, keys);
    assert_eq!(statuses_by(&answer, "KIB"), ["1 ok", "200 ok", "224 failed", "44 ok"]);
    assert!(details(&answer).contains("of shared memory, past the device's"), "{answer:#}");
}

#[test]
#[ignore = "needs g++ and `cargo xtask nvrtc`"]
fn launch_bounds_and_each_axis_of_the_grid_limit_the_sizes() {
    let source = "__global__ void __launch_bounds__(128) k(unsigned *y) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x + blockIdx.y * blockDim.y + threadIdx.y;
        y[i] = 3 * i;
    }";
    let buffer = "arg = [{ type = 'u32', len = 131072 }]";
    let searched = tune(source, &format!("size = [131072]\n{buffer}"));
    let mut timed =
        searched["trials"].as_array().unwrap().iter().filter(|trial| trial["status"] == "ok");
    assert!(timed.all(|trial| trial["workgroup_size"][0].as_u64() <= Some(128)), "{searched:#}");
    assert_eq!(searched["gain"]["over"], json!([128, 1, 1]));

    let params = "params = { T = [4, 1, 256] }";
    let along_x = tune(source, &format!("size = [131072]\nworkgroup = ['T']\n{params}\n{buffer}"));
    assert_eq!(statuses_by(&along_x, "T"), ["1 ok", "256 failed", "4 ok"]);
    assert!(details(&along_x).contains("`__launch_bounds__` allow only 128"));
    let along_y =
        tune(source, &format!("size = [1, 131072]\nworkgroup = [1, 'T']\n{params}\n{buffer}"));
    assert_eq!(statuses_by(&along_y, "T"), ["1 failed", "256 failed", "4 ok"]);
    assert!(details(&along_y).contains("past the device's limit of 65535"));
}

#[test]
#[ignore = "needs g++ and `cargo xtask nvrtc`"]
fn a_record_is_of_version_2_follows_its_headers_and_ships() {
    let source = "#include \"factor.cuh\"
        __global__ void k(float *y) { y[blockIdx.x * blockDim.x + threadIdx.x] *= FACTOR; }";
    // A short launch would be repeated, and each cold one clears 256 MiB first.
    let keys = "size = [262144]\ndefault = [64]\ncandidates = [32]\nl2 = 'cold'\narg = [{ type = 'f32', len = 262144 }]";
    let scratch = StandIn::with_spec(source, keys);
    scratch.write("factor.cuh", "#define FACTOR 1'000 // a thousand");
    let key = scratch.json("tune k.toml --budget 0.3")[0]["key"].take();
    assert!(key.as_str().unwrap().starts_with("v2-"));

    let text = scratch.run("cache export").stdout;
    assert!(text.starts_with("version = 2"));
    let target = text.parse::<Bundle>().unwrap().records().next().unwrap().target().clone();
    let cache = TunerCache::in_memory().with_bundle(text);
    let choice =
        Spec::load(scratch.path("k.toml")).unwrap().choose(&cache, &target, WorkgroupLimits::NONE);
    assert_eq!((target.api, choice.unwrap().origin), (Api::Cuda, Origin::Bundle));

    scratch.edit("factor.cuh", "a thousand", "one thousand");
    assert_eq!(scratch.json("cache explain k.toml")["key"], key);
    scratch.edit("factor.cuh", "1'000", "2'000");
    assert_ne!(scratch.json("cache explain k.toml")["key"], key);
}

#[test]
#[ignore = "needs g++ and `cargo xtask nvrtc`"]
fn the_self_test_covers_cuda_and_skips_it_without_nvrtc() {
    let mut scratch = StandIn::new();
    let verdicts = |scratch: &StandIn| {
        let results: Value = serde_json::from_str(&scratch.run("selftest --json").stdout).unwrap();
        let checks =
            results["checks"].as_array().unwrap().iter().filter(|check| check["subject"] == "CUDA");
        checks.map(|check| check["verdict"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    // Three of the rest compare times, which other tests can disturb.
    let all = verdicts(&scratch);
    assert!(all.len() == 7 && all[..3] == ["passed"; 3] && all[6] == "passed", "{all:?}");
    scratch.set("HWID_NVRTC", "/nowhere");
    assert_eq!(verdicts(&scratch), ["skipped"]);
    let results: Value = serde_json::from_str(&scratch.run("selftest --json").stdout).unwrap();
    let gpu = results["checks"].as_array().unwrap().last().unwrap();
    assert_eq!([&gpu["name"], &gpu["verdict"]], ["it runs a kernel", "failed"]);
    assert!(gpu["detail"].as_str().unwrap().contains("NVRTC"), "{gpu}");
}

#[test]
#[ignore = "needs g++ and `cargo xtask nvrtc`"]
fn a_kernel_may_not_carry_results_to_the_next_launch() {
    let source = "__device__ float table[2] = { 1, 2 }, kept[64];
        __global__ void k(float *y) { y[threadIdx.x] = table[1]; if (KEEPS) kept[threadIdx.x] = 1; }";
    let keys = "size = [64]\nworkgroup = [64]\nparams = { KEEPS = [0, 1] }\narg = [{ type = 'f32', len = 64 }]";
    let answer = tune(source, keys);
    assert_eq!(statuses_by(&answer, "KEEPS"), ["0 ok", "1 failed"]);
    assert!(details(&answer).contains("changes the `__device__` variable `kept`"), "{answer:#}");
}

#[test]
#[ignore = "needs g++ and `cargo xtask nvrtc`"]
fn a_histogram_of_few_bins_is_right_and_a_shift_for_a_division_is_not() {
    let source = "__global__ void k(const int *bin, const int *weight, int *sums) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        atomicAdd(sums + *(bin + i), MODE == 2 ? weight[i] >> 1 : weight[i] / 2);
    }";
    let keys = "size = [256]\nworkgroup = [64]\nparams = { MODE = [0, 1, 2] }\ndefault = { MODE = 0 }
        arg = [{ type = 'i32', len = 256 }, { type = 'i32', len = 256 }, { type = 'i32', len = 8, fill = 0 }]";
    let answer = tune(source, keys);
    assert_eq!(statuses_by(&answer, "MODE"), ["0 ok", "1 ok", "2 wrong-result"], "{answer:#}");
    assert!(details(&answer).starts_with("with negative numbers in argument 2,"), "{answer:#}");
}

#[test]
#[ignore = "needs g++ and `cargo xtask nvrtc`"]
fn arguments_go_by_name_and_have_the_types_that_the_compiler_gives() {
    let source = "typedef unsigned char byte;
        template <class First, class Second> struct Two { First first; Second second; };
        __constant__ double factor[1];
        __global__ void k(byte y[], const float *__restrict__ x, Two<int, int> two, unsigned n = 0) {
            y[threadIdx.x] = factor[0] * x[threadIdx.x] + (n >> 31) + two.second;
        }";
    let keys = "size = [2]\nworkgroup = [2]\n[args]
        n = { value = 4000000000 }
        x = { len = 2, fill = 100 }
        y = { len = 2, expect = 'y.bin' }
        two = { type = 'i32', values = [5, 7] }
        factor = { symbol = 'factor', len = 1, fill = 2 }";
    let scratch = StandIn::with_spec(source, keys);
    scratch.write("y.bin", [208, 208]);
    scratch.edit("k.toml", "n = {", "m = {");
    scratch.refuses("tune k.toml", &["`args` has `m`", "`k` takes `y`, `x`, `two`, `n`"]);
    scratch.edit("k.toml", "m = {", "n = {");
    assert_eq!(scratch.json("tune k.toml")[0]["verified"], true);
}

#[test]
#[ignore = "needs g++ and `cargo xtask nvrtc`"]
fn constant_memory_of_a_t1_file_holds_the_same_as_its_parameter() {
    let source = "__constant__ float weights[32];
        __global__ void weigh(float *y, const float *passed) {
            unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
            y[i] = 2 * (is_constant ? weights[i % 32] : passed[i % 32]);
        }";
    let file = json!({
        "ConfigurationSpace": {
            "TuningParameters": [{ "Name": "is_constant", "Type": "int", "Values": "[0, 1]" }],
        },
        "KernelSpecification": {
            "Language": "CUDA", "KernelName": "weigh", "KernelFile": "k.cu",
            "CompilerOptions": ["-std=c++11"],
            "GlobalSize": { "X": "2" }, "LocalSize": { "X": "32" },
            "Arguments": [
                { "Type": "float", "MemoryType": "Vector", "Size": 64, "FillValue": 0 },
                { "Name": "weights", "Type": "float", "MemoryType": "Vector", "Size": 32,
                    "MemType": "Constant", "FillType": "Random" },
            ],
        },
    });
    let mut scratch = StandIn::with_spec(source, "");
    // Its kernel is found in the folder above.
    std::fs::create_dir(scratch.path("t1")).unwrap();
    scratch.write("t1/k.json", file.to_string());
    let answer = scratch.json("tune t1/k.json")[0].take();
    assert_eq!(statuses_by(&answer, "is_constant"), ["0 ok", "1 ok"]);

    scratch.set("HWID_NVRTC", super::real_nvrtc(12));
    let answer = scratch.json("tune t1/k.json --compile-for sm_90")[0].take();
    assert_eq!(statuses_by(&answer, "is_constant"), ["0 ok", "1 ok"]);
}
