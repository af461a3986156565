//! Runs a Swift frame's `defer` blocks and releases when a script's exception leaves it.
//!
//! swiftc makes no path for that: clean-up code lies only on the way to a return, among the rest of
//! the function's work. So [`walk`] follows one such way with the values that the frame had at its
//! call. It skips the work, runs the [`blocks`] that were registered before the call, and gives up
//! the references that the [`ledger`] shows the frame to own.
//!
//! Where the ledger is in doubt it keeps a reference, since the other mistake frees a live object.

mod blocks;
mod flow;
mod ledger;
mod roles;
mod variables;
mod walk;

use std::collections::HashMap;

use perigord_bitcode::{Body, ValueId};
use perigord_engine::interop::{self, FailureKind};
use perigord_engine::{Exception, Thread, Unwind, Value};
use smallvec::SmallVec;

pub(crate) use self::flow::live_across_calls;
pub(crate) use self::roles::may_reach_script;
use crate::basics::names;
use crate::image::positions::Positions;

const FAILURE: &str = "Swift cannot clean up";

pub(crate) type Cells = SmallVec<[u64; 2]>;

/// A part of a function that can be run by itself.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    /// It takes the cells of its [local operands](crate::basics::operands::local_operands).
    Instruction(usize),
    Constant(ValueId),
}

/// A frame whose call has thrown.
pub(crate) struct Frame<'a> {
    pub thread: &'a Thread,
    pub function: &'a Positions,
    pub body: &'a Body<'static>,
    /// The index of the call.
    pub site: usize,
    /// The values that are live across the call, and the address of each fixed `alloca`.
    pub values: HashMap<ValueId, Cells>,
    /// The function of Swift's libraries whose own frames the exception has left, if any.
    pub library: Option<&'a str>,
    pub run: &'a Run<'a>,
}

type Run<'a> = dyn Fn(Step, &[u64]) -> Result<Cells, Unwind> + 'a;

/// Whether an exception that leaves a function could skip anything.
pub(crate) fn is_needed(body: &Body, symbol: &str) -> bool {
    roles::has_clean_ups(body)
        || names::has_owned_parameter(symbol)
        || blocks::may_have_inlined(body)
}

/// Cleans up if a script's exception is pending, and passes on whatever is pending then.
pub(crate) fn unwind(frame: &Frame) -> Unwind {
    let thread = frame.thread;
    let thrown = match thread.take_exception().expect("a handler has an exception pending") {
        Exception::Value(thrown) => thrown,
        other => return thread.throw(other),
    };
    let (thrown, problem) = match walk::run(frame, thrown) {
        Ok(outcome) => outcome,
        Err(unwind) => return unwind,
    };
    let in_library = |name| format!("`{}` has no path for errors", names::display(name));
    match problem.or(frame.library.map(in_library)) {
        Some(problem) => failure(frame, thrown, &problem),
        None => thread.throw_value(thrown),
    }
}

/// The error that takes the exception's place. The first of them stays.
fn failure(frame: &Frame, thrown: Value, problem: &str) -> Unwind {
    let thread = frame.thread;
    let original = interop::exception(thread, thrown).map(|it| it.message).unwrap_or_default();
    if original.starts_with(FAILURE) {
        return thread.throw_value(thrown);
    }
    let name = names::display(&frame.body.module().global(frame.function.function).name);
    let message = format!(
        "{FAILURE} `{name}` after a script's exception ({original}): {problem}. \
         Declare the closure or method that threw as `throws`"
    );
    interop::fail(thread, FailureKind::Other, message)
}
