//! Constructs, copies and destroys objects: by their own code, or as C++ would if that is implicit
//! and was never emitted, or else by a thunk.

use self::calls::call_c as call;

use super::convert::store_members;
use super::functions::{self, NEVER_EMITTED};
use super::records::{Method, Record};
use super::templates::{Callee, Template};
use super::types::{Form, Standard, Type};
use super::{collections, declared, standard};
use crate::bindings::model::prelude::*;

/// Whether its fields are all there is to it, so that a script's object can supply them.
pub(crate) fn is_aggregate(record: &Record) -> bool {
    let has_template = declared::is_generic(&record.catalogue, &record.path, "") == Some(true);
    let has_only_fields = || {
        record.constructors().all(|it| it.is_implicit)
            && !record.has_vtable()
            && record.fields.iter().all(|member| member.is_public)
    };
    !has_template && (record.is_trivial || has_only_fields())
}

pub(super) fn add_constructors(table: &mut Table, ty: &Arc<Type>, record: &Arc<Record>) {
    if is_aggregate(record) {
        let (names, own) =
            (record.named.iter().map(|it| it.field.name.clone()).collect(), ty.clone());
        let store = move |scope: &mut Scope, fields, at| store_members(scope, &own, fields, at);
        table.constructors = Overloads::memberwise(ty.shared(), names, store);
    }
    let is_offered = |it: &&Arc<Method>| {
        it.is_public && !it.is_barred && (!it.is_implicit || record.code_of(it).is_some())
    };
    for method in record.constructors().filter(is_offered) {
        let mut candidates = functions::method(ty, record, method).into_iter();
        table.add_constructor(candidates.next().expect("one has all parameters"));
        table.constructors.candidates.extend(candidates);
    }
    if record.catalogue.compiles_cxx() && !is_aggregate(record) {
        let is_generic = declared::is_generic(&record.catalogue, &record.path, "")
            .map(|it| it || table.constructors.is_empty());
        table.constructors.on_demand =
            Some(Template::new(&record.catalogue, Callee::Constructor(ty.clone()), is_generic));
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

pub(super) fn is_plain(ty: &Type) -> bool {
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
        Form::String => standard::make_string(ty, standard::string_bytes(ty, from), to),
        Form::Callable(..) => standard::copy_function(thread, ty, from, to)?,
        Form::Vector(element) | Form::Array(element, _) => {
            let (first, length) = ty.elements(from);
            let item = |index, at| copy(thread, element, first + index * element.size, at);
            element.shared().make_list(thread, ty, length, to, item)?;
        }
        _ if let Standard::Optional(value) = &ty.standard => {
            to.copy_from(from, ty.size);
            collections::is_engaged(value, from)
                .then(|| copy(thread, value, from, to))
                .transpose()?;
        }
        _ if let Standard::Tuple = ty.standard => {
            for field in collections::tuple_fields(ty) {
                field.ty.copy(thread, field.place(from), field.place(to))?;
            }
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
        let body = format!("::new (a0) {}(*a1);", ty.spelled());
        let copied = record.catalogue.run(
            thread,
            &[ty.spelled(), format!("const {}", ty.spelled())],
            &body,
            &[to, from],
        )?;
        return copied.or_else(|reason| match record.catalogue.compiles_cxx() {
            true => refuse!(thread, "{} cannot be copied. {reason}", ty.name),
            false => Err(type_error(thread, unemitted(ty, "copy constructor"))),
        });
    }
    to.copy_from(from, ty.size);
    let mut managed = parts(record).filter(|part| !is_plain(part.0));
    managed.try_for_each(|(part, offset)| copy(thread, part, from + offset, to + offset))
}

/// Moves from an object that cannot be copied, as `std::move` does. Gives false if it cannot be moved either.
pub(super) fn move_from(thread: &Thread, ty: &Type, from: Address, to: Address) -> Outcome<bool> {
    if ty.name.starts_with("std::unique_ptr<") && ty.size == 8 {
        to.set_pointer(from.pointer());
        from.set_pointer(Address::NULL);
        return Ok(true);
    }
    let Some(record) = ty.record() else { return Ok(false) };
    let body = format!("::new (a0) {}(std::move(*a1));", ty.spelled());
    record
        .catalogue
        .run(thread, &[ty.spelled(), ty.spelled()], &body, &[to, from])
        .map(|it| it.is_ok())
}

pub(super) fn destroy(thread: &Thread, ty: &Type, at: Address) -> Outcome<()> {
    match &ty.form {
        _ if is_plain(ty) => {}
        Form::String => standard::destroy_string(ty, at),
        Form::Callable(..) => standard::destroy_function(thread, ty, at)?,
        Form::Array(element, _) | Form::Vector(element) => {
            let (first, length) = ty.elements(at);
            for index in 0..if is_plain(element) { 0 } else { length } {
                destroy(thread, element, first + index * element.size)?;
            }
            ty.discard(thread, at)?
        }
        _ if let Standard::Optional(value) = &ty.standard => {
            collections::is_engaged(value, at).then(|| destroy(thread, value, at)).transpose()?;
        }
        _ if matches!(ty.standard, Standard::Smart(_))
            && at.bytes(ty.size).iter().all(|&it| it == 0) => {}
        Form::Record(record) => destroy_record(thread, ty, &record.get(), at)?,
        _ => unreachable!("all else is plain"),
    }
    Ok(())
}

fn destroy_record(thread: &Thread, ty: &Type, record: &Record, at: Address) -> Outcome<()> {
    if let Some(&code) = record.destroyer.get() {
        return call(thread, code, &[at]).map(drop);
    }
    match record.destructor().map(|method| (&**method, record.code_of(method))) {
        Some((_, Some(code))) => call(thread, code, &[at]).map(drop),
        Some((Method { slot: Some(slot), .. }, None)) if !at.pointer().is_null() => {
            call(thread, at.follow(&[0, *slot]), &[at]).map(drop)
        }
        Some((method, None)) if !method.is_implicit => {
            let body = format!("__perigord::destroy<{}>(a0);", ty.spelled());
            let code =
                record.catalogue.compile("void", &["void *".into()], &body).map_err(|reason| {
                    let reason =
                        if record.catalogue.compiles_cxx() { &reason } else { NEVER_EMITTED };
                    errors::fault(
                        thread,
                        format!("the destructor of {} cannot run: {reason}", ty.name),
                    )
                })?;
            call(thread, *record.destroyer.get_or_init(|| code), &[at]).map(drop)
        }
        _ if record.is_union => Ok(()),
        _ => parts(record).rev().try_for_each(|(part, offset)| destroy(thread, part, at + offset)),
    }
}
