//! Values that keep their objects alive wherever Rust puts them.
//!
//! Each points to a counted [`Handle`](handles::Handle). A collection counts the handles that it
//! finds inside objects; one with more owners than that is also held by something else, and is a
//! root. So cycles of objects are freed, and a handle that tracing misses keeps its object.

mod buffer;
mod gc;
mod handles;
mod slot;
mod string;
mod trace;
mod value;
mod weak;

pub use buffer::{Buffer, Element};
pub(crate) use gc::Code;
pub use gc::{Gc, Heap, HeapType, Referent, Shell, Suspended};
pub(crate) use handles::Handles;
pub(crate) use slot::FIELDS;
pub use slot::{Slot, Stored};
pub use string::Str;
pub use trace::{Placer, Trace, Tracer};
pub use value::Value;
pub use weak::{Ephemerons, WeakRef};
