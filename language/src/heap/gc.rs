//! Typed references to objects, and the making of objects.
#![allow(unsafe_code)]

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::rc::Rc;

use perigord_engine as raw;

use super::handles::{Handle, Handles, Kind};
use super::trace::Pass;
use super::{Placer, Trace, Tracer, Value};

/// A [`Value`] that is known to be an object of type `T`.
pub struct Gc<T>(Rc<Handle>, PhantomData<T>);

/// What a [`Gc`] can refer to: a [`HeapType`], a [`Shaped`](super::Shaped) type, or one of the runtime's own.
///
/// # Safety
/// Only this crate and its macros implement it.
pub unsafe trait Referent: Sized + 'static {
    /// What the cell holds.
    #[doc(hidden)]
    type Cell: raw::HeapType;

    #[doc(hidden)]
    const KIND: Option<&'static Kind> = None;

    /// # Safety
    /// The handle's cell is a `Self::Cell`.
    #[doc(hidden)]
    unsafe fn behind(handle: &Handle) -> &Self;
}

/// A Rust type that can be an object. Implement it with [`heap_type!`](crate::heap_type).
///
/// Its `Drop` runs just after the collection that finds it dead, and panics if it uses an object
/// that only dead objects held.
///
/// # Safety
/// `class` gives the same class each time, made for `Shell<Self>`.
pub unsafe trait HeapType: Trace + Sized + 'static {
    #[doc(hidden)]
    fn class() -> &'static raw::Class;
}

/// Lets a type be an object, with a name for errors.
///
/// `heap_type!(T, "name")` is for a type that derives [`Trace`]. `heap_type!(T, "name", [a, b])`
/// also does what [`trace_fields!`](crate::trace_fields) does.
#[macro_export]
macro_rules! heap_type {
    ($type:ty, $name:expr) => {
        // SAFETY: the class is made for this type and stored in the static that it names.
        unsafe impl $crate::HeapType for $type {
            #[inline]
            fn class() -> &'static $crate::unchecked::Class {
                static CLASS: $crate::unchecked::Class =
                    $crate::unchecked::Class::new::<$crate::Shell<$type>>($name, &CLASS);
                &CLASS
            }
        }
    };
    ($type:ty, $name:expr, [$($field:tt),* $(,)?]) => {
        $crate::heap_type!($type, $name);
        $crate::trace_fields!($type, [$($field),*]);
    };
}

/// An object in its cell. The table of handles drops it, not the heap.
#[doc(hidden)]
#[repr(transparent)]
pub struct Shell<T>(ManuallyDrop<T>);

// SAFETY: `HeapType` promises the same.
unsafe impl<T: HeapType> raw::HeapType for Shell<T> {
    #[inline]
    fn class() -> &'static raw::Class {
        T::class()
    }
}

impl<T: HeapType> raw::Trace for Shell<T> {
    fn trace(&self, tracer: &mut raw::Tracer) {
        self.0.trace(&mut Tracer(Pass::Mark(tracer)));
    }
}

impl<T: HeapType> Shell<T> {
    #[inline]
    fn object(cell: raw::Value) -> *const T {
        (cell.to_bits() as usize + raw::layout::PAYLOAD) as *const T
    }

    /// # Safety
    /// See [`Kind`].
    unsafe fn trace(cell: raw::Value, tracer: &mut Tracer) {
        // SAFETY: the caller's promise.
        unsafe { &*Self::object(cell) }.trace(tracer);
    }

    /// # Safety
    /// See [`Kind`]. Nothing borrows the object.
    unsafe fn take(cell: raw::Value, dead: &Placer) -> Box<dyn Any> {
        // SAFETY: the caller's promise.
        let object = Box::new(unsafe { Self::object(cell).read() });
        (*object).place(dead);
        object
    }
}

// SAFETY: this is the crate's own.
unsafe impl<T: HeapType> Referent for T {
    type Cell = Shell<T>;
    const KIND: Option<&'static Kind> =
        Some(&Kind { trace: Shell::<T>::trace, take: Shell::<T>::take });

    #[inline]
    unsafe fn behind(handle: &Handle) -> &T {
        // SAFETY: while the handle is borrowed it is a root or inside a borrowed object, so the
        // object stays. If the context ends meanwhile, the memory is kept, since it has been lent.
        unsafe { &*Shell::object(handle.cell()) }
    }
}

/// Declares a type of the runtime's that is reached through its handle, and never borrowed.
macro_rules! behind_handle {
    ([$($generics:tt)*] $type:ty, $cell:ty) => {
        // SAFETY: this is the crate's own.
        unsafe impl<$($generics)*> $crate::Referent for $type {
            type Cell = $cell;

            #[inline]
            unsafe fn behind(handle: &$crate::heap::handles::Handle) -> &Self {
                // SAFETY: the type is a transparent wrapper of a handle.
                unsafe { &*std::ptr::from_ref(handle).cast() }
            }
        }

        impl<$($generics)*> $type {
            #[inline]
            fn cell(&self) -> perigord_engine::Gc<$cell> {
                // SAFETY: `behind` was promised the type, and `cell` checks that it is alive.
                unsafe { perigord_engine::Gc::from_address(self.0.cell().to_bits() as usize) }
            }
        }
    };
}
pub(super) use behind_handle;

impl<T: Referent> Gc<T> {
    /// # Safety
    /// The handle's cell is a `T::Cell`.
    #[inline]
    pub(super) unsafe fn new(handle: Rc<Handle>) -> Gc<T> {
        handle.lent.set(T::KIND);
        Gc(handle, PhantomData)
    }

    /// Keeps a live cell of this context.
    #[inline]
    pub(crate) fn hold(handles: &Rc<Handles>, cell: raw::Gc<T::Cell>) -> Gc<T> {
        // SAFETY: the cell has that type.
        unsafe { Gc::new(handles.add(cell.into())) }
    }
}

impl<T: Referent> Deref for Gc<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: `new` was promised the type.
        unsafe { T::behind(&self.0) }
    }
}

// SAFETY: it is one of its handle's owners.
unsafe impl<T> Trace for Gc<T> {
    #[inline]
    fn trace(&self, tracer: &mut Tracer) {
        tracer.handle(&self.0);
    }
}

impl<T> From<Gc<T>> for Value {
    #[inline]
    fn from(object: Gc<T>) -> Value {
        Value { bits: object.0.cell, handle: Some(object.0) }
    }
}

impl<T> Clone for Gc<T> {
    #[inline]
    fn clone(&self) -> Self {
        Gc(self.0.clone(), PhantomData)
    }
}

impl<T> PartialEq for Gc<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0.cell == other.0.cell
    }
}

impl<T> Eq for Gc<T> {}

impl<T> Hash for Gc<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.cell.hash(state);
    }
}

impl<T> fmt::Debug for Gc<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.cell.fmt(f)
    }
}

/// The objects of one context.
#[repr(transparent)]
pub struct Heap(raw::Thread);

impl Heap {
    #[inline]
    pub(crate) fn of(thread: &raw::Thread) -> &Heap {
        // SAFETY: it is a transparent wrapper.
        unsafe { &*std::ptr::from_ref(thread).cast() }
    }

    /// Keeps the new cell that `make` gives.
    #[inline]
    pub(super) fn make<T: Referent>(
        &self,
        make: impl FnOnce(&raw::Heap) -> raw::Gc<T::Cell>,
    ) -> Gc<T> {
        Gc::hold(self.handles(), make(self.0.heap()))
    }

    pub(super) fn thread(&self) -> &raw::Thread {
        &self.0
    }

    pub(super) fn raw(&self) -> &raw::Heap {
        self.0.heap()
    }

    #[inline]
    pub(super) fn handles(&self) -> &Rc<Handles> {
        Handles::of(&self.0)
    }

    /// Moves `value` into a new object.
    ///
    /// # Panics
    /// If one of its slots holds a value of another context.
    pub fn alloc<T: HeapType>(&self, value: T) -> Gc<T> {
        let handles = self.handles();
        let cell = self.0.heap().alloc(Shell(ManuallyDrop::new(value)));
        // Whatever holds a value needs dropping.
        if let Some(kind) = T::KIND.filter(|_| std::mem::needs_drop::<T>()) {
            T::place(&cell.0, &handles.adopt(cell.into(), kind));
        }
        Gc::hold(handles, cell)
    }

    /// Counts `bytes` that an object has just taken outside the heap towards the next collection.
    pub fn note_external(&self, bytes: usize) {
        self.0.heap().note_external(bytes);
    }
}

/// The saved frame of a function that has [suspended](crate::Builder::suspend).
#[repr(transparent)]
pub struct Suspended(Handle);

behind_handle!([] Suspended, raw::Suspended);

impl Suspended {
    /// A record that starts its function afresh.
    pub fn new(heap: &Heap) -> Gc<Suspended> {
        heap.make(|heap| heap.alloc(raw::Suspended::default()))
    }

    /// Whether the last call with this record ended by suspending.
    pub fn is_suspended(&self) -> bool {
        self.cell().is_suspended()
    }
}

/// The language's Rust code, such as a closure, for a tree to run.
///
/// The compiler's thread may be the last to drop a tree. So the code stays in an object, which the
/// tree keeps, and the tree has only this pointer.
pub(crate) struct Code<T>(*const T);

// SAFETY: only the context's own thread runs its trees, and so follows the pointer.
unsafe impl<T> Send for Code<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Code<T> {}

struct Boxed(#[expect(dead_code, reason = "it owns the code")] Rc<dyn Any>);

heap_type!(Boxed, "code", []);

impl<T: 'static> Code<T> {
    /// Gives the pointer, and the object that must be kept while it is used.
    pub fn new(handles: &Handles, code: T) -> (Code<T>, Value) {
        let code = Rc::new(code);
        let pointer = Code(Rc::as_ptr(&code));
        (pointer, handles.with_heap(|heap| heap.alloc(Boxed(code))).into())
    }

    /// # Safety
    /// This is the context's thread, and the object outlives the reference.
    #[inline]
    pub unsafe fn get(&self) -> &T {
        // SAFETY: the caller's promise.
        unsafe { &*self.0 }
    }
}
