// Holds values of every kind across calls and loops, in registers and on the stack.
#include <alloca.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

typedef float Lanes __attribute__((vector_size(16)));
typedef struct { long a, b; } Pair;
typedef struct { long items[9]; } Large;

static unsigned state = 1;
static _Thread_local long own = 5;
static jmp_buf outer, inner;

APART static unsigned next(void) {
    for (int i = 0; i < 3; i++) state = state * 1103515245 + 12345;
    return state >> 16;
}

static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

APART static Pair pair(long x) { return (Pair){x + next(), x ^ next()}; }

APART static Large turned(Large given) {
    for (int i = 0; i < 9; i++) given.items[i] += given.items[(i + 1) % 9] % 7 + next() % 3;
    return given;
}

APART static double sum(int count, ...) {
    va_list list;
    double total = 0;
    va_start(list, count);
    while (count--) total += va_arg(list, int) * va_arg(list, double) + next() % 2;
    va_end(list);
    return total;
}

APART static long sized(int n) {
    long varying[n], *more = alloca(n * sizeof *more), total = 0;
    for (int i = 0; i < n; i++) varying[i] = next(), more[i] = next();
    for (int i = 0; i < n; i++) total += varying[i] ^ more[n - 1 - i];
    return total + (n > 1 ? sized(n - 1) : 0);
}

APART static void leap(int depth) {
    if (depth) leap(depth - 1), own += next() % 5;
    longjmp(next() % 2 ? outer : inner, 1 + next() % 9);
}

APART static int jumps(void) {
    volatile int total = 0, rounds = 0;
    if (setjmp(outer)) total += 100;
    if (setjmp(inner)) total += 1;
    if (++rounds < 12) leap(rounds);
    return total;
}

APART static long odd(long n, long total);
APART static long even(long n, long total) {
    if (!n) return total;
    __attribute__((musttail)) return odd(n - 1, total + next() % 3);
}
APART static long odd(long n, long total) { __attribute__((musttail)) return even(n, total * 2 % 1009); }

APART static long threaded(int steps) {
    static void *const labels[] = {&&add, &&flip, &&done};
    long total = 0;
    goto *labels[next() % 2];
add:
    total += next();
    goto *labels[--steps ? next() % 2 : 2];
flip:
    total = ~total;
    goto *labels[--steps ? next() % 2 : 2];
done:
    return total;
}

static int ascending(const void *a, const void *b) { return *(int *)a - *(int *)b; }

int main(int count, char **words) {
    size_t (*volatile length)(const char *) = strlen;
    unsigned (*volatile source)(void) = next;
    __int128 wide = 1;
    long double extended = 1;
    Lanes lanes = {1, 2, 3, 4};
    Large large = {{1, 2, 3}};
    signed char narrow = -3;
    for (int round = 0; round < 6; round++) {
        int numbers[8];
        for (int i = 0; i < 8; i++) numbers[i] = source() % 100;
        qsort(numbers, 8, sizeof *numbers, ascending);
        int *slot = &numbers[next() % 8];
        *slot += fib(9 + round);
        Pair two = pair(round);
        wide = wide * 1000003 + two.a * two.b;
        extended = extended / 3 + sum(2, round, 0.5, 7, 1.25);
        lanes = lanes * 0.5f + (float)sized(5);
        large = turned(large);
        narrow *= next() | 1;
        printf("%d %d %llx %.18Lg %g %ld %d", numbers[0], *slot, (long long)(wide >> 40), extended, lanes[round % 4], large.items[round], narrow);
        printf(" %d", jumps());
        printf(" %ld", even(20, own++));
        printf(" %ld %zu\n", threaded(20), length(words[count - 1]) * (length == strlen) > 0 ? sizeof large : 0);
    }
    return 3;
}
