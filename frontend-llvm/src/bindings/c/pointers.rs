//! Converts between the pointers and references of C and C++ and scripts' values.

use perigord_engine::Root;

use super::records::{Part, Record};
use super::types::{Form, Pointer, Standard, Type};
use super::{layouts, stand_ins};
use crate::bindings::model::function_pointers;
use crate::bindings::model::prelude::*;
use crate::bindings::model::stand_ins::script_value;

/// Gives an object the fields that differ between two copies of its record.
fn write_back(
    thread: &Thread,
    record: &Record,
    object: Value,
    old: Address,
    new: Address,
) -> Outcome<()> {
    for Part { ty, field, .. } in &record.named {
        let is_present = interop::has_member(thread, object, &field.name)?;
        let is_indirect = matches!(ty.form, Form::String | Form::Vector(_) | Form::Record(_));
        if is_present && !is_indirect && field.bytes(old) == field.bytes(new) {
            continue;
        }
        let present =
            is_present.then(|| interop::read_member(thread, object, &field.name)).transpose()?;
        let value = match ty.record().zip(present) {
            Some((inner, present)) if values::is_script_object(thread, present) => {
                write_back(thread, &inner, present, field.place(old), field.place(new))?;
                continue;
            }
            _ if field.bits.is_some() => field.read(thread, new, Value::UNDEFINED)?,
            _ if matches!(ty.form, Form::Opaque) || record.is_union && !is_present => continue,
            _ => field.ty.load(thread, field.place(new))?,
        };
        interop::write_member(thread, object, &field.name, value)?;
    }
    Ok(())
}

impl Pointer {
    /// Code that uses the polyglot API gets the value itself, where other code would get a copy.
    fn takes_live(&self, thread: &Thread, value: Value) -> bool {
        self.is_live
            && !value.is::<Native>()
            && !values::is_null(thread, value)
            && match &self.target.form {
                Form::Void | Form::Opaque => true,
                Form::Record(record) => record.get().is_trivial && value.is_cell(),
                _ => !self.is_reference && values::length(thread, value).is_some(),
            }
    }

    pub(super) fn is_text(&self) -> bool {
        self.target.is_char() && !self.is_reference
    }

    /// Libraries take text as constant bytes of any sign.
    fn takes_text(&self) -> bool {
        let is_of_bytes = matches!(self.target.form, Form::Scalar(Scalar::Int { bytes: 1, .. }));
        self.is_text() || is_of_bytes && self.is_const && !self.is_reference
    }

    /// Whether what a callee changes in a copy, which is made for it, shows in the script's value.
    fn may_copy(&self) -> bool {
        self.is_const || self.is_moving || matches!(self.target.standard, Standard::Instance)
    }

    pub(super) fn scripted(&self, is_given: bool) -> Scripted {
        let target = Scripted::of(&self.target.shared(), is_given);
        match &self.target.form {
            Form::Function(_) => target.or_null(),
            _ if self.is_text() && self.is_const && !is_given => Scripted::Word("string"),
            _ if self.takes_text() && is_given => {
                Scripted::Any(vec![Scripted::Word("string"), self.pointee.scripted(true)])
            }
            Form::Record(record) if is_given && record.get().has_vtable() => {
                Scripted::Word(if self.is_reference { "object" } else { "object | null" })
            }
            _ if self.is_reference && (self.is_const || !is_given) => target,
            Form::Record(_) | Form::Opaque if !is_given => {
                Scripted::Instance(self.target.instances())
            }
            _ if self.is_reference => Scripted::Any(vec![target, self.pointee.scripted(true)]),
            _ => self.pointee.scripted(is_given),
        }
    }

    pub(super) fn cost(&self, thread: &Thread, value: Value) -> Option<Cost> {
        let is_null = values::is_null(thread, value);
        let direct = self.pointee.cost(thread, value).filter(|_| !(is_null && self.is_reference));
        let is_native = value.is::<Native>();
        match &self.target.form {
            _ if self.takes_live(thread, value) => Some(ADAPTED),
            _ if self.takes_text() && values::is_text(value) => Some(if !self.is_text() {
                ADAPTED
            } else if self.is_const {
                0
            } else {
                2
            }),
            Form::Function(_) if values::is_function(thread, value) => Some(0),
            Form::Record(record)
                if values::is_script_object(thread, value) && record.get().has_vtable() =>
            {
                let is_given = |name: &str| {
                    quietly(thread, interop::has_member(thread, value, name)) == Some(true)
                };
                Some(ADAPTED + Cost::from(!record.get().any_virtual(&is_given)))
            }
            Form::Record(_) if !self.may_copy() => direct,
            Form::Record(_)
                if self.is_reference && !matches!(self.target.standard, Standard::Instance) =>
            {
                direct.filter(|_| is_native).or_else(|| self.target.shared().cost(thread, value))
            }
            Form::Record(_) if !is_native && !is_null => {
                direct.or_else(|| self.target.shared().cost(thread, value))
            }
            _ if self.is_reference && !is_native => {
                self.target.shared().cost(thread, value).or(direct)
            }
            _ => direct,
        }
    }

    pub(super) fn convert(&self, scope: &mut Scope, value: Value) -> Outcome<Option<Address>> {
        let (thread, target) = (scope.thread, &self.target);
        let is_native = value.is::<Native>();
        match &target.form {
            _ if self.takes_live(thread, value) => {
                let ty =
                    (!matches!(target.form, Form::Void)).then(|| layouts::number(thread, target));
                let is_kept = !scope.is_watched && scope.may_keep(Subject::Handle);
                handles::lend(scope, value, ty, is_kept).map(Some)
            }
            _ if self.takes_text()
                && let Some(text) = values::text_of(thread, value)? =>
            {
                scope.text(&text, self.is_const).map(Some)
            }
            Form::Function(_)
                if Native::as_kind(value, &target.instances()).is_none()
                    && values::is_function(thread, value) =>
            {
                function_pointer(scope, target, value).map(Some)
            }
            Form::Record(record)
                if values::is_script_object(thread, value) && record.get().has_vtable() =>
            {
                stand_ins::instance(scope, target, value).map(Some)
            }
            Form::Record(_)
                if !self.may_copy() && !is_native && !values::is_null(thread, value) =>
            {
                refuse!(
                    thread,
                    "the callee may change its {}, so give it an instance, and not a value to copy",
                    target.name
                )
            }
            Form::Record(_) if values::is_script_object(thread, value) => {
                self.copy_of(scope, value).map(Some)
            }
            Form::Record(_)
                if self.is_reference
                    && is_native
                    && Native::as_kind(value, &target.instances()).is_none()
                    && target.shared().cost(thread, value).is_some() =>
            {
                self.copy_of(scope, value).map(Some)
            }
            Form::Callable(..)
                if self.is_reference && Native::as_kind(value, &target.instances()).is_some() =>
            {
                Ok(interop::pointer(thread, value).map(Address))
            }
            _ if self.is_reference
                && !is_native
                && target.shared().cost(thread, value).is_some() =>
            {
                self.copy_of(scope, value).map(Some)
            }
            _ if self.is_reference && values::is_null(thread, value) => Ok(None),
            _ => {
                let address = self.pointee.convert(scope, value)?;
                if let Some(native) = value.cast::<Native>().filter(|it| it.is_exclusive())
                    && !self.is_reference
                    && address.is_some()
                    && !native.kind().table.bases.iter().any(|it| it.1 == Step::Pointee)
                    && scope.may_keep(Subject::Ownership)
                {
                    native.hand_over(thread, true);
                }
                Ok(address)
            }
        }
    }

    /// What the callee writes to the copy shows in the script's object or array afterwards.
    fn copy_of(&self, scope: &mut Scope, value: Value) -> Outcome<Address> {
        let (thread, target) = (scope.thread, &self.target);
        if scope.is_lasting {
            let advice = format!("Give one made by `new`, as in new lib.{}(...)", target.name);
            return refuse!(thread, "a pointer to a copy would dangle. {advice}");
        }
        let copy = scope.behind_pointer(|scope| scope.converted(&target.shared(), value))?;
        if target.may_be_zero() && !matches!(target.form, Form::Vector(_) | Form::Callable(..)) {
            scope.note_copy(copy, target.size);
        }
        let (root, before) = (Root::new(thread.heap(), value), scope.temporary(target.size, 8));
        before.copy_from(copy, target.size);
        match &target.form {
            _ if self.is_const || self.is_moving => {}
            Form::Record(record) => {
                let record = record.get();
                scope.finally(move |thread| write_back(thread, &record, root.get(), before, copy))
            }
            Form::Vector(_) if let Some(origin) = temporaries::origin(value) => {
                origin.refuse(thread, "what the call changes")?
            }
            Form::Vector(_) => {
                let ty = target.shared();
                scope.finally(move |thread| {
                    values::replace_elements(thread, root.get(), ty.load(thread, copy)?)
                })
            }
            _ => {}
        }
        Ok(copy)
    }

    pub(super) fn value(&self, thread: &Thread, pointer: Address) -> Outcome {
        match &self.target.form {
            _ if pointer.is_null() || handles::is_handle(pointer) => {
                Ok(self.pointee.value(thread, pointer))
            }
            _ if self.is_text() && self.is_const => values::decode(thread, pointer.terminated()),
            Form::Record(_) if let Some(own) = script_value(thread, pointer) => Ok(own),
            Form::Record(_) | Form::Opaque if self.is_reference && !self.target.is_converted() => {
                Ok(self.pointee.referent(thread, pointer))
            }
            Form::Record(_) | Form::Opaque | Form::Function(_)
                if !self.is_reference || !self.target.is_converted() =>
            {
                Ok(self.pointee.value(thread, pointer))
            }
            _ if self.is_reference => self.target.shared().read(thread, pointer, Value::UNDEFINED),
            _ => Ok(self.pointee.value(thread, pointer)),
        }
    }
}

fn function_pointer(scope: &mut Scope, ty: &Type, function: Value) -> Outcome<Address> {
    let Form::Function(prototype) = &ty.form else { unreachable!("the caller has checked") };
    if let Some(native) = function.cast::<Native>()
        && let [only] = &native.kind().table.calls.candidates[..]
        && only.title == prototype.pointer_name()
    {
        return Ok(native.address);
    }
    let thread = scope.thread;
    function_pointers::lend(scope, function, std::ptr::from_ref(ty).addr(), || {
        let title = prototype.pointer_name();
        match prototype.plan() {
            Ok(plan) => Ok((title, plan)),
            Err(reason) => refuse!(thread, "a script cannot be {title}: {reason}"),
        }
    })
}
