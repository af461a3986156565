//! Libraries from npm, unmodified, do what they do under node. `tools/setup.sh` installs them.

use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Outcome, ROOT, perigord};

/// Compiling every function of a library on its second call would take too long.
const MODES: [&[&str]; 4] = [
    &["--interp"],
    &["--cache", "--jit"],
    &["--cache", "--jit"],
    &["--cache", "--jit-threshold", "500", "--jit-sync"],
];

pub fn trials() -> Vec<Trial> {
    let trial = |script| {
        Trial::test(format!("npm::{script}"), move || {
            let path = Path::new(ROOT).join("tests/npm").join(script);
            let expected = Outcome::of(Command::new("node").arg(&path)).succeeded().stdout;
            for mode in MODES {
                let actual = Outcome::of(perigord(mode).arg(&path)).succeeded().stdout;
                let difference = expected.lines().zip(actual.lines()).find(|(a, b)| a != b);
                assert!(actual == expected, "with {mode:?}, expected and got: {difference:?}");
            }
            Ok(())
        })
    };
    ["acorn.js", "lodash.js", "marked.mjs"].map(trial).into()
}
