// Fills 100 MB, and times how long it takes to have them again in another process.
// Given a file, it copies them there and back itself. Otherwise it waits to be paused and resumed.
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { BYTES = 100 << 20, WORDS = BYTES / 8 };

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static uint64_t *copied(uint64_t *words, const char *path, int is_synced) {
    int file = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (write(file, words, BYTES) != BYTES || (is_synced && fsync(file))) abort();
    free(words);
    words = malloc(BYTES);
    if (pread(file, words, BYTES, 0) != BYTES) abort();
    return words;
}

int main(int count, char **arguments) {
    uint64_t *words = malloc(BYTES), sum = 0;
    for (uint64_t i = 0; i < WORDS; i++) words[i] = (i + 1) * 0x9e3779b97f4a7c15;
    double start = milliseconds();
    if (count > 1) {
        words = copied(words, arguments[1], count > 2);
    } else {
        int first = getpid();
        raise(SIGTERM);
        while (getpid() == first) {}
    }
    printf("iteration 0 %.2f ms\n", milliseconds() - start);
    for (uint64_t i = 0; i < WORDS; i++) sum = sum * 31 + words[i];
    printf("%lx\n", sum);
}
