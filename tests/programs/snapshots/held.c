// A chain of calls. Each frame holds values of one kind across the next call, and prints them after.
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#ifdef __x86_64__
#include <emmintrin.h>
#else
typedef signed char __m128i __attribute__((vector_size(16)));
typedef _Bool Signs __attribute__((ext_vector_type(16)));
#define _mm_movemask_epi8(bytes) __builtin_bit_cast(unsigned short, __builtin_convertvector((bytes) < 0, Signs))
#endif

#define APART __attribute__((noinline))

typedef float Floats __attribute__((vector_size(16)));
typedef double Doubles __attribute__((vector_size(32)));
typedef int Ints __attribute__((vector_size(16)));
typedef short Shorts __attribute__((vector_size(16)));
typedef signed char Bytes __attribute__((vector_size(16)));
typedef struct { char tag; short small; float real; long whole; } Mixed;
typedef struct { long items[5]; } Large;
typedef struct { _Alignas(128) long first; } Aligned;

static volatile int one = 1;
static const short table[] = {3, 1, 4, 1, 5};
static char text[32] = "a text, with commas, to scan";
static _Alignas(256) long far_apart[3];
static _Thread_local _Alignas(128) int own[2];
__attribute__((section("list"))) static int listed = 7;
static struct { long *data; int (*code)(int); const short *constant; } pointers;

__attribute__((aligned(512), noinline)) static int triple(int n) { return 3 * n; }

APART static int sums(int n) {
    static int numbers[64];
    static float reals[64];
    int total = 0;
    float sum = 0;
    for (int round = 0; round < n; round++) {
        for (int i = 0; i < 64 * one; i++) numbers[i] += i * round, reals[i] += 0.25f * i;
        for (int i = 0, end = 64 * one; i < end; i++) total += numbers[i] ^ round;
        Floats lanes = {sum, 1, 2, round};
        for (int i = 0; i < 16 * one; i++) lanes = lanes * 0.5f + reals[i];
        sum = lanes[0] + lanes[3];
    }
    printf("sums %d %g\n", total, sum);
    return total % 7;
}

APART static int vectors(int n) {
    Floats floats = (Floats){1, 2, 3, 4} * (float)one;
    Doubles doubles = __builtin_convertvector(floats, Doubles) / 3;
    Ints partly_constant = {5, one, 7, n}, partly_used = (Ints){1, 2, 3, 4} << one;
    Shorts shorts = (Shorts){1, -2, 3, -4, 5, -6, 7, -8} * (short)n;
    Ints truths = floats > 3;
    int result = sums(n);
    floats += (float)result, doubles *= result + 1, partly_constant *= result + 2, shorts += (short)result;
    truths &= partly_constant;
    for (int i = 0; i < 4; i++) printf("%g %g %d %d %d, ", floats[i], doubles[i], partly_constant[i], shorts[2 * i + 1], truths[i]);
    printf("%d\n", (partly_used + result)[2]);
    return result;
}

APART static int bytes(int n) {
    Bytes loaded, other;
    memcpy(&loaded, text + one, 16), memcpy(&other, text + 9 * one, 16);
    Bytes commas = loaded == ',', rising = loaded < other;
    int early = _mm_movemask_epi8((__m128i)commas) + _mm_movemask_epi8((__m128i)rising);
    text[3] = 'X';
    int result = vectors(n + early % 2);
    Bytes mixed = loaded ^ other;
    memcpy(text, &mixed, 16);
    commas &= loaded != (signed char)result;
    printf("bytes %x %x %d\n", _mm_movemask_epi8((__m128i)commas), _mm_movemask_epi8((__m128i)(rising | (other == (signed char)(result + 97)))), text[5]);
    return result;
}

APART static int scalars(int n) {
    __int128 wide = (__int128)one << 70 | n, widened = (unsigned)n;
    long double extended = 1.0L / (3 * one);
    _Bool truth = n > one;
    signed char narrow = -5 * one;
    long constant = table[2] * 1000L;
    const short *inside = table + one;
    int result = bytes(n);
    wide = wide * (result + 3) + widened * wide;
    printf("scalars %lx %lx %.20Lg %d %d %ld %d\n", (long)(wide >> 64), (long)wide, extended * result, truth, narrow, constant, inside[1]);
    return result;
}

APART static int structures(Mixed mixed, Large large, int n) {
    union { double real; int halves[2]; char bytes[8]; } overlaid = {.real = 1.1 * one};
    Mixed copy = mixed;
    long beyond[20], *middle = beyond + 10;
    Aligned aligned = {n};
    *middle = large.items[4] += n, copy.small++;
    pointers.data = &aligned.first;
    int result = scalars(n);
    printf("structures %d %d %g %ld %ld %ld %x %d %ld %d\n", copy.tag, copy.small, copy.real, mixed.whole, large.items[4], beyond[10 * one],
           overlaid.halves[1], overlaid.bytes[1], *pointers.data, (int)((uintptr_t)pointers.data % 128));
    return result;
}

APART static int variadic(int n, ...) {
    va_list list;
    va_start(list, n);
    int varying[n], first = va_arg(list, int);
    for (int i = 0; i < n; i++) varying[i] = first + i;
    int result = structures((Mixed){'m', 300, 2.5f, -9}, (Large){{1, 2, 3, 4, 5}}, n);
    printf("variadic %d %g\n", varying[n - one], va_arg(list, double));
    va_end(list);
    return result;
}

int main(void) {
    long *volatile global = far_apart;
    int *volatile local = own, *volatile in_section = &listed;
    pointers.code = triple, pointers.constant = table + 4 * one;
    global[1] = local[1] = *in_section += 4;
    int result = variadic(12 * one, 40, 0.75);
    printf("main %ld %d %d %d %d %d\n", far_apart[1], own[1], listed, pointers.code(result), pointers.code == triple, *pointers.constant);
    printf("%d %d %d\n", global == far_apart, local == own, in_section == &listed);
    return 4;
}
