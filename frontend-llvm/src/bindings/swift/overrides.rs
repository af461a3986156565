//! Refuses the members of a script's object that Swift would ignore in favour of its class's own.
//!
//! The optimiser binds calls of what is not `open`, and may leave no trace of them. Bitcode does not
//! say what is `open`, so that is read from the source files that its debug info names.

use std::collections::HashMap;
use std::path::Path;

use perigord_bitcode::debug::Node;

use super::members::Entry;
use super::types::Type;
use crate::basics::demangle::Kind;
use crate::bindings::model::prelude::*;
use crate::image::Unit;
use crate::runtime::swift::runtime::named_libraries;

const TRUST: &str = "PERIGORD_TRUST_OVERRIDES";

/// Fails if the object has a member that no class can override.
pub(super) fn refuse_final(
    thread: &Thread,
    base: &Type,
    members: &[&Entry],
    value: Value,
) -> Outcome<()> {
    for entry in members.iter().filter(|it| it.is_final()) {
        let name = entry.declaration.name();
        let is_given = match entry.declaration.entity.kind {
            Kind::Function => values::has_own_method(thread, value, name),
            _ => values::overrides(thread, value, name),
        };
        if is_given && members.iter().all(|it| it.is_final() || it.declaration.name() != name) {
            let reason = "is final, a constant or in an extension. Rename the script's member";
            return stand_ins::refuse_override(thread, &base.name, name, reason);
        }
    }
    Ok(())
}

/// Fails unless each of the members is known to be called through the vtable.
pub(super) fn refuse_closed(thread: &Thread, base: &Type, overridden: &[&Entry]) -> Outcome<()> {
    let is_optimised = |unit: &Unit| {
        !named_libraries(&unit.module).iter().any(|it| it == "swiftSwiftOnoneSupport")
    };
    let units = overridden.first().map_or(&[][..], |it| it.declaration.unit.image().units);
    let sources: Vec<_> = units.iter().filter(|it| is_optimised(it)).flat_map(sources).collect();
    let open: HashMap<_, _> = sources.iter().flat_map(|it| openness(it)).collect();
    for declaration in overridden.iter().map(|it| it.declaration).filter(|it| is_optimised(it.unit))
    {
        let owner = declaration.entity.children[0].children.get(1).map_or("", |name| &name.text);
        let reason = match (open.get(&("", &*base.name)), open.get(&(owner, declaration.name()))) {
            (Some(true), Some(true)) => continue,
            (Some(false), _) | (_, Some(false)) => {
                "optimised Swift calls directly. Declare it and its class `open`".into()
            }
            _ if std::env::var_os(TRUST).is_some_and(|it| it == "1") => continue,
            _ => format!(
                "is not known to be `open`. Compile it with -g, and keep its source. Or, if it and \
                 its class are `open`, set {TRUST}=1"
            ),
        };
        return stand_ins::refuse_override(thread, &base.name, declaration.name(), &reason);
    }
    Ok(())
}

fn sources(unit: &Unit) -> Vec<String> {
    let metadata = unit.module.metadata();
    let read = |id| match metadata.node(id).ok()? {
        Node::File { name, directory } if name.ends_with(".swift") => {
            std::fs::read_to_string(Path::new(&*directory).join(&*name)).ok()
        }
        _ => None,
    };
    metadata.all().into_iter().flatten().filter_map(read).collect()
}

/// Whether each public class, and each public member with all its overloads, is `open`. A member
/// goes by its class's name and its own, and a class by an empty name and its own.
fn openness(source: &str) -> HashMap<(&str, &str), bool> {
    let (mut found, mut scopes, mut entering, mut is_open) =
        (HashMap::new(), Vec::<&str>::new(), "", None);
    for pair in tokens(source).windows(2) {
        let key = match *pair {
            [access @ ("open" | "public"), next] if next != "set" => {
                is_open = Some(access == "open");
                continue;
            }
            ["class", name] if !matches!(name, "func" | "var") => {
                entering = name;
                ("", name)
            }
            ["func" | "var", name]
                if let Some(&class) = scopes.last().filter(|it| !it.is_empty()) =>
            {
                (class, name)
            }
            [brace @ ("{" | "}"), _] => {
                if brace == "{" {
                    scopes.push(std::mem::take(&mut entering))
                } else {
                    _ = scopes.pop()
                }
                is_open = None;
                continue;
            }
            _ => continue,
        };
        is_open.take().inspect(|&is_open| *found.entry(key).or_insert(true) &= is_open);
    }
    found
}

/// The words and braces outside comments and strings.
fn tokens(mut rest: &str) -> Vec<&str> {
    const SKIPPED: [(&str, &str); 5] =
        [("//", "\n"), ("/*", "*/"), ("\"\"\"", "\"\"\""), ("#\"", "\"#"), ("\"", "\"")];
    let (mut tokens, mut closer) = (Vec::new(), None::<&str>);
    while let Some(first) = rest.chars().next() {
        let word = rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(rest.len());
        let mut length = word.max(first.len_utf8());
        match closer {
            Some("\"") if rest.starts_with("\\\"") || rest.starts_with("\\\\") => length = 2,
            Some(end) if rest.starts_with(end) => (length, closer) = (end.len(), None),
            Some(_) => {}
            None if let Some(&(start, end)) = SKIPPED.iter().find(|it| rest.starts_with(it.0)) => {
                (length, closer) = (start.len(), Some(end))
            }
            None => tokens.extend((word > 0 || "{}".contains(first)).then(|| &rest[..length])),
        }
        rest = &rest[length..];
    }
    tokens
}
