//! What the interpreter records about a function, and when that makes it worth compiling.
//!
//! The cases attached to a tree's sites are its type profile; this crate holds the rest.

mod policy;
mod profile;
mod variant;

pub use policy::Policy;
pub use profile::{Counter, Observation, Profile};
pub use variant::{Target, Variant, Ways};
