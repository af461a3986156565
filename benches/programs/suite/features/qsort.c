// Callbacks: libc's qsort calls the program's comparator.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { LENGTH = 100000, ROUNDS = 100 };

static uint32_t numbers[LENGTH];

static int compare(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

int main(void) {
    uint32_t state = 1, checksum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < LENGTH; i++) numbers[i] = state = state * 1664525 + 1013904223;
        qsort(numbers, LENGTH, sizeof *numbers, compare);
        for (int i = 0; i < LENGTH; i += 97) checksum = checksum * 31 + numbers[i];
    }
    printf("%u\n", checksum);
}
