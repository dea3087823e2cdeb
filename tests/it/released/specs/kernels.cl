#include "offset.h"

kernel void copy(global const uchar *input, global uchar *output) {
    output[get_global_id(0)] = input[get_global_id(0)];
}

kernel void every_type(global float *f32, global double *f64, global uchar *u8, global char *i8,
                       global ushort *u16, global short *i16, global uint *u32, global int *i32,
                       global ulong *u64, global long *i64) {
    size_t at = get_global_id(0);
    f32[at] += f64[at] + u8[at] + i8[at] + u16[at] + i16[at] + u32[at] + i32[at];
    u64[at] += i64[at];
}

#ifdef WIDTH
kernel void tile(global float *output, local float *shared, float factor, int2 pair, long big) {
    size_t lane = get_local_id(1) * WIDTH + get_local_id(0);
    shared[lane] = factor * SCALE + pair.y + OFFSET + EXTRA + (big > 0);
    output[get_global_id(1) * 8 + get_global_id(0)] = shared[lane];
}
#endif

// It is wrong in a workgroup of more than eight.
kernel void narrow(global int *output) {
    output[get_global_id(0)] = get_local_id(0) < 8;
}
