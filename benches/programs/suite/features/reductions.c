// Sums, extremes and counts over arrays, in plain loops that clang vectorises.
#include <stdint.h>
#include <stdio.h>

enum { LENGTH = 4096, ROUNDS = 420000 };

static int32_t numbers[LENGTH];
static uint8_t bytes[LENGTH];

static int64_t sum(void) {
    int64_t total = 0;
    for (int i = 0; i < LENGTH; i++) total += numbers[i];
    return total;
}

static int64_t range(void) {
    int32_t least = INT32_MAX, most = INT32_MIN;
    for (int i = 0; i < LENGTH; i++) {
        least = numbers[i] < least ? numbers[i] : least;
        most = numbers[i] > most ? numbers[i] : most;
    }
    return (int64_t)most - least;
}

static uint32_t parity(void) {
    uint32_t folded = 0;
    for (int i = 0; i < LENGTH; i++) folded ^= numbers[i] ^ numbers[i] >> 7;
    return folded;
}

static int count(uint8_t wanted) {
    int found = 0;
    for (int i = 0; i < LENGTH; i++) found += bytes[i] == wanted;
    return found;
}

int main(void) {
    uint32_t state = 1;
    uint64_t checksum = 0;
    for (int round = -LENGTH; round < ROUNDS; round++) {
        state = state * 1664525 + 1013904223;
        numbers[round & (LENGTH - 1)] = state;
        bytes[round & (LENGTH - 1)] = state >> 24;
        if (round >= 0) checksum = checksum * 31 + sum() + range() + parity() + count(round);
    }
    printf("%lu\n", checksum);
}
