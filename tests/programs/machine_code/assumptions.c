// What compiled code takes for granted of Cranelift. Each part sums its results over many calls.
#include <complex.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))
#define TEN(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7) f(n##8) f(n##9)
#define HUNDRED(f, n) TEN(f, n##0) TEN(f, n##1) TEN(f, n##2) TEN(f, n##3) TEN(f, n##4) \
    TEN(f, n##5) TEN(f, n##6) TEN(f, n##7) TEN(f, n##8) TEN(f, n##9)

typedef unsigned long Word;
typedef float Lanes __attribute__((vector_size(16)));

static const Word edges[] = {0, 1, -1, 63, 0x80000000, 0xffffffff, 1ul << 63, (1ul << 63) + 1025,
                             0x7ff0000000000001, 0xfff8000000000123, 0x7f800001, 0x43e0000000000000};
enum { EDGES = sizeof edges / sizeof *edges };

static double real(Word bits) { return (union { Word bits; double real; }){bits}.real; }
static Word bits(double real) { return (union { double real; Word bits; }){real}.bits; }

// Moves, selections and changes of sign keep a NaN's bits, even a signalling one's.
APART Word hot_nans(Word a, Word b) {
    double x = real(a), y = real(b);
    return bits(-x) ^ bits(fabs(y)) * 3 ^ bits(copysign(x, y)) * 5 ^ bits(b & 1 ? x : y) * 7;
}

// A branch whose usual way comes first is turned round, which must not lose the unordered case.
static volatile int ways;
APART Word hot_branches(Word a, Word b) {
    double x = real(a), y = real(b);
    ways = 0;
    if (!(x < y)) ways += 1;
    if (!(x >= y)) ways += 2;
    if (x != y) ways += 4;
    return ways;
}

APART Word hot_conversions(Word a, Word b) {
    double x = real(b);
    return bits(a) ^ bits((float)a) * 3 ^ bits((unsigned)a) * 5 ^ (x >= 0 && x < 0x1p64 ? (Word)x : 7);
}

// A division stays behind its test, and the upper half of a 32-bit result is zero.
APART Word hot_integers(Word a, Word b) {
    Word sum = 0;
    for (int i = 0; i < 3; i++) sum += b ? a / b : 1, sum += (int)b > 0 ? (unsigned)((int)a % (int)b) : 2;
    return sum + ((unsigned)a << (b & 31)) + (unsigned)((int)a >> (b & 31)) + __builtin_rotateleft64(a, b);
}

APART Word hot_switches(Word a, Word b) {
    switch (a) {
    case 0: case 1: ways = 1; break;
    case 0x80000000: ways = 2; break;
    case -1: ways = 3; break;
    case 1ul << 63: ways = 4; break;
    }
    switch ((int)b) {
    case -1: ways += 10; break;
    case 0: ways += 20; break;
    case 1: ways += 30; break;
    case -0x7fffffff - 1: ways += 40; break;
    }
    return ways;
}

// Results come in two registers of either class, and a variadic callee is told of the vector ones.
APART Word hot_native_calls(Word a, Word b) {
    char text[200];
    ldiv_t parts = ldiv(a >> 1, (b >> 1) | 1);
    double complex root = csqrt(__builtin_complex((double)(a % 9), (double)(b % 7)));
    int length = snprintf(text, sizeof text, "%g %d %g %g %g %g %g %g %g", 1.5, (int)a, 2., 3., 4., 5., 6., 7., cimag(root));
    return parts.quot + 3 * parts.rem + bits(creal(root)) + length * text[length - 1] + (strcmp(text, "2") < 0);
}

// The thread's register survives native code that calls back.
static int ascending(const void *a, const void *b) { return *(Word *)a < *(Word *)b ? -1 : *(Word *)a > *(Word *)b; }
APART Word hot_callbacks(Word a, Word b) {
    Word all[] = {a, b, a ^ b, 64};
    qsort(all, 4, sizeof *all, ascending);
    return all[1] + hot_nans(a, all[2]);
}

// A store is made before a call that does not return, though the other way overwrites it.
static jmp_buf back;
static Word stored;
APART Word hot_stores(Word a, Word b) {
    stored = a;
    if (b & 1) longjmp(back, 1);
    return stored = b;
}
static Word leaving(Word a, Word b) { return setjmp(back) ? stored : hot_stores(a, b); }

// Constants of 16 bytes are aligned, and a poll keeps every register whole.
APART Word hot_registers(Word a, Word b) {
    static Lanes rows[16];
#define START(n) Lanes lanes##n = {a % 5, b % 3, 1##n, 2}; Word word##n = a + 1##n;
#define STEP(n) lanes##n = lanes##n * (Lanes){0.5, 0.25, 2, 1} + rows[1##n - 10], word##n = word##n * 3 + b;
#define END(n) rows[1##n - 10] = lanes##n / 64, a += word##n + bits(lanes##n[3] + lanes##n[1]);
    TEN(START, )
    for (Word i = 0; i < 3 + b % 2; i++) { TEN(STEP, ) }
    TEN(END, )
    return a;
}

// The frame is larger than a page, so its prologue probes the stack.
static volatile Word source;
APART Word hot_large_frames(Word a, Word b) {
#define ALL(f) HUNDRED(f, 1) HUNDRED(f, 2) HUNDRED(f, 3) HUNDRED(f, 4) HUNDRED(f, 5) HUNDRED(f, 6)
#define LOAD(n) Word word##n = source + n;
#define USE(n) a = a * 3 ^ word##n;
    source = b;
    ALL(LOAD)
    source = a = b == 0xdeadbeef ? hot_large_frames(a, b) : a;
    ALL(USE)
    return a;
}

int main(int count, char **words) {
    Word (*volatile parts[])(Word, Word) = {hot_nans, hot_branches, hot_conversions, hot_integers, hot_switches,
                                            hot_native_calls, hot_callbacks, leaving, hot_registers, hot_large_frames};
    for (int part = 0; part < sizeof parts / sizeof *parts; part++) {
        Word sum = 0;
        for (int i = 0; i < 2 * EDGES * EDGES; i++) sum = sum * 31 + parts[part](edges[i % EDGES], edges[i / EDGES % EDGES]);
        printf("%d %lx\n", part, sum);
    }
    fflush(stdout);
    if (count > 1) hot_large_frames(1, 0xdeadbeef);
}
