//! Guest signal handlers.
//!
//! A signal may interrupt anything, the runtime and `malloc` included. So a handler runs on a guest
//! thread of its own, and that thread and the handler's trees are made when it is installed.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use perigord_engine::raw::abi::Signature;
use perigord_engine::{Exception, FaultKind, Thread};

use super::threads;
use super::unwinding::{self, Jump};
use super::{checkpoints, keeping_errno, process, side_stack};
use crate::native::exceptions::{self, LibraryCall};
use crate::native::signatures;
use crate::native::stacks::Stack;
use crate::native::{TRAP_SIGNAL, stubs};

const FAULTS: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, TRAP_SIGNAL];

/// How many handlers can run at once.
const SPARES: usize = 8;
const STACK: usize = 8 << 20;
/// How many functions are lowered ahead for one handler.
const PREPARED_FUNCTIONS: usize = 200;

struct Spare {
    thread: Rc<Thread>,
    stack: Stack,
    signature: &'static Signature,
}

static HANDLERS: [AtomicUsize; 65] = [const { AtomicUsize::new(0) }; 65];
static IDLE: [AtomicPtr<Spare>; SPARES] = [const { AtomicPtr::new(std::ptr::null_mut()) }; SPARES];

pub(super) unsafe extern "C" fn signal(number: c_int, handler: usize) -> usize {
    // SAFETY: the guest's promise, as to the C library.
    unsafe { install(number, handler, libc::SA_RESTART) }
}

/// `signal` as strict ISO C has it.
pub(super) unsafe extern "C" fn signal_once(number: c_int, handler: usize) -> usize {
    // SAFETY: the guest's promise, as to the C library.
    unsafe { install(number, handler, libc::SA_RESETHAND | libc::SA_NODEFER) }
}

unsafe fn install(number: c_int, handler: usize, flags: c_int) -> usize {
    // SAFETY: zeroes are a valid `sigaction`; the caller vouches for the handler.
    unsafe {
        let mut old: libc::sigaction = std::mem::zeroed();
        let new = libc::sigaction { sa_sigaction: handler, sa_flags: flags, ..old };
        if sigaction(number, &new, &mut old) == 0 { old.sa_sigaction } else { libc::SIG_ERR }
    }
}

pub(crate) unsafe extern "C" fn sigaction(
    number: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: the guest's promise, as to the C library.
    unsafe {
        let Some(slot) = HANDLERS.get(number as usize) else {
            return libc::sigaction(number, new, old);
        };
        let (mut action, previous) = (new.as_ref().copied(), slot.load(SeqCst));
        if let Some(action) = &mut action
            && ![libc::SIG_DFL, libc::SIG_IGN, libc::SIG_ERR].contains(&action.sa_sigaction)
            && keeping_errno(|| prepare(action.sa_sigaction))
        {
            perigord_native::solitude::end();
            slot.store(
                std::mem::replace(&mut action.sa_sigaction, deliver as *const () as usize),
                SeqCst,
            );
        }
        let status =
            libc::sigaction(number, action.as_ref().map_or(std::ptr::null(), |it| it), old);
        if let Some(old) = old
            .as_mut()
            .filter(|it| status == 0 && it.sa_sigaction == deliver as *const () as usize)
        {
            old.sa_sigaction = previous;
        }
        status
    }
}

/// Gives false for a native handler.
fn prepare(handler: usize) -> bool {
    static MADE: std::sync::Once = std::sync::Once::new();
    let Some((function, _)) = stubs::guest_at(handler) else { return false };
    // A handler that installs itself again has been prepared.
    if HANDLERS.iter().any(|it| it.load(SeqCst) == handler) {
        return true;
    }
    crate::with_current_thread(|thread| {
        let Some(thread) = thread else { return false };
        if function.prepare_ahead(thread, PREPARED_FUNCTIONS).is_err() {
            thread.take_exception();
        }
        MADE.call_once(|| {
            let signature = signatures::like_main(false);
            for (slot, stack) in IDLE.iter().filter_map(|slot| Some((slot, Stack::new(STACK)?))) {
                let spare = Spare { thread: thread.factory()(), stack, signature };
                spare.thread.dedicate_to_signals();
                side_stack::open(&spare.thread);
                slot.store(Box::into_raw(Box::new(spare)), SeqCst);
            }
        });
        true
    })
}

unsafe extern "C-unwind" fn deliver(number: c_int, information: *mut c_void, context: *mut c_void) {
    let taken = IDLE
        .iter()
        .map(|slot| (slot, slot.swap(std::ptr::null_mut(), SeqCst)))
        .find(|it| !it.1.is_null());
    let Some((slot, spare)) = taken else {
        eprintln!("perigord: more than {SPARES} signal handlers are running at once");
        std::process::abort()
    };
    // SAFETY: taking it from its slot made it ours alone.
    let Spare { thread, stack, signature } = unsafe { &mut *spare };
    let (handler, arguments) = (
        HANDLERS[number as usize].load(SeqCst),
        [number as u64, information as u64, context as u64],
    );
    let outcome = stack.run(|| {
        // SAFETY: the guest installed this as a handler.
        process::beneath_native_code(|| unsafe {
            thread.call_address(signature, handler, &arguments, &mut [])
        })
    });
    let exception = outcome.err().and_then(|_| thread.take_exception());
    slot.store(spare, SeqCst);
    if let Some(exception) = exception {
        leave(number, handler, exception);
    }
}

/// Takes the pending exception. If it is a fault that native code gets a signal for, and the guest
/// handles that signal, the handler runs first, and may put a `siglongjmp` in its place.
pub(crate) fn take_exception(thread: &Thread) -> Option<Exception> {
    let exception = thread.take_exception();
    // Each with the `si_code` that the processor's own fault has.
    let (number, code) = match &exception {
        Some(Exception::Fault(fault)) => match fault.kind {
            FaultKind::DivisionByZero => (libc::SIGFPE, 1),
            FaultKind::Trap => (TRAP_SIGNAL, if TRAP_SIGNAL == libc::SIGILL { 2 } else { 1 }),
            FaultKind::StackOverflow => (libc::SIGSEGV, 1),
            _ => return exception,
        },
        _ => return exception,
    };
    // SAFETY: zeroes are a valid `siginfo_t`, and these are the system call's arguments.
    let raised = || unsafe {
        let mut information: libc::siginfo_t = std::mem::zeroed();
        (information.si_signo, information.si_code) = (number, code);
        let arguments = [
            libc::SYS_rt_tgsigqueueinfo as u64,
            libc::getpid() as u64,
            libc::gettid() as u64,
            number as u64,
            &raw const information as u64,
        ];
        let signature = signatures::of_words(5);
        thread.call_address(signature, libc::syscall as *const () as usize, &arguments, &mut [])
    };
    if is_handled(number) && raised().is_err() { thread.take_exception() } else { exception }
}

/// Forgets a handler that is no longer installed, since its code is about to go.
pub(crate) fn forget_handler(number: c_int) {
    HANDLERS[number as usize].store(0, SeqCst);
}

/// Whether a handler whose address passes the test is installed.
pub(crate) fn is_installed(test: impl Fn(usize) -> bool) -> bool {
    (0..).zip(&HANDLERS).any(|(number, it)| is_handled(number) && test(it.load(SeqCst)))
}

/// Forgets the former handlers whose addresses pass the test. Gives whether there were any.
pub(crate) fn forget_handlers(test: impl Fn(usize) -> bool) -> bool {
    let forget = |slot: &&AtomicUsize| {
        slot.try_update(SeqCst, SeqCst, |it| (it != 0 && test(it)).then_some(0)).is_ok()
    };
    HANDLERS.iter().filter(forget).count() > 0
}

pub(crate) fn handles_faults() -> bool {
    FAULTS.into_iter().any(is_handled)
}

pub(crate) fn is_any_handled() -> bool {
    HANDLERS.iter().any(|handler| handler.load(SeqCst) != 0)
}

/// Whether a guest's handler is installed for a signal.
fn is_handled(number: c_int) -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and this only asks.
    HANDLERS[number as usize].load(SeqCst) != 0
        && unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(number, std::ptr::null(), &mut action);
            action.sa_sigaction == deliver as *const () as usize
        }
}

/// Carries a handler's `siglongjmp` or exception into the code that it interrupted.
fn leave(number: c_int, handler: usize, exception: Exception) {
    let is_fault = FAULTS.contains(&number);
    crate::with_current_thread(|thread| match (thread, exception) {
        (Some(thread), jump @ Exception::Jump(_))
            if let Some(call) = LibraryCall::interrupted() =>
        {
            // SAFETY: the frames are the library's, which the guest has chosen to leave.
            unsafe { call.abandon(thread, jump) }
        }
        (Some(_), Exception::Native(exception)) if LibraryCall::interrupted().is_some() => {
            // SAFETY: the unwind ends where guest code called the library.
            unsafe {
                exceptions::try_raise(exception);
                unwinding::terminate(exception)
            }
        }
        (Some(thread), Exception::Jump(jump)) if let Some(&jump) = jump.downcast_ref::<Jump>() => {
            if is_fault {
                // SAFETY: a fault is the guest's doing, not the runtime's.
                unsafe { checkpoints::escape(jump) };
                process::die(Exception::Jump(Box::new(jump)));
            }
            // The runtime may be at work, so the jump waits for the guest's next poll.
            thread
                .interrupter()
                .request(move |thread| Err(thread.throw(Exception::Jump(Box::new(jump)))));
        }
        (_, ref failure)
            if !is_fault && threads::owner(handler).is_some_and(|it| it.tell_host(failure)) => {}
        (_, exception) => process::die(exception),
    });
}
