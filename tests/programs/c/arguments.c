// Structures of each class, as the registers run out, through the program's own variadic functions.
#include <stdarg.h>
#include <stdio.h>

typedef struct { float x, y, z; } Floats;
typedef struct { double a, b, c, d; } Doubles;
typedef struct { long first, second; } Words;
typedef struct { _Float16 a, b; } Halves;
typedef struct { __int128 wide; } Wide;
typedef struct { long double a, b; } Quads;

static double add(const char *kinds, ...) {
    va_list list;
    va_start(list, kinds);
    double sum = 0;
    for (; *kinds; kinds++) {
        sum *= 3;
        if (*kinds == 'i') sum += va_arg(list, int);
        if (*kinds == 'd') sum += va_arg(list, double);
        if (*kinds == 'F') { Floats it = va_arg(list, Floats); sum += it.x + 2 * it.y + 4 * it.z; }
        if (*kinds == 'D') { Doubles it = va_arg(list, Doubles); sum += it.a + 2 * it.d; }
        if (*kinds == 'W') { Words it = va_arg(list, Words); sum += it.first + 2 * it.second; }
        if (*kinds == 'H') { Halves it = va_arg(list, Halves); sum += it.a + 2 * it.b; }
        if (*kinds == 'X') sum += (long)(va_arg(list, Wide).wide >> 64);
        if (*kinds == 'Q') sum += va_arg(list, Quads).b;
    }
    return sum;
}

// The last named argument uses up its registers without filling them.
static double after(int a, int b, int c, int d, int e, int f, int g, Words words, ...) {
    va_list list;
    va_start(list, words);
    return a + g + words.second + 10 * va_arg(list, int);
}

int main(void) {
    Floats f = {1, 2, 3};
    Doubles d = {4, 5, 6, 7};
    Words w = {8, 9};
    Halves h = {0.5, 1.5};
    Quads q = {10, 11};
    double (*volatile indirect)(const char *, ...) = add;
#define BOTH(...) printf("%.17g %.17g\n", add(__VA_ARGS__), indirect(__VA_ARGS__))
    BOTH("FFFdFHHdF", f, f, f, 1.0, f, h, h, 2.0, f);
    BOTH("DdDdQiQ", d, 1.0, d, 2.0, q, 3, q);
    BOTH("WWWWiWi", w, w, w, w, 1, w, 2);
    BOTH("iHQ", 1, h, q);
#ifdef __aarch64__
    // clang 19 passes this on x86-64 otherwise than it reads it.
    Wide x = {(__int128)12 << 64};
    BOTH("XiXXiX", x, 1, x, x, 2, x);
#endif
    printf("%g\n", after(1, 2, 3, 4, 5, 6, 7, w, 5));
}
