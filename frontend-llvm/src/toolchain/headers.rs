//! The headers of the polyglot API and of hints, which the executable carries and unpacks when they are asked for.

use std::fs;
use std::path::PathBuf;

use perigord_engine::cache::{Cache, Folder, Kind, digest};

use super::store;

macro_rules! headers {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../include/", $name)))),*] };
}

const HEADERS: [(&str, &str); 5] = headers![
    "perigord/hints.h",
    "polyglot.h",
    "graalvm/llvm/polyglot.h",
    "graalvm/llvm/polyglot-buffer.h",
    "graalvm/llvm/handles.h"
];

/// The folder that holds `graalvm/llvm/polyglot.h` and its companions, to give to a compiler's `-I`.
///
/// # Errors
/// If the headers cannot be written to the cache.
pub fn include_folder() -> Result<PathBuf, String> {
    unpack(&Cache::of_user().open()?)
}

/// As [`include_folder`], though perhaps not in the cache.
pub(super) fn folder_for_this_run() -> Result<PathBuf, String> {
    store::cache()
        .filter(|cache| cache.has_room(0) || cache.entry(digest(HEADERS), Kind::Built).exists())
        .and_then(|cache| unpack(&cache).ok())
        .map_or_else(|| unpack(&store::writable()?), Ok)
}

fn unpack(within: &Folder) -> Result<PathBuf, String> {
    let folder = within.entry(digest(HEADERS), Kind::Built);
    let is_wrong = |(name, text): &&(&str, &str)| {
        !fs::read(folder.join(name)).is_ok_and(|it| it == text.as_bytes())
    };
    let write = |(name, text): &(&str, &str)| {
        folder.join(name).parent().map_or(Ok(()), fs::create_dir_all)?;
        within.replace(&folder.join(name), &[text.as_bytes()])
    };
    (HEADERS.iter().filter(is_wrong).try_for_each(write))
        .map_err(|error| format!("cannot write the headers to {}: {error}", folder.display()))?;
    within.touch(&folder);
    Ok(folder)
}
