// Library functions call back often enough to be given a shortcut into compiled code.
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 400 };
static jmp_buf out;
static _Thread_local long calls, last_call = -1;

static void fill(int *numbers, int count, unsigned seed) {
    for (int i = 0; i < count; i++) numbers[i] = (seed = seed * 1664525 + 1013904223) >> 20;
}

// Its array is on the side stack, which a jump out must give back.
static int compare(const void *a, const void *b) {
    volatile int pair[4096];
    pair[calls & 4094] = *(const int *)a, pair[(calls & 4094) + 1] = *(const int *)b;
    int order = pair[calls & 4094] - pair[(calls & 4094) + 1];
    if (calls++ == last_call) longjmp(out, 1);
    return order;
}

static int by_median(const void *a, const void *b, void *size) {
    int left[9], right[9], count = *(int *)size;
    fill(left, count, *(const int *)a), fill(right, count, *(const int *)b);
    qsort(left, count, sizeof *left, compare), qsort(right, count, sizeof *right, compare);
    return left[count / 2] - right[count / 2];
}

static void *sort(void *seed) {
    int numbers[COUNT], size = 3;
    unsigned long hash = 0;
    fill(numbers, COUNT, (size_t)seed);
    qsort_r(numbers, COUNT, sizeof *numbers, by_median, &size);
    for (int i = 0; i < COUNT; i++) hash = hash * 31 + numbers[i];
    return (void *)(hash + calls);
}

int main(void) {
    printf("%p\n", sort((void *)1));
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++) pthread_create(&threads[i], NULL, sort, (void *)(i + 2));
    for (int i = 0; i < 2; i++) {
        void *hash;
        pthread_join(threads[i], &hash);
        printf("%p\n", hash);
    }
    static int jumps, numbers[8];
    setjmp(out);
    if (jumps++ < 20000) {
        last_call = calls + 3;
        fill(numbers, 8, jumps);
        qsort(numbers, 8, sizeof *numbers, compare);
    }
    printf("%d %ld\n", jumps, calls);
}
