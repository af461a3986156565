// Inline assembly as libraries write it.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static int is_zero(int n) {
    asm goto("testl %0, %0; jz %l[zero]" : : "r"(n) : "cc" : zero);
    return 0;
zero:
    return 1;
}

static int halved(int n) {
    int half;
    asm goto("movl %1, %0; sarl %0; js %l[negative]; jc %l[odd]" : "=&r"(half) : "r"(n) : "cc" : odd, negative);
    return half;
odd:
    return 1000 + half;
negative:
    return -1000 + half;
}

int counter = 5;

asm(".text\n.globl add_three\n.type add_three, @function\nadd_three: leal 3(%rdi), %eax\nret\n"
    ".data\n.globl seven\nseven: .long 7\n.text");
int add_three(int);
extern int seven;

__attribute__((naked)) static int difference(int a, int b) { asm("movl %edi, %eax; subl %esi, %eax; ret"); }

static void operands(unsigned i) {
    uint64_t low, high;
    unsigned rotated = 0x12345678 + i, old = i;
    _Bool carry;
    double root = 2 + i;
    char from[8] = "abcdefg", to[8], *source = from, *target = to;
    size_t count = sizeof from;
    asm("mulq %3" : "=a"(low), "=d"(high) : "0"(-1ull - i), "rm"(12345ull) : "cc");
    asm("roll %1, %0; bswap %0" : "+r"(rotated) : "I"(5) : "cc");
    asm volatile("lock xaddl %0, %1" : "+r"(old), "+m"(counter) : : "memory", "cc");
    asm("btl %2, %1" : "=@ccc"(carry) : "r"(i), "I"(0));
    asm("sqrtsd %0, %0" : "+x"(root));
    asm volatile("rep movsb" : "+S"(source), "+D"(target), "+c"(count) : : "memory");
    printf("%lx %lx %x %u %d %d %g %s\n", low, high, rotated, old, counter, carry, root, to);
}

int main(void) {
    for (int i = -2; i < 4; i++) {
        printf("%d %d %d %d\n", is_zero(i), halved(i), add_three(i) + seven, difference(i, 9));
        operands(i + 2);
    }
    void *self, *again;
    asm("movq %%fs:0, %0" : "=r"(self));
    again = *(void *__seg_fs *)0;
    printf("%d %d\n", self == again, self == __builtin_thread_pointer());
}
