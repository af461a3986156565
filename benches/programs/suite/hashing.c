// Hashing: an open-addressed table of short strings.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { SLOTS = 1 << 16 };
static struct { char key[12]; int count; } table[SLOTS];

static uint64_t hash(const char *key) {
    uint64_t state = 0xcbf29ce484222325;
    while (*key) state = (state ^ (unsigned char)*key++) * 0x100000001b3;
    return state ^ state >> 29;
}

static int add(const char *key) {
    size_t slot = hash(key) % SLOTS;
    while (table[slot].count && strcmp(table[slot].key, key)) slot = (slot + 1) % SLOTS;
    if (!table[slot].count) strcpy(table[slot].key, key);
    return ++table[slot].count;
}

int main(void) {
    uint32_t seed = 7;
    long total = 0;
    for (int round = 0; round < 30000000; round++) {
        char key[12], *end = key;
        seed ^= seed << 13, seed ^= seed >> 17, seed ^= seed << 5;
        for (uint32_t rest = seed % 30000 + 1; rest; rest /= 7) *end++ = 'k' + rest % 7;
        *end = 0;
        total += add(key);
    }
    printf("%ld\n", total);
}
