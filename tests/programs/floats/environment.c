// Each operation in each rounding mode, with the flags that it raises. Each function does its
// operation on the same operands in every mode, which tempts a compiler to do it once.
#define _GNU_SOURCE
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#ifdef STRICT
#pragma STDC FENV_ACCESS ON
#define IF_STRICT(cases) cases
#else
#define IF_STRICT(cases)
#endif

typedef long double Extended;
#ifdef __x86_64__
typedef __float128 Quad;
#else
typedef long double Quad;
#endif
typedef _Float16 Half;
typedef __int128 Wide;
typedef unsigned long Natural;
typedef double Pair __attribute__((vector_size(16)));

static const double reals[] = {0, -0.0, 1, 3, -7, 0.1, -2.5, 0.75, 65519, 3e9, -3e9, 1e19, 1e-7, 6.1034e-5,
                               0x1.fffffffp-127, 1e-310, DBL_MAX, -1e39, INFINITY, NAN};
static const long wholes[] = {0, 1, -1, 2049, -70000, 16777217, -16777219, 0x7fffffffffffffff, -0x7000000000000001};
#define COUNT(array) (sizeof array / sizeof *array)

static unsigned long sum;

// A NaN's sign and payload depend on the order of the operands, which is the compiler's choice.
#define NOTE(result, is_float)                                                            \
    do {                                                                                  \
        int raised = fetestexcept(FE_ALL_EXCEPT);                                         \
        unsigned long bits[2] = {0};                                                      \
        memcpy(bits, &result, __builtin_types_compatible_p(typeof(result), Extended) ? 10 : sizeof result); \
        if (is_float && result != result) bits[0] = bits[1] = 0;                          \
        if (raised & FE_INVALID && !is_float && sizeof result > 1) bits[0] = bits[1] = 0; \
        sum = (sum ^ sum >> 29) * 1000003 + bits[0] * 31 + bits[1] * 7 + raised;          \
    } while (0)
#define IN_MODE(mode, expression)                                   \
    {                                                               \
        fesetround(mode), feclearexcept(FE_ALL_EXCEPT);             \
        typeof(expression) result = expression;                     \
        NOTE(result, (__builtin_classify_type(result) == 8));       \
    }
#define CASE(name, Type, inputs, expression)                                                     \
    __attribute__((noinline)) void hot_##name(Type a, Type b) {                                  \
        IN_MODE(FE_UPWARD, expression) IN_MODE(FE_DOWNWARD, expression)                          \
        IN_MODE(FE_TOWARDZERO, expression) IN_MODE(FE_TONEAREST, expression)                     \
    }                                                                                            \
    static void name(void) {                                                                     \
        sum = 0;                                                                                 \
        for (int i = 0; i < 3 * COUNT(inputs); i++)                                              \
            hot_##name(inputs[i % COUNT(inputs)], inputs[(i * 7 + i / COUNT(inputs)) % COUNT(inputs)]); \
        printf(#name " %lx\n", sum);                                                             \
    }
#define FOR_TYPE(T)                                                                              \
    CASE(T##_sum, T, reals, (T)(a + b)) CASE(T##_quotient, T, reals, (T)(a / b))                 \
    CASE(T##_equal, T, reals, (_Bool)(a == b)) IF_STRICT(CASE(T##_less, T, reals, (_Bool)(a < b))) \
    CASE(T##_to_long, T, reals, (long)a) CASE(T##_from_long, long, wholes, (T)a)                 \
    CASE(T##_to_float, T, reals, (float)a) CASE(T##_to_half, T, reals, (Half)a)
#define CASES                                                                                    \
    FOR_TYPE(double) FOR_TYPE(Extended) FOR_TYPE(Quad)                                           \
    CASE(half_product, Half, reals, (Half)(a * b)) CASE(float_difference, float, reals, a - b)   \
    CASE(root, double, reals, __builtin_elementwise_sqrt(a))                                     \
    CASE(float_root, float, reals, __builtin_elementwise_sqrt(a))                                \
    CASE(product_and_sum, double, reals, a * b + a) CASE(fused, double, reals, fma(a, b, b))     \
    CASE(downwards, double, reals, floor(a)) CASE(nearby, double, reals, nearbyint(a))           \
    CASE(rounded, float, reals, rintf(a)) CASE(to_nearest_long, double, reals, lrint(a))         \
    CASE(quietly, double, reals, (_Bool)isless(a, b)) CASE(constant, double, reals, third(1))    \
    CASE(to_int, double, reals, (int)a) CASE(to_unsigned, float, reals, (unsigned)a)             \
    CASE(from_int, int, wholes, (float)a) CASE(from_natural, Natural, wholes, (double)(a | 1))   \
    CASE(float_from_natural, Natural, wholes, (float)a) CASE(half_from_int, int, wholes, (Half)a) \
    CASE(from_wide, Wide, wholes, (double)(a * b + 1)) CASE(narrowed, Quad, reals, (double)(a / 3)) \
    CASE(lanes, double, reals, ((Pair){a, 1} / (Pair){b, 3})[1]) CASE(helped, double, reals, helper(a, b)) \
    IF_STRICT(CASE(to_natural, double, reals, (Natural)fmin(fabs(a), 1.5e19))                    \
              CASE(greater, double, reals, fmax(a + 4, b)) CASE(unused, double, reals, ((void)(a / b), 0)))

static inline double third(double a) { return a / 3; }

__attribute__((weak)) double helper(double a, double b) {
#pragma STDC FENV_ACCESS OFF
    return a / b;
}

CASES

// The runtime lowers and compiles while this runs, which must neither raise a flag nor follow the mode.
__attribute__((weak)) long hot_without_floats(long n) { return n * n % 7; }
__attribute__((weak)) double hot_with_constants(int is_wanted) {
#pragma STDC FENV_ACCESS OFF
    double one = 1, three = 3;
    return is_wanted ? one / three : 0;
}

int main(void) {
#undef CASE
#define CASE(name, ...) name();
    CASES
    feclearexcept(FE_ALL_EXCEPT);
    for (long n = 0; n < 2000; n++) sum += hot_without_floats(n);
    printf("raised by integers: %d\n", fetestexcept(FE_ALL_EXCEPT));
    __builtin_set_flt_rounds(2);
    printf("upward: %d %d\n", fegetround() == FE_UPWARD, FLT_ROUNDS);
    for (int n = 0; n < 2000; n++) hot_with_constants(n & 1);
    fesetround(FE_TONEAREST);
    printf("%a\n", hot_with_constants(1));
}
