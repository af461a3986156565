//! What debug info says of a function's variables.

use std::collections::HashMap;

use perigord_bitcode::debug::{Node, Variable};
use perigord_bitcode::{Body, DebugRecord, DebugValue, MetadataId, Value, ValueId};

use super::flow::is_alloca;

pub(super) fn local<'a>(body: &'a Body, id: MetadataId) -> Option<Variable<'a>> {
    match body.metadata().node(id) {
        Ok(Node::LocalVariable(variable)) => Some(variable),
        _ => None,
    }
}

pub(super) fn recorded_value(body: &Body, record: &DebugRecord) -> Option<ValueId> {
    match record.value {
        DebugValue::Direct(value) => Some(value),
        DebugValue::Wrapped(id) if let Ok(Node::Value(value)) = body.metadata().node(id) => {
            Some(value)
        }
        DebugValue::Wrapped(_) => None,
    }
}

/// A `var` of the type `Bool`, declared by this line, of which the optimiser has left no trace.
/// That is all that remains of `defer { if !done { … } }` where `done` is set on every way out.
pub(super) fn vanished_flag(body: &Body, line: u32) -> Option<String> {
    let metadata = body.metadata();
    let Node::Subprogram(function) = metadata.node(body.subprogram()?).ok()? else { return None };
    let Node::Tuple(retained) = metadata.node(function.retained_nodes?).ok()? else { return None };
    let is_bool =
        |ty| matches!(metadata.node(ty), Ok(Node::CompositeType(it)) if it.identifier == "$sSbD");
    let flag = |id| {
        local(body, id)
            .filter(|it| it.argument == 0 && it.line <= line && it.ty.is_some_and(is_bool))
    };
    let is_traced = |name: &str| {
        body.debug_records()
            .iter()
            .any(|it| local(body, it.variable).is_some_and(|it| it.name == name))
    };
    retained
        .into_iter()
        .flatten()
        .filter_map(flag)
        .map(|it| it.name.into_owned())
        .find(|it| !is_traced(it))
}

/// The mangled name of a variable's type.
fn type_name(body: &Body, variable: &Variable) -> Option<String> {
    let node = |id: Option<MetadataId>| body.metadata().node(id?).ok();
    let ty = match node(variable.ty)? {
        Node::DerivedType(constant) => node(constant.base)?,
        ty => ty,
    };
    let Node::CompositeType(mut ty) = ty else { return None };
    // A generic type is the one member of a structure that gives its size.
    if let (true, Some(Node::Tuple(members))) =
        (ty.name.is_empty() && ty.identifier.is_empty(), node(ty.elements))
        && let Node::DerivedType(member) = node(*members.first()?)?
        && let Node::CompositeType(inner) = node(member.base)?
    {
        ty = inner;
    }
    Some(if ty.identifier.is_empty() { ty.name } else { ty.identifier }.into())
}

fn is_reference(body: &Body, variable: &Variable) -> bool {
    let name = type_name(body, variable).unwrap_or_default();
    let is_collection =
        ["$sSay", "$sSDy", "$sShy"].iter().any(|it| name.starts_with(it)) && name.ends_with("GD");
    is_collection || name == "$sSSD" || name.ends_with("CD") || name.ends_with("CSgD")
}

/// The values or `alloca`s of those `consuming` parameters that are one reference, and that this
/// path has not moved. Each is shown as a local of the outermost scope, and as undefined once moved.
pub(super) fn consuming(body: &Body, path: &[usize]) -> Vec<ValueId> {
    let records = body.debug_records();
    let is_local = |it: &Variable| it.argument == 0 && it.scope == body.subprogram();
    let held = |record: &DebugRecord| {
        local(body, record.variable).filter(|it| is_local(it) && is_reference(body, it))?;
        let value = recorded_value(body, record)?;
        let is_argument = matches!(body.value(value), Value::Argument(_));
        let contradicts = |other: &DebugRecord| match recorded_value(body, other) == Some(value) {
            true => other.variable != record.variable && other.before <= record.before,
            false => other.variable == record.variable && path.contains(&other.before),
        };
        ((is_argument || is_alloca(body, value)) && !records.iter().any(contradicts))
            .then_some(value)
    };
    records.iter().filter_map(held).collect()
}

/// The variables that are one counted reference, by their values or their `alloca`s.
pub(super) fn references<'a>(body: &'a Body) -> HashMap<ValueId, Variable<'a>> {
    const DEREFERENCE: u64 = 6;
    let reference = |record: &DebugRecord| {
        let (value, variable) = (recorded_value(body, record)?, local(body, record.variable)?);
        let is_reference = is_reference(body, &variable);
        let is_direct = matches!(body.metadata().node(record.expression), Ok(Node::Expression(it)) if it.first() != Some(&DEREFERENCE));
        (is_reference && is_direct && record.is_address == is_alloca(body, value))
            .then_some((value, variable))
    };
    body.debug_records().iter().filter_map(reference).collect()
}

/// Whether the function may count references by hand, so that a retain proves nothing.
pub(super) fn has_unmanaged(body: &Body) -> bool {
    const UNMANAGED: &str = "s9UnmanagedV";
    let variables =
        body.debug_records().iter().filter_map(|it| type_name(body, &local(body, it.variable)?));
    let frames = body
        .instructions()
        .iter()
        .filter_map(|it| body.metadata().frames(it.location?).ok())
        .flatten();
    variables.chain(frames.map(|it| it.linkage_name.into())).any(|it| it.contains(UNMANAGED))
}
