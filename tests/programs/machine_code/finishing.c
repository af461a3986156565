// What the finishing of machine code changes: carries, updates of memory, and jumps through tables.
#include <stdint.h>
#include <stdio.h>

#define APART __attribute__((noinline))
typedef unsigned __int128 Wide;

static const uint64_t edges[] = {0, 1, 2, 0x7fffffff, 0x80000000, 0xffffffff, 1ul << 32,
                                 1ul << 63, -2, -1, 0x123456789abcdef};
enum { EDGES = sizeof edges / sizeof *edges, LIMBS = 6 };

APART uint64_t hot_multiply_add(uint64_t *sum, const uint64_t *by, uint64_t factor, int count) {
    uint64_t carry = 0;
    for (int i = 0; i < count; i++) {
        Wide product = (Wide)by[i] * factor + sum[i] + carry;
        sum[i] = product, carry = product >> 64;
    }
    return carry;
}

APART uint64_t hot_subtract(uint64_t *from, const uint64_t *what, int count) {
    unsigned long long borrow = 0;
    for (int i = 0; i < count; i++) from[i] = __builtin_subcll(from[i], what[i], borrow, &borrow);
    return borrow;
}

// One overflow is only branched on, and one is needed again.
APART int64_t hot_checked(int64_t a, int64_t b) {
    int64_t result;
    if (__builtin_add_overflow(a, b, &result)) return (uint64_t)a / (b | 2);
    return result % 1000;
}

APART int64_t hot_overflows_kept(int32_t a, int32_t b, volatile uint8_t *kept) {
    int32_t result;
    _Bool overflows = __builtin_mul_overflow(a, b, &result);
    if (!overflows) kept[1] = result;
    kept[0] = overflows;
    return result;
}

APART uint64_t hot_carries(uint64_t a, uint64_t b, uint32_t c) {
    uint64_t sum = a + b;
    uint32_t low = c + (uint32_t)a;
    return (b - (sum < a)) * 3 + (a + (sum < b)) * 5 + (c - (low < c)) * 7 + sum + (low < b) + low;
}

APART uint64_t hot_narrow(uint16_t a, uint8_t b, uint8_t *bytes, uint32_t *words) {
    uint16_t mixed = (uint16_t)(a * 0x4e35) + (uint16_t)(b << 9);
    bytes[b % 4] = (uint8_t)(mixed + b) ^ (uint8_t)(a - b);
    words[a % 4] ^= mixed;
    words[b % 4] -= 0x12345;
    return (uint8_t)(mixed >> 4) + (--words[0] & mixed ? bytes[1] : (int)(a * 0.37));
}

APART uint64_t hot_threaded(const uint8_t *code, uint64_t a) {
    static void *const cases[] = {&&add, &&shift, &&skip, &&turn, &&stop};
#define NEXT goto *cases[*code++]
    NEXT;
add: a += *code; NEXT;
shift: a ^= a >> 7; NEXT;
skip: if (a & 1 && *code != 4) code++; NEXT;
turn: a = a * 0x9e3779b97f4a7c15 + 1; NEXT;
stop: return a;
}

// The keys end just short of what the operand can be, and start above its least.
APART uint64_t hot_switches(uint64_t a, uint64_t b) {
    switch (a & 15) {
    case 0: b += 11; break;
    case 1: b *= 13; break;
    case 3: b ^= a; break;
    case 4: b -= a >> 3; break;
    case 9: b <<= 1; break;
    }
    switch ((int8_t)b) {
    case 30: return b * a;
    case 31: return b ^ 77;
    case 33: return b + a;
    case 34: return b >> 2;
    case 37: return a - b;
    default: return b;
    }
}

int main(void) {
    uint64_t hash = 0, sum[LIMBS], by[LIMBS];
    uint8_t bytes[4] = {0}, code[65] = {[64] = 4};
    uint32_t words[4] = {0};
    for (int round = 0; round < 3000; round++) {
        uint64_t a = edges[round % EDGES], b = edges[round / EDGES % EDGES];
        for (int i = 0; i < LIMBS; i++) sum[i] = edges[(round / 7 + i) % EDGES], by[i] = i % 2 ? a : b;
        hash = hash * 31 + hot_multiply_add(sum, by, edges[round / 121 % EDGES], LIMBS - round % 2);
        hash = hash * 31 + hot_subtract(sum, by, LIMBS - round % 2);
        for (int i = 0; i < LIMBS; i++) hash = hash * 31 + sum[i];
        code[round % 64] = hash >> 62;
        hash = hash * 31 + hot_carries(a, b, edges[round / 121 % EDGES]);
        hash = hash * 31 + hot_checked(a, b | 4) + hot_overflows_kept(a, b >> 3, bytes);
        hash = hash * 31 + hot_narrow(hash >> 9, hash >> 40, bytes, words);
        hash = hot_switches(hash >> 20, hot_threaded(code, hash));
        if (round % 300 == 299) printf("%016lx\n", hash);
    }
}
