// Averages each cell with its four neighbours. Edges repeat.

extern "C" __global__ void stencil(const float *input, float *output, unsigned width, unsigned height) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) {
        unsigned row = y * width;
        float left = input[row + max(x, 1u) - 1];
        float right = input[row + min(x + 1, width - 1)];
        float above = input[(max(y, 1u) - 1) * width + x];
        float below = input[min(y + 1, height - 1) * width + x];
        output[row + x] = 0.2f * (input[row + x] + left + right + above + below);
    }
}
