// Every operation at every width, on awkward values.
#include <stdint.h>
#include <stdio.h>

typedef unsigned __int128 u128;
static uint64_t hash;
static void mix(u128 value) { hash = (hash * 1099511628211u ^ (uint64_t)value) * 31 + (uint64_t)(value >> 64); }

static volatile u128 samples[] = {
    0, 1, 2, 7, 127, 128, 255, 0x7fff, 0x8000, 0x7fffffff, 0x80000000, 0xdeadbeefcafe, INT64_MAX, (u128)1 << 63,
    UINT64_MAX, (u128)1 << 64, ((u128)0x0123456789abcdef << 64) + 99, (u128)1 << 127, -(u128)1, -(u128)12345,
};
enum { COUNT = sizeof samples / sizeof *samples };

#define EXERCISE(name, S, U, BITS)                                                         \
    static void name(void) {                                                               \
        for (int i = 0; i < COUNT; i++)                                                    \
            for (int j = 0; j < COUNT; j++) {                                              \
                U a = (U)samples[i], b = (U)samples[j], u;                                 \
                S x = (S)a, y = (S)b, s;                                                   \
                int n = (unsigned)samples[j] % BITS;                                       \
                mix((U)(a + b)), mix((U)(a - b)), mix((U)(1u * a * b)), mix(a & ~b | a ^ b); \
                if (b) mix(a / b), mix(a % b);                                             \
                if (y && y != -1) mix(x / y), mix(x % y);                                  \
                mix((U)(1u * a << n)), mix(a >> n), mix(x >> n), mix(x >> (BITS - 3)), mix((U)(1u * a << (BITS / 2))); \
                mix((U)(1u * a << n | a >> (BITS - n) % BITS));                            \
                mix(a < b), mix(a >= b), mix(x < y), mix(x >= y), mix(x == y);             \
                mix(a < b ? a : b), mix(x > y ? x : y), mix((U)(x < 0 ? -a : a));          \
                mix((U)(a + b) < a ? (U)-1 : (U)(a + b)), mix((U)(a > b ? a - b : 0));     \
                mix(__builtin_add_overflow(x, y, &s)), mix(s), mix(__builtin_add_overflow(a, b, &u)), mix(u); \
                mix(__builtin_sub_overflow(x, y, &s)), mix(s), mix(__builtin_sub_overflow(a, b, &u)), mix(u); \
                mix(__builtin_mul_overflow(x, y, &s)), mix(s), mix(__builtin_mul_overflow(a, b, &u)), mix(u); \
                mix(__builtin_popcountg(a)), mix(__builtin_clzg(a, BITS)), mix(__builtin_ctzg(a, BITS)); \
                mix((double)a > 1e9), mix((S)((double)x / 4)), mix((U)((float)(a >> 2) / 4)); \
            }                                                                              \
        printf(#name " %016lx\n", hash);                                                   \
    }

EXERCISE(i8, int8_t, uint8_t, 8)
EXERCISE(i16, int16_t, uint16_t, 16)
EXERCISE(i32, int32_t, uint32_t, 32)
EXERCISE(i64, int64_t, uint64_t, 64)
EXERCISE(i128, __int128, u128, 128)
EXERCISE(i37, _BitInt(37), unsigned _BitInt(37), 37)
EXERCISE(i65, _BitInt(65), unsigned _BitInt(65), 65)
EXERCISE(i100, _BitInt(100), unsigned _BitInt(100), 100)

struct __attribute__((packed)) fields { signed a : 3; unsigned b : 17; long c : 45; unsigned char d : 7; long e : 64; };

int main(void) {
    i8(), i16(), i32(), i64(), i128(), i37(), i65(), i100();
    for (int i = 0; i < COUNT; i++) {
        u128 v = samples[i];
#if __BITINT_MAXWIDTH__ >= 300
        _BitInt(300) wide = (_BitInt(300))(__int128)v * 0x123456789abcdef << (i * 5);
        mix(wide / 1000003 >> 70), mix(wide % -77777), mix(wide * wide >> 170), mix(wide < 5);
        printf("%g %d\n", (double)wide, (int)((_BitInt(300))((double)wide * 0.75) >> 100));
#endif
        mix(__builtin_bswap16(v)), mix(__builtin_bswap32(v)), mix(__builtin_bswap64(v));
        mix(__builtin_bitreverse8(v)), mix(__builtin_bitreverse32(v)), mix(__builtin_bitreverse64(v));
        struct fields f = {v, v, v, v, v};
        f.b += f.a, f.c -= f.d;
        mix(f.a), mix(f.b), mix(f.c), mix(f.d), mix(f.e);
    }
    printf("%016lx\n", hash);
}
