//! WGSL's immediate data and subgroups.

use crate::support::{Scratch, statuses_by};

const SCALING: &str = "struct Job { count: u32, gain: vec2f }
    var<immediate> job: Job;
    @group(0) @binding(0) var<uniform> offset: f32;
    @group(0) @binding(1) var<storage, read_write> y: array<f32>;
    @compute @workgroup_size(4) fn k(@builtin(global_invocation_id) id: vec3u) {
        if id.x < job.count { y[id.x] = f32(id.x) * job.gain.y + offset; }
    }";
const BINDINGS: &str =
    "{ type = 'f32', value = 1 }, { type = 'f32', len = 4, fill = 9, expect = 'y.bin' }";

fn scaling(arguments: &str) -> Scratch {
    let keys =
        format!("size = [4]\nworkgroup = [4]\nparams = {{ N = [2, 3] }}\narg = [{arguments}]");
    let scratch = Scratch::with_spec("wgsl", &format!("const N = 0;\n{SCALING}"), &keys);
    scratch.write("y.bin", [1f32, 3.5, 6., 9.].map(f32::to_le_bytes).concat());
    scratch
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn immediate_data_is_the_argument_of_its_name_or_else_the_last() {
    let values = "type = 'u32', values = ['N', 7, 2.5]";
    for (arguments, options) in [
        (format!("{BINDINGS}, {{ {values} }}"), ""),
        (format!("{{ name = 'job', {values} }}, {BINDINGS}"), " --limits webgpu"),
    ] {
        let answer = scaling(&arguments).json(&format!("tune k.toml{options}"))[0].take();
        assert_eq!(statuses_by(&answer, "N"), ["2 wrong-result", "3 ok"]);
    }
    scaling(&format!("{BINDINGS}, {{ type = 'u32', values = ['N'] }}"))
        .refuses("tune k.toml", &["argument 3", "the immediate `job`", "too few"]);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_shader_may_enable_subgroups() {
    let source = "enable subgroups;
        @group(0) @binding(0) var<storage, read_write> y: array<u32>;
        @compute @workgroup_size(8) fn k(@builtin(global_invocation_id) id: vec3u) {
            y[id.x] += subgroupMax(7u);
        }";
    let keys = "size = [8]\nworkgroup = [8]\narg = [{ type = 'u32', len = 8 }]";
    assert_eq!(Scratch::with_spec("wgsl", source, keys).json("tune k.toml")[0]["verified"], true);
}
