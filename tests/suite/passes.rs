//! Each optimiser pass, on a small source in `tests/programs/passes`, with the IR before and after
//! it in a snapshot of the same name. `INSTA_UPDATE=always` writes the snapshots again.
//!
//! A source's first line says what the pass must do to its function `f`, whatever the snapshot
//! holds: `peel removes Load from the loop of f`.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use libtest_mimic::{Failed, Trial};

use crate::support::{Outcome, perigord, program_trials};

pub fn trials() -> Vec<Trial> {
    ["simplic", "js", "ll"].into_iter().flat_map(|it| program_trials("passes", it, check)).collect()
}

fn check(path: &Path) -> Result<(), Failed> {
    let source = fs::read_to_string(path)?;
    let claim: Vec<_> = source.lines().next().unwrap().split(' ').collect();
    let [_, stage, "removes", removed, ref place @ ..] = claim[..] else { panic!("{claim:?}") };

    let mut command = perigord(["--jit-sync", "--jit-threshold", "4", "--print-ir", "all"]);
    // Bitcode that nothing can stop has no safepoints in its loops.
    command.args(["--timeout", "1h"]);
    let printed = format!("\n{}", Outcome::of(command.arg(path)).succeeded().stderr);
    let of_f = printed.split("\n; ").filter(|it| it.starts_with("f "));
    let stages: Vec<_> = of_f.filter_map(|it| Some(it.split_once(" after ")?.1)).collect();
    let at = stages.iter().position(|it| it.lines().next() == Some(stage)).expect("f is compiled");
    let [before, after] = [stages[at - 1], stages[at]].map(str::trim_end);

    let count = |ir: &str| {
        let start = ir.rfind("Safepoint").filter(|_| place.contains(&"loop"));
        ir[start.unwrap_or(0)..].matches(removed).count()
    };
    assert!(count(after) < count(before), "{before}\n{after}");

    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(path.parent().unwrap());
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let (name, ir) =
        (path.file_stem().unwrap().to_str().unwrap(), format!("; {before}\n\n; {after}"));
    settings.bind(|| insta::assert_snapshot!(name, without_addresses(&ir)));
    Ok(())
}

/// Numbers each address, since those differ from run to run. A boxed number is longer, and stays.
fn without_addresses(ir: &str) -> String {
    let mut numbers = HashMap::new();
    let word = |word: &str| {
        let (text, end) = word.split_at(word.trim_end().len());
        let value = text.strip_prefix("0x").map_or(text.parse(), |it| u64::from_str_radix(it, 16));
        let next = numbers.len();
        match value {
            Ok(address @ 0x1_0000_0000..0x1_0000_0000_0000) => {
                format!("@{}{end}", numbers.entry(address).or_insert(next))
            }
            _ => word.to_owned(),
        }
    };
    ir.split_inclusive([' ', '\n']).map(word).collect()
}
