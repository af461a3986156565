// A register machine with hints, as C or C++. Its argument names what to do with it.
#include <errno.h>
#include <perigord/hints.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SET, ADD, STEP, LOOP, POKE, CALL, CHECK, HOST, RETURN };
enum { REGISTERS = 4 };
typedef struct { signed char op, a, b; } Instruction;
typedef struct {
    Instruction code[12];
    long *target, poked, limit, clean_ups;
    jmp_buf escape;
} Machine;

static void rewrite(Machine *machine, int at, int b) {
    perigord_thaw(&machine->code[at], 1);
    machine->code[at].b = (signed char)b;
    perigord_freeze(machine->code, sizeof machine->code);
}

#ifdef __cplusplus
struct CleanUp { long *count; ~CleanUp() { ++*count; } };
#endif

static long run(Machine *machine, const Instruction *pc, long count, long *r) {
#ifdef __cplusplus
    CleanUp clean_up{&machine->clean_ups};
#endif
    r[0] = count;
    for (;;) {
        pc = perigord_specialise(pc);
        perigord_registers(r, REGISTERS * sizeof *r);
        Instruction it = *pc++;
        switch (it.op) {
        case SET: r[it.a] = it.b; break;
        case ADD: r[it.a] += r[it.b]; break;
        case STEP: r[it.a] += it.b * perigord_constant(machine->limit < 0 ? count : 1); break;
        case LOOP: if (--r[0] > 0) pc -= it.b; break;
        case POKE: *(r[0] % 4000 == 1 ? machine->target : &machine->poked) += it.b; break;
        case CALL: r[it.a] += run(machine, machine->code + it.b, 3, r + REGISTERS); break;
        case HOST: if (r[0] % 3000 == 0) rewrite(machine, it.a, (int)(r[0] / 3000)); break;
        case CHECK:
            if (r[it.a] <= machine->limit) break;
#ifdef __cplusplus
            throw r[it.a];
#else
            machine->poked = r[it.a];
            longjmp(machine->escape, 1);
#endif
        default: return r[it.a];
        }
    }
}

static const Instruction SUM[] = {{SET, 1, 0}, {ADD, 1, 0}, {STEP, 1, 1}, {POKE, 0, 5}, {LOOP, 0, 4}, {RETURN, 1, 0}};
static const Instruction REWRITES[] = {{SET, 1, 0}, {STEP, 1, 1}, {HOST, 1, 0}, {LOOP, 0, 3}, {RETURN, 1, 0}};
static const Instruction CALLS[] = {
    {SET, 1, 0}, {CALL, 1, 4}, {LOOP, 0, 2}, {RETURN, 1, 0}, {SET, 1, 1}, {ADD, 1, 0}, {CHECK, 1, 0}, {LOOP, 0, 3}, {RETURN, 1, 0}};

static void load(Machine *machine, const Instruction *code, size_t bytes) {
    perigord_thaw(machine->code, sizeof machine->code);
    memcpy(machine->code, code, bytes);
    perigord_freeze(machine->code, sizeof machine->code); // frozen here
}

static long start(Machine *machine, long count) {
    long registers[2 * REGISTERS] = {0};
    machine->target = &registers[1];
    return run(machine, machine->code, count, registers);
}

static long escape(Machine *machine) {
#ifdef __cplusplus
    try { return start(machine, 3000); } catch (long value) { return -value; }
#else
    return setjmp(machine->escape) ? -machine->poked : start(machine, 3000);
#endif
}

static void *exercise(void *total) {
    Machine *machine = (Machine *)calloc(1, sizeof *machine);
    long results[6];
    load(machine, SUM, sizeof SUM);
    errno = EDOM;
    results[0] = start(machine, 30000);
    results[0] += errno;
    machine->limit = -1;
    results[1] = start(machine, 5000) + start(machine, 6000);
    machine->limit = 100;
    load(machine, REWRITES, sizeof REWRITES);
    results[2] = start(machine, 30000);
    load(machine, CALLS, sizeof CALLS);
    results[3] = escape(machine);
    machine->limit = 5;
    results[4] = escape(machine);
    results[5] = machine->clean_ups;
    for (int at = 0; at < 6; at++) *(long *)total = *(long *)total % 1000003 * 31 + results[at];
    perigord_thaw(machine, sizeof *machine);
    free(machine);
    return NULL;
}

int main(int argc, char **argv) {
    static Machine machine;
    const char *task = argc > 1 ? argv[1] : "";
    long totals[3] = {0};
    pthread_t threads[2];
    load(&machine, SUM, sizeof SUM);
    if (!strcmp(task, "lie")) {
        start(&machine, 10);
        machine.code[2].b = 2;
        totals[0] = start(&machine, 10);
    } else if (!strcmp(task, "forget")) {
        perigord_thaw(machine.code, 1);
        totals[0] = start(&machine, 30000);
    } else {
        exercise(&totals[0]);
        for (int at = 0; at < 2; at++) pthread_create(&threads[at], NULL, exercise, &totals[at + 1]);
        for (int at = 0; at < 2; at++) pthread_join(threads[at], NULL);
    }
    printf("%ld %ld %ld\n", totals[0], totals[1], totals[2]);
}
