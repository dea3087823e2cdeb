// Lets the host's compiler read a CUDA kernel. It has as much of CUDA as the tests use.
#include <math.h>
#include <string.h>

#include "shared.h"

extern "C" { StandInThread *stand_in_thread; }

#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
// Blocks run one after another, so one copy serves them all.
#define __shared__ static
#define threadIdx (stand_in_thread->thread)
#define blockIdx (stand_in_thread->block)
#define blockDim (stand_in_thread->block_size)
#define gridDim (stand_in_thread->grid_size)
static const int warpSize = 32;

#define STAND_IN_VECTORS(name, type) \
    struct name##2 { type x, y; }; \
    struct name##3 { type x, y, z; }; \
    struct name##4 { type x, y, z, w; };
STAND_IN_VECTORS(float, float)
STAND_IN_VECTORS(double, double)
STAND_IN_VECTORS(char, signed char)
STAND_IN_VECTORS(uchar, unsigned char)
STAND_IN_VECTORS(short, short)
STAND_IN_VECTORS(ushort, unsigned short)
STAND_IN_VECTORS(int, int)
STAND_IN_VECTORS(uint, unsigned)

struct __half { _Float16 value; };
typedef __half half;
inline float __half2float(__half own) { return own.value; }
inline __half __float2half(float own) { return {(_Float16)own}; }

template <class Number> Number min(Number a, Number b) { return a < b ? a : b; }
template <class Number> Number max(Number a, Number b) { return a > b ? a : b; }
template <class Number> Number __ldg(const Number *place) { return *place; }
inline float rsqrtf(float own) { return 1 / sqrtf(own); }

template <class Number> Number atomicAdd(Number *place, Number term) {
    Number before = *place;
    *place += term;
    return before;
}

inline void __syncthreads() { stand_in_thread->wait_for_block(); }

template <class Number> Number __shfl_down_sync(unsigned, Number value, unsigned distance) {
    unsigned place = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    unsigned lane = place % warpSize;
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = stand_in_thread->shuffle(bits, lane + distance < warpSize ? lane + distance : lane);
    memcpy(&value, &bits, sizeof value);
    return value;
}

template <size_t...> struct StandInIndices {};

template <class... Types, size_t... Indices>
void stand_in_call(void (*kernel)(Types...), void **parameters, StandInIndices<Indices...>) {
    kernel(*(Types *)parameters[Indices]...);
}

template <class... Types> StandInName stand_in_describe(void (*kernel)(Types...)) {
    auto call = [](void *own, void **parameters) {
        stand_in_call((void (*)(Types...))own, parameters, StandInIndices<__integer_pack(sizeof...(Types))...>());
    };
    return {(void *)kernel, 0, call, sizeof...(Types), {sizeof(Types)...}};
}

template <class Type> StandInName stand_in_describe(Type *variable) {
    return {(void *)variable, sizeof(Type)};
}
