//! Constructs, copies and destroys objects: by their own code, or as C++ would if that is implicit
//! and was never emitted.

use perigord_engine::{Thread, Value};

use super::exceptions::call;
use super::standard;
use crate::bindings::c::members::{NEVER_EMITTED, routine};
use crate::bindings::c::records::{Method, Record};
use crate::bindings::c::types::{Form, Type};
use crate::bindings::c::{named_fields, store_members};
use crate::bindings::model::{
    Address, Candidate, NativeType, Outcome, Overloads, Scope, Source, Step,
};
use crate::bindings::model::{Target, calls, leak, type_error, values};

/// Whether its fields are all there is to it, so that a script's object can supply them.
pub(crate) fn is_aggregate(record: &Record) -> bool {
    record.is_trivial
        || record.constructors().all(|it| it.is_implicit)
            && !record.has_vtable()
            && record.fields.iter().all(|member| member.is_public)
}

pub(crate) fn constructors(ty: &'static Type, record: &'static Record) -> Overloads {
    let candidate = |method: &'static Method| {
        leak(Candidate::new(
            format!("{}{}", record.path, method.prototype.spelling()),
            move |title| {
                let code = record.code_of(method).ok_or(NEVER_EMITTED)?;
                let mut routine = routine(title, &method.prototype, Target::Fixed(code))?;
                routine.plan.cells[0].0 = Source::Result;
                routine.plan.result = ty;
                Ok(routine)
            },
        ))
    };
    let mut all = match is_aggregate(record) {
        true => Overloads::implied(move |thread, _, arguments| {
            from_fields(thread, ty, record, arguments)
        }),
        false => Overloads::default(),
    };
    let is_offered = |method: &&Method| {
        method.is_public && (!method.is_implicit || record.code_of(method).is_some())
    };
    all.candidates = record.constructors().filter(is_offered).map(candidate).collect();
    if all.is_empty() {
        all = Overloads::implied(move |thread, _, _| {
            Err(type_error(thread, unemitted(ty, "constructor")))
        });
    }
    all
}

fn unemitted(ty: &Type, what: &str) -> String {
    format!(
        "{} has no public {what} in the bitcode. If it is implicit, the compiler never emitted it: \
         declare it, and define it outside the class",
        ty.name
    )
}

/// From an object with the fields, or from their values in order.
fn from_fields(
    thread: &Thread,
    ty: &'static Type,
    record: &'static Record,
    arguments: &[Value],
) -> Outcome<Value> {
    let names: Vec<_> = named_fields(record, 0).iter().map(|it| it.0.name.as_str()).collect();
    let at = Address::allocate(ty.size.next_multiple_of(8), 64);
    let made = Scope::lasting(thread, |scope| match *arguments {
        [whole] if ty.cost(thread, whole).is_some() => ty.store(scope, whole, at),
        _ if arguments.len() > names.len() => {
            Err(type_error(thread, format!("{} takes ({})", ty.name, names.join(", "))))
        }
        _ => {
            let fields = values::ListHandle::new(thread, arguments, &names[..arguments.len()]);
            store_members(scope, record, fields.value(), at)
        }
    });
    made.inspect_err(|_| at.free())?;
    ty.take(thread, at)
}

/// Fails unless each field is `supplied` or starts as zero. Debug info does not give defaults.
pub(crate) fn check_defaults(
    thread: &Thread,
    record: &'static Record,
    supplied: impl Fn(&str) -> bool,
) -> Outcome<()> {
    match named_fields(record, 0).iter().find(|it| !record.is_trivial && !supplied(&it.0.name)) {
        Some((member, _)) => Err(type_error(
            thread,
            format!(
                "`{}` of {} needs a value: it may have a default, which debug info does not give",
                member.name, record.path
            ),
        )),
        None => Ok(()),
    }
}

/// The bases at fixed offsets and the fields, in order of construction.
fn parts(record: &Record) -> Vec<(&'static Type, usize)> {
    let bases = record.bases.iter().filter_map(|base| match base.step {
        Step::Offset(offset) => Some((base.ty, offset)),
        Step::Virtual(_) => None,
    });
    bases.chain(record.fields.iter().map(|member| (member.ty, member.field.offset))).collect()
}

fn is_plain(ty: &Type) -> bool {
    match &ty.form {
        Form::Record(record) => record.is_plain,
        Form::Array(element, _) => is_plain(element),
        Form::String | Form::Vector(_) | Form::Callable(_) => false,
        _ => true,
    }
}

/// Makes a copy in memory that holds no object yet.
pub(crate) fn copy(thread: &Thread, ty: &'static Type, from: Address, to: Address) -> Outcome<()> {
    match &ty.form {
        _ if is_plain(ty) => to.copy_from(from, ty.size),
        Form::String => standard::make_string(standard::string_bytes(from), to),
        Form::Callable(_) => standard::copy_function(thread, from, to)?,
        Form::Vector(element) => {
            let item = |index, at| copy(thread, element, from.pointer() + index * element.size, at);
            standard::make_vector(
                thread,
                element,
                standard::vector_length(element, from),
                to,
                item,
            )?;
        }
        Form::Array(element, length) => {
            let mut offsets = (0..*length).map(|index| index * element.size);
            offsets.try_for_each(|offset| copy(thread, element, from + offset, to + offset))?;
        }
        Form::Record(record) => copy_record(thread, ty, record, from, to)?,
        _ => unreachable!("all else is plain"),
    }
    Ok(())
}

fn copy_record(
    thread: &Thread,
    ty: &'static Type,
    record: &Record,
    from: Address,
    to: Address,
) -> Outcome<()> {
    let takes_own_type = |method: &&Method, is_const: bool| match &method.prototype.parameters[..] {
        [only] => {
            matches!(&only.form, Form::Pointer(it) if it.is_reference && it.is_const == is_const && std::ptr::eq(it.target, ty))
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
        .any(|it| !it.is_implicit && (takes_own_type(&it, true) || takes_own_type(&it, false)));
    if is_declared || record.has_vtable() || record.is_union {
        return Err(type_error(thread, unemitted(ty, "copy constructor")));
    }
    to.copy_from(from, ty.size);
    let mut managed = parts(record).into_iter().filter(|part| !is_plain(part.0));
    managed.try_for_each(|(part, offset)| copy(thread, part, from + offset, to + offset))
}

pub(crate) fn destroy(thread: &Thread, ty: &'static Type, at: Address) -> Outcome<()> {
    let each = |element: &'static Type, first: Address, length| {
        let count = if is_plain(element) { 0 } else { length };
        (0..count).try_for_each(|index| destroy(thread, element, first + index * element.size))
    };
    match &ty.form {
        _ if is_plain(ty) => Ok(()),
        Form::String => {
            standard::destroy_string(at);
            Ok(())
        }
        Form::Callable(_) => standard::destroy_function(thread, at),
        Form::Array(element, length) => each(element, at, *length),
        Form::Vector(element) => each(element, at.pointer(), standard::vector_length(element, at))
            .map(|()| at.pointer().free()),
        Form::Record(record) => {
            match record.destructor().map(|method| (method, record.code_of(method))) {
                Some((_, Some(code))) => call(thread, code, &[at]).map(drop),
                Some((Method { slot: Some(slot), .. }, None)) if !at.pointer().is_null() => {
                    call(thread, at.follow(&[0, *slot]), &[at]).map(drop)
                }
                Some((method, None)) if !method.is_implicit => Err(calls::fault(
                    thread,
                    format!("the destructor of {} cannot run: {NEVER_EMITTED}", ty.name),
                )),
                _ if record.is_union => Ok(()),
                _ => parts(record)
                    .into_iter()
                    .rev()
                    .try_for_each(|(part, offset)| destroy(thread, part, at + offset)),
            }
        }
        _ => unreachable!("all else is plain"),
    }
}
