#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

typedef int (*Step)(int);
static Step step;
static int count, pipes[2];
static pthread_t workers[4];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static sem_t finished;
static atomic_int total, done;

static void *work(void *unused) {
    for (int index = 1; index <= count; index++) total += step(index);
    pthread_mutex_lock(&lock);
    done++;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&lock);
    sem_post(&finished);
    return write(pipes[1], "", 1) == 1 ? NULL : unused;
}

void start(Step given, int calls, int threads) {
    step = given, count = calls, total = done = 0;
    sem_init(&finished, 0, 0);
    if (pipe(pipes)) _exit(9);
    while (threads--) pthread_create(&workers[threads], NULL, work, NULL);
}

int finish(int threads) {
    while (threads--) pthread_join(workers[threads], NULL);
    close(pipes[0]), close(pipes[1]);
    return total;
}

enum wait { JOIN, CONDITION, SEMAPHORE, PIPE, POLL, SLEEP, SPIN };

// Gives -1 if a wait was cut short.
int sum(Step given, int calls, int threads, enum wait wait) {
    char byte;
    int is_cut = 0;
    start(given, calls, threads);
    switch (wait) {
    case JOIN: break;
    case CONDITION:
        pthread_mutex_lock(&lock);
        while (!done) pthread_cond_wait(&changed, &lock);
        pthread_mutex_unlock(&lock);
        break;
    case SEMAPHORE: is_cut = sem_wait(&finished); break;
    case PIPE: is_cut = read(pipes[0], &byte, 1) != 1; break;
    case POLL: is_cut = poll(&(struct pollfd){pipes[0], POLLIN}, 1, -1) != 1; break;
    case SLEEP: while (!done) usleep(2000); break;
    case SPIN: while (!done); break;
    }
    int result = finish(threads);
    return is_cut ? -1 : result;
}
