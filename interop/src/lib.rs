//! The messages that languages send to each other's values.
//!
//! Null, undefined, booleans, numbers, strings and [`BigInt`] are common to all languages. Any
//! other value belongs to one language, which implements [`Receiver`] for its type and
//! [`register`]s it. Rust code sends messages with the functions here, such as [`read_member`].
//! A tree sends a [`Message`], for which the receiver may supply an [`Adapter`] that is inlined.

mod adapter;
mod common;
mod failure;
mod function;
mod inbox;
mod keeping;
mod making;
mod message;
mod number;
mod receiver;
mod send;

pub use adapter::{Adapter, Dispatch, Guard, call_adapter};
pub use failure::{
    ExceptionInfo, FailureKind, fail, is_failure, missing_member, unknown_member, unsupported,
};
pub use inbox::Inbox;
pub use keeping::{on_release, release};
pub use making::{Maker, Settler, awaits_threads, byte_array, offer_maker, promise};
pub use message::{Message, send};
pub use num_bigint;
pub use number::{BigInt, Double, as_f64, as_i64, as_i128, as_u64, integer};
pub use receiver::{Bytes, Contents, ElementType, Receiver, Traits, Use};
pub use send::{
    buffer, contents, defines_member, display, dispose, exception, execute, has_member, identity,
    instantiate, invoke_member, iterator, may_copy_member, members, next_item, outlives, pointer,
    read_element, read_element_for, read_member, read_member_for, register, remove_element,
    remove_member, size, traits, type_name, write_element, write_member,
};

type Result<T> = std::result::Result<T, perigord_ast::Unwind>;
