//! What can be told from the text of assembly.

pub(crate) fn statements(assembly: &str) -> impl Iterator<Item = &str> {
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
            None if let Some(rest) =
                statement.strip_prefix("movrsp,").or(statement.strip_prefix("movsp,")) =>
            {
                Some(rest)
            }
            None => return false,
        };
        // Putting back what the same code has copied to a register is no switch.
        let was_saved = |register| {
            let saves = [
                format!("%rsp,{register}"),
                format!("mov{register},rsp"),
                format!("mov{register},sp"),
            ];
            statements.iter().any(|it| saves.iter().any(|save| it.ends_with(save)))
        };
        is_move && !source.is_some_and(was_saved)
    })
}
