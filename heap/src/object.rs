//! Cells with a shape: named slots and indexed elements.

use crate::gc::cell_of;
use crate::layout::{self, OBJECT_INLINE, PAYLOAD};
use crate::{Buffer, Gc, Heap, HeapType, Property, Shape, Slot, Trace, Tracer, Value};

/// The storage of a dynamic object. Languages wrap it with [`shaped_type!`](crate::shaped_type).
///
/// The first slots follow these fields in the cell. Those past the shape's count are uninitialised.
#[repr(C)]
pub struct Object {
    overflow: Slot<Gc<Buffer>>,
    elements: Slot<Gc<Buffer>>,
}

const _: () = {
    assert!(PAYLOAD + std::mem::offset_of!(Object, overflow) == layout::OBJECT_OVERFLOW);
    assert!(PAYLOAD + std::mem::offset_of!(Object, elements) == layout::OBJECT_ELEMENTS);
    assert!(PAYLOAD + size_of::<Object>() == OBJECT_INLINE);
};

/// A language's object type. Declare one with [`shaped_type!`](crate::shaped_type).
///
/// # Safety
/// The type must be a transparent wrapper of [`Object`].
pub unsafe trait Shaped: HeapType + std::ops::Deref<Target = Object> {
    /// A new object with a shared shape that was made for this type. Its slots are undefined.
    #[inline]
    fn with_shape(heap: &Heap, shape: Gc<Shape>) -> Gc<Self> {
        assert!(shape.class() == Self::class());
        // SAFETY: the shape is the cell's header, and was made for this type.
        unsafe { Gc::from_address(Object::new(heap, shape).address()) }
    }

    /// The same with its first slots and its elements. This is quickest if the shape has just those slots.
    #[inline(always)]
    fn with_contents<const N: usize>(
        heap: &Heap,
        shape: Gc<Shape>,
        slots: [Value; N],
        elements: Gc<Buffer>,
    ) -> Gc<Self> {
        let (count, capacity) = (shape.slot_count() as usize, shape.inline_capacity() as usize);
        if count != N || capacity < N {
            return with_any_shape(heap, shape, &slots, elements);
        }
        assert!(shape.class() == Self::class() && !shape.is_unique());
        // SAFETY: the shape was made for this type, the cell has room for its slots, and all are written. A new cell needs no barrier.
        unsafe {
            // A size that is known here spares a look-up of its class. Cells grow two slots at a time.
            let cell = match capacity == N | 1 {
                true => {
                    heap.alloc_raw(shape.address(), OBJECT_INLINE + size_of::<Value>() * (N | 1))
                }
                false => heap.alloc_raw(shape.address(), shape.object_bytes()),
            };
            let object =
                Object { overflow: Slot::new(Buffer::empty()), elements: Slot::new(elements) };
            ((cell + PAYLOAD) as *mut Object).write(object);
            ((cell + OBJECT_INLINE) as *mut [Value; N]).write(slots);
            Gc::from_address(cell)
        }
    }

    /// The pointer to this object.
    #[inline]
    fn handle(&self) -> Gc<Self> {
        // SAFETY: an object exists only in a cell of its own type.
        unsafe { Gc::from_address(cell_of(self)) }
    }
}

#[inline(never)]
fn with_any_shape<T: Shaped>(
    heap: &Heap,
    shape: Gc<Shape>,
    slots: &[Value],
    elements: Gc<Buffer>,
) -> Gc<T> {
    let object = T::with_shape(heap, shape);
    (0..).zip(slots).for_each(|(index, &value)| object.slot(index).set(value));
    object.set_elements(elements);
    object
}

/// Declares a language's object type: `shaped_type!(pub struct MyObject, "object")`.
#[macro_export]
macro_rules! shaped_type {
    ($(#[$attribute:meta])* $visibility:vis struct $type:ident, $name:expr) => {
        $(#[$attribute])*
        #[repr(transparent)]
        $visibility struct $type($crate::Object);

        impl ::std::ops::Deref for $type {
            type Target = $crate::Object;

            #[inline]
            fn deref(&self) -> &$crate::Object {
                &self.0
            }
        }

        $crate::trace_fields!($type, [0]);

        // SAFETY: the class is made for this type and stored in the static that it names.
        #[allow(unsafe_code)]
        unsafe impl $crate::HeapType for $type {
            const SHAPED: bool = true;

            #[inline]
            fn class() -> &'static $crate::Class {
                static CLASS: $crate::Class = $crate::Class::new::<$type>($name, &CLASS);
                &CLASS
            }
        }

        // SAFETY: the type is declared above as a transparent wrapper.
        #[allow(unsafe_code)]
        unsafe impl $crate::Shaped for $type {}
    };
}

impl Trace for Object {
    #[inline]
    fn trace(&self, tracer: &mut Tracer) {
        self.shape().trace(tracer);
        for buffer in [self.overflow.get(), self.elements.get()] {
            if buffer != Buffer::empty() {
                buffer.trace(tracer);
            }
        }
        self.inline_slots().trace(tracer);
    }
}

impl Object {
    /// A new object of whichever type a shared shape was made for. Its slots are undefined.
    #[inline]
    pub fn new(heap: &Heap, shape: Gc<Shape>) -> Gc<Object> {
        assert!(!shape.is_unique());
        let overflow = match shape.slot_count().saturating_sub(shape.inline_capacity()) {
            0 => Buffer::empty(),
            count => Buffer::grown(heap, &[], count as usize, Value::UNDEFINED),
        };
        // SAFETY: the cell has room for the fields and the inline slots, and those in use are written.
        unsafe {
            let cell = heap.alloc_raw(shape.address(), shape.object_bytes());
            let object =
                Object { overflow: Slot::new(overflow), elements: Slot::new(Buffer::empty()) };
            ((cell + PAYLOAD) as *mut Object).write(object);
            for slot in 0..shape.slot_count().min(shape.inline_capacity()) {
                // There are too few for a vectorised loop to pay.
                ((cell + OBJECT_INLINE) as *mut Value)
                    .add(slot as usize)
                    .write_volatile(Value::UNDEFINED);
            }
            Gc::from_address(cell)
        }
    }

    #[inline]
    fn header(&self) -> &Slot<Gc<Shape>> {
        // SAFETY: an object exists only in a cell whose header is its shape.
        unsafe { &*(cell_of(self) as *const Slot<Gc<Shape>>) }
    }

    #[inline]
    fn inline_slots(&self) -> &[Slot] {
        let shape = self.shape();
        let count = shape.slot_count().min(shape.inline_capacity()) as usize;
        // SAFETY: the cell has the shape's inline capacity, and the slots in use are initialised.
        unsafe { std::slice::from_raw_parts((cell_of(self) + OBJECT_INLINE) as *const Slot, count) }
    }

    /// The current shape.
    #[inline]
    pub fn shape(&self) -> Gc<Shape> {
        self.header().get()
    }

    /// The slot with this index. The reference is stale once a property is added.
    #[inline]
    pub fn slot(&self, index: u32) -> &Slot {
        self.inline_slots().get(index as usize).unwrap_or_else(|| {
            let slot: *const Slot =
                &self.overflow.get()[(index - self.shape().inline_capacity()) as usize];
            // SAFETY: the slot is in a cell, which a reference on the stack keeps alive.
            unsafe { &*slot }
        })
    }

    /// The indexed elements, which start as the empty buffer. Their meaning is the language's.
    #[inline]
    pub fn elements(&self) -> Gc<Buffer> {
        self.elements.get()
    }

    /// Replaces the indexed elements.
    #[inline]
    pub fn set_elements(&self, elements: Gc<Buffer>) {
        self.elements.set(elements);
    }

    /// Adds a property with a key that the object does not have yet.
    pub fn add(&self, heap: &Heap, key: Value, flags: u8, value: Value) {
        let before = self.shape();
        self.make_room(heap);
        let is_map = before.is_unique() || before.is_outgrown_by(key, flags);
        let shared = if is_map { None } else { before.with_property(heap, key, flags) };
        let slot = match shared {
            Some(shape) => {
                self.header().set(shape);
                before.slot_count()
            }
            None => self.make_unique(heap).push(heap, key, flags).slot,
        };
        self.initialise(slot, value);
    }

    /// Adds the property that `shape` has beyond the object's present shape, its parent.
    #[inline]
    pub fn add_by_transition(&self, heap: &Heap, shape: Gc<Shape>, value: Value) {
        let before = self.shape();
        assert!(shape.parent() == Some(before) && shape.slot_count() > before.slot_count());
        self.make_room(heap);
        self.header().set(shape);
        self.initialise(before.slot_count(), value);
    }

    /// Makes room for one more slot. It comes before the change of shape, since it may unwind.
    #[inline]
    fn make_room(&self, heap: &Heap) {
        let (shape, overflow) = (self.shape(), self.overflow.get());
        let used = overflow.len();
        if shape.slot_count() as usize == shape.inline_capacity() as usize + used {
            let capacity = (used + heap.growth::<Value>(used, used)).max(4);
            self.overflow.set(Buffer::grown(heap, &overflow, capacity, Value::UNDEFINED));
        }
    }

    #[inline]
    fn initialise(&self, slot: u32, value: Value) {
        match slot.checked_sub(self.shape().inline_capacity()).map(|index| index as usize) {
            // SAFETY: the slot is within the inline capacity.
            None => unsafe {
                crate::write_barrier(self);
                ((cell_of(self) + OBJECT_INLINE) as *mut Value).add(slot as usize).write(value)
            },
            Some(index) => self.overflow.get()[index].set(value),
        }
    }

    /// Removes a property, and says whether it was there.
    pub fn remove(&self, heap: &Heap, key: Value) -> bool {
        let shape = self.shape();
        let Some(property) = shape.lookup(key) else { return false };
        self.slot(property.slot).set(Value::UNDEFINED);
        match shape
            .parent()
            .filter(|parent| parent.slot_count() == property.slot && parent.kind() == shape.kind())
        {
            Some(parent) => self.header().set(parent),
            None => drop(self.make_unique(heap).remove(key)),
        }
        true
    }

    /// Changes the flags of a property.
    pub fn set_flags(&self, heap: &Heap, key: Value, flags: u8) {
        let Some(property) = self.shape().lookup(key).filter(|property| property.flags != flags)
        else {
            return;
        };
        if !self.reshape(heap, |entry| if entry == property { flags } else { entry.flags }) {
            self.make_unique(heap).set_flags(key, flags);
        }
    }

    /// Changes the flags of every property.
    pub fn map_flags(&self, heap: &Heap, flags: impl Fn(Property) -> u8) {
        if !self.reshape(heap, &flags) {
            let shape = self.make_unique(heap);
            shape
                .properties()
                .into_iter()
                .for_each(|property| shape.set_flags(property.key, flags(property)));
        }
    }

    /// Moves to the shared shape with other flags, so that objects changed alike stay alike.
    fn reshape(&self, heap: &Heap, flags: impl Fn(Property) -> u8) -> bool {
        let shape = self.shape();
        if shape.is_unique() {
            return false;
        }
        let root =
            std::iter::successors(Some(shape), |shape| shape.parent()).last().unwrap_or(shape);
        self.rebuild(heap, root, flags)
    }

    fn rebuild(&self, heap: &Heap, root: Gc<Shape>, flags: impl Fn(Property) -> u8) -> bool {
        let shape = self.shape();
        let mut properties = shape.properties().into_iter();
        let rebuilt = properties
            .try_fold(root, |shape, entry| shape.with_property(heap, entry.key, flags(entry)));
        let Some(rebuilt) = rebuilt.filter(|rebuilt| rebuilt.slot_count() == shape.slot_count())
        else {
            return false;
        };
        self.header().set(rebuilt);
        self.set_kind(heap, shape.kind());
        true
    }

    /// Changes the language's tag.
    pub fn set_kind(&self, heap: &Heap, kind: u32) {
        match self.shape() {
            shape if shape.kind() == kind => {}
            shape if shape.is_unique() => shape.set_kind(kind),
            shape => self.header().set(shape.with_kind(heap, kind)),
        }
    }

    /// Changes the prototype. The object keeps a shared shape if it has one, and `root` is a root
    /// shape with that prototype and the object's own capacity and reserved slots.
    pub fn set_prototype(&self, heap: &Heap, prototype: Value, root: Option<Gc<Shape>>) {
        let shape = self.shape();
        let fits = |root: &Gc<Shape>| {
            let same_layout =
                root.class() == shape.class() && root.inline_capacity() == shape.inline_capacity();
            same_layout && root.prototype() == prototype && root.properties().is_empty()
        };
        let shared = root.filter(|root| !shape.is_unique() && !root.is_unique() && fits(root));
        if !shared.is_some_and(|root| self.rebuild(heap, root, |property| property.flags)) {
            self.make_unique(heap).set_prototype(prototype);
        }
    }

    /// Gives the object a shape of its own, if it has not got one, and returns it.
    pub fn make_unique(&self, heap: &Heap) -> Gc<Shape> {
        if !self.shape().is_unique() {
            self.header().set(self.shape().to_unique(heap));
        }
        self.shape()
    }
}
