//! A default that cannot run, where something else gives the right result.

use crate::support::{Scratch, statuses_by};

/// It does not build with `MODE` 9, and is wrong with 1.
const TRIPLING: &str = "#if MODE == 9\n#error no room\n#endif
    kernel void k(global int *y, global int *z) {
        y[get_global_id(0)] = get_global_id(0) * 3 + (MODE == 1);
        z[get_global_id(0)] = get_global_id(0) * 3;
    }
    kernel void plain(global int *y, global int *z) {
        y[get_global_id(0)] = z[get_global_id(0)] = get_global_id(0) * 3;
    }";
const PLAIN: &str = "{ type = 'i32', len = 4 }";
const EXPECTED: &str = "{ type = 'i32', len = 4, expect = 'y.bin' }";

fn tripling(arguments: [&str; 2], more: &str) -> Scratch {
    let keys = format!(
        "entry = 'k'\nsize = [4]\nworkgroup = [2]\nparams = {{ MODE = [1, 2, 9] }}\n\
         default = {{ MODE = 9 }}\narg = [{}]\n{more}",
        arguments.join(", ")
    );
    let scratch = Scratch::with_spec("cl", TRIPLING, &keys);
    scratch.write("y.bin", [0i32, 3, 6, 9].map(i32::to_le_bytes).concat());
    scratch
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn one_that_does_not_build_costs_only_its_own_trial() {
    for scratch in
        [tripling([EXPECTED; 2], ""), tripling([PLAIN; 2], "[reference]\nentry = 'plain'")]
    {
        let refusal = scratch.run("bench k.toml").stderr;
        assert!(refusal.contains("the default MODE=9") && refusal.contains("no room"), "{refusal}");
        let answer = scratch.json("tune k.toml")[0].take();
        assert_eq!(statuses_by(&answer, "MODE"), ["1 wrong-result", "2 ok", "9 failed"]);
        assert!(answer["verified"] == true && answer["params"]["MODE"] == 2, "{answer:#}");
        let again = scratch.run("tune k.toml --force").stdout;
        assert!(again.contains("the default MODE=9") && again.contains("does not run"), "{again}");
        assert_eq!(scratch.run("bench k.toml").code, Some(0));
    }
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn no_other_configuration_becomes_the_right_result() {
    for arguments in [[PLAIN; 2], [PLAIN, EXPECTED]] {
        tripling(arguments, "").refuses("tune k.toml", &["the default MODE=9", "no room"]);
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn one_past_the_limits_costs_only_its_own_trial() {
    let source = "const TILE = 1u;
        var<workgroup> tile: array<u32, TILE>;
        override WG: u32 = 4;
        @group(0) @binding(0) var<storage, read_write> y: array<u32>;
        @compute @workgroup_size(WG) fn k(@builtin(global_invocation_id) id: vec3u) {
            y[id.x] += 3 + tile[0];
        }
        @compute @workgroup_size(4) fn plain(@builtin(global_invocation_id) id: vec3u) {
            y[id.x] += 3 + tile[0];
        }";
    for space in [
        "default = 8192\ncandidates = [8]",
        "workgroup = ['WG']\nparams = { WG = [8192, 8] }\ndefault = { WG = 8192 }",
        "workgroup = [8]\nparams = { TILE = [1000000, 1] }\ndefault = { TILE = 1000000 }",
    ] {
        let keys = format!(
            "size = [8192]\n{space}\narg = [{{ type = 'u32', len = 8192 }}]\n[reference]\nentry = 'plain'"
        );
        let scratch = Scratch::with_spec("wgsl", source, &keys);
        let answer = scratch.json("tune k.toml --evaluations 1")[0].take();
        assert!(answer["verified"] == true && answer["workgroup_size"][0] == 8, "{answer:#}");
    }
}
