// Averages each cell with its four neighbours. Edges repeat.

override WG_X: u32 = 8;
override WG_Y: u32 = 8;

@group(0) @binding(0) var<storage, read> input: array<f32>;
@group(0) @binding(1) var<storage, read_write> output: array<f32>;
@group(0) @binding(2) var<uniform> size: vec2<u32>;

@compute @workgroup_size(WG_X, WG_Y)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < size.x && id.y < size.y {
        let row = id.y * size.x;
        let left = input[row + max(id.x, 1u) - 1u];
        let right = input[row + min(id.x + 1u, size.x - 1u)];
        let above = input[(max(id.y, 1u) - 1u) * size.x + id.x];
        let below = input[min(id.y + 1u, size.y - 1u) * size.x + id.x];
        output[row + id.x] = 0.2 * (input[row + id.x] + left + right + above + below);
    }
}
