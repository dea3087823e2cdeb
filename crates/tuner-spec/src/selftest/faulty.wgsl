// Doubles a vector. FAULT 1 gets one element wrong, and FAULT 2 also writes past the end.
const FAULT = 0;

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(64)
fn run(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if FAULT == 2 && i == 1000 {
        y[i + 3096] = 1.0;
    }
    y[i] = select(2.0, 2.01, FAULT == 1 && i == 1000) * x[i];
}
