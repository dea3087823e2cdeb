// c = a * b for n-by-n matrices, in tiles that a block shares.
//
// A block is BX by BY. Each thread computes ROWS by COLUMNS elements, so a tile of c is BY * ROWS high
// and BX * COLUMNS wide. The sum is taken DEPTH terms at a time, and UNROLL of those are unrolled. The
// sides of a tile and DEPTH must divide n.

__global__ void __launch_bounds__(BX * BY)
tiled(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, unsigned n) {
    // The spare column keeps the rows that a warp reads in different banks.
    __shared__ float tile_a[BY * ROWS][DEPTH + 1];
    __shared__ float tile_b[DEPTH][BX * COLUMNS];
    const unsigned x = threadIdx.x, y = threadIdx.y, place = y * BX + x;
    const unsigned top = blockIdx.y * BY * ROWS, left = blockIdx.x * BX * COLUMNS;

    float sums[ROWS][COLUMNS] = {};
    for (unsigned start = 0; start < n; start += DEPTH) {
        for (unsigned at = place; at < BY * ROWS * DEPTH; at += BX * BY) {
            tile_a[at / DEPTH][at % DEPTH] = a[(top + at / DEPTH) * n + start + at % DEPTH];
        }
        for (unsigned at = place; at < DEPTH * BX * COLUMNS; at += BX * BY) {
            const unsigned k = at / (BX * COLUMNS), column = at % (BX * COLUMNS);
            tile_b[k][column] = b[(start + k) * n + left + column];
        }
        __syncthreads();

        #pragma unroll UNROLL
        for (unsigned k = 0; k < DEPTH; k++) {
            #pragma unroll
            for (unsigned row = 0; row < ROWS; row++) {
                #pragma unroll
                for (unsigned column = 0; column < COLUMNS; column++) {
                    sums[row][column] += tile_a[row * BY + y][k] * tile_b[k][column * BX + x];
                }
            }
        }
        __syncthreads();
    }
    #pragma unroll
    for (unsigned row = 0; row < ROWS; row++) {
        #pragma unroll
        for (unsigned column = 0; column < COLUMNS; column++) {
            c[(top + row * BY + y) * n + left + column * BX + x] = sums[row][column];
        }
    }
}

// The same product as a textbook has it, which gives the right result to compare with.
__global__ void plain(const float *a, const float *b, float *c, unsigned n) {
    const unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0.0f;
    for (unsigned k = 0; k < n; k++) {
        sum += a[y * n + k] * b[k * n + x];
    }
    c[y * n + x] = sum;
}
