// Loops that clang vectorises, whose vectors the compiler may pair. Each runs on arrays that overlap, too.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))
enum { BYTES = 4096 };
static _Alignas(64) unsigned char memory[3 * BYTES];

#define MAP(name, T, expression)                                                \
    APART void hot_##name(void *to, const void *left, const void *right, int n) { \
        for (int i = 0; i < n / (int)sizeof(T); i++) {                          \
            T a = ((const T *)left)[i], b = ((const T *)right)[i];              \
            ((T *)to)[i] = expression;                                          \
        }                                                                       \
    }
#define FOLD(name, T, expression)                                               \
    APART void hot_##name(void *to, const void *left, const void *right, int n) { \
        T sum = n;                                                              \
        for (int i = 0; i < n / (int)sizeof(T); i++) {                          \
            T a = ((const T *)left)[i], b = ((const T *)right)[i];              \
            sum = expression;                                                   \
        }                                                                       \
        *(T *)to = sum;                                                         \
    }

#define INTEGERS(f)                                                             \
    f(MAP, blend, uint8_t, (a * 3 + b * 5) >> 3)                                \
    f(MAP, saturate, uint8_t, a + b > 255 ? 255 : a + b)                        \
    f(MAP, threshold, int8_t, a > b ? a - b : b ^ 7)                            \
    f(MAP, high_product, int16_t, a * b >> 16)                                  \
    f(MAP, divide, uint16_t, a / 7 + (b >> 3))                                  \
    f(MAP, mix, uint32_t, (a << 7 | a >> 25) * 0x9e3779b1 - b)                  \
    f(MAP, shift_each, uint32_t, a >> (b & 31))                                 \
    f(MAP, clamp, int32_t, a < -9 ? -9 : a > b ? b : a)                         \
    f(MAP, long_sum, int64_t, (a >> 5) + (b & 0xffffffff) * (a & 0xffff))       \
    f(FOLD, total, uint32_t, sum + (a ^ b))                                     \
    f(FOLD, greatest, int16_t, (int16_t)(a - b) > sum ? (int16_t)(a - b) : sum) \
    f(FOLD, parity, uint64_t, sum ^ (a + b))
#define FLOATS(f)                                                               \
    f(MAP, line, float, a * 0.5f - b * 0.25f)                                   \
    f(MAP, least, float, fabsf(a) < b ? -a : b)                                 \
    f(MAP, whole, float, (float)((int)a + (int)b) / 2)
#define DOUBLES(f)                                                              \
    f(MAP, quotient, double, a / (b * b + 1))                                   \
    f(MAP, choice, double, a <= b ? a + 1 : -b)

#define DEFINE(kind, name, T, expression) kind(name, T, expression)
#define LIST(kind, name, T, expression) hot_##name,
INTEGERS(DEFINE) FLOATS(DEFINE) DOUBLES(DEFINE)

// More sums than there are registers.
typedef uint32_t Lanes __attribute__((vector_size(16), aligned(1)));
APART void hot_crowded(void *to, const void *left, const void *right, int n) {
    Lanes sums[40] = {0};
    for (int i = 0; i + 40 <= n / 16; i++) {
#pragma unroll
        for (int k = 0; k < 40; k++) sums[k] = sums[k] * 3 + ((const Lanes *)left)[i + k];
    }
    memcpy(to, sums, sizeof sums);
}

// A store between two neighbouring loads, and a half that is read before the other is made.
APART void hot_entangled(void *to, const void *left, const void *right, int n) {
    Lanes *out = to, last = {0};
    const Lanes *in = left;
    for (int i = 0; i + 3 <= n / 16; i += 2) {
        Lanes low = in[i] * 5 + last;
        out[i + 2] = low;
        last = in[i + 1] * 5 + low;
        out[i] = low ^ 9, out[i + 1] = last ^ 9;
    }
}

typedef void Loop(void *, const void *, const void *, int);

static uint32_t next(void) {
    static uint32_t state = 1;
    return state = state * 1664525 + 1013904223;
}

static void run(Loop *loop, int size) {
    uint32_t hash = 0;
    for (int round = 0; round < 40; round++) {
        for (int i = 0; i < 3 * BYTES / size; i++) {
            if (size == 1) memory[i] = next() >> 24;
            else if (size == 4) ((float *)memory)[i] = (int)next() / 65536.0f;
            else ((double *)memory)[i] = (int)next() / 65536.0;
        }
        int distance = round < 25 ? BYTES : 8 * (round % 9), n = BYTES - 8 * (next() >> 25);
        loop(memory + distance, memory + 8 * (round % 2), memory + 2 * BYTES, n);
        for (int i = 0; i < 2 * BYTES; i++) hash = hash * 31 + memory[i];
    }
    printf("%08x\n", hash);
}

int main(void) {
    Loop *integers[] = {INTEGERS(LIST) hot_crowded, hot_entangled, 0};
    Loop *floats[] = {FLOATS(LIST) 0}, *doubles[] = {DOUBLES(LIST) 0};
    for (Loop **loop = integers; *loop; loop++) run(*loop, 1);
    for (Loop **loop = floats; *loop; loop++) run(*loop, 4);
    for (Loop **loop = doubles; *loop; loop++) run(*loop, 8);
}
