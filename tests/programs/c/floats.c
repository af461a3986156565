// Every floating-point format, bit for bit.
#include <complex.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#ifndef __x86_64__
#define __float128 long double
#endif
#include <string.h>

static unsigned long hash;
static void mix(const void *bytes, size_t count, int is_nan) {
    for (size_t i = 0; i < count; i++) hash = (hash ^ (is_nan ? 0 : ((const unsigned char *)bytes)[i])) * 1099511628211u;
}
#define MIX(T, e) do { T r = (e); mix(&r, _Generic(r, long double: 10, default: sizeof r), r != r); } while (0)

static volatile long double samples[] = {
    0, -0.0L, 1, -1.5, 2.5, 0.1L, 1.0L / 3, 2049, 2051, 65504, 65520, 6e-8, 1e-40, -1e-320L, 1.00048828125001L,
    16777217, -4294967297.5L, 1e19L, 1e300, 1e4000L, INFINITY, -INFINITY, NAN,
};
enum { COUNT = sizeof samples / sizeof *samples };

#define EXERCISE(name, T)                                                                    \
    static void name(void) {                                                                 \
        for (int i = 0; i < COUNT; i++) {                                                    \
            T a = (T)(__float128)samples[i];                                                 \
            for (int j = 0; j < COUNT; j++) {                                                \
                T b = (T)(__float128)samples[j];                                             \
                MIX(T, a + b); MIX(T, a - b); MIX(T, a * b); MIX(T, a / b);                  \
                MIX(int, (a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * !(a > b) + 16 * __builtin_islessgreater(a, b) + 32 * __builtin_isunordered(a, b)); \
            }                                                                                \
            MIX(T, -a); MIX(float, a); MIX(double, a); MIX(long double, a); MIX(__float128, a); \
            MIX(int, __builtin_fpclassify(0, 1, 2, 3, 4, a) + 8 * !!__builtin_isinf(a) + 16 * __builtin_isnormal(a)); \
            if (a > -1e18 && a < 1e18) { MIX(long, a); MIX(__int128, a); MIX(T, (long)a * 3); MIX(T, (__int128)a * 1234567); } \
            if (a >= 0 && a < 1.8e19) { MIX(unsigned long, a); MIX(T, (unsigned long)a | 1); } \
        }                                                                                    \
        printf(#name " %016lx\n", hash);                                                     \
    }

EXERCISE(half, _Float16)
EXERCISE(single, float)
EXERCISE(twice, double)
EXERCISE(extended, long double)
EXERCISE(quad, __float128)

#define LIBRARY(T, f)                                                                       \
    for (int i = 0; i < COUNT; i++) {                                                       \
        T a = samples[i], b = samples[(i + 3) % COUNT], whole;                              \
        int exponent = 0;                                                                   \
        MIX(T, floor##f(a)); MIX(T, ceil##f(a)); MIX(T, trunc##f(a)); MIX(T, round##f(a));  \
        MIX(T, rint##f(a)); MIX(T, sqrt##f(a)); MIX(T, fabs##f(a)); MIX(T, fmod##f(a, b));  \
        MIX(T, fmin##f(a, b)); MIX(T, fmax##f(a, b)); MIX(T, copysign##f(a, -2));           \
        MIX(T, fma##f(a, b, 1)); MIX(T, sin##f(a)); MIX(T, __builtin_powi##f(a, i));        \
        MIX(T, frexp##f(a, &exponent)); MIX(int, exponent); MIX(T, modf##f(a, &whole)); MIX(T, whole); \
    }                                                                                       \
    printf(#T " %016lx\n", hash);

static void rounding(void) {
#pragma STDC FENV_ACCESS ON
    int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    for (int i = 0; i < 4; i++) {
        fesetround(modes[i]);
        double third = 1.0 / 3, whole = nearbyint(samples[4]);
        long double extended = 1.0L / 3;
        int mode = __builtin_flt_rounds();
        fesetround(FE_TONEAREST);
        printf("%a %La %g %d\n", third, extended, whole, mode);
    }
}

int main(void) {
    half(), single(), twice(), extended(), quad();
    LIBRARY(float, f) LIBRARY(double, ) LIBRARY(long double, l)
    rounding();
    double complex z = samples[3] + samples[4] * I;
    long double complex w = cexpl(z) / z;
    float complex v = csqrtf(z * z);
    printf("%La %La %a %a\n", creall(w), cimagl(w), crealf(v), cimagf(v));
}
