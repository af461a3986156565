// Vectors: loops that a compiler turns into SIMD code.
#include <stdio.h>

enum { SIZE = 192 };
static float a[SIZE][SIZE], b[SIZE][SIZE], product[SIZE][SIZE];
static int counts[SIZE * SIZE];

static void multiply(void) {
    for (int i = 0; i < SIZE; i++)
        for (int k = 0; k < SIZE; k++)
            for (int j = 0; j < SIZE; j++) product[i][j] += a[i][k] * b[k][j];
}

static unsigned tally(int round) {
    unsigned total = 0;
    for (int i = 0; i < SIZE * SIZE; i++) total += counts[i] = (counts[i] ^ round) + (i >> 2);
    return total;
}

int main(void) {
    for (int i = 0; i < SIZE; i++)
        for (int j = 0; j < SIZE; j++) a[i][j] = (i + j) % 3, b[i][j] = (i * j) % 4 - 1;
    unsigned total = 0;
    for (int round = 0; round < 1200; round++) {
        multiply();
        for (int again = 0; again < 20; again++) total += tally(round + again);
    }
    printf("%.0f %u\n", product[17][33], total);
}
