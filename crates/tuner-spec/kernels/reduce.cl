// Sums a vector. Each workgroup leaves one partial sum, so a second launch over those gives the total.
// The workgroup's size is a power of two.
kernel void reduce(global const float *terms, uint count, global float *sums, local float *tree) {
    uint place = get_local_id(0);
    float own = 0;
    for (uint index = get_global_id(0); index < count; index += get_global_size(0)) {
        own += terms[index];
    }
    tree[place] = own;
    for (uint width = get_local_size(0) / 2; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (place < width) {
            tree[place] += tree[place + width];
        }
    }
    if (place == 0) {
        sums[get_group_id(0)] = tree[0];
    }
}
