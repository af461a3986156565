//! Changes LLVM's assembly between clang's front end and its optimiser.
//!
//! A library and its thunks are compiled apart from one source, yet must be as one translation unit.

use std::collections::{HashMap, HashSet};

use super::GENERATED;

const DISCARDABLE: &str = "define linkonce_odr ";
/// In lines that the optimiser has not seen.
const LONGEST_INLINED: usize = 40;
const LINKAGES: [&str; 11] = [
    "private",
    "internal",
    "available_externally",
    "linkonce",
    "linkonce_odr",
    "weak",
    "weak_odr",
    "common",
    "appending",
    "external",
    "extern_weak",
];

/// Keeps the inline functions that are outside the system's headers, or that have these symbols.
/// Also gives the symbols of those.
pub(super) fn library(
    module: &str,
    symbols: &HashSet<String>,
    tag: u128,
) -> (String, HashSet<String>) {
    let nodes: HashMap<_, _> = module.lines().filter_map(|line| line.split_once(" = ")).collect();
    let linked = |text: &str, key: &str| {
        let name = text.rsplit_once(key)?.1.split([' ', ',', ')']).next()?;
        nodes.get(name).copied()
    };
    let is_own = |definition: &str| {
        let file = linked(definition, " !dbg ").and_then(|function| linked(function, " file: "));
        file.is_some_and(|file| !file.contains("/usr/") || !file.contains("/include/"))
            || symbols.contains(symbol(definition))
    };
    let mut kept = HashSet::new();
    let line = |line: &str| match line.strip_prefix(DISCARDABLE) {
        Some(rest) if is_own(rest) => {
            kept.insert(symbol(rest).to_owned());
            format!("define weak_odr {rest}\n")
        }
        _ => format!("{line}\n"),
    };
    let marked = sharing_statics(&module.lines().map(line).collect::<String>(), tag);
    (marked, kept)
}

fn symbol(definition: &str) -> &str {
    definition.split_once('@').and_then(|it| it.1.split('(').next()).unwrap_or_default()
}

/// A definition's result, name and parameters.
fn signature(definition: &str) -> &str {
    let (name, mut depth) = (definition.find('@').unwrap_or(0), 0);
    let is_end = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth == 0 && character == ')'
    };
    definition[name..].find(is_end).map_or(definition, |end| &definition[..=name + end])
}

/// Leaves to the library its constructors and destructors, all that it defines, and the inline functions
/// that it has `kept`. Of those only the short ones stay, to be inlined.
pub(super) fn thunk(module: &str, kept: &HashSet<String>, tag: u128) -> String {
    let has_linkage = |rest: &str| rest.split(' ').next().is_some_and(|it| LINKAGES.contains(&it));
    let (mut lines, mut marked) = (module.lines(), String::with_capacity(module.len()));
    while let Some(line) = lines.next() {
        let is_long = || lines.clone().take_while(|it| *it != "}").nth(LONGEST_INLINED).is_some();
        let strong = line
            .strip_prefix("define ")
            .filter(|it| !has_linkage(it) && !symbol(it).starts_with(GENERATED));
        let inline = line.strip_prefix(DISCARDABLE).filter(|it| kept.contains(symbol(it)));
        marked += &match (
            strong.or(inline),
            line.strip_prefix('@').and_then(|it| it.split_once(" = ")),
        ) {
            (Some(rest), _) if is_long() => {
                lines.find(|it| *it == "}");
                format!("declare {}", signature(rest))
            }
            (Some(rest), _) if strong.is_some() => format!("define available_externally {rest}"),
            (_, Some(("llvm.global_dtors", _))) => continue,
            (_, Some(("llvm.global_ctors", _))) => without_own_constructors(line),
            (_, Some((name, rest)))
                if !has_linkage(rest) && !rest.contains(" alias ") && !rest.contains(" ifunc ") =>
            {
                format!("@{name} = available_externally {rest}")
            }
            _ => line.into(),
        };
        marked.push('\n');
    }
    sharing_statics(&marked, tag)
}

/// Those that belong to a template's variable stay, since that may be new. They check whether it is.
fn without_own_constructors(list: &str) -> String {
    let entry = |entry: &str| match entry
        .split_once('@')
        .and_then(|(before, rest)| Some((before, rest.split_once(", ")?.1)))
    {
        Some((before, data))
            if !data.contains('@') && entry.starts_with(" i32 ") && !before.contains('}') =>
        {
            format!("{before}null, {data}")
        }
        _ => entry.to_owned(),
    };
    Vec::from_iter(list.split('{').map(entry)).join("{")
}

/// Gives each `static` variable a name by which thunks find the library's, and that no other library has.
fn sharing_statics(module: &str, tag: u128) -> String {
    let is_variable = |rest: &str| {
        rest.split(' ').take(4).find(|it| ["global", "constant"].contains(it)) == Some("global")
    };
    let statics: HashSet<&str> = (module.lines())
        .filter_map(|line| line.strip_prefix('@')?.split_once(" = internal "))
        .filter(|(name, rest)| {
            !name.starts_with(['.', '"']) && is_variable(rest) && !rest.contains(" comdat")
        })
        .map(|it| it.0)
        .collect();
    let mut shared = String::with_capacity(module.len());
    for line in module.split_inclusive('\n') {
        if statics.is_empty() || !line.contains('@') {
            shared += line;
            continue;
        }
        let is_shared = line
            .strip_prefix('@')
            .and_then(|it| it.split_once(' '))
            .is_some_and(|it| statics.contains(it.0));
        let line =
            if is_shared { line.replacen(" = internal ", " = weak_odr ", 1) } else { line.into() };
        // Every other piece is inside quotes.
        for (index, piece) in line.split_inclusive('"').enumerate() {
            for (place, part) in piece.split_inclusive('@').enumerate() {
                let name = part
                    .split(|it: char| !it.is_ascii_alphanumeric() && !"_.$-".contains(it))
                    .next();
                if index % 2 == 0 && place > 0 && name.is_some_and(|it| statics.contains(it)) {
                    shared += &format!("{GENERATED}static.{:x}.", tag as u32);
                }
                shared += part;
            }
        }
    }
    shared
}
