// Sums a vector. Each block leaves one partial sum, so a second launch over those gives the total.
// The block's size is a power of two, and it has one number of dynamic shared memory for each thread.
template <class Number>
__global__ void reduce(const Number *terms, unsigned count, Number *sums) {
    extern __shared__ Number tree[];
    const unsigned place = threadIdx.x;
    Number own = 0;
    for (unsigned index = blockIdx.x * blockDim.x + place; index < count; index += gridDim.x * blockDim.x) {
        own += terms[index];
    }
    tree[place] = own;
    for (unsigned width = blockDim.x / 2; width > 0; width /= 2) {
        __syncthreads();
        if (place < width) {
            tree[place] += tree[place + width];
        }
    }
    if (place == 0) {
        sums[blockIdx.x] = tree[0];
    }
}
