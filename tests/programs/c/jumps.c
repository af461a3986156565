// setjmp and longjmp, through guest and native frames and out of signal handlers.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

static jmp_buf *innermost;
static sigjmp_buf escape;
static void *builtin_buffer[5];

__attribute__((noinline)) static int descend(int depth, int value) {
    volatile char room[4000];
    room[0] = depth;
    if (!depth) longjmp(*innermost, value);
    return descend(depth - 1, value) + room[0];
}

static int nest(int level) {
    jmp_buf own, *outer = innermost;
    volatile int visits = 0;
    innermost = &own;
    int got = setjmp(own);
    if (++visits == 1) level ? nest(level - 1) : descend(3, 0);
    innermost = outer;
    return outer ? descend(2, got + level) : got * 10 + visits;
}

static int compare(const void *a, const void *b) { return descend(1, 42); }
static void leave(int number) { siglongjmp(escape, number); }
#ifdef __x86_64__
__attribute__((noinline)) static void builtin_jump(void) { __builtin_longjmp(builtin_buffer, 1); }
#endif
static int *volatile nowhere;
static volatile int zero;
__attribute__((noinline)) static int peek(int *from) { return *from; }
__attribute__((noinline)) static int endless(volatile int *outer) { volatile int own = zero; return own ? *outer : endless(&own) + own; }
static void soon(void) { setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 5000}, 0); }

int main(void) {
    printf("%d\n", nest(5));
    jmp_buf here;
    innermost = &here;
    volatile int count = 0;
    if (setjmp(here) < 20000) descend(10, ++count);
    printf("%d\n", count);
    int numbers[] = {3, 1, 2};
    switch (setjmp(here)) {
        case 0: qsort(numbers, 3, sizeof *numbers, compare); break;
        case 42: puts("out of qsort");
    }
#ifdef __x86_64__
    if (!__builtin_setjmp(builtin_buffer)) builtin_jump(); else puts("builtin");
#endif

    signal(SIGUSR1, leave), signal(SIGALRM, leave);
    for (count = 0; count < 3; count++)
        if (!sigsetjmp(escape, 1)) raise(SIGUSR1); else puts("out of raise");
    if (!sigsetjmp(escape, 1)) for (soon();;) pause(); else puts("out of pause");
    if (!sigsetjmp(escape, 1)) for (soon();;) count++; else puts("out of a loop");

    struct sigaction on_own_stack = {.sa_handler = leave, .sa_flags = SA_ONSTACK};
    sigaltstack(&(stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16}, 0);
    sigaction(SIGSEGV, &on_own_stack, 0), signal(SIGFPE, leave), signal(SIGILL, leave), signal(SIGTRAP, leave);
    long before = getpid() > 0 ? 40 : 0;
    for (count = 0; count < 25; count++) {
        int number = sigsetjmp(escape, 1);
        if (number) printf("%ld ", before + number);
        else if (count == 24) endless(0);
        else if (count % 4 == 0) *nowhere = 1;
        else if (count % 4 == 1) printf("%d", peek(nowhere));
#ifdef __x86_64__
        else if (count % 4 == 2) printf("%d", count / (nowhere != 0 ? 2 : zero));
#endif
        else __builtin_trap();
    }
}
