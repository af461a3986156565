//! The declarations and values of C and C++, which one reader learns from debug info.
//!
//! A library that is built from its header or source also has an outline, which `declared` reads, and
//! `thunks`, for which `forms` and `templates` choose the types. `collections`, `lifecycle`, `standard`
//! and `stand_ins` have what only C++ needs.

pub(super) mod catalogue;
mod collections;
mod convert;
mod declared;
mod forms;
mod functions;
mod info;
pub(super) mod layouts;
mod lifecycle;
mod lowering;
pub(super) mod members;
mod pointers;
mod records;
mod stand_ins;
mod standard;
mod templates;
mod thunks;
mod type_objects;
pub(super) mod types;
mod variadic;
