//! How Swift's compiler is run: on source files, on a package, and on thunks.

mod files;
mod modules;
mod package;

pub(crate) use files::is_part_of_main;
pub(super) use files::{build_library, compile};
pub(crate) use modules::{Modules, compile_thunk};
pub(super) use package::{MANIFEST, build_package};

/// `-emit-bc` alone aborts in Debian's swiftc; with `-lto` it does not.
const FLAGS: &str = "-O -g -wmo -emit-bc -lto=llvm-full";
const SWIFTC: (&str, &str) = ("SWIFTC", "swiftc");
