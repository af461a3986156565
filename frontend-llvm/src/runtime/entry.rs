//! What happens when native code calls a guest function's stub.
#![allow(unsafe_code)]

use perigord_engine::{Exception, Termination, Thread, Unwind};

use super::{allocator, checkpoints, process, scripts, side_stack, signals, swift, threads};
use crate::image::instance::Instance;
use crate::native::exceptions::NativeJump;
use crate::native::stacks;
use crate::native::stubs::Leave;

/// Lets native code call compiled functions without [`handle`], for as long as that has nothing to add.
pub(crate) fn allow_shortcuts() {
    static ALLOWED: std::sync::Once = std::sync::Once::new();
    // SAFETY: whatever gives `handle` more to do for a function that returns forbids them again.
    ALLOWED.call_once(|| unsafe { Thread::allow_shortcuts(*side_stack::TOP, *side_stack::LIMIT) });
}

/// Runs the function of a stub.
///
/// # Safety
/// As for [`Thread::call_for_stub`].
pub(crate) unsafe fn handle(function: usize, arguments: &[u64], results: &mut [u64]) -> Leave {
    #[inline(always)]
    unsafe fn run(
        thread: &Thread,
        function: usize,
        arguments: &[u64],
        results: &mut [u64],
        is_outermost: bool,
    ) -> Leave {
        // SAFETY: the caller's promise.
        let mut call = || unsafe { thread.call_for_stub(function, arguments, results) };
        let call = || match is_outermost && catches_faults(thread) {
            // SAFETY: the calls around this one restore what the guest may have left changed.
            true => unsafe { stacks::catching_faults(thread, call) },
            false => call(),
        };
        match allocator::for_runtime(thread, || side_stack::restoring(thread, call)) {
            Ok(None) => {
                scripts::keep_results(thread, results);
                Leave::Return
            }
            Ok(Some(call)) => Leave::TailCall {
                target: call.address,
                signature: call.signature,
                args: call.arguments,
            },
            Err(unwind) => {
                results.fill(0);
                raise(thread, unwind, is_outermost)
            }
        }
    }
    // SAFETY: the caller's promise.
    crate::with_current_thread(|current| unsafe {
        match current {
            Some(thread) => run(thread, function, arguments, results, false),
            None => threads::attached(function, |thread| {
                run(thread, function, arguments, results, true)
            }),
        }
    })
}

/// Whether a hardware fault on a thread that no host waits for would end an embedder's process.
fn catches_faults(thread: &Thread) -> bool {
    Instance::existing(thread).is_some_and(|it| it.is_hosted) && !signals::handles_faults()
}

#[cold]
fn raise(thread: &Thread, _: Unwind, is_outermost: bool) -> Leave {
    // A function further out that has called `sigsetjmp` delivers the fault's signal itself.
    let is_last = is_outermost || (process::is_running() && !checkpoints::is_any_running());
    let exception = if is_last { signals::take_exception(thread) } else { thread.take_exception() };
    let exception = exception.expect("an unwind leaves an exception pending");
    match exception {
        Exception::Jump(ref jump)
            if let Some(leave) = jump.downcast_ref().and_then(NativeJump::arrival) =>
        {
            leave
        }
        Exception::Jump(ref jump) if is_outermost && jump.is::<scripts::Abandonment>() => {
            Leave::Return
        }
        _ if is_outermost
            && Instance::existing(thread).is_some_and(|it| it.tell_host(&exception)) =>
        {
            Leave::Return
        }
        Exception::Fault(_) | Exception::Termination(..) if is_last => process::die(exception),
        Exception::Fault(_) if process::is_running() => Leave::Leap(exception.into_native(thread)),
        Exception::Termination(..) if process::is_running() => process::die(exception),
        Exception::Jump(_)
        | Exception::Termination(Termination::Exit(_) | Termination::Fatal(_), _) => {
            Leave::Leap(exception.into_native(thread))
        }
        _ => Leave::Raise(exception.into_native(thread)),
    }
}

/// As [`handle`], for a Swift function that can throw.
///
/// # Safety
/// The same, and its last result is the error.
pub(crate) unsafe fn handle_throwing<const IS_TYPED: bool>(
    function: usize,
    arguments: &[u64],
    results: &mut [u64],
) -> Leave {
    // SAFETY: the caller's promise.
    let leave = unsafe { handle(function, arguments, results) };
    if let (Leave::Raise(exception), [.., error]) = (leave, results)
        && let Some(stand_in) =
            crate::with_current_thread(|it| swift::as_error(it?, exception, IS_TYPED))
    {
        *error = stand_in;
        return Leave::Return;
    }
    leave
}
