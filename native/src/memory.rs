//! Memory from the system: plain mappings and blocks of machine code.
//!
//! Executable pages are private and stay writable. So code can be added to a page while other
//! threads run in it, and a forked child gets a copy of its own.

mod code;
mod mapping;

pub(crate) use code::is_code;
pub use code::{CodeBlock, executable_bytes, hold_pool_across_forks};
pub use mapping::{Mapping, page_size};
