//! Lua, SQLite and zlib, built from the sources in their crates.

use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Trial;

use super::{project, run_with};
use crate::support::{Outcome, ROOT, bitcode_agrees, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![sqlite, lua, zlib]
}

pub fn own(file: &str) -> PathBuf {
    Path::new(ROOT).join("tests/programs/real").join(file)
}

pub fn lua_module() -> PathBuf {
    Path::new(ROOT).join("examples/lua/lua.c")
}

/// A folder in which `sources` leads to a folder of a crate.
pub fn with_sources(name: &str, package: &str, inner: &str) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["metadata", "--format-version=1", "--locked", "--manifest-path"])
        .arg(own("Cargo.toml"));
    let metadata = Outcome::of(&mut cargo).succeeded().stdout;
    let manifests =
        metadata.split("\"manifest_path\":\"").skip(1).map(|rest| rest.split('"').next().unwrap());
    let mut crates = manifests.map(|manifest| Path::new(manifest).parent().unwrap());
    let found =
        crates.find(|it| it.file_name().unwrap().to_string_lossy().starts_with(package)).unwrap();
    let folder = project(name, &[], &[]);
    std::os::unix::fs::symlink(found.join(inner), folder.join("sources")).unwrap();
    folder
}

fn compare(folder: &Path, guest: &str, argument: &str, last_line: &str) {
    let expected = Outcome::of(Command::new(folder.join("native")).arg(argument)).succeeded();
    assert!(expected.stdout.lines().last().unwrap().contains(last_line), "{}", expected.stdout);
    bitcode_agrees(&expected, [folder.join(guest), argument.into()]).unwrap();
}

fn sqlite() {
    let folder = with_sources("sqlite", "libsqlite3-sys-", "sqlite3");
    run_with(&folder, "clang-19 -O0 -c -emit-llvm -Isources @ -o guest.bc", &own("sqlite.c"));
    run_with(&folder, "clang-19 -O0 guest.bc -o native", &folder);
    compare(
        &folder,
        "guest.bc",
        &std::fs::read_to_string(own("work.sql")).unwrap(),
        "UNIQUE constraint",
    );
}

fn lua() {
    let folder = with_sources("lua", "lua-src-", "lua-5.4.7");
    run_with(&folder, "clang-22 -O1 -c -emit-llvm -Isources @ -o guest.bc", &lua_module());
    run_with(&folder, "clang-22 -O0 guest.bc -lm -o native", &folder);
    compare(&folder, "guest.bc", own("work.lua").to_str().unwrap(), "1411200080.5987");
}

/// The native executable is also the guest: it holds each file's bitcode.
fn zlib() {
    let folder = with_sources("zlib", "libz-sys-", "src/zlib");
    let files = "adler32 compress crc32 deflate inffast inflate inftrees trees uncompr zutil";
    let files: String = files.split(' ').map(|name| format!(" sources/{name}.c")).collect();
    run_with(
        &folder,
        &format!("clang-19 -O2 -fembed-bitcode -Isources @{files} -o native"),
        &own("zlib.c"),
    );
    compare(&folder, "native", folder.join("sources/zlib.h").to_str().unwrap(), " 0 -");
}
