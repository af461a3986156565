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
mod promises;
mod receiver;
mod send;

pub use adapter::{Adapter, Dispatch, Guard, call_adapter};
pub use failure::{
    ExceptionInfo, FailureKind, fail, fail_with, is_failure, missing_member, unknown_member,
    unsupported,
};
pub use inbox::Inbox;
pub use keeping::{on_release, release};
pub use making::{Maker, byte_array, maker, offer_maker};
pub use message::{Message, send};
pub use num_bigint;
pub use number::{BigInt, Double, as_f64, as_i64, as_i128, as_u64, integer};
pub use promises::{Pledge, Settler, awaits_threads, discard_new_pledges, keep_pledges, promise};
pub use receiver::{Bytes, Contents, ElementType, Receiver, Traits, Use};
pub use send::{
    buffer, contents, defines_member, display, dispose, exception, execute, has_member, identity,
    instantiate, invoke_member, is_instance, iterator, may_copy_member, members, next_item,
    outlives, peek_members, pointer, read_element, read_element_for, read_member, read_member_for,
    read_members, register, remove_element, remove_member, size, traits, type_name, write_element,
    write_member,
};

type Result<T> = std::result::Result<T, perigord_ast::Unwind>;
