#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int counter = 3;
const double ratio = 1.5;
int table[2][3] = {{1, 2, 3}, {4, 5, 6}};
enum colour { RED, GREEN = 5, BLUE };

typedef struct { float x, y; } Point;
struct mixed { double weight; int8_t small; };
struct large { long values[4]; char label[8]; Point at; };
struct flags { unsigned ready : 1; int level : 5; unsigned long wide : 40; union { int number; float real; }; };
struct node { int value; struct node *next; };
struct operations { int (*combine)(int, int); const char *name; };

int bump(void) { return ++counter; }
int8_t negate(int8_t value) { return -value; }
uint64_t next(uint64_t value) { return value + 1; }
unsigned most(void) { return -1; }
bool is_blue(enum colour colour) { return colour == BLUE; }
size_t length(const char *text) { return text ? strlen(text) : 99; }
const char *name(int index) { return index ? "périgord" : NULL; }
char *duplicate(const char *text) { return strdup(text); }
void release(void *memory) { free(memory); }

Point middle(Point a, Point b) { return (Point){(a.x + b.x) / 2, (a.y + b.y) / 2}; }
struct mixed heavier(struct mixed value) { return (struct mixed){value.weight * 2, value.small - 1}; }
struct large reversed(struct large value) {
    struct large result = value;
    for (int index = 0; index < 4; index++) result.values[index] = value.values[3 - index];
    return result;
}
long crowded(long a, long b, long c, long d, long e, long f, struct mixed g, long h) { return a + b + c + d + e + f + g.small * 100 + h * 1000; }
void shift(Point *point, float by) { point->x += by; }
long weigh(const struct flags *flags) { return flags->ready + flags->level * 2 + flags->wide; }

struct node *chain(int count) {
    static struct node nodes[8];
    for (int index = 0; index < count; index++) nodes[index] = (struct node){index * 10, index + 1 < count ? &nodes[index + 1] : NULL};
    return nodes;
}
void first_of_chain(struct node **out) { *out = chain(2); }
void scale(double *values, int count, double factor) { while (count--) values[count] *= factor; }

int fold(int (*step)(int, int), int count) {
    int total = 0;
    for (int index = 1; index <= count; index++) total = step(total, index);
    return total;
}
static int subtract(int a, int b) { return a - b; }
int (*operation(void))(int, int) { return subtract; }
int use(struct operations *operations) { return operations->combine(6, 7) + strlen(operations->name); }
void sort(int *values, int count, int (*compare)(const int *, const int *)) { qsort(values, count, sizeof *values, (int (*)(const void *, const void *))compare); }
void visit(void (*visitor)(void *, const char *, Point), void *data) { visitor(data, "here", (Point){1, 2}); }

const char *format(const char *pattern, ...) {
    static char text[64];
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(text, sizeof text, pattern, arguments);
    va_end(arguments);
    return text;
}
