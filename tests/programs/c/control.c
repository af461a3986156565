// Switches, computed goto, dynamic alloca and constant expressions.
#include <alloca.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static int run(const char *code) {
    static const void *const table[] = {&&stop, &&add, &&twice, &&again};
    static const int distance[] = {0, &&twice - &&add};
    int value = 0, rounds = 50;
    const char *at = code;
    goto *table[(int)*at++];
add: value += 3; goto *table[(int)*at++];
twice: value = value * 2 % 1001; goto *table[(int)*at++];
again: if (rounds--) { at = code; goto *(&&add + distance[rounds & 1]); }
stop: return value;
}

static int classify(__int128 wide, signed char narrow) {
    switch (narrow) { case -128: return 1; case -1: return 2; case 3 ... 9: return 3; }
    switch (wide) { case (__int128)1 << 100: return 4; case -1: return 5; case 12: return 6; }
    return 0;
}

static void duff(char *to, const char *from, int count) {
    int rounds = (count + 3) / 4;
    switch (count % 4) {
        case 0: do { *to++ = *from++;
        case 3: *to++ = *from++;
        case 2: *to++ = *from++;
        case 1: *to++ = *from++; } while (--rounds);
    }
}

__attribute__((noinline)) static long fill(char *bytes, int count) { memset(bytes, count, count); return bytes[count - 1]; }
static long grow(int count) {
    long sum = 0;
    _Alignas(256) char aligned[3];
    for (int i = 1; i < count; i++) {
        char array[100000 + i];
        sum += fill(array + 99999, i) + fill(aligned, 3);
    }
    char *kept[3];
    for (int i = 0; i < 3; i++) fill(kept[i] = alloca(count + i), count + i);
    return sum + *kept[0] + *kept[2] + (uintptr_t)aligned % 256;
}

int numbers[8] = {1, 2, 3, [7] = 8};
extern int same[8] __attribute__((alias("numbers")));
extern int absent(void) __attribute__((weak));
static struct node { struct node *next; int *item; long odd; } ring[2] = {{ring + 1, &numbers[7], (long)numbers + 1}, {ring, numbers + 2}};
static _Alignas(8192) char page[1];
__attribute__((section("entries"), used)) static int first = 10, second = 20;
extern int __start_entries[], __stop_entries[];
static int chosen(int x) { return x + 1; }
static void *choose(void) { return chosen; }
int dispatched(int) __attribute__((ifunc("choose")));

int main(int argc, char **argv) {
    printf("%d\n", run("\1\2\1\3"));
    for (int i = -128; i < 13; i += 127) printf("%d %d %d\n", classify(i, i), classify((__int128)argc << 100, 0), classify(-argc, 0));
    char text[16] = "";
    duff(text, "abcdefghijk", 10 + argc);
    printf("%s %ld\n", text, grow(3000 * argc));
    union { double real; unsigned short parts[4]; struct { char low; int middle; } odd; } pun = {.real = argc + 0.5};
    pun.parts[1] = 0x1234, pun.odd.low = 7;
    printf("%a %x\n", pun.real, pun.odd.middle);
    same[2] += 5;
    printf("%d %d %ld %d %d\n", *ring->item, *ring->next->item, ring->odd - (long)numbers, absent ? absent() : -1, (int)((uintptr_t)page % 8192));
    printf("%td %d %d %d\n", __stop_entries - __start_entries, __start_entries[0] + __start_entries[1], dispatched(argc), argv[argc] == 0);
}
