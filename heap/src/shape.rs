//! Hidden classes: what objects that were built alike have in common.
//!
//! A *shared* shape never changes, so comparing an object's header with it proves the object's
//! layout. A *unique* shape belongs to one object and changes with it, like a hash table.
//!
//! A shape that a transition leads to survives minor collections. So neither the transition, nor
//! moving an object along it, needs a write barrier.

use crate::layout::{self, PAYLOAD};
use crate::properties::{Property, Table};
use crate::trace::Weak;
use crate::transitions::Transitions;
use crate::{Class, Gc, Heap, Shaped, Slot, Trace, Tracer, Value};

use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// An object with more properties than this gets a unique shape.
const MAX_SHARED_PROPERTIES: u32 = 1024;
/// Past this many properties, a shape hardly branches: each branch copies its table.
const MAX_BRANCHING_PROPERTIES: u32 = 128;
/// A shape with more successors than this describes objects that are used as maps.
const MAX_TRANSITIONS: usize = 4096;

/// The class, kind, prototype and property layout of objects.
#[repr(C)]
pub struct Shape {
    class: &'static Class,
    kind: Cell<u32>,
    slot_count: Cell<u32>,
    prototype: Slot,
    /// A bit for each object up the chain of prototypes, which many share; or all bits, if that is not known.
    ancestry: Cell<u64>,
    inline_capacity: u32,
    /// How many of the table's entries are this shape's. A chain of shapes shares one table.
    length: Cell<u32>,
    /// A bit for each key that it has had, which many keys share.
    filter: Cell<u64>,
    unique: bool,
    parent: Option<Gc<Shape>>,
    /// The slot count of the largest shape that grew from this one, if this is a root.
    largest: Cell<u32>,
    root: Option<Gc<Shape>>,
    data: Slot,
    table: Rc<RefCell<Table>>,
    transitions: RefCell<Transitions>,
}

const _: () = {
    assert!(PAYLOAD + std::mem::offset_of!(Shape, class) == layout::CLASS_IN_HEADER);
    assert!(PAYLOAD + std::mem::offset_of!(Shape, kind) == layout::SHAPE_KIND);
    assert!(PAYLOAD + std::mem::offset_of!(Shape, prototype) == layout::SHAPE_PROTOTYPE);
    assert!(PAYLOAD + std::mem::offset_of!(Shape, ancestry) == layout::SHAPE_ANCESTRY);
};

crate::heap_type!(
    #[write_barriers]
    Shape,
    "shape"
);

impl Trace for Shape {
    fn trace(&self, tracer: &mut Tracer) {
        self.prototype.trace(tracer);
        self.parent.trace(tracer);
        self.data.trace(tracer);
        let table = self.table.borrow();
        let inherited = self.parent.map_or(0, |parent| parent.length.get());
        for entry in &table.entries[inherited as usize..self.length.get() as usize] {
            tracer.value(entry.key);
        }
        if !self.parent.is_some_and(|parent| Rc::ptr_eq(&parent.table, &self.table)) {
            tracer.external(table.bytes());
        }
        if !self.transitions.borrow().is_empty() {
            tracer.external(self.transitions.borrow().bytes());
            tracer.weak(self);
        }
    }
}

#[inline]
fn bit_for(key: Value) -> u64 {
    1 << (key.to_bits().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 58)
}

impl Weak for Shape {
    fn forget_dead(&self, tracer: &Tracer) {
        self.transitions.borrow_mut().retain(|shape| tracer.is_live(shape.into()));
    }
}

impl Shape {
    /// The most slots that an object can hold in its own cell.
    pub const MAX_INLINE: u32 = 65;

    /// A shared shape with no properties, for objects of type `T`.
    ///
    /// `kind` means what the language likes. The first `reserved` slots have no key. At least
    /// `inline` slots, up to [`Shape::MAX_INLINE`], and all reserved ones are in the object's cell.
    pub fn root<T: Shaped>(
        heap: &Heap,
        kind: u32,
        prototype: Value,
        reserved: u32,
        inline: u32,
    ) -> Gc<Shape> {
        assert!(reserved <= Shape::MAX_INLINE, "too many reserved slots");
        heap.note_external(size_of::<Table>());
        let wanted = layout::OBJECT_INLINE + 8 * inline.clamp(reserved, Shape::MAX_INLINE) as usize;
        heap.alloc(Shape {
            class: T::class(),
            kind: Cell::new(kind),
            slot_count: Cell::new(reserved),
            prototype: Slot::new(prototype),
            ancestry: Cell::new(u64::MAX),
            inline_capacity: ((layout::cell_size(wanted) - layout::OBJECT_INLINE) / 8) as u32,
            length: Cell::new(0),
            filter: Cell::new(0),
            unique: false,
            parent: None,
            largest: Cell::new(reserved),
            root: None,
            data: Slot::default(),
            table: Rc::default(),
            transitions: RefCell::default(),
        })
    }

    /// The class of the objects.
    #[inline]
    pub fn class(&self) -> &'static Class {
        self.class
    }

    /// The language's tag for the objects.
    #[inline]
    pub fn kind(&self) -> u32 {
        self.kind.get()
    }

    /// The objects' prototype.
    #[inline]
    pub fn prototype(&self) -> Value {
        self.prototype.get()
    }

    /// The [bits](Self::ancestor_bit) of all that the objects inherit from, and perhaps more. It has them all
    /// until the language sets it, and is passed on to derived shapes.
    pub fn ancestry(&self) -> &Cell<u64> {
        &self.ancestry
    }

    /// The bit that stands for a prototype in an [ancestry](Self::ancestry).
    pub fn ancestor_bit(prototype: Value) -> u64 {
        bit_for(prototype)
    }

    /// Whether this shape belongs to one object and changes with it.
    #[inline]
    pub fn is_unique(&self) -> bool {
        self.unique
    }

    /// A value that the language may attach. Derived shapes do not inherit it.
    #[inline]
    pub fn data(&self) -> &Slot {
        &self.data
    }

    /// How many slots are in use, reserved ones included.
    #[inline]
    pub fn slot_count(&self) -> u32 {
        self.slot_count.get()
    }

    /// The most slots that objects which started with this root shape have come to use.
    pub fn largest_slot_count(&self) -> u32 {
        self.largest.get()
    }

    /// How many slots are in the object's own cell. Later ones are in its overflow buffer.
    #[inline]
    pub fn inline_capacity(&self) -> u32 {
        self.inline_capacity
    }

    /// The size of an object's cell.
    #[inline]
    pub fn object_bytes(&self) -> usize {
        layout::OBJECT_INLINE + 8 * self.inline_capacity as usize
    }

    /// The property with this key.
    #[inline]
    pub fn lookup(&self, key: Value) -> Option<Property> {
        if self.may_have(key) { self.search(key) } else { None }
    }

    /// False only if it has no property with this key.
    #[inline]
    pub fn may_have(&self, key: Value) -> bool {
        self.filter.get() & bit_for(key) != 0
    }

    #[inline]
    fn search(&self, key: Value) -> Option<Property> {
        let table = self.table.borrow();
        table
            .position(key)
            .filter(|&position| position < self.length.get() as usize)
            .map(|at| table.entries[at])
    }

    /// The properties, in the order in which they were added.
    pub fn properties(&self) -> Vec<Property> {
        let entries = &self.table.borrow().entries[..self.length.get() as usize];
        crate::checkpoint::checkpoint_for(size_of_val(entries));
        let mut properties = entries.to_vec();
        properties.retain(|entry| !entry.key.is_empty());
        properties
    }

    /// Whether this key would start yet another branch of a shape that has many, or lengthen a long
    /// one. An object that gets such keys from data is a map, and is better off with a unique shape.
    pub fn is_crowded(&self, key: Value, flags: u8) -> bool {
        let transitions = self.transitions.borrow();
        (transitions.len() >= 32 || self.length.get() >= 32)
            && transitions.get((key, flags.into())).is_none()
    }

    /// Only a site, which names its key in the source, may make a long shape longer.
    pub(crate) fn is_outgrown_by(&self, key: Value, flags: u8) -> bool {
        self.length.get() >= MAX_BRANCHING_PROPERTIES && self.is_crowded(key, flags)
    }

    /// Whether any property has one of these flags.
    pub fn any_flags(&self, flags: u8) -> bool {
        let table = self.table.borrow();
        table.entries[..self.length.get() as usize]
            .iter()
            .any(|entry| entry.flags & flags != 0 && !entry.key.is_empty())
    }

    fn derive(&self, parent: Option<Gc<Shape>>, table: Rc<RefCell<Table>>) -> Shape {
        Shape {
            class: self.class,
            kind: self.kind.clone(),
            slot_count: self.slot_count.clone(),
            prototype: self.prototype.clone(),
            ancestry: self.ancestry.clone(),
            inline_capacity: self.inline_capacity,
            length: self.length.clone(),
            filter: self.filter.clone(),
            unique: parent.is_none(),
            parent,
            largest: Cell::new(0),
            root: parent.map(|parent| parent.root.unwrap_or(parent)),
            data: Slot::default(),
            table,
            transitions: RefCell::default(),
        }
    }

    fn copy_table(&self, heap: &Heap) -> Rc<RefCell<Table>> {
        let table = Table::new(self.properties());
        heap.note_external(table.bytes());
        Rc::new(RefCell::new(table))
    }

    pub(crate) fn to_unique(&self, heap: &Heap) -> Gc<Shape> {
        heap.alloc(self.derive(None, self.copy_table(heap)))
    }

    /// Adds a property in place, to a shape that no other object has.
    pub(crate) fn push(&self, heap: &Heap, key: Value, flags: u8) -> Property {
        let mut table = self.table.borrow_mut();
        table.make_room(heap);
        crate::write_barrier(self);
        let slot = table
            .free_slots
            .pop()
            .unwrap_or_else(|| self.slot_count.replace(self.slot_count() + 1));
        let property = Property { key, slot, flags };
        self.filter.update(|bits| bits | bit_for(key));
        table.push(property);
        self.length.set(table.entries.len() as u32);
        property
    }

    pub(crate) fn remove(&self, key: Value) -> Option<Property> {
        let mut table = self.table.borrow_mut();
        let property = table.remove(key);
        self.length.set(table.entries.len() as u32);
        property
    }

    pub(crate) fn set_flags(&self, key: Value, flags: u8) {
        let mut table = self.table.borrow_mut();
        if let Some(position) = table.position(key) {
            table.entries[position].flags = flags;
        }
    }

    pub(crate) fn set_kind(&self, kind: u32) {
        self.kind.set(kind);
    }

    pub(crate) fn set_prototype(&self, prototype: Value) {
        self.prototype.set(prototype);
        self.ancestry.set(u64::MAX);
    }

    #[inline]
    pub(crate) fn parent(&self) -> Option<Gc<Shape>> {
        self.parent
    }
}

impl Gc<Shape> {
    /// The shared shape with one more property, whose slot is this shape's slot count. `None` if
    /// the object should have a unique shape instead. The key must be new.
    #[inline]
    pub fn with_property(self, heap: &Heap, key: Value, flags: u8) -> Option<Gc<Shape>> {
        let known = self.transitions.borrow().get((key, flags.into()));
        known.or_else(|| self.branch(heap, key, flags))
    }

    fn branch(self, heap: &Heap, key: Value, flags: u8) -> Option<Gc<Shape>> {
        let mut transitions = self.transitions.borrow_mut();
        if self.unique
            || self.length.get() >= MAX_SHARED_PROPERTIES
            || (self.length.get() >= MAX_BRANCHING_PROPERTIES && transitions.len() >= 2)
            || transitions.len() >= MAX_TRANSITIONS
        {
            return None;
        }
        assert!(!key.is_empty() && self.lookup(key).is_none(), "the key must be new");
        let is_last = self.table.borrow().entries.len() == self.length.get() as usize;
        let shape =
            heap.alloc(self.derive(
                Some(self),
                if is_last { self.table.clone() } else { self.copy_table(heap) },
            ));
        shape.push(heap, key, flags);

        let root = self.root.unwrap_or(self);
        root.largest.set(root.largest.get().max(shape.slot_count()));
        transitions.insert(heap, (key, flags.into()), shape);
        heap.state().generations.promote(shape.address());
        Some(shape)
    }

    /// The shared shape that differs from this shared one only in its kind.
    pub(crate) fn with_kind(self, heap: &Heap, kind: u32) -> Gc<Shape> {
        let known = self.transitions.borrow().get((Value::EMPTY, kind));
        known.unwrap_or_else(|| {
            let shape = heap.alloc(self.derive(Some(self), self.table.clone()));
            shape.set_kind(kind);
            self.transitions.borrow_mut().insert(heap, (Value::EMPTY, kind), shape);
            heap.state().generations.promote(shape.address());
            shape
        })
    }
}
