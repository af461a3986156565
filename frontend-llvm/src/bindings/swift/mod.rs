//! Swift's declarations and values, as scripts see them.

mod convert;
mod declarations;
mod lowering;
mod members;
mod metadata;
mod overrides;
mod scripted;
mod storage;
mod support;
mod types;

pub(crate) use members::add_top_level;
