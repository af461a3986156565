// Hot switches, selections and atomic updates, in each shape that the compiler tells apart.
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))
static volatile unsigned long seen;
#define SEE(n) seen = seen * 33 + (n)

APART static void spaces(int c) {
    switch (c) {
    case ' ': case '\t': case '\n': case '\r': SEE(1); break;
    case '"': SEE(2); break;
    case '0' ... '9': SEE(3); break;
    case -1: case 200: case 263: SEE(4); break;
    default: SEE(5);
    }
}

APART static void wide(long key) {
    switch (key) {
    case 1l << 32: case (1l << 32) + 63: case (1l << 32) + 5: SEE(6); break;
    case 0: SEE(7); break;
    case 1: SEE(8); break;
    case 2: SEE(9); break;
    case 5: SEE(10); break;
    case -2: SEE(11); break;
    }
}

APART static double choose(double a, double b, float c, float d) {
    return (a < b ? c : d) + (c <= d ? c + 1 : -d) + (a != b ? fabs(a) : b * 3) + (a < b ? a : b) + (c > d ? c : d);
}

APART static long threaded(const unsigned char *code) {
    static void *const labels[] = {&&add, &&twice, &&stop};
    void *volatile unlisted = &&negate;
    long total = 0;
    goto *labels[*code++];
add: total += 3; goto *labels[*code++];
twice: total *= 2; goto *(total > 50 ? unlisted : labels[*code++]);
negate: total = -total; goto *labels[*code++];
stop: return total;
}

int main(void) {
    static const double edges[] = {0.0, -0.0, 1.5, -2.25, INFINITY, -INFINITY, NAN};
    _Atomic unsigned char byte = 0;
    _Atomic short half = 0;
    _Atomic long word = 0;
    for (int i = 0; i < 5000; i++) {
        spaces(i % 3 ? " \n\t\r"[i % 4] : i % 331 - 2);
        wide(i % 3 ? (1l << 32) + (i % 5 ? 5 : i % 131) : i % 11 - 3);
        double chosen = choose(edges[i % 7], edges[i / 7 % 7], edges[i / 49 % 7], edges[i / 343 % 7]);
        unsigned long bits = 0;
        if (!isnan(chosen)) memcpy(&bits, &chosen, sizeof bits);
        SEE(bits);
        SEE(threaded((unsigned char[]){0, i & 1, 1, i >> 1 & 1, 1, 1, i >> 2 & 1, 0, 2}));
        short expected = i % 2 ? half : 7;
        SEE(atomic_fetch_sub(&byte, 3) + atomic_compare_exchange_strong(&half, &expected, -i) + expected);
        SEE(atomic_exchange(&word, -i) + atomic_fetch_xor(&byte, i));
        if (i % 500 == 499) printf("%lx\n", seen);
    }
}
