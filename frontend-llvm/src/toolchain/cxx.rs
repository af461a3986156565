//! Compiles a C++ library so that scripts can call the methods that it defines inside its classes.
//!
//! clang emits an inline function only where it is used, and the optimiser then drops it again. So
//! all are emitted, and those outside the system's headers are marked to be kept before it runs.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use super::{Recipe, digest, split_flags};

const DISCARDABLE: &str = "define linkonce_odr ";
const KEPT: &str = "define weak_odr ";

/// `plain` is how the file is compiled otherwise, and still is if an unused function has an error.
pub(crate) fn compile_library(plain: &Recipe) -> Result<PathBuf, String> {
    keeping_inline_functions(plain).or_else(|_| plain.run())
}

fn keeping_inline_functions(plain: &Recipe) -> Result<PathBuf, String> {
    let everything = ["-S", "-femit-all-decls", "-Xclang", "-disable-llvm-passes"].map(Into::into);
    let arguments = [&plain.arguments[..], &everything].concat();
    let emitted =
        Recipe { compiler: plain.compiler, arguments, inputs: plain.inputs.clone() }.run()?;
    let io = |error: std::io::Error| error.to_string();
    let version = digest(fs::metadata(&emitted).and_then(|it| it.modified()).map_err(io)?);
    let marked = emitted.with_file_name(format!("marked-{version}.ll"));
    if !marked.exists() {
        let draft = marked.with_extension(std::process::id().to_string());
        fs::write(&draft, mark(&fs::read_to_string(&emitted).map_err(io)?)).map_err(io)?;
        fs::rename(draft, &marked).map_err(io)?;
    }
    let flags = split_flags("-c -emit-llvm -O2 -fPIC -o {out}/output").map(Into::into);
    let arguments = flags.chain([marked.clone().into()]).collect();
    Recipe { compiler: plain.compiler, arguments, inputs: vec![marked] }.run()
}

fn mark(module: &str) -> String {
    let nodes: HashMap<_, _> = module.lines().filter_map(|line| line.split_once(" = ")).collect();
    let linked = |text: &str, key: &str| {
        let name = text.rsplit_once(key)?.1.split([' ', ',', ')']).next()?;
        nodes.get(name).copied()
    };
    let is_own = |definition: &str| {
        let file = linked(definition, " !dbg ").and_then(|function| linked(function, " file: "));
        file.is_some_and(|file| !file.contains("/usr/") || !file.contains("/include/"))
    };
    let line = |line: &str| match line.strip_prefix(DISCARDABLE) {
        Some(rest) if is_own(rest) => format!("{KEPT}{rest}\n"),
        _ => format!("{line}\n"),
    };
    module.lines().map(line).collect()
}
