// Threads, thread-locals and atomics.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 4, ROUNDS = 20000 };
static _Thread_local long own = 100;
static _Thread_local char scratch[5000];
static atomic_long total;
static atomic_uchar small;
static _Atomic double real;
static _Atomic __int128 wide;
static atomic_flag lock = ATOMIC_FLAG_INIT;
static long guarded;
static int greatest, bits, destroyed;
static pthread_key_t key;

static void destroy(void *value) { __atomic_fetch_add(&destroyed, own > 100, __ATOMIC_RELAXED); }
__attribute__((noinline)) static long deep(int levels) { return levels ? deep(levels - 1) ^ scratch[levels]++ : 0; }
static void clean(void *text) { puts(text); }

static void *work(void *argument) {
    long id = (long)argument;
    pthread_setspecific(key, &own);
    for (int i = 0; i < ROUNDS; i++) {
        own += id, total += 2, small++, real += 0.5, wide += (__int128)1 << 63;
        __atomic_fetch_max(&greatest, i * id, __ATOMIC_SEQ_CST);
        __atomic_fetch_or(&bits, 1 << id, __ATOMIC_ACQ_REL);
        while (atomic_flag_test_and_set(&lock)) sched_yield();
        guarded++;
        atomic_flag_clear(&lock);
    }
    atomic_thread_fence(memory_order_seq_cst);
    if (id == 2) pthread_exit((void *)(own + deep(300)));
    return (void *)(own + deep(300));
}

static void *cleaning(void *cancelled) {
    pthread_cleanup_push(clean, "outer clean-up");
    pthread_cleanup_push(clean, "popped");
    pthread_cleanup_pop(0);
    pthread_cleanup_push(clean, "inner clean-up");
    while (cancelled) pthread_testcancel();
    pthread_exit("exited");
    pthread_cleanup_pop(0);
    pthread_cleanup_pop(0);
}

static void *outlive(void *main_thread) { return puts("the last thread"), NULL; }

int main(void) {
    pthread_key_create(&key, destroy);
    pthread_t threads[THREADS];
    pthread_attr_t cramped;
    pthread_attr_init(&cramped), pthread_attr_setstacksize(&cramped, 64 << 10);
    for (long i = 0; i < THREADS; i++) pthread_create(&threads[i], &cramped, work, (void *)(i + 1));
    void *result;
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], &result), printf("%ld\n", (long)result);
    printf("%ld %ld %d %g %ld %ld %d %d %d\n", own, total, small, real, (long)(wide >> 64), guarded, greatest, bits, destroyed);
    pthread_create(threads, 0, cleaning, 0), pthread_join(*threads, &result), puts(result);
    pthread_create(threads, 0, cleaning, threads), pthread_cancel(*threads), pthread_join(*threads, &result);
    printf("%d\n", result == PTHREAD_CANCELED);
    pthread_create(threads, 0, outlive, 0);
    pthread_exit(0);
}
