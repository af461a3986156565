//! Typed pointers to cells, and the classes that describe cells to the collector.

use crate::layout::{CLASS_IN_HEADER, MAX_SMALL_CELL, PAYLOAD};
use crate::{Trace, Tracer};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::ops::Deref;

/// A pointer to a cell that holds a `T`. `==` compares identity.
#[repr(transparent)]
pub struct Gc<T>(NonZeroUsize, PhantomData<fn() -> T>);

impl<T> Gc<T> {
    /// The pointer to the cell at `address`.
    ///
    /// # Safety
    /// A live cell of type `T` must be there.
    #[inline]
    pub unsafe fn from_address(address: usize) -> Gc<T> {
        // SAFETY: no cell is at address zero.
        Gc(unsafe { NonZeroUsize::new_unchecked(address) }, PhantomData)
    }

    /// The address of the cell's header word.
    #[inline]
    pub fn address(self) -> usize {
        self.0.get()
    }
}

impl<T> Deref for Gc<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: by the rooting rule the cell is live, and its payload is a `T`.
        unsafe { &*((self.address() + PAYLOAD) as *const T) }
    }
}

impl<T> Clone for Gc<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Gc<T> {}

impl<T> PartialEq for Gc<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Gc<T> {}

impl<T> Hash for Gc<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T> fmt::Debug for Gc<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cell@{:#x}", self.0)
    }
}

/// The address of the cell that holds `payload`, for types that only ever live in a cell.
#[inline]
pub(crate) fn cell_of<T>(payload: &T) -> usize {
    std::ptr::from_ref(payload) as usize - PAYLOAD
}

/// Tells the collector that the cell which holds `part` has come to point to something new. Only a
/// type that [has write barriers](crate::heap_type) needs it, for changes other than to a [`Slot`](crate::Slot).
#[inline(always)]
pub fn write_barrier<T>(part: &T) {
    crate::cards::dirty(std::ptr::from_ref(part) as usize);
}

/// A type that can live in a cell. Implement it with [`heap_type!`](crate::heap_type).
///
/// Its `Drop` runs when the cell is found dead, and must not follow any [`Gc`].
///
/// # Safety
/// `class` must return the same class each time, made by [`Class::new`] for this very type.
pub unsafe trait HeapType: Trace + Sized + 'static {
    /// Whether the header word is a [`Shape`](crate::Shape) instead of the class.
    const SHAPED: bool = false;

    /// Whether every change to what its cells point to passes a [`write_barrier`].
    const HAS_WRITE_BARRIERS: bool = Self::SHAPED;

    /// The class of every cell of this type.
    fn class() -> &'static Class;
}

/// What the collector knows of a type. `==` compares identity.
#[repr(C)]
pub struct Class {
    pub(crate) trace: unsafe fn(usize, &mut Tracer),
    /// Lets a header that is a class and one that is a shape be read alike.
    this: &'static Class,
    pub(crate) drop: Option<unsafe fn(usize)>,
    name: &'static str,
    shaped: bool,
    /// Whether every minor collection must trace its old cells.
    pub(crate) is_rescanned: bool,
    attachment: std::sync::OnceLock<&'static (dyn std::any::Any + Sync)>,
}

const _: () = assert!(std::mem::offset_of!(Class, this) == CLASS_IN_HEADER);

impl Class {
    /// The class of `T`, to be stored in the static `this`.
    #[doc(hidden)]
    pub const fn new<T: HeapType>(name: &'static str, this: &'static Class) -> Class {
        unsafe fn trace<T: Trace>(cell: usize, tracer: &mut Tracer) {
            // SAFETY: the collector passes a live cell of this class.
            unsafe { Gc::<T>::from_address(cell) }.deref().trace(tracer);
        }
        unsafe fn drop<T>(cell: usize) {
            // SAFETY: the collector passes a dead cell of this class, once.
            unsafe { std::ptr::drop_in_place((cell + PAYLOAD) as *mut T) }
        }
        assert!(align_of::<T>() <= PAYLOAD, "a cell's payload is aligned to 8 bytes");
        let drop =
            if std::mem::needs_drop::<T>() { Some(drop::<T> as unsafe fn(usize)) } else { None };
        // Cards lead to small cells, and to buffers.
        let is_rescanned = !T::HAS_WRITE_BARRIERS || PAYLOAD + size_of::<T>() > MAX_SMALL_CELL;
        Class {
            trace: trace::<T>,
            this,
            drop,
            name,
            shaped: T::SHAPED,
            is_rescanned,
            attachment: std::sync::OnceLock::new(),
        }
    }

    /// The name given to [`heap_type!`](crate::heap_type).
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Keeps one thing with the class, for the rest of the process. A second changes nothing.
    #[doc(hidden)]
    pub fn attach(&self, attachment: &'static (impl std::any::Any + Sync)) {
        self.attachment.get_or_init(|| attachment);
    }

    /// What was [attached](Self::attach), if that is a `T`.
    #[doc(hidden)]
    #[inline]
    pub fn attachment<T: 'static>(&self) -> Option<&'static T> {
        (*self.attachment.get()? as &dyn std::any::Any).downcast_ref()
    }

    /// Whether cells of this class have a shape as their header word.
    pub fn is_shaped(&self) -> bool {
        self.shaped
    }

    /// The header word of an unshaped cell of this class.
    #[inline]
    pub fn address(&'static self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    /// # Safety
    /// `cell` must be live.
    #[inline]
    pub(crate) unsafe fn of_cell(cell: usize) -> &'static Class {
        // SAFETY: a header points to a class or a shape, and both have the class at this offset.
        unsafe { *((*(cell as *const usize) + CLASS_IN_HEADER) as *const &'static Class) }
    }
}

impl PartialEq for Class {
    #[inline]
    fn eq(&self, other: &Class) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Class {}

impl fmt::Debug for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// Lets a type live in cells.
///
/// `heap_type!(T, "name")` needs a [`Trace`] implementation. `heap_type!(T, "name", [a, b])` also
/// writes one that traces the fields `a` and `b`.
///
/// Every minor collection traces all old cells of such a type. To spare it that, write
/// `heap_type!(#[write_barriers] T, ...)`. That promises that a cell changes what it points to only in a
/// [`Slot`](crate::Slot) of its own or with a [`write_barrier`]. [`Heap::set_stress`](crate::Heap::set_stress) checks it.
#[macro_export]
macro_rules! heap_type {
    (@class $has_barriers:literal, $type:ty, $name:expr $(, [$($field:tt),*])?) => {
        // SAFETY: the class is made for this type and stored in the static that it names.
        #[allow(unsafe_code)]
        unsafe impl $crate::HeapType for $type {
            const HAS_WRITE_BARRIERS: bool = $has_barriers;

            #[inline]
            fn class() -> &'static $crate::Class {
                static CLASS: $crate::Class = $crate::Class::new::<$type>($name, &CLASS);
                &CLASS
            }
        }
        $($crate::trace_fields!($type, [$($field),*]);)?
    };
    (#[write_barriers] $type:ty, $name:expr $(, [$($field:tt),* $(,)?])?) => {
        $crate::heap_type!(@class true, $type, $name $(, [$($field),*])?);
    };
    ($type:ty, $name:expr, []) => {
        $crate::heap_type!(@class true, $type, $name, []);
    };
    ($type:ty, $name:expr $(, [$($field:tt),* $(,)?])?) => {
        $crate::heap_type!(@class false, $type, $name $(, [$($field),*])?);
    };
}
