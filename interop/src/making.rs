//! Values that native code and the host give, and that only a script's language can make.

use std::cell::Cell;

use perigord_ast::Thread;
use perigord_heap::{Value, trace_fields};

use crate::Result;

/// How a language makes those.
#[derive(Debug)]
pub struct Maker {
    /// Makes an array of these items.
    pub array: fn(&Thread, &[Value]) -> Value,
    /// Makes an object of strings that are each followed by a value.
    pub object: fn(&Thread, &[Value]) -> Value,
    /// Makes an object with these members. Many have the same.
    pub record: fn(&Thread, &[&'static str], &[Value]) -> Value,
    /// Makes a buffer with a copy of the bytes.
    pub byte_array: fn(&Thread, &[u8]) -> Result<Value>,
    /// Makes an array whose memory is that of another language's buffer.
    pub view: fn(&Thread, Value) -> Result<Value>,
    /// Makes a promise that is pending.
    pub promise: fn(&Thread) -> Value,
    /// Gives a promise its result, or what was thrown.
    pub settle: fn(&Thread, Value, std::result::Result<Value, Value>) -> Result<()>,
}

#[derive(Default)]
struct Offered(Cell<Option<&'static Maker>>);

trace_fields!(Offered, []);

/// Has a language make such values in this context.
pub fn offer_maker(thread: &Thread, maker: &'static Maker) {
    thread.state::<Offered>().0.set(Some(maker));
}

/// That of the context, if it has run a language that has one.
#[inline]
pub fn maker(thread: &Thread) -> Option<&'static Maker> {
    thread.state::<Offered>().0.get()
}

/// A buffer with a copy of the bytes, if the context has run a language that has those.
pub fn byte_array(thread: &Thread, bytes: &[u8]) -> Option<Result<Value>> {
    maker(thread).map(|it| (it.byte_array)(thread, bytes))
}
