// Vector loads that overlap, with and without stores between them.
#include <stdio.h>

enum { LENGTH = 67 };

__attribute__((noinline)) static void smooth(double *restrict to, const double *restrict from) {
    for (int i = 1; i < LENGTH - 1; i++) to[i] = from[i - 1] + 2 * from[i] + from[i + 1];
}

typedef long Pair __attribute__((vector_size(16), aligned(8)));

__attribute__((noinline)) static long slide(long *words) {
    Pair first = *(Pair *)words, second = *(Pair *)(words + 1);
    *(Pair *)(words + 1) = first + second;
    Pair all = *(Pair *)words ^ *(Pair *)(words + 2) * 3;
    return all[0] - all[1];
}

int main(void) {
    static double rows[2][LENGTH];
    static long words[LENGTH];
    for (int i = 0; i < LENGTH; i++) rows[0][i] = words[i] = i * i % 17;
    for (int round = 0; round < 40; round++) {
        smooth(rows[~round & 1], rows[round & 1]);
        printf("%.17g %ld\n", rows[0][round], slide(words + round));
    }
}
