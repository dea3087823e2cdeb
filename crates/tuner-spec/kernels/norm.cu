// Divides each row of a matrix of halves by its root mean square. A block of whole warps takes one row.
#include <cuda_fp16.h>

__global__ void norm_rows(const half *x, half *y, unsigned columns) {
    __shared__ float of_warps[32];
    const unsigned place = threadIdx.x, start = blockIdx.x * columns;
    float own = 0;
    for (unsigned column = place; column < columns; column += blockDim.x) {
        const float value = __half2float(x[start + column]);
        own += value * value;
    }
    for (unsigned distance = warpSize / 2; distance > 0; distance /= 2) {
        own += __shfl_down_sync(0xffffffff, own, distance);
    }
    if (place % warpSize == 0) {
        of_warps[place / warpSize] = own;
    }
    __syncthreads();

    float squares = 0;
    for (unsigned warp = 0; warp < blockDim.x / warpSize; warp++) {
        squares += of_warps[warp];
    }
    const float scale = rsqrtf(squares / columns + 1e-6f);
    for (unsigned column = place; column < columns; column += blockDim.x) {
        y[start + column] = __float2half(__half2float(x[start + column]) * scale);
    }
}
