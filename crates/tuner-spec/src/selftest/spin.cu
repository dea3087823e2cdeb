// Stirs numbers in place. No round can start before the last one ends, so the time follows `rounds`.
__global__ void run(unsigned *y, unsigned rounds) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, value = y[i];
    for (unsigned round = 0; round < rounds; round++) {
        value = (value ^ (value >> 7)) * 1664525u + round;
    }
    y[i] = value;
}
