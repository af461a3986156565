//! Assembly outside any function. It is built only if it defines a name that the modules need.

use std::collections::HashSet;
use std::path::PathBuf;

use super::inputs::Input;
use crate::sources;

fn statements(assembly: &str) -> impl Iterator<Item = &str> {
    let lines = assembly.lines().map(|line| line.split('#').next().unwrap_or(""));
    lines.flat_map(|line| line.split(';')).map(str::trim)
}

/// Whether assembly loads the stack pointer, as a library of coroutines does. The runtime would go
/// on with the guest frames of the wrong stack.
pub(crate) fn switches_stacks(assembly: &str) -> bool {
    let statements = statements(assembly).map(|it| it.rsplit(':').next().unwrap_or(it));
    let bare = |it: &str| it.to_lowercase().replace([' ', '\t'], "");
    let statements = Vec::from_iter(statements.map(bare));
    statements.iter().any(|statement| {
        let is_move = ["mov", "xchg"].iter().any(|it| statement.starts_with(it));
        let source = match statement.strip_suffix(",%rsp") {
            Some(rest) => rest.find('%').filter(|_| !rest.contains('(')).map(|at| &rest[at..]),
            None if let Some(rest) = statement.strip_prefix("movrsp,") => Some(rest),
            None => return false,
        };
        // Putting back what the same code has copied to a register is no switch.
        let was_saved = |register| {
            let saves = [format!("%rsp,{register}"), format!("mov{register},rsp")];
            statements.iter().any(|it| saves.iter().any(|save| it.ends_with(save)))
        };
        is_move && !source.is_some_and(was_saved)
    })
}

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
        if needed.is_empty() || switches_stacks(assembly) {
            return None;
        }
        let mut exports = Vec::from_iter(needed.iter().map(|name| format!(".globl \"{name}\"")));
        exports.sort();
        let visible = assembly.lines().filter(|line| !line.trim_start().starts_with(".hidden"));
        let text = Vec::from_iter(visible.chain(exports.iter().map(String::as_str))).join("\n");
        sources::assembled_library(&(text + "\n")).ok()
    };
    modules.iter().filter_map(|input| build(input.module.assembly())).collect()
}
