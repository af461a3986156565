//! What goes wrong is named, with its place, and only when it is reached.

use std::path::Path;

use libtest_mimic::Trial;

use super::project;
use crate::support::{BITCODE_MODES, IS_X86, Outcome, perigord, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![faults, what_is_missing, bad_files, damaged_modules]
}

fn in_every_mode(folder: &Path, arguments: &[&str], status: i32, words: &[&str]) {
    for mode in BITCODE_MODES {
        Outcome::of(perigord(mode).args(arguments).current_dir(folder)).says(status, words);
    }
}

fn faults() {
    let source = "#include <pthread.h>
        int peek(int *from) { return *from; }
        int endless(int depth) { return endless(depth + 1) + 1; }
        int large(int depth) { char room[100000]; return large(peek((int *)room)) + 1; }
        int divide(int by) { return 100 / by; }
        void *trap(void *unused) { __builtin_trap(); }
        int main(int count, char **words) {
            pthread_t thread; volatile int used;
            for (int i = 10; i >= 0; i--) switch (words[1][0]) {
                case 'n': used = peek(i ? &count : 0); break;
                case 'e': endless(0);
                case 'l': large(0);
                case 'd': used = divide(i); break;
                case 's': used = __builtin_strlen(i ? words[1] : 0); break;
                case 't': pthread_create(&thread, 0, trap, 0), pthread_join(thread, 0);
            }
        }";
    let folder =
        project("faults", &[("faults.c", source)], &["clang-19 -g -c -emit-llvm faults.c"]);
    let check = |case, words: &[&str]| in_every_mode(&folder, &["faults.bc", case], 1, words);
    check("null", &["null pointer", "at peek (faults.c:2", "at main (faults.c:10"]);
    check("strlen", &["null pointer", "at main (faults.c:14"]);
    check("endless", &["stack overflow", "at endless (faults.c:3"]);
    check("large", &["stack overflow", "at large (faults.c:4"]);
    check("divide", &["division by zero", "at divide (faults.c:5", "at main (faults.c:13"]);
    check("thread", &["trapped", "at trap (faults.c:6"]);
}

fn what_is_missing() {
    let source = r#"namespace shapes { int area(double); extern int count; }
        int (*volatile pointer)(double) = shapes::area, *volatile address = &shapes::count;
        int jump() { asm volatile(SWITCH); return 1; }
        __attribute__((naked)) void save(void *) { asm(SAVE "; ret"); }
        int main(int, char **words) {
            switch (words[1][0]) {
                case 's': save(words); break;
                case 'f': return shapes::area(1);
                case 'p': return pointer(1);
                case 'v': return shapes::count;
                case 'd': return *address;
                case 'a': return jump();
            }
            return 42;
        }"#;
    let source = &source
        .replace(
            "SAVE",
            if IS_X86 {
                r#""mov %r12, (%rdi); mov %r13, 8(%rdi); mov %r14, 16(%rdi); mov %r15, 24(%rdi)""#
            } else {
                r#""stp x19, x20, [x0]; stp x21, x22, [x0, 16]""#
            },
        )
        .replace("SWITCH", if IS_X86 { r#""movq (%rdi), %rsp""# } else { r#""mov sp, x0""# });
    let folder =
        project("missing", &[("main.cpp", source)], &["clang++-19 -c -emit-llvm main.cpp"]);
    let check =
        |case, status, words: &[&str]| in_every_mode(&folder, &["main.bc", case], status, words);
    check("nothing", 42, &[]);
    check(
        "function",
        1,
        &["main.bc", "in `main`", "`shapes::area(double)` is not defined", "--lib"],
    );
    check("pointer", 1, &["main.bc", "`shapes::area(double)` is not defined", "at main"]);
    check("variable", 1, &["in `main`", "`shapes::count` is not defined"]);
    check("data", 1, &["main.bc", "`shapes::count` is not defined", "at main"]);
    check("assembly", 1, &["`jump()` uses assembly that switches stacks, which is not supported"]);
    check("saving", 1, &["`save(void*)` is not supported: it saves the registers for a collector"]);
}

fn bad_files() {
    let other = if IS_X86 { "aarch64" } else { "x86_64" };
    let lines = [
        "clang-19 -c -emit-llvm empty.c",
        "clang-19 -c empty.c",
        &format!("clang-19 -c -emit-llvm --target={other}-linux-gnu empty.c -o other.bc"),
        "clang-19 -shared empty.c -o libgone.so",
        "clang-19 -shared -fembed-bitcode empty.c -L. -lgone -o needy.so",
        "rm libgone.so",
        "cp empty.bc cut.bc",
        "truncate -s 500 cut.bc",
    ];
    let folder = project("bad-files", &[("empty.c", "int value;"), ("text.bc", "hello")], &lines);
    for (arguments, cause) in [
        ("empty.bc", "empty.bc has no `main`"),
        ("empty.o", "empty.o holds machine code but no bitcode"),
        ("other.bc", "other.bc was built for another architecture"),
        ("cut.bc", "cut.bc is cut off"),
        ("text.bc", "text.bc is not LLVM bitcode"),
        ("needy.so", "needy.so needs libgone.so"),
        ("--lib none.bc empty.bc", "cannot read none.bc"),
    ] {
        Outcome::of(perigord(arguments.split(' ')).current_dir(&folder)).says(1, &[cause]);
    }
}

/// Damage that the reader cannot see gives another program, which may do anything but panic.
fn damaged_modules() {
    let source = "struct s { long a; double b; } all[2] = {{1, 2}}, *last = all + 1;
        typedef int v4 __attribute__((vector_size(16)));
        __attribute__((noinline)) struct s make(__int128 n, v4 v) { return (struct s){n / 3 + v[n & 3], n * 0.5L}; }
        int main(int n, char **words) { switch (n) { case 1: *last = make(n, (v4){n, 2}); case 5: n <<= 2; } return last->a + n; }";
    let folder = project("damaged", &[("main.c", source)], &["clang-19 -O1 -c -emit-llvm main.c"]);
    let (original, mut state) = (std::fs::read(folder.join("main.bc")).unwrap(), 1_u64);
    for _ in 0..200 {
        let mut bytes = original.clone();
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        bytes[(state >> 33) as usize % original.len()] ^= 1 << (state >> 29 & 7);
        std::fs::write(folder.join("damaged.bc"), bytes).unwrap();
        let outcome = Outcome::of(perigord(["--timeout", "2s", "damaged.bc"]).current_dir(&folder));
        assert!(
            outcome.status >= 0 && !outcome.stderr.contains("panicked"),
            "{state}: {outcome:?}"
        );
    }
}
