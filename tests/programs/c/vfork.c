// The child of `vfork` borrows its parent's memory, and the parent waits.
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static int handlers;
static void count(void) { handlers++; }

static void spawn(const char *program, int number) {
    volatile int failure = 0;
    int status;
    pid_t child = vfork();
    if (!child) {
        usleep(2000);
        write(1, "child\n", 6);
        execlp(program, program, (char *)0);
        failure = errno;
        _exit(number);
    }
    write(1, "parent\n", 7);
    waitpid(child, &status, 0);
    printf("%d %d %d %d\n", number, failure, WEXITSTATUS(status), handlers);
    fflush(stdout);
}

int main(void) {
    pthread_atfork(count, count, count);
    for (int i = 0; i < 6; i++) spawn(i % 2 ? "true" : "/no such program", 10 + i);
}
