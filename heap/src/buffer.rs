//! Indexed storage in collected memory.

use crate::gc::cell_of;
use crate::layout::{BUFFER_ITEMS, cell_size};
use crate::space::out_of_memory;
use crate::{Class, Gc, Heap, HeapType, Slot, Trace, Tracer, Value};
use std::marker::PhantomData;
use std::ops::Deref;

/// A fixed number of items, stored in the cell itself. It dereferences to a slice of slots.
#[repr(C)]
pub struct Buffer<V = Value> {
    length: u32,
    element: PhantomData<V>,
    /// One if the cell has only the items' address. As a slot, it also tells the compiler that what
    /// follows a shared reference may change.
    is_external: Slot<u32>,
}

mod sealed {
    pub trait Sealed {}
}

/// What a [`Buffer`] can hold: values or plain numbers.
pub trait Element: Copy + Trace + sealed::Sealed + 'static {
    #[doc(hidden)]
    fn buffer_class() -> &'static Class;
}

macro_rules! elements {
    ($($type:ty: $class:ident),*) => {
        $(
            static $class: Class = Class::new::<Buffer<$type>>("buffer", &$class);
            impl sealed::Sealed for $type {}
            impl Element for $type {
                #[inline]
                fn buffer_class() -> &'static Class {
                    &$class
                }
            }
        )*

        pub(crate) fn is_buffer(class: &Class) -> bool {
            $(*class == $class)||*
        }
    };
}

elements!(Value: VALUES, u8: BYTES, u16: U16S, u32: U32S, u64: U64S, i32: I32S, i64: I64S, f64: F64S);

// SAFETY: each element type has its own class, made for its buffer.
unsafe impl<V: Element> HeapType for Buffer<V> {
    const HAS_WRITE_BARRIERS: bool = true;

    #[inline]
    fn class() -> &'static Class {
        V::buffer_class()
    }
}

impl<V: Element> Trace for Buffer<V> {
    fn trace(&self, tracer: &mut Tracer) {
        if *V::buffer_class() == VALUES {
            self[..].trace(tracer);
        }
    }
}

impl<V: Element> Buffer<V> {
    /// `length` copies of `fill`.
    #[inline]
    pub fn new(heap: &Heap, length: usize, fill: V) -> Gc<Buffer<V>> {
        Buffer::try_new(heap, length, fill).unwrap_or_else(|| out_of_memory(length))
    }

    /// Like [`Buffer::new`], but `None` if that is too long or the memory is not there.
    #[inline]
    pub fn try_new(heap: &Heap, length: usize, fill: V) -> Option<Gc<Buffer<V>>> {
        Buffer::build(heap, &[], length, fill)
    }

    /// A copy of `items`.
    #[inline]
    pub fn from_slice(heap: &Heap, items: &[V]) -> Gc<Buffer<V>> {
        // SAFETY: a slot has the layout of its contents, and these are only read.
        let slots = unsafe { std::slice::from_raw_parts(items.as_ptr().cast(), items.len()) };
        Buffer::from_slots(heap, slots)
    }

    /// A copy of what `slots` hold.
    #[inline]
    pub fn from_slots(heap: &Heap, slots: &[Slot<V>]) -> Gc<Buffer<V>> {
        // SAFETY: the buffer is exactly as long as what is copied into it.
        unsafe { Buffer::copy(heap, slots, slots.len()) }
            .unwrap_or_else(|| out_of_memory(size_of_val(slots)))
    }

    /// A copy of `items` that `fill` pads to at least `length`, and to whatever else its cell has room for.
    /// It is to replace them, so if they are many a heap limit no longer counts them as live.
    pub fn grown(heap: &Heap, items: &[Slot<V>], length: usize, fill: V) -> Gc<Buffer<V>> {
        let bytes = cell_size(BUFFER_ITEMS + length.max(items.len()) * size_of::<V>());
        let grown = Buffer::build(heap, items, (bytes - BUFFER_ITEMS) / size_of::<V>(), fill);
        if size_of_val(items) >= crate::checkpoint::LARGE {
            heap.note_outgrown(items.as_ptr() as usize);
        }
        grown.unwrap_or_else(|| out_of_memory(bytes))
    }

    #[inline]
    fn build(heap: &Heap, items: &[Slot<V>], length: usize, fill: V) -> Option<Gc<Buffer<V>>> {
        // SAFETY: the items after the copied ones are written here.
        unsafe {
            let buffer = Buffer::copy(heap, items, length)?;
            (items.len()..length).for_each(|index| buffer.as_ptr().add(index).write(fill));
            Some(buffer)
        }
    }

    /// # Safety
    /// `length` must be at least that of `items`, and the caller must write the items after those.
    #[inline]
    pub(crate) unsafe fn copy(
        heap: &Heap,
        items: &[Slot<V>],
        length: usize,
    ) -> Option<Gc<Buffer<V>>> {
        let stored = u64::from(u32::try_from(length).ok()?);
        // SAFETY: the cell has room for the length and the items.
        unsafe {
            let cell = heap
                .try_alloc_raw(Self::class().address(), BUFFER_ITEMS + length * size_of::<V>())?;
            (cell as *mut u64).add(1).write(stored);
            let (to, from) = ((cell + BUFFER_ITEMS) as *mut V, items.as_ptr().cast::<V>());
            match items.len() {
                // A few have often just been stored, and a load of two at once would wait for that.
                few @ ..=4 => {
                    (0..few).for_each(|at| to.add(at).write(from.add(at).read_volatile()))
                }
                many => to.copy_from_nonoverlapping(from, many),
            }
            Some(Gc::from_address(cell))
        }
    }

    /// The address of the first item. It does not change while the buffer lives. A value that is
    /// stored through it needs a [`write_barrier`](crate::write_barrier) on its slot.
    #[inline]
    pub fn as_ptr(&self) -> *mut V {
        let items = (cell_of(self) + BUFFER_ITEMS) as *mut V;
        // SAFETY: the cell of an external buffer has an address there.
        if self.is_external() { unsafe { items.cast::<*mut V>().read() } } else { items }
    }

    /// Whether the items are [outside](Buffer::external) the cell.
    #[inline]
    pub fn is_external(&self) -> bool {
        size_of::<V>() == 1 && self.is_external.get() != 0
    }

    /// Copies the items in `source` to `destination` onwards, as `slice::copy_within` does.
    pub fn copy_within(&self, source: std::ops::Range<usize>, destination: usize) {
        self.copy_from(destination, &self[source]);
    }

    /// Copies `items`, which may be part of this buffer, to `destination` onwards.
    pub fn copy_from(&self, destination: usize, items: &[Slot<V>]) {
        let written = self[destination..][..items.len()].as_ptr_range();
        if *V::buffer_class() == VALUES {
            crate::cards::dirty_all(written.start as usize..written.end as usize);
        }
        // SAFETY: both ranges are in bounds, and slots may be written through shared references.
        unsafe { self.as_ptr().add(destination).copy_from(items.as_ptr().cast(), items.len()) }
    }
}

impl Buffer<u8> {
    /// Bytes that lie outside the heap. Steps that read the items in a buffer's cell must not be given it.
    ///
    /// # Safety
    /// The bytes must be valid whenever the buffer is used.
    pub unsafe fn external(
        heap: &Heap,
        first: std::ptr::NonNull<u8>,
        length: u32,
    ) -> Gc<Buffer<u8>> {
        let buffer = Buffer::from_slice(heap, &first.as_ptr().expose_provenance().to_ne_bytes());
        // SAFETY: the length and the flag are the cell's second word, and nothing else has seen it.
        unsafe { (cell_of(&*buffer) as *mut u64).add(1).write(u64::from(length) | 1 << 32) };
        buffer
    }
}

impl Buffer<Value> {
    /// The buffer of no values, which all heaps share.
    #[inline]
    pub fn empty() -> Gc<Buffer<Value>> {
        /// A large cell that is always marked.
        #[repr(C, align(16))]
        struct Static(u64, &'static Class, u64);
        static EMPTY: Static = Static(1, &VALUES, 0);
        // SAFETY: a buffer's header and length are there, and nothing writes to an empty buffer.
        unsafe { Gc::from_address(&raw const EMPTY as usize + 8) }
    }
}

impl<V: Element> Deref for Buffer<V> {
    type Target = [Slot<V>];

    #[inline]
    fn deref(&self) -> &[Slot<V>] {
        // SAFETY: a buffer exists only in a cell, and has `length` items at that address.
        unsafe { std::slice::from_raw_parts(self.as_ptr().cast(), self.length as usize) }
    }
}

/// A growable list of values that the collector sees, as long as the list itself is on the stack
/// or in a traced field.
pub struct RootedVec {
    heap: usize,
    buffer: Gc<Buffer<Value>>,
    length: usize,
    /// Whether the heap knows that the buffer may change with no barrier.
    is_exposed: bool,
}

impl RootedVec {
    /// An empty list.
    #[inline]
    pub fn new(heap: &Heap) -> RootedVec {
        RootedVec {
            heap: std::ptr::from_ref(heap.state()) as usize,
            buffer: Buffer::empty(),
            length: 0,
            is_exposed: false,
        }
    }

    /// An empty list with room for this many.
    #[inline]
    pub fn with_capacity(heap: &Heap, capacity: usize) -> RootedVec {
        RootedVec { buffer: Buffer::new(heap, capacity, Value::EMPTY), ..RootedVec::new(heap) }
    }

    /// A list that starts as a copy of `values`.
    pub fn from_slice(heap: &Heap, values: &[Value]) -> RootedVec {
        RootedVec {
            buffer: Buffer::from_slice(heap, values),
            length: values.len(),
            ..RootedVec::new(heap)
        }
    }

    /// A list that starts with the values in `slots`.
    pub fn from_slots(heap: &Heap, slots: &[Slot]) -> RootedVec {
        let buffer = Buffer::from_slots(heap, slots);
        RootedVec { buffer, length: slots.len(), ..RootedVec::new(heap) }
    }

    /// Appends a value.
    #[inline]
    pub fn push(&mut self, value: impl Into<Value>) {
        if self.length == self.buffer.len() {
            self.grow();
        }
        self.buffer[self.length].set(value.into());
        self.length += 1;
    }

    fn heap(&self) -> &Heap {
        // SAFETY: a `Heap` wraps the pointer to its state, and no handle outlives its heap.
        unsafe { &*(&raw const self.heap).cast::<Heap>() }
    }

    #[cold]
    fn grow(&mut self) {
        let capacity = self.length + self.heap().growth::<Value>(self.length, self.length + 4);
        self.buffer = Buffer::grown(self.heap(), &self.buffer, capacity, Value::EMPTY);
        self.is_exposed = false;
    }

    /// Appends values.
    pub fn extend_from_slice(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.push(value));
    }

    /// Removes the last value.
    pub fn pop(&mut self) -> Option<Value> {
        self.length = self.length.checked_sub(1)?;
        Some(self.buffer[self.length].replace(Value::EMPTY))
    }

    /// Keeps the first `length` values.
    pub fn truncate(&mut self, length: usize) {
        while self.length > length {
            self.pop();
        }
    }

    /// The storage: the values, then only [`Value::EMPTY`].
    pub fn into_buffer(self) -> Gc<Buffer<Value>> {
        self.buffer
    }
}

impl Deref for RootedVec {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        // SAFETY: the buffer is at least this long, and only this list writes to it.
        unsafe { std::slice::from_raw_parts(self.buffer.as_ptr(), self.length) }
    }
}

impl std::ops::DerefMut for RootedVec {
    #[inline]
    fn deref_mut(&mut self) -> &mut [Value] {
        if !std::mem::replace(&mut self.is_exposed, true) {
            self.heap().state().generations.expose(self.buffer.address());
        }
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts_mut(self.buffer.as_ptr(), self.length) }
    }
}

crate::trace_fields!(RootedVec, [buffer]);
