//! Typed arrays: their constructors and their internal methods.

use super::element::{self, decode, encode, is_big, load, store};
use super::methods::{TYPED_ARRAY, TYPED_ARRAY_PROTOTYPE};
use super::{ArrayBuffer, Bytes, allocate, new_buffer, state_of};
use crate::builtins::support::{require_new, to_index};
use crate::objects::array;
use crate::objects::array::MAX_DENSE;
use crate::objects::convert::{number_to_string, string_to_number};
use crate::objects::object::Backing;
use crate::prelude::*;

macro_rules! intrinsics {
    ($($element:ident)*) => {
        /// Indexed by [`ElementType`].
        pub(crate) static CONSTRUCTORS: [Intrinsic; 12] = [$(Intrinsic::class(concat!(stringify!($element), "Array"), 3, &PROTOTYPES[ElementType::$element as usize], |cx, args| construct(cx, args, ElementType::$element)).extending(&TYPED_ARRAY).with(&[Member::constant("BYTES_PER_ELEMENT", ElementType::$element.bytes() as f64)])),*];

        static PROTOTYPES: [Intrinsic; 12] = [$(Intrinsic::inheriting(&TYPED_ARRAY_PROTOTYPE).with({
                static MEMBERS: [Member; 2] = [
                    Member::intrinsic("constructor", &CONSTRUCTORS[ElementType::$element as usize]),
                    Member::constant("BYTES_PER_ELEMENT", ElementType::$element.bytes() as f64),
                ];
                &MEMBERS
            })),*];
    };
}

intrinsics!(Int8 Uint8 Uint8Clamped Int16 Uint16 Int32 Uint32 Float32 Float64 BigInt64 BigUint64 Float16);

/// A typed array as it is now. Once a script has run its buffer may have been detached or resized,
/// and this is out of date, though its bytes are still there.
#[derive(Clone, Copy)]
pub(crate) struct Typed {
    pub object: Obj,
    pub element: ElementType,
    pub buffer: Obj,
    pub bytes: Bytes,
    /// In elements.
    pub start: usize,
    /// Zero if it is outside its buffer.
    pub length: usize,
    /// Whether the buffer is detached, or has shrunk so that the array no longer fits.
    pub is_outside: bool,
}

impl Typed {
    #[inline(always)]
    pub fn of(value: Value) -> Option<Typed> {
        let object = value.as_object()?;
        let (element, buffer) = (object.element_type()?, object.data::<Backing>()?.buffer);
        let number = |slot| object.slot(slot).get().as_int().map(|it| it as usize);
        let (start, fixed) = (number(2), number(3));
        let (state, start) = (buffer.data::<ArrayBuffer>()?, start?);
        let length = match (state.bytes(), state.max_length) {
            (None, _) => None,
            (_, None) => fixed,
            _ => (state.len() / element.bytes())
                .checked_sub(start)
                .and_then(|room| fixed.or(Some(room)).filter(|&it| it <= room)),
        };
        let (bytes, is_outside) =
            (state.bytes().or_else(|| object.slot(1).get().cast())?, length.is_none());
        Some(Typed {
            object,
            element,
            buffer,
            bytes,
            start,
            length: length.unwrap_or(0),
            is_outside,
        })
    }

    /// The same, after a script may have run.
    #[inline(always)]
    pub fn now(self) -> Typed {
        Typed::of(self.object.into()).unwrap_or(self)
    }

    /// Whether its length follows its buffer's.
    pub fn tracks_length(self) -> bool {
        self.object.slot(3).get().is_undefined()
    }

    #[inline(always)]
    pub fn require(cx: Cx, value: Value) -> Res<Typed> {
        Typed::of(value).map_or_else(|| cx.type_error("this is not a typed array."), Ok)
    }

    /// ValidateTypedArray.
    #[inline(always)]
    pub fn attached(cx: Cx, value: Value) -> Res<Typed> {
        match Typed::require(cx, value)? {
            typed if typed.is_outside => {
                state_of(typed.buffer).attached(cx)?;
                cx.type_error("The typed array is out of its buffer's bounds")
            }
            typed => Ok(typed),
        }
    }

    /// A new array of zeros, with its own buffer.
    pub fn new(cx: Cx, element: ElementType, length: usize, prototype: Option<Obj>) -> Res<Typed> {
        if length > u32::MAX as usize {
            return cx.range_error(format!("Invalid typed array length: {length}"));
        }
        let bytes = allocate(cx, length * element.bytes())?;
        let prototype = prototype.unwrap_or_else(|| PROTOTYPES[element as usize].get(cx));
        let buffer = new_buffer(cx, bytes);
        let object = cx.typed_array_object(prototype, buffer, element, bytes, (0, length));
        Ok(Typed { object, element, buffer, bytes, start: 0, length, is_outside: false })
    }

    /// An array of the memory of another language's buffer, which it keeps alive.
    #[allow(unsafe_code)]
    pub fn over(cx: Cx, owner: Value, memory: interop::Bytes) -> Res<Obj> {
        use interop::ElementType as Held;
        let element = match memory.element {
            Held::I8 => ElementType::Int8,
            Held::I16 => ElementType::Int16,
            Held::U16 => ElementType::Uint16,
            Held::I32 => ElementType::Int32,
            Held::U32 => ElementType::Uint32,
            Held::I64 => ElementType::BigInt64,
            Held::U64 => ElementType::BigUint64,
            Held::F32 => ElementType::Float32,
            Held::F64 => ElementType::Float64,
            _ => ElementType::Uint8,
        };
        let first = std::ptr::NonNull::new(memory.address as *mut u8);
        let Some((first, length)) = first.zip(i32::try_from(memory.len).ok()) else {
            return cx.range_error(format!("A typed array cannot have these {} bytes", memory.len));
        };
        // SAFETY: a buffer's bytes stay while its value lives, or are as trusted as native code.
        let bytes = unsafe { Buffer::external(cx.heap(), first, length as u32) };
        let (prototype, buffer) = (PROTOTYPES[element as usize].get(cx), new_buffer(cx, bytes));
        state_of(buffer).owner.set(owner);
        Ok(cx.typed_array_object(
            prototype,
            buffer,
            element,
            bytes,
            (0, memory.len / element.bytes()),
        ))
    }

    /// A plain view of some of its elements. Its buffer has a fixed length, and is attached.
    pub fn part(self, cx: Cx, elements: Range<usize>) -> Obj {
        let prototype = PROTOTYPES[self.element as usize].get(cx);
        cx.typed_array_object(
            prototype,
            self.buffer,
            self.element,
            self.bytes,
            (self.start + elements.start, elements.len()),
        )
    }

    /// Where these elements are in `bytes`.
    #[inline]
    pub fn byte_range(self, elements: Range<usize>) -> Range<usize> {
        let size = self.element.bytes();
        (self.start + elements.start) * size..(self.start + elements.end) * size
    }

    #[inline]
    pub fn bits(self, index: usize) -> u64 {
        load(&self.bytes[self.byte_range(index..index + 1)])
    }

    #[inline]
    pub fn fill(self, elements: Range<usize>, bits: u64) {
        store(&self.bytes[self.byte_range(elements)], self.element.bytes(), bits);
    }

    #[inline]
    pub fn get(self, cx: Cx, index: usize) -> Value {
        decode(cx, self.element, self.bits(index))
    }

    #[inline]
    pub fn set(self, cx: Cx, index: usize, value: Value) -> Res<()> {
        let (bits, now) = (encode(cx, self.element, value)?, self.now());
        if index < now.length {
            now.fill(index..index + 1, bits);
        }
        Ok(())
    }

    /// Copies elements of `source`, which may share the buffer, to `offset` onwards.
    pub fn copy_from(self, cx: Cx, offset: usize, source: Typed, range: Range<usize>) -> Res<()> {
        if is_big(self.element) != is_big(source.element) {
            return cx.type_error("Cannot mix BigInt and other types, use explicit conversions");
        } else if self.element == source.element {
            let target = self.byte_range(offset..offset).start;
            self.bytes.copy_from(target, &source.bytes[source.byte_range(range)]);
            return Ok(());
        }
        let may_overlap =
            source.bytes == self.bytes || source.bytes.is_external() || self.bytes.is_external();
        let source = if may_overlap { source.duplicate(cx)? } else { source };
        (offset..).zip(range).try_for_each(|(to, from)| {
            cx.safepoint()?;
            self.set(cx, to, source.get(cx, from))
        })
    }

    pub fn duplicate(self, cx: Cx) -> Res<Typed> {
        let copy = Typed::new(cx, self.element, self.length, None)?;
        copy.copy_from(cx, 0, self, 0..self.length).map(|()| copy)
    }
}

fn construct(cx: Cx, args: &Args, element: ElementType) -> Res {
    require_new(cx, args)?;
    let prototype = || cx.prototype_for(args.new_target, &PROTOTYPES[element as usize]);
    if !args.at(0).is_any_object() {
        let length = to_index(cx, args.at(0), "typed array length")?;
        return Ok(Typed::new(cx, element, length, Some(prototype()?))?.object.into());
    }
    let (source, prototype) = (args.at(0).to_object(cx)?, prototype()?);
    if source.data::<ArrayBuffer>().is_some() {
        return view(cx, args, element, source, prototype);
    } else if source.kind() == Kind::TypedArray {
        let source = Typed::attached(cx, source.into())?;
        let copy = Typed::new(cx, element, source.length, Some(prototype))?;
        return copy.copy_from(cx, 0, source, 0..source.length).map(|()| copy.object.into());
    }
    if foreign::is_array(args.at(0)) && args.from(1).iter().any(|it| !it.is_undefined()) {
        let name = args.at(0).describe(cx);
        return cx.type_error(format!(
            "A typed array cannot be a view of {name}. Leave out the offset and length to copy it"
        ));
    }
    let source = items_of(cx, source.into())?;
    let copy = Typed::new(cx, element, source.length(cx)? as usize, Some(prototype))?;
    for index in 0..copy.length {
        copy.fill(
            index..index + 1,
            encode(cx, element, array::element(cx, source, index as u64)?)?,
        );
    }
    Ok(copy.object.into())
}

/// An array-like object with the items of an iterable, or else the source itself.
pub(super) fn items_of(cx: Cx, source: Value) -> Res<Obj> {
    match source.get_method(cx, &symbols::ITERATOR)? {
        Some(method) => Ok(cx.array_from(Iter::from_method(cx, source, method)?.collect(cx)?)),
        None => source.to_object(cx),
    }
}

fn view(cx: Cx, args: &Args, element: ElementType, buffer: Obj, prototype: Obj) -> Res {
    let (offset, size) = (to_index(cx, args.at(1), "start offset")?, element.bytes());
    let misaligned = |what| {
        cx.range_error(format!(
            "{what} of {} should be a multiple of {size}",
            element::name(element)
        ))
    };
    if offset % size != 0 {
        return misaligned("start offset");
    }
    let wanted =
        (!args.at(2).is_undefined()).then(|| to_index(cx, args.at(2), "typed array length"));
    let (wanted, state) = (wanted.transpose()?, state_of(buffer));
    let (bytes, is_fixed) = (state.attached(cx)?, state.max_length.is_none());
    let length = match (wanted, state.len().checked_sub(offset)) {
        (None, _) if is_fixed && state.len() % size != 0 => return misaligned("byte length"),
        (_, None) => {
            return cx
                .range_error(format!("Start offset {offset} is outside the bounds of the buffer"));
        }
        (None, Some(rest)) => rest / size,
        (Some(length), Some(rest)) if length <= rest / size => length,
        (Some(length), _) => {
            return cx.range_error(format!("Invalid typed array length: {length}"));
        }
    };
    Ok(Value::from(match is_fixed {
        true => cx.typed_array_object(prototype, buffer, element, bytes, (offset / size, length)),
        false => cx.resizable_array_object(prototype, buffer, element, (offset / size, wanted)),
    }))
}

/// What a key means to a typed array.
enum Place {
    Named,
    /// A key that reads as a number, but is not a valid index.
    Nowhere(Typed),
    Element(Typed, usize),
}

fn place(cx: Cx, object: Obj, key: Key) -> Place {
    let is_numeric = |text: Gc<Str>| {
        let may_be = matches!(text.units().get(0), Some(0x2D | 0x30..=0x39 | 0x49 | 0x4E));
        may_be
            && (text.is("-0") || number_to_string(cx, string_to_number(text.units())).equals(&text))
    };
    let typed = (key.index().is_some() || key.as_string().is_some_and(is_numeric))
        .then(|| Typed::of(object.into()));
    match (typed.flatten(), key.index()) {
        (None, _) => Place::Named,
        (Some(typed), Some(index)) if (index as usize) < typed.length => {
            Place::Element(typed, index as usize)
        }
        (Some(typed), _) => Place::Nowhere(typed),
    }
}

pub(crate) struct TypedArrayMethods;

impl Exotic for TypedArrayMethods {
    fn get_own(&self, cx: Cx, object: Obj, key: Key) -> Res<Option<Own>> {
        Ok(match place(cx, object, key) {
            Place::Named => object.ordinary_get_own(cx, key),
            Place::Nowhere(_) => None,
            Place::Element(typed, index) => Some(Own::new(typed.get(cx, index), Flags::ALL)),
        })
    }

    fn define(&self, cx: Cx, object: Obj, key: Key, descriptor: Descriptor) -> Res<bool> {
        let Descriptor { value, writable, enumerable, configurable, .. } = descriptor;
        let is_plain = !descriptor.is_accessor()
            && ![writable, enumerable, configurable].contains(&Some(false));
        match place(cx, object, key) {
            Place::Named => object.ordinary_define(cx, key, descriptor),
            Place::Element(typed, index) if is_plain => {
                value.map_or(Ok(()), |value| typed.set(cx, index, value)).map(|()| true)
            }
            _ => Ok(false),
        }
    }

    fn has(&self, cx: Cx, object: Obj, key: Key) -> Res<bool> {
        match place(cx, object, key) {
            Place::Named if object.ordinary_get_own(cx, key).is_some() => Ok(true),
            Place::Named => {
                object.prototype().map_or(Ok(false), |prototype| prototype.has(cx, key))
            }
            place => Ok(matches!(place, Place::Element(..))),
        }
    }

    fn get(&self, cx: Cx, object: Obj, key: Key, receiver: Value) -> Res {
        match place(cx, object, key) {
            Place::Named => object.ordinary_get(cx, key, receiver),
            Place::Nowhere(_) => Ok(Value::UNDEFINED),
            Place::Element(typed, index) => Ok(typed.get(cx, index)),
        }
    }

    fn set(&self, cx: Cx, object: Obj, key: Key, value: Value, receiver: Value) -> Res<bool> {
        match (place(cx, object, key), receiver == object.value()) {
            (Place::Element(typed, index), true) => typed.set(cx, index, value).map(|()| true),
            // Converting the value may grow the buffer.
            (Place::Nowhere(typed), true) => typed
                .set(cx, key.index().map_or(usize::MAX, |it| it as usize), value)
                .map(|()| true),
            (Place::Nowhere(_), false) => Ok(true),
            _ => object.ordinary_set(cx, key, value, receiver),
        }
    }

    fn delete(&self, cx: Cx, object: Obj, key: Key) -> Res<bool> {
        Ok(match place(cx, object, key) {
            Place::Named => object.ordinary_delete(cx, key),
            place => matches!(place, Place::Nowhere(_)),
        })
    }

    fn prevent_extensions(&self, cx: Cx, object: Obj) -> Res<bool> {
        let typed = Typed::require(cx, object.into())?;
        let can_only_grow = state_of(typed.buffer).shared.is_some();
        let is_fixed =
            !object.has_trait(traits::RESIZABLE) || can_only_grow && !typed.tracks_length();
        Ok(is_fixed.then(|| object.ordinary_prevent_extensions(cx)).is_some())
    }

    fn plain_item(&self, cx: Cx, object: Obj, index: usize) -> Option<Value> {
        Typed::of(object.into()).filter(|it| index < it.length).map(|it| it.get(cx, index))
    }

    fn iterated_length(&self, cx: Cx, object: Obj) -> Res<u64> {
        Ok(Typed::attached(cx, object.into())?.length as u64)
    }

    fn keys(&self, cx: Cx, object: Obj) -> Res<Keys> {
        let (mut keys, length) = (Keys::new(cx), Typed::require(cx, object.into())?.length);
        if length > MAX_DENSE {
            return cx.range_error("Invalid array length");
        }
        paced(0..length).for_each(|index| keys.push(index.key(cx)));
        object.ordinary_keys(cx).iter().for_each(|key| keys.push(key));
        Ok(keys)
    }
}

/// Gives a typed array from a snapshot its buffer. `None` if it does not fit that.
pub(crate) fn attach_view(
    cx: Cx,
    view: Obj,
    buffer: Obj,
    (start, length): (usize, Option<usize>),
) -> Option<()> {
    let (state, width) = (buffer.data::<ArrayBuffer>()?, view.element_type()?.bytes());
    let end = Some((start + length.unwrap_or(0)) * width).filter(|&it| it <= i32::MAX as usize)?;
    let is_resizable = view.has_trait(traits::RESIZABLE);
    let bytes = match state.bytes() {
        _ if is_resizable => Buffer::from_slice(cx.heap(), &[]),
        Some(bytes) if state.max_length.is_none() => bytes,
        Some(_) => return None,
        None => Buffer::try_new(cx.heap(), end, 0)?,
    };
    let is_placed =
        state.bytes().is_none() || bytes.is_external() == view.has_trait(traits::EXTERNAL);
    (is_resizable || (length.is_some() && end <= bytes.len() && is_placed)).then_some(())?;
    let first = if is_resizable { 0 } else { bytes.as_ptr() as usize + start * width };
    let backing = cx.alloc(Backing { buffer, first }).into();
    let length = length.map_or(Value::UNDEFINED, Value::from);
    (0..)
        .zip([backing, bytes.into(), start.into(), length])
        .for_each(|(at, it)| view.slot(at).set(it));
    Some(())
}
