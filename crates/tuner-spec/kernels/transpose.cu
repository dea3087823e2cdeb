// Three ways to transpose a square matrix. Which is fastest depends on the device.
__global__ void reading_rows(const float *x, float *y, unsigned n) {
    const unsigned column = blockIdx.x * TILE + threadIdx.x, row = blockIdx.y * TILE + threadIdx.y;
    y[column * n + row] = x[row * n + column];
}

__global__ void writing_rows(const float *x, float *y, unsigned n) {
    const unsigned column = blockIdx.x * TILE + threadIdx.x, row = blockIdx.y * TILE + threadIdx.y;
    y[row * n + column] = x[column * n + row];
}

__global__ void tiled(const float *x, float *y, unsigned n) {
    // The spare column keeps a column's elements in different banks.
    __shared__ float tile[TILE][TILE + 1];
    const unsigned left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    const unsigned column = threadIdx.x, row = threadIdx.y;
    tile[row][column] = x[(top + row) * n + left + column];
    __syncthreads();
    y[(left + row) * n + top + column] = tile[column][row];
}
