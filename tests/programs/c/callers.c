// Return addresses tell callers apart.
#include <execinfo.h>
#include <stdio.h>

#define FRAME __attribute__((noinline, disable_tail_calls))

static volatile int calls;

FRAME static void *caller(void) { return calls++, __builtin_return_address(0); }

FRAME static int depth(int more) {
    void *frames[64];
    if (more) return depth(more - 1);
    int count = backtrace(frames, 64);
    printf("%d %d\n", frames[1] == __builtin_return_address(0), backtrace(frames, 2));
    return count;
}

int main(void) {
    void *first = 0;
    for (volatile int i = 0; i < 5; i++) {
        void *here = caller(), *there = caller();
        if (!i) first = here;
        printf("%d %d %d\n", here != 0, here != there, here == first);
        int shallow = depth(0);
        printf("%d\n", depth(i) - shallow);
    }
}
