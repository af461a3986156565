//! Dynamic values and the memory behind them.
//!
//! The collector is a non-moving mark and sweep: precise on the heap, conservative on the stack.
//! It never runs during an allocation. It asks for a collection through a poll word, and its
//! owner collects at the next safepoint. A cell that has survived stays marked, and is *old*. A
//! *minor* collection marks only young cells, and finds those that old ones point to by [`cards`].
//!
//! # The rooting rule
//!
//! A [`Value`] or [`Gc`] stays valid across a safepoint, such as a call into guest code, only while
//! it is on the stack, in a [`Root`] or [`RootedVec`], or reported by the [`Trace`] of a live cell.
//! A plain `Vec<Value>` or `Box` hides it from the collector. No handle outlives its [`Heap`], and
//! only the thread that owns the heap follows one. The type system checks none of this, so
//! whoever makes a heap promises it, in [`Heap::new`]. [`Heap::set_stress`] finds the mistakes.

#[allow(unsafe_code)]
mod block;
#[allow(unsafe_code)]
mod buffer;
#[allow(unsafe_code)]
pub mod cards;
pub mod checkpoint;
#[allow(unsafe_code)]
mod collection;
#[allow(unsafe_code)]
mod gc;
#[allow(unsafe_code)]
mod heap;
pub mod layout;
#[allow(unsafe_code)]
mod object;
mod properties;
mod root;
mod shape;
mod slot;
#[allow(unsafe_code)]
mod space;
#[allow(unsafe_code)]
mod string;
#[allow(unsafe_code)]
mod trace;
mod transitions;
mod units;
#[allow(unsafe_code)]
mod value;
mod weak;

#[cfg(test)]
#[allow(unsafe_code)]
mod tests;

pub use buffer::{Buffer, Element, RootedVec};
pub use gc::{Class, Gc, HeapType, write_barrier};
pub use heap::Heap;
pub use object::{Object, Shaped};
pub use properties::Property;
pub use root::Root;
pub use shape::Shape;
pub use slot::Slot;
pub use space::Cursor;
pub use string::Str;
pub use trace::{Trace, Tracer, Weak};
pub use units::Units;
pub use value::Value;
pub use weak::{Ephemerons, WeakRef};
