//! Carries a script's exception through a function of Swift's libraries that `rethrows`.
//!
//! Such a function cleans up only on its path for errors. So the closure that it has called gives
//! it a stand-in for an error, and the guest that has called it throws the exception again.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use perigord_bitcode::Attribute;
use perigord_engine::{Exception, Position, Thread, Unwind};

use super::runtime;
use crate::basics::names;
use crate::basics::operands::callee_name;
use crate::image::positions::Positions;

thread_local! {
    /// The `_Unwind_Exception` that the stand-in is for, or zero.
    static CARRIED: Cell<usize> = const { Cell::new(0) };
}

/// Takes over an exception that is leaving a closure which can throw, if the innermost guest frame
/// will [`rethrow`] it. Gives the error for the closure to return.
pub(crate) fn as_error(thread: &Thread, exception: usize, has_typed_error: bool) -> Option<u64> {
    let mut will_rethrow = None;
    thread.any_frame(|map, position| {
        will_rethrow = Positions::of(map).and_then(|it| rethrows(it, position, has_typed_error));
        true
    });
    // An object that is never freed, since the library only counts references to the error.
    let error =
        will_rethrow.filter(|&it| it).and_then(|_| runtime::symbol("_swiftEmptyArrayStorage"))?;
    CARRIED.set(exception);
    Some(error as u64)
}

/// A typed error is passed in memory, so there is a stand-in only if its type is `Never`.
fn rethrows(function: &Positions, position: Position, has_typed_error: bool) -> Option<bool> {
    let body = function.body().filter(|_| function.has_clean_ups.load(Relaxed))?;
    let call = body.instructions().get(position.0.checked_sub(1)? as usize)?.op.call()?;
    Some(
        names::is_in_swift_library(callee_name(body, call.callee))
            && (0..call.arguments.len())
                .any(|it| call.attributes.parameter(it).has(Attribute::SwiftError))
            && (!has_typed_error
                || call.arguments.iter().any(|&it| callee_name(body, it) == "$ss5NeverON")),
    )
}

/// Throws the exception that a library's function has just returned a stand-in for, if it has.
pub(crate) fn rethrow(thread: &Thread) -> Result<(), Unwind> {
    match CARRIED.take() {
        0 => Ok(()),
        // SAFETY: it has been kept live, and is now given up.
        exception => Err(thread.throw(unsafe { Exception::from_native(exception) })),
    }
}
