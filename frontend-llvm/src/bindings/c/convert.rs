//! Converts between the values of C and C++ and scripts'.

use perigord_engine::interop::{self, Contents};
use perigord_engine::{Root, Thread, Value};

use super::members::instances;
use super::records::Record;
use super::types::{Form, Pointer, Type};
use crate::bindings::cxx::{lifecycle, scripted, standard};
use crate::bindings::model::escapes::Subject;
use crate::bindings::model::{
    Address, Cost, Duty, Native, NativeType, Outcome, Scope, Simple, Step,
};
use crate::bindings::model::{
    calls, function_pointers, handles, load_and_destroy, mismatch, type_error, values,
};

/// The cost of making a record out of a script's object.
const ADAPTED: Cost = 20;

impl NativeType for Type {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn size(&self) -> usize {
        self.size
    }

    /// Debug info seldom states it. An alignment divides the size, so this one is enough.
    fn align(&self) -> usize {
        match &self.form {
            Form::Record(record)
                if record
                    .fields
                    .iter()
                    .all(|it| it.ty.size < 16 || !matches!(it.ty.form, Form::Opaque)) =>
            {
                8
            }
            _ => 1 << self.size.trailing_zeros().min(4),
        }
    }

    fn simple(&'static self) -> Option<Simple> {
        match &self.form {
            Form::Void => Some(Simple::Void),
            Form::Scalar(scalar) => Some(Simple::Scalar(*scalar)),
            Form::Pointer(pointer)
                if matches!(pointer.target.form, Form::Record(_) | Form::Opaque) =>
            {
                Some(Simple::Object(instances(pointer.target)))
            }
            _ => None,
        }
    }

    fn is_pointer(&self) -> bool {
        matches!(self.form, Form::Pointer(_))
    }

    fn is_function_pointer(&self) -> bool {
        matches!(&self.form, Form::Pointer(it) if matches!(it.target.form, Form::Function(_)))
    }

    fn may_be_zero(&'static self) -> bool {
        match &self.form {
            Form::Pointer(pointer) => !pointer.is_reference,
            Form::Record(record) => record.is_plain,
            Form::String => false,
            _ => true,
        }
    }

    fn cost(&'static self, thread: &Thread, value: Value) -> Option<Cost> {
        match &self.form {
            Form::Scalar(scalar) => {
                scalar.cost(value).or_else(|| self.character(value).map(|_| ADAPTED))
            }
            Form::Pointer(pointer) => pointer.cost(thread, value),
            Form::Array(element, _) if element.is_char() && values::is_text(value) => Some(0),
            Form::Array(element, _) | Form::Vector(element) => {
                values::cost_of_elements(thread, value, *element)
            }
            Form::Record(_)
                if let Some((_, distance)) = Native::as_kind(value, instances(self)) =>
            {
                Some(distance as Cost)
            }
            Form::Record(record) if values::is_script_object(thread, value) => {
                let missing =
                    record.fields.iter().filter(|it| !values::has_member(thread, value, &it.name));
                Some(ADAPTED + missing.count() as Cost)
            }
            Form::String => values::is_text(value).then_some(1),
            Form::Callable(_) => {
                (values::is_function(thread, value) || values::is_null(thread, value)).then_some(1)
            }
            _ => None,
        }
    }

    fn store(&'static self, scope: &mut Scope, value: Value, at: Address) -> Outcome<()> {
        let thread = scope.thread;
        let wrong = || mismatch(thread, value, self);
        match &self.form {
            Form::Void => Ok(()),
            Form::Scalar(scalar) => {
                scalar.store(thread, self.character(value).unwrap_or(value), at, self)
            }
            Form::Pointer(pointer) => {
                at.set_pointer(pointer.convert(scope, value)?.ok_or_else(wrong)?);
                Ok(())
            }
            Form::Array(element, length) => self.store_array(scope, element, *length, value, at),
            Form::Record(_) | Form::Callable(_)
                if let Some((from, _)) = Native::as_kind(value, instances(self)) =>
            {
                lifecycle::copy(thread, self, from, at)
            }
            Form::Record(record)
                if values::is_script_object(thread, value) && lifecycle::is_aggregate(record) =>
            {
                store_members(scope, record, value, at)
            }
            Form::String => values::text_of(value)
                .map(|text| standard::make_string(text.as_bytes(), at))
                .ok_or_else(wrong),
            Form::Vector(element) => {
                let length = values::length(thread, value).ok_or_else(wrong)?;
                let item = |index| interop::read_element(thread, value, index as u64);
                standard::make_vector(thread, element, length, at, |index, at| {
                    scope.behind_pointer(|scope| element.store(scope, item(index)?, at))
                })
            }
            Form::Callable(_) if values::is_null(thread, value) => Ok(()),
            Form::Callable(function) if values::is_function(thread, value) => {
                standard::make_function(thread, function, value, at)
            }
            _ => Err(wrong()),
        }
    }

    fn load(&'static self, thread: &Thread, at: Address) -> Outcome<Value> {
        let list = |element: &'static Type, first: Address, length| {
            let list = values::ListHandle::new(thread, &[], &[]);
            for index in 0..length {
                list.push(element.load(thread, first + index * element.size)?);
            }
            Ok(list.value())
        };
        match &self.form {
            Form::Void => Ok(Value::UNDEFINED),
            Form::Scalar(scalar) => Ok(scalar.load(thread, at)),
            Form::Pointer(pointer) => pointer.value(thread, at.pointer()),
            Form::Array(element, length) if element.is_char() && *length > 0 => {
                let text = at.bytes(*length).split(|&byte| byte == 0).next().unwrap_or_default();
                Ok(values::text(thread, &String::from_utf8_lossy(text)))
            }
            Form::Array(element, length) => list(element, at, *length),
            Form::String => {
                Ok(values::text(thread, &String::from_utf8_lossy(standard::string_bytes(at))))
            }
            Form::Vector(element) => {
                list(element, at.pointer(), standard::vector_length(element, at))
            }
            Form::Callable(_) if let Some(own) = standard::script_function(thread, at) => Ok(own),
            Form::Record(_) | Form::Callable(_) => {
                let copy = Address::allocate(self.size.next_multiple_of(8), 64);
                lifecycle::copy(thread, self, at, copy).inspect_err(|_| copy.free())?;
                self.take(thread, copy)
            }
            Form::Function(_) | Form::Opaque => {
                Err(type_error(thread, format!("scripts have no form of {}", self.name)))
            }
        }
    }

    fn view(&'static self, thread: &Thread, at: Address, owner: Value) -> Outcome<Value> {
        match &self.form {
            Form::Record(_) => Ok(Native::part(thread, instances(self), at, None, owner)),
            Form::Array(element, length) if !element.is_char() || *length == 0 => Ok(Native::part(
                thread,
                instances(self),
                at,
                Some(*length).filter(|&it| it > 0),
                owner,
            )),
            _ => self.load(thread, at),
        }
    }

    fn destroy(&'static self, thread: &Thread, at: Address) -> Outcome<()> {
        lifecycle::destroy(thread, self, at)
    }

    fn take(&'static self, thread: &Thread, at: Address) -> Outcome<Value> {
        match &self.form {
            Form::Callable(_) if standard::script_function(thread, at).is_some() => {
                load_and_destroy(self, thread, at)
            }
            Form::Record(_) | Form::Callable(_) => {
                Native::owned(thread, instances(self), at, Duty::Destroy(self))
            }
            _ => load_and_destroy(self, thread, at),
        }
    }

    fn assign(&'static self, thread: &Thread, value: Value, at: Address) -> Outcome<()> {
        // The new value is whole before the old is touched, and may hold pointers into itself.
        Scope::lasting(thread, |scope| {
            let new = scope.converted(self, value)?;
            self.destroy(thread, at)?;
            at.zero(self.size);
            lifecycle::copy(thread, self, new, at)
        })
    }
}

impl Type {
    /// A string of one ASCII character serves as a `char`.
    fn character(&self, value: Value) -> Option<Value> {
        let text = self.is_char().then(|| values::text_of(value))??;
        if let &[byte] = text.as_bytes() { Some(Value::int(byte.into())) } else { None }
    }

    fn store_array(
        &'static self,
        scope: &mut Scope,
        element: &'static Type,
        room: usize,
        value: Value,
        at: Address,
    ) -> Outcome<()> {
        let thread = scope.thread;
        let text = values::text_of(value).filter(|_| element.is_char());
        let length =
            text.as_ref().map(|text| text.len() + 1).or_else(|| values::length(thread, value));
        let length = length.ok_or_else(|| mismatch(thread, value, self))?;
        if length > room {
            return Err(type_error(
                thread,
                format!("{length} elements do not fit in {}", self.name),
            ));
        } else if let Some(text) = text {
            values::check_terminable(thread, &text)?;
            at.write_bytes(text.as_bytes());
            return Ok(());
        }
        (0..length).try_for_each(|index| {
            element.store(
                scope,
                interop::read_element(thread, value, index as u64)?,
                at + index * element.size,
            )
        })
    }
}

/// Each named field, with those of bases and of unnamed members, and the offset of its record.
pub(crate) fn named_fields(
    record: &'static Record,
    offset: usize,
) -> Vec<(&'static super::records::Member, usize)> {
    let mut fields = Vec::new();
    for base in &record.bases {
        if let (Step::Offset(at), Some(base)) = (base.step, base.ty.record()) {
            fields.extend(named_fields(base, offset + at));
        }
    }
    for member in &record.fields {
        match member.ty.record().filter(|_| member.name.is_empty()) {
            Some(unnamed) => fields.extend(named_fields(unnamed, offset + member.field.offset)),
            None => fields.push((member, offset)),
        }
    }
    fields
}

/// Fields that the object lacks stay zero, as in C's initialisers.
pub(crate) fn store_members(
    scope: &mut Scope,
    record: &'static Record,
    object: Value,
    at: Address,
) -> Outcome<()> {
    let thread = scope.thread;
    if let Contents::Entries(_) | Contents::Items(_) = interop::contents(thread, object)? {
        let found = values::describe(thread, object);
        return Err(type_error(thread, format!("expected an object with fields, but got {found}")));
    }
    lifecycle::check_defaults(thread, record, |name| values::has_member(thread, object, name))?;
    for (member, offset) in named_fields(record, 0) {
        if !interop::has_member(thread, object, &member.name)? {
            continue;
        }
        let value = interop::read_member(thread, object, &member.name)?;
        let stored = match member.field.bits {
            Some(_) => member.field.write(thread, at + offset, value),
            None => member.ty.store(scope, value, member.field.place(at + offset)),
        };
        stored.map_err(|unwind| calls::explained(thread, unwind, &format!("`{}`", member.name)))?;
    }
    Ok(())
}

/// Gives an object the fields that differ between two copies of its record.
fn write_back(
    thread: &Thread,
    record: &'static Record,
    object: Value,
    old: Address,
    new: Address,
) -> Outcome<()> {
    for (member, offset) in named_fields(record, 0) {
        let (before, after) = (member.field.place(old + offset), member.field.place(new + offset));
        let length =
            member.field.bits.map_or(member.ty.size, |(first, width)| (first + width).div_ceil(8));
        let is_present = interop::has_member(thread, object, &member.name)?;
        let is_indirect =
            matches!(member.ty.form, Form::String | Form::Vector(_) | Form::Record(_));
        if is_present && !is_indirect && before.bytes(length) == after.bytes(length) {
            continue;
        }
        let present = if is_present {
            interop::read_member(thread, object, &member.name)?
        } else {
            Value::NULL
        };
        let value = match (member.ty.record(), member.field.bits) {
            (Some(inner), _) if values::is_script_object(thread, present) => {
                write_back(thread, inner, present, before, after)?;
                continue;
            }
            (_, Some(_)) => member.field.read(thread, new + offset, Value::UNDEFINED)?,
            _ if matches!(member.ty.form, Form::Opaque) || record.is_union && !is_present => {
                continue;
            }
            _ => member.ty.load(thread, after)?,
        };
        interop::write_member(thread, object, &member.name, value)?;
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
                Form::Record(record) => record.is_trivial && value.is_cell(),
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
                direct.or_else(|| self.target.cost(thread, value))
            }
            _ if self.is_reference && !is_native => self.target.cost(thread, value).or(direct),
            _ => direct,
        }
    }

    fn convert(&'static self, scope: &mut Scope, value: Value) -> Outcome<Option<Address>> {
        let (thread, target) = (scope.thread, self.target);
        let is_native = value.is::<Native>();
        match &target.form {
            _ if self.takes_live(thread, value) => {
                let ty = Some(target).filter(|it| !matches!(it.form, Form::Void));
                let is_kept = !scope.is_watched && scope.may_keep(Subject::Handle);
                handles::lend(scope, value, ty, is_kept).map(Some)
            }
            _ if self.is_text()
                && let Some(text) = values::text_of(value) =>
            {
                scope.text(&text, self.is_const).map(Some)
            }
            Form::Function(_)
                if Native::as_kind(value, instances(target)).is_none()
                    && values::is_function(thread, value) =>
            {
                function_pointer(scope, target, value).map(Some)
            }
            Form::Record(record)
                if values::is_script_object(thread, value) && record.has_vtable() =>
            {
                scripted::instance(scope, target, value).map(Some)
            }
            Form::Record(_) if values::is_script_object(thread, value) => {
                self.copy_of(scope, value).map(Some)
            }
            Form::Callable(_)
                if self.is_reference && Native::as_kind(value, instances(target)).is_some() =>
            {
                Ok(interop::pointer(thread, value).map(Address))
            }
            _ if self.is_reference && !is_native && target.cost(thread, value).is_some() => {
                self.copy_of(scope, value).map(Some)
            }
            _ if self.is_reference && values::is_null(thread, value) => Ok(None),
            _ => self.pointee.convert(scope, value),
        }
    }

    /// What the callee writes to the copy shows in the script's object or array afterwards.
    fn copy_of(&'static self, scope: &mut Scope, value: Value) -> Outcome<Address> {
        let (thread, target) = (scope.thread, self.target);
        if scope.is_lasting {
            let advice = format!("Give one made by `new`, as in new lib.{}(...)", target.name);
            return Err(type_error(thread, format!("a pointer to a copy would dangle. {advice}")));
        }
        let copy = scope.behind_pointer(|scope| scope.converted(target, value))?;
        if target.may_be_zero() && !matches!(target.form, Form::Vector(_) | Form::Callable(_)) {
            scope.note_copy(copy, target.size);
        }
        let (root, before) = (Root::new(thread.heap(), value), scope.temporary(target.size, 8));
        before.copy_from(copy, target.size);
        match &target.form {
            _ if self.is_const => {}
            Form::Record(record) => {
                scope.finally(move |thread| write_back(thread, record, root.get(), before, copy))
            }
            Form::Vector(_) => scope.finally(move |thread| {
                values::replace_elements(thread, root.get(), target.load(thread, copy)?)
            }),
            _ => {}
        }
        Ok(copy)
    }

    fn value(&self, thread: &Thread, pointer: Address) -> Outcome<Value> {
        match &self.target.form {
            _ if pointer.is_null() || handles::is_handle(pointer) => {
                Ok(self.pointee.value(thread, pointer))
            }
            _ if self.is_text() && self.is_const => Ok(values::text(thread, &pointer.text())),
            Form::Record(_) if let Some(own) = scripted::script_value(thread, pointer) => Ok(own),
            Form::Record(_) | Form::Opaque | Form::Function(_) => {
                Ok(self.pointee.value(thread, pointer))
            }
            _ if self.is_reference => self.target.view(thread, pointer, Value::UNDEFINED),
            _ => Ok(self.pointee.value(thread, pointer)),
        }
    }
}

fn function_pointer(scope: &mut Scope, ty: &'static Type, function: Value) -> Outcome<Address> {
    let Form::Function(prototype) = &ty.form else { unreachable!("the caller has checked") };
    if let Some(native) = function.cast::<Native>()
        && let [only] = native.kind().table.calls.candidates[..]
        && only.title == prototype.pointer_name()
    {
        return Ok(native.address);
    }
    let thread = scope.thread;
    function_pointers::lend(scope, function, std::ptr::from_ref(ty).addr(), || {
        let title = prototype.pointer_name();
        let plan = prototype.plan().map_err(|reason| {
            type_error(thread, format!("a script cannot be {title}: {reason}"))
        })?;
        Ok((title, plan))
    })
}
