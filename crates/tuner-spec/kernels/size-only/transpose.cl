// Transposes a row-major matrix.

kernel void transpose(global const float *input, global float *output, uint width, uint height) {
    uint x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height) {
        output[x * height + y] = input[y * width + x];
    }
}
