// Weighs each pixel with its neighbours, by a filter in constant memory. Edges repeat.
// It names its block's size as kernels for Kernel Tuner do.
#define RADIUS 2
#define SIDE (2 * RADIUS + 1)

__constant__ float filter[SIDE * SIDE];

extern "C" __global__ void blur(const float *picture, float *blurred, int width, int height) {
    __shared__ float tile[block_size_y + 2 * RADIUS][block_size_x + 2 * RADIUS];
    const int left = blockIdx.x * block_size_x, top = blockIdx.y * block_size_y;
    for (int row = threadIdx.y; row < block_size_y + 2 * RADIUS; row += block_size_y) {
        for (int column = threadIdx.x; column < block_size_x + 2 * RADIUS; column += block_size_x) {
            const int x = min(max(left + column - RADIUS, 0), width - 1);
            const int y = min(max(top + row - RADIUS, 0), height - 1);
            tile[row][column] = picture[y * width + x];
        }
    }
    __syncthreads();

    float sum = 0;
    #pragma unroll
    for (int at = 0; at < SIDE * SIDE; at++) {
        sum += filter[at] * tile[threadIdx.y + at / SIDE][threadIdx.x + at % SIDE];
    }
    const int x = left + threadIdx.x, y = top + threadIdx.y;
    if (x < width && y < height) {
        blurred[y * width + x] = sum;
    }
}
