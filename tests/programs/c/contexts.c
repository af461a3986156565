// Coroutines, made with `makecontext`.
#include <fenv.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

enum { STACK = 64 << 10 };

static ucontext_t scheduler, tasks[3], tail;
static int yielded;

static void prepare(ucontext_t *context, void *stack, ucontext_t *link) {
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
    context->uc_link = link;
}

static int descend(int task, int depth) {
    int kept[2] = {depth, task};
    yielded = 100 * task + depth;
    swapcontext(&tasks[task], &scheduler);
    return (depth ? descend(task, depth - 1) : 0) + kept[depth & 1];
}

static void work(int task, int b, int c, int d, int e, int f, int g, int h) {
    char local;
    size_t offset = &local - (char *)tasks[task].uc_stack.ss_sp;
    printf("task %d: %d, on its stack: %d\n", task, descend(task, 3) + b + c + d + e + f + g + h, offset < STACK);
}

static void round_robin(void) {
    char stacks[3][STACK];
    for (int i = 0; i < 3; i++) {
        prepare(&tasks[i], stacks[i], &scheduler);
        makecontext(&tasks[i], (void (*)(void))work, 8, i, 1, 2, 3, 4, 5, 6, -7);
    }
    for (int turn = 0; turn < 15; turn++) printf("%d %d\n", swapcontext(&scheduler, &tasks[turn % 3]), yielded);
}

static void returns_twice(void) {
    ucontext_t again;
    volatile int count = 0;
    getcontext(&again);
    printf("pass %d\n", count);
    if (++count < 4) setcontext(&again);
}

static void report(void) {
    sigset_t mask;
    sigprocmask(SIG_BLOCK, 0, &mask);
    printf("blocked %d, upward %d\n", sigismember(&mask, SIGUSR1), fegetround() == FE_UPWARD);
}

static void upward(void) {
    fesetround(FE_UPWARD);
    for (;;) report(), swapcontext(&tasks[0], &scheduler);
}

static void abandoned(void) {
    for (int i = 0; i < 3; i++) {
        void *stack = malloc(STACK);
        prepare(&tasks[0], stack, 0);
        sigaddset(&tasks[0].uc_sigmask, SIGUSR1);
        makecontext(&tasks[0], upward, 0);
        for (int turn = 0; turn < 2; turn++) swapcontext(&scheduler, &tasks[0]), report();
        free(stack);
    }
}

static jmp_buf outside, inside;

static void jumper(void) {
    for (volatile int i = 0;; i++) {
        printf("inside %d\n", i);
        if (!_setjmp(inside)) _longjmp(outside, 1);
    }
}

static void by_jumps(void) {
    prepare(&tasks[0], malloc(STACK), 0);
    makecontext(&tasks[0], jumper, 0);
    if (!_setjmp(outside)) setcontext(&tasks[0]);
    for (volatile int i = 0; i < 4; i++)
        if (!_setjmp(outside)) _longjmp(inside, 1);
}

static int compare(const void *a, const void *b) {
    yielded = *(int *)a + *(int *)b;
    swapcontext(&tasks[0], &scheduler);
    return *(int *)a - *(int *)b;
}

static void sorter(void) {
    int numbers[] = {3, 1, 2};
    qsort(numbers, 3, sizeof(int), compare);
    printf("sorted %d %d %d\n", numbers[0], numbers[1], numbers[2]);
}

static void last(void) { printf("the end of a context without a link ends the program\n"); }

int main(void) {
    round_robin();
    returns_twice();
    abandoned();
    by_jumps();
    prepare(&tail, malloc(STACK), 0);
    makecontext(&tail, last, 0);
    prepare(&tasks[0], malloc(STACK), &tail);
    makecontext(&tasks[0], sorter, 0);
    for (;;) swapcontext(&scheduler, &tasks[0]), printf("compared %d\n", yielded);
}
