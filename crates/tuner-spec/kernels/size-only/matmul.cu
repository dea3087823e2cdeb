// c = a * b for n-by-n matrices, in tiles that a block shares.
// Both axes of the block must divide n, and be at most MAX_SIDE.

#define MAX_SIDE 64
#define DEPTH 16

extern "C" __global__ void matmul(const float *a, const float *b, float *c, unsigned n) {
    __shared__ float tile_a[MAX_SIDE][DEPTH];
    __shared__ float tile_b[DEPTH][MAX_SIDE];
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    unsigned local_x = threadIdx.x, local_y = threadIdx.y;
    float sum = 0.0f;
    for (unsigned start = 0; start < n; start += DEPTH) {
        for (unsigned k = local_x; k < DEPTH; k += blockDim.x) {
            tile_a[local_y][k] = a[y * n + start + k];
        }
        for (unsigned k = local_y; k < DEPTH; k += blockDim.y) {
            tile_b[k][local_x] = b[(start + k) * n + x];
        }
        __syncthreads();
        for (unsigned k = 0; k < DEPTH; k++) {
            sum += tile_a[local_y][k] * tile_b[k][local_x];
        }
        __syncthreads();
    }
    c[y * n + x] = sum;
}
