//! What kernels take from the host's headers under nvcc. NVRTC has none of those.

const INTEGERS: &str = "
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
typedef long long intptr_t;
typedef unsigned long long uintptr_t;
#define INT8_MAX 127
#define INT8_MIN (-128)
#define UINT8_MAX 255
#define INT16_MAX 32767
#define INT16_MIN (-32768)
#define UINT16_MAX 65535
#define INT32_MAX 2147483647
#define INT32_MIN (-2147483647 - 1)
#define UINT32_MAX 4294967295u
#define INT64_MAX 9223372036854775807ll
#define INT64_MIN (-9223372036854775807ll - 1)
#define UINT64_MAX 18446744073709551615ull
namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::intptr_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::uintptr_t;
}
";
const LIMITS: &str = "
#define CHAR_BIT 8
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-2147483647 - 1)
#define UINT_MAX 4294967295u
#define LLONG_MAX 9223372036854775807ll
#define ULLONG_MAX 18446744073709551615ull
";
const FLOATS: &str = "
#define FLT_MIN 1.17549435e-38f
#define FLT_MAX 3.40282347e+38f
#define FLT_EPSILON 1.19209290e-7f
#define DBL_MIN 2.2250738585072014e-308
#define DBL_MAX 1.7976931348623157e+308
#define DBL_EPSILON 2.2204460492503131e-16
";
const MATH: &str = "
#define INFINITY (__builtin_bit_cast(float, 0x7f800000))
#define HUGE_VALF INFINITY
#define NAN (__builtin_bit_cast(float, 0x7fffffff))
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_LOG2E 1.44269504088896340736
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT1_2 0.70710678118654752440
#define M_E 2.71828182845904523536
#define M_PI 3.14159265358979323846
#define M_SQRT2 1.41421356237309504880
namespace std {
using ::abs; using ::fabs; using ::floor; using ::ceil; using ::round; using ::fmod; using ::fmin; using ::fmax;
using ::sqrt; using ::pow; using ::exp; using ::exp2; using ::log; using ::log2; using ::erf; using ::fma;
using ::sin; using ::cos; using ::tan; using ::tanh; using ::atan2; using ::isnan; using ::isinf;
}
";

/// NVRTC has built in whatever else device code can use of the headers that have only this.
const SHORT_NAMES: &str = "
typedef unsigned int uint;
typedef unsigned short ushort;
namespace std { using ::size_t; using ::ptrdiff_t; }
";

const HEADERS: [(&[&str], &str); 5] = [
    (&["stdint.h", "cstdint", "inttypes.h"], INTEGERS),
    (&["limits.h", "climits"], LIMITS),
    (&["float.h", "cfloat"], FLOATS),
    (&["math.h", "cmath"], MATH),
    (
        &[
            "assert.h",
            "cassert",
            "stddef.h",
            "cstddef",
            "stdio.h",
            "cstdio",
            "stdlib.h",
            "cstdlib",
            "string.h",
            "cuda_runtime.h",
            "device_launch_parameters.h",
        ],
        SHORT_NAMES,
    ),
];

/// Each as its name and its text.
pub(super) fn stand_ins() -> Vec<(String, String)> {
    let mut headers = Vec::new();
    for (names, text) in HEADERS {
        headers.extend(names.iter().map(|&name| (name.into(), text.into())));
    }
    headers
}
