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
__attribute__((noinline)) static void builtin_jump(void) { __builtin_longjmp(builtin_buffer, 1); }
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
    if (!__builtin_setjmp(builtin_buffer)) builtin_jump(); else puts("builtin");

    signal(SIGUSR1, leave), signal(SIGALRM, leave);
    for (count = 0; count < 3; count++)
        if (!sigsetjmp(escape, 1)) raise(SIGUSR1); else puts("out of raise");
    if (!sigsetjmp(escape, 1)) for (soon();;) pause(); else puts("out of pause");
    if (!sigsetjmp(escape, 1)) for (soon();;) count++; else puts("out of a loop");
}
