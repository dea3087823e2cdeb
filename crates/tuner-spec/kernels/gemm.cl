// c = a * b for n-by-n matrices, in tiles that a work-group shares through local memory.
//
// A work-group is BX by BY. Each work item computes ROWS rows of VECTOR columns, so a tile of c is
// BY * ROWS high and BX * VECTOR wide. The sum is taken DEPTH terms at a time, and UNROLL of those
// are unrolled. The sides of a tile and DEPTH must divide n.

#define JOIN(a, b) a##b
#define WITH_WIDTH(name, width) JOIN(name, width)
#define PRAGMA(text) _Pragma(#text)
#define UNROLL_BY(count) PRAGMA(unroll count)

#if VECTOR == 1
typedef float vector;
#else
typedef WITH_WIDTH(float, VECTOR) vector;
#endif

kernel void tiled(global const float *a, global const vector *b, global vector *c, uint n) {
    local float tile_a[BY * ROWS][DEPTH];
    local vector tile_b[DEPTH][BX];
    const uint x = get_local_id(0), y = get_local_id(1);
    const uint column = get_global_id(0), top = get_group_id(1) * BY * ROWS;
    const uint vectors_in_a_row = n / VECTOR;

    vector sums[ROWS];
    for (uint row = 0; row < ROWS; row++) {
        sums[row] = 0.0f;
    }
    for (uint start = 0; start < n; start += DEPTH) {
        for (uint row = y * ROWS; row < (y + 1) * ROWS; row++) {
            for (uint k = x; k < DEPTH; k += BX) {
                tile_a[row][k] = a[(top + row) * n + start + k];
            }
        }
        for (uint k = y; k < DEPTH; k += BY) {
            tile_b[k][x] = b[(start + k) * vectors_in_a_row + column];
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        UNROLL_BY(UNROLL)
        for (uint k = 0; k < DEPTH; k++) {
            const vector from_b = tile_b[k][x];
            #pragma unroll
            for (uint row = 0; row < ROWS; row++) {
                sums[row] += tile_a[y * ROWS + row][k] * from_b;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (uint row = 0; row < ROWS; row++) {
        c[(top + y * ROWS + row) * vectors_in_a_row + column] = sums[row];
    }
}

// The same product as a textbook has it, which gives the right result to compare with.
kernel void plain(global const float *a, global const float *b, global float *c, uint n) {
    const uint x = get_global_id(0), y = get_global_id(1);
    float sum = 0.0f;
    for (uint k = 0; k < n; k++) {
        sum += a[y * n + k] * b[k * n + x];
    }
    c[y * n + x] = sum;
}
