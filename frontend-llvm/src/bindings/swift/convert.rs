//! Converts between Swift's values and scripts'.

use perigord_engine::{Thread, Value, interop};

use super::metadata::{Existential, Metadata};
use super::support::{self, array_count, array_elements, release, retain};
use super::types::{Case, Field, Form, Type};
use super::{members, scripted};
use crate::bindings::model::values::{self, ListHandle};
use crate::bindings::model::{Address, Cost, Duty, Native, NativeType, Outcome, Scope, Simple};
use crate::bindings::model::{calls, mismatch, type_error};

/// The cost of making a Swift value out of something of another nature.
const ADAPTED: Cost = 20;

impl NativeType for Type {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn size(&self) -> usize {
        self.size
    }

    fn stride(&self) -> usize {
        Type::stride(self)
    }

    fn align(&self) -> usize {
        self.align
    }

    fn simple(&'static self) -> Option<Simple> {
        match &*self.form {
            Form::Scalar(scalar) => Some(Simple::Scalar(*scalar)),
            Form::Tuple(elements) if elements.is_empty() => Some(Simple::Void),
            Form::Class => Some(Simple::Object(members::instances(self))),
            _ => None,
        }
    }

    fn may_be_zero(&'static self) -> bool {
        match &*self.form {
            Form::Scalar(_) => true,
            Form::Tuple(fields) | Form::Struct(fields) => {
                fields.iter().all(|it| it.ty.may_be_zero())
            }
            Form::Enum(_) => self.size > 0 && self.metadata.is_some_and(Metadata::is_plain_data),
            _ => false,
        }
    }

    fn cost(&'static self, thread: &Thread, value: Value) -> Option<Cost> {
        if let Some((_, distance)) = self.held(value) {
            return Some(distance as Cost);
        }
        let is_object = || values::is_script_object(thread, value);
        match &*self.form {
            Form::Scalar(scalar) => scalar.cost(value),
            Form::String => values::is_text(value).then_some(0),
            Form::Class => is_object().then_some(2 * ADAPTED),
            Form::Closure(_) => values::is_function(thread, value).then_some(0),
            Form::Pointer(_) if values::is_null(thread, value) => None,
            Form::Pointer(pointee) => pointee.cost(thread, value),
            Form::Array(element) => values::cost_of_elements(thread, value, *element),
            Form::Optional(_) if values::is_null(thread, value) => Some(0),
            Form::Optional(wrapped) => wrapped.cost(thread, value).map(|cost| cost + 1),
            Form::Tuple(fields) if values::length(thread, value).is_some() => {
                (values::length(thread, value) == Some(fields.len())).then_some(ADAPTED)
            }
            Form::Tuple(fields) | Form::Struct(fields) => {
                let has = |field: &Field| values::has_member(thread, value, &field.name);
                (is_object() && fields.iter().all(has)).then_some(ADAPTED)
            }
            Form::Enum(cases) => match values::text_of(value) {
                Some(name) => cases.iter().any(|case| case.name == name).then_some(ADAPTED),
                None => values::has_member(thread, value, "case").then_some(ADAPTED),
            },
            Form::Existential(_) => Some(3 * ADAPTED),
            Form::Opaque => None,
        }
    }

    fn store(&'static self, scope: &mut Scope, value: Value, at: Address) -> Outcome<()> {
        let thread = scope.thread;
        let wrong = || mismatch(thread, value, self);
        match (&*self.form, self.held(value)) {
            (Form::Class, Some((object, _))) => {
                retain(thread, object).map(|()| at.set_pointer(object))
            }
            (_, Some((held, _))) => self.copy(thread, held, at),
            (Form::Scalar(scalar), _) => scalar.store(thread, value, at, self),
            (Form::String, _) => {
                let words =
                    support::make_string(thread, &values::text_of(value).ok_or_else(wrong)?)?;
                at.set_pointer(words[0]);
                (at + 8).set_pointer(words[1]);
                Ok(())
            }
            (Form::Class, _) if values::is_script_object(thread, value) => {
                scripted::subclass_instance(thread, self, value)
                    .map(|object| at.set_pointer(object))
            }
            (Form::Closure(closure), _) if values::is_function(thread, value) => {
                scripted::closure(thread, self, closure, value, at)
            }
            (Form::Pointer(pointee), _) if !values::is_null(thread, value) => {
                at.set_pointer(pointee.convert(scope, value)?.ok_or_else(wrong)?);
                Ok(())
            }
            (Form::Array(element), _) => {
                let length = values::length(thread, value).ok_or_else(wrong)?;
                store_array(scope, element, value, length).map(|storage| at.set_pointer(storage))
            }
            (Form::Optional(wrapped), _) => {
                let is_nil = values::is_null(thread, value);
                if !is_nil {
                    wrapped.store(scope, value, at)?;
                }
                self.metadata.map_or(Ok(()), |metadata| metadata.inject(thread, at, is_nil.into()))
            }
            (Form::Tuple(fields), _) if fields.is_empty() => Ok(()),
            (Form::Tuple(fields), _) if values::length(thread, value) == Some(fields.len()) => {
                store_fields(scope, fields, at, |index| {
                    interop::read_element(thread, value, index as u64)
                })
            }
            // A native library's struct has invariants that only its own code keeps.
            (form @ (Form::Tuple(fields) | Form::Struct(fields)), _)
                if values::is_script_object(thread, value)
                    && (matches!(form, Form::Tuple(_)) || self.home().is_some()) =>
            {
                store_members(scope, fields, value, at)
            }
            (Form::Enum(cases), _) => self.store_case(scope, cases, value, at),
            (Form::Existential(existential), _) => {
                self.store_existential(scope, existential, value, at)
            }
            _ => Err(wrong()),
        }
    }

    fn load(&'static self, thread: &Thread, at: Address) -> Outcome<Value> {
        match &*self.form {
            Form::Scalar(scalar) => Ok(scalar.load(thread, at)),
            Form::String => {
                let text = support::read_string(thread, [at.pointer(), (at + 8).pointer()])?;
                Ok(values::text(thread, &text))
            }
            Form::Class => load_object(thread, at.pointer()),
            Form::Closure(closure) if !closure.escapes => Err(type_error(
                thread,
                format!("a script cannot hold {}, which does not escape", self.name),
            )),
            Form::Closure(_)
                if let Some(own) = scripted::script_value(thread, (at + 8).pointer()) =>
            {
                Ok(own)
            }
            Form::Pointer(pointee) => Ok(pointee.value(thread, at.pointer())),
            Form::Array(element) => {
                let (list, storage) = (ListHandle::new(thread, &[], &[]), at.pointer());
                for index in 0..array_count(storage).word() {
                    let at = array_elements(storage, element.align) + index * element.stride();
                    list.push(element.load(thread, at)?);
                }
                Ok(list.value())
            }
            Form::Optional(wrapped) => {
                let tag = self.metadata.map(|metadata| metadata.tag(thread, at)).transpose()?;
                let is_nil = tag.map_or_else(|| at.pointer().is_null(), |tag| tag == 1);
                if is_nil { Ok(Value::NULL) } else { wrapped.load(thread, at) }
            }
            Form::Tuple(fields) if fields.is_empty() => Ok(Value::UNDEFINED),
            Form::Tuple(fields) => {
                let labels: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
                let list = ListHandle::new(thread, &[], &labels);
                for field in fields {
                    list.push(field.ty.load(thread, at + field.offset)?);
                }
                Ok(list.value())
            }
            Form::Existential(existential) => load_existential(thread, existential, at),
            Form::Closure(_) | Form::Struct(_) | Form::Enum(_) | Form::Opaque => {
                let copy = Address::allocate(self.size.next_multiple_of(8), self.align);
                self.copy(thread, at, copy).inspect_err(|_| copy.free())?;
                Native::owned(thread, members::instances(self), copy, Duty::Destroy(self))
            }
        }
    }

    fn destroy(&'static self, thread: &Thread, at: Address) -> Outcome<()> {
        match (&*self.form, self.metadata) {
            (Form::Class, _) => release(thread, at.pointer()),
            (_, Some(metadata)) => metadata.destroy(thread, at),
            (Form::Closure(_), None) => release(thread, (at + 8).pointer()),
            (Form::Optional(wrapped), None) if !at.pointer().is_null() => {
                wrapped.destroy(thread, at)
            }
            _ => Ok(()),
        }
    }

    fn take(&'static self, thread: &Thread, at: Address) -> Outcome<Value> {
        match &*self.form {
            Form::Struct(_) | Form::Enum(_) | Form::Opaque => {
                Native::owned(thread, members::instances(self), at, Duty::Destroy(self))
            }
            _ => crate::bindings::model::load_and_destroy(self, thread, at),
        }
    }

    fn assign(&'static self, thread: &Thread, value: Value, at: Address) -> Outcome<()> {
        Scope::lasting(thread, |scope| {
            let new = scope.temporary(self.size, self.align);
            self.store(scope, value, new)?;
            self.destroy(thread, at)?;
            match self.metadata.filter(|metadata| !metadata.can_move()) {
                Some(metadata) => metadata.relocate(thread, new, at),
                None => {
                    at.copy_from(new, self.size);
                    Ok(())
                }
            }
        })
    }
}

impl Type {
    /// The address that a script's value holds, if it is of this type or a subclass.
    fn held(&'static self, value: Value) -> Option<(Address, usize)> {
        // Each mention of a function type is a type of its own.
        if let Form::Closure(wanted) = &*self.form {
            let Form::Closure(given) = &*members::type_of(value)?.form else { return None };
            return (given.identity == wanted.identity)
                .then_some((value.cast::<Native>()?.address, 0));
        }
        let is_held =
            matches!(*self.form, Form::Class | Form::Struct(_) | Form::Enum(_) | Form::Opaque);
        (is_held && value.cast::<Native>().is_some())
            .then(|| Native::as_kind(value, members::instances(self)))?
    }

    fn copy(&self, thread: &Thread, from: Address, to: Address) -> Outcome<()> {
        match self.metadata {
            Some(metadata) => metadata.copy(thread, from, to),
            // Of the types that scripts hold, only closures lack metadata.
            None => retain(thread, (from + 8).pointer()).map(|()| to.copy_from(from, self.size)),
        }
    }

    /// From a case's name, or from `{case, value}`.
    fn store_case(
        &'static self,
        scope: &mut Scope,
        cases: &[Case],
        value: Value,
        at: Address,
    ) -> Outcome<()> {
        let thread = scope.thread;
        let member = |name| match values::has_member(thread, value, name) {
            true => interop::read_member(thread, value, name),
            false => Ok(Value::UNDEFINED),
        };
        let name = if values::is_text(value) { value } else { member("case")? };
        let name = values::text_of(name).ok_or_else(|| mismatch(thread, value, self))?;
        let Some(tag) = cases.iter().position(|case| case.name == name) else {
            let names = cases.iter().map(|case| case.name.as_str()).collect::<Vec<_>>().join(", ");
            return Err(type_error(
                thread,
                format!("{} has no case `{name}`. It has {names}", self.name),
            ));
        };
        self.make_case(scope, &cases[tag], tag, member("value")?, at)
    }

    pub fn make_case(
        &self,
        scope: &mut Scope,
        case: &Case,
        tag: usize,
        payload: Value,
        at: Address,
    ) -> Outcome<()> {
        let thread = scope.thread;
        match (case.payload, case.payload.and_then(|ty| ty.metadata)) {
            (Some(ty), Some(metadata)) if case.is_indirect => {
                let made = scope.converted(ty.lone_element(), payload)?;
                let [boxed, contents] = support::run(thread, "swift_allocBox", &[metadata.0.0])?;
                metadata.copy(thread, made, contents)?;
                at.set_pointer(boxed);
            }
            (Some(ty), _) => ty.lone_element().store(scope, payload, at)?,
            (None, _) => {}
        }
        self.metadata.expect("an enum has metadata").inject(thread, at, tag)
    }

    /// A payload such as `(radius: Double)` is a tuple of one element, which scripts take as that.
    fn lone_element(&'static self) -> &'static Type {
        match &*self.form {
            Form::Tuple(elements) if elements.len() == 1 => elements[0].ty,
            _ => self,
        }
    }

    /// An enum's payload, or undefined.
    pub fn load_payload(&self, thread: &Thread, cases: &[Case], at: Address) -> Outcome<Value> {
        let metadata = self.metadata.expect("an enum has metadata");
        let case = &cases[metadata.tag(thread, at)?];
        let Some(ty) = case.payload else { return Ok(Value::UNDEFINED) };
        Scope::run(thread, |scope| {
            // Projecting spoils the tag, so it is done on the bits, which own nothing.
            let bits = scope.temporary(self.size, self.align);
            bits.copy_from(at, self.size);
            metadata.project(thread, bits)?;
            let offset = 16usize.next_multiple_of(ty.align);
            ty.lone_element()
                .load(thread, if case.is_indirect { bits.pointer() + offset } else { bits })
        })
    }

    fn store_existential(
        &'static self,
        scope: &mut Scope,
        existential: &Existential,
        value: Value,
        at: Address,
    ) -> Outcome<()> {
        let thread = scope.thread;
        let standard = |mangled| Type::standard(thread, mangled);
        let concrete = match members::type_of(value) {
            Some(ty) => ty,
            None if value.as_bool().is_some() => standard("Sb")?,
            None if interop::as_i64(value).is_some() => standard("Si")?,
            None if value.as_number().is_some() || value.is::<interop::Double>() => standard("Sd")?,
            None if values::is_text(value) => standard("SS")?,
            None if values::length(thread, value).is_some() => standard("SayypG")?,
            None if value.is_cell() && !existential.is_error && !existential.has_superclass => {
                return scripted::conforming_instance(thread, existential, value, at);
            }
            None => return Err(mismatch(thread, value, self)),
        };
        let (Some(from), Some(to)) = (concrete.metadata, self.metadata) else {
            return Err(mismatch(thread, value, self));
        };
        let source = scope.converted(concrete, value)?;
        let [succeeded] =
            support::run(thread, "swift_dynamicCast", &[at.0, source.0, from.0.0, to.0.0, 0])?;
        if succeeded.0 & 1 != 0 { Ok(()) } else { Err(mismatch(thread, value, self)) }
    }
}

fn load_object(thread: &Thread, object: Address) -> Outcome<Value> {
    if let Some(own) = scripted::script_value(thread, object) {
        return Ok(own);
    }
    let class = Type::of(thread, Metadata::of_object(object))?;
    retain(thread, object)?;
    Native::owned(thread, members::instances(class), object, Duty::Release(release))
}

/// Scripts get the value inside, as its own type.
fn load_existential(thread: &Thread, existential: &Existential, at: Address) -> Outcome<Value> {
    let (metadata, value) = if existential.is_error {
        support::error_value(thread, at.pointer())?
    } else if existential.is_class {
        return load_object(thread, at.pointer());
    } else {
        let metadata = Metadata((at + 24).pointer());
        let in_box = || at.pointer() + 16usize.next_multiple_of(metadata.layout().1);
        (metadata, if metadata.is_inline() { at } else { in_box() })
    };
    Type::of(thread, metadata)?.load(thread, value)
}

pub(super) fn store_members(
    scope: &mut Scope,
    fields: &[Field],
    object: Value,
    at: Address,
) -> Outcome<()> {
    let thread = scope.thread;
    store_fields(scope, fields, at, |index| {
        values::required_member(thread, object, &fields[index].name)
    })
}

fn store_fields(
    scope: &mut Scope,
    fields: &[Field],
    at: Address,
    value_of: impl Fn(usize) -> Outcome<Value>,
) -> Outcome<()> {
    let thread = scope.thread;
    for (index, field) in fields.iter().enumerate() {
        if let Err(unwind) =
            value_of(index).and_then(|value| field.ty.store(scope, value, at + field.offset))
        {
            for made in &fields[..index] {
                calls::cleaning_up(thread, || made.ty.destroy(thread, at + made.offset))?;
            }
            return Err(unwind);
        }
    }
    Ok(())
}

fn store_array(
    scope: &mut Scope,
    element: &'static Type,
    list: Value,
    length: usize,
) -> Outcome<Address> {
    let thread = scope.thread;
    let metadata = element.metadata.expect("an array's metadata gives its element's");
    let allocate = "$ss27_allocateUninitializedArrayySayxG_BptBwlF";
    let [storage, first] = support::run(thread, allocate, &[length, metadata.0.0])?;
    first.zero(length * element.stride());
    for index in 0..length {
        let item = interop::read_element(thread, list, index as u64);
        if let Err(unwind) =
            item.and_then(|item| element.store(scope, item, first + index * element.stride()))
        {
            array_count(storage).write(8, index as u64);
            return calls::cleaning_up(thread, || release(thread, storage)).and(Err(unwind));
        }
    }
    Ok(storage)
}
