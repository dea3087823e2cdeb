//! Images and samplers in OpenCL.

use crate::support::{Scratch, statuses_by};

const SHIFTING: &str = "kernel void k(read_only image2d_t x, sampler_t s, float scale,
        write_only image2d_t y) {
    int at = get_global_id(0);
    write_imagef(y, (int2)(at, 0), read_imagef(x, s, (float2)((at + 0.75f) * scale, 0.5f)));
}";

fn shifting(input: &str, sampler: &str, scale: f32) -> Scratch {
    let keys = format!(
        "size = [4]\nworkgroup = [2]\narg = [{{ {input} }}, {{ {sampler} }},
        {{ type = 'f32', value = {scale:?} }}, {{ texture = 'rgba8unorm', extent = [4], expect = 'y.bin' }}]"
    );
    let scratch = Scratch::with_spec("cl", SHIFTING, &keys);
    let grey = |texels: [u8; 4]| texels.map(|texel| [texel; 4]).concat();
    scratch.write("x.bin", grey([0, 200, 40, 80]));
    scratch.write("y.bin", grey([50, 160, 50, 80]));
    scratch
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn the_sampler_and_the_texels_of_a_file_reach_the_kernel() {
    let input = "texture = 'rgba8unorm', extent = [4], file = 'x.bin'";
    for (sampler, scale) in [("sampler = 'linear'", 1.0), ("sampler = 'linear-normalized'", 0.25)] {
        assert_eq!(shifting(input, sampler, scale).json("tune k.toml")[0]["verified"], true);
    }
    shifting(input, "sampler = 'nearest'", 1.0).refuses("tune k.toml", &["fails `expect`"]);
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn each_type_of_image_is_restored_and_compared() {
    // PoCL 3.1 crashes on any kernel that writes an `image1d_buffer_t`.
    for (image, format, extent, place, write) in [
        ("image1d_t", "rgba32uint", "[8]", "x", "ui(y, PLACE, (uint4)(x + MODE))"),
        (
            "image1d_array_t",
            "rgba8uint",
            "[8, 3]",
            "(int2)(x, v)",
            "ui(y, PLACE, (uint4)(x + MODE))",
        ),
        ("image2d_t", "rgba16float", "[8, 3]", "(int2)(x, v)", "f(y, PLACE, (float4)(x + MODE))"),
        ("image2d_array_t", "rgba32float", "[8, 3, 2]", "all", "f(y, PLACE, (float4)(x + MODE))"),
        ("image3d_t", "rgba16sint", "[8, 3, 2]", "all", "i(y, PLACE, (int4)(x + MODE))"),
    ] {
        // The last mode writes nothing, and must not pass on what another has left.
        let source = format!(
            "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
            kernel void k(write_only {image} y) {{
                int x = get_global_id(0), v = get_global_id(1);
                int4 all = (int4)(x, v, get_global_id(2), 0);
                if (MODE < 2) write_image{};
            }}",
            write.replace("PLACE", place)
        );
        let keys = format!(
            "size = {extent}\nworkgroup = [8]\nparams = {{ MODE = [0, 2, 1] }}\n\
             default = {{ MODE = 0 }}\narg = [{{ texture = '{format}', extent = {extent} }}]"
        );
        let answer = Scratch::with_spec("cl", &source, &keys).json("tune k.toml")[0].take();
        let wanted = ["0 ok", "1 wrong-result", "2 wrong-result"];
        assert_eq!(statuses_by(&answer, "MODE"), wanted, "{image}");
    }
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn an_argument_that_does_not_suit_its_parameter_is_refused_with_what_would() {
    let (texture, sampler) = ("texture = 'rgba8unorm', extent = [4]", "sampler = 'linear'");
    for (input, sampler, words) in [
        ("type = 'f32', len = 4", sampler, "it needs `texture` and `extent`"),
        ("texture = 'rgba8unorm', extent = [4, 4, 2]", sampler, "the image has two axes"),
        ("texture = 'rgba8unorm', extent = [4, 1000000]", sampler, "past the device's limit"),
        (texture, "type = 'u64', value = 1", "it needs `sampler"),
    ] {
        shifting(input, sampler, 1.0).refuses("tune k.toml", &["argument", words]);
    }
}
