//! Walks all that a library declares, and lists what scripts cannot call.

use std::collections::HashSet;

use super::prelude::*;

/// What a member stands for, if it is a namespace or a type.
pub(super) fn scope_of(
    thread: &Thread,
    name: &str,
    member: &Member,
) -> Result<Option<Arc<Kind>>, String> {
    let Member::Constant(get) = member else { return Ok(None) };
    let is_scope = |kind: &Arc<Kind>| {
        ["namespace ", "type ", "enum "].iter().any(|it| kind.name.starts_with(it))
    };
    let value = errors::describing(|_| get(thread, Address::NULL));
    Ok(value?
        .cast::<Native>()
        .map(|it| it.kind().clone())
        .filter(|it| is_scope(it) && !name.is_empty()))
}

/// The members that users are meant to use, by the usual conventions.
pub(super) fn public_members(kind: &Kind) -> impl Iterator<Item = (String, &Member)> {
    let is_public = |name: &String| {
        !name.starts_with('_')
            && !["detail", "details", "internal", "impl", "std"].contains(&name.as_str())
    };
    kind.member_names().into_iter().filter(is_public).filter_map(|name| {
        let member = kind.declared(&name).first()?.member;
        Some((name, member))
    })
}

/// The name of each, and why.
pub(super) fn uncallable(thread: &Thread, library: &Arc<Kind>) -> Vec<(String, String)> {
    let (mut found, mut seen, mut left) =
        (Vec::new(), HashSet::new(), vec![(String::new(), library.clone())]);
    while let Some((prefix, kind)) = left.pop() {
        if !seen.insert(kind.name.clone()) {
            continue;
        }
        add_candidates(&kind.table.constructors, &mut found);
        left.extend(kind.table.pointers.clone().map(|instances| (prefix.clone(), instances)));
        for (name, member) in public_members(&kind) {
            match (member, scope_of(thread, &name, member)) {
                (Member::Methods(all) | Member::Functions(all), _) => {
                    add_candidates(all, &mut found)
                }
                (Member::Property { get, .. }, _) => {
                    found.extend(
                        get.routine.as_ref().err().map(|it| (get.title.clone(), it.clone())),
                    );
                }
                (Member::Unavailable(reason), _) => {
                    found.push((format!("{prefix}{name}"), format!("it {reason}")))
                }
                (_, Ok(scope)) => left.extend(scope.map(|it| (format!("{prefix}{name}."), it))),
                (_, Err(reason)) => found.push((format!("{prefix}{name}"), reason)),
            }
        }
    }
    found.sort();
    found.dedup();
    found
}

fn add_candidates(all: &Overloads, found: &mut Vec<(String, String)>) {
    if !all.on_demand.as_ref().is_some_and(|it| it.replaces_failures()) {
        let failure =
            |it: &Arc<Candidate>| Some((it.title.clone(), it.routine.as_ref().err()?.clone()));
        found.extend(all.candidates.iter().filter_map(failure));
    }
}
