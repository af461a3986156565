//! Writes a context's heap as bytes, and makes it again. `docs/script-snapshots.md` defines the format.
//!
//! A cell is *made* from cells that come before it, and *filled* once all are made, which allows
//! circles. Each type says how beside its definition, under a name that stored snapshots hold.
//! The types of this folder do so in the files `saved_*`.

pub(crate) use super::loader::{Flaw, Loader, Loading, load};
pub(crate) use super::saved_fields::{Field, fields, variants};
pub(crate) use super::saved_frames::{SavedFrame, parameter_name, variable_name, variables_of};
pub(crate) use super::saved_names::*;
pub(crate) use super::saved_scopes::{Instance, captured_by};
pub(crate) use super::saver::{Saver, Saving, save};

/// That of the bytes which [`save`] gives.
pub(super) const VERSION: u32 = 1;
