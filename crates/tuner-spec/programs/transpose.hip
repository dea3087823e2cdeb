// Transposes a matrix through shared memory, checks the result, and prints the bandwidth.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#ifndef TILE
#define TILE 16
#endif
#ifndef ROWS
#define ROWS 16
#endif
#ifndef PAD
#define PAD 0
#endif

__global__ void transpose(const float *x, float *y, size_t n) {
    __shared__ float tile[TILE][TILE + PAD];
    size_t left = size_t(blockIdx.x) * TILE, top = size_t(blockIdx.y) * TILE;
    unsigned lane = threadIdx.x;
    for (unsigned row = threadIdx.y; row < TILE; row += ROWS)
        if (top + row < n && left + lane < n) tile[row][lane] = x[(top + row) * n + left + lane];
    __syncthreads();
    for (unsigned row = threadIdx.y; row < TILE; row += ROWS)
        if (left + row < n && top + lane < n) y[(left + row) * n + top + lane] = tile[lane][row];
}

static void check(hipError_t error) {
    if (error != hipSuccess) {
        std::fprintf(stderr, "%s\n", hipGetErrorString(error));
        std::exit(1);
    }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        std::fprintf(stderr, "usage: transpose N\n");
        return 2;
    }
    size_t n = std::strtoul(argv[1], nullptr, 10), bytes = n * n * sizeof(float);
    std::vector<float> x(n * n), y(n * n);
    for (size_t i = 0; i < x.size(); i++) x[i] = 1 + i % 1009;

    float *device_x, *device_y;
    check(hipMalloc(&device_x, bytes));
    check(hipMalloc(&device_y, bytes));
    check(hipMemcpy(device_x, x.data(), bytes, hipMemcpyHostToDevice));
    // Memory may still hold an earlier run's result.
    check(hipMemset(device_y, 0, bytes));

    unsigned tiles = (n + TILE - 1) / TILE;
    auto launch = [&](int times) {
        for (int i = 0; i < times; i++)
            transpose<<<dim3(tiles, tiles), dim3(TILE, ROWS)>>>(device_x, device_y, n);
        check(hipGetLastError());
    };
    // A GPU is idle between two runs, so each run first brings it up to speed.
    const int launches = 200;
    launch(launches);
    hipEvent_t start, stop;
    check(hipEventCreate(&start));
    check(hipEventCreate(&stop));
    check(hipEventRecord(start));
    launch(launches);
    check(hipEventRecord(stop));
    check(hipEventSynchronize(stop));
    float milliseconds;
    check(hipEventElapsedTime(&milliseconds, start, stop));

    check(hipMemcpy(y.data(), device_y, bytes, hipMemcpyDeviceToHost));
    for (size_t row = 0; row < n; row++)
        for (size_t column = 0; column < n; column++)
            if (y[column * n + row] != x[row * n + column]) {
                std::fprintf(stderr, "row %zu, column %zu is wrong\n", row, column);
                return 1;
            }
    std::printf("%g GB/s\n", 2.0 * bytes * launches / (milliseconds * 1e6));
    return 0;
}
