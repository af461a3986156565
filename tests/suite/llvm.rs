//! C, C++ and Rust programs do what their native builds do.

mod errors;
mod fidelity;
mod linking;
mod operations;
pub mod real;
mod sources;

use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::{Failed, Trial};

use crate::support::{IS_X86, Outcome, bitcode_agrees, perigord, programs, scratch, trials_of};

/// Runs a command line in a folder. `@` in it stands for `path`, which may hold spaces.
#[track_caller]
pub fn run_with(folder: &Path, line: &str, path: &Path) -> Outcome {
    let mut words = line.split(' ').map(|word| word.replace('@', &path.to_string_lossy()));
    Outcome::of(Command::new(words.next().unwrap()).args(words).current_dir(folder)).succeeded()
}

/// A new folder with these files, after these command lines have run in it.
#[track_caller]
pub fn project(name: &str, files: &[(&str, &str)], lines: &[&str]) -> PathBuf {
    let folder = scratch(&format!("llvm-{name}"));
    for (name, text) in files {
        std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.join(name), text).unwrap();
    }
    lines.iter().for_each(|line| _ = run_with(&folder, line, &folder));
    folder
}

/// Builds a source both ways with a compiler and its options, and compares the two.
fn compare(name: &str, source: &Path, compiler: &str) -> Result<(), Failed> {
    let folder = project(name, &[], &[]);
    if compiler.starts_with("rustc") {
        let options = "--edition=2024 -Ccodegen-units=1 --emit=llvm-bc=guest.bc,link=native";
        run_with(&folder, &format!("{compiler} {options} @"), source);
    } else {
        run_with(&folder, &format!("{compiler} -w -c -emit-llvm @ -o guest.bc"), source);
        let options = "-w -Xclang -disable-llvm-passes guest.bc -lm -latomic -o native";
        run_with(&folder, &format!("{compiler} {options}"), source);
    }
    let expected = Outcome::of(&mut Command::new(folder.join("native")));
    assert!(expected.status >= 0 && !expected.stdout.is_empty(), "natively: {expected:?}");
    bitcode_agrees(&expected, [folder.join("guest.bc")])
}

fn trial(source: PathBuf, folder: &str, compiler: &'static str) -> Trial {
    let name = format!(
        "{folder}::{}::{}",
        source.file_stem().unwrap().display(),
        compiler.replace(' ', "")
    );
    Trial::test(format!("llvm::{name}"), move || {
        compare(&name.replace(':', "-"), &source, compiler)
    })
}

fn random_program(seed: u32, level: &'static str) -> Trial {
    Trial::test(format!("llvm::csmith::{seed}"), move || {
        let folder = project(
            &format!("csmith-source-{seed}"),
            &[],
            &[&format!("csmith --seed {seed} -o random.c")],
        );
        compare(
            &format!("csmith-{seed}"),
            &folder.join("random.c"),
            &format!("clang-19 {level} -I/usr/include/csmith"),
        )
    })
}

fn integer_assembly_needs_no_compiler() {
    let source = r#"int main(int count) {
        unsigned long low, high;
    #ifdef __x86_64__
        asm("mulq %3; rolq $4, %1" : "=a"(low), "=d"(high) : "0"(1ul << 63), "r"(count + 5ul));
    #else
        asm(".p2align 4" : "=r"(high) : "0"(48ul));
    #endif
        return high;
    }"#;
    let folder =
        project("short-assembly", &[("main.c", source)], &["clang-19 -c -emit-llvm main.c"]);
    Outcome::of(perigord(["main.bc"]).env("PATH", "").current_dir(folder)).says(48, &[]);
}

/// The child goes on until the trace, which goes to a file, says that its function is compiled.
fn a_forked_child_compiles() {
    let source = r#"#include <fcntl.h>
        #include <string.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int in_parent(int n) { return n + 1; }
        int in_child(int n) { return n + 2; }
        void work(int (*function)(int), const char *name) {
            static char trace[1 << 26];
            for (int file = open("/proc/self/fd/2", O_RDONLY); !strstr(trace, name);) {
                for (int i = 0; i < 1000; i = function(i)) {}
                pread(file, trace, sizeof trace - 1, 0);
            }
        }
        int main(void) {
            int status;
            work(in_parent, "in_parent");
            if (!fork()) return work(in_child, "in_child"), 7;
            return wait(&status), WEXITSTATUS(status);
        }"#;
    let folder = project("fork", &[("main.c", source)], &["clang-19 -c -emit-llvm main.c"]);
    Outcome::of(perigord(["--trace-jit", "main.bc"]).current_dir(folder)).says(7, &["in_child"]);
}

fn a_fork_waits_for_running_compilations() {
    let source = r#"#include <sys/wait.h>
        #include <unistd.h>
        #define TEN(x) x x x x x x x x x x
        template <int N> int work() {
            int status, sum = 0;
            for (int i = 0; i < 20000; i++) { TEN(sum += i % 7 == 0;) }
            if (!fork()) _exit(sum == 28580);
            wait(&status);
            return WEXITSTATUS(status);
        }
        template <int N> int all() { return work<N>() + all<N - 1>(); }
        template <> int all<0>() { return 0; }
        int main() { return all<100>(); }"#;
    let folder = project("forks", &[("main.cpp", source)], &["clang++-19 -c -emit-llvm main.cpp"]);
    let mut command = perigord(["--jit-threshold", "15000", "main.bc"]);
    Outcome::of(command.current_dir(folder)).says(100, &[]);
}

fn a_large_function_is_entered_at_its_inner_loop_and_then_its_outer() {
    let source = "#define TEN(x) x x x x x x x x x x
        int main(void) {
            unsigned x = 1;
            for (int outer = 0; outer < 1000; outer++) {
                TEN(TEN(x = x * 3 + (x >> 7) + outer % 5;))
                for (int inner = 0; inner < 500; inner++) x += inner ^ x >> 3;
            }
            return x % 251;
        }";
    let commands = ["clang-19 -c -emit-llvm main.c", "clang-19 main.c -o native"];
    let folder = project("nested-loops", &[("main.c", source)], &commands);
    let expected = Outcome::of(&mut Command::new(folder.join("native"))).status;
    let flags = ["--trace-jit", "--jit-sync", "--jit-threshold", "600", "main.bc"];
    let outcome = Outcome::of(perigord(flags).current_dir(folder));
    assert_eq!(outcome.status, expected);
    assert_eq!(outcome.stderr.matches("compiled main (loop").count(), 2, "{}", outcome.stderr);
}

pub fn trials() -> Vec<Trial> {
    let mut trials = [
        real::trials(),
        operations::trials(),
        linking::trials(),
        sources::trials(),
        errors::trials(),
        fidelity::trials(),
        trials_of![
            a_forked_child_compiles,
            integer_assembly_needs_no_compiler,
            a_fork_waits_for_running_compilations,
            a_large_function_is_entered_at_its_inner_loop_and_then_its_outer
        ],
    ]
    .into_iter()
    .flatten()
    .collect::<Vec<_>>();
    for (folder, extension, compilers) in [
        ("c", "c", ["clang-19 -O0 -g", "clang-22 -O2"]),
        ("cxx", "cpp", ["clang++-22 -O0 -g", "clang++-19 -O3"]),
        ("rust", "rs", ["rustc -Copt-level=0", "rustc -Copt-level=2 -g"]),
    ] {
        for source in programs(folder, extension) {
            trials.extend(compilers.map(|compiler| trial(source.clone(), folder, compiler)));
        }
    }
    let own = programs(std::env::consts::ARCH, "c");
    for compiler in ["clang-19 -O0 -g", "clang-22 -O2"] {
        trials.extend(own.iter().map(|source| trial(source.clone(), "c", compiler)));
    }
    for source in programs("x86_64", "rs").into_iter().filter(|_| IS_X86) {
        trials.push(trial(source, "rust", "rustc -Copt-level=2"));
    }
    // These write typed pointers.
    let named = |folder, extension, stem| {
        programs(folder, extension).into_iter().find(|it| it.file_stem().unwrap() == stem).unwrap()
    };
    trials.push(trial(named("c", "c", "control"), "c", "clang-14 -Os"));
    trials.push(trial(named("c", "c", "calls"), "c", "clang-14 -O1"));
    trials.push(trial(named("cxx", "cpp", "exceptions"), "cxx", "clang++-14 -O1 -std=c++17"));
    trials.extend(
        [(1, "-O0"), (2, "-O1"), (3, "-O2"), (4, "-O3"), (5, "-Os")]
            .map(|(seed, level)| random_program(seed, level)),
    );
    trials
}
