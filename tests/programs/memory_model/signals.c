// A signal handler and the code that it interrupts share volatile variables.
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#define TEN(x) x x x x x x x x x x

enum { WANTED = 3, PATIENCE = 2000 };

static volatile sig_atomic_t is_busy, ticks, ticks_while_busy;

static void on_tick(int number) { ticks_while_busy += is_busy, ticks++; }

__attribute__((noinline)) void hot_flicker(void) { TEN(TEN(is_busy = 1; is_busy = 0;)) }

__attribute__((noinline)) int hot_sees_a_tick(void) {
    int before = ticks, sum = 0;
    TEN(TEN(sum += ticks;))
    return sum != 100 * before;
}

int main(void) {
    int seen = 0;
    signal(SIGALRM, on_tick);
    for (int i = 0; i < 5000; i++) hot_flicker(), hot_sees_a_tick();
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, 0);
    while (ticks_while_busy < WANTED && ticks < PATIENCE) hot_flicker();
    printf("the handler sees the flag: %d\n", ticks_while_busy >= WANTED);
    for (ticks = 0; seen < WANTED && ticks < PATIENCE;) seen += hot_sees_a_tick();
    printf("the program sees the handler: %d\n", seen == WANTED);
}
