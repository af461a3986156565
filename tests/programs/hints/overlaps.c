// Makes programs from seeds for a machine with three structures. Each program gets hot while those lie
// far apart, and then one slides over another, a byte at a time.
#include <perigord/hints.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LOAD, STORE = 3, SKIP = 6, SWAP, LOOP, RETURN };
enum { LENGTH = 24, FIELDS = 40, FAR = 1000 };
typedef struct { uint8_t op, offset, width; } Instruction;

static uint64_t state;

static int pick(int count) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (int)((state >> 33) % (unsigned)count);
}

static inline uint64_t load(const uint8_t *at, int width) {
    uint32_t half;
    uint64_t whole;
    return width == 0 ? *at : width == 1 ? (memcpy(&half, at, 4), half) : (memcpy(&whole, at, 8), whole);
}

static inline void store(uint8_t *at, int width, uint64_t whole) {
    uint32_t half = (uint32_t)whole;
    if (width == 0) *at = (uint8_t)whole;
    else if (width == 1) memcpy(at, &half, 4);
    else memcpy(at, &whole, 8);
}

__attribute__((noinline)) static uint64_t run(const Instruction *pc, uint8_t *a, uint8_t *b, uint8_t *c, int rounds) {
    for (uint64_t sum = 1;;) {
        pc = perigord_specialise(pc);
        perigord_registers(c, FIELDS);
        Instruction it = *pc++;
        uint8_t *was = a;
        switch (it.op) {
        case LOAD: sum = sum * 31 + load(a + it.offset, it.width); break;
        case LOAD + 1: sum = sum * 33 + load(b + it.offset, it.width); break;
        case LOAD + 2: sum = sum * 35 + load(c + it.offset, it.width); break;
        case STORE: store(a + it.offset, it.width, sum >> 3); break;
        case STORE + 1: store(b + it.offset, it.width, it.offset % 3 ? sum : 7); break;
        case STORE + 2: store(c + it.offset, it.width, ~sum); break;
        case SKIP: if (sum >> 20 & 1) pc += it.width + 1; break;
        case SWAP: a = b, b = was; break;
        case LOOP: if (--rounds > 0) pc -= it.offset; break;
        default: return sum;
        }
    }
}

static void make(Instruction *code) {
    int fields[] = {pick(FIELDS - 8), 8 * pick(4), 8 * pick(4)}, narrowest = pick(3);
    for (int at = 0; at < LENGTH; at++) {
        int op = at >= LENGTH - 6 ? pick(SKIP) : pick(40) ? pick(SWAP) : SWAP;
        code[at] = (Instruction){op, fields[pick(3)], 0};
        code[at].width = narrowest + pick(3 - narrowest);
    }
    code[LENGTH - 2] = (Instruction){LOOP, 3 + pick(LENGTH - 3), 0};
    code[LENGTH - 1].op = RETURN;
}

int main(int argc, char **argv) {
    static uint8_t memory[4 * FAR];
    static Instruction code[LENGTH];
    int first = argc > 2 ? atoi(argv[1]) : 1, count = argc > 2 ? atoi(argv[2]) : 40;
    for (int seed = first; seed < first + count; seed++) {
        state = seed;
        make(code);
        perigord_freeze(code, sizeof code);
        uint8_t *places[] = {memory + FAR, memory + 2 * FAR, memory + 3 * FAR};
        uint64_t sum = 0;
        for (int round = 0; round < 100; round++) sum += run(code, places[0], places[1], places[2], 9);
        int mover = pick(3), other = (mover + 1 + pick(2)) % 3, side = pick(2) ? 1 : -1;
        for (int distance = FIELDS; distance >= -FIELDS; distance--) {
            places[mover] = places[other] + side * distance;
            sum = sum * 3 + run(code, places[0], places[1], places[2], 4);
        }
        printf("%d %llx\n", seed, (unsigned long long)sum);
        perigord_thaw(code, sizeof code);
    }
}
