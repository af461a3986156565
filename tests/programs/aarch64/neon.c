// The intrinsics of arm_neon.h and arm_acle.h, on operands that reach their limits.
#include <arm_acle.h>
#include <arm_neon.h>
#include <stdio.h>
#include <string.h>

static unsigned char bytes[128];
static unsigned long state = 1;

#define CHECK(expression) do { \
        __typeof__(expression) result = expression; \
        unsigned char seen[sizeof result]; \
        static unsigned long sum; \
        memcpy(seen, &result, sizeof result); \
        for (unsigned i = 0; i < sizeof result; i++) sum = sum * 131 + seen[i]; \
        if (is_last) printf("%s %lx\n", #expression, sum); \
    } while (0)

__attribute__((target("+crc,+aes,+sha2,+dotprod"), noinline)) static void round_of(int is_last) {
    uint8x16_t a = vld1q_u8(bytes), b = vld1q_u8(bytes + 16), c = vld1q_u8(bytes + 32);
    int8x16_t sa = vreinterpretq_s8_u8(a), sb = vreinterpretq_s8_u8(b);
    int16x8_t ha = vreinterpretq_s16_u8(a), hb = vreinterpretq_s16_u8(b);
    uint32x4_t wa = vreinterpretq_u32_u8(a), wb = vreinterpretq_u32_u8(b), wc = vreinterpretq_u32_u8(c);
    int64x2_t da = vreinterpretq_s64_u8(a), db = vreinterpretq_s64_u8(b);
    float32x4_t fa = vcvtq_f32_s32(vreinterpretq_s32_u8(a)) / 3, fb = vcvtq_f32_u32(wb) * 1.5f;
    uint8x8_t low = vget_low_u8(a), high = vget_high_u8(b);

    CHECK(vmaxq_u8(a, b)); CHECK(vminq_s16(ha, hb)); CHECK(vabsq_s8(sa)); CHECK(vabdq_s8(sa, sb));
    CHECK(vabdq_u32(wa, wb)); CHECK(vabdl_u8(low, high)); CHECK(vrhaddq_u8(a, b)); CHECK(vrhaddq_u32(wa, wb));
    CHECK(vqaddq_u8(a, b)); CHECK(vqsubq_s16(ha, hb)); CHECK(vqaddq_s64(da, db)); CHECK(vqsubq_u32(wa, wb));
    CHECK(vqadds_s32(da[0], db[0])); CHECK(vmull_u8(low, high)); CHECK(vmull_high_s16(ha, hb));
    CHECK(vmlal_u32(vreinterpretq_u64_u8(c), vget_low_u32(wa), vget_low_u32(wb)));
    CHECK(vqtbl1q_u8(a, b & 31)); CHECK(vqtbl1q_u8(a, b)); CHECK(vqtbl1_u8(a, high & 31));
    CHECK(vqtbl2q_u8(((uint8x16x2_t){{a, c}}), b & 63));
    CHECK(vpaddq_u8(a, b)); CHECK(vpmaxq_s16(ha, hb)); CHECK(vpminq_u32(wa, wb)); CHECK(vpaddlq_s8(sa));
    CHECK(vpadalq_u16(wc, vreinterpretq_u16_u8(a))); CHECK(vaddvq_u8(a)); CHECK(vaddvq_s64(da));
    CHECK(vaddlvq_u8(a)); CHECK(vaddlvq_s16(ha)); CHECK(vmaxvq_s8(sa)); CHECK(vminvq_u32(wa));
    CHECK(vqmovn_s16(ha)); CHECK(vqmovun_s16(ha >> 6)); CHECK(vqmovn_u32(wa >> 15)); CHECK(vqmovn_s64(da >> 31));
    CHECK(vshrn_n_s16(ha, 4)); CHECK(vrshrq_n_u32(wa, 7)); CHECK(vshlq_s16(ha, hb >> 11)); CHECK(vqrdmulhq_s16(ha, hb));
    CHECK(vcntq_u8(a)); CHECK(vclzq_u32(wa >> 9)); CHECK(vbslq_u8(a, b, c)); CHECK(vextq_u8(a, b, 3));
    CHECK(vzip1q_s16(ha, hb)); CHECK(vrev32q_u8(a)); CHECK(vcltq_s8(sa, sb));
    CHECK(vfmaq_f32(fa, fb, fa)); CHECK(vmaxq_f32(fa, fb)); CHECK(vminnmq_f32(fa, fb)); CHECK(vrndnq_f32(fa / 1e6f));
    CHECK(vcvtq_s32_f32(fb)); CHECK(vcvtq_u32_f32(fa)); CHECK(vaddvq_f32(fa)); CHECK(vsqrtq_f32(fb));
    CHECK(vld2q_u8(bytes)); CHECK(vld3q_u16((uint16_t *)bytes)); CHECK(vld4_u8(bytes)); CHECK(vld1q_u8_x3(bytes));
    CHECK(vld2q_u64((uint64_t *)bytes)); CHECK(vld3_dup_u8(bytes + 5));
    CHECK(vdotq_u32(wc, a, b)); CHECK(vaesmcq_u8(vaeseq_u8(a, b))); CHECK(vsha256hq_u32(wa, wb, wc));
    CHECK(vmull_p64(da[0], db[1])); CHECK(__crc32cd(wa[0], da[1])); CHECK(__crc32b(wa[1], a[9])); CHECK(__rbitll(da[0]));
    vst3q_u8(bytes + 64, ((uint8x16x3_t){{a, b, c}}));
    CHECK(vld1q_u8_x3(bytes + 64));
    vst1q_u32_x2((uint32_t *)(bytes + 64), ((uint32x4x2_t){{wb, wa}}));
    CHECK(vld2q_f32((float *)(bytes + 64)));

    long sum = da[0];
    __asm__("add %0, %0, #5 // a comment" : "+r"(sum));
    __asm__ volatile("yield; dmb ish" ::: "memory");
    __isb(15), __yield();
    CHECK(sum);
}

int main(void) {
    for (int round = 200; round >= 0; round--) {
        for (int i = 0; i < 64; i++) {
            state = state * 6364136223846793005 + 1442695040888963407;
            bytes[i] = state >> 62 ? state >> 40 : (unsigned char[]){0, 0x7f, 0x80, 0xff}[state >> 30 & 3];
        }
        round_of(round == 0);
    }
}
