// SSE2 intrinsics: differences of blocks, a filter of bytes, a search, and a curve on floats.
#include <emmintrin.h>
#include <stdint.h>
#include <stdio.h>

enum { SIZE = 1 << 14, POINTS = 2048, ROUNDS = 420000 };

static uint8_t frame[SIZE + 64], filtered[SIZE];
static float xs[POINTS];

static __m128i load(const uint8_t *bytes) { return _mm_loadu_si128((const __m128i *)bytes); }

static int differences(int shift) {
    __m128i sum = _mm_setzero_si128();
    for (int i = 0; i < SIZE; i += 16)
        sum = _mm_add_epi64(sum, _mm_sad_epu8(load(filtered + i), load(frame + i + shift)));
    return _mm_cvtsi128_si32(_mm_add_epi64(sum, _mm_srli_si128(sum, 8)));
}

static void filter(int16_t weight) {
    __m128i zero = _mm_setzero_si128(), weights = _mm_set1_epi16(weight);
    for (int i = 0; i < SIZE; i += 16) {
        __m128i mean = _mm_avg_epu8(load(frame + i), load(frame + i + 1));
        __m128i low = _mm_srli_epi16(_mm_mullo_epi16(_mm_unpacklo_epi8(mean, zero), weights), 6);
        __m128i high = _mm_srli_epi16(_mm_mullo_epi16(_mm_unpackhi_epi8(mean, zero), weights), 6);
        __m128i result = _mm_subs_epu8(_mm_packus_epi16(low, high), _mm_set1_epi8(3));
        _mm_storeu_si128((__m128i *)(filtered + i), result);
    }
}

static unsigned matches(char wanted) {
    unsigned masks = 0;
    for (int i = 0; i < SIZE; i += 16)
        masks += _mm_movemask_epi8(_mm_cmpeq_epi8(load(filtered + i), _mm_set1_epi8(wanted)));
    return masks;
}

static int curve(float scale) {
    __m128i sum = _mm_setzero_si128();
    for (int i = 0; i < POINTS; i += 4) {
        __m128 x = _mm_min_ps(_mm_mul_ps(_mm_loadu_ps(xs + i), _mm_set1_ps(scale)), _mm_set1_ps(90));
        __m128 y = _mm_add_ps(_mm_mul_ps(x, x), _mm_shuffle_ps(x, x, _MM_SHUFFLE(2, 3, 0, 1)));
        sum = _mm_add_epi32(sum, _mm_madd_epi16(_mm_cvtps_epi32(y), _mm_set1_epi16(3)));
    }
    sum = _mm_add_epi32(sum, _mm_shuffle_epi32(sum, _MM_SHUFFLE(1, 0, 3, 2)));
    return _mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_srli_epi64(sum, 32)));
}

int main(void) {
    uint32_t state = 1, checksum = 0;
    for (int i = 0; i < SIZE + 64; i++) frame[i] = (state = state * 1664525 + 1013904223) >> 24;
    for (int i = 0; i < POINTS; i++) xs[i] = frame[i] / 16.0f;
    for (int round = 0; round < ROUNDS; round++) {
        filter(32 + round % 64);
        checksum = checksum * 31 + differences(round % 48) + matches(round) + curve(round % 9);
    }
    printf("%u\n", checksum);
}
