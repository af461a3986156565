// The compiler's threads are not the program's, but one that the C library starts for it is.
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/single_threaded.h>
#include <time.h>

static sem_t rung;

static void ring(union sigval unused) { sem_post(&rung); }

int main(void) {
    volatile unsigned long sum = 0;
    for (unsigned long i = 0; i < 300000; i++) sum += i;
    printf("%lu %d\n", sum, __libc_single_threaded);
    timer_t timer;
    sem_init(&rung, 0, 0);
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = ring}, &timer);
    printf("%d\n", __libc_single_threaded);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, 0);
    sem_wait(&rung);
}
