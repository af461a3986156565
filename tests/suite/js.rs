//! Every script in `tests/programs/js` does what it does under node.

use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{BASELINE_MODES, Outcome, agree_in, agree_in_all_modes, program_trials};

pub fn trials() -> Vec<Trial> {
    let of_extension = |extension| {
        program_trials("js", extension, |path| {
            let expected = Outcome::of(Command::new("node").arg(path));
            assert!(!expected.stdout.is_empty(), "node printed nothing: {}", expected.stderr);
            agree_in_all_modes(&expected, [path])?;
            agree_in(&BASELINE_MODES, &expected, |command| command.arg(path))
        })
    };
    ["js", "mjs"].into_iter().flat_map(of_extension).collect()
}
