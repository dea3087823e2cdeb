override WG: u32 = 8;
override FACTOR: f32 = 2.0;
override COUNT: u32 = 1;
override IS_NEGATED: bool = false;

struct Params { offset: f32, n: u32 }

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(WG)
fn scale(@builtin(global_invocation_id) id: vec3u) {
    if id.x < params.n {
        y[id.x] = select(1.0, -1.0, IS_NEGATED) * FACTOR * f32(COUNT) * x[id.x] + params.offset;
    }
}
