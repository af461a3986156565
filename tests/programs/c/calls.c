// Calling conventions, between guest functions and to and from the C library.
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pair { long whole; double part; };
struct floats { float x, y, z; };
struct large { char text[100]; long double tail; };
#define OPAQUE __attribute__((noinline))

OPAQUE struct pair split(double value) { return (struct pair){value, value - (long)value}; }
OPAQUE struct floats turn(struct floats v) { return (struct floats){v.y, v.z, v.x}; }
OPAQUE struct large shout(struct large copy) { copy.text[0] -= 32, copy.tail *= 2; return copy; }
OPAQUE long many(char a, short b, int c, long d, long e, __int128 f, float g, long double h, long i, _Bool j) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + (long)(f >> 64) + g + h + 7 * i + j;
}

OPAQUE static double total(const char *kinds, ...) {
    va_list list, again;
    va_start(list, kinds);
    va_copy(again, list);
    double sum = va_arg(again, int);
    for (; *kinds; kinds++) switch (*kinds) {
        case 'i': sum += va_arg(list, int); break;
        case 'd': sum += va_arg(list, double); break;
        case 'L': sum += va_arg(list, long double); break;
        case 'p': sum += va_arg(list, struct pair).part; break;
        case 'b': sum += va_arg(list, struct large).tail; break;
    }
    va_end(list), va_end(again);
    return sum;
}
static double (*volatile indirect_total)(const char *, ...) = total;

static void say(const char *format, ...) {
    va_list list;
    va_start(list, format);
    vprintf(format, list);
    va_end(list);
}

static int by_length(const void *a, const void *b) { return strlen(*(char **)a) - strlen(*(char **)b); }
OPAQUE static int first_run(void) { return errno; }
long odd(long n, long sum);
OPAQUE long even(long n, long sum) { if (!n) return sum; __attribute__((musttail)) return odd(n - 1, sum + 2); }
OPAQUE long odd(long n, long sum) { if (!n) return sum; __attribute__((musttail)) return even(n - 1, sum + 1); }

int main(void) {
    printf("errno starts at %d\n", errno);
    struct pair p = split(3.25);
    struct floats f = turn((struct floats){1, 2, 3});
    struct large quiet = {"hello", 1.5L}, loud = shout(quiet);
    say("%ld %g %g %g %g %s %s %Lg\n", p.whole, p.part, f.x, f.y, f.z, quiet.text, loud.text, loud.tail);
    say("%d %d %d %d %d %d %d %g %g %g %g %g %g %g %g %g %s\n", 1, 2, 3, 4, 5, 6, 7, .1, .2, .3, .4, .5, .6, .7, .8, .9, "end");
    printf("%ld\n", many(-1, -2, 3, 4, 5, (__int128)6 << 64, 7, 8, 9, 1));
#define ARGUMENTS "idLpbiiiiipddddddddi", 1, 2.5, 3.5L, p, loud, 1, 2, 3, 4, 5, p, 1., 2., 3., 4., 5., 6., 7., 8., 9
    for (int i = 0; i < 4; i++) printf("%g %g\n", total(ARGUMENTS), indirect_total(ARGUMENTS));
    char *words[] = {"three", "a", "longest", "to", "four"};
    qsort(words, 5, sizeof *words, by_length);
    ldiv_t d = ldiv(rand() % 1 + 47, 5);
    printf("%s %s %ld %ld %Lg\n", words[0], words[4], d.quot, d.rem, strtold("1e-4000", 0));
    strtol("99999999999999999999", 0, 10);
    int seen = first_run();
    for (volatile int i = 0; i < 100000; i++) {}
    printf("%d %d\n", seen == ERANGE, errno == ERANGE);
    printf("%ld\n", even(2000000, 0));
    return 7;
}
