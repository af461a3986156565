//! Loads and stores through a handle, which read and write the script's value as they happen.

use std::cell::RefCell;
use std::ops::Range;

use perigord_engine::trace_fields;

use super::threads::distant_context;
use crate::bindings::c::layouts;
use crate::bindings::c::types::{Form, Type};
use crate::bindings::model::prelude::*;
use crate::image::Image;

/// The bytes of the latest read and of the latest write. A copy needs both at once.
#[derive(Default)]
struct Scratch([RefCell<Vec<u8>>; 2]);

trace_fields!(Scratch, []);

fn scratch(thread: &Thread, index: usize, bytes: Vec<u8>) -> Address {
    let mut kept = thread.state::<Scratch>().0[index].borrow_mut();
    *kept = bytes;
    Address(kept.as_mut_ptr() as usize)
}

enum Target {
    Memory(Address),
    Object(Value, Arc<Type>, usize),
}

fn target(thread: &Thread, pointer: Address, bytes: usize, writes: bool) -> Outcome<Target> {
    let (entry, offset) = super::resolve(thread, pointer)?;
    let buffer = interop::buffer(thread, entry.value);
    let native = interop::pointer(thread, entry.value);
    match (buffer, native, entry.ty.and_then(|number| layouts::get(thread, number))) {
        (Some(buffer), ..) if offset + bytes > buffer.len => {
            refuse!(thread, "byte {} is outside a buffer of {}", offset + bytes - 1, buffer.len)
        }
        (Some(buffer), ..) if writes && !buffer.writable => {
            refuse!(thread, "the buffer is read-only")
        }
        (Some(buffer), ..) => Ok(Target::Memory(Address(buffer.address) + offset)),
        (_, Some(address), _) => Ok(Target::Memory(Address(address) + offset)),
        (.., Some(ty)) => {
            let is_element = values::length(thread, entry.value).is_some()
                && !matches!(ty.form, Form::Array(..));
            let whole = if is_element { layouts::array(thread, &ty, 0) } else { ty };
            Ok(Target::Object(entry.value, whole, offset))
        }
        _ => refuse!(thread, "a script's value has no layout until polyglot_as_typed gives it one"),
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
    if let Some(context) = distant_context(thread, image) {
        let copy = move |thread: &Thread| {
            Ok(read(thread, image, pointer, bytes, false)?.bytes(bytes).to_vec())
        };
        let copied = context.call(thread, copy)?.unwrap_or_else(|| vec![0; bytes]);
        return Ok(scratch(thread, 0, copied));
    }
    let (object, ty, offset) = match target(thread, pointer, bytes, false)? {
        Target::Memory(address) => return Ok(address),
        Target::Object(object, ty, offset) => (object, ty, offset),
    };
    let (range, bytes) = (offset..offset + bytes, vec![0; bytes]);
    let mut window = Window { thread, range, bytes, writes: false, is_pointer };
    window.visit(object, &ty, 0)?;
    Ok(scratch(thread, 0, window.bytes))
}

/// Where bytes for a handle are to be put, before [`write`].
pub(crate) fn room(
    thread: &Thread,
    image: &Image,
    pointer: Address,
    bytes: usize,
) -> Outcome<Address> {
    if distant_context(thread, image).is_some() {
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
    if let Some(context) = distant_context(thread, image) {
        let copy = move |thread: &Thread| {
            let room = room(thread, image, pointer, bytes)?;
            room.copy_from(written, bytes);
            write(thread, image, pointer, bytes, room)
        };
        return context.call(thread, copy).map(drop);
    }
    let Target::Object(object, ty, offset) = target(thread, pointer, bytes, true)? else {
        return Ok(());
    };
    let (range, bytes) = (offset..offset + bytes, written.bytes(bytes).into());
    Window { thread, range, bytes, writes: true, is_pointer: false }.visit(object, &ty, 0)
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
    fn visit(&mut self, object: Value, ty: &Type, at: usize) -> Outcome<()> {
        let thread = self.thread;
        match &ty.form {
            Form::Record(record) => record.get().named.iter().try_for_each(|part| {
                let Field { name, offset, bits: None, .. } = &part.field else {
                    return refuse!(
                        thread,
                        "a script's object cannot be {}, which has bit-fields",
                        ty.name
                    );
                };
                let get = || values::required_member(thread, object, name);
                let set = |value| interop::write_member(thread, object, name, value);
                self.slot(&part.ty, at + offset, get, set)
            }),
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
            _ => refuse!(thread, "{} is no array of {}", values::describe(thread, object), ty.name),
        }
    }

    fn slot(
        &mut self,
        ty: &Type,
        at: usize,
        get: impl Fn() -> Outcome,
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
                ty.shared().store(scope, get()?, whole)?;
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
            set(handle
                .map_or_else(|| ty.shared().load(thread, whole), |(entry, _)| Ok(entry.value))?)
        })
    }
}
