//! What the builds of all contestants need.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{ROOT, Result};

/// What `libmimalloc-sys` passes to the compiler with the command's features, `no_thp` and `override`.
const MIMALLOC_FLAGS: &str = "-O3 -fPIC -fno-builtin-malloc -fvisibility=hidden \
    -ftls-model=initial-exec -DMI_DEBUG=0 -DNDEBUG=1 -DMI_MALLOC_OVERRIDE=1 \
    -DMI_DEFAULT_ALLOW_THP=0 -DMI_NO_CXX_NEW_HANDLER=1";

/// Runs a build step, which must succeed.
pub fn build(command: &mut Command) -> Result<()> {
    output_of(command).map(drop)
}

/// What a command prints. It must succeed.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|cause| not_started(command, &cause))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{command:?} ended with {}:\n{complaint}", output.status).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

pub(crate) fn not_started(command: &Command, cause: &std::io::Error) -> String {
    format!(
        "cannot start {}: {cause}. `source tools/setup.sh` installs what the benchmarks need.",
        command.get_program().display()
    )
}

/// Fetches a crate that the package in the repository's folder `user` depends on.
pub fn crate_folder(user: &str, name: &str) -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--format-version=1", "--locked", "--filter-platform=host-tuple"]);
    let metadata = output_of(cargo.current_dir(Path::new(ROOT).join(user)))?;
    let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
    let found = metadata["packages"].as_array().into_iter().flatten().find(|it| it["name"] == name);
    let manifest =
        found.and_then(|it| it["manifest_path"].as_str()).ok_or(format!("no crate {name}"))?;
    Ok(Path::new(manifest).with_file_name(""))
}

/// Builds the `perigord` command's allocator as `mimalloc.o` in a folder. Linked into a native
/// contestant, it replaces `malloc` for that whole process too.
pub fn build_allocator(folder: &Path) -> Result<PathBuf> {
    let source = crate_folder(".", "libmimalloc-sys")?.join("mimalloc");
    let object = std::path::absolute(folder.join("mimalloc.o"))?;
    let mut cc = Command::new("cc");
    cc.args(MIMALLOC_FLAGS.split(' ')).args(["-Iinclude", "-c", "src/static.c", "-o"]);
    build(cc.arg(&object).current_dir(source))?;
    Ok(object)
}

/// Installs what the `package.json` in a folder lists, unless that has been done, and says where.
pub fn install_packages(folder: &Path) -> Result<PathBuf> {
    if !folder.join("node_modules").exists() {
        build(Command::new("npm").args(["install", "--no-package-lock"]).current_dir(folder))?;
    }
    Ok(folder.join("node_modules"))
}
