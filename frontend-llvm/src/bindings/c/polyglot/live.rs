//! Loads and stores through a handle, which read and write the script's value as they happen.

use std::cell::RefCell;
use std::ops::Range;

use perigord_engine::{Thread, Trace, Tracer, Value, interop};

use super::threads::distant_home;
use crate::bindings::c::named_fields;
use crate::bindings::c::types::{Form, Type};
use crate::bindings::model::{Address, NativeType, Outcome, Scope, handles, type_error, values};
use crate::image::Image;

/// The bytes of the latest read and of the latest write. A copy needs both at once.
#[derive(Default)]
struct Scratch([RefCell<Vec<u8>>; 2]);

impl Trace for Scratch {
    fn trace(&self, _: &mut Tracer) {}
}

fn scratch(thread: &Thread, index: usize, bytes: Vec<u8>) -> Address {
    let mut kept = thread.state::<Scratch>().0[index].borrow_mut();
    *kept = bytes;
    Address(kept.as_mut_ptr() as usize)
}

enum Target {
    Memory(Address),
    Object(Value, &'static Type, usize),
}

fn target(thread: &Thread, pointer: Address, bytes: usize, writes: bool) -> Outcome<Target> {
    let (entry, offset) = super::resolve(thread, pointer)?;
    let buffer = interop::buffer(thread, entry.value);
    let native = interop::pointer(thread, entry.value);
    match (buffer, native, entry.ty) {
        (Some(buffer), ..) if offset + bytes > buffer.len => Err(type_error(
            thread,
            format!("byte {} is outside a buffer of {}", offset + bytes - 1, buffer.len),
        )),
        (Some(buffer), ..) if writes && !buffer.writable => {
            Err(type_error(thread, "the buffer is read-only"))
        }
        (Some(buffer), ..) => Ok(Target::Memory(Address(buffer.address) + offset)),
        (_, Some(address), _) => Ok(Target::Memory(Address(address) + offset)),
        (.., Some(ty))
            if values::length(thread, entry.value).is_some()
                && !matches!(ty.form, Form::Array(..)) =>
        {
            Ok(Target::Object(entry.value, super::array_type(ty, 0), offset))
        }
        (.., Some(ty)) => Ok(Target::Object(entry.value, ty, offset)),
        _ => Err(type_error(
            thread,
            "a script's value has no layout until polyglot_as_typed gives it one",
        )),
    }
}

/// Where the bytes that a handle points at can be read.
/// `is_pointer` says that they are loaded as one pointer.
pub(crate) fn read(
    thread: &Thread,
    image: &'static Image,
    pointer: Address,
    bytes: usize,
    is_pointer: bool,
) -> Outcome<Address> {
    if let Some(home) = distant_home(thread, image) {
        let copy = move |thread: &Thread| {
            Ok(read(thread, image, pointer, bytes, false)?.bytes(bytes).to_vec())
        };
        return Ok(scratch(thread, 0, home.call(thread, copy)?.unwrap_or_else(|| vec![0; bytes])));
    }
    let (object, ty, offset) = match target(thread, pointer, bytes, false)? {
        Target::Memory(address) => return Ok(address),
        Target::Object(object, ty, offset) => (object, ty, offset),
    };
    let mut window = Window {
        thread,
        range: offset..offset + bytes,
        bytes: vec![0; bytes],
        writes: false,
        is_pointer,
    };
    window.visit(object, ty, 0)?;
    Ok(scratch(thread, 0, window.bytes))
}

/// Where bytes for a handle are to be put, before [`write`].
pub(crate) fn room(
    thread: &Thread,
    image: &Image,
    pointer: Address,
    bytes: usize,
) -> Outcome<Address> {
    if distant_home(thread, image).is_some() {
        return Ok(scratch(thread, 1, vec![0; bytes]));
    }
    Ok(match target(thread, pointer, bytes, true)? {
        Target::Memory(address) => address,
        Target::Object(..) => scratch(thread, 1, vec![0; bytes]),
    })
}

pub(crate) fn write(
    thread: &Thread,
    image: &'static Image,
    pointer: Address,
    bytes: usize,
    written: Address,
) -> Outcome<()> {
    if let Some(home) = distant_home(thread, image) {
        let copy = move |thread: &Thread| {
            let room = room(thread, image, pointer, bytes)?;
            room.copy_from(written, bytes);
            write(thread, image, pointer, bytes, room)
        };
        return home.call(thread, copy).map(drop);
    }
    let Target::Object(object, ty, offset) = target(thread, pointer, bytes, true)? else {
        return Ok(());
    };
    Window {
        thread,
        range: offset..offset + bytes,
        bytes: written.bytes(bytes).into(),
        writes: true,
        is_pointer: false,
    }
    .visit(object, ty, 0)
}

/// The bytes of one access. The optimiser may have merged several fields or elements into it.
struct Window<'a> {
    thread: &'a Thread,
    range: Range<usize>,
    bytes: Vec<u8>,
    writes: bool,
    is_pointer: bool,
}

impl Window<'_> {
    fn visit(&mut self, object: Value, ty: &'static Type, at: usize) -> Outcome<()> {
        let thread = self.thread;
        match &ty.form {
            Form::Record(record) => {
                named_fields(record, at).into_iter().try_for_each(|(member, base)| {
                    let get = || values::required_member(thread, object, &member.name);
                    let set = |value| interop::write_member(thread, object, &member.name, value);
                    if member.field.bits.is_some() {
                        return Err(type_error(
                            thread,
                            format!(
                                "a script's object cannot be {}, which has bit-fields",
                                ty.name
                            ),
                        ));
                    }
                    self.slot(member.ty, base + member.field.offset, get, set)
                })
            }
            Form::Array(element, length) => {
                let size = element.size.max(1);
                let end = (self.range.end - at).div_ceil(size);
                let end = if *length == 0 { end } else { end.min(*length) };
                (self.range.start.saturating_sub(at) / size..end).try_for_each(|index| {
                    let get = || interop::read_element(thread, object, index as u64);
                    let set = |value| interop::write_element(thread, object, index as u64, value);
                    self.slot(element, at + index * size, get, set)
                })
            }
            _ => Err(type_error(
                thread,
                format!("{} is no array of {}", values::describe(thread, object), ty.name),
            )),
        }
    }

    fn slot(
        &mut self,
        ty: &'static Type,
        at: usize,
        get: impl Fn() -> Outcome<Value>,
        set: impl Fn(Value) -> Outcome<()>,
    ) -> Outcome<()> {
        let (start, end) = (at.max(self.range.start), (at + ty.size).min(self.range.end));
        if start >= end {
            return Ok(());
        } else if matches!(ty.form, Form::Record(_) | Form::Array(..)) {
            return self.visit(get()?, ty, at);
        }
        let (thread, shared) = (self.thread, start - self.range.start..end - self.range.start);
        Scope::lasting(thread, |scope| {
            scope.is_watched = self.is_pointer;
            let whole = scope.temporary(ty.size, 8);
            if !self.writes || shared.len() < ty.size {
                ty.store(scope, get()?, whole)?;
            }
            if !self.writes {
                self.bytes[shared.clone()]
                    .copy_from_slice((whole + (start - at)).bytes(shared.len()));
                return Ok(());
            }
            (whole + (start - at)).write_bytes(&self.bytes[shared]);
            let handle = matches!(ty.form, Form::Pointer(_))
                .then(|| handles::resolve(thread, whole.pointer()))
                .flatten();
            set(handle.map_or_else(|| ty.load(thread, whole), |(entry, _)| Ok(entry.value))?)
        })
    }
}
