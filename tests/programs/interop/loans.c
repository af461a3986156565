#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef int (*Step)(int);
struct operations { Step step; const char *name; char *owned; };
struct __attribute__((packed)) packed { char tag; const char *text; };

int apply(Step step, int value) { return step(value); }
static int indirectly(Step step, int value) { return value > 1 ? indirectly(step, value - 1) : step(value); }
int recurse(Step step, int value) { return indirectly(step, value); }
int use(struct operations *operations) { return operations->step(1); }
void visit(void (*visitor)(void *), void *data) { visitor(data); }
void *same(void *data) { return data; }
void sort(int *values, int count, int (*compare)(const void *, const void *)) { qsort(values, count, sizeof *values, compare); }

// Each of these keeps its argument in another way.
Step steps[1000];
uintptr_t hidden;
static struct operations copied;
void put(int index, Step step) { steps[index] = step; }
static void put_through(Step *place, Step step) { *place = step; }
void put_later(int index, Step step) { put_through(&steps[index], step); }
void put_from_local(int index, Step step) { struct operations local = {step}; memcpy(&copied, &local, sizeof local); steps[index] = copied.step; }
void put_field(int index, struct operations *operations) { steps[index] = operations->step; }
void put_by_value(int index, struct operations operations) { steps[index] = operations.step; }
void put_bytes(int index, Step step) { for (unsigned at = 0; at < sizeof step; at++) ((volatile char *)&steps[index])[at] = ((char *)&step)[at]; }
Step given_back(Step step) { return step; }
void hide(Step step) { hidden = ~(uintptr_t)step; }
int run(int index, int value) { return steps[index](value); }
int run_hidden(int value) { return ((Step)~hidden)(value); }

void *data;
void hold(void *value) { data = value; }
void *held(void) { return data; }

const char *name;
struct packed *packed;
struct operations operations;
void set_name(const char *text) { name = text; }
void set_packed(const char *text) { if (!packed) packed = malloc(sizeof *packed); packed->text = text + 1; }
const char *packed_text(void) { return packed->text; }
char *tail(const char *text) { return strchr(text, ' ') + 1; }
int *second(int *values) { return values + 1; }
size_t length(const char *text) { return strlen(text); }
