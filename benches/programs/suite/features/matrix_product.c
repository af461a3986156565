// Products of matrices of floats and of doubles, in the order of loops that clang vectorises.
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 192, ROUNDS = 520 };

#define PRODUCTS(Number)                                                                   \
    static void multiply_##Number(Number *c, const Number *a, const Number *b, int side) { \
        for (int i = 0; i < side; i++) {                                                   \
            for (int j = 0; j < side; j++) c[i * side + j] = 0;                            \
            for (int k = 0; k < side; k++) {                                               \
                Number factor = a[i * side + k];                                           \
                for (int j = 0; j < side; j++) c[i * side + j] += factor * b[k * side + j];\
            }                                                                              \
        }                                                                                  \
    }                                                                                      \
    static double traces_##Number(int side) {                                              \
        int size = side * side;                                                            \
        Number *a = malloc(3 * size * sizeof(Number)), *b = a + size, *c = b + size;       \
        for (int i = 0; i < 2 * size; i++) a[i] = (i * 37 % 101 - 50) / (Number)16;        \
        double total = 0;                                                                  \
        for (int round = 0; round < ROUNDS; round++) {                                     \
            a[round % size] += 1;                                                          \
            multiply_##Number(c, a, b, side);                                              \
            for (int i = 0; i < side; i++) total += c[i * side + i];                       \
        }                                                                                  \
        free(a);                                                                           \
        return total;                                                                      \
    }

PRODUCTS(float)
PRODUCTS(double)

// Volatile, so that the loops are compiled for any size, as a library's are.
static volatile int side = SIDE;

int main(void) { printf("%.3f %.3f\n", traces_float(side), traces_double(side)); }
