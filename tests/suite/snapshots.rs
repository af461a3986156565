//! A program that is paused and resumed in other processes does what its native build does.

mod contexts;
mod embedding;
mod files;
mod format;
mod input;
mod inspection;
mod portable;
mod refusals;
mod scripts;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use libtest_mimic::Trial;

use crate::llvm::{project, real, run_with};
use crate::support::{EAGER, MODES, Outcome, ROOT, perigord, subcommand, trials_of};

const PAUSED: i32 = 75;

pub fn trials() -> Vec<Trial> {
    let mut trials = trials_of![
        simplic,
        lua,
        rust,
        compiled_and_inlined_frames_are_saved,
        a_deep_recursion_resumes,
        a_timer_pauses_a_loop_without_calls,
        termination_pauses_and_no_native_address_is_kept,
        a_resumed_program_has_its_whole_stack_trace,
        tools_watch_a_resumed_program,
        the_address_of_errno_moves_in_any_place,
    ];
    for (file, compiler, most_polls) in [
        ("frames.c", "clang-19 -O0", 300),
        ("frames.c", "clang-22 -O2", 200),
        ("held.c", "clang-22 -O2", 20),
        ("library.c", "clang-22 -O0", 100),
        ("library.c", "clang-19 -O1 -D_FORTIFY_SOURCE=2", 50),
        ("files.c", "clang-19 -O0", 600),
        ("files.c", "clang-22 -O2", 200),
        ("objects.cpp", "clang++-19 -std=c++20 -O0", 600),
        ("objects.cpp", "clang++-22 -std=c++20 -O2", 50),
        ("streams.cpp", "clang++-19 -O0", 400),
        ("streams.cpp", "clang++-22 -std=c++20 -O2 -DUNSYNCHRONISED", 100),
    ] {
        let name = format!("{file}{}", compiler.replace(' ', ""));
        trials.push(Trial::test(format!("snapshots::{name}"), move || {
            let folder = folder(&name, &[]);
            run_with(&folder, &format!("{compiler} -w -c -emit-llvm @ -o guest.bc"), &own(file));
            run_with(
                &folder,
                &format!("{compiler} -w -Xclang -disable-llvm-passes guest.bc -lm -o native"),
                &folder,
            );
            travels(&folder, &["guest.bc"], most_polls);
            Ok(())
        }));
    }
    trials.extend(
        [
            contexts::trials(),
            embedding::trials(),
            files::trials(),
            format::trials(),
            input::trials(),
            inspection::trials(),
            portable::trials(),
            refusals::trials(),
            scripts::trials(),
        ]
        .into_iter()
        .flatten(),
    );
    trials
}

fn own(file: &str) -> PathBuf {
    Path::new(ROOT).join("tests/programs/snapshots").join(file)
}

/// A new folder with these files, and `input.txt`, which is longer than a stream's buffer.
fn folder(name: &str, files: &[(&str, &str)]) -> PathBuf {
    let input: String = (0..400).map(|line| format!("{:11}\n", 9 + line * 7 % 40)).collect();
    project(&format!("snapshot é {name}"), &[files, &[("input.txt", &input)]].concat(), &[])
}

/// A new folder with a C program as `guest.bc` and as `native`.
fn built(name: &str, source: &str) -> PathBuf {
    let folder = folder(name, &[("main.c", source)]);
    run_with(&folder, "clang-19 -O1 -w -c -emit-llvm main.c -o guest.bc", &folder);
    run_with(&folder, "clang-19 guest.bc -o native", &folder);
    folder
}

fn within(folder: &Path, command: &mut Command) -> Outcome {
    let input = File::open(folder.join("input.txt")).map_or(Stdio::null(), Stdio::from);
    Outcome::of(command.current_dir(folder).env("GREETING", "hello").stdin(input))
}

fn natively(folder: &Path, arguments: &[&str]) -> Outcome {
    within(folder, Command::new(folder.join("native")).args(arguments))
}

/// Runs with `--snapshot saved`, to pause after some polls.
fn run(folder: &Path, polls: u64, words: &[&str]) -> Outcome {
    let pausing = ["--snapshot", "saved", "--pause-after-polls", &polls.to_string()];
    within(folder, perigord(pausing).args(words))
}

fn resume(folder: &Path, words: &[&str]) -> Outcome {
    Outcome::of(subcommand("resume", words).current_dir(folder))
}

/// Checks that the outputs of a run's parts, and the last one's status, are those expected.
#[track_caller]
fn add_up(parts: &[Outcome], expected: &Outcome) {
    let (last, earlier) = parts.split_last().unwrap();
    earlier.iter().for_each(|part| _ = part.clone().says(PAUSED, &[]));
    last.clone().says(expected.status, &[]);
    assert_eq!(String::from_iter(parts.iter().map(|part| &*part.stdout)), expected.stdout);
}

/// Gives numbers below a bound.
fn seeded() -> impl FnMut(u64) -> u64 {
    let mut seed = std::env::var("PERIGORD_SEED").map_or(1_u64, |seed| seed.parse().unwrap());
    move |bound| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) % bound
    }
}

/// Pauses a program again and again, each time after a seeded number of polls in a seeded mode.
fn travels(folder: &Path, words: &[&str], most_polls: u64) {
    travels_as(&natively(folder, &words[1..]), folder, words, most_polls);
}

fn travels_as(expected: &Outcome, folder: &Path, words: &[&str], most_polls: u64) {
    const LEAST_PAUSES: usize = 12;
    const MOST_PAUSES: usize = 60;
    assert!(expected.status >= 0 && !expected.stdout.is_empty(), "natively: {expected:?}");
    let mut random = seeded();
    let mut parts = vec![run(folder, random(most_polls), &[EAGER, words].concat())];
    // A snapshot holds the program.
    fs::remove_file(folder.join(words[0])).unwrap();
    while parts.last().unwrap().status == PAUSED {
        let polls = (1 + random(most_polls)).to_string();
        let again = ["--snapshot", "saved", "--pause-after-polls", &polls];
        let again = if parts.len() < MOST_PAUSES { &again[..] } else { &[] };
        parts.push(resume(folder, &[MODES[random(4) as usize], again, &["saved"]].concat()));
    }
    add_up(&parts, expected);
    parts.iter().for_each(|part| assert_eq!(part.stderr, ""));
    assert!(parts.len() > LEAST_PAUSES, "it ran in only {} parts", parts.len());
}

fn simplic() {
    let source = fs::read_to_string(own("nested.simplic")).unwrap();
    // C has no call in a global's initial value.
    let as_c =
        source.replace("start = fib(8);", "start;").replace("main() {", "main() { start = fib(8);");
    let as_c = crate::simplic::AS_C.to_owned() + &as_c;
    let folder = folder("simplic", &[("main.simplic", &source), ("main.c", &as_c)]);
    run_with(&folder, "gcc -w -fwrapv main.c -o native", &folder);
    travels(&folder, &["main.simplic"], 40);
}

fn lua() {
    let folder = real::with_sources("snapshot-lua", "lua-src-", "lua-5.4.7");
    run_with(&folder, "clang-22 -O1 -c -emit-llvm -Isources @ -o guest.bc", &real::lua_module());
    run_with(&folder, "clang-22 -O0 guest.bc -lm -o native", &folder);
    travels(&folder, &["guest.bc", real::own("work.lua").to_str().unwrap()], 30_000);
}

fn rust() {
    let (folder, options) =
        (folder("rust", &[]), "--edition=2024 -O -Clto -Cpanic=abort -Ccodegen-units=1");
    run_with(
        &folder,
        &format!("rustc {options} --emit=llvm-bc=guest.bc,link=native @"),
        &own("collections.rs"),
    );
    travels(&folder, &["guest.bc"], 300);
}

const FIBONACCI: &str = r#"#include <stdio.h>
    long fib(int n) { return n < 2 ? n : fib(n - 1) ^ 3 * fib(n - 2) + n; }
    int main(void) { printf("%ld\n", fib(24)); }"#;

fn compiled_and_inlined_frames_are_saved() {
    let folder = built("compiled", FIBONACCI);
    let first =
        run(&folder, 5000, &["--jit-threshold", "200", "--jit-sync", "--trace-jit", "guest.bc"]);
    let first = first.says(PAUSED, &["inlin", "an exception where there had been none, in fib"]);
    add_up(&[first, resume(&folder, &["--interp", "saved"])], &natively(&folder, &[]));
}

/// The frames would not all fit on the stack if they were interpreted there.
fn a_deep_recursion_resumes() {
    let source = "int depth(int n) { if (n == 0) return 0; return depth(n - 1) + 2; }
        int main() { print(depth(9)); print(depth(100000)); return 0; }";
    let folder = folder("deep", &[("main.simplic", source)]);
    let first = run(&folder, 100_000, &["--interp", "main.simplic"]);
    let expected = Outcome { status: 0, stdout: "18\n200000\n".into(), stderr: String::new() };
    add_up(&[first, resume(&folder, &["--max-stack", "1M", "saved"])], &expected);
}

fn a_timer_pauses_a_loop_without_calls() {
    let folder = built("timer", "int main(void) { for (volatile int i = 0;; i = i & 7) {} }");
    let pausing = ["--snapshot", "saved", "--pause-after", "100ms"];
    within(&folder, perigord(pausing).arg("guest.bc")).says(PAUSED, &[]);
    resume(&folder, &[&pausing[..], &["--interp", "saved"]].concat()).says(PAUSED, &[]);
    resume(&folder, &["--timeout", "50ms", "saved"]).says(3, &["time limit"]);
}

fn termination_pauses_and_no_native_address_is_kept() {
    let source = r#"#include <ctype.h>
        #include <errno.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        #include <unistd.h>
        int main(int count, char **words) {
            void *volatile held[] = {stdout, &stderr, &errno, strerror(1), getenv("PATH"), *words,
                                     fopen("input.txt", "r"), malloc(9), puts, *__ctype_b_loc()};
            int woken = 0;
            puts("ready"), fflush(stdout);
            while (access("go", F_OK)) woken |= usleep(20000);
            ((int (*)(char *))held[8])(held[3]);
            return woken;
        }"#;
    let folder = built("termination", source);
    let mut command = perigord(["--snapshot", "saved", "guest.bc"]);
    let mut child = command.current_dir(&folder).stdout(Stdio::piped()).spawn().unwrap();
    let (mut stdout, mut printed) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    stdout.read_line(&mut printed).unwrap();
    let maps = fs::read_to_string(format!("/proc/{}/maps", child.id())).unwrap();
    Outcome::of(Command::new("sh").args(["-c", &format!("kill {}", child.id())])).succeeded();
    stdout.read_to_string(&mut printed).unwrap();
    let first = Outcome {
        status: child.wait().unwrap().code().unwrap(),
        stdout: printed,
        stderr: String::new(),
    };
    fs::write(folder.join("go"), "").unwrap();
    add_up(&[first, resume(&folder, &["saved"])], &natively(&folder, &[]));

    let range = |line: &str| {
        let mut bounds = line.split(['-', ' ']).map(|it| u64::from_str_radix(it, 16).unwrap());
        bounds.next().unwrap()..bounds.next().unwrap()
    };
    let native: Vec<_> = maps.lines().filter(|line| line.contains(['/', '['])).map(range).collect();
    assert!(native.len() > 10, "{maps}");
    for bytes in fs::read(folder.join("saved")).unwrap().windows(8) {
        let word = u64::from_le_bytes(bytes.try_into().unwrap());
        assert!(!native.iter().any(|range| range.contains(&word)), "{word:#x} is in\n{maps}");
    }
}

fn the_address_of_errno_moves_in_any_place() {
    let source = r#"#include <errno.h>
        #include <stdio.h>
        #include <stdlib.h>
        volatile struct __attribute__((packed)) { char tag; int *error; long tagged; } held;
        int main(void) {
            held.error = &errno, held.tagged = (long)&errno | 1;
            for (volatile int i = 0; i < 99; i++) {}
            strtol("99999999999999999999", 0, 10);
            printf("%d %d\n", *held.error, *(int *)(held.tagged & ~1));
        }"#;
    let folder = built("packed", source);
    add_up(
        &[run(&folder, 20, &["guest.bc"]), resume(&folder, &["saved"])],
        &natively(&folder, &[]),
    );
}

const DIVIDING: &str = "int down(int n) {\n while (n > 0) n = n - 1;\n return 1 / n;\n}\n\
    int middle() { return down(50); }\nint main() { return middle(); }\n";

fn a_resumed_program_has_its_whole_stack_trace() {
    let folder = folder("trace", &[("main.simplic", DIVIDING)]);
    let unbroken = within(&folder, &mut perigord(["main.simplic"])).says(1, &["at middle"]);
    run(&folder, 20, &["main.simplic"]).says(PAUSED, &[]);
    assert_eq!(resume(&folder, &["saved"]).says(1, &[]).stderr, unbroken.stderr);
}

fn tools_watch_a_resumed_program() {
    let folder = folder("tools", &[("main.simplic", &DIVIDING.replace("1 / n", "n"))]);
    run(&folder, 20, &["--coverage", "main.simplic"]).says(PAUSED, &[]);
    resume(&folder, &["--coverage=lines", "--profile", "saved"]).succeeded();
    let lines = fs::read_to_string(folder.join("lines")).unwrap();
    assert!(lines.contains("DA:3,1\n"), "{lines}");
}
