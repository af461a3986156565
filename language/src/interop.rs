//! The messages that languages send to each other's values.
//!
//! Null, undefined, booleans, numbers and strings are common to all languages. Any other value
//! belongs to one language, which implements [`Receiver`] for its type and [`register`]s it. Rust
//! code sends messages with the functions here, such as [`read_member`]. A tree sends a
//! [`Message`], for which the receiver may supply an [`Adapter`] that is inlined.

mod answers;
mod receiver;
mod send;

pub use perigord_engine::interop::{ExceptionInfo, FailureKind, Message, Traits};
pub use receiver::{Adapter, Guard, Receiver, call_adapter, register};
pub use send::{
    as_f64, as_i64, as_i128, as_u64, display, dispose, exception, execute, fail, has_member,
    identity, instantiate, integer, invoke_member, is_failure, members, read_element, read_member,
    remove_element, remove_member, send, size, traits, type_name, unknown_member, unsupported,
    write_element, write_member,
};

type Result<T> = std::result::Result<T, crate::Unwind>;
