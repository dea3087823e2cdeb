// scale.wgsl
override WG: u32;
override EACH: u32;
@group(0) @binding(0) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(WG)
fn main(@builtin(global_invocation_id) id: vec3u) {
    for (var i = id.x * EACH; i < min((id.x + 1) * EACH, arrayLength(&y)); i++) { y[i] *= 2.5; }
}
