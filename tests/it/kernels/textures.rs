//! Textures and samplers in WGSL.

use super::with_bundled;
use crate::support::{Scratch, statuses_by};

#[test]
#[ignore = "needs a Vulkan driver"]
fn the_sampler_and_the_texels_of_a_file_reach_the_kernel() {
    let scratch = with_bundled();
    scratch.edit("blur-wgsl.toml", "width = 640\nheight = 360", "width = 3\nheight = 1");
    let grey = |texels: [u8; 3]| texels.map(|texel| [texel; 4]).concat();
    scratch.write("picture.bin", grey([0, 200, 40]));
    scratch.write("blurred.bin", grey([50, 110, 80]));
    scratch.edit(
        "blur-wgsl.toml",
        "\n\n[[arg]]\nsampler",
        "\nfile = 'picture.bin'\n[[arg]]\nsampler",
    );
    scratch.edit(
        "blur-wgsl.toml",
        "\"linear\"\n\n[[arg]]",
        "\"linear\"\n[[arg]]\nexpect = 'blurred.bin'",
    );
    assert_eq!(scratch.json("tune blur-wgsl.toml")[0]["verified"], true);

    scratch.edit("blur-wgsl.toml", "linear", "nearest");
    assert!(scratch.run("tune blur-wgsl.toml").stderr.contains("fails `expect`"));
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn each_kind_of_texture_is_restored_and_compared() {
    for (binding, format, extent, place, texel) in [
        ("1d<r32uint", "r32uint", "[8]", "id.x", "vec4(id.x + MODE)"),
        ("2d<rgba16float", "rgba16float", "[8, 3]", "id.xy", "vec4(f32(id.x + MODE))"),
        ("3d<rgba8sint", "rgba8sint", "[8, 3, 2]", "id", "vec4(i32(id.x + MODE))"),
        ("2d_array<r32float", "r32float", "[8, 3, 2]", "id.xy, id.z", "vec4(f32(id.x + MODE))"),
    ] {
        // The last mode writes nothing, and must not pass on what another has left.
        let source = format!(
            "const MODE = 0u;
            @group(1) @binding(2) var image: texture_storage_{binding}, write>;
            @compute @workgroup_size(8) fn k(@builtin(global_invocation_id) id: vec3u) {{
                if MODE < 2 {{ textureStore(image, {place}, {texel}); }}
            }}"
        );
        let keys = format!(
            "size = {extent}\nworkgroup = [8]\nl2 = 'cold'\nparams = {{ MODE = [0, 2, 1] }}\n\
             default = {{ MODE = 0 }}\narg = [{{ texture = '{format}', extent = {extent} }}]"
        );
        let answer =
            Scratch::with_spec("wgsl", &source, &keys).json("tune k.toml --budget 5")[0].take();
        assert_eq!(
            statuses_by(&answer, "MODE"),
            ["0 ok", "1 wrong-result", "2 wrong-result"],
            "{format}"
        );
    }
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn one_step_may_sample_what_another_has_stored_and_a_channel_may_round_either_way() {
    let source = "const OFF = 0.0;
        @group(0) @binding(0) var picture: texture_2d<f32>;
        @group(0) @binding(1) var result: texture_storage_2d<rgba8unorm, write>;
        @compute @workgroup_size(4, 4) fn k(@builtin(global_invocation_id) id: vec3u) {
            textureStore(result, id.yx, textureLoad(picture, id.xy, 0) + OFF / 255);
        }";
    let texture = |name, keys| {
        format!("{{ name = '{name}', texture = 'rgba8unorm', extent = [8, 8]{keys} }}")
    };
    let keys = format!(
        "size = [8, 8]\nworkgroup = [4, 4]\nparams = {{ OFF = [0.0, 0.4, 3.0] }}\ndefault = {{ OFF = 0.0 }}
        step = [{{ args = ['a', 'b'] }}, {{ args = ['b', 'c'] }}]\narg = [{}, {}, {}]",
        texture("a", ""),
        texture("b", ", scratch = true"),
        texture("c", "")
    );
    let answer = Scratch::with_spec("wgsl", source, &keys).json("tune k.toml")[0].take();
    assert_eq!(statuses_by(&answer, "OFF"), ["0.0 ok", "0.4 ok", "3.0 wrong-result"]);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_texture_that_does_not_suit_its_binding_is_refused_with_what_would() {
    let first = "texture = \"rgba8unorm\"\nextent = [\"width\", \"height\"]\n\n[[arg]]\nsampler";
    for (keys, words) in [
        ("type = 'f32'\nlen = 4", "it needs `texture = \"rgba8unorm\"` and `extent`"),
        ("texture = 'r32uint'\nextent = [4, 4]", "needs one like rgba8unorm"),
        ("texture = 'rgb8unorm'\nextent = [4, 4]", "no texture format that a spec has"),
        ("texture = 'r8unorm'\nextent = [4, 4, 2]", "the binding has two axes"),
        ("texture = 'r8unorm'\nextent = [4, 1000000]", "past the device's limit"),
        ("texture = 'r8unorm'", "`texture` and `extent` go together"),
    ] {
        let scratch = with_bundled();
        scratch.edit("blur-wgsl.toml", first, &format!("{keys}\n[[arg]]\nsampler"));
        scratch.refuses("tune blur-wgsl.toml", &["argument 1", words]);
    }
}
