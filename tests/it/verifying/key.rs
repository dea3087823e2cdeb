//! Whatever changes what is compiled, or how it is timed, changes the answer.

use serde_json::Value;

use super::{TUNE, modes, tune};
use crate::support::Scratch;

fn adding(preamble: &str, keys: &str) -> Scratch {
    let source = format!(
        "{preamble}\n#ifndef TERM\n#define TERM 1\n#endif
        kernel void k(global int *y) {{ y[get_global_id(0)] += TERM + MODE; }}"
    );
    Scratch::with_spec(
        "cl",
        &source,
        &format!("{keys}\n{}", modes(1, "{ type = 'i32', len = 1024 }")),
    )
}

fn key(scratch: &Scratch) -> Value {
    scratch.json("cache explain k.toml")["key"].take()
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_header_is_in_the_key_however_it_is_reached() {
    for (preamble, keys) in [
        ("#include <term.h>", "build_options = '-isystem headers'"),
        ("", "build_options = '-include headers/term.h'"),
        ("#if __has_include(\"headers/term.h\")\n#include \"headers/term.h\"\n#endif", ""),
    ] {
        let scratch = adding(preamble, keys);
        scratch.write("headers/term.h", "#define TERM 2\n");
        let first = tune(&scratch)["key"].take();
        scratch.write("headers/term.h", "#define TERM 0\n");
        assert_ne!(key(&scratch), first, "{preamble}{keys}");
        // This shows that the header was compiled too.
        assert!(scratch.run(TUNE).stderr.contains("leaves every buffer unchanged"));
    }
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn a_header_that_is_only_asked_after_is_in_the_key() {
    let scratch = adding("#if __has_include(\"flag.h\")\n#define TERM 2\n#endif", "");
    let without = key(&scratch);
    scratch.write("flag.h", "");
    assert_ne!(key(&scratch), without);
}

#[test]
#[ignore = "needs PoCL"]
fn only_the_variables_of_the_driver_in_use_are_in_the_key() {
    let mut scratch = adding("", "");
    let plain = key(&scratch);
    scratch.set("AMD_OCL_BUILD_OPTIONS_APPEND", "-DTERM=2");
    assert_eq!(key(&scratch), plain);
    scratch.set("POCL_EXTRA_BUILD_FLAGS", "-DTERM=2");
    assert_ne!(key(&scratch), plain);
    scratch.set("POCL_EXTRA_BUILD_FLAGS", "-include term.h");
    scratch.refuses(TUNE, &["POCL_EXTRA_BUILD_FLAGS", "the key would not cover"]);
}

#[test]
#[ignore = "needs Vulkan and OpenCL drivers"]
fn a_time_with_a_warm_cache_does_not_answer_for_a_cold_one() {
    let wgsl = "const MODE = 0; @group(0) @binding(0) var<storage, read_write> y: array<i32>;
        @compute @workgroup_size(64) fn k(@builtin(global_invocation_id) id: vec3u) { y[id.x] += 1; }";
    for scratch in [
        adding("", ""),
        Scratch::with_spec("wgsl", wgsl, &modes(1, "{ type = 'i32', len = 1024 }")),
    ] {
        // A short launch would be repeated, and each cold one clears 256 MiB first.
        for key in ["size = [", "len = "] {
            scratch.edit("k.toml", &format!("{key}1024"), &format!("{key}1048576"));
        }
        let tune = || scratch.json("tune k.toml --budget 0.3")[0].take();
        assert_eq!(tune()["l2"], "warm");
        scratch.edit("k.toml", "size =", "l2 = 'cold'\nsize =");
        let cold = tune();
        assert_eq!([&cold["from"], &cold["l2"]], ["rechecked", "cold"]);
        assert_eq!(scratch.run("cache list").stdout.matches("cold-l2").count(), 1);
    }
}
