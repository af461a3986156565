// The divisions that the processor refuses.
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static sigjmp_buf resume;
static volatile int code, has_thread;

static void handle(int number, siginfo_t *information, void *context) {
    code = information->si_code;
    if (!has_thread) siglongjmp(resume, 1);
    printf("in a thread\n");
    fflush(stdout);
    _exit(7);
}

__attribute__((noinline)) static long divide(int kind, long a, long b) {
    switch (kind) {
        case 0: return (int)(a >> 32) / (int)b;
        case 1: return (int)(a >> 32) % (int)b;
        case 2: return a / b;
        default: return a % b;
    }
}

static volatile long dividends[] = {7L << 32, -7L << 32, LONG_MAX, LONG_MIN}, divisors[] = {3, -3, -1, 0};

static void *in_thread(void *unused) { return (void *)divide(2, dividends[3], divisors[2]); }

int main(void) {
    sigaction(SIGFPE, &(struct sigaction){.sa_sigaction = handle, .sa_flags = SA_SIGINFO}, 0);
    for (volatile int i = 0; i < 64; i++) {
        if (sigsetjmp(resume, 1)) printf("refused, %d\n", code == FPE_INTDIV);
        else printf("%ld\n", divide(i % 4, dividends[i / 4 % 4], divisors[i / 16]));
    }
    pthread_t thread;
    has_thread = 1;
    pthread_create(&thread, 0, in_thread, 0);
    pthread_join(thread, 0);
}
