//! From files to an [`Image`]: reading, linking, laying out and initialising.

mod assembly;
mod constants;
mod exports;
mod image;
mod inputs;
mod layout;
mod libraries;
mod linker;
mod objects;
mod version_one;

pub(crate) use assembly::switches_stacks;
pub(crate) use constants::{Evaluator, Walk, block_address};
pub(crate) use image::{Binding, Image, Unit};
pub(crate) use inputs::{Input, Inputs, Request};
pub(crate) use layout::{Layout, Placement};
pub(crate) use libraries::{Library, system_symbol};
pub(crate) use linker::{Purpose, link};
