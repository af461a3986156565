//! Builds the crate `perigord-hints` for a Rust source that uses it.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use perigord_engine::cache::digest;

use super::recipe::Recipe;

/// Whether a crate's main file names it.
pub(super) fn are_used_by(file: &Path) -> bool {
    fs::read_to_string(file).is_ok_and(|text| text.contains("perigord_hints"))
}

/// The options that give rustc the crate.
pub(super) fn options() -> Result<[OsString; 2], String> {
    let flags = "--crate-type rlib --edition 2024 --cfg perigord -Copt-level=3 -Cdebuginfo=line-tables-only \
                 --crate-name perigord_hints --emit link,metadata={out}/output --out-dir {out} {out}/lib.rs";
    let arguments = flags.split_whitespace().map(OsString::from).collect();
    let source = perigord_hints::SOURCE;
    let output = Recipe { compiler: ("RUSTC", "rustc"), arguments, inputs: Vec::new() }
        .run_after(digest(source), &|work| fs::write(work.join("lib.rs"), source))?;
    let mut named = OsString::from("perigord_hints=");
    named.push(Recipe::by_products(&output).join("libperigord_hints.rlib"));
    Ok(["--extern".into(), named])
}
