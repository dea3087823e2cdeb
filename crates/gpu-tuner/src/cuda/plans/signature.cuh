// Has the compiler tell what a kernel takes, through typedefs, macros and templates. Each parameter
// becomes a number in the name of a variable: 1000 times its size, 10 times its element's code, and 0
// for a value, 1 for a pointer or 2 for a pointer to const.
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

namespace hwid_signature {

template <class hwid_type> struct hwid_element { static const int hwid_code = 0; };
template <class hwid_type> struct hwid_element<const hwid_type> : hwid_element<hwid_type> {};
template <class hwid_type> struct hwid_element<volatile hwid_type> : hwid_element<hwid_type> {};
template <class hwid_type> struct hwid_element<const volatile hwid_type> : hwid_element<hwid_type> {};

template <class hwid_type, size_t hwid_length> struct hwid_element<hwid_type[hwid_length]> : hwid_element<hwid_type> {};
template <class hwid_type, size_t hwid_length> struct hwid_element<const hwid_type[hwid_length]> : hwid_element<hwid_type> {};

// A float has its bytes for a code, a signed integer 10 more, and an unsigned one 20 more. bf16 is 3.
#define HWID_ONE(type, code) template <> struct hwid_element<type> { static const int hwid_code = code; };
#define HWID_VECTORS(name, code) HWID_ONE(name##2, code) HWID_ONE(name##3, code) HWID_ONE(name##4, code)
#define HWID_INTEGER(type) HWID_ONE(signed type, 10 + sizeof(type)) HWID_ONE(unsigned type, 20 + sizeof(type))
HWID_ONE(float, 4) HWID_VECTORS(float, 4)
HWID_ONE(double, 8) HWID_ONE(double2, 8) HWID_ONE(double3, 8)
HWID_ONE(::__half, 2) HWID_ONE(::__half2, 2)
HWID_ONE(::__nv_bfloat16, 3) HWID_ONE(::__nv_bfloat162, 3)
HWID_ONE(bool, 11) HWID_ONE(char, 11)
HWID_INTEGER(char) HWID_VECTORS(char, 11) HWID_VECTORS(uchar, 21)
HWID_INTEGER(short) HWID_VECTORS(short, 12) HWID_VECTORS(ushort, 22)
HWID_INTEGER(int) HWID_VECTORS(int, 14) HWID_VECTORS(uint, 24)
HWID_INTEGER(long) HWID_INTEGER(long long)
#undef HWID_ONE
#undef HWID_VECTORS
#undef HWID_INTEGER

template <class hwid_type> struct hwid_parameter {
    static const long long hwid_number = 1000 * sizeof(hwid_type) + 10 * hwid_element<hwid_type>::hwid_code;
};
template <class hwid_type> struct hwid_parameter<hwid_type *> {
    static const long long hwid_number = 1000 * sizeof(void *) + 10 * hwid_element<hwid_type>::hwid_code + 1;
};
template <class hwid_type> struct hwid_parameter<const hwid_type *> {
    static const long long hwid_number = hwid_parameter<hwid_type *>::hwid_number + 1;
};

template <long long... hwid_numbers> struct hwid_list {};
template <class... hwid_types>
__device__ hwid_list<hwid_parameter<hwid_types>::hwid_number...> hwid_of(void (*)(hwid_types...));
template <class hwid_type> __device__ hwid_list<hwid_parameter<hwid_type>::hwid_number> hwid_of_variable(hwid_type *);
template <class hwid_type> __device__ char hwid_variable;

}
