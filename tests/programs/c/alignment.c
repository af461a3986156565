// Alignments beyond a cache line.
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

struct wide { _Alignas(256) int first; int second; };

_Alignas(8192) char global[3];
_Alignas(16384) const char constant[3] = "ab";
_Alignas(512) _Thread_local char local[3];

__attribute__((noinline)) static int excess(const volatile void *address, int alignment) {
    volatile uintptr_t hidden = (uintptr_t)address;
    return hidden % alignment;
}

__attribute__((noinline, aligned(1024))) int fixed(int n, long double skew, struct wide value) {
    return excess(&value, 256) + value.first + value.second + n + skew;
}

__attribute__((noinline, aligned(256))) int variadic(int count, ...) {
    va_list list;
    va_start(list, count);
    int sum = va_arg(list, long double);
    while (count--) sum += va_arg(list, struct wide).second;
    va_end(list);
    return sum;
}

int (*volatile indirect)(int, ...) = variadic;

__attribute__((noinline)) static void nested(int depth) {
    _Alignas(4096) char automatic[5];
    _Alignas(128) char sized[depth + 1];
    struct wide a = {1, depth}, b = {2, 30};
    printf("%d %d %d ", excess(automatic, 4096), excess(sized, 128), excess(__builtin_alloca_with_align(depth + 1, 8 * 512), 512));
    printf("%d %d %d\n", fixed(depth, 1, a), variadic(2, 100.0L, a, b), indirect(2, 200.0L, a, b));
}

static void shifted(int depth) {
    volatile char skew[16 * depth + 1];
    skew[0] = 0;
    nested(depth);
    if (depth) shifted(depth - 1);
}

int main(void) {
    printf("%d %d %d\n", excess(global, 8192), excess(constant, 16384), excess(local, 512));
    printf("%d %d\n", excess(fixed, 1024), excess(variadic, 256));
    shifted(6);
}
