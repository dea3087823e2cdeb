// Divides each row of a matrix of halves by its root mean square. A workgroup takes one row.
kernel void norm(global const half *x, global half *y, uint columns, local float *squares) {
    uint place = get_local_id(0), size = get_local_size(0), start = get_group_id(0) * columns;
    float own = 0;
    for (uint column = place; column < columns; column += size) {
        float value = vload_half(start + column, x);
        own += value * value;
    }
    squares[place] = own;
    for (uint width = size / 2; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (place < width) {
            squares[place] += squares[place + width];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float scale = rsqrt(squares[0] / columns + 1e-6f);
    for (uint column = place; column < columns; column += size) {
        vstore_half(vload_half(start + column, x) * scale, start + column, y);
    }
}
