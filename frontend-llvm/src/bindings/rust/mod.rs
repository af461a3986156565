//! A Rust crate's items and values, as its [shim](crate::toolchain::rust) offers them.

mod members;
mod wires;

pub(crate) use members::{add_top_level, prepare};
