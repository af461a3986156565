// Lists every access that each function makes to one page, by letting each fault and then stepping
// over it. Volatile and atomic accesses happen exactly as written, so the list is the native one.
#define _GNU_SOURCE
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { PAGE = 4096, TRAP_FLAG = 0x100, IS_WRITE = 2, ROUNDS = 300 };

typedef struct { long only; } Wrapped;
typedef struct {
    volatile int word;
    volatile signed char byte;
    volatile short half;
    volatile double real;
    volatile long row[4];
    volatile Wrapped wrapped;
    atomic_long atomic;
    int plain;
} Page;

static Page *page;
static volatile struct { char kind; int offset; } seen[64];
static volatile int count;

static void on_access(int number, siginfo_t *information, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    seen[count].kind = registers[REG_ERR] & IS_WRITE ? 'W' : 'R';
    seen[count++].offset = (char *)information->si_addr - (char *)page;
    mprotect(page, PAGE, PROT_READ | PROT_WRITE);
    registers[REG_EFL] |= TRAP_FLAG;
}

static void on_step(int number, siginfo_t *information, void *context) {
    mprotect(page, PAGE, PROT_NONE);
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

#define LOAD(order) atomic_load_explicit(&p->atomic, memory_order_##order)
#define STORE(value, order) atomic_store_explicit(&p->atomic, value, memory_order_##order)
#define CASES                                                                                     \
    CASE(reads_twice, int a = p->word; return a + p->word;)                                       \
    CASE(reads_each_width, long a = p->byte; a += p->byte; a += p->half; a += p->half;            \
         a += p->real; return a + p->real;)                                                       \
    CASE(reads_for_nothing, p->word; p->byte; p->real; return 0;)                                 \
    CASE(overwrites, p->word = 1; p->word = 0; p->byte = n; p->byte = n; return 0;)               \
    CASE(overwrites_after_work, p->word = 1; n = n * n + 7; p->word = 0; return n;)               \
    CASE(writes_what_it_read, int a = p->word; p->word = a; return a;)                            \
    CASE(reads_what_it_wrote, p->real = n; return p->real;)                                       \
    CASE(reads_on_both_ways, int a = p->word; return n & 1 ? a + p->word : a - p->word;)          \
    CASE(reads_in_a_loop, long a = 0; for (int i = 0; i < n % 2 + 3; i++) a += p->word; return a;) \
    CASE(writes_in_a_loop, for (int i = 0; i < n % 2 + 3; i++) p->word = 5; return 0;)            \
    CASE(writes_neighbours, p->row[0] = n; p->row[1] = n; p->row[2] = n; p->row[3] = n; return 0;) \
    CASE(copies_twice, Wrapped a = p->wrapped, b = p->wrapped; p->wrapped = a; p->wrapped = b;    \
         return a.only + b.only;)                                                                 \
    CASE(loads_twice, long a = LOAD(seq_cst); return a + LOAD(seq_cst);)                          \
    CASE(acquires_between, if (p->plain < 0) return 0; long a = LOAD(acquire); return a + p->plain;) \
    CASE(releases_twice, STORE(1, release); STORE(2, release); return 0;)                         \
    CASE(releases_between, p->plain = 1; STORE(1, release); return LOAD(acquire);)                \
    CASE(has_a_fence, int a = p->plain; atomic_signal_fence(memory_order_seq_cst);                \
         return a + p->plain;)                                                                    \
    CASE(has_a_barrier, p->plain = 1; __asm__ volatile("" ::: "memory"); p->plain = 2; return 0;) \
    CASE(names_a_variable, int a = p->plain; __asm__ volatile("" : "+m"(p->plain));               \
         return a + p->plain;)

#define CASE(name, ...) __attribute__((noinline)) long hot_##name(Page *p, int n) { __VA_ARGS__ }
CASES
#undef CASE

// Only the last round is watched, and it takes the same way as the others so that it is compiled.
static void watch(const char *name, long (*volatile function)(Page *, int)) {
    long result = count = 0;
    for (int round = 0; round <= ROUNDS; round++) {
        mprotect(page, PAGE, (round < ROUNDS) * (PROT_READ | PROT_WRITE));
        result = function(page, round);
    }
    mprotect(page, PAGE, PROT_READ | PROT_WRITE);
    printf("%s gives %ld:", name, result);
    for (int i = 0; i < count; i++) printf(" %c%d", seen[i].kind, seen[i].offset);
    puts("");
}

int main(void) {
    page = mmap(0, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_access, .sa_flags = SA_SIGINFO}, 0);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, 0);
#define CASE(name, ...) watch(#name, hot_##name);
    CASES
}
