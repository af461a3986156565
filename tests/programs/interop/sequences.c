#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct point { int x, y; };
struct labelled { char label[8]; const char *note; };

int primes[3] = {2, 3, 5};
int grid[2][2] = {{1, 2}, {3, 4}};
static unsigned char bytes[] = {104, 105, 0, 255};
static struct point corners[] = {{1, 2}, {3, 4}};

unsigned char *pixels(void) { return bytes; }
void *untyped(void) { return bytes; }
struct point *points(void) { return corners; }
int width(struct point point) { return point.x; }
size_t length(const char *text) { return strlen(text); }
int last(const char *text, int size) { return text[size - 1]; }
int first(struct labelled value) { return value.label[0]; }

const char *format(const char *pattern, ...) {
    static char text[64];
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(text, sizeof text, pattern, arguments);
    va_end(arguments);
    return text;
}

double total(int count, ...) {
    double sum = 0;
    va_list arguments;
    va_start(arguments, count);
    while (count--) sum += va_arg(arguments, double);
    va_end(arguments);
    return sum;
}
