//! How the resumable tree of a generator, an async function or a module is called.

use crate::prelude::*;

/// A body takes the callee, `this` and the buffer of arguments, and then these.
pub(crate) const FRAME: usize = 3;
pub(crate) const COROUTINE: usize = 4;
pub(crate) const MODE: usize = 5;
pub(crate) const SENT: usize = 6;
pub(crate) const CELLS: usize = 7;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Resume {
    Next,
    Throw,
    Return,
}

variants!(Resume { Next, Throw, Return });

impl From<Resume> for Value {
    fn from(mode: Resume) -> Value {
        Value::int(mode as i32)
    }
}
