//! What a program can tell of its process and of the native code around it is as in a native build.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;

use super::project;
use crate::support::{BITCODE_MODES, Outcome, agree_in, perigord, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![
        handlers_are_sought_before_destructors_run,
        longjmp_runs_no_native_clean_ups,
        either_side_can_set_a_jump_buffer,
        the_strongest_definition_wins,
        arguments_and_paths_are_bytes,
        native_code_gets_aligned_arguments,
        an_overflowing_division_is_named,
        asm_goto_from_llvm_14,
        abandoned_contexts_are_freed,
        scripts_run_on_contexts,
        a_wrapper_of_malloc_sees_every_library,
    ]
}

/// Compares `perigord run` with these options to the folder's `native`, for each case.
fn compare(folder: &Path, options: &str, cases: &[&str]) {
    for case in cases {
        let expected = Outcome::of(Command::new(folder.join("native")).arg(case));
        assert!(!expected.stdout.is_empty(), "{expected:?}");
        agree_in(&BITCODE_MODES, &expected, |command| {
            command.args(options.split(' ')).arg(case).current_dir(folder)
        })
        .unwrap();
    }
}

const NOISY: &str = r#"#include <stdio.h>
    struct Noisy { const char *name; ~Noisy() { printf("~%s\n", name); } };
    void through(void (*)()), catching(void (*)()), throwing(), swallowing(void (*)());"#;

const FRAMES: &str = r#"#include "noisy.h"
    void through(void (*call)()) { Noisy n{"through"}; call(); }
    void catching(void (*call)()) { try { through(call); } catch (long) { puts("caught natively"); } }
    void swallowing(void (*call)()) { try { through(call); } catch (...) { puts("swallowed"); } }
    void throwing() { Noisy n{"throwing"}; throw 1; }"#;

fn among_native_frames(name: &str, main: &str, cases: &[&str]) {
    let lines = [
        "g++ -shared -fPIC frames.cpp -o libframes.so",
        "clang++-19 -O1 main.cpp @/libframes.so -o native",
        "clang++-19 -O1 -c -emit-llvm main.cpp",
    ];
    let files = [("noisy.h", NOISY), ("frames.cpp", FRAMES), ("main.cpp", main)];
    compare(&project(name, &files, &lines), "--lib libframes.so main.bc", cases);
}

fn handlers_are_sought_before_destructors_run() {
    let main = r#"#include "noisy.h"
        #include <exception>
        #include <pthread.h>
        #include <unistd.h>
        template <class T> void fail() { Noisy n{"fail"}; throw T(); }
        template <class T> void deep() { Noisy n{"deep"}; through(fail<T>); }
        __attribute__((noinline)) void sealed() noexcept { through(deep<int>); }
        void *in_thread(void *) { deep<int>(); return 0; }
        int main(int, char **words) {
            std::set_terminate([] { puts("terminate"), fflush(stdout), _exit(5); });
            Noisy n{"main"};
            for (int i = 0; i < 4; i++) {
                catching(deep<long>);
                try { catching(deep<int>); } catch (int) { puts("caught"); }
            }
            pthread_t thread;
            switch (words[1][0]) {
                case 'g': catching(deep<int>); break;
                case 'n': throwing(); break;
                case 's': sealed(); break;
                case 't': pthread_create(&thread, 0, in_thread, 0), pthread_join(thread, 0);
            }
        }"#;
    among_native_frames("two-phases", main, &["guest", "native", "sealed", "thread"]);
}

fn longjmp_runs_no_native_clean_ups() {
    let main = r#"#include "noisy.h"
        #include <setjmp.h>
        jmp_buf buffer;
        int main() {
            for (volatile int i = 0; i < 5; i++)
                if (int value = setjmp(buffer)) printf("back with %d\n", value);
                else swallowing([] { through([] { longjmp(buffer, 3); }); });
        }"#;
    among_native_frames("leaps", main, &[""]);
}

/// More jumps are made than the stack would have room for if each left a frame behind.
fn either_side_can_set_a_jump_buffer() {
    let library = "#include <setjmp.h>
        jmp_buf natives;
        int protect(void (*call)(void)) { int value = setjmp(natives); if (!value) call(); return value; }
        void through(void (*call)(void)) { call(); }
        void jump(jmp_buf buffer, int value) { longjmp(buffer, value); }";
    let main = r#"#include <pthread.h>
        #include <setjmp.h>
        #include <stdio.h>
        extern jmp_buf natives;
        int protect(void (*)(void));
        void through(void (*)(void)), jump(jmp_buf, int);
        jmp_buf own;
        void native_to_native(void) { char room[1 << 20]; jump(natives, sprintf(room, "1")); }
        void guest_to_native(void) { longjmp(natives, 2); }
        void deeper(void) { through(native_to_native); }
        void native_to_guest(void) { jump(own, 3); }
        void *work(void *unused) {
            volatile int sum = 0;
            for (volatile int i = 0; i < 300; i++) {
                sum += protect(native_to_native) + protect(guest_to_native) + protect(deeper);
                if (setjmp(own) == 3) sum += 1000; else through(native_to_guest);
            }
            return printf("%d\n", sum), NULL;
        }
        int main(void) {
            pthread_t thread;
            work(0), pthread_create(&thread, 0, work, 0), pthread_join(thread, 0);
        }"#;
    let lines = [
        "gcc -O2 -D_FORTIFY_SOURCE=2 -shared -fPIC library.c -o libjumps.so",
        "clang-19 main.c @/libjumps.so -o native",
        "clang-19 -c -emit-llvm main.c",
    ];
    let folder = project("jump-buffers", &[("library.c", library), ("main.c", main)], &lines);
    compare(&folder, "--lib libjumps.so main.bc", &[""]);
}

fn the_strongest_definition_wins() {
    let files = [
        (
            "main.c",
            r#"int printf(const char *, ...), report(void), needed(void), tentative;
            #define WEAK __attribute__((weak))
            WEAK int variable = 1; WEAK int function(void) { return 1; } int hook(void) { return 1; }
            WEAK int in_needed(void) { return 1; } WEAK int in_unneeded(void) { return 1; }
            int main(void) {
                variable++, tentative++;
                printf("%d %d %d %d %d %d %d\n", variable, function(), tentative, report(), needed(), in_needed(), in_unneeded());
            }"#,
        ),
        (
            "strong.c",
            "int variable = 20, tentative = 30; int function(void) { return 40; }
            __attribute__((weak)) int hook(void) { return 500; }
            int report(void) { return variable + tentative + hook(); }",
        ),
        ("needed.c", "int needed(void) { return 2; } int in_needed(void) { return 3; }"),
        ("unneeded.c", "int in_unneeded(void) { return 4; }"),
    ];
    let lines = [
        "gcc -c strong.c needed.c unneeded.c",
        "ar rc parts.a unneeded.o needed.o",
        "clang-19 -fcommon main.c strong.o parts.a -o native",
        "clang-19 -fcommon -c -emit-llvm main.c",
    ];
    compare(&project("strength", &files, &lines), "--lib strong.o --lib parts.a main.bc", &[""]);
}

fn arguments_and_paths_are_bytes() {
    let source = r#"#include <stdio.h>
        #include <stdlib.h>
        void show(const char *text) { while (*text) printf("%02hhx", *text++); puts(""); }
        int main(int count, char **words) { show(words[0]), show(words[1]), show(getenv("LATIN")), show(WORD); }"#;
    let folder = project("latin", &[], &[]);
    let bytes = |text: &'static [u8]| OsStr::from_bytes(text);
    std::fs::write(folder.join(bytes(b"\xe9.c")), source).unwrap();
    std::fs::write(folder.join(bytes(b"\xe8.h")), "#define WORD \"a\"").unwrap();
    for options in [&[][..], &["--snapshot", "unused"]] {
        let mut command = perigord(options);
        command.args([bytes(b"\xe9.c"), bytes(b"a\xff")]).env("LATIN", bytes(b"\xfe"));
        command.env("CFLAGS", bytes(b"-include \xe8.h"));
        command.env("PERIGORD_CACHE", folder.join(bytes(b"\xe7")));
        assert_eq!(
            Outcome::of(command.current_dir(&folder)).succeeded().stdout,
            "e92e63\n61ff\nfe\n61\n"
        );
    }
    let script = perigord(["-e", "console.log(process.argv.at(-1))"]).arg(bytes(b"a\xff")).output();
    assert_eq!(script.unwrap().stdout, "a\u{fffd}\n".as_bytes());
}

fn native_code_gets_aligned_arguments() {
    let header = "struct wide { _Alignas(512) int n; }; long check(long double, struct wide);";
    let files = [
        ("wide.h", header),
        (
            "check.c",
            "long check(long double a, struct wide b) { return (long)&b % 512 + a + b.n; }",
        ),
        (
            "main.c",
            r#"int printf(const char *, ...);
            void nest(int depth) { printf("%ld\n", check(1, (struct wide){depth})); if (depth) nest(depth - 1); }
            int main(void) { nest(8); }"#,
        ),
    ];
    let lines = [
        "clang-19 -include wide.h -c check.c",
        "clang-19 -include wide.h main.c check.o -o native",
        "clang-19 -include wide.h -c -emit-llvm main.c",
    ];
    compare(&project("aligned-arguments", &files, &lines), "--lib check.o main.bc", &[""]);
}

fn an_overflowing_division_is_named() {
    let source = "int main(int count, char **words) {\n volatile int least = -2147483647 - 1;\n return least % -count; }";
    let folder = project("overflowing-division", &[("main.c", source)], &[]);
    Outcome::of(perigord(["main.c"]).current_dir(folder)).says(1, &["divided by -1", "main.c:3"]);
}

fn asm_goto_from_llvm_14() {
    let source = r#"int printf(const char *, ...);
        int sign(int n) {
            asm goto(TEST : : "r"(n) : "cc" : zero, below);
            return 1; zero: return 0; below: return -1;
        }
        int main(void) { for (int n = -2; n < 3; n++) printf("%d\n", sign(n)); }"#;
    let test = match crate::support::IS_X86 {
        true => r#""testl %0, %0; js %l[below]; jz %l[zero]""#,
        false => r#""cmp %w0, #0; b.lt %l[below]; b.eq %l[zero]""#,
    };
    let source = &source.replace("TEST", test);
    let lines = ["clang-14 main.c -o native", "clang-14 -c -emit-llvm main.c"];
    compare(&project("asm-goto", &[("main.c", source)], &lines), "main.bc", &[""]);
}

/// More are given up than a process could have stacks for.
fn abandoned_contexts_are_freed() {
    let source = "#include <ucontext.h>
        ucontext_t scheduler, task;
        char stack[1 << 16];
        int started;
        void work(void) { started++, swapcontext(&task, &scheduler); }
        int main(void) {
            for (int i = 0; i < 40000; i++) {
                getcontext(&task);
                task.uc_stack = (stack_t){stack + i % 7 * 64, 0, 1 << 15};
                makecontext(&task, work, 0);
                swapcontext(&scheduler, &task);
            }
            return started / 1000;
        }";
    let folder = project("abandoned-contexts", &[("main.c", source)], &[]);
    Outcome::of(perigord(["main.c"]).current_dir(folder)).says(40, &[]);
}

/// Script frames wait on both stacks while the other collects garbage.
fn scripts_run_on_contexts() {
    let library = "#include <ucontext.h>
        static ucontext_t caller, task;
        static char stack[1 << 16];
        static void (*body)(void);
        static void begin(void) { body(); }
        void resume(void) { swapcontext(&caller, &task); }
        void pause_task(void) { swapcontext(&task, &caller); }
        void start(void (*function)(void)) {
            getcontext(&task);
            body = function, task.uc_stack = (stack_t){stack, 0, sizeof stack}, task.uc_link = &caller;
            makecontext(&task, begin, 0);
            resume();
        }";
    let script = "const lib = Polyglot.evalFile('llvm', 'tasks.c');
        function count(name, wait) {
            for (let i = 0; i < 4; i++) console.log([name, { i }].concat((wait(i), [`${i}!`])).map(it => it.i ?? it).join());
        }
        count('outer', i => i ? lib.resume() : lib.start(() => { count('inner', () => lib.pause_task()); throw 'end'; }));
        try { lib.resume(); } catch (thrown) { console.log(thrown); }";
    let folder = project("scripts-on-contexts", &[("tasks.c", library), ("main.js", script)], &[]);
    let lines = (0..4).map(|i| format!("outer,{i},{i}!\ninner,{i},{i}!\n"));
    let expected =
        Outcome { status: 0, stdout: String::from_iter(lines) + "end\n", stderr: String::new() };
    agree_in(&BITCODE_MODES, &expected, |it| {
        it.args(["--gc-stress", "main.js"]).current_dir(&folder)
    })
    .unwrap();
}

fn a_wrapper_of_malloc_sees_every_library() {
    let main = r#"#include <dlfcn.h>
        #include <stdio.h>
        #include <string>
        static long live, count;
        template <class T> T *next(const char *name) { static T *found = (T *)dlsym(RTLD_NEXT, name); return found; }
        extern "C" void *malloc(size_t size) noexcept { return count++, live++, next<void *(size_t)>("malloc")(size); }
        extern "C" void free(void *block) noexcept { live -= !!block, next<void(void *)>("free")(block); }
        int main() {
            auto make = (void *(*)())dlsym(dlopen("./libmaker.so", RTLD_NOW), "make");
            puts("start");
            for (int i = 0; i < 5; i++) {
                live = count = 0;
                try { std::string(100, 'a').at(200); } catch (std::exception &) {}
                free(make());
                printf("%ld %ld\n", count, live);
            }
        }"#;
    let files = [
        ("main.cpp", main),
        ("maker.c", "void *malloc(unsigned long); void *make(void) { return malloc(9); }"),
    ];
    let lines = [
        "gcc -shared -fPIC maker.c -o libmaker.so",
        "clang++-19 main.cpp -o native",
        "clang++-19 -c -emit-llvm main.cpp",
    ];
    let folder = project("malloc-wrapper", &files, &lines);
    let expected =
        Outcome::of(Command::new(folder.join("native")).current_dir(&folder)).succeeded();
    agree_in(&BITCODE_MODES, &expected, |it| it.arg("main.bc").current_dir(&folder)).unwrap();
}
