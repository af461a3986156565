//! Compiles generated code of which some lines may not compile, by leaving those out.

use std::collections::BTreeMap;

/// An error may hide others, but each round finds nearly all that are left.
const ROUNDS: usize = 12;

/// `compile` is given the lines as a text, and names that `file` in its errors. Gives the index of each
/// line that was left out, with the error for it.
pub(super) fn sieve(
    lines: &[String],
    file: &str,
    mut compile: impl FnMut(&str) -> Result<(), String>,
) -> Result<BTreeMap<usize, String>, String> {
    let (mut refused, mut failure) = (BTreeMap::new(), String::new());
    for _ in 0..ROUNDS {
        let kept = lines
            .iter()
            .enumerate()
            .map(|(index, line)| if refused.contains_key(&index) { "" } else { line });
        let Err(errors) = compile(&Vec::from_iter(kept.chain([""])).join("\n")) else {
            return Ok(refused);
        };
        let (before, mut latest) = (refused.len(), "");
        for message in errors.lines().filter(|it| !it.contains(": warning")) {
            latest = message.split_once("error").map_or(latest, |it| it.1);
            let number =
                message.split_once(&format!("{file}:")).and_then(|it| it.1.split(':').next());
            if let Some(index) = number.and_then(|it| it.parse::<usize>().ok()?.checked_sub(1))
                && lines.get(index).is_some()
            {
                refused.entry(index).or_insert_with(|| {
                    latest.split_once(": ").map_or(latest, |it| it.1).to_owned()
                });
            }
        }
        failure = errors;
        if refused.len() == before {
            break;
        }
    }
    Err(failure)
}
