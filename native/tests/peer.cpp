// The other side of the calls in native.rs, built by clang.
#include <cstdarg>
#include <stdexcept>

#define SWIFT __attribute__((swiftcall))
#define SELF __attribute__((swift_context))
#define ERROR __attribute__((swift_error_result))

struct Big { long a[5]; };
struct Four { long a, b, c, d; };

extern "C" {
double many(int a, double b, long c, float d, long e, long f, long g, long h, long i, int j) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j;
}
double call_many(decltype(many) *f) { return f(-1, 2.5, 3, 4.5f, 5, 6, 7, 8, 9, -10); }

Big reverse(Big big) { return {{big.a[4], big.a[3], big.a[2], big.a[1], big.a[0]}}; }
long call_reverse(decltype(reverse) *f) { return f({{1, 2, 3, 4, 5}}).a[1]; }

long double halve(long double x) { return x / 2; }
double call_halve(decltype(halve) *f) { return f(7.0L); }

SWIFT Four method(long x, SELF long *self, ERROR void **error) {
    if (x < 0) *error = self;
    return {x, *self, x + *self, x * *self};
}
long call_method(decltype(method) *f) {
    long self = 6;
    void *error = nullptr;
    Four four = f(7, &self, &error);
    return four.a + 10 * four.d + (error == &self ? 1000 : 0);
}

int call_variadic(int (*f)(const char *, ...)) {
    return f("%d %.1f %s %d %d %d %d", 1, 2.5, "three", 4, 5, 6, 7);
}

void thrower() { throw std::length_error("too long"); }
int catcher(void (*f)()) {
    try { f(); } catch (const std::length_error &error) { return error.what()[0]; } catch (...) { return -1; }
    return 0;
}
void cleans_up(void (*f)(), int *destroyed) {
    struct Guard { int *count; ~Guard() { ++*count; } } guard{destroyed};
    f();
}
}
