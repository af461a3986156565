// A C library that is one header, in the manner of stb's.
#ifndef HEADER_H
#define HEADER_H

#include <stdarg.h>
#include <stddef.h>

#define ANSWER (6 * 7)
#define HALF 0.5f
#define HUGE_MASK 0xFFFFFFFFFFFFFFFFull
#define NAME "h\xc3\xa9" "ader"
#define NOT_A_VALUE unsigned long
#define CALLS (calls + 0)
#define AREA(box) ((box)->width * (box)->height)
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define RESET(box) do { (box)->width = 0; } while (0)
#define old_count count

enum { FIRST = 1, SECOND };
typedef enum { OFF, ON } State;
typedef struct { int width, height; char tag; } Box;
typedef union { float number; unsigned bits; } Word;
typedef struct { int size; } Image, *ImagePointer;
typedef struct Secret Secret;

extern int limit;
int count(void);
int sum(int count, ...);
void split(double number, long *whole, double *rest);
Secret *hide(int number);
int reveal(Secret *secret);
void open_secret(Secret **place);
void *numbers(void);
int sign_of(int number);
int apply(int (*function)(int), int number);
Box grown(Box box, int by);
int area(const Box *box);
size_t length(const char *text);
const char *keep(const char *text);
double mean(const double *values, size_t count);
unsigned char *middle(unsigned char *bytes, size_t count);
int wait_for(volatile int *flag);
long double too_wide(void);
int undefined_here(void);

static int calls;
static inline int size_of(ImagePointer image) { return image->size; }
typedef int (*Step)(int);
#define STEP_FROM_ONE(step) (step)(1)
static inline int step_later(int from, ...) {
    __builtin_va_list rest;
    __builtin_va_start(rest, from);
    return __builtin_va_arg(rest, Step)(from);
}
static inline int twice(int number) { return 2 * number; }

#ifdef HEADER_IMPLEMENTATION
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct Secret { int number; };
int limit = 5;
__attribute__((constructor)) static void start(void) { calls += 100; }

int count(void) { return ++calls; }
int sum(int count, ...) {
    va_list rest;
    va_start(rest, count);
    int total = 0;
    while (count--) total += va_arg(rest, int);
    va_end(rest);
    return total;
}
void split(double number, long *whole, double *rest) { *whole = number, *rest = number - *whole; }
Secret *hide(int number) {
    Secret *secret = malloc(sizeof *secret);
    secret->number = number;
    return secret;
}
int reveal(Secret *secret) {
    int number = secret->number;
    free(secret);
    return number;
}
void open_secret(Secret **place) { *place = hide(9); }
void *numbers(void) {
    static int all[] = {1, 2, -3};
    return all;
}
int sign_of(int number) { return (number > 0) - (number < 0); }
int apply(int (*function)(int), int number) { return function(number); }
Box grown(Box box, int by) { return (Box){box.width + by, box.height + by, box.tag}; }
int area(const Box *box) { return AREA(box); }
size_t length(const char *text) { return strlen(text); }
const char *keep(const char *text) {
    static const char *kept = "";
    const char *earlier = kept;
    kept = text;
    return earlier;
}
double mean(const double *values, size_t count) {
    double total = 0;
    for (size_t index = 0; index < count; index++) total += values[index];
    return total / count;
}
unsigned char *middle(unsigned char *bytes, size_t count) { return bytes + count / 2; }
int wait_for(volatile int *flag) {
    while (!*flag) usleep(100);
    return *flag;
}
long double too_wide(void) { return 1; }
#endif
#endif
