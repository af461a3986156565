//! What lowered code calls while it runs.

pub(crate) mod allocator;
pub(crate) mod atomics;
pub(crate) mod callers;
pub(crate) mod contexts;
pub(crate) mod floats;
pub(crate) mod instructions;
pub(crate) mod leaves;
pub(crate) mod native_jumps;
pub(crate) mod personality;
pub(crate) mod shelters;
pub(crate) mod side_stack;
pub(crate) mod signals;
pub(crate) mod sse;
pub(crate) mod substitutes;
pub(crate) mod thread_locals;
pub(crate) mod threads;
pub(crate) mod unwinding;
pub(crate) mod wide;
pub(crate) mod x87;

pub(crate) use perigord_engine::keeping_errno;
