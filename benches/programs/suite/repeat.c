// Linked after a program, this times three runs of its main in one process.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int count, char **arguments);

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

__attribute__((constructor)) static void repeat(int count, char **arguments) {
    for (int run = 0; run < 3; run++) {
        double began = milliseconds();
        main(count, arguments);
        printf("iteration %d %f ms\n", run, milliseconds() - began);
    }
    exit(0);
}
