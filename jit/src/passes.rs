//! The passes over a graph. Each takes and leaves its blocks in reverse postorder.

mod apart;
mod clean;
mod dead;
mod escape;
mod frames;
mod memory;
mod peel;
mod polls;
mod raw;
mod schedule;
mod select;
mod simplify;
mod spill;
mod states;
mod stores;
mod unbox;
mod vectors;
mod verify;

pub(crate) use self::apart::expand_root_tests;
pub(crate) use self::clean::clean;
pub(crate) use self::dead::remove_dead;
pub(crate) use self::escape::{forward_fields, sink_allocations};
pub(crate) use self::frames::mark_private_frames;
pub(crate) use self::peel::peel;
pub(crate) use self::polls::drop_polls;
pub(crate) use self::raw::keep_raw_values;
pub(crate) use self::schedule::schedule;
pub(crate) use self::select::select;
pub(crate) use self::simplify::simplify;
pub(crate) use self::spill::spill;
pub(crate) use self::states::share_states;
pub(crate) use self::stores::defer_stores;
pub(crate) use self::unbox::unbox;
pub(crate) use self::vectors::join_vectors;
pub(crate) use self::verify::verify;
