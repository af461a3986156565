//! What lowered code calls while it runs.

pub(crate) mod allocator;
pub(crate) mod callers;
pub(crate) mod checkpoints;
pub(crate) mod collectors;
pub(crate) mod contexts;
pub(crate) mod entry;
pub(crate) mod floats;
pub(crate) mod instructions;
pub(crate) mod native_jumps;
pub(crate) mod pins;
pub(crate) mod process;
pub(crate) mod replacements;
pub(crate) mod scripts;
pub(crate) mod side_stack;
pub(crate) mod signals;
pub(crate) mod stateless;
pub(crate) mod substitutes;
pub(crate) mod swift;
pub(crate) mod threads;
pub(crate) mod unwinding;
pub(crate) mod wide;

pub(crate) use perigord_engine::keeping_errno;
