// AVX2 and FMA intrinsics: a count of bits by table, a search, a mixer, and a polynomial.
#include <immintrin.h>
#include <stdint.h>
#include <stdio.h>

enum { SIZE = 1 << 14, POINTS = 2048, ROUNDS = 750000 };

static uint8_t bytes[SIZE];
static float xs[POINTS];

static __m256i load(int at) { return _mm256_loadu_si256((const __m256i *)(bytes + at)); }

static uint32_t total(__m256i lanes) {
    __m128i half = _mm_add_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));
    half = _mm_hadd_epi32(half, half);
    return _mm_cvtsi128_si32(_mm_hadd_epi32(half, half));
}

static uint32_t count_bits(void) {
    __m256i table =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    __m256i nibble = _mm256_set1_epi8(15), zero = _mm256_setzero_si256(), sum = zero;
    for (int i = 0; i < SIZE; i += 32) {
        __m256i low = _mm256_and_si256(load(i), nibble);
        __m256i high = _mm256_and_si256(_mm256_srli_epi16(load(i), 4), nibble);
        __m256i bits =
            _mm256_add_epi8(_mm256_shuffle_epi8(table, low), _mm256_shuffle_epi8(table, high));
        sum = _mm256_add_epi64(sum, _mm256_sad_epu8(bits, zero));
    }
    return total(sum);
}

static uint32_t matches(char wanted) {
    uint32_t masks = 0;
    for (int i = 0; i < SIZE; i += 32)
        masks += _mm256_movemask_epi8(_mm256_cmpeq_epi8(load(i), _mm256_set1_epi8(wanted)));
    return masks;
}

static void mix(int key) {
    __m256i order = _mm256_setr_epi32(3, 6, 1, 4, 7, 2, 5, 0);
    for (int i = 0; i < SIZE; i += 32) {
        __m256i x = _mm256_mullo_epi32(load(i), _mm256_set1_epi32(0x2c1b3c6d));
        x = _mm256_add_epi32(_mm256_xor_si256(x, _mm256_srli_epi32(x, 15)), _mm256_set1_epi32(key));
        _mm256_storeu_si256((__m256i *)(bytes + i), _mm256_permutevar8x32_epi32(x, order));
    }
}

static uint32_t polynomial(float constant) {
    __m256i sum = _mm256_setzero_si256();
    for (int i = 0; i < POINTS; i += 8) {
        __m256 x = _mm256_loadu_ps(xs + i), y = _mm256_set1_ps(0.3f);
        y = _mm256_fmadd_ps(y, x, _mm256_set1_ps(-1.7f));
        y = _mm256_fmadd_ps(y, x, _mm256_set1_ps(2.1f));
        y = _mm256_fmadd_ps(y, x, _mm256_set1_ps(constant));
        y = _mm256_blendv_ps(y, x, _mm256_cmp_ps(y, x, _CMP_LT_OQ));
        sum = _mm256_add_epi32(sum, _mm256_cvttps_epi32(y));
    }
    return total(sum);
}

int main(void) {
    uint32_t state = 1, checksum = 0;
    for (int i = 0; i < SIZE; i++) bytes[i] = (state = state * 1664525 + 1013904223) >> 24;
    for (int i = 0; i < POINTS; i++) xs[i] = bytes[i] / 16.0f;
    for (int round = 0; round < ROUNDS; round++) {
        mix(round);
        checksum = checksum * 31 + count_bits() + matches(round) + polynomial(round % 9);
    }
    printf("%u\n", checksum);
}
