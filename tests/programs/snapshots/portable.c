// Holds, while it pauses, each thing that processors lay out or pass differently.
// portable.out is what its native build for aarch64 prints, with -fsigned-char -ffp-contract=off.
#define _GNU_SOURCE
#include <complex.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static volatile int ticks;

static void dawdle(void) {
    for (volatile int i = 0; i < 10; i++) ticks++;
}

typedef struct { float x, y, z; } Point;
typedef struct { long tag; double weight; } Mixed;
typedef struct { long words[5]; } Large;

static long double total(const char *kinds, ...) {
    va_list list, again;
    va_start(list, kinds);
    va_copy(again, list);
    long double sum = 0;
    for (const char *kind = kinds; *kind; kind++, dawdle()) {
        sum *= 1.5L;
        if (*kind == 'i') sum += va_arg(list, int);
        if (*kind == 'd') sum += va_arg(list, double);
        if (*kind == 'L') sum += va_arg(list, long double);
        if (*kind == 'p') sum += va_arg(list, Point).z;
        if (*kind == 'm') sum += va_arg(list, Mixed).weight;
        if (*kind == 'l') sum += va_arg(list, Large).words[4];
    }
    return sum + va_arg(again, int);
}

static void say(const char *format, ...) {
    va_list list;
    va_start(list, format);
    int first = va_arg(list, int);
    dawdle();
    printf("%d: ", first);
    vprintf(format, list);
}

static int scan(const char *text, const char *format, ...) {
    va_list list;
    va_start(list, format);
    dawdle();
    return vsscanf(text, format, list);
}

__attribute__((noinline)) static Large shifted(Large large, Point by) {
    for (int i = 0; i < 5; i++, dawdle()) large.words[i] += by.x * i + by.z;
    return large;
}

static jmp_buf escape;

static void descend(int depth) {
    dawdle();
    if (depth == 0) longjmp(escape, 7);
    descend(depth - 1);
    puts("unreachable");
}

static int ascending(const void *a, const void *b) { return *(const char *)a - *(const char *)b; }

int main(void) {
    Point point = {1, 2, 3.5f};
    Mixed mixed = {4, 0.25};
    Large large = shifted((Large){{1, 2, 3, 4, 5}}, point);
    printf("%.30Lg\n", total("idLpmliiiiiddddddddLpm", 1, 2.5, 1 / 3.0L, point, mixed, large, 2, 3, 4, 5, 6,
                             1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 1 / 7.0L, point, mixed));
    long double (*volatile indirect)(const char *, ...) = total;
    printf("%.30Lg\n", indirect("iiiiiiiidL", 1, 2, 3, 4, 5, 6, 7, 8, 0.5, 0.1L));
    say("%s %d %d %d %d %d %d %ld %.1f %.25Lf %c %%\n", 0, "list", 1, 2, 3, 4, 5, 6, 1L << 40, 0.5, 0.1L, 'x');
    say("%3$*1$.*2$f|%4$s|%3$g\n", 1, -9, 2, 3.14159, "placed");

    volatile long double third = 1 / 3.0L, large_number = 1e4000L;
    dawdle();
    printf("%zu %.33Lf %La %Le\n", sizeof third, third, third, large_number);
    printf("[%+12.3Lf] [%-12.3Le] [%012.2LF] [% Lg] [%#.0Lf] [%#Lg] [%#.3LG] [%020.4La] [%08Lf]\n", third, third,
           -third, third, 2.0L, 0.5L, large_number, -third, (long double)INFINITY);
    printf("%.30Lf %.30Lf %.30Lf %Lg %d\n", sqrtl(third), sinl(third), strtold("0.1", 0), ceill(third), isnan(third));

    volatile char high = (char)0xe9;
    char letters[] = {'b', high, 'a', 0};
    qsort(letters, 3, 1, ascending);
    printf("%d %d %d %d\n", high, CHAR_MAX, letters[0], localeconv()->frac_digits == 127 || localeconv()->frac_digits == -1);

    int a[8], used;
    double fraction;
    char word[9];
    int count = scan("1 2 3 4 5 6 7 8 skipped 0.75 %a]b;", "%d %d %d %d %d %d %d %d %*s %lf %8[]%a-z]%n", a, a + 1, a + 2,
                     a + 3, a + 4, a + 5, a + 6, a + 7, &fraction, word, &used);
    printf("%d %d %g %s %d\n", count, a[7], fraction, word, used);

    struct stat status;
    int file = open("input.txt", O_RDONLY | O_NOFOLLOW);
    fstat(file, &status);
    close(file);
    dawdle();
    printf("%d %d %ld %ld\n", file > 0, S_ISREG(status.st_mode), (long)status.st_size, (long)status.st_nlink);
    file = open("input.txt", O_RDONLY | O_DIRECTORY);
    dawdle();
    printf("%d %d\n", file, errno == ENOTDIR);

    volatile double one = 1, zero = 0;
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    feraiseexcept(FE_DIVBYZERO);
    dawdle();
    printf("%d %d %d ", fegetround() == FE_UPWARD, fetestexcept(FE_ALL_EXCEPT) == FE_DIVBYZERO, (int)lrint(one + 0.25));
    fesetround(FE_TONEAREST);
    double complex root = csqrt(-4 * one + zero * I);
    printf("%g %a\n", cimag(root), (one / 3) * 3.1 + -1.0333);

    int code = setjmp(escape);
    if (code == 0) descend(9);
    printf("%d %d\n", code, ticks);
}
