// c = a * b for n-by-n matrices, in tiles that a workgroup shares.
//
// A workgroup is BX by BY. Each invocation computes ROWS rows of COLUMNS columns, so a tile of c is
// BY * ROWS high and BX * COLUMNS wide. The sum is taken DEPTH terms at a time. The sides of a tile
// and DEPTH must divide n.
//
// These are consts because an override cannot size the array inside `tiled`.
const BX = 8u;
const BY = 8u;
const ROWS = 1u;
const COLUMNS = 1u;
const DEPTH = 8u;

const HEIGHT = BY * ROWS;
const WIDTH = BX * COLUMNS;

@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(0) @binding(3) var<uniform> n: u32;

var<workgroup> tile_a: array<f32, HEIGHT * DEPTH>;
var<workgroup> tile_b: array<f32, DEPTH * WIDTH>;

@compute @workgroup_size(BX, BY)
fn tiled(
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_id) local: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let top = group.y * HEIGHT;
    let left = group.x * WIDTH;
    var sums: array<f32, ROWS * COLUMNS>;
    for (var start = 0u; start < n; start += DEPTH) {
        for (var at = lane; at < HEIGHT * DEPTH; at += BX * BY) {
            tile_a[at] = a[(top + at / DEPTH) * n + start + at % DEPTH];
        }
        for (var at = lane; at < DEPTH * WIDTH; at += BX * BY) {
            tile_b[at] = b[(start + at / WIDTH) * n + left + at % WIDTH];
        }
        workgroupBarrier();

        for (var k = 0u; k < DEPTH; k++) {
            for (var row = 0u; row < ROWS; row++) {
                let from_a = tile_a[(local.y * ROWS + row) * DEPTH + k];
                for (var column = 0u; column < COLUMNS; column++) {
                    sums[row * COLUMNS + column] += from_a * tile_b[k * WIDTH + column * BX + local.x];
                }
            }
        }
        workgroupBarrier();
    }
    for (var row = 0u; row < ROWS; row++) {
        for (var column = 0u; column < COLUMNS; column++) {
            let at = (top + local.y * ROWS + row) * n + left + column * BX + local.x;
            c[at] = sums[row * COLUMNS + column];
        }
    }
}

// The same product as a textbook has it, which gives the right result to compare with.
@compute @workgroup_size(8, 8)
fn plain(@builtin(global_invocation_id) id: vec3u) {
    var sum = 0.0;
    for (var k = 0u; k < n; k++) {
        sum += a[id.y * n + k] * b[k * n + id.x];
    }
    c[id.y * n + id.x] = sum;
}
