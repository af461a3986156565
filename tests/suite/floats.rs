//! Floating point follows the rounding mode and raises its flags, in every tier.

use std::path::Path;

use libtest_mimic::Trial;

use crate::hot;
use crate::support::ROOT;

pub fn trials() -> Vec<Trial> {
    let source = Path::new(ROOT).join("tests/programs/floats/environment.c");
    ["clang-22 -O2 -DSTRICT", "clang-19 -O0"].map(|it| hot::trial(&source, it)).into()
}
