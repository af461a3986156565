// A conservative collector, which finds its roots by searching the stack.
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <ucontext.h>

typedef struct Node { struct Node *left, *right; long value; int is_marked; } Node;

enum { NODES = 3000 };
static Node heap[NODES], *unused;
static char *stack_start;

static void mark(Node *node) {
    if (!node || node->is_marked || node->value < 0) return;
    node->is_marked = 1;
    mark(node->left);
    mark(node->right);
}

static void collect_from(void *registers) {
    for (uintptr_t *word = registers; (char *)word < stack_start; word++) {
        uintptr_t offset = *(volatile uintptr_t *)word - (uintptr_t)heap;
        if (offset < sizeof heap) mark(heap + offset / sizeof(Node));
    }
    unused = 0;
    for (Node *node = heap; node < heap + NODES; node++) {
        if (!node->is_marked) *node = (Node){unused, 0, -1}, unused = node;
        node->is_marked = 0;
    }
}

__attribute__((noinline)) static void collect_by_setjmp(void) {
    jmp_buf registers;
    setjmp(registers);
    collect_from(&registers);
}

__attribute__((noinline)) static void collect_by_getcontext(void) {
    ucontext_t registers;
    getcontext(&registers);
    collect_from(&registers);
}

__attribute__((noinline)) static void search_from_here(void) {
    collect_from(__builtin_frame_address(0));
}

__attribute__((noinline)) static void collect_by_builtin(void) {
    __builtin_unwind_init();
    search_from_here();
    __asm__ volatile("");
}

__attribute__((noinline)) static void collect_by_assembly(void) {
    void *registers[12], *top;
#ifdef __x86_64__
    __asm__ volatile("movq %%rbx, (%0); movq %%rbp, 8(%0); movq %%r12, 16(%0)" ::"a"(registers) : "memory");
    __asm__ volatile("movq %%r13, 24(%0); movq %%r14, 32(%0); movq %%r15, 40(%0)" ::"a"(registers) : "memory");
    __asm__ volatile("movq %%rsp, %0" : "=r"(top));
#else
    __asm__ volatile("stp x19, x20, [%0]; stp x21, x22, [%0, 16]; stp x23, x24, [%0, 32]\n"
                     "stp x25, x26, [%0, 48]; stp x27, x28, [%0, 64]" ::"r"(registers) : "memory");
    __asm__ volatile("mov %0, sp" : "=r"(top));
#endif
    collect_from(top);
    __asm__ volatile("" ::"r"(registers));
}

__attribute__((noinline)) static void collect_by_clobbers(void) {
#ifdef __x86_64__
    __asm__ volatile("" ::: "rbx", "rbp", "r12", "r13", "r14", "r15", "memory");
#else
    __asm__ volatile("" ::: "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "memory");
#endif
    search_from_here();
    __asm__ volatile("");
}

static void (*const collectors[])(void) = {collect_by_setjmp, collect_by_getcontext, collect_by_builtin,
                                           collect_by_assembly, collect_by_clobbers};

__attribute__((noinline)) static Node *make(Node *left, Node *right, long value) {
    // glibc hides the frame pointer's register in a jmp_buf.
    Node *volatile kept[] = {left, right};
    if (!unused) collectors[value % 5]();
    Node *node = unused;
    unused = node->left;
    *node = (Node){kept[0], kept[1], value};
    return node;
}

__attribute__((noinline)) static Node *tree(int depth, long value) {
    if (depth == 0) return 0;
    Node *left = tree(depth - 1, 2 * value), *right = tree(depth - 1, 2 * value + 1);
    return make(left, right, value);
}

static long sum(Node *node) { return node ? node->value + sum(node->left) + sum(node->right) : 0; }

// Ignores what setjmp gives, and is no collector.
__attribute__((noinline)) static long descend(long depth) {
    jmp_buf again;
    volatile int visits = 0;
    setjmp(again);
    if (visits++ == 0 && depth % 1000 == 0) longjmp(again, 1);
    return depth ? visits + descend(depth - 1) : 0;
}

__attribute__((noinline)) static void work(void) {
    for (int round = 1; round <= 30; round++) printf("%ld\n", sum(tree(8, round)));
}

int main(void) {
    char start;
    stack_start = &start;
    work();
    extern void *__libc_stack_end;
    stack_start = __libc_stack_end;
    work();
    pthread_attr_t attributes;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, (void **)&stack_start, &size);
    printf("%d\n", (uintptr_t)&start - (uintptr_t)stack_start < size);
    stack_start += size;
    work();
    printf("%ld\n", descend(8000));
}
