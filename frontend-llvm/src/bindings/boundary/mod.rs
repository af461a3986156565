//! What the bindings do with native code, memory and threads, whatever their types are.

pub(crate) mod blocks;
pub(crate) mod calls;
pub(crate) mod collected;
pub(crate) mod dispatch;
pub(crate) mod errors;
pub(crate) mod escapes;
pub(crate) mod exceptions;
pub(crate) mod mentions;
pub(crate) mod stubs;
