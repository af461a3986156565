//! What is particular to Swift: its runtime, its names and its traps.

mod build;
pub(crate) mod clean_ups;
mod closures;
pub(crate) mod demangle;
mod embedded;
mod main_queue;
pub(crate) mod runtime;
mod shuttle;
pub(crate) mod traps;

use perigord_bitcode::debug::SourceFrame;

pub(crate) use build::{compile, is_part_of_main};
pub(crate) use closures::{adds_context, signature_as_called};
pub(crate) use runtime::{
    advice_for_missing, before_main, is_swift, open_libraries, owns_library, register, symbol,
};
pub(crate) use shuttle::shuttle_for;
pub(crate) use traps::access_list;

/// A symbol's name as Swift's own backtraces show it.
pub(crate) fn display_name(symbol: &str) -> Option<String> {
    demangle::demangle(symbol).map(|tree| tree.to_string())
}

/// Why a trap is there. swiftc names an inlined frame after the reason.
pub(crate) fn trap_reason(frames: &[SourceFrame]) -> Option<String> {
    let reason = frames.first()?.function.strip_prefix("Swift runtime failure: ")?;
    Some(reason.to_owned())
}
