//! Swift's runtime: choosing and opening it, its traps, and the stand-in for it.

pub(crate) mod clean_ups;
mod embedded;
mod main_queue;
pub(crate) mod runtime;
pub(crate) mod traps;

pub(crate) use runtime::{
    advice_for_missing, before_main, open_libraries, owns_library, register, symbol,
};
pub(crate) use traps::access_list;
