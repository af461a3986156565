//! The polyglot API's headers, which the executable carries and unpacks when they are asked for.

use std::fs;
use std::path::PathBuf;

use super::{cache_folder, digest};

macro_rules! headers {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../include/", $name)))),*] };
}

const HEADERS: [(&str, &str); 4] = headers![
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
    let folder = cache_folder()?.join(format!("include-{}", digest(HEADERS)));
    let unpack = || {
        fs::create_dir_all(folder.join("graalvm/llvm"))?;
        for (name, text) in HEADERS.iter().filter(|it| !folder.join(it.0).exists()) {
            // A compiler in another process must never see half of one.
            let draft = folder.join(format!(
                "draft-{}-{:?}",
                std::process::id(),
                std::thread::current().id()
            ));
            fs::write(&draft, text)?;
            fs::rename(draft, folder.join(name))?;
        }
        std::io::Result::Ok(())
    };
    unpack()
        .map_err(|error| format!("cannot write the headers to {}: {error}", folder.display()))?;
    Ok(folder)
}
