//! Finds the members of a script's object that Swift would ignore in favour of its class's own.

use perigord_bitcode::{Body, Instruction, Op};
use perigord_engine::{Env, Thread, Value};

use super::members::{Entry, superclass};
use super::types::Type;
use crate::basics::demangle::{Kind, Node, demangle};
use crate::basics::names;
use crate::basics::operands::{callee_global, is_pointer, op_of};
use crate::bindings::model::{Outcome, images, type_error, values};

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
            return Err(refusal(thread, base, name, reason));
        }
    }
    Ok(())
}

/// Bitcode does not say what is `open`. So this looks for members that no code calls through the
/// vtable, and fails if some code runs the class's own.
pub(super) fn refuse_bypassed(
    thread: &Thread,
    base: &Type,
    mut unreached: Vec<&Entry>,
) -> Outcome<()> {
    let images = images(thread);
    let units = || images.iter().flat_map(|image| image.units.iter());
    let is_imported = |symbol: &str| {
        units().any(|it| {
            it.module.find(symbol).is_some_and(|id| it.module.global(id).is_declaration())
        })
    };
    let lineage = std::iter::successors(Some(base), |&ty| superclass(ty));
    let lineage: Vec<_> =
        lineage.filter_map(|it| Some(it.metadata?.descriptor()?.name())).collect();
    let mut bound = Vec::new();
    for unit in units() {
        for (id, global) in unit.module.each_global() {
            if unreached.is_empty() {
                return Ok(());
            }
            // A dispatch thunk serves only other modules.
            let is_idle = global.name.ends_with("Tj") && !is_imported(&global.name);
            if global.function().is_none() || is_idle {
                continue;
            }
            let Ok(Some(body)) = unit.module.body(id) else { continue };
            let may_be_given = global.linkage.is_local()
                || demangle(&global.name).is_none_or(|it| may_hold(&it, &lineage));
            for instruction in body.instructions() {
                let slot = loaded_slot(&body, instruction, may_be_given);
                if let Some(entry) =
                    slot.and_then(|_| unreached.iter().find(|it| it.slot() == slot))
                {
                    let name = entry.declaration.name();
                    unreached.retain(|it| it.declaration.name() != name);
                }
                let run = functions_run(&body, instruction);
                for declaration in unreached.iter().map(|it| it.declaration) {
                    let symbol = &declaration.unit.module.global(declaration.id).name;
                    // An override may call `super`, and an accessor its sibling.
                    if run.iter().any(|it| **it == **symbol)
                        && !names::display(&global.name)
                            .contains(&format!(".{}", declaration.name()))
                    {
                        bound.push((declaration.name(), &global.name));
                    }
                }
            }
        }
    }
    let mut unreached: Vec<_> = unreached.iter().map(|it| it.declaration.name()).collect();
    if let Some((name, caller)) = bound.iter().find(|it| unreached.contains(&it.0)) {
        let reason =
            format!("{} calls directly. Declare it and its class `open`", names::display(caller));
        return Err(refusal(thread, base, name, &reason));
    }
    unreached.sort_unstable();
    unreached.dedup();
    for name in unreached {
        let warning = format!(
            "warning: no Swift code reaches a script's override of `{name}` of {}. \
             If any uses that member, declare it and its class `open`\n",
            base.name
        );
        Env::of(thread).write_err(warning.as_bytes());
    }
    Ok(())
}

fn refusal(thread: &Thread, base: &Type, name: &str, reason: &str) -> perigord_engine::Unwind {
    let base = &base.name;
    type_error(
        thread,
        format!("a script's object cannot override `{name}` of {base}, which {reason}"),
    )
}

/// Whether a function's symbol names a type that may be, or wrap, one of these classes.
fn may_hold(node: &Node, classes: &[String]) -> bool {
    match node.kind {
        Kind::Class if classes.contains(&node.children[1].text) => true,
        Kind::Struct | Kind::Enum if node.standard_name().is_none() => true,
        Kind::Existential | Kind::Generic | Kind::Protocol => true,
        _ => node.children.iter().any(|it| may_hold(it, classes)),
    }
}

/// The offset from which an instruction loads a pointer, if that may be a slot of the stand-in's
/// vtable. `may_be_given` says whether the function's arguments may be the stand-in.
fn loaded_slot(body: &Body, instruction: &Instruction, may_be_given: bool) -> Option<usize> {
    let Op::Load { address, .. } = instruction.op else { return None };
    let Op::GetElementPtr { source, base, indices, .. } = op_of(body, address)? else {
        return None;
    };
    if let Some(&Op::Load { address: object, .. }) = op_of(body, *base)
        && matches!(body.value(object), perigord_bitcode::Value::Argument(_))
        && !may_be_given
    {
        return None;
    }
    let &[index] = &indices[..] else { return None };
    let perigord_bitcode::Value::Constant(index) = body.value(index) else { return None };
    let stride = if is_pointer(body, *source) { 8 } else { 1 };
    (index.integer()? as usize).checked_mul(stride).filter(|_| is_pointer(body, instruction.ty))
}

/// The symbols of the function that an instruction calls, and of those that it was inlined from.
fn functions_run(body: &Body, instruction: &Instruction) -> Vec<String> {
    let frames = instruction.location.and_then(|it| body.metadata().frames(it).ok());
    let inlined = frames.unwrap_or_default().into_iter().map(|it| it.linkage_name.to_string());
    let callee = instruction.op.call().and_then(|call| callee_global(body, call.callee));
    inlined.chain(callee.map(|id| body.module().global(id).name.to_string())).collect()
}
