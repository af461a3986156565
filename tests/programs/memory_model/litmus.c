// The classic shapes of two threads. Each counts the outcomes that C's memory model forbids.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

#define APART __attribute__((noinline))
#define ACQUIRE(it) atomic_load_explicit(&it, memory_order_acquire)
#define RELEASE(it, value) atomic_store_explicit(&it, value, memory_order_release)
#define PEEK(it) atomic_load_explicit(&it, memory_order_relaxed)
#define POKE(it, value) atomic_store_explicit(&it, value, memory_order_relaxed)

enum { ROUNDS = 100000 };

static atomic_long sequence, left, right, is_done;
static long forbidden;

APART void hot_write_locked(long n) { sequence = 2 * n + 1, left = n, right = n, sequence = 2 * n + 2; }
APART void hot_read_locked(long n) {
    long before = sequence, a = left, b = right;
    forbidden += before == sequence && before % 2 == 0 && a != b;
}

APART void hot_write_fenced(long n) {
    POKE(sequence, 2 * n + 1);
    atomic_thread_fence(memory_order_release);
    POKE(left, n), POKE(right, n);
    RELEASE(sequence, 2 * n + 2);
}
APART void hot_read_fenced(long n) {
    long before = ACQUIRE(sequence), a = PEEK(left), b = PEEK(right);
    atomic_thread_fence(memory_order_acquire);
    forbidden += before == PEEK(sequence) && before % 2 == 0 && a != b;
}

APART void hot_send(long n) { POKE(left, n), RELEASE(sequence, n); }
APART void hot_receive(long n) {
    long early = PEEK(left), sent = ACQUIRE(sequence), late = PEEK(left);
    forbidden += late < sent || late < early;
}

APART void hot_write_whole(long n) { POKE(left, -(n & 1)); }
APART void hot_read_whole(long n) {
    long word = PEEK(left);
    forbidden += word != 0 && word != -1;
}

// Store buffering: of two rounds, at least one sees the other's store.
static long saw_left[ROUNDS + 1], saw_right[ROUNDS + 1];
APART void hot_store_left(long n) { if (n <= ROUNDS) left = n, saw_right[n] = right; }
APART void hot_store_right(long n) {
    POKE(right, n);
    atomic_thread_fence(memory_order_seq_cst);
    saw_left[n] = PEEK(left);
}

// Peterson's lock, around a plain counter.
static long counter;
APART void hot_count(atomic_long *own, atomic_long *other, long side) {
    *own = 1, sequence = side;
    while (*other && sequence == side) sched_yield();
    counter++;
    RELEASE(*own, 0);
}
static void count_left(long n) { if (n <= 2000) hot_count(&left, &right, 0); }
static void count_right(long n) { if (n <= 2000) hot_count(&right, &left, 1); }

static void *write_until_done(void *step) {
    for (long n = 1; n <= ROUNDS || !PEEK(is_done); n++) ((void (*)(long))step)(n);
    return 0;
}

static void race(void (*other)(long), void (*own)(long)) {
    pthread_t thread;
    sequence = left = right = is_done = forbidden = 0;
    pthread_create(&thread, 0, write_until_done, other);
    while (own != count_right && !sequence && !left) sched_yield();
    for (long n = 1; n <= ROUNDS; n++) own(n);
    is_done = 1;
    pthread_join(thread, 0);
}

int main(void) {
    race(hot_write_locked, hot_read_locked), printf("seqlock: %ld\n", forbidden);
    race(hot_write_fenced, hot_read_fenced), printf("seqlock with fences: %ld\n", forbidden);
    race(hot_send, hot_receive), printf("message passing: %ld\n", forbidden);
    race(hot_write_whole, hot_read_whole), printf("torn words: %ld\n", forbidden);
    race(hot_store_left, hot_store_right);
    for (long n = 1; n <= ROUNDS; n++) forbidden += saw_right[n] < ROUNDS && saw_left[saw_right[n] + 1] < n;
    printf("store buffering: %ld\n", forbidden);
    race(count_left, count_right), printf("counted under a lock: %ld\n", counter);
}
