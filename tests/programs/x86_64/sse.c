// What <emmintrin.h> and <cpuid.h> bring in.
#include <cpuid.h>
#include <stdio.h>
#include <x86intrin.h>

#define SHOW(v) do { __typeof__(v) copy = (v); show(#v, &copy, sizeof copy); } while (0)
static void show(const char *name, const void *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) printf("%02x", ((const unsigned char *)bytes)[i]);
    printf(" %s\n", name);
}

static volatile int three = 3;

__attribute__((noinline)) static void convert(int *to, const float *from, int count) {
    for (int i = 0; i < count; i += 8) {
        _mm_storeu_si128((void *)(to + i), _mm_cvtps_epi32(_mm_loadu_ps(from + i)));
        _mm_storeu_si128((void *)(to + i + 4), _mm_cvtps_epi32(_mm_loadu_ps(from + i + 4)));
    }
}

static void convert_in_each_mode(void) {
    float from[] = {0.5, -0.5, 1.5, 2.5, -2.7, 1e-30, -1e-30, 8388607.5, -8388607.5, 8388609, 2147483520, 2147483648.0,
                    -2147483648.0, -3e9, __builtin_nanf(""), __builtin_inff()};
    for (int mode = 3; mode >= 0; mode--) {
        struct { int all[16]; } converted;
        _MM_SET_ROUNDING_MODE(mode << 13);
        for (int again = 0; again < 500; again++) convert(converted.all, from, 13 + three);
        SHOW(converted);
    }
}

int main(void) {
    convert_in_each_mode();
    unsigned char bytes[256];
    for (int i = 0; i < 256; i++) bytes[i] = i * 37 + three;
    __m128i a = _mm_loadu_si128((void *)bytes), b = _mm_loadu_si128((void *)(bytes + 99));
    __m128 x = _mm_cvtepi32_ps(_mm_srai_epi32(a, 20 + three)), y = _mm_set_ps(1.5, -2.5, three, 0);
    __m128d p = _mm_cvtps_pd(x), q = _mm_set_pd(three, -0.5);
    SHOW(_mm_madd_epi16(a, b)); SHOW(_mm_sad_epu8(a, b)); SHOW(_mm_avg_epu8(a, b)); SHOW(_mm_avg_epu16(a, b));
    SHOW(_mm_packs_epi16(a, b)); SHOW(_mm_packus_epi16(a, b)); SHOW(_mm_packs_epi32(a, b));
    SHOW(_mm_mulhi_epi16(a, b)); SHOW(_mm_mulhi_epu16(a, b)); SHOW(_mm_mul_epu32(a, b)); SHOW(_mm_subs_epu8(a, b));
    SHOW(_mm_slli_epi16(a, three)); SHOW(_mm_srli_epi64(a, three)); SHOW(_mm_sra_epi16(a, _mm_cvtsi32_si128(three)));
    SHOW(_mm_movemask_epi8(a)); SHOW(_mm_movemask_ps(y)); SHOW(_mm_movemask_pd(q)); SHOW(_mm_srli_si128(a, 3));
    SHOW(_mm_min_ps(x, y)); SHOW(_mm_max_ss(x, y)); SHOW(_mm_max_pd(p, q)); SHOW(_mm_cmplt_ps(x, y)); SHOW(_mm_cmpnle_sd(p, q));
    SHOW(_mm_rcp_ps(x)); SHOW(_mm_sqrt_ss(_mm_mul_ps(x, x))); SHOW(_mm_cvtps_epi32(y)); SHOW(_mm_cvttpd_epi32(p)); SHOW(_mm_cvtpd_ps(q));
    SHOW(_mm_cvtss_si32(x)); SHOW(_mm_cvtsd_si64(p)); SHOW(_mm_comilt_ss(x, y)); SHOW(_mm_ucomieq_sd(p, p)); SHOW(_mm_comige_sd(p, q));
    SHOW(_mm_getcsr() & 0xffc0);
    _mm_pause(), _mm_mfence(), _mm_prefetch(bytes, _MM_HINT_T0);
    unsigned long long total;
    SHOW(_addcarry_u64(1, -1ull, three, &total)); SHOW(total);
    SHOW(_subborrow_u64(1, 3, three, &total)); SHOW(total);

    unsigned r[4];
    __get_cpuid(0, &r[0], &r[1], &r[2], &r[3]);
    SHOW(r[1] ^ r[2] ^ r[3]);
    printf("%d %d\n", __rdtsc() != 0, !!__builtin_cpu_supports("sse2"));
    int hidden = 41 + three;
    __asm__ volatile("" : "+r"(hidden) : : "memory");
    __asm__ volatile("rep; nop");
    __asm__("addl %2, %0; bswapl %0" : "=r"(hidden) : "0"(hidden), "i"(5));
    __asm__ volatile("lock; incl %0" : "+m"(hidden));
    printf("%x\n", hidden);
}
