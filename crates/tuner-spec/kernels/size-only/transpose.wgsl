// Transposes a row-major matrix.

override WG_X: u32 = 8;
override WG_Y: u32 = 8;

@group(0) @binding(0) var<storage, read> input: array<f32>;
@group(0) @binding(1) var<storage, read_write> output: array<f32>;
@group(0) @binding(2) var<uniform> size: vec2<u32>;

@compute @workgroup_size(WG_X, WG_Y)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < size.x && id.y < size.y {
        output[id.x * size.y + id.y] = input[id.y * size.x + id.x];
    }
}
