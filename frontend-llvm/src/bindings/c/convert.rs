//! Converts between the values of C and C++ and scripts'.

use perigord_engine::Root;
use perigord_engine::interop::Contents;

use super::records::{Part, Record};
use super::types::{Form, Pointer, Type};
use super::{layouts, lifecycle, stand_ins, standard};
use crate::bindings::model::function_pointers;
use crate::bindings::model::prelude::*;
use crate::bindings::model::stand_ins::script_value;

impl NativeType for Type {
    fn name(&self) -> &str {
        &self.name
    }

    fn size(&self) -> usize {
        self.size
    }

    /// Debug info seldom states it. An alignment divides the size, so this one is enough.
    fn align(&self) -> usize {
        let is_wide = |it: &Part| it.ty.size >= 16 && matches!(it.ty.form, Form::Opaque);
        match self.record() {
            Some(record) if !record.fields.iter().any(is_wide) => 8,
            _ => 1 << self.size.trailing_zeros().min(4),
        }
    }

    fn shape(&self) -> Shape<'_> {
        match &self.form {
            Form::Void => Shape::Void,
            Form::Scalar(scalar) => Shape::Scalar(*scalar),
            Form::String => Shape::Text(self),
            Form::Array(element, 1..) if element.is_char() => Shape::Text(self),
            Form::Array(element, _) | Form::Vector(element) => Shape::List(element.shared(), self),
            Form::Record(_) => Shape::Value(self.instances()),
            Form::Pointer(Pointer { target, is_reference, .. }) => match target.form {
                Form::Function(_) => Shape::FunctionPointer,
                Form::Record(_) | Form::Opaque => {
                    Shape::Pointer { object: Some(target.instances()), may_own: !is_reference }
                }
                _ => Shape::Pointer { object: None, may_own: !is_reference },
            },
            Form::Function(_) | Form::Callable(..) | Form::Opaque => Shape::Special,
        }
    }

    fn may_be_zero(&self) -> bool {
        match &self.form {
            Form::Pointer(pointer) => !pointer.is_reference,
            Form::Record(record) => record.get().is_plain,
            Form::String => false,
            _ => true,
        }
    }

    fn may_be_freed(&self) -> bool {
        matches!(self.form, Form::Record(_))
    }

    fn copy(&self, thread: &Thread, from: Address, to: Address) -> Outcome<()> {
        lifecycle::copy(thread, self, from, to)
    }

    fn relocate(&self, thread: &Thread, from: Address, to: Address) -> Outcome<()> {
        let copied = self.copy(thread, from, to);
        errors::cleaning_up(thread, || self.destroy(thread, from)).and(copied)
    }

    fn destroy(&self, thread: &Thread, at: Address) -> Outcome<()> {
        lifecycle::destroy(thread, self, at)
    }

    fn special_cost(&self, thread: &Thread, value: Value) -> Option<Cost> {
        match &self.form {
            Form::Scalar(_) => self.character(value).map(|_| ADAPTED),
            Form::Pointer(pointer) => pointer.cost(thread, value),
            Form::Array(element, _) => element.shared().cost_of_elements(thread, value),
            Form::Record(record) if values::is_script_object(thread, value) => {
                let is_missing = |it: &&Part| !values::has_member(thread, value, &it.field.name);
                Some(ADAPTED + record.get().fields.iter().filter(is_missing).count() as Cost)
            }
            Form::Callable(..) => {
                (values::is_function(thread, value) || values::is_null(thread, value)).then_some(1)
            }
            _ => None,
        }
    }

    fn store_special(&self, scope: &mut Scope, value: Value, at: Address) -> Outcome<()> {
        let thread = scope.thread;
        match &self.form {
            Form::Scalar(_) if let Some(byte) = self.character(value) => at.write(1, byte.into()),
            Form::Pointer(pointer) if let Some(address) = pointer.convert(scope, value)? => {
                at.set_pointer(address)
            }
            Form::Array(element, _) if let Some(length) = values::length(thread, value) => {
                element.shared().store_list(scope, self, value, length, at)?
            }
            Form::Record(record)
                if values::is_script_object(thread, value)
                    && lifecycle::is_aggregate(&record.get()) =>
            {
                store_members(scope, &record.get(), value, at)?
            }
            Form::Callable(..)
                if let Some((from, _)) = Native::as_kind(value, &self.instances()) =>
            {
                self.copy(thread, from, at)?
            }
            Form::Callable(..) if values::is_null(thread, value) => {}
            Form::Callable(function, invoker) if values::is_function(thread, value) => {
                standard::make_function(thread, function, invoker, value, at)?
            }
            _ => return mismatch(thread, value, self),
        }
        Ok(())
    }

    fn load_special(&self, thread: &Thread, at: Address) -> Outcome {
        match &self.form {
            Form::Pointer(pointer) => pointer.value(thread, at.pointer()),
            Form::Callable(..) if let Some(own) = standard::script_function(thread, at) => Ok(own),
            Form::Callable(..) => self.shared().load_as(thread, self.instances(), at),
            _ => refuse!(thread, "scripts have no form of {}", self.name),
        }
    }

    fn view(&self, thread: &Thread, at: Address, owner: Value) -> Option<Value> {
        let length = match self.form {
            Form::Record(_) | Form::Array(_, 0) => None,
            Form::Array(ref element, length) if !element.is_char() => Some(length),
            _ => return None,
        };
        Some(Native::part(thread, self.instances(), at, length, owner))
    }
}

/// A `std::string`, or an array of `char`.
impl Text for Type {
    fn store_text(&self, thread: &Thread, text: &str, at: Address) -> Outcome<()> {
        if let Form::Array(..) = self.form {
            values::check_terminable(thread, text)?;
            self.reserve(thread, text.len() + 1, at)?.write_bytes(text.as_bytes());
        } else {
            standard::make_string(text.as_bytes(), at);
        }
        Ok(())
    }

    fn load_text(&self, thread: &Thread, at: Address) -> Outcome {
        let bytes = match self.form {
            Form::Array(_, length) => at.bytes(length).split(|&byte| byte == 0).next(),
            _ => Some(standard::string_bytes(at)),
        };
        values::decode(thread, bytes.unwrap_or_default())
    }
}

/// An array, or a `std::vector`: pointers to its first element, to its end, and to the end of its room.
impl Sequence for Type {
    fn reserve(&self, thread: &Thread, length: usize, at: Address) -> Outcome<Address> {
        match &self.form {
            Form::Vector(element) => {
                let first = Address::allocate(length * element.size, 16);
                at.set_pointer(first);
                [8, 16]
                    .into_iter()
                    .for_each(|end| (at + end).set_pointer(first + length * element.size));
                Ok(first)
            }
            _ if length > self.elements(at).1 => {
                refuse!(thread, "{length} elements do not fit in {}", self.name)
            }
            _ => Ok(at),
        }
    }

    fn discard(&self, _: &Thread, at: Address) -> Outcome<()> {
        if let Form::Vector(_) = self.form {
            at.pointer().free();
        }
        Ok(())
    }

    fn elements(&self, at: Address) -> (Address, usize) {
        match &self.form {
            Form::Vector(element) => {
                (at.pointer(), ((at + 8).word() - at.word()) / element.size.max(1))
            }
            Form::Array(_, length) => (at, *length),
            _ => unreachable!("only these are lists"),
        }
    }
}

impl Type {
    /// A string of one ASCII character serves as a `char`.
    fn character(&self, value: Value) -> Option<u8> {
        let text = self.is_char().then(|| values::rough_text(value))??;
        if let &[byte] = text.as_bytes() { Some(byte) } else { None }
    }
}

/// Fields that the object lacks stay zero, as in C's initialisers.
pub(super) fn store_members(
    scope: &mut Scope,
    record: &Record,
    object: Value,
    at: Address,
) -> Outcome<()> {
    const REASON: &str = "it may have a default, which debug info does not give";
    let thread = scope.thread;
    if let Contents::Entries(_) | Contents::Items(_) = interop::contents(thread, object)? {
        let found = values::describe(thread, object);
        return refuse!(thread, "expected an object with fields, but got {found}");
    }
    store_fields(scope, record.named.iter().map(|it| &it.field), at, |_, Field { name, .. }| {
        match interop::has_member(thread, object, name)? {
            true => interop::read_member(thread, object, name).map(Some),
            false if record.is_trivial => Ok(None),
            false => refuse!(thread, "`{name}` of {} needs a value: {REASON}", record.path),
        }
    })
}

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

    fn is_text(&self) -> bool {
        self.target.is_char() && !self.is_reference
    }

    fn cost(&self, thread: &Thread, value: Value) -> Option<Cost> {
        let is_null = values::is_null(thread, value);
        let direct = self.pointee.cost(thread, value).filter(|_| !(is_null && self.is_reference));
        let is_native = value.is::<Native>();
        match &self.target.form {
            _ if self.takes_live(thread, value) => Some(ADAPTED),
            _ if self.is_text() && values::is_text(value) => {
                Some(if self.is_const { 0 } else { 2 })
            }
            Form::Function(_) if values::is_function(thread, value) => Some(0),
            Form::Record(_) if !is_native && !is_null => {
                direct.or_else(|| self.target.shared().cost(thread, value))
            }
            _ if self.is_reference && !is_native => {
                self.target.shared().cost(thread, value).or(direct)
            }
            _ => direct,
        }
    }

    fn convert(&self, scope: &mut Scope, value: Value) -> Outcome<Option<Address>> {
        let (thread, target) = (scope.thread, &self.target);
        let is_native = value.is::<Native>();
        match &target.form {
            _ if self.takes_live(thread, value) => {
                let ty =
                    (!matches!(target.form, Form::Void)).then(|| layouts::number(thread, target));
                let is_kept = !scope.is_watched && scope.may_keep(Subject::Handle);
                handles::lend(scope, value, ty, is_kept).map(Some)
            }
            _ if self.is_text()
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
            Form::Record(_) if values::is_script_object(thread, value) => {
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
            _ if self.is_const => {}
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

    fn value(&self, thread: &Thread, pointer: Address) -> Outcome {
        match &self.target.form {
            _ if pointer.is_null() || handles::is_handle(pointer) => {
                Ok(self.pointee.value(thread, pointer))
            }
            _ if self.is_text() && self.is_const => values::decode(thread, pointer.terminated()),
            Form::Record(_) if let Some(own) = script_value(thread, pointer) => Ok(own),
            Form::Record(_) | Form::Opaque | Form::Function(_) => {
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
