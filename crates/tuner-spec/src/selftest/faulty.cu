// Doubles a vector. FAULT 1 gets one element wrong, and FAULT 2 also writes past the end.
__global__ void run(const float *x, float *y) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = (FAULT == 1 && i == 1000 ? 2.01f : 2.0f) * x[i];
    if (FAULT == 2 && i == 1000) y[i + 3096] = 1;
}
