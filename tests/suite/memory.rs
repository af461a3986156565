//! Contexts and functions that are no longer used give back their memory and machine code.
//!
//! Each test runs in a process of its own. `PERIGORD_FULL_SIZE=1` makes them ten times as long.

use std::env;
use std::process::Command;

use libtest_mimic::Trial;
use perigord_native::memory::executable_bytes;

use crate::support::{Outcome, eager_engine};

const ALONE: &str = "PERIGORD_TEST_IS_ALONE";

pub fn trials() -> Vec<Trial> {
    let tests: [(_, fn()); 2] =
        [("memory::contexts", contexts), ("memory::redefinitions", redefinitions)];
    let trial = |(name, test): (&'static str, fn())| {
        Trial::test(name, move || {
            if env::var_os(ALONE).is_some() {
                test();
            } else {
                let mut alone = Command::new(env::current_exe()?);
                eprint!(
                    "{}",
                    Outcome::of(alone.args(["--exact", name]).env(ALONE, "1")).succeeded().stderr
                );
            }
            Ok(())
        })
    };
    tests.map(trial).into()
}

fn resident_kilobytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}

/// Compares the peaks of the first and the second half, since memory is freed in bursts.
fn stays_level(full_size: usize, mut round: impl FnMut(usize) -> usize) {
    let rounds =
        if env::var_os("PERIGORD_FULL_SIZE").is_some() { full_size } else { full_size / 10 };
    let mut peaks = [(0, 0); 2];
    for index in 0..rounds {
        let (code, peak) = (round(index), &mut peaks[2 * index / rounds]);
        *peak = (peak.0.max(resident_kilobytes()), peak.1.max(code));
    }
    let [(memory, code), (later_memory, later_code)] = peaks;
    eprintln!(
        "{rounds} rounds: {memory} kB then {later_memory} kB resident, {code} then {later_code} bytes of code"
    );
    assert!(code > 0, "nothing was compiled");
    assert!(later_memory <= memory + memory / 8 && later_code <= code + code / 8);
}

fn contexts() {
    let engine = eager_engine();
    stays_level(5000, |index| {
        let context = engine.context();
        let code =
            format!("function f(n) {{ return [n + {index}][0]; }} f(1) + f(2) + f(3) + f(4)");
        assert_eq!(context.eval("js", &code).unwrap().to::<usize>().unwrap(), 10 + 4 * index);
        executable_bytes()
    });
}

fn redefinitions() {
    let context = eager_engine().context();
    stays_level(20_000, |index| {
        let code = format!("function f(n) {{ return n + {index}; }} f(1) + f(2) + f(3) + f(4)");
        assert_eq!(context.eval("js", &code).unwrap().to::<usize>().unwrap(), 10 + 4 * index);
        executable_bytes()
    });
}
