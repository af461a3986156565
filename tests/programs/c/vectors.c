// Vector types, and loops that vectorise.
#include <stdio.h>
#include <string.h>

#define SHOW(v) do { __typeof__(v) copy = (v); show(#v, &copy, sizeof copy); } while (0)
static void show(const char *name, const void *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) printf("%02x", ((const unsigned char *)bytes)[i]);
    printf(" %s\n", name);
}

typedef float f2 __attribute__((vector_size(8)));
typedef float f3 __attribute__((ext_vector_type(3)));
typedef short s16 __attribute__((vector_size(32)));
typedef unsigned char b4 __attribute__((vector_size(4)));
typedef double d8 __attribute__((vector_size(64)));
typedef _Bool m8 __attribute__((ext_vector_type(8)));

__attribute__((noinline)) static f2 swap(f2 v, b4 by) { return __builtin_shufflevector(v, v, 1, 0) * (float)by[2]; }
__attribute__((noinline)) static f3 cross(f3 a, f3 b) { return a.yzx * b.zxy - a.zxy * b.yzx; }
__attribute__((noinline)) static d8 scale(d8 v, int lane) { v[lane] = -1; return v * v[7 - lane]; }
static volatile int three = 3;

int main(void) {
    unsigned char bytes[256];
    for (int i = 0; i < 256; i++) bytes[i] = i * 37 + three;
    int sum = 0, greatest = 0;
    for (int i = 0; i < 250 + three; i++) sum += bytes[i] * (signed char)bytes[255 - i], greatest = bytes[i] > greatest ? bytes[i] : greatest;
    printf("%d %d\n", sum, greatest);

    s16 s;
    memcpy(&s, bytes, sizeof s);
    SHOW(s / (s >> 12 | 1) + (s < 0));
    SHOW(__builtin_reduce_xor(s));
    SHOW(__builtin_elementwise_add_sat(s, s));
    SHOW(swap((f2){1, three}, (b4){1, 2, three, 4}));
    SHOW(cross((f3){1, 2, three}, (f3){4, 5, 7}).xy);
    SHOW(scale((d8){1, 2, 3, 4, 5, 6, 7, 8}, three));
    m8 mask;
    memcpy(&mask, bytes + 5, 1);
    SHOW(mask[three] + 2 * mask[0]);
    SHOW(~mask);
}
