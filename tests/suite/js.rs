//! Every script in `tests/programs/js` does what it does under node.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use libtest_mimic::{Failed, Trial};

use crate::support::{
    BASELINE_MODES, Outcome, agree_in, agree_in_all_modes, perigord, program_trials, scratch,
};

pub fn trials() -> Vec<Trial> {
    let of_extension = |extension| {
        program_trials("js", extension, |path| {
            let expected = Outcome::of(Command::new("node").arg(path));
            assert!(!expected.stdout.is_empty(), "node printed nothing: {}", expected.stderr);
            agree_in_all_modes(&expected, [path])?;
            agree_in(&BASELINE_MODES, &expected, |command| command.arg(path))?;
            agrees_with_an_outline(path)
        })
    };
    ["js", "mjs"].into_iter().flat_map(of_extension).collect()
}

/// Only a long file gets one, so a comment is added. The second run parses each function by itself.
fn agrees_with_an_outline(path: &Path) -> Result<(), Failed> {
    let name = path.file_name().unwrap();
    let folder = scratch(&format!("outlined-{}", name.display()));
    for other in fs::read_dir(path.parent().unwrap())?.flatten().filter(|it| it.file_name() != name)
    {
        symlink(other.path(), folder.join(other.file_name()))?;
    }
    let padding = format!("\n//{}\n", " ".repeat(16 << 10));
    fs::write(folder.join(name), [fs::read(path)?, padding.into()].concat())?;
    let run = || {
        let mut command = perigord(["--cache"]);
        Outcome::of(command.arg(folder.join(name)).env("PERIGORD_CACHE", folder.join("kept")))
    };
    let (first, second) = (run(), run());
    let is_outline = |it: fs::DirEntry| it.path().extension().is_some_and(|it| it == "note");
    assert!(fs::read_dir(folder.join("kept"))?.flatten().any(is_outline));
    assert_eq!(
        (first.status, first.stdout, first.stderr),
        (second.status, second.stdout, second.stderr)
    );
    Ok(())
}
