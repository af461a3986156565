// Signals, fork, and the order of constructors and exit handlers.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t ticks, sender;
static void tick(int number) { ticks++; }
static void note(int number, siginfo_t *information, void *context) { sender = information->si_pid; }

static unsigned long spin(long rounds) {
    unsigned long state = 1;
    while (rounds--) state = state * 6364136223846793005u + (state >> 40);
    return state;
}

__attribute__((constructor(200))) static void second(void) { puts("constructor 200"); }
__attribute__((constructor)) static void third(void) { puts("constructor"); }
__attribute__((constructor(101))) static void first(void) { puts("constructor 101"); }
__attribute__((destructor(101))) static void last(void) { puts("destructor 101"); }
__attribute__((destructor)) static void late(void) { puts("destructor"); }
static const char *on_stack;
static void farewell(void) { puts(on_stack); }
static void early(void) { puts("registered last"); }

int main(void) {
    struct sigaction action = {.sa_sigaction = note, .sa_flags = SA_SIGINFO}, old;
    sigaction(SIGUSR2, &action, 0);
    kill(getpid(), SIGUSR2);
    sigaction(SIGUSR2, 0, &old);
    printf("%d %d\n", sender == getpid(), old.sa_sigaction == note);

    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, 0);
    unsigned long expected = spin(1000), wrong = 0;
    for (volatile long rounds = 1000; ticks < 50;) free(malloc(ticks * 100)), wrong += spin(rounds) != expected;
    printf("%lu %d\n", wrong, signal(SIGALRM, SIG_IGN) == tick);

    fflush(stdout);
    for (int i = 0; i < 3; i++) {
        if (!fork()) {
            printf("child %lx\n", spin(300000 + i));
            fflush(stdout);
            _exit(i + 1);
        }
        int status;
        wait(&status);
        printf("status %d\n", WEXITSTATUS(status));
    }
    char text[] = "main's variable";
    on_stack = text;
    atexit(farewell), atexit(early);
    exit(5);
}
