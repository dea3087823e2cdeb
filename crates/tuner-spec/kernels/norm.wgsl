// Divides each row of a matrix by its root mean square. A workgroup takes one row.
override WG: u32 = 64;

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> columns: u32;

var<workgroup> squares: array<f32, WG>;

@compute @workgroup_size(WG)
fn norm(@builtin(workgroup_id) row: vec3u, @builtin(local_invocation_index) place: u32) {
    let start = row.x * columns;
    var own = 0.0;
    for (var column = place; column < columns; column += WG) {
        own += x[start + column] * x[start + column];
    }
    squares[place] = own;
    for (var half = WG / 2; half > 0; half /= 2) {
        workgroupBarrier();
        if place < half {
            squares[place] += squares[place + half];
        }
    }
    let scale = inverseSqrt(workgroupUniformLoad(&squares[0]) / f32(columns) + 1e-6);
    for (var column = place; column < columns; column += WG) {
        y[start + column] = x[start + column] * scale;
    }
}
