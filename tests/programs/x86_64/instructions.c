// Integer instructions in inline assembly, on values at the edges.
#include <stdint.h>
#include <stdio.h>

static const uint64_t VALUES[] = {0, 1, 2, 7, 31, 33, 64, 0x7f, 0x80, 0xff, 0x8000, 0x7fffffff, 0x80000000, 0xffffffff,
                                  1ull << 32, INT64_MAX, 1ull << 63, -1ull, -2ull, 0x123456789abcdef1};
static uint64_t digest;

static void note(uint64_t value) { digest = (digest ^ value ^ value >> 29) * 0x100000001b3; }

#define FOR_PAIRS(name, ...) do { \
    digest = 0; \
    for (int i = 0; i < 20; i++) \
        for (int j = 0; j < 20; j++) { \
            uint64_t a = VALUES[i], b = VALUES[j], c = VALUES[(i + j) % 20]; \
            __VA_ARGS__; \
            note(a), note(b), note(c); \
        } \
    printf("%s %lx\n", name, digest); \
} while (0)

#define PLAIN(text) FOR_PAIRS(text, asm(text : "+&r"(a), "+&c"(b), "+&r"(c) : : "cc"))
// The comparison before it sets every flag.
#define FLAGS(text) FOR_PAIRS(text, _Bool f[7]; \
    asm("cmp %1, %2; " text : "+&r"(a), "+&c"(b), "+&r"(c), "=@ccc"(f[0]), "=@ccz"(f[1]), "=@ccs"(f[2]), "=@cco"(f[3]), \
        "=@cca"(f[4]), "=@ccl"(f[5]), "=@ccg"(f[6])); \
    for (int k = 0; k < 7; k++) note(f[k]))
#define PAIR(test, op) test(op "q %1, %0"); test(op " %k1, %k0"); test(op "w %w1, %w0"); test(op "b %b1, %b0"); test(op " $-3, %0")
#define SINGLE(test, op) test(op " %0"); test(op "l %k0"); test(op " %w0"); test(op "b %b0")
#define SHIFT(op) SINGLE(PLAIN, op); PLAIN(op " %%cl, %0"); PLAIN(op " %b1, %k0"); PLAIN(op " %%cl, %w0"); PLAIN(op "b %%cl, %b0"); PLAIN(op "l $0x13, %k0")
#define CONDITION(code) PLAIN("cmp %1, %2; cmov" code " %1, %0; set" code " %b2"); PLAIN("cmpl %k1, %k2; cmov" code "l %k1, %k0")

static void arithmetic(void) {
    PAIR(FLAGS, "add"); PAIR(FLAGS, "adc"); PAIR(FLAGS, "sub"); PAIR(FLAGS, "sbb"); PAIR(FLAGS, "cmp");
    PAIR(FLAGS, "and"); PAIR(FLAGS, "or"); PAIR(FLAGS, "xor"); PAIR(FLAGS, "test"); PAIR(FLAGS, "mov");
    SINGLE(FLAGS, "neg"); SINGLE(FLAGS, "not"); SINGLE(FLAGS, "inc"); SINGLE(FLAGS, "dec");
}

static void bits(void) {
    SHIFT("shl"); SHIFT("sal"); SHIFT("shr"); SHIFT("sar"); SHIFT("rol"); SHIFT("ror");
    PLAIN("shld %%cl, %2, %0"); PLAIN("shrdq $9, %2, %0"); PLAIN("shldl $31, %k2, %k0"); PLAIN("shrd %%cl, %k2, %k0");
    PLAIN("bswap %0"); PLAIN("bswapl %k0"); PLAIN("xchg %1, %0"); PLAIN("xchgb %b1, %b0");
    PLAIN("bsf %1, %0; setz %b2"); PLAIN("bsrq %1, %0; cmovz %2, %0"); PLAIN("or $1, %1; bsrl %k1, %k0");
    PLAIN("imul %1, %0; seto %b2"); PLAIN("imull $-7, %k1, %k0; setc %b2");
    PLAIN("lea -8(%1, %2, 4), %0"); PLAIN("leal 010(,%1,8), %k0"); PLAIN(".p2align 4; prefetcht0 (%0)");
    CONDITION("b"); CONDITION("ae"); CONDITION("e"); CONDITION("ne"); CONDITION("s"); CONDITION("ns"); CONDITION("o");
    CONDITION("no"); CONDITION("be"); CONDITION("a"); CONDITION("l"); CONDITION("ge"); CONDITION("le"); CONDITION("g");
}

static void operands(void) {
    FOR_PAIRS("mul", asm("mulq %3" : "=a"(a), "=d"(b) : "%0"(a), "rm"(c) : "cc"));
    FOR_PAIRS("narrow mul", asm("mull %k2; setc %b2" : "+a"(a), "=&d"(b), "+r"(c) : : "cc"));
    FOR_PAIRS("div", if (b < c) asm("divq %2" : "+a"(a), "+d"(b) : "r"(c) : "cc"));
    FOR_PAIRS("narrow div", if ((uint32_t)b < (uint32_t)c) asm("divl %2" : "+a"(a), "+d"(b) : "m"(c) : "cc"));
    FOR_PAIRS("accumulate", asm("movq %3, %%rax; mulq %4; addq %%rax, %0; adcq %%rdx, %1; adcq $0, %2"
        : "+&r"(a), "+&r"(b), "+&r"(c) : "g"(VALUES[j]), "r"(VALUES[i]) : "rax", "rdx", "cc"));
    FOR_PAIRS("memory", asm("addl %k1, %0" : "+m"(a) : "r"(b) : "cc"));
    FOR_PAIRS("either", asm("subq %1, %0" : "+rm"(a) : "ri"(-5ll) : "cc"));
    FOR_PAIRS("pointer", uint64_t pair[] = {a, b};
        asm volatile("movq 8(%1), %0; notq %0; movw %w0, 2(%1)" : "=&r"(c) : "r"(pair) : "memory"); a = pair[0]);
    FOR_PAIRS("narrow", uint8_t byte = a; asm("rolb %1, %0" : "+q"(byte) : "I"(3) : "cc"); a = byte);
}

int main(void) {
    arithmetic();
    bits();
    operands();
}
