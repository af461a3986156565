// Arithmetic on arrays of bytes, as in image code, in plain loops that clang vectorises.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 512, HEIGHT = 256, SIZE = WIDTH * HEIGHT, ROUNDS = 13000 };

static void blend(uint8_t *out, const uint8_t *a, const uint8_t *b, uint8_t weight) {
    for (int i = 0; i < SIZE; i++) out[i] = (a[i] * weight + b[i] * (255 - weight) + 128) >> 8;
}

static void brighten(uint8_t *image, uint8_t amount) {
    for (int i = 0; i < SIZE; i++) image[i] = image[i] + amount > 255 ? 255 : image[i] + amount;
}

static void blur(uint8_t *out, const uint8_t *in) {
    for (int i = WIDTH; i < SIZE - WIDTH; i++)
        out[i] = (in[i - WIDTH] + in[i - 1] + 4 * in[i] + in[i + 1] + in[i + WIDTH] + 4) >> 3;
}

static void threshold(uint8_t *out, const uint8_t *in, uint8_t level) {
    for (int i = 0; i < SIZE; i++) out[i] ^= in[i] > level ? 0x55 : 0;
}

static unsigned difference(const uint8_t *a, const uint8_t *b) {
    unsigned sum = 0;
    for (int i = 0; i < SIZE; i++) sum += abs(a[i] - b[i]);
    return sum;
}

int main(void) {
    uint8_t *a = malloc(SIZE), *b = malloc(SIZE), *mixed = malloc(SIZE), *soft = calloc(SIZE, 1);
    uint32_t state = 1, checksum = 0;
    for (int i = 0; i < SIZE; i++) {
        state = state * 1664525 + 1013904223;
        a[i] = state >> 24;
        b[i] = state >> 16;
    }
    for (int round = 0; round < ROUNDS; round++) {
        blend(mixed, a, b, round);
        brighten(mixed, round % 61);
        blur(soft, mixed);
        threshold(b, soft, round * 7);
        checksum = checksum * 31 + difference(soft, a);
    }
    printf("%u\n", checksum);
}
