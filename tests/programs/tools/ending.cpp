#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <sys/wait.h>
#include <unistd.h>

int calls = 40;

static void farewell() { printf("farewell %d\n", calls); }

int main(int, char **words) {
    char how = words[1][0];
    calls += 2;
    if (how == 'n') *(volatile int *)nullptr = 1;
    assert(how != 'a');
    if (how == 't') throw std::runtime_error("thrown");
    if (fork() == 0) exit(3);
    int status;
    wait(&status);
    atexit(farewell);
    exit(WEXITSTATUS(status) + 1);
}
