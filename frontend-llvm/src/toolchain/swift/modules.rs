//! The modules of a Swift library, against which thunks are compiled.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use perigord_engine::cache::digest;

use super::{FLAGS, SWIFTC};
use crate::toolchain::recipe::{Compiler, read, run, write};
use crate::toolchain::sieve::sieve;
use crate::toolchain::{split_flags, thunks};

const SUPPORT: &str = include_str!("support.swift");

pub(crate) struct Modules {
    pub names: Vec<String>,
    /// Whether it is a package, whose many internal symbols are not for scripts.
    pub is_package: bool,
    /// What finds them.
    flags: Vec<OsString>,
    files: Vec<PathBuf>,
    /// A digest of those.
    fingerprint: u128,
}

fn fingerprint(files: &[PathBuf]) -> Result<u128, String> {
    files.iter().map(|it| read(it).map(digest)).collect::<Result<Vec<_>, _>>().map(digest)
}

impl Modules {
    pub(super) fn new(
        names: Vec<String>,
        flags: Vec<OsString>,
        files: &[PathBuf],
        is_package: bool,
    ) -> Result<Modules, String> {
        Ok(Modules {
            names,
            is_package,
            flags,
            files: files.into(),
            fingerprint: fingerprint(files)?,
        })
    }
}

/// The bitcode of those `lines` that compile, if any does, after what `shared` defines.
pub(crate) fn compile_thunk(
    libraries: &[&Modules],
    shared: &str,
    lines: &[String],
) -> Result<Vec<u8>, String> {
    let swiftc = Compiler::find(SWIFTC)?;
    let imported = Vec::from_iter(libraries.iter().map(|it| (&it.names, it.fingerprint)));
    let key =
        digest((&swiftc, imported, SUPPORT, Vec::from_iter(split_flags(FLAGS)), shared, lines));
    thunks::bitcode(key, &|work| {
        if libraries.iter().any(|it| fingerprint(&it.files) != Ok(it.fingerprint)) {
            return Err("the library has changed since it was loaded, or has left the cache".into());
        }
        let imports = String::from_iter(
            libraries.iter().flat_map(|it| &it.names).map(|name| format!("import {name}\n")),
        );
        let (source, mut first_errors) = (work.join("source.swift"), None);
        let refused = sieve(lines, thunks::FILE, |text| {
            write(
                &source,
                format!(
                    "{imports}{SUPPORT}{shared}\n#sourceLocation(file: \"{}\", line: 1)\n{text}",
                    thunks::FILE
                ),
            )?;
            let mut command = swiftc.command();
            command.args(split_flags(FLAGS)).args([
                "-parse-as-library",
                "-suppress-warnings",
                "-diagnostic-style=llvm",
            ]);
            command
                .args(libraries.iter().flat_map(|it| &it.flags))
                .arg("-module-name")
                .arg(format!("Thunk{:x}", key as u64));
            // What is left may be nothing, and is then not worth compiling.
            match &first_errors {
                Some(_) if text.trim().is_empty() => Ok(()),
                _ => run(command.arg("-o").arg(work.join("output")).arg(&source))
                    .map(drop)
                    .inspect_err(|it| _ = first_errors.get_or_insert(it.clone())),
            }
        })?;
        _ = fs::remove_file(source);
        first_errors.filter(|_| refused.len() == lines.len()).map_or(Ok(()), Err)
    })
}
