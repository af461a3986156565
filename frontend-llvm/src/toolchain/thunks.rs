//! Keeps what a compiler makes of a thunk, even if that is an error, since scripts try one form after another.

use std::path::Path;

use super::recipe::{cached, read, write};

/// What errors call a thunk's source.
pub(super) const FILE: &str = "thunk";
/// No bitcode starts with it.
const REFUSED: &[u8] = b"refused\n";

/// The bitcode that `compile` writes to `output` in a folder, or the compiler's errors. `key` stands for all that it reads.
pub(super) fn bitcode(
    key: u128,
    compile: &dyn Fn(&Path) -> Result<(), String>,
) -> Result<Vec<u8>, String> {
    let make = |work: &Path| match compile(work) {
        // Any other failure may be the machine's.
        Err(errors) if errors.contains(&format!("\n{FILE}:")) && errors.contains("error: ") => {
            write(&work.join("output"), [REFUSED, errors.as_bytes()].concat())
        }
        other => other,
    };
    // Another process may have just removed it from the cache.
    let output =
        read(&cached(key, &[], &[], &make)?).or_else(|_| read(&cached(key, &[], &[], &make)?))?;
    match output.strip_prefix(REFUSED) {
        Some(errors) => Err(summary(&String::from_utf8_lossy(errors))),
        None => Ok(output),
    }
}

/// The first error with a few of its notes, less the places in the thunk, which the user has not written.
fn summary(errors: &str) -> String {
    let messages = errors.lines().filter(|it| it.contains(": error: ") || it.contains(": note: "));
    let mut messages = messages.skip_while(|it| !it.contains(": error: ")).map(|message| {
        match message.strip_prefix(FILE) {
            Some(rest) => rest.split_once(": ").map_or(rest, |it| it.1),
            None => message,
        }
    });
    let first = messages.next().unwrap_or_default();
    let notes = messages
        .take_while(|it| !it.contains("error: "))
        .filter(|it| !it.starts_with("note: "))
        .take(6);
    let lines = Vec::from_iter([first.trim_start_matches("error: ")].into_iter().chain(notes));
    format!("The compiler says: {}", lines.join("\n  "))
}
