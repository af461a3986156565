//! Values and objects. A value keeps its object alive wherever Rust puts it.
//!
//! Each points to a counted handle. A collection counts the handles that it
//! finds inside objects; one with more owners than that is also held by something else, and is a
//! root. So cycles of objects are freed, and a handle that tracing misses keeps its object.

mod buffer;
mod gc;
mod handles;
mod object;
mod scalar;
mod slot;
mod string;
mod trace;
mod value;
mod weak;

pub use buffer::{Buffer, Element};
pub(crate) use gc::Code;
pub use gc::{Gc, Heap, HeapType, Referent, Shell, Suspended};
pub use handles::Handle;
pub(crate) use handles::Handles;
pub use object::{Object, Shape, Shaped, ShapedCell};
pub(crate) use scalar::retype;
pub use scalar::{Float, Integer, Number, Scalar};
pub use slot::{Slot, Stored};
pub use string::Str;
pub use trace::{Placer, Trace, Tracer};
pub use value::Value;
pub use weak::{Ephemerons, WeakRef};
