//! C and C++ declarations and values, as scripts see them. All is learnt from debug info.

pub(crate) mod catalogue;
mod convert;
pub(crate) mod lowering;
pub(crate) mod members;
pub(crate) mod polyglot;
pub(crate) mod records;
pub(crate) mod types;
mod variadic;

pub(crate) use convert::{named_fields, store_members};
pub(crate) use members::add_top_level;
