// c = a * b for n-by-n matrices, in tiles that a work-group shares.
// Both axes of the work-group must divide n, and be at most MAX_SIDE.

#define MAX_SIDE 64
#define DEPTH 16

kernel void matmul(global const float *a, global const float *b, global float *c, uint n) {
    local float tile_a[MAX_SIDE][DEPTH];
    local float tile_b[DEPTH][MAX_SIDE];
    uint x = get_global_id(0), y = get_global_id(1);
    uint local_x = get_local_id(0), local_y = get_local_id(1);
    float sum = 0.0f;
    for (uint start = 0; start < n; start += DEPTH) {
        for (uint k = local_x; k < DEPTH; k += get_local_size(0)) {
            tile_a[local_y][k] = a[y * n + start + k];
        }
        for (uint k = local_y; k < DEPTH; k += get_local_size(1)) {
            tile_b[k][local_x] = b[(start + k) * n + x];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint k = 0; k < DEPTH; k++) {
            sum += tile_a[local_y][k] * tile_b[k][local_x];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[y * n + x] = sum;
}
