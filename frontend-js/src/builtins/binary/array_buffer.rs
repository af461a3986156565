//! `ArrayBuffer` and `SharedArrayBuffer`.

use super::{Bytes, DataView, SharedMemory, Typed, allocate};
use crate::builtins::support::{
    incompatible, relative_range, require_new, species, species_constructor, this_object, to_index,
};
use crate::prelude::*;

pub(crate) struct ArrayBuffer {
    /// `None` once it is detached. One that can be resized may have more than its length.
    bytes: Slot<Option<Bytes>>,
    /// Its share of the context's `buffer_bytes`.
    length: Cell<usize>,
    total: Rc<Cell<usize>>,
    /// The greatest length, if it can be resized.
    pub max_length: Option<usize>,
    pub shared: Option<SharedMemory>,
    /// What has the bytes, if they are outside the heap and not shared.
    pub owner: Slot,
}

heap_type!(
    #[write_barriers]
    ArrayBuffer,
    "array buffer"
);

impl Trace for ArrayBuffer {
    fn trace(&self, tracer: &mut Tracer) {
        (self.bytes.get(), self.owner.get()).trace(tracer);
        self.shared.iter().for_each(|memory| tracer.external(memory.len()));
    }
}

saved!(ArrayBuffer, "array buffer");

impl Saved for ArrayBuffer {
    fn write(&self, out: &mut Saver) -> Saving {
        if self.shared.as_ref().is_some_and(SharedMemory::has_other_owners) {
            return Err("it holds a `SharedArrayBuffer` whose memory something else has too".into());
        } else if self.shared.is_none() && self.bytes().is_some_and(|it| it.is_external()) {
            return Err("it holds a buffer whose memory is the host's or native code's".into());
        }
        (self.shared.is_some(), self.max_length).save(out)?;
        out.each(self.bytes(), |out, bytes| {
            out.bytes(bytes[..self.len()].iter().map(Slot::get));
            Ok(())
        })
    }

    fn make(input: &mut Loader) -> Loading {
        let (cx, (is_shared, max_length, content)) =
            (input.cx, input.data::<(bool, Option<usize>, Option<&[u8]>)>()?);
        let bytes = content.unwrap_or_default();
        Flaw::unless(
            (bytes.len()..=i32::MAX as usize).contains(&max_length.unwrap_or(bytes.len())),
        )?;
        let mut buffer = if is_shared {
            let memory = SharedMemory::new(bytes.len(), max_length).filter(|_| content.is_some());
            let buffer = ArrayBuffer::sharing(cx, memory.ok_or(Flaw::Damaged)?);
            buffer.attached(cx)?.iter().zip(bytes).for_each(|(slot, &byte)| slot.set(byte));
            buffer
        } else {
            ArrayBuffer::new(cx, Buffer::from_slice(cx.heap(), bytes))
        };
        buffer.max_length = max_length;
        if content.is_none() {
            buffer.detach(cx);
        }
        Ok(cx.alloc(buffer).into())
    }
}

impl Drop for ArrayBuffer {
    fn drop(&mut self) {
        self.set_length(0);
    }
}

impl ArrayBuffer {
    pub fn new(cx: Cx, bytes: Bytes) -> ArrayBuffer {
        let buffer = ArrayBuffer {
            bytes: Slot::new(Some(bytes)),
            length: Cell::new(0),
            total: cx.agent.buffer_bytes.clone(),
            max_length: None,
            shared: None,
            owner: Slot::default(),
        };
        buffer.set_length(bytes.len());
        buffer
    }

    pub fn sharing(cx: Cx, memory: SharedMemory) -> ArrayBuffer {
        let mut buffer = ArrayBuffer::new(cx, memory.as_buffer(cx.heap()));
        buffer.set_length(memory.len());
        cx.heap().note_external(memory.len());
        (buffer.max_length, buffer.shared) = (memory.max_length(), Some(memory));
        buffer
    }

    pub fn into_object(self, cx: Cx) -> Obj {
        let prototype = if self.shared.is_some() { &SHARED_PROTOTYPE } else { &PROTOTYPE };
        cx.data_object(prototype.get(cx), self)
    }

    #[inline]
    pub fn bytes(&self) -> Option<Bytes> {
        self.bytes.get()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.shared.as_ref().map_or(self.length.get(), SharedMemory::len)
    }

    pub(super) fn attached(&self, cx: Cx) -> Res<Bytes> {
        self.bytes().map_or_else(|| cx.type_error("The ArrayBuffer is detached"), Ok)
    }

    fn detach(&self, cx: Cx) {
        cx.agent.never_detached.invalidate();
        self.bytes.set(None);
        self.set_length(0);
    }

    fn set_length(&self, length: usize) {
        self.total.update(|total| total - self.length.replace(length) + length);
    }

    /// A buffer of this length that starts with its bytes.
    pub fn copy(&self, cx: Cx, length: usize, max_length: Option<usize>) -> Res<ArrayBuffer> {
        let (old, new) = (self.attached(cx)?, allocate(cx, length)?);
        new.copy_from(0, &old[..length.min(self.len())]);
        let mut copy = ArrayBuffer::new(cx, new);
        copy.max_length = max_length;
        Ok(copy)
    }
}

pub(crate) static ARRAY_BUFFER: Intrinsic =
    Intrinsic::class("ArrayBuffer", 1, &PROTOTYPE, construct::<false>).with(&[
        Member::method("isView", 1, |_, args| {
            Ok((Typed::of(args.at(0)).is_some() || args.at(0).data::<DataView>().is_some()).into())
        }),
        species(),
    ]);

static PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&ARRAY_BUFFER).with(&[
    Member::getter("byteLength", |cx, args| Ok(this(cx, args, false)?.len().into())),
    Member::method("slice", 2, slice::<false>),
    Member::getter("maxByteLength", max_length::<false>),
    Member::getter("resizable", |cx, args| Ok(this(cx, args, false)?.max_length.is_some().into())),
    Member::method("resize", 1, resize::<false>),
    Member::method("transfer", 0, |cx, args| transfer(cx, args, true)),
    Member::method("transferToFixedLength", 0, |cx, args| transfer(cx, args, false)),
    Member::getter("detached", |cx, args| Ok(this(cx, args, false)?.bytes().is_none().into())),
    Member::tag("ArrayBuffer"),
]);

pub(crate) static SHARED_ARRAY_BUFFER: Intrinsic =
    Intrinsic::class("SharedArrayBuffer", 1, &SHARED_PROTOTYPE, construct::<true>)
        .with(&[species()]);

static SHARED_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&SHARED_ARRAY_BUFFER).with(&[
    Member::getter("byteLength", |cx, args| Ok(this(cx, args, true)?.len().into())),
    Member::method("slice", 2, slice::<true>),
    Member::getter("maxByteLength", max_length::<true>),
    Member::getter("growable", |cx, args| Ok(this(cx, args, true)?.max_length.is_some().into())),
    Member::method("grow", 1, resize::<true>),
    Member::tag("SharedArrayBuffer"),
]);

fn this(cx: Cx, args: &Args, is_shared: bool) -> Res<Gc<ArrayBuffer>> {
    let buffer = args.this.data::<ArrayBuffer>().filter(|it| it.shared.is_some() == is_shared);
    buffer.map_or_else(|| incompatible(cx, args), Ok)
}

/// DetachArrayBuffer.
pub(crate) fn detach_buffer(cx: Cx, buffer: Value) {
    buffer.data::<ArrayBuffer>().inspect(|buffer| buffer.detach(cx));
}

fn construct<const IS_SHARED: bool>(cx: Cx, args: &Args) -> Res {
    require_new(cx, args)?;
    let length = to_index(cx, args.at(0), "array buffer length")?;
    let max_length = match args
        .at(1)
        .is_any_object()
        .then(|| args.at(1).get(cx, "maxByteLength"))
        .transpose()?
    {
        None | Some(Value::UNDEFINED) => None,
        Some(max) => Some(to_index(cx, max, "array buffer max length")?),
    };
    if max_length.is_some_and(|max| length > max) {
        return cx.range_error("Invalid array buffer max length");
    }
    let default = if IS_SHARED { &SHARED_PROTOTYPE } else { &PROTOTYPE };
    let prototype = cx.prototype_for(args.new_target, default)?;
    let refuse = || cx.range_error("Array buffer allocation failed");
    let mut buffer = if max_length.is_some_and(|max| max > i32::MAX as usize) {
        return refuse();
    } else if IS_SHARED {
        cx.make_room(length)?;
        let Some(memory) = SharedMemory::new(length, max_length) else { return refuse() };
        ArrayBuffer::sharing(cx, memory)
    } else {
        ArrayBuffer::new(cx, allocate(cx, length)?)
    };
    buffer.max_length = max_length;
    Ok(cx.data_object(prototype, buffer).into())
}

fn max_length<const IS_SHARED: bool>(cx: Cx, args: &Args) -> Res {
    let buffer = this(cx, args, IS_SHARED)?;
    Ok(buffer.bytes().and(buffer.max_length).unwrap_or(buffer.len()).into())
}

fn slice<const IS_SHARED: bool>(cx: Cx, args: &Args) -> Res {
    let source = this(cx, args, IS_SHARED)?;
    source.attached(cx)?;
    let range = relative_range(cx, args.at(0), args.at(1), source.len() as u64)?;
    let range = range.start as usize..range.end as usize;
    let default = if IS_SHARED { &SHARED_ARRAY_BUFFER } else { &ARRAY_BUFFER };
    let constructor = species_constructor(cx, this_object(cx, args)?, default)?;
    let copy = constructor.construct(cx, &[range.len().into()], constructor)?;
    let suits = |it: &Gc<ArrayBuffer>| {
        let is_new = *it != source && (!IS_SHARED || it.shared != source.shared);
        is_new && it.shared.is_some() == IS_SHARED && it.len() >= range.len()
    };
    let Some(target) = copy.data().filter(suits).and_then(|it| it.bytes()) else {
        return cx.type_error("The buffer's species did not make a new buffer that is long enough");
    };
    let rest = range.start.min(source.len())..range.end.min(source.len());
    target.copy_from(0, &source.attached(cx)?[rest]);
    Ok(copy.into())
}

fn resize<const IS_SHARED: bool>(cx: Cx, args: &Args) -> Res {
    let buffer = this(cx, args, IS_SHARED)?;
    let Some(max) = buffer.max_length else { return incompatible(cx, args) };
    let length = to_index(cx, args.at(0), "array buffer length")?;
    let (bytes, before) = (buffer.attached(cx)?, buffer.len());
    let refuse = || cx.range_error(format!("Invalid array buffer length: {length}"));
    if length > max {
        return refuse();
    } else if let Some(memory) = &buffer.shared {
        cx.make_room(length.saturating_sub(before))?;
        if !memory.grow(length) {
            return refuse();
        }
        cx.heap().note_external(length - before);
    } else if length > bytes.len() || length < bytes.len() / 4 {
        let room = if length > before { length.max(2 * before).min(max) } else { length };
        let new = allocate(cx, room)?;
        new.copy_from(0, &bytes[..before.min(length)]);
        buffer.bytes.set(Some(new));
    } else {
        bytes[before.min(length)..length].iter().for_each(|byte| byte.set(0));
    }
    buffer.set_length(length);
    Ok(Value::UNDEFINED)
}

/// ArrayBufferCopyAndDetach.
fn transfer(cx: Cx, args: &Args, stays_resizable: bool) -> Res {
    let source = this(cx, args, false)?;
    let length = match args.at(0) {
        Value::UNDEFINED => source.len(),
        length => to_index(cx, length, "array buffer length")?,
    };
    let (bytes, max_length) = (source.attached(cx)?, source.max_length.filter(|_| stays_resizable));
    let target = if max_length.is_some_and(|max| length > max) {
        return cx.range_error(format!("Invalid array buffer length: {length}"));
    } else if length == bytes.len() && source.max_length.is_none() && !bytes.is_external() {
        ArrayBuffer::new(cx, bytes)
    } else {
        source.copy(cx, length, max_length)?
    };
    let target = target.into_object(cx);
    detach_buffer(cx, args.this);
    Ok(target.into())
}
