//! The boundary with machine code. Nothing else in the crate uses `perigord-native`.
//!
//! What it does with libraries, stubs and unwinding is offered in terms of names, guest functions
//! and exceptions. The types that merely own a resource pass through as they are.

pub(crate) mod address;
pub(crate) mod exceptions;
pub(crate) mod exports;
pub(crate) mod leaves;
pub(crate) mod libraries;
pub(crate) mod personality;
pub(crate) mod signatures;
pub(crate) mod stacks;
pub(crate) mod stubs;
pub(crate) mod swift_closures;
pub(crate) mod thread_exit;

pub(crate) use perigord_native::executable::addresses_around;
pub(crate) use perigord_native::exiting::at_exit;
pub(crate) use perigord_native::fault::Absent;
pub(crate) use perigord_native::interrupt::Tid;
pub(crate) use perigord_native::memory::{CodeBlock, Mapping, page_size};
pub(crate) use perigord_native::region::Region;
pub(crate) use perigord_native::stream::Stream;
pub(crate) use perigord_native::{TRAP_SIGNAL, call, descriptor, floats, thread_pointer};
