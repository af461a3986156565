//! Swift's declarations and values, as scripts see them.
//!
//! A call that bitcode does not have is compiled as a thunk: `signatures` finds what it may mean, `forms`
//! writes each meaning, `thunks` compiles them, and `generics` offers them as members.
//!
//! Swift's runtime never forgets a type, so neither does this: its descriptions are never freed.

mod carriers;
mod convert;
mod declarations;
mod forms;
mod generics;
mod library_types;
mod lowering;
mod members;
mod metadata;
mod overrides;
mod sequences;
mod signatures;
mod storage;
mod support;
mod thunks;
mod types;

pub(crate) use members::add_top_level;
