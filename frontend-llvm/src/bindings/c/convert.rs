//! Converts between the values of C and C++ and scripts'.

use perigord_engine::Unwind;
use perigord_engine::interop::Contents;

use super::records::{Part, Record};
use super::types::{Form, Pointer, Standard, Type};
use super::{collections, lifecycle, standard};
use crate::bindings::model::prelude::*;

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
            _ if self.is_converted() => Shape::Special,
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
        let copied = self
            .copy(thread, from, to)
            .or_else(|unwind| self.move_instead(thread, unwind, from, to));
        errors::cleaning_up(thread, || self.destroy(thread, from)).and(copied)
    }

    fn pass(&self, thread: &Thread, instance: Value, from: Address, to: Address) -> Outcome<()> {
        let is_own = instance.cast::<Native>().is_some_and(|it| it.is_value());
        if is_own
            && self.name.starts_with("std::unique_ptr<")
            && lifecycle::move_from(thread, self, from, to)?
        {
            return Ok(());
        }
        self.copy(thread, from, to).or_else(|unwind| {
            if is_own { self.move_instead(thread, unwind, from, to) } else { Err(unwind) }
        })
    }

    fn destroy(&self, thread: &Thread, at: Address) -> Outcome<()> {
        lifecycle::destroy(thread, self, at)
    }

    fn is_plain(&self) -> bool {
        lifecycle::is_plain(self)
    }

    fn special_cost(&self, thread: &Thread, value: Value) -> Option<Cost> {
        match &self.form {
            Form::Scalar(_) => self.small_integer(value).map(|_| ADAPTED),
            Form::Pointer(pointer) => pointer.cost(thread, value),
            Form::Array(element, _) => element.shared().cost_of_elements(thread, value),
            Form::Record(record)
                if !matches!(self.standard, Standard::Instance)
                    && let Some(cost) = collections::cost(thread, self, &record.get(), value) =>
            {
                Some(cost)
            }
            Form::Record(record)
                if values::is_script_object(thread, value) && self.has_members(&record.get()) =>
            {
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
            Form::Scalar(_) if let Some(byte) = self.small_integer(value) => {
                at.write(self.size, byte.into())
            }
            Form::Pointer(pointer) if let Some(address) = pointer.convert(scope, value)? => {
                at.set_pointer(address)
            }
            Form::Array(element, _) if let Some(length) = values::length(thread, value) => {
                element.shared().store_list(scope, self, value, length, at)?
            }
            Form::Record(record)
                if values::is_script_object(thread, value) && self.has_members(&record.get()) =>
            {
                store_members(scope, self, value, at)?
            }
            Form::Record(record) => collections::store(scope, self, &record.get(), value, at)?,
            Form::Callable(..)
                if let Some((from, _)) = Native::as_kind(value, &self.instances()) =>
            {
                self.copy(thread, from, at)?
            }
            Form::Callable(..) if values::is_null(thread, value) => {}
            Form::Callable(..) if values::is_function(thread, value) => {
                standard::make_function(thread, self, value, at)?
            }
            _ => return mismatch(thread, value, self),
        }
        Ok(())
    }

    fn load_special(&self, thread: &Thread, at: Address) -> Outcome {
        match &self.form {
            Form::Pointer(pointer) => pointer.value(thread, at.pointer()),
            Form::Callable(..) if let Some(own) = standard::script_function(thread, self, at) => {
                Ok(own)
            }
            _ if let Standard::Optional(value) = &self.standard => {
                match collections::is_engaged(value, at) {
                    true => value.shared().load(thread, at),
                    false => Ok(Value::NULL),
                }
            }
            Form::Record(record) if let Standard::StringView = self.standard => {
                let [pointer, length] = collections::view_offsets(&record.get());
                values::decode(thread, (at + pointer).pointer().bytes((at + length).word()))
            }
            Form::Callable(..) => self.shared().load_as(thread, self.instances(), at),
            _ => refuse!(thread, "scripts have no form of {}", self.name),
        }
    }

    fn view(&self, thread: &Thread, at: Address, owner: Value) -> Option<Value> {
        let length = match self.form {
            _ if let Standard::Optional(value) = &self.standard => {
                return collections::is_engaged(value, at)
                    .then(|| value.view(thread, at, owner))?;
            }
            _ if self.is_empty_pointer(at) => return Some(Value::NULL),
            _ if self.is_converted() => return None,
            Form::Record(_) | Form::Array(_, 0) => None,
            Form::Array(ref element, length) if !element.is_char() => Some(length),
            _ => return None,
        };
        Some(Native::part(thread, self.instances(), at, length, owner))
    }

    fn take_special(&self, thread: &Thread, at: Address) -> Option<Outcome> {
        let own = |kind| Native::owned(thread, kind, at, Finalizer::Destroy(self.shared()));
        match (&self.standard, &self.form) {
            _ if self.is_empty_pointer(at) => {
                Some(self.destroy(thread, at).map(|()| at.free()).map(|()| Value::NULL))
            }
            (Standard::Optional(value), _)
                if collections::is_engaged(value, at)
                    && let Shape::Value(kind) = value.shape() =>
            {
                Some(own(kind))
            }
            // Its elements cannot be copied, so they stay in it.
            (_, Form::Vector(element)) if element.name.starts_with("std::unique_ptr<") => {
                Some(own(self.instances()).map(|vector| {
                    let (first, length) = self.elements(at);
                    let list = ListHandle::new(thread, &[], &[]);
                    (0..length).for_each(|index| {
                        list.push(
                            element
                                .view(thread, first + index * element.size, vector)
                                .unwrap_or_default(),
                        )
                    });
                    list.value()
                }))
            }
            _ => None,
        }
    }

    fn in_place(&self, thread: &Thread, value: Value) -> Option<InPlace> {
        let Form::Pointer(pointer) = &self.form else { return None };
        (!pointer.is_live
            && !pointer.is_reference
            && pointer.pointee.in_place(thread, value).is_some())
        .then_some(InPlace::Address)
    }

    fn is_c_string(&self) -> bool {
        matches!(&self.form, Form::Pointer(it) if it.is_text() && it.is_const && !it.is_live)
    }

    fn text_loan(&self) -> Option<TextLoan> {
        let (ty, is_referred_to) = match &self.form {
            Form::Pointer(it) if it.is_live || !it.is_const => return None,
            Form::Pointer(it) if it.is_reference => (&*it.target, true),
            Form::Pointer(it) => {
                let make = |text, _, at: Address| (at.set_pointer(text), true).1;
                return it.target.is_char().then_some(TextLoan { make, may_be_kept: true });
            }
            _ => (self, false),
        };
        fn referred(at: Address) -> Address {
            at.set_pointer(at + 16);
            at + 16
        }
        fn view(text: Address, length: usize, at: Address, [pointer, count]: [usize; 2]) -> bool {
            (at + pointer).set_pointer(text);
            (at + count).write(8, length as u64);
            true
        }
        let make: fn(Address, usize, Address) -> bool =
            match (&ty.form, is_referred_to, standard::is_libcxx(ty)) {
                (Form::String, true, false) => |text, length, at| {
                    (standard::make_long_string(false, text, length, referred(at)), true).1
                },
                (Form::String, true, true) => |text, length, at| {
                    (standard::make_long_string(true, text, length, referred(at)), true).1
                },
                (Form::Record(record), false, _) if let Standard::StringView = ty.standard => {
                    match collections::view_offsets(&record.get()) {
                        [0, _] => |text, length, at| view(text, length, at, [0, 8]),
                        _ => |text, length, at| view(text, length, at, [8, 0]),
                    }
                }
                _ => return None,
            };
        Some(TextLoan { make, may_be_kept: !is_referred_to })
    }

    fn plain_fields(&self) -> Option<(usize, Vec<Field>)> {
        let ty = match &self.form {
            Form::Pointer(it) if it.is_const && !it.is_live => &it.target,
            _ => self,
        };
        let record =
            ty.record().filter(|it| it.is_trivial && !it.is_union && ty.has_members(it))?;
        let fields = Vec::from_iter(record.named.iter().map(|it| it.field.clone()));
        // An unnamed union's members overlap.
        fields.is_sorted_by(|a, b| a.offset + a.ty.size() <= b.offset).then_some((ty.size, fields))
    }

    fn scripted(&self, is_given: bool) -> Option<Scripted> {
        let of = |ty: &Type| Scripted::of(&ty.shared(), is_given);
        let own = || Scripted::Instance(self.instances());
        Some(match (&self.form, &self.standard) {
            (Form::Scalar(Scalar::Int { .. }), _) if is_given => {
                Scripted::Word(if self.is_char() {
                    "number | string"
                } else {
                    "number | bigint | boolean"
                })
            }
            (Form::Pointer(pointer), _) => pointer.scripted(is_given),
            (Form::Function(prototype), _) => prototype
                .plan()
                .map_or(Scripted::Word("any"), |it| Scripted::function(&it, is_given)),
            (Form::Callable(function, _), _) => of(function).or_null(),
            (_, Standard::Optional(value)) => of(value).or_null(),
            (_, Standard::StringView) => Scripted::Word("string"),
            (_, Standard::Smart(pointee)) if is_given => {
                Scripted::Any(vec![own(), Scripted::Instance(pointee.instances())]).or_null()
            }
            (_, Standard::Tuple | Standard::Collection(_)) if is_given => Scripted::Word("object"),
            (Form::Record(record), _) if is_given && self.has_members(&record.get()) => {
                let members = record
                    .get()
                    .named
                    .iter()
                    .map(|it| (it.field.name.clone(), of(&it.ty)))
                    .collect();
                Scripted::Any(vec![own(), Scripted::Object(members)])
            }
            _ => return None,
        })
    }
}

/// A `std::string`, or an array of `char`.
impl Text for Type {
    fn store_text(&self, thread: &Thread, text: &str, at: Address) -> Outcome<()> {
        if let Form::Array(..) = self.form {
            values::check_terminable(thread, text)?;
            self.reserve(thread, text.len() + 1, at)?.write_bytes(text.as_bytes());
        } else {
            standard::make_string(self, text.as_bytes(), at);
        }
        Ok(())
    }

    fn load_text(&self, thread: &Thread, at: Address) -> Outcome {
        let bytes = match self.form {
            Form::Array(_, length) => at.bytes(length).split(|&byte| byte == 0).next(),
            _ => Some(standard::string_bytes(self, at)),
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
    /// A boolean serves as an integer. So do a string of one ASCII character, and any byte, as a `char`.
    fn small_integer(&self, value: Value) -> Option<u8> {
        match values::rough_text(value) {
            _ if !matches!(self.form, Form::Scalar(Scalar::Int { .. })) => None,
            _ if !self.is_char() || value.as_bool().is_some() => value.as_bool().map(u8::from),
            Some(text) => <[u8; 1]>::try_from(text.as_bytes()).ok().map(|[byte]| byte),
            None => interop::as_u64(value)?.try_into().ok(),
        }
    }

    /// Whether it is a record that scripts never see as an instance.
    pub(super) fn is_converted(&self) -> bool {
        matches!(self.standard, Standard::Optional(_) | Standard::StringView)
    }

    fn is_empty_pointer(&self, at: Address) -> bool {
        matches!(self.standard, Standard::Smart(_)) && at.pointer().is_null()
    }

    /// Whether a script's object can supply its fields.
    pub(super) fn has_members(&self, record: &Record) -> bool {
        (matches!(self.standard, Standard::Instance) || self.name.starts_with("std::pair<"))
            && lifecycle::is_aggregate(record)
    }

    /// After a copy has failed.
    fn move_instead(
        &self,
        thread: &Thread,
        unwind: Unwind,
        from: Address,
        to: Address,
    ) -> Outcome<()> {
        // The copy's own code may have thrown.
        let thrown = thread.catch_value().map_err(|_| unwind)?;
        let was_refused = interop::exception(thread, thrown)
            .is_some_and(|it| it.kind == interop::FailureKind::Type);
        if was_refused && lifecycle::move_from(thread, self, from, to)? {
            Ok(())
        } else {
            Err(thread.throw_value(thrown))
        }
    }
}

/// Fields that the object lacks have their defaults, or else stay zero as in C's initialisers.
pub(super) fn store_members(
    scope: &mut Scope,
    ty: &Type,
    object: Value,
    at: Address,
) -> Outcome<()> {
    const REASON: &str = "it may have a default, which debug info does not give";
    let record = &ty.record().expect("the caller has checked");
    let thread = scope.thread;
    if let Contents::Entries(_) | Contents::Items(_) = interop::contents(thread, object)? {
        let found = values::describe(thread, object);
        return refuse!(thread, "expected an object with fields, but got {found}");
    }
    let lacks = |part: &Part| !values::has_member(thread, object, &part.field.name);
    if !record.is_trivial
        && record.named.iter().any(lacks)
        && record
            .catalogue
            .run(thread, &[ty.spelled()], &format!("::new (a0) {}();", ty.spelled()), &[at])?
            .is_ok()
    {
        let assign = |Part { field, .. }: &Part| {
            let written =
                field.write(thread, at, interop::read_member(thread, object, &field.name)?);
            written
                .map_err(|unwind| errors::explained(thread, unwind, &format!("`{}`", field.name)))
        };
        let assigned = record.named.iter().filter(|it| !lacks(it)).try_for_each(assign);
        return assigned
            .inspect_err(|_| _ = errors::cleaning_up(thread, || ty.destroy(thread, at)));
    }
    store_fields(scope, record.named.iter().map(|it| &it.field), at, |_, Field { name, .. }| {
        match interop::has_member(thread, object, name)? {
            true => interop::read_member(thread, object, name).map(Some),
            false if record.is_trivial => Ok(None),
            false => refuse!(thread, "`{name}` of {} needs a value: {REASON}", record.path),
        }
    })
}
