//! Turns a bad memory access in a guest into an error with its stack trace.
#![allow(unsafe_code)]

use perigord_engine::Thread;
use perigord_native::fault::Fault;
use perigord_native::stdio;

const DEPTH: usize = 32;

pub(super) fn report(fault: &Fault) {
    let report = |thread: Option<&Thread>| {
        _ = stdio::flush();
        eprint!("error: {}", fault.cause());
        if let Some(thread) = thread {
            // SAFETY: the handler runs on the thread that faulted, above its frames.
            eprint!("{}", unsafe {
                thread.stack_trace_from(fault.instruction, fault.frame, DEPTH)
            });
        }
        eprintln!();
        stdio::abandon(super::run::FAILED)
    };
    // SAFETY: it touches no value.
    unsafe { Thread::with_current(report) }
}
