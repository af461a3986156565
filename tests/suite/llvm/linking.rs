//! Several modules, archives and native libraries.

use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;

use super::project;
use crate::support::{BITCODE_MODES, Outcome, agree_in, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![
        modules,
        archives,
        native_libraries,
        boehms_collector_finds_every_root,
        embedded_libraries,
        templates
    ]
}

fn compare(folder: &Path, arguments: &str) {
    let expected = Outcome::of(&mut Command::new(folder.join("native"))).succeeded();
    assert!(!expected.stdout.is_empty());
    agree_in(&BITCODE_MODES, &expected, |command| {
        command.args(arguments.split(' ')).current_dir(folder)
    })
    .unwrap();
}

fn modules() {
    let main = r#"#include <stdio.h>
        __attribute__((weak)) int pick(void) { return 1; }
        static int own(void) { return 10; }
        int shared[2], other(void), renamed(void);
        extern _Thread_local int local;
        int main(void) { shared[1] = local++; printf("%d %d %d %d\n", pick(), own(), other(), renamed()); }"#;
    let other = r#"int pick(void) { return 2; }
        static int own(void) { return 20; }
        int shared[100];
        _Thread_local int local = 5;
        int other(void) { return own() + shared[1] + shared[99] + local; }
        int renamed(void) __attribute__((alias("own")));"#;
    let lines = [
        "clang-19 -fcommon main.c other.c -o native",
        "clang-19 -fcommon -c -emit-llvm main.c",
        "clang-22 -fcommon -c -emit-llvm other.c",
    ];
    compare(
        &project("modules", &[("main.c", main), ("other.c", other)], &lines),
        "--lib other.bc main.bc",
    );
}

/// A member is linked only if it is needed, even by way of another.
fn archives() {
    let announced = |name: &str, rest: &str| {
        format!(
            "int puts(const char *); __attribute__((constructor)) static void hello(void) {{ puts(\"{name}\"); }} {rest}"
        )
    };
    let files = [
        ("main.c", "int first(void); int main(void) { return first(); }"),
        ("first.c", "int second(void); int first(void) { return second(); }"),
        ("second.c", &announced("second", "int second(void) { return 0; }")),
        ("unused.c", &announced("unused", "int unused(void) { return 0; }")),
    ];
    let lines = [
        "clang-19 -c -fembed-bitcode main.c first.c second.c unused.c",
        "mkdir lib",
        "llvm-ar-22 rc lib/libparts.a second.o unused.o first.o",
        "clang-19 main.o lib/libparts.a -o native",
    ];
    compare(&project("archives", &files, &lines), "-L lib --lib libparts.a main.o");
    let lines = [
        "gcc -c first.c second.c",
        "ar rc libsecond.a second.o",
        "gcc main.c first.o libsecond.a -o native",
    ];
    compare(&project("native-archives", &files, &lines), "--lib libsecond.a --lib first.o main.c");
}

/// The library uses a function and a variable of the program, and catches its exception.
fn native_libraries() {
    let library = r#"extern int base; void fail(int); thread_local int calls;
        int guarded(int n) { calls++; try { fail(n); } catch (int thrown) { return base + thrown; } throw 0.5; }"#;
    let main = r#"#include <dlfcn.h>
        extern "C" { int printf(const char *, ...); int found(void) { return 3; } }
        int base = 40, guarded(int);
        extern thread_local int calls;
        void fail(int n) { if (n) throw n; }
        int main() {
            for (int i = 0; i < 5; i++) try { printf("%d\n", guarded(i % 3)); } catch (double half) { printf("%g\n", half); }
            printf("%d %d\n", calls, dlsym(RTLD_DEFAULT, "found") == found);
        }"#;
    let lines = [
        "g++ -shared -fPIC library.cpp -o libguard.so",
        "clang++-19 -rdynamic main.cpp @/libguard.so -o native",
        "clang++-19 -c -emit-llvm main.cpp",
    ];
    let folder =
        project("native-libraries", &[("library.cpp", library), ("main.cpp", main)], &lines);
    compare(&folder, "--lib libguard.so main.bc");
}

fn boehms_collector_finds_every_root() {
    let files = [("main.c", include_str!("../../programs/real/boehm.c"))];
    let lines = ["clang-19 -O2 main.c -lgc -o native", "clang-19 -O2 -c -emit-llvm main.c"];
    compare(&project("boehm", &files, &lines), "--lib libgc.so.1 main.bc");
}

/// An executable finds its libraries by its rpath. One holds bitcode, and keeps a name to itself.
fn embedded_libraries() {
    let files = [
        (
            "main.c",
            r#"int printf(const char *, ...), inner(void), plain(void); int secret(void) { return 1; }
            __attribute__((constructor)) static void start(void) { printf("main\n"); }
            int main(void) { printf("%d %d %d\n", secret(), inner(), plain()); }"#,
        ),
        (
            "lib/inner.c",
            r#"int puts(const char *); __attribute__((visibility("hidden"))) int secret(void) { return 2; }
            __attribute__((constructor)) static void start(void) { puts("library"); }
            int inner(void) { return secret(); }"#,
        ),
        ("lib/plain.c", "int plain(void) { return 3; }"),
    ];
    let lines = [
        "clang-19 -shared -fPIC -fembed-bitcode lib/inner.c -o lib/libinner.so",
        "clang-19 -shared -fPIC lib/plain.c -o lib/libplain.so",
        "clang-19 -fembed-bitcode main.c -Llib -linner -lplain -Wl,-rpath,$ORIGIN/lib -o native",
    ];
    compare(&project("embedded-libraries", &files, &lines), "native");
}

/// What two modules both define is one thing, initialised once.
fn templates() {
    let files = [
        (
            "shared.h",
            r#"extern "C" int printf(const char *, ...);
            inline int &counter() { static int count; return count; }
            inline int once = printf("once\n");
            struct Problem { virtual ~Problem() {} };"#,
        ),
        (
            "main.cpp",
            r#"#include "shared.h"
            void other();
            int main() { counter()++; try { other(); } catch (Problem &) { printf("%d %d\n", counter(), once); } }"#,
        ),
        (
            "other.cpp",
            "#include \"shared.h\"\nvoid other() { counter() += once; throw Problem(); }",
        ),
    ];
    let lines =
        ["clang++-19 main.cpp other.cpp -o native", "clang++-19 -c -emit-llvm main.cpp other.cpp"];
    compare(&project("templates", &files, &lines), "--lib other.bc main.bc");
}
