//! What compiled code takes for granted of Cranelift, and what is done to its output.

use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Trial;

use crate::hot;
use crate::llvm::{project, run_with};
use crate::support::{EAGER, Outcome, ROOT, perigord, trials_of};

fn source(name: &str) -> PathBuf {
    Path::new(ROOT).join("tests/programs/machine_code").join(name)
}

pub fn trials() -> Vec<Trial> {
    let mut trials = trials_of![polls_keep_registers_and_large_frames_overflow_cleanly];
    let programs = ["assumptions.c", "finishing.c", "wide.c"];
    trials.extend(programs.map(|it| hot::trial(&source(it), "clang-22 -O2")));
    #[cfg(target_arch = "x86_64")]
    {
        let widest = if is_x86_feature_detected!("avx2") {
            "clang-19 -O2 -mavx2"
        } else {
            "clang-19 -O2 -msse4.1"
        };
        trials.push(hot::trial(&source("wide.c"), widest));
        trials.extend(trials_of![the_finished_code_has_the_better_instructions]);
    }
    trials
}

#[cfg(target_arch = "x86_64")]
fn the_finished_code_has_the_better_instructions() {
    let listing = |name: &str, function: &str| {
        let flags = ["--no-cache", "--jit-sync", "--jit-threshold", "20", "--print-ir", "machine"];
        let text = Outcome::of(perigord(flags).arg(source(name))).succeeded().stderr;
        String::from_iter(text.split("; ").filter(|it| it.starts_with(function)))
    };
    assert_eq!(
        listing("wide.c", "hot_line").contains("vmulps ymm"),
        is_x86_feature_detected!("avx2")
    );
    assert!(listing("finishing.c", "hot_multiply_add").contains("adc "));
    let checked = listing("finishing.c", "main");
    assert!(checked.contains("jo "), "{checked}");
    let threaded = listing("finishing.c", "hot_threaded");
    assert!(threaded.split("push rbp").any(|it| it.matches("*8]\n").count() > 4), "{threaded}");
}

/// While a pause is counting polls, every one of them calls the runtime.
fn polls_keep_registers_and_large_frames_overflow_cleanly() {
    let folder = project("polls", &[], &[]);
    run_with(&folder, "clang-19 -O1 -w -c -emit-llvm @ -o guest.bc", &source("assumptions.c"));
    run_with(&folder, "clang-19 guest.bc -lm -o native", &folder);
    let expected = Outcome::of(&mut Command::new(folder.join("native"))).succeeded();
    let polling = ["--snapshot", "saved", "--pause-after-polls", "1000000000", "--max-stack", "1M"];
    let mut command = perigord([EAGER, &polling, &["guest.bc", "overflow"]].concat());
    let outcome = Outcome::of(command.current_dir(folder));
    assert_eq!(outcome.says(3, &["stack limit", "hot_large_frames"]).stdout, expected.stdout);
}
