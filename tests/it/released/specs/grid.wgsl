override X: u32 = 2;
override Y: u32 = 2;
override Z: u32 = 1;

@group(0) @binding(0) var<storage, read> input: array<u32>;
@group(0) @binding(1) var<storage, read_write> output: array<u32>;

@compute @workgroup_size(X, Y, Z)
fn copy(@builtin(global_invocation_id) id: vec3u) {
    let at = (id.z * 4 + id.y) * 4 + id.x;
    output[at] = input[at];
}

@compute @workgroup_size(X, Y, Z)
fn add_one(@builtin(global_invocation_id) id: vec3u) {
    let at = (id.z * 4 + id.y) * 4 + id.x;
    output[at] = input[at] + 1;
}
