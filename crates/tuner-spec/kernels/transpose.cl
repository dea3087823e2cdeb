// Three ways to transpose a square matrix. Which is fastest depends on the device.
kernel void reading_rows(global const float *x, global float *y, uint n) {
    y[get_global_id(0) * n + get_global_id(1)] = x[get_global_id(1) * n + get_global_id(0)];
}

kernel void writing_rows(global const float *x, global float *y, uint n) {
    y[get_global_id(1) * n + get_global_id(0)] = x[get_global_id(0) * n + get_global_id(1)];
}

kernel void tiled(global const float *x, global float *y, uint n) {
    // The spare column keeps a column's elements in different banks.
    local float tile[TILE][TILE + 1];
    uint left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    uint column = get_local_id(0), row = get_local_id(1);
    tile[row][column] = x[(top + row) * n + left + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    y[(left + row) * n + top + column] = tile[column][row];
}
