//! Swift's runtime: choosing and opening it, its traps, and the stand-in for it.

mod embedded;
mod errors;
mod main_queue;
mod references;
pub(crate) mod runtime;
pub(crate) mod traps;

pub(crate) use errors::{as_error, rethrow};
pub(crate) use references::{free_partial, release, retain};
pub(crate) use runtime::{
    advice_for_missing, before_main, is_embedded, open_libraries, owns_library, register, symbol,
};
pub(crate) use traps::access_list;
