//! Assembly outside any function. It is built only if it defines a name that the modules need.

use std::collections::HashSet;
use std::path::PathBuf;

use super::inputs::Input;
use crate::basics::assembly::{has_exposing_function, statements, switches_stacks};
use crate::toolchain;

/// The shared libraries of the modules' assembly. What cannot be built stays undefined, which is an
/// error only if it is reached.
pub(super) fn libraries(modules: &[Input]) -> Vec<PathBuf> {
    let build = |assembly: &str| {
        let labels =
            statements(assembly).filter_map(|it| Some(it.split_once(':')?.0.trim_matches('"')));
        let labels = Some(HashSet::<_>::from_iter(labels)).filter(|labels| !labels.is_empty())?;
        let globals = modules.iter().flat_map(|input| input.module.globals());
        let declared = globals.filter(|it| it.is_declaration()).map(|it| &*it.name);
        let needed: HashSet<_> = declared.filter(|name| labels.contains(name)).collect();
        if needed.is_empty() || switches_stacks(assembly) || has_exposing_function(assembly) {
            return None;
        }
        let mut exports = Vec::from_iter(needed.iter().map(|name| format!(".globl \"{name}\"")));
        exports.sort();
        let visible = assembly.lines().filter(|line| !line.trim_start().starts_with(".hidden"));
        let text = Vec::from_iter(visible.chain(exports.iter().map(String::as_str))).join("\n");
        toolchain::assembled_library(&(text + "\n")).ok()
    };
    modules.iter().filter_map(|input| build(input.module.assembly())).collect()
}
