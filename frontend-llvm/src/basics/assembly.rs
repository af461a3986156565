//! What can be told from the text of assembly.

use std::collections::HashSet;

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

/// What a call preserves, on either processor.
const PRESERVED: [&str; 15] = [
    "rbx", "r12", "r13", "r14", "r15", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26",
    "x27", "x28",
];

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty())
}

/// Whether some statements copy the preserved registers and do not compute with them, as a collector does before it searches the stack.
/// An empty statement does so by its constraints.
pub(crate) fn exposes_registers<'a>(
    assembly: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> bool {
    let (mut copied, mut used) = (HashSet::new(), HashSet::new());
    for (text, constraints) in assembly {
        let named = |text| words(text).filter(|it| PRESERVED.contains(it));
        if text.trim().is_empty() {
            copied.extend(named(constraints));
        }
        for statement in statements(text).map(|it| it.rsplit(':').next().unwrap_or(it)) {
            let copies = ["mov", "push", "pop", "str", "stp", "ldr", "ldp"];
            let is_copy = copies.iter().any(|it| statement.trim_start().starts_with(it));
            if is_copy { &mut copied } else { &mut used }.extend(named(statement));
        }
    }
    used.is_empty() && copied.len() >= 4
}

/// Whether a function in some assembly [exposes the registers](exposes_registers). Its caller cannot be told from any other.
pub(crate) fn has_exposing_function(assembly: &str) -> bool {
    let statements = Vec::from_iter(statements(assembly));
    let mut functions = statements.split(|it| matches!(words(it).next(), Some("ret" | "retq")));
    functions.any(|function| exposes_registers(function.iter().map(|&it| (it, ""))))
}
