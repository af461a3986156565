//! Turns a bad memory access in a guest into an error with its stack trace, and lets the tools see
//! a program that ends so, or by `abort`.
#![allow(unsafe_code)]

use std::sync::{Mutex, OnceLock};

use perigord_engine::Thread;
use perigord_instruments::Debugger;
use perigord_native::fault::{self, Fault};
use perigord_native::stdio;

use super::tools::Running;

const DEPTH: usize = 32;
/// What a shell gives for a process that has aborted.
const ABORTED: i32 = 134;
const STACK: usize = 64 << 20;

static TOOLS: Mutex<Option<Running>> = Mutex::new(None);
static DEBUGGER: OnceLock<&Debugger> = OnceLock::new();

/// Keeps the tools until [`report_tools`].
pub(super) fn watch(tools: Running, debugger: Option<&'static Debugger>) {
    if tools.has_any() || debugger.is_some() {
        fault::report_aborts();
    }
    debugger.inspect(|debugger| _ = DEBUGGER.set(debugger));
    TOOLS.lock().into_iter().zip([tools]).for_each(|(mut kept, tools)| *kept = Some(tools));
}

/// Writes their reports, unless that has been done.
pub(super) fn report_tools(thread: Option<&Thread>) -> Result<(), String> {
    let tools = TOOLS.try_lock().ok().and_then(|mut tools| tools.take());
    tools.map_or(Ok(()), |tools| tools.report(thread))
}

pub(super) fn report(fault: &Fault) {
    let report = |thread: Option<&Thread>| {
        // SAFETY: the handler runs on the thread that faulted, above its frames.
        let trace =
            thread.map(|it| unsafe { it.stack_trace_from(fault.instruction, fault.frame, DEPTH) });
        let (cause, trace) = (fault.cause(), trace.unwrap_or_default());
        if !fault.is_abort() {
            _ = stdio::flush();
            eprintln!("error: {cause}{trace}");
        }
        let conclude = || {
            DEBUGGER
                .get()
                .zip(thread)
                .inspect(|(debugger, thread)| debugger.uncaught(thread, &cause, &trace.frames()));
            _ = report_tools(thread).inspect_err(|problem| eprintln!("error: {problem}"));
            DEBUGGER
                .get()
                .inspect(|it| it.exit(if fault.is_abort() { ABORTED } else { super::run::FAILED }));
        };
        match thread {
            // A collection would not find the stack that has faulted.
            Some(thread) => thread
                .barring_guests("a fault's report", || Thread::with_fresh_stack(STACK, conclude)),
            None => conclude(),
        }
        if !fault.is_abort() {
            stdio::abandon(super::run::FAILED)
        }
    };
    // SAFETY: it touches no value but through the tools, which keep the rules.
    unsafe { Thread::with_current(report) }
}
