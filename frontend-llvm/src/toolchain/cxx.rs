//! Compiles a C++ library so that scripts can call the methods that it defines inside its classes.
//!
//! clang emits an inline function only where it is used, and the optimiser then drops it again. So
//! all are emitted, and those outside the system's headers are marked to be kept before it runs.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Recipe, split_flags};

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
    let flags = split_flags("-c -emit-llvm -O2 -fPIC -o {out}/output {out}/marked.ll");
    let (arguments, inputs) = (flags.map(Into::into).collect(), vec![emitted.clone()]);
    let write =
        |work: &Path| fs::write(work.join("marked.ll"), mark(&fs::read_to_string(&emitted)?));
    Recipe { compiler: plain.compiler, arguments, inputs }.run_after(0, &write)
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
