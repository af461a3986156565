//! The passes over a graph. Each takes and leaves its blocks in reverse postorder.

mod clean;
mod dead;
mod escape;
mod memory;
mod peel;
mod simplify;
mod states;
mod unbox;
mod vectors;
mod verify;

pub(crate) use self::clean::clean;
pub(crate) use self::dead::{boxed, remove_dead};
pub(crate) use self::escape::{forward_fields, sink_allocations};
pub(crate) use self::peel::peel;
pub(crate) use self::simplify::simplify;
pub(crate) use self::states::share_states;
pub(crate) use self::unbox::unbox;
pub(crate) use self::vectors::vectorise;
pub(crate) use self::verify::verify;
