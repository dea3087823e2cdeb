// Averages each cell with its four neighbours. Edges repeat.

kernel void stencil(global const float *input, global float *output, uint width, uint height) {
    uint x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height) {
        uint row = y * width;
        float left = input[row + max(x, 1u) - 1];
        float right = input[row + min(x + 1, width - 1)];
        float above = input[(max(y, 1u) - 1) * width + x];
        float below = input[min(y + 1, height - 1) * width + x];
        output[row + x] = 0.2f * (input[row + x] + left + right + above + below);
    }
}
