// Stirs numbers in place. No round can start before the last one ends, so the time follows `rounds`.
@group(0) @binding(0) var<storage, read_write> y: array<u32>;
@group(0) @binding(1) var<uniform> rounds: u32;

@compute @workgroup_size(64)
fn run(@builtin(global_invocation_id) id: vec3u) {
    var value = y[id.x];
    for (var turn = 0u; turn < rounds; turn++) {
        value = (value ^ (value >> 7u)) * 1664525u + turn;
    }
    y[id.x] = value;
}
