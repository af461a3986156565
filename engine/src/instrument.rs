//! Tools that watch guests of any language. Perigord's own profiler, coverage tool and debugger watch
//! them only through this and the rest of the public API.
//!
//! An [`Instrument`] adds steps to trees as they are built, at each source line. They are ordinary
//! steps, so compiled code runs them too. A [`Sampler`] adds none: it reads stacks from a timer.
//! The manual's page on tools has a whole example.

mod sampler;

pub use perigord_ast::{Assignment, Instrument, Probe, install};

pub use self::sampler::{Place, Sample, Sampler, Tier};
pub use crate::error::Error;
