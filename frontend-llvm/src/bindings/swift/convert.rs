//! Converts between Swift's values and scripts'.

use self::stand_ins::script_value;
use super::carriers;
use super::metadata::{Existential, Metadata};
use super::support::{self, array_count, array_elements, release, retain};
use super::types::{Case, Form, Part, Type};
use super::{library_types, members};
use crate::bindings::model::prelude::*;

impl NativeType for &'static Type {
    fn name(&self) -> &str {
        &self.name
    }

    fn size(&self) -> usize {
        self.size
    }

    fn stride(&self) -> usize {
        self.size.next_multiple_of(self.align).max(1)
    }

    fn align(&self) -> usize {
        self.align
    }

    fn shape(&self) -> Shape<'_> {
        match &*self.form {
            Form::Tuple(elements) if elements.is_empty() => Shape::Void,
            Form::Scalar(scalar) => Shape::Scalar(*scalar),
            Form::String | Form::Substring => Shape::Text(self),
            Form::Array(element) => Shape::List(element.shared(), self),
            Form::Struct(_) | Form::Enum(_) | Form::Opaque => {
                Shape::Value(members::instances(self))
            }
            Form::Class => {
                Shape::Pointer { object: Some(members::instances(self)), may_own: false }
            }
            Form::Pointer(_) => Shape::Pointer { object: None, may_own: false },
            _ => Shape::Special,
        }
    }

    fn may_be_zero(&self) -> bool {
        match &*self.form {
            Form::Scalar(_) => true,
            Form::Tuple(parts) | Form::Struct(parts) => parts.iter().all(|it| it.ty.may_be_zero()),
            Form::Enum(_) => self.size > 0 && self.metadata.is_some_and(Metadata::is_plain_data),
            _ => false,
        }
    }

    fn copy(&self, thread: &Thread, from: Address, to: Address) -> Outcome<()> {
        match self.metadata {
            Some(metadata) => metadata.copy(thread, from, to),
            // Of the types that scripts hold, only closures lack metadata.
            None => retain(thread, (from + 8).pointer()).map(|()| to.copy_from(from, self.size)),
        }
    }

    fn relocate(&self, thread: &Thread, from: Address, to: Address) -> Outcome<()> {
        match self.metadata.filter(|metadata| !metadata.can_move()) {
            Some(metadata) => metadata.relocate(thread, from, to)?,
            None => to.copy_from(from, self.size),
        }
        Ok(())
    }

    fn destroy(&self, thread: &Thread, at: Address) -> Outcome<()> {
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

    fn special_cost(&self, thread: &Thread, value: Value) -> Option<Cost> {
        let is_object = || values::is_script_object(thread, value);
        match &*self.form {
            _ if let Some((_, distance)) = self.held(value) => Some(distance),
            Form::Class => is_object().then_some(2 * ADAPTED),
            Form::Closure(_) => values::is_function(thread, value).then_some(0),
            Form::Pointer(pointee) if !values::is_null(thread, value) => {
                pointee.cost(thread, value)
            }
            Form::Optional(_) if values::is_null(thread, value) => Some(0),
            Form::Optional(wrapped) => wrapped.shared().cost(thread, value).map(|cost| cost + 1),
            Form::Tuple(parts) if let Some(length) = values::length(thread, value) => {
                (length == parts.len()).then_some(ADAPTED)
            }
            Form::Struct(_) if self.home().is_none() => library_types::cost(thread, self, value),
            Form::Tuple(parts) | Form::Struct(parts) => {
                let has = |part: &Part| values::has_member(thread, value, &part.field.name);
                (is_object() && parts.iter().all(has)).then_some(ADAPTED)
            }
            Form::Enum(cases) => match values::rough_text(value) {
                Some(name) => cases.iter().any(|case| case.name == name).then_some(ADAPTED),
                None => values::has_member(thread, value, "case").then_some(ADAPTED),
            },
            Form::Existential(_) => Some(3 * ADAPTED),
            _ => library_types::cost(thread, self, value),
        }
    }

    fn store_special(&self, scope: &mut Scope, value: Value, at: Address) -> Outcome<()> {
        let thread = scope.thread;
        let (is_object, is_null) =
            (|| values::is_script_object(thread, value), || values::is_null(thread, value));
        match (&*self.form, self.held(value)) {
            (Form::Class, Some((object, _))) => {
                retain(thread, object).map(|()| at.set_pointer(object))
            }
            (_, Some((held, _))) => self.copy(thread, held, at),
            (Form::Class, _) if is_object() => {
                carriers::subclass(thread, self, value).map(|it| at.set_pointer(it))
            }
            (Form::Closure(closure), _) if values::is_function(thread, value) => {
                carriers::closure(thread, self, closure, value, at)
            }
            (Form::Pointer(pointee), _) if !is_null() => match pointee.convert(scope, value)? {
                Some(address) => {
                    at.set_pointer(address);
                    Ok(())
                }
                None => mismatch(thread, value, self),
            },
            (Form::Optional(wrapped), _) => {
                if !is_null() {
                    wrapped.shared().store(scope, value, at)?;
                }
                self.metadata
                    .map_or(Ok(()), |metadata| metadata.inject(thread, at, is_null().into()))
            }
            (Form::Tuple(parts), _) if values::length(thread, value) == Some(parts.len()) => {
                store_fields(scope, parts.iter().map(|it| &it.field), at, |index, _| {
                    interop::read_element(thread, value, index as u64).map(Some)
                })
            }
            (Form::Tuple(parts), _) if is_object() => store_members(scope, parts, value, at),
            // A native library's struct has invariants that only its own code keeps.
            (Form::Struct(parts), _) if is_object() && self.home().is_some() => {
                store_members(scope, parts, value, at)
            }
            (Form::Enum(cases), _) => self.store_case(scope, cases, value, at),
            (Form::Existential(existential), _) => {
                self.store_existential(scope, existential, value, at)
            }
            _ => library_types::store(scope, self, value, at),
        }
    }

    fn load_special(&self, thread: &Thread, at: Address) -> Outcome {
        match &*self.form {
            Form::Class => load_object(thread, at.pointer()),
            Form::Closure(closure) if !closure.escapes => {
                refuse!(thread, "a script cannot hold {}, which does not escape", self.name)
            }
            Form::Closure(_) if let Some(own) = script_value(thread, (at + 8).pointer()) => Ok(own),
            Form::Pointer(pointee) => Ok(pointee.value(thread, at.pointer())),
            Form::Optional(wrapped) => {
                let tag = self.metadata.map(|metadata| metadata.tag(thread, at)).transpose()?;
                let is_nil = tag.map_or_else(|| at.pointer().is_null(), |tag| tag == 1);
                if is_nil { Ok(Value::NULL) } else { wrapped.shared().load(thread, at) }
            }
            Form::Tuple(parts) => {
                let labels: Vec<_> = parts.iter().map(|it| it.field.name.as_str()).collect();
                let list = ListHandle::new(thread, &[], &labels);
                for Part { field, .. } in parts {
                    list.push(field.ty.load(thread, field.place(at))?);
                }
                Ok(list.value())
            }
            Form::Existential(existential) => load_existential(thread, existential, at),
            Form::Character => self.load_text(thread, at),
            Form::Data => library_types::load_data(thread, at),
            _ => self.shared().load_as(thread, members::instances(self), at),
        }
    }

    fn is_plain(&self) -> bool {
        self.metadata.is_some_and(|it| it.is_plain_data() && it.can_be_copied())
    }

    /// Up to 15 bytes of ASCII lie in a string itself, before its last byte.
    fn text_loan(&self) -> Option<TextLoan> {
        const SMALL_ASCII: u64 = 0xE0;
        let make = |text: Address, length, at: Address| {
            let is_small = length < 16 && text.bytes(length).is_ascii();
            if is_small {
                at.zero(16);
                at.copy_from(text, length);
                (at + 15).write(1, SMALL_ASCII | length as u64);
            }
            is_small
        };
        matches!(*self.form, Form::String).then_some(TextLoan { make, may_be_kept: false })
    }

    fn plain_fields(&self) -> Option<(usize, Vec<Field>)> {
        let Form::Struct(parts) = &*self.form else { return None };
        self.home().map(|_| (self.size, parts.iter().map(|it| it.field.clone()).collect()))
    }

    fn scripted(&self, is_given: bool) -> Option<Scripted> {
        let of = |ty: &'static Type| Scripted::of(&ty.shared(), is_given);
        let own = || Scripted::Instance(members::instances(self));
        Some(match &*self.form {
            Form::Character => Scripted::Word("string"),
            Form::Data => Scripted::Word(if is_given {
                "ArrayBuffer | ArrayBufferView"
            } else {
                "Uint8Array"
            }),
            Form::Closure(closure) => Scripted::function(&closure.plan, is_given),
            Form::Pointer(pointee) => pointee.scripted(is_given),
            Form::Optional(wrapped) => of(wrapped).or_null(),
            Form::Tuple(parts) if !parts.is_empty() => Scripted::Word("any"),
            Form::Enum(cases) if is_given => {
                let names = cases.iter().map(|it| Scripted::Literal(it.name.clone()));
                Scripted::Any(
                    names
                        .chain([own(), Scripted::Word("{ case: string; value?: unknown }")])
                        .collect(),
                )
            }
            Form::Struct(parts) if is_given && self.home().is_some() => Scripted::Any(vec![
                own(),
                Scripted::Object(
                    parts.iter().map(|it| (it.field.name.clone(), of(it.ty))).collect(),
                ),
            ]),
            Form::Struct(_) | Form::Class if is_given => Scripted::Word("object"),
            _ => return None,
        })
    }
}

impl Text for &'static Type {
    fn store_text(&self, thread: &Thread, text: &str, at: Address) -> Outcome<()> {
        let string = support::make_string(thread, text)?;
        let words = match *self.form {
            Form::Substring => {
                support::run::<4>(thread, "$sSsySsSScfC", &string.map(|it| it.0))?.into()
            }
            _ => Vec::from(string),
        };
        words.into_iter().enumerate().for_each(|(index, word)| (at + 8 * index).set_pointer(word));
        Ok(())
    }

    fn load_text(&self, thread: &Thread, at: Address) -> Outcome {
        let text = match (&*self.form, self.metadata) {
            (Form::Substring, Some(metadata)) => metadata.describe(thread, at)?,
            _ => support::read_string(thread, [at.pointer(), (at + 8).pointer()])?,
        };
        Ok(values::text(thread, &text))
    }
}

impl Sequence for &'static Type {
    fn reserve(&self, thread: &Thread, length: usize, at: Address) -> Outcome<Address> {
        const ALLOCATE: &str = "$ss27_allocateUninitializedArrayySayxG_BptBwlF";
        let element = self.metadata.expect("an array has metadata").first_argument();
        let [storage, first] = support::run(thread, ALLOCATE, &[length, element.0.0])?;
        let (size, align) = element.layout();
        first.zero(length * size.next_multiple_of(align));
        at.set_pointer(storage);
        Ok(first)
    }

    fn discard(&self, thread: &Thread, at: Address) -> Outcome<()> {
        array_count(at.pointer()).write(8, 0);
        release(thread, at.pointer())
    }

    fn elements(&self, at: Address) -> (Address, usize) {
        let (_, align) = self.metadata.expect("an array has metadata").first_argument().layout();
        (array_elements(at.pointer(), align), array_count(at.pointer()).word())
    }
}

impl Type {
    /// The address that a script's value holds, if it is an object of this class or such a closure.
    fn held(&'static self, value: Value) -> Option<(Address, Cost)> {
        let native = value.cast::<Native>()?;
        match &*self.form {
            Form::Class => Native::as_kind(value, &members::instances(self)),
            // Each mention of a function type is a type of its own.
            Form::Closure(wanted) if let Form::Closure(given) = &*members::type_of(value)?.form => {
                (given.identity == wanted.identity).then_some((native.address, 0))
            }
            _ => None,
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
        let Some(name) = values::rough_text(name) else { return mismatch(thread, value, &self) };
        let Some(tag) = cases.iter().position(|case| case.name == name) else {
            let names = cases.iter().map(|case| case.name.as_str()).collect::<Vec<_>>().join(", ");
            return refuse!(thread, "{} has no case `{name}`. It has {names}", self.name);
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
                let made = scope.converted(&ty.lone_element(), payload)?;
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
    fn lone_element(&'static self) -> Ty {
        match &*self.form {
            Form::Tuple(elements) if elements.len() == 1 => elements[0].ty.shared(),
            _ => self.shared(),
        }
    }

    /// An enum's payload, or undefined.
    pub fn load_payload(&self, thread: &Thread, cases: &[Case], at: Address) -> Outcome {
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
            None if existential.protocols.is_empty()
                && !existential.is_class
                && matches!(interop::contents(thread, value)?, interop::Contents::Entries(_)) =>
            {
                standard("SDySSypG")?
            }
            None if value.is_cell() && !existential.is_error && !existential.has_superclass => {
                return carriers::conforming_instance(thread, existential, value, at);
            }
            None => return mismatch(thread, value, &self),
        };
        let (Some(from), Some(to)) = (concrete.metadata, self.metadata) else {
            return mismatch(thread, value, &self);
        };
        let source = scope.converted(&concrete.shared(), value)?;
        let [succeeded] =
            support::run(thread, "swift_dynamicCast", &[at.0, source.0, from.0.0, to.0.0, 0])?;
        if succeeded.0 & 1 != 0 { Ok(()) } else { mismatch(thread, value, &self) }
    }
}

fn load_object(thread: &Thread, object: Address) -> Outcome {
    if let Some(own) = script_value(thread, object) {
        return Ok(own);
    }
    let class = Type::of(thread, Metadata::of_object(object))?;
    retain(thread, object)?;
    Native::owned(thread, members::instances(class), object, Finalizer::Release(release))
}

/// Scripts get the value inside, as its own type.
fn load_existential(thread: &Thread, existential: &Existential, at: Address) -> Outcome {
    let (metadata, value) = if existential.is_error {
        support::error_value(thread, at.pointer())?
    } else if existential.is_class {
        return load_object(thread, at.pointer());
    } else {
        let metadata = Metadata((at + 24).pointer());
        let in_box = || at.pointer() + 16usize.next_multiple_of(metadata.layout().1);
        (metadata, if metadata.is_inline() { at } else { in_box() })
    };
    Type::of(thread, metadata)?.shared().load(thread, value)
}

pub(super) fn store_members(
    scope: &mut Scope,
    parts: &[Part],
    object: Value,
    at: Address,
) -> Outcome<()> {
    let thread = scope.thread;
    store_fields(scope, parts.iter().map(|it| &it.field), at, |_, field| {
        values::required_member(thread, object, &field.name).map(Some)
    })
}
