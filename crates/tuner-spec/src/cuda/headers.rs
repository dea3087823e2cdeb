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
#define INT32_MAX 2147483647
#define INT32_MIN (-2147483647 - 1)
#define UINT32_MAX 4294967295u
#define INT64_MAX 9223372036854775807ll
#define UINT64_MAX 18446744073709551615ull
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
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#define M_E 2.71828182845904523536
#define M_PI 3.14159265358979323846
#define M_SQRT2 1.41421356237309504880
";

/// NVRTC has built in whatever device code can use of those that are empty here.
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
        "",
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
