// Dot products of short integers and of floats, in plain loops that clang vectorises.
#include <stdint.h>
#include <stdio.h>

enum { LENGTH = 2048, LANES = 8, ROUNDS = 1900000 };

static int16_t samples[2 * LENGTH], taps[LENGTH];
static float xs[2 * LENGTH], ys[LENGTH];

static int32_t dot_shorts(const int16_t *a, const int16_t *b) {
    int32_t sum = 0;
    for (int i = 0; i < LENGTH; i++) sum += a[i] * b[i];
    return sum;
}

// Separate sums, since the compiler may not reorder additions of floats.
static float dot_floats(const float *a, const float *b) {
    float sums[LANES] = {0}, total = 0;
    for (int i = 0; i < LENGTH; i += LANES)
        for (int lane = 0; lane < LANES; lane++) sums[lane] += a[i + lane] * b[i + lane];
    for (int lane = 0; lane < LANES; lane++) total += sums[lane];
    return total;
}

int main(void) {
    for (int i = 0; i < 2 * LENGTH; i++) xs[i] = (samples[i] = i * 7919 % 1021 - 510) / 64.0f;
    for (int i = 0; i < LENGTH; i++) ys[i] = (taps[i] = i * 6007 % 509 - 254) / 32.0f;
    uint32_t checksum = 0;
    double total = 0;
    for (int round = 0; round < ROUNDS; round++) {
        checksum = checksum * 31 + dot_shorts(samples + round % LENGTH, taps);
        total += dot_floats(xs + round % LENGTH, ys);
    }
    printf("%u %.3f\n", checksum, total);
}
