//! Writes a context's heap as bytes, and makes it again. `docs/script-snapshots.md` defines the format.
//!
//! A cell is *made* from cells that come before it, and *filled* once all are made, which allows
//! circles. Each type says how beside its definition, under a name that stored snapshots hold.

mod builtins;
mod code;
mod fields;
mod frames;
mod loader;
mod objects;
mod registry;
mod saver;
mod scopes;
mod strings;

pub(crate) use fields::{Field, fields, variants};
pub(crate) use frames::{SavedFrame, parameter_name, variable_name, variables_of};
pub(crate) use loader::{Flaw, Loader, Loading, load};
pub(crate) use registry::*;
pub(crate) use saver::{Saver, Saving, save};
pub(crate) use scopes::{Instance, captured_by};

/// That of the bytes which [`save`] gives.
const VERSION: u32 = 1;
