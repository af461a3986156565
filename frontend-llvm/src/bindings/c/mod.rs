//! The declarations and values of C and C++, which one reader learns from debug info.
//!
//! `lifecycle`, `standard` and `stand_ins` have what only C++ needs.

pub(super) mod catalogue;
mod convert;
pub(super) mod layouts;
mod lifecycle;
mod lowering;
pub(super) mod members;
mod records;
mod stand_ins;
mod standard;
pub(super) mod types;
mod variadic;
