//! x86-64, by the System V ABI.

mod code;
mod convention;
mod crossings;
mod floats;
mod shortcut;
mod stacks;
mod system;
mod trampolines;

pub(crate) use self::code::*;
pub(crate) use self::convention::*;
pub(crate) use self::crossings::*;
pub(crate) use self::floats::*;
pub(crate) use self::shortcut::*;
pub(crate) use self::stacks::*;
pub use self::system::*;
pub(crate) use self::trampolines::*;
