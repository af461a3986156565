//! Volatile and atomic accesses happen as they are written, in every tier.

use std::fs;
use std::path::Path;
use std::process::Command;

use libtest_mimic::{Failed, Trial};

use crate::hot::{self, runs_compiled};
use crate::llvm::project;
use crate::support::{IS_X86, Outcome, ROOT, programs};

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![Trial::test("memory_model::lock_free", lock_free)];
    // That one watches each access with x86-64's trap flag.
    for source in
        programs("memory_model", "c").into_iter().filter(|it| IS_X86 || !it.ends_with("accesses.c"))
    {
        trials.extend(["clang-19 -O0", "clang-22 -O2"].map(|it| hot::trial(&source, it)));
    }
    trials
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
