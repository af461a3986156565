//! Constructs, copies and destroys objects: by their own code, or as C++ would if that is implicit
//! and was never emitted.

use self::calls::call_c as call;

use super::convert::store_members;
use super::members::{NEVER_EMITTED, routine};
use super::records::{Method, Record};
use super::standard;
use super::types::{Form, Type};
use crate::bindings::model::prelude::*;

/// Whether its fields are all there is to it, so that a script's object can supply them.
pub(crate) fn is_aggregate(record: &Record) -> bool {
    record.is_trivial
        || record.constructors().all(|it| it.is_implicit)
            && !record.has_vtable()
            && record.fields.iter().all(|member| member.is_public)
}

pub(super) fn add_constructors(table: &mut Table, ty: &Arc<Type>, record: &Arc<Record>) {
    if is_aggregate(record) {
        let (names, record) =
            (record.named.iter().map(|it| it.field.name.clone()).collect(), record.clone());
        let store = move |scope: &mut Scope, fields, at| store_members(scope, &record, fields, at);
        table.constructors = Overloads::memberwise(ty.shared(), names, store);
    }
    let is_offered =
        |it: &&Arc<Method>| it.is_public && (!it.is_implicit || record.code_of(it).is_some());
    for method in record.constructors().filter(is_offered).cloned() {
        let (result, code) = (ty.shared(), record.code_of(&method));
        let title = format!("{}{}", record.path, method.prototype.spelling());
        table.add_constructor(Arc::new(Candidate::new(title, method.full_name(), move |title| {
            let target = Target::Fixed(code.ok_or(NEVER_EMITTED)?);
            let mut routine = routine(title, &method.prototype, target)?;
            (routine.plan.cells[0].0, routine.plan.result) = (Source::Result, result);
            Ok(routine)
        })));
    }
    if table.constructors.is_empty() {
        let message = unemitted(ty, "constructor");
        table.constructors = Overloads::implied(move |call| refuse!(call.thread, "{message}"));
    }
}

fn unemitted(ty: &Type, what: &str) -> String {
    format!(
        "{} has no public {what} in the bitcode. If it is implicit, the compiler never emitted it: \
         declare it, and define it outside the class",
        ty.name
    )
}

/// The bases at fixed offsets and the fields, in order of construction.
fn parts(record: &Record) -> impl DoubleEndedIterator<Item = (&Arc<Type>, usize)> {
    record.fixed_bases().chain(record.fields.iter().map(|part| (&part.ty, part.field.offset)))
}

fn is_plain(ty: &Type) -> bool {
    match &ty.form {
        Form::Record(record) => record.get().is_plain,
        Form::Array(element, _) => is_plain(element),
        Form::String | Form::Vector(_) | Form::Callable(..) => false,
        _ => true,
    }
}

/// Makes a copy in memory that holds no object yet.
pub(crate) fn copy(thread: &Thread, ty: &Type, from: Address, to: Address) -> Outcome<()> {
    match &ty.form {
        _ if is_plain(ty) => to.copy_from(from, ty.size),
        Form::String => standard::make_string(standard::string_bytes(from), to),
        Form::Callable(..) => standard::copy_function(thread, from, to)?,
        Form::Vector(element) | Form::Array(element, _) => {
            let (first, length) = ty.elements(from);
            let item = |index, at| copy(thread, element, first + index * element.size, at);
            element.shared().make_list(thread, ty, length, to, item)?;
        }
        Form::Record(record) => copy_record(thread, ty, &record.get(), from, to)?,
        _ => unreachable!("all else is plain"),
    }
    Ok(())
}

fn copy_record(
    thread: &Thread,
    ty: &Type,
    record: &Record,
    from: Address,
    to: Address,
) -> Outcome<()> {
    let takes_own_type = |method: &Method, is_const: bool| match &method.prototype.parameters[..] {
        [only] => {
            matches!(&only.form, Form::Pointer(it) if it.is_reference && it.is_const == is_const && std::ptr::eq(&*it.target, ty))
        }
        _ => false,
    };
    let copier = record.constructors().find(|it| takes_own_type(it, true));
    if let Some(code) = copier.and_then(|method| record.code_of(method)) {
        return call(thread, code, &[to, from]).map(drop);
    }
    // A declared move constructor deletes the implicit copy, and `from` may be part of a subclass.
    let is_declared = record
        .constructors()
        .any(|it| !it.is_implicit && (takes_own_type(it, true) || takes_own_type(it, false)));
    if is_declared || record.has_vtable() || record.is_union {
        return Err(type_error(thread, unemitted(ty, "copy constructor")));
    }
    to.copy_from(from, ty.size);
    let mut managed = parts(record).filter(|part| !is_plain(part.0));
    managed.try_for_each(|(part, offset)| copy(thread, part, from + offset, to + offset))
}

pub(super) fn destroy(thread: &Thread, ty: &Type, at: Address) -> Outcome<()> {
    match &ty.form {
        _ if is_plain(ty) => {}
        Form::String => standard::destroy_string(at),
        Form::Callable(..) => standard::destroy_function(thread, at)?,
        Form::Array(element, _) | Form::Vector(element) => {
            let (first, length) = ty.elements(at);
            for index in 0..if is_plain(element) { 0 } else { length } {
                destroy(thread, element, first + index * element.size)?;
            }
            ty.discard(thread, at)?
        }
        Form::Record(record) => destroy_record(thread, ty, &record.get(), at)?,
        _ => unreachable!("all else is plain"),
    }
    Ok(())
}

fn destroy_record(thread: &Thread, ty: &Type, record: &Record, at: Address) -> Outcome<()> {
    match record.destructor().map(|method| (&**method, record.code_of(method))) {
        Some((_, Some(code))) => call(thread, code, &[at]).map(drop),
        Some((Method { slot: Some(slot), .. }, None)) if !at.pointer().is_null() => {
            call(thread, at.follow(&[0, *slot]), &[at]).map(drop)
        }
        Some((method, None)) if !method.is_implicit => {
            let message = format!("the destructor of {} cannot run: {NEVER_EMITTED}", ty.name);
            Err(errors::fault(thread, message))
        }
        _ if record.is_union => Ok(()),
        _ => parts(record).rev().try_for_each(|(part, offset)| destroy(thread, part, at + offset)),
    }
}
