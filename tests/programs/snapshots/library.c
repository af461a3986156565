// Holds what the C library keeps or gives out, across many chances to pause.
#define _GNU_SOURCE
#include <ctype.h>
#include <errno.h>
#include <fenv.h>
#include <locale.h>
#include <math.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile int spins, caught;
static int *volatile error;
static FILE **volatile output = &stdout;

__attribute__((noinline)) static void spin(void) {
    for (int i = 0; i < 20; i++) spins++;
}

static void farewell(void) { printf("bye after %d\n", spins); }
static void on_signal(int number) { caught += number; }
__attribute__((constructor)) static void first(void) { spin(); }
__attribute__((destructor)) static void last(void) { puts("last"); }

static unsigned churn(void) {
    static struct { unsigned char *bytes; size_t size; } blocks[32];
    unsigned sum = 0;
    for (int step = 0; step < 24; step++) {
        int at = rand() % 32, kind = rand() % 4;
        size_t size = 1 + rand() % (rand() % 4 ? 200 : 70000), old = blocks[at].size;
        unsigned char *bytes = blocks[at].bytes;
        if (bytes) sum = sum * 31 + bytes[0] + bytes[old - 1];
        if (kind == 0) {
            bytes = realloc(bytes, size);
            sum += old ? bytes[(old < size ? old : size) - 1] : 0;
        } else {
            free(bytes);
            bytes = kind == 1 ? malloc(size) : kind == 2 ? calloc(size, 1) : aligned_alloc(256, (size + 255) & ~255);
            sum += kind == 2 ? bytes[0] + bytes[size - 1] : kind == 3 ? (uintptr_t)bytes % 256 : 0;
        }
        blocks[at].bytes = memset(bytes, 1 + step, blocks[at].size = size);
    }
    return sum;
}

int main(void) {
    char text[] = "alpha Beta 3 gamma DELTA 6 eta theta", *options[] = {"name", "-n", "42", "rest", NULL};
    while (getopt(4, options, "n:") != -1) {}
    atexit(farewell);
    signal(SIGUSR1, on_signal);
    srand(7), srand48(9);
    error = &errno;
    time_t moment = 86400 * 365;
    struct tm *date = gmtime(&moment);
    const char *reason = strerror(ENOENT), *locale = setlocale(LC_ALL, "C"), *point = localeconv()->decimal_point;
    char *copy = strdup("copied"), *greeting = getenv("GREETING"), *written = asctime(date);
    FILE *data = fopen("input.txt", "r");
    clock_t before = clock();
    fesetround(FE_UPWARD);
    for (char *word = strtok(text, " "); word; word = strtok(NULL, " ")) {
        errno = 0;
        strtol(*word == 'g' ? "99999999999999999999" : "1", NULL, 10);
        spin();
        printf("%d %d", errno, *error);
        for (char *at = word; *at; at++) spin(), printf(" %c%d", toupper(*at), !!isalpha(*at));
        raise(SIGUSR1);
        fprintf(*output, " %d %ld %a %g", rand(), lrand48(), 1.0 / (3 + spins), lrint(spins + 0.25) + 0.0);
        printf(" %u %d %d", churn(), caught, clock() >= before);
        printf(" %s", fgets((char[16]){0}, 16, data));
        before = clock();
    }
    printf("%s %s %s %s %s %d %d %s %s", reason, locale, point, copy, greeting, date->tm_year, optind, date->tm_zone, written);
    exit(4);
}
