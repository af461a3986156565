//! From files to a running [image](crate::image): reading, linking, laying out and starting.

mod assembly;
mod catalogue;
mod functions;
mod inputs;
mod layout;
mod libraries;
mod linker;
mod objects;
pub(crate) mod program;
mod version_one;

pub(crate) use inputs::{Input, Inputs, Request};
pub(crate) use layout::Placement;
pub(crate) use linker::{FixedImports, Purpose};
