//! Where a compiler may have looked for a file in vain. A file that appears there changes its output,
//! though nothing that it read has changed.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

pub(super) const PATH_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];
const PATH_OPTIONS: [&str; 4] = ["-I", "-iquote", "-isystem", "-idirafter"];

/// Each name may have been looked for in each folder.
#[derive(Default)]
pub(super) struct Lookups {
    pub names: BTreeSet<OsString>,
    pub folders: BTreeSet<PathBuf>,
}

impl Lookups {
    /// How an `#include` spelt a file is not known, so any end of its path may have been asked for.
    pub fn behind<'a>(inputs: &[PathBuf], arguments: impl Iterator<Item = &'a OsStr>) -> Lookups {
        let mut roots = search_path(arguments);
        for folder in inputs.iter().filter_map(|file| file.parent()) {
            let is_of_headers = |folder: &&Path| folder.iter().any(|name| name == "include");
            roots.extend(folder.ancestors().take_while(is_of_headers).map(PathBuf::from));
            roots.insert(Path::new(".").join(folder));
        }
        let sought = Vec::from_iter(inputs.iter().flat_map(probed_by).chain(inputs.to_vec()));
        let mut subfolders = BTreeSet::new();
        for folder in sought.iter().flat_map(|file| file.ancestors().skip(1)) {
            let names = Vec::from_iter(folder.iter().filter(|&name| name != "/"));
            subfolders.extend((0..names.len()).map(|at| PathBuf::from_iter(&names[at..])));
        }
        let below = roots.iter().flat_map(|root| subfolders.iter().map(|it| root.join(it)));
        let mut folders = BTreeSet::from_iter(below.filter(|folder| folder.is_dir()));
        folders.extend(roots);
        Lookups { names: sought.iter().flatten().map(OsString::from).collect(), folders }
    }
}

fn search_path<'a>(mut arguments: impl Iterator<Item = &'a OsStr>) -> BTreeSet<PathBuf> {
    let mut folders = BTreeSet::from([PathBuf::from("/usr/local/include")]);
    for list in PATH_VARIABLES.iter().filter_map(env::var_os) {
        folders.extend(env::split_paths(&list).map(|folder| Path::new(".").join(folder)));
    }
    while let Some(argument) = arguments.next() {
        let after = |option: &&str| argument.as_bytes().strip_prefix(option.as_bytes());
        folders.extend(match PATH_OPTIONS.iter().find_map(after) {
            Some([]) => arguments.find(|&it| it != "-Xcc").map(PathBuf::from),
            joined => joined.map(|folder| OsStr::from_bytes(folder).into()),
        });
    }
    folders
}

/// The operands of a file's `__has_include` and `__has_embed`.
fn probed_by(file: &PathBuf) -> Vec<PathBuf> {
    let text = fs::read(file).unwrap_or_default();
    let operand = |rest: &str| {
        let rest = rest.strip_prefix("include").or_else(|| rest.strip_prefix("embed"))?;
        let (_, quoted) = rest.lines().next()?.split_once(['<', '"'])?;
        Some(quoted.split_once(['>', '"'])?.0.into())
    };
    String::from_utf8_lossy(&text).split("__has_").skip(1).filter_map(operand).collect()
}
