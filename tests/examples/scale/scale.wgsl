// scale.wgsl
override WG: u32 = 64;
override EACH: u32 = 1;
@group(0) @binding(0) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(WG)
fn main(@builtin(global_invocation_id) id: vec3u) {
    for (var i = 0u; i < EACH; i++) { y[id.x * EACH + i] *= 2.5; }
}
