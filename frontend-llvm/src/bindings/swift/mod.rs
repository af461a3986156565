//! Swift's declarations and values, as scripts see them.
//!
//! Swift's runtime never forgets a type, so neither does this: its descriptions are never freed.

mod carriers;
mod convert;
mod declarations;
mod library_types;
mod lowering;
mod members;
mod metadata;
mod overrides;

mod storage;
mod support;
mod types;

pub(crate) use members::add_top_level;
