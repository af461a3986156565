// Dispatch: a stack machine counts the steps of Collatz sequences.
#include <stdio.h>

enum { PUSH, GET, SET, ADD, TIMES, HALVE, ODD, LESS, JUMP, UNLESS, STOP };

static long run(const int *code, long start) {
    long stack[8], *top = stack, variables[2] = {start, 0};
    for (const int *at = code;;) {
        switch (*at++) {
        case PUSH: *top++ = *at++; break;
        case GET: *top++ = variables[*at++]; break;
        case SET: variables[*at++] = *--top; break;
        case ADD: top--, top[-1] += *top; break;
        case TIMES: top--, top[-1] *= *top; break;
        case HALVE: top[-1] /= 2; break;
        case ODD: top[-1] &= 1; break;
        case LESS: top--, top[-1] = top[-1] < *top; break;
        case JUMP: at = code + *at; break;
        case UNLESS: at = *--top ? at + 1 : code + *at; break;
        default: return variables[1];
        }
    }
}

int main(void) {
    static const int code[] = {
        PUSH, 1, GET, 0, LESS, UNLESS, 38,
        GET, 0, ODD, UNLESS, 24,
        GET, 0, PUSH, 3, TIMES, PUSH, 1, ADD, SET, 0, JUMP, 29,
        GET, 0, HALVE, SET, 0,
        GET, 1, PUSH, 1, ADD, SET, 1, JUMP, 0,
        STOP,
    };
    long total = 0;
    for (long start = 1; start < 400000; start++) total += run(code, start);
    printf("%ld\n", total);
}
