//! What a caller knows of a function: its types, and the entry points that the tiers swap.

use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::*};

use perigord_native::compiled::interpreter_call_address;

use super::{Pair, REGISTER_ARGUMENTS, finish_tail_call, with_cells};
use crate::thread::shared;
use crate::{Thread, Type};

/// Runs a function on a row of argument cells.
pub type Entry = unsafe fn(&Thread, &Callee, *const u64) -> Pair;

/// A function, as its callers see it.
#[repr(C)]
pub struct Callee {
    /// First, where the trampoline from compiled code looks for it.
    from_compiled: unsafe extern "C" fn(&Thread, &Callee, *const u64) -> Pair,
    machine_entry: AtomicUsize,
    entry: AtomicPtr<()>,
    /// Differs from `entry` in a function that makes tail calls: this may return before they run.
    body_entry: AtomicPtr<()>,
    parameters: Box<[Type]>,
    results: Box<[Type]>,
    /// How many parameters it has, if it takes and gives nothing but values.
    pub(crate) value_arity: Option<usize>,
}

impl Callee {
    /// Where compiled code finds the address to call.
    pub const MACHINE_ENTRY: usize = std::mem::offset_of!(Callee, machine_entry);

    pub(crate) fn new(parameters: &[Type], results: &[Type], entry: Entry) -> Callee {
        Callee {
            from_compiled,
            machine_entry: interpreter_call_address().into(),
            entry: AtomicPtr::new(entry as *mut ()),
            body_entry: AtomicPtr::new(entry as *mut ()),
            parameters: parameters.into(),
            results: results.into(),
            value_arity: parameters
                .iter()
                .chain(results)
                .all(|&ty| ty == Type::Value)
                .then_some(parameters.len()),
        }
    }

    /// Sends calls to `body`, and those from compiled code to `machine_code` if there is some.
    /// A body that makes tail calls is reached only through the trampoline that makes them.
    pub(crate) fn set_entry(&self, body: Entry, machine_code: Option<usize>, tail_calls: bool) {
        self.body_entry.store(body as *mut (), Release);
        let (entry, machine_code) =
            if tail_calls { (with_tail_calls as Entry, None) } else { (body, machine_code) };
        self.machine_entry.store(machine_code.unwrap_or_else(interpreter_call_address), Release);
        self.entry.store(entry as *mut (), Release);
    }

    /// Calls the function, in whichever tier it is.
    ///
    /// # Safety
    /// `arguments` begins with a cell of the right type for each parameter.
    #[inline(always)]
    pub unsafe fn call(&self, thread: &Thread, arguments: *const u64) -> Pair {
        // SAFETY: the caller's promise.
        unsafe { self.enter(&self.entry, thread, arguments) }
    }

    /// As `call`, but a tail call is left pending.
    #[inline(always)]
    pub(super) unsafe fn call_body(&self, thread: &Thread, arguments: *const u64) -> Pair {
        // SAFETY: the caller's promise.
        unsafe { self.enter(&self.body_entry, thread, arguments) }
    }

    #[inline(always)]
    unsafe fn enter(&self, entry: &AtomicPtr<()>, thread: &Thread, arguments: *const u64) -> Pair {
        // SAFETY: the field only ever holds an `Entry`; the rest is the caller's promise.
        unsafe {
            std::mem::transmute::<*mut (), Entry>(entry.load(Acquire))(thread, self, arguments)
        }
    }

    /// Whether compiled code finds machine code to call.
    #[inline(always)]
    pub fn is_compiled(&self) -> bool {
        self.machine_entry.load(Acquire) != interpreter_call_address()
    }

    /// The types of its parameters.
    #[inline(always)]
    pub fn parameters(&self) -> &[Type] {
        &self.parameters
    }

    /// The types of its results.
    #[inline(always)]
    pub fn results(&self) -> &[Type] {
        &self.results
    }
}

unsafe fn with_tail_calls(thread: &Thread, callee: &Callee, arguments: *const u64) -> Pair {
    // SAFETY: the promise of an entry's caller.
    unsafe { finish_tail_call(thread, callee.call_body(thread, arguments)) }
}

unsafe extern "C" fn from_compiled(
    thread: &Thread,
    callee: &Callee,
    registers: *const u64,
) -> Pair {
    let count = callee.parameters().len();
    // SAFETY: compiled code has passed the arguments by its convention.
    unsafe {
        if count <= REGISTER_ARGUMENTS {
            return callee.call(thread, registers);
        }
        with_cells(count, |cells| {
            cells.copy_from_nonoverlapping(shared(thread).transfer(), count);
            cells.copy_from_nonoverlapping(registers, REGISTER_ARGUMENTS);
            callee.call(thread, cells)
        })
    }
}
