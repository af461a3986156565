//! Volatile and atomic accesses happen as they are written, in every tier.

use std::fs;
use std::path::Path;
use std::process::Command;

use libtest_mimic::{Failed, Trial};

use crate::llvm::{project, run_with};
use crate::support::{Outcome, ROOT, agree_in_all_modes, perigord, programs};

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![Trial::test("memory_model::lock_free", lock_free)];
    for source in programs("memory_model", "c") {
        for compiler in ["clang-19 -O0", "clang-22 -O2"] {
            let stem = source.file_stem().unwrap().display();
            let name = format!("memory_model::{stem}::{}", compiler.replace(' ', ""));
            let source = source.clone();
            trials.push(Trial::test(name.clone(), move || {
                let folder = project(&name.replace(':', "-"), &[], &[]);
                run_with(&folder, &format!("{compiler} -w -c -emit-llvm @ -o guest.bc"), &source);
                let options = "-Xclang -disable-llvm-passes guest.bc -o native";
                run_with(&folder, &format!("{compiler} {options}"), &source);
                let symbols = run_with(&folder, "llvm-nm-22 --just-symbol-name guest.bc", &source);
                let hot = symbols.stdout.lines().filter(|name| name.starts_with("hot_"));
                runs_compiled(&folder, &Vec::from_iter(hot))
            }));
        }
    }
    trials
}

/// Compares `guest.bc` with `native`, and checks that these functions then run as machine code.
fn runs_compiled(folder: &Path, functions: &[&str]) -> Result<(), Failed> {
    let expected = Outcome::of(&mut Command::new(folder.join("native"))).succeeded();
    let flags = ["--jit-threshold", "50", "--jit-sync", "--trace-jit", "guest.bc"];
    let traced = Outcome::of(perigord(flags).current_dir(folder)).succeeded();
    assert_eq!(traced.stdout, expected.stdout);
    assert!(!functions.is_empty());
    for function in functions {
        let is_compiled = |line: &str| {
            let subject =
                line.strip_prefix("[jit] compiled ").or(line.strip_prefix("[jit] inlined "));
            subject
                .and_then(|it| it.split(' ').next())
                .is_some_and(|it| it.trim_end_matches(':').ends_with(function))
        };
        assert!(traced.stderr.lines().any(is_compiled), "no {function} in:\n{}", traced.stderr);
    }
    agree_in_all_modes(&expected, [folder.join("guest.bc")])
}

fn lock_free() -> Result<(), Failed> {
    let (folder, target) = (project("lock-free", &[], &[]), Path::new(env!("CARGO_TARGET_TMPDIR")));
    let (target, guest) = (target.join("lock-free"), target.join("lock-free/guest.bc"));
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["rustc", "--release", "--locked", "--target-dir"]).arg(&target);
    cargo.arg("--").arg(format!("--emit=llvm-bc={}", guest.display()));
    Outcome::of(cargo.current_dir(Path::new(ROOT).join("tests/programs/memory_model/lock_free")))
        .succeeded();
    fs::copy(guest, folder.join("guest.bc"))?;
    fs::copy(target.join("release/lock-free"), folder.join("native"))?;
    runs_compiled(&folder, &["hot_cell", "hot_queues", "hot_deque", "hot_locks", "hot_turn"])
}
