// A little of everything that C can put in a module.
#include <stdarg.h>
#include <stdio.h>

struct node { char tag; long double weight; struct link *next; };
struct link { struct node node; int bits : 3; };
typedef int quad __attribute__((vector_size(16)));

unsigned __int128 big = ((unsigned __int128)1 << 100) + 7;
long double extended = 1.5L;
__float128 quadruple = 1.5Q;
short table[] = {1, -2, 3};
short *middle = &table[1];
_Thread_local int own = 5;
__attribute__((section("mine"), aligned(64))) struct link chain = {{'a', 2.0L, &chain}, 1};
extern short other_name[3] __attribute__((alias("table")));
__attribute__((weak)) int replaceable(void) { return 1; }

static inline int twice(int x) { return printf("%d", 2 * x); }

int sum(int count, ...) {
  va_list list;
  va_start(list, count);
  int total = 0;
  while (count--) total += va_arg(list, int);
  va_end(list);
  return twice(total) + 1;
}

int dispatch(int which, _Atomic int *counter) {
  static void *targets[] = {&&first, &&second};
  goto *targets[which & 1];
first:
  which += (*counter)++;
second:
  __c11_atomic_compare_exchange_strong(counter, &which, 3, 5, 5);
  __c11_atomic_thread_fence(5);
  __asm__ volatile("pause" ::: "memory");
  switch (which) {
  case 1: return puts("one");
  case 70: return own;
  default: return -which;
  }
}

quad shuffle(quad a, quad b, int lane) {
  a[lane] = b[1];
  return __builtin_shufflevector(a, b, 0, 5, 2, 7) > b;
}

struct link by_value(struct link link, signed char small, double scale) {
  char buffer[small];
  link.node.weight *= -scale;
  link.bits = snprintf(buffer, small, "%f", scale);
  return link;
}
