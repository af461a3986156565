//! The `perigord` command: its usage, exit statuses, and what it says about bad files.

use std::fs;
use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Outcome, file, perigord, scratch, trials_of};

const SEVEN: &str = "int main() {\n    print(7); // sept, é\n    return 3;\n}\n";

pub fn trials() -> Vec<Trial> {
    trials_of![
        wrong_usage_exits_with_2,
        help_and_version_succeed,
        a_bare_file_means_run,
        graalvm_flags_are_accepted,
        options_after_the_file_are_the_guests,
        unreadable_files_are_named,
        files_work_as_people_save_them,
        a_closed_pipe_ends_the_program_quietly,
        completions_know_the_options,
    ]
}

fn bare(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_perigord"));
    command.args(args);
    command
}

fn wrong_usage_exits_with_2() {
    for (args, word) in [
        (&[][..], "Usage"),
        (&["run"], "FILE"),
        (&["run", "--jot", "a.js"], "--jit"),
        (&["run", "--jit", "--interp", "a.js"], "cannot be used with"),
        (&["run", "--jit-threshold", "soon", "a.js"], "soon"),
        (&["run", "--jit-threshold", "0", "a.js"], "--jit-threshold"),
        (&["run", "--language", "cobol", "-e", "1"], "simplic"),
    ] {
        assert_eq!(Outcome::of(&mut bare(args)).says(2, &[word]).stdout, "");
    }
}

fn help_and_version_succeed() {
    assert!(Outcome::of(&mut bare(&["run", "--help"])).succeeded().stdout.contains("--trace-jit"));
    let version = Outcome::of(&mut bare(&["--version"])).succeeded().stdout;
    assert_eq!(version, concat!("perigord ", env!("CARGO_PKG_VERSION"), "\n"));
}

fn a_bare_file_means_run() {
    let outcome = Outcome::of(bare(&["--interp"]).arg(file("bare.simplic", SEVEN)));
    assert_eq!((outcome.status, &*outcome.stdout, &*outcome.stderr), (3, "7\n", ""));
}

fn graalvm_flags_are_accepted() {
    let flags = [
        "--polyglot",
        "--experimental-options",
        "--llvm.C++Interop=true",
        "--engine.TraceCompilation",
        "--engine.TraceCompilationDetails",
        "--engine.TracePerformanceWarnings=all",
        "--engine.BackgroundCompilation=false",
    ];
    let path = "tests/programs/simplic/fibonacci.simplic";
    Outcome::of(bare(&flags).arg(path)).says(0, &["compiled fib"]);
    for (flag, value) in [("llvm.C++Interop", "false"), ("engine.TracePerformanceWarnings", "call")]
    {
        Outcome::of(bare(&[&format!("--{flag}={value}")]).arg(path)).says(2, &[flag, value]);
    }
    let interpreted = Outcome::of(bare(&flags).args(["--engine.Compilation=false", path]));
    assert_eq!(interpreted.succeeded().stderr, "");
}

fn options_after_the_file_are_the_guests() {
    let path = file("arguments.simplic", SEVEN);
    let outcome = Outcome::of(perigord([path]).args(["--stats", "--help", "--unknown"]));
    assert_eq!((outcome.status, &*outcome.stdout, &*outcome.stderr), (3, "7\n", ""));
}

fn unreadable_files_are_named() {
    let folder = scratch("unreadable");
    fs::create_dir(folder.join("folder.simplic")).unwrap();
    fs::write(folder.join("notes.txt"), "hello").unwrap();
    fs::write(folder.join("latin.simplic"), b"int main() {}\n// caf\xe9").unwrap();
    fs::write(folder.join("wide.simplic"), b"\xff\xfei\0n\0t\0").unwrap();
    for (name, cause) in [
        ("absent.simplic", "No such file"),
        ("folder.simplic", "directory"),
        ("notes.txt", ".simplic"),
        ("latin.simplic", "UTF-8"),
        ("wide.simplic", "UTF-8"),
    ] {
        Outcome::of(&mut perigord([folder.join(name)])).says(1, &[name, cause]);
    }
}

fn files_work_as_people_save_them() {
    let path = file("mon été 1.SIMPLIC", format!("\u{feff}{}", SEVEN.replace('\n', "\r\n")));
    assert_eq!(Outcome::of(&mut perigord([&path])).says(3, &[]).stdout, "7\n");
    fs::write(&path, "\u{feff}int main() {\r\n/* é */ return x;\r\n}\r\n").unwrap();
    Outcome::of(&mut perigord([&path])).says(1, &["mon été 1.SIMPLIC:2:16"]);
}

fn a_closed_pipe_ends_the_program_quietly() {
    let path = file("yes.simplic", "int main() { while (true) print(1); }");
    let mut shell = Command::new("sh");
    shell.args(["-c", r#""$0" "$1" | head -n 2"#, env!("CARGO_BIN_EXE_perigord")]).arg(path);
    let outcome = Outcome::of(&mut shell).succeeded();
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("1\n1\n", ""));
}

fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Outcome::of(&mut bare(&["completions", shell])).succeeded().stdout;
        assert!(script.contains("jit-threshold"), "{shell}");
    }
}
