//! What compiled code takes for granted of Cranelift.

use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Trial;

use crate::hot;
use crate::llvm::{project, run_with};
use crate::support::{EAGER, Outcome, ROOT, perigord, trials_of};

fn source() -> PathBuf {
    Path::new(ROOT).join("tests/programs/machine_code/assumptions.c")
}

pub fn trials() -> Vec<Trial> {
    let mut trials = trials_of![polls_keep_registers_and_large_frames_overflow_cleanly];
    trials.push(hot::trial(&source(), "clang-22 -O2"));
    trials
}

/// While a pause is counting polls, every one of them calls the runtime.
fn polls_keep_registers_and_large_frames_overflow_cleanly() {
    let folder = project("polls", &[], &[]);
    run_with(&folder, "clang-19 -O1 -w -c -emit-llvm @ -o guest.bc", &source());
    run_with(&folder, "clang-19 guest.bc -lm -o native", &folder);
    let expected = Outcome::of(&mut Command::new(folder.join("native"))).succeeded();
    let polling = ["--snapshot", "saved", "--pause-after-polls", "1000000000", "--max-stack", "1M"];
    let mut command = perigord([EAGER, &polling, &["guest.bc", "overflow"]].concat());
    let outcome = Outcome::of(command.current_dir(folder));
    assert_eq!(outcome.says(3, &["stack limit", "hot_large_frames"]).stdout, expected.stdout);
}
