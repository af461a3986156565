//! The values that a shim's functions take and give, which have C's layouts.

use perigord_engine::Root;
use perigord_engine::interop::{BigInt, num_bigint};

use super::members::Crate;
use crate::bindings::c::types::{Mark, Type as CType};
use crate::bindings::model::prelude::*;
use crate::toolchain::rust::{Holder, Type};

/// The offsets of a handle's functions.
const RELEASE: usize = 0;
pub(super) const SHOW: usize = 8;
pub(super) const STEP: usize = 16;

pub(super) struct Wire {
    name: String,
    size: usize,
    align: usize,
    form: Form,
    /// Whether a script gives it, so that its memory and its handles stay the script's.
    is_given: bool,
}

enum Form {
    Unit,
    Scalar(Scalar),
    Char,
    /// 128 bits, and whether they have a sign.
    Wide(bool),
    /// A pointer and a length; likewise the next two.
    Text,
    List(Ty),
    /// Of booleans or numbers, so that a typed array is one.
    Slice(Ty, Pointee),
    /// The value, and then a flag.
    Option(Ty),
    /// The value that is given, and then an option of the one that replaces it.
    InOut(Ty, Ty),
    Tuple(Vec<Field>),
    Handle(Arc<Kind>, Link<Crate>),
}

fn scalar(name: &str) -> Option<Scalar> {
    Some(match name {
        "bool" => Scalar::Bool,
        "f32" => Scalar::Float,
        "f64" => Scalar::Double,
        "i32" => Scalar::Int { bytes: 4, signed: true, is_usual: true },
        "isize" | "usize" => Scalar::int(8, name == "isize"),
        _ => Scalar::int(
            name[1..].parse::<u8>().ok().filter(|&bits| bits <= 64)? / 8,
            name.starts_with('i'),
        ),
    })
}

/// `labels` name the elements of a tuple.
pub(super) fn wire(within: &Arc<Crate>, ty: &Type, is_given: bool, labels: &[&str]) -> Ty {
    let inner = |ty| wire(within, ty, is_given, &[]);
    let (name, (size, align), form) = match ty.referent() {
        Type::Primitive(name) => match scalar(name) {
            Some(scalar) => (name.clone(), (scalar.size(), scalar.size()), Form::Scalar(scalar)),
            None if name == "char" => (name.clone(), (4, 4), Form::Char),
            None => (name.clone(), (16, 8), Form::Wide(name == "i128")),
        },
        Type::Ordering => return inner(&Type::Primitive("i32".into())),
        Type::Pointer { is_mutable, target } => {
            let target = match &**target {
                Type::Primitive(name) if let Some(scalar) = scalar(name) => {
                    CType::scalar(if name == "i8" { "char" } else { name }, scalar)
                }
                _ => CType::void(),
            };
            return CType::pointer(target, !is_mutable, Mark::Pointer, false).shared();
        }
        Type::Text(_) => ("a string".into(), (16, 8), Form::Text),
        list @ Type::List(holder, element) => {
            let (element, is_const) =
                (inner(element), !matches!(ty, Type::Reference { is_mutable: true, .. }));
            let name = if *holder == Holder::Map {
                format!("a map of {}", element.name())
            } else {
                format!("[{}]", element.name())
            };
            let pointee = || {
                Pointee::new(name.clone(), Some(element.clone()), element.clone(), None, is_const)
            };
            let form = if list.is_flat_list() {
                Form::Slice(element.clone(), pointee())
            } else {
                Form::List(element)
            };
            (name, (16, 8), form)
        }
        Type::Option(value) => {
            let value = inner(value);
            (
                format!("Option<{}>", value.name()),
                ((value.size() + 1).next_multiple_of(value.align()), value.align()),
                Form::Option(value),
            )
        }
        Type::InOut(value) => {
            let (old, new) = (inner(value), wire(within, &Type::Option(value.clone()), false, &[]));
            let name = format!("an array that holds {}", old.name());
            (name, (old.size() + new.size(), new.align()), Form::InOut(old, new))
        }
        Type::Tuple(items) => {
            // It is a pair of its first element and all the others.
            let (mut fields, mut size, mut align) = (Vec::<Field>::new(), 0usize, 1usize);
            for (index, item) in items.iter().map(inner).enumerate().rev() {
                let rest = item.size().next_multiple_of(align);
                fields.iter_mut().for_each(|it| it.offset += rest);
                align = align.max(item.align());
                size = (rest + size).next_multiple_of(align);
                let label = labels.get(index).filter(|it| it.parse::<u32>().is_err());
                fields.insert(0, Field::new(label.copied().unwrap_or_default().into(), item, 0));
            }
            (
                format!("({})", Vec::from_iter(fields.iter().map(|it| it.ty.name())).join(", ")),
                (size, align),
                Form::Tuple(fields),
            )
        }
        Type::Object { key, name, .. } => {
            (name.clone(), (8, 8), Form::Handle(within.instances(key, name), within.link()))
        }
        Type::Iterator(item) => (
            "an iterator".into(),
            (8, 8),
            Form::Handle(super::members::iterators(inner(item)), within.link()),
        ),
        _ => ("()".into(), (0, 1), Form::Unit),
    };
    Ty(Arc::new(Wire { name, size, align, form, is_given }))
}

impl Wire {
    fn character(value: Value) -> Option<char> {
        let text = values::rough_text(value)?;
        text.chars().next().filter(|it| it.len_utf8() == text.len())
    }

    fn wide(value: Value, is_signed: bool) -> Option<[u8; 16]> {
        let whole = value
            .cast::<BigInt>()
            .map(|it| it.0.clone())
            .or_else(|| Some(interop::as_i128(value)?.into()))?;
        if is_signed {
            i128::try_from(whole).ok().map(i128::to_le_bytes)
        } else {
            u128::try_from(whole).ok().map(u128::to_le_bytes)
        }
    }

    fn takes_text(&self) -> bool {
        matches!(&self.form, Form::Slice(element, _) if element.name() == "u8")
    }

    /// How many elements a value has that is given for a slice.
    fn count(thread: &Thread, element: &Ty, value: Value) -> Option<usize> {
        interop::buffer(thread, value)
            .map(|it| it.len / element.size())
            .or_else(|| values::length(thread, value))
    }
}

impl NativeType for Wire {
    fn name(&self) -> &str {
        &self.name
    }

    fn size(&self) -> usize {
        self.size
    }

    fn align(&self) -> usize {
        self.align
    }

    fn shape(&self) -> Shape<'_> {
        match &self.form {
            Form::Unit => Shape::Void,
            Form::Scalar(scalar) => Shape::Scalar(*scalar),
            Form::Text => Shape::Text(self),
            Form::List(element) if !self.is_given => Shape::List(element.clone(), self),
            Form::Handle(kind, _) => Shape::Pointer { object: Some(kind.clone()), may_own: false },
            _ => Shape::Special,
        }
    }

    fn may_be_zero(&self) -> bool {
        false
    }

    fn copy(&self, thread: &Thread, _: Address, _: Address) -> Outcome<()> {
        refuse!(thread, "{} cannot be copied", self.name)
    }

    fn relocate(&self, _: &Thread, from: Address, to: Address) -> Outcome<()> {
        to.copy_from(from, self.size);
        Ok(())
    }

    /// A result's handles have become the script's by now.
    fn destroy(&self, thread: &Thread, at: Address) -> Outcome<()> {
        match &self.form {
            Form::Text => at.pointer().free(),
            Form::Slice(..) if !self.is_given => at.pointer().free(),
            Form::List(element) => {
                let (first, length) = self.elements(at);
                (0..length).try_for_each(|index| {
                    element.destroy(thread, first + index * element.size())
                })?;
                first.free();
            }
            Form::Option(value) if (at + value.size()).read(1) != 0 => value.destroy(thread, at)?,
            Form::InOut(old, _) => old.destroy(thread, at)?,
            Form::Tuple(fields) => {
                fields.iter().try_for_each(|it| it.ty.destroy(thread, it.place(at)))?
            }
            _ => {}
        }
        Ok(())
    }

    fn special_cost(&self, thread: &Thread, value: Value) -> Option<Cost> {
        match &self.form {
            Form::Char => Wire::character(value).map(|_| 2),
            &Form::Wide(is_signed) => Wire::wide(value, is_signed).map(|_| 4),
            Form::Slice(..) if values::is_text(value) => self.takes_text().then_some(ADAPTED),
            Form::Slice(element, pointee) => {
                Wire::count(thread, element, value).and(pointee.cost(thread, value))
            }
            Form::List(element) => {
                element.cost_of_elements(thread, quietly(thread, values::items(thread, value))??)
            }
            Form::Option(_) if values::is_null(thread, value) => Some(0),
            Form::Option(inner) => inner.cost(thread, value).map(|it| it + 1),
            Form::InOut(..) => (values::length(thread, value) == Some(1)).then_some(ADAPTED),
            Form::Tuple(fields) => {
                (values::length(thread, value) == Some(fields.len())).then_some(ADAPTED)
            }
            Form::Handle(kind, within) => match Native::as_kind(value, kind) {
                Some(_) => Some(0),
                None => within.get().maker(thread, kind, value).map(|_| ADAPTED),
            },
            _ => None,
        }
    }

    fn store_special(&self, scope: &mut Scope, value: Value, at: Address) -> Outcome<()> {
        let thread = scope.thread;
        match &self.form {
            Form::Char if let Some(character) = Wire::character(value) => {
                at.write(4, character.into())
            }
            &Form::Wide(is_signed) if let Some(bytes) = Wire::wide(value, is_signed) => {
                at.write_bytes(&bytes)
            }
            Form::Slice(..)
                if self.takes_text()
                    && let Some(text) = values::text_of(thread, value)? =>
            {
                let copy = scope.temporary(text.len(), 1);
                copy.write_bytes(text.as_bytes());
                at.set_pointer(copy);
                (at + 8).write(8, text.len() as u64);
            }
            Form::Slice(element, pointee)
                if let Some(length) = Wire::count(thread, element, value)
                    && let Some(first) = pointee.convert(scope, value)? =>
            {
                at.set_pointer(first);
                (at + 8).write(8, length as u64);
            }
            Form::List(element) if let Some(items) = values::items(thread, value)? => element
                .store_list(scope, self, items, interop::size(thread, items)? as usize, at)?,
            Form::Option(_) if values::is_null(thread, value) => {}
            Form::Option(inner) => {
                inner.store(scope, value, at).map(|()| (at + inner.size()).write(1, 1))?
            }
            Form::InOut(old, new) if values::length(thread, value) == Some(1) => {
                old.store(scope, interop::read_element(thread, value, 0)?, at)?;
                let (holder, new, at) =
                    (Root::new(thread.heap(), value), new.clone(), at + old.size());
                let flag = at + old.size();
                scope.finally(move |thread| match flag.read(1) {
                    0 => Ok(()),
                    _ => interop::write_element(thread, holder.get(), 0, new.consume(thread, at)?),
                });
            }
            Form::Tuple(fields) if values::length(thread, value) == Some(fields.len()) => {
                store_fields(scope, fields, at, |index, _| {
                    interop::read_element(thread, value, index as u64).map(Some)
                })?
            }
            Form::Handle(kind, within) => {
                let made = match Native::as_kind(value, kind)
                    .map_or_else(|| within.get().maker(thread, kind, value), |_| None)
                {
                    Some(maker) => maker(thread, value)?,
                    None => value,
                };
                let Some((handle, _)) = Native::as_kind(made, kind) else {
                    return mismatch(thread, value, self);
                };
                // A getter may have made it, so that nothing else holds it.
                let held = Root::new(thread.heap(), made);
                scope.finally(move |_| {
                    drop(held);
                    Ok(())
                });
                at.set_pointer(handle);
            }
            _ => return mismatch(thread, value, self),
        }
        Ok(())
    }

    fn load_special(&self, thread: &Thread, at: Address) -> Outcome {
        match &self.form {
            Form::Char => Ok(values::text(
                thread,
                &char::from_u32(at.read(4) as u32).unwrap_or_default().to_string(),
            )),
            &Form::Wide(is_signed) => {
                let bits = u128::from(at.read(8)) | u128::from((at + 8).read(8)) << 64;
                Ok(match is_signed || bits >> 127 == 0 {
                    true => interop::integer(thread, bits as i128),
                    false => thread.heap().alloc(BigInt(num_bigint::BigInt::from(bits))).into(),
                })
            }
            Form::Slice(element, _) => {
                let (first, length) = self.elements(at);
                if self.takes_text() {
                    return values::bytes(thread, first.bytes(length));
                }
                let list = ListHandle::new(thread, &[], &[]);
                (0..length).try_for_each(|index| {
                    element.load(thread, first + index * element.size()).map(|it| list.push(it))
                })?;
                Ok(list.value())
            }
            Form::Option(value) if (at + value.size()).read(1) == 0 => Ok(Value::NULL),
            Form::Option(value) => value.load(thread, at),
            Form::Tuple(fields) => {
                let list = ListHandle::new(
                    thread,
                    &[],
                    &Vec::from_iter(fields.iter().map(|it| &*it.name)),
                );
                fields
                    .iter()
                    .try_for_each(|it| it.ty.load(thread, it.place(at)).map(|it| list.push(it)))?;
                Ok(list.value())
            }
            Form::Handle(kind, _) => {
                let release = |thread: &Thread, handle: Address| {
                    calls::call_void(thread, (handle + RELEASE).pointer(), &[handle])
                };
                Native::owned(thread, kind.clone(), at.pointer(), Finalizer::Release(release))
            }
            _ => unreachable!("its shape converts it"),
        }
    }

    fn in_place(&self, thread: &Thread, value: Value) -> Option<InPlace> {
        let Form::Slice(_, pointee) = &self.form else { return None };
        (values::length(thread, value).is_some() && pointee.in_place(thread, value).is_some())
            .then_some(InPlace::Slice)
    }

    fn text_loan(&self) -> Option<TextLoan> {
        let make = |text, length, at: Address| {
            at.set_pointer(text);
            (at + 8).write(8, length as u64);
            true
        };
        matches!(self.form, Form::Text).then_some(TextLoan { make, may_be_kept: false })
    }

    fn scripted(&self, is_given: bool) -> Option<Scripted> {
        let of = |ty| Scripted::of(ty, is_given);
        Some(match &self.form {
            Form::Char => Scripted::Word("string"),
            Form::InOut(old, _) => Scripted::List(of(old).into()),
            Form::Wide(_) => Scripted::Word("number | bigint"),
            Form::Slice(..) if self.takes_text() => Scripted::Word(if is_given {
                "string | ArrayBuffer | ArrayLike<number>"
            } else {
                "Uint8Array"
            }),
            Form::List(_) if is_given && self.name.starts_with("a map") => Scripted::Word("object"),
            Form::List(element) | Form::Slice(element, _) if is_given => {
                Scripted::Generic("Iterable", vec![of(element)])
            }
            Form::Slice(element, _) => Scripted::List(of(element).into()),
            Form::Option(value) => of(value).or_null(),
            Form::Tuple(fields) => Scripted::Tuple(fields.iter().map(|it| of(&it.ty)).collect()),
            Form::Handle(kind, within) if is_given => Scripted::Any(
                [vec![Scripted::Instance(kind.clone())], within.get().makers(kind)].concat(),
            ),
            _ => return None,
        })
    }
}

impl Text for Wire {
    fn store_text(&self, _: &Thread, text: &str, at: Address) -> Outcome<()> {
        at.set_pointer(Address::allocate_text(text.as_bytes()));
        (at + 8).write(8, text.len() as u64);
        Ok(())
    }

    fn load_text(&self, thread: &Thread, at: Address) -> Outcome {
        values::decode(thread, at.pointer().bytes((at + 8).word()))
    }
}

impl Sequence for Wire {
    fn reserve(&self, _: &Thread, length: usize, at: Address) -> Outcome<Address> {
        let Form::List(element) = &self.form else { unreachable!("only that is made so") };
        at.set_pointer(Address::allocate(length * element.size(), 16));
        (at + 8).write(8, length as u64);
        Ok(at.pointer())
    }

    fn discard(&self, _: &Thread, at: Address) -> Outcome<()> {
        at.pointer().free();
        Ok(())
    }

    fn elements(&self, at: Address) -> (Address, usize) {
        (at.pointer(), (at + 8).word())
    }
}
