// Three ways to transpose a square matrix. Which is fastest depends on the device.
const TILE = 16u;

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> n: u32;

@compute @workgroup_size(TILE, TILE)
fn reading_rows(@builtin(global_invocation_id) id: vec3u) {
    y[id.x * n + id.y] = x[id.y * n + id.x];
}

@compute @workgroup_size(TILE, TILE)
fn writing_rows(@builtin(global_invocation_id) id: vec3u) {
    y[id.y * n + id.x] = x[id.x * n + id.y];
}

// The spare column keeps a column's elements in different banks.
var<workgroup> tile: array<array<f32, TILE + 1>, TILE>;

@compute @workgroup_size(TILE, TILE)
fn tiled(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) place: vec3u) {
    let corner = group.xy * TILE;
    tile[place.y][place.x] = x[(corner.y + place.y) * n + corner.x + place.x];
    workgroupBarrier();
    y[(corner.x + place.y) * n + corner.y + place.x] = tile[place.x][place.y];
}
