//! Hardware faults: reporting one before the process dies of it, or catching it.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use crate::memory::{Mapping, is_code};
use crate::processor::{self, FAULT_SIGNALS as SIGNALS};
use crate::stack::{CATCHER, Escape};

/// Enough to walk guest frames and read their debug info.
const STACK: usize = 1 << 20;

/// A fault, and the registers of the thread at it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Fault {
    /// `SIGSEGV`, `SIGBUS`, `SIGFPE`, `SIGILL` or that of a trap; or `SIGABRT`, if [that is reported](report_aborts).
    pub signal: i32,
    /// The address that could not be accessed.
    pub address: usize,
    /// The faulting instruction, or the call of its function if compiled code made that.
    pub instruction: usize,
    /// The frame pointer there.
    pub frame: usize,
    /// The stack pointer.
    pub stack: usize,
}

impl Fault {
    /// From a signal handler's arguments. A signal that a program sent is no fault.
    unsafe fn of(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) -> Option<Fault> {
        // SAFETY: the kernel passes a live `siginfo_t` and `ucontext_t`.
        let (sent, address, [instruction, frame, stack]) = unsafe {
            let registers = processor::interrupted_at(&*context.cast());
            ((*info).si_code <= 0, (*info).si_addr() as usize, registers)
        };
        (!sent || signal == libc::SIGABRT).then_some(Fault {
            signal,
            address,
            instruction,
            frame,
            stack,
        })
    }

    /// Whether it is a call of `abort`.
    pub fn is_abort(&self) -> bool {
        self.signal == libc::SIGABRT
    }

    /// What went wrong, in words.
    pub fn cause(&self) -> String {
        const NEAR: usize = 64 << 10;
        let absent = ABSENT.try_lock().ok();
        let mut absent = absent.iter().flat_map(|all| all.iter());
        if let Some((_, cause)) = absent.find(|it| self.address.wrapping_sub(it.0) < ABSENT_BYTES) {
            return cause.clone();
        }
        match self.signal {
            libc::SIGABRT => "aborted".into(),
            libc::SIGFPE => "arithmetic fault in native code".into(),
            libc::SIGILL | libc::SIGTRAP => "illegal instruction in native code".into(),
            _ if self.address < NEAR => format!("null pointer access, at {:#x}", self.address),
            _ if self.address.abs_diff(self.stack) < NEAR => "stack overflow".into(),
            _ => format!("invalid memory access, at {:#x}", self.address),
        }
    }
}

const ABSENT_BYTES: usize = 64 << 10;
static ABSENT: std::sync::Mutex<Vec<(usize, String)>> = std::sync::Mutex::new(Vec::new());

/// An address for something that does not exist. Using it is a fault with a cause of its own.
#[derive(Debug)]
pub struct Absent(Mapping);

impl Absent {
    /// Reserves the address.
    pub fn new(cause: String) -> std::io::Result<Absent> {
        let memory = Mapping::reserve(ABSENT_BYTES)?;
        memory.protect(0..ABSENT_BYTES, libc::PROT_NONE)?;
        let mut all = ABSENT.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        all.push((memory.start() as usize, cause));
        Ok(Absent(memory))
    }

    /// The address.
    pub fn address(&self) -> usize {
        self.0.start() as usize
    }
}

impl Drop for Absent {
    fn drop(&mut self) {
        let mut all = ABSENT.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        all.retain(|it| it.0 != self.address());
    }
}

static REPORTER: OnceLock<fn(&Fault)> = OnceLock::new();

/// Has `reporter` called on a thread that faults. When it returns, or faults itself, the process
/// dies of the signal as a native program would. A guest that sets its own handler replaces this.
///
/// Only the first call in a process counts. It also does [`prepare_thread`].
pub fn report_with(reporter: fn(&Fault)) {
    if REPORTER.set(reporter).is_err() {
        return;
    }
    prepare_thread();
    handle_signals(&SIGNALS);
}

/// Has that reporter called for `abort` too.
pub fn report_aborts() {
    handle_signals(&[libc::SIGABRT]);
}

fn handle_signals(signals: &[c_int]) {
    // SAFETY: zeroes are a valid `sigaction`, and `handle` has the type that `SA_SIGINFO` asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handle as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESETHAND;
        for &signal in signals {
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

/// Gives this thread a stack for the reporter, so that it can report a stack overflow too,
/// and has the thread [sampled](crate::sampling) if others are.
pub fn prepare_thread() {
    crate::sampling::include_thread();
    thread_local!(static SPARE: Option<SpareStack> = SpareStack::install());
    if REPORTER.get().is_some() {
        // An exit handler runs after the thread's destructors, and goes without.
        _ = SPARE.try_with(|_| ());
    }
}

struct SpareStack(Mapping);

impl SpareStack {
    fn install() -> Option<SpareStack> {
        let stack = SpareStack(Mapping::reserve(STACK).ok()?);
        stack.set(0);
        Some(stack)
    }

    fn set(&self, flags: c_int) {
        let stack = libc::stack_t { ss_sp: self.0.start().cast(), ss_flags: flags, ss_size: STACK };
        // SAFETY: the memory stays mapped until `drop` has withdrawn it.
        unsafe { libc::sigaltstack(&stack, std::ptr::null_mut()) };
    }
}

impl Drop for SpareStack {
    fn drop(&mut self) {
        self.set(libc::SS_DISABLE);
    }
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: these are a handler's arguments.
    if let Some((reporter, fault)) = REPORTER.get().zip(unsafe { Fault::of(signal, info, context) })
    {
        let (instruction, frame) = compiled_caller(fault.instruction, fault.address)
            .unwrap_or((fault.instruction, fault.frame));
        reporter(&Fault { instruction, frame, ..fault });
    }
    // SAFETY: the default action is back, and takes effect when this handler returns.
    unsafe { libc::raise(signal) };
}

/// A [leaf](crate::leaf) has no link, so only the unwinder can find the compiled code that called it.
fn compiled_caller(instruction: usize, address: usize) -> Option<(usize, usize)> {
    const DEEPEST: usize = 8;
    let (mut found, mut depth) = (None, 0);
    // The unwinder would fault again on an instruction that cannot be read.
    if instruction != address && !is_code(instruction) {
        crate::sampling::unwind(&mut |at, _, frame| {
            depth += usize::from(depth > 0 || at == instruction);
            found = is_code(at).then(|| (at - 1, frame));
            found.is_none() && depth < DEEPEST
        });
    }
    found
}

type Catcher = (Escape, Cell<Option<Fault>>);

/// What each of the signals did before faults were caught.
static EARLIER: OnceLock<[libc::sigaction; SIGNALS.len()]> = OnceLock::new();

/// Runs `body`, whose escape is taken if this thread faults. Every other fault goes to the action
/// that the signal had before the first call.
///
/// # Safety
/// `body` does nothing but run under the escape, in frames that need not be finished.
pub unsafe fn catching<R>(body: impl FnOnce(&Escape) -> Option<R>) -> Result<R, Fault> {
    // SAFETY: zeroes are a valid `sigaction`, and `catch` has the type that `SA_SIGINFO` asks for.
    let install = |signal| unsafe {
        let [mut action, mut earlier]: [libc::sigaction; 2] = std::mem::zeroed();
        action.sa_sigaction = catch as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
        libc::sigaction(signal, &action, &mut earlier);
        earlier
    };
    EARLIER.get_or_init(|| SIGNALS.map(install));
    let catcher = Catcher::default();
    let outer = CATCHER.replace((&raw const catcher).cast());
    let result = body(&catcher.0);
    CATCHER.set(outer);
    result.ok_or_else(|| catcher.1.get().expect("only a fault takes the escape"))
}

extern "C" fn catch(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: these are a handler's arguments, a catcher is set only while its body runs, and an
    // earlier handler has the type that its flags say.
    unsafe {
        let fault = Fault::of(signal, info, context);
        if let Some((escape, caught)) =
            CATCHER.get().cast::<Catcher>().as_ref().filter(|_| fault.is_some())
        {
            caught.set(fault);
            escape.take();
        }
        let index = SIGNALS.iter().position(|&it| it == signal);
        let Some((all, index)) = EARLIER.get().zip(index) else { return };
        let earlier = &all[index];
        if earlier.sa_sigaction > libc::SIG_IGN && earlier.sa_flags & libc::SA_RESETHAND == 0 {
            type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
            return std::mem::transmute::<usize, Handler>(earlier.sa_sigaction)(
                signal, info, context,
            );
        }
        // A fault happens again on return.
        libc::sigaction(signal, earlier, std::ptr::null_mut());
        if fault.is_none() {
            libc::raise(signal);
        }
    }
}

/// Lets a closed pipe end the process, as it ends any program but one written in Rust.
pub fn die_of_closed_pipes() {
    // SAFETY: restores the default action.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
}
