//! Entry stubs: real addresses through which native code calls a Rust [`Handler`].
//!
//! A stub starts with [`MAGIC`] and holds its payload and signature at fixed offsets, so a caller
//! can recognise one and go straight to what it stands for.
#![allow(unsafe_code)]

use std::mem::{MaybeUninit, offset_of};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::abi::registers::{Registers, put_stack_arguments};
use crate::abi::{Gpr, Location, Signature};
use crate::processor::{self, CALLER, GROWTH, MAX_RESULTS, RETURN_ADDRESS};
use crate::stack::callers::{Caller, INNERMOST, callers};
use crate::unwind::{_Unwind_Resume_or_Rethrow, unhandled};
use crate::{Landing, shortcut};

/// The first eight bytes of every stub, as one load reads them: code that does nothing, and that no compiler emits.
pub const MAGIC: u64 = processor::STUB_MAGIC;
/// The offset of a stub's payload.
pub const PAYLOAD: usize = offset_of!(Stub, payload);
/// The offset of a stub's `&'static Signature`.
pub const SIGNATURE: usize = offset_of!(Stub, signature);
/// The bytes that a stub takes.
pub const SIZE: usize = 64;

/// What runs when a stub is called, with a cell for each parameter and for each result.
pub type Handler = unsafe fn(payload: usize, args: &[u64], results: &mut [u64]) -> Leave;

/// How a stub goes on once its handler has returned.
#[derive(Clone, Copy, Debug)]
pub enum Leave {
    /// Returns the results.
    Return,
    /// Raises this `_Unwind_Exception` in the native caller.
    Raise(usize),
    /// Hands this `_Unwind_Exception` to the guest that called the native caller, past the clean-ups
    /// and handlers of the frames between. If there is no such guest, it is raised.
    Leap(usize),
    /// Jumps to a function with the same results, in constant stack.
    ///
    /// Where the two signatures rule a jump out, the stub makes an ordinary call: when only one
    /// pops its arguments, a register that the stub must preserve would change, or the stack
    /// arguments grow (by more than 256 bytes, if the callee pops).
    TailCall {
        /// The function.
        target: usize,
        /// Its signature.
        signature: &'static Signature,
        /// A cell for each of its parameters. They must outlive the handler.
        args: *const u64,
    },
}

#[repr(C)]
struct Stub {
    magic: u64,
    code: [u8; 16],
    payload: usize,
    signature: &'static Signature,
    handler: Handler,
    entry: usize,
    is_guest: bool,
}

const _: () = assert!(
    PAYLOAD == processor::STUB_PAYLOAD
        && SIGNATURE == processor::STUB_SIGNATURE
        && offset_of!(Stub, entry) == processor::STUB_ENTRY
        && offset_of!(Signature, shortcut) == 0
        && offset_of!(Caller, outer) == processor::OUTER_CALLER
        && size_of::<Stub>() <= SIZE
);

pub(crate) fn general_entry() -> usize {
    entry as *const () as usize
}

/// Writes a stub, whose address is then `at`.
///
/// # Safety
/// `at` has [`SIZE`] writable, executable bytes, aligned to 8, that no thread is running. It is
/// sound to run `handler` with `payload` whenever the stub is called.
pub unsafe fn write(at: *mut u8, payload: usize, signature: &'static Signature, handler: Handler) {
    // SAFETY: the caller's promise.
    unsafe { write_any(at, payload, signature, handler, false) }
}

unsafe fn write_any(
    at: *mut u8,
    payload: usize,
    signature: &'static Signature,
    handler: Handler,
    is_guest: bool,
) {
    let (code, entry) = (processor::stub_code(is_guest), general_entry());
    let stub = Stub { magic: MAGIC, code, payload, signature, handler, entry, is_guest };
    // SAFETY: the caller's promise; a `Stub` is no larger than `SIZE`.
    unsafe {
        at.cast::<Stub>().write(stub);
        processor::flush_code(at, PAYLOAD);
    }
}

/// As [`write()`], for a payload that is a guest function. The stub may take a [`shortcut`].
///
/// # Safety
/// As for [`write()`] and [`shortcut::allow`]. The handler knows of [`shortcut::HAS_UNWOUND`].
pub unsafe fn write_guest(
    at: *mut u8,
    callee: usize,
    signature: &'static Signature,
    handler: Handler,
) {
    _ = signature.shortcut.compare_exchange(0, general_entry(), Relaxed, Relaxed);
    // SAFETY: the caller's promise.
    unsafe { write_any(at, callee, signature, handler, true) }
}

/// Writes code that sets some flags and jumps to `target`, in the place of a stub.
///
/// # Safety
/// `at` is as for [`write()`].
///
/// # Panics
/// If there are more than two flags.
pub unsafe fn write_jump(at: *mut u8, target: usize, flags: &[&'static AtomicBool]) {
    let code = processor::jump(target, flags);
    assert!(code.len() <= SIZE);
    // SAFETY: the caller's promise.
    unsafe {
        at.copy_from_nonoverlapping(code.as_ptr(), code.len());
        processor::flush_code(at, code.len());
    }
}

/// The target of what [`write_jump`] wrote at `address`, if that sets no flags.
///
/// # Safety
/// `address` is the place of a stub.
pub unsafe fn plain_jump_target(address: usize) -> Option<usize> {
    // SAFETY: the caller's promise.
    let code = unsafe { &*(address as *const [u8; SIZE]) };
    code.strip_prefix(&processor::JUMP_TO_WHAT_FOLLOWS)?
        .first_chunk()
        .map(|&it| usize::from_le_bytes(it))
}

/// The payload and signature of the stub at `address`, or `None` if it is other code.
///
/// # Safety
/// Eight bytes at `address` can be read.
#[inline]
pub unsafe fn recognise(address: usize) -> Option<(usize, &'static Signature)> {
    // SAFETY: the first word can be read, and only a whole stub starts with `MAGIC`.
    unsafe {
        if (address as *const u64).read_unaligned() != MAGIC {
            return None;
        }
        let stub = &*(address as *const Stub);
        Some((stub.payload, stub.signature))
    }
}

/// Handlers of more parameters than this get them on the heap.
const INLINE_ARGS: usize = 32;

/// Tells the innermost call of a stub from the others that are under way.
pub fn running() -> usize {
    INNERMOST.get().addr()
}

/// The outermost [running] stub that a jump to a frame at this address would leave, if any.
pub fn left_by_jump(target: usize) -> Option<usize> {
    /// A thread's first stub may be on a stack of the system's, whose bounds are not known.
    const USUAL_STACK: usize = 8 << 20;
    let bounds = crate::stack::bounds();
    let shares_stack = |&call: &usize| match bounds.contains(&target) {
        true => bounds.contains(&call),
        false => !bounds.contains(&call) && target.abs_diff(call) < USUAL_STACK,
    };
    callers().map(<*const Caller>::addr).filter(|&call| call < target).filter(shares_stack).last()
}

/// What `entry` does next.
#[repr(C)]
struct Exit {
    /// `RETURN`, `RAISE`, or the address to jump to.
    action: usize,
    /// The exception to raise, or the stack pointer to leave with.
    operand: usize,
}

const RETURN: usize = 0;
const RAISE: usize = 1;

/// The code that all stubs share.
#[unsafe(naked)]
unsafe extern "C" fn entry() {
    processor::entry_body!(dispatch, RAISE, _Unwind_Resume_or_Rethrow, unhandled)
}

/// One call of a stub.
struct Activation {
    signature: &'static Signature,
    /// Raw, because a variadic handler reads the registers too.
    registers: *mut Registers,
    /// The stack pointer at the call. The stack arguments follow any return address there.
    stack: *mut [u8; RETURN_ADDRESS],
}

#[allow(improper_ctypes_definitions)]
unsafe extern "C-unwind" fn dispatch(
    stub: usize,
    registers: *mut Registers,
    stack: *mut [u8; RETURN_ADDRESS],
) -> Exit {
    let mark = stub & shortcut::HAS_UNWOUND;
    // SAFETY: a stub has passed its own address, and only a shortcut marks that.
    let stub = unsafe { &*((stub - mark) as *const Stub) };
    let signature = stub.signature;
    if stub.is_guest {
        shortcut::count_call(signature);
    }
    let activation = Activation { signature, registers, stack };
    let count = signature.params.len();
    let mut inline = [MaybeUninit::uninit(); INLINE_ARGS];
    let mut spilled = None;
    let args = if count <= INLINE_ARGS {
        &mut inline[..count]
    } else {
        &mut spilled.insert(Box::new_uninit_slice(count))[..]
    };
    let mut results = [0; MAX_RESULTS];
    let results = &mut results[..signature.results.len()];
    // SAFETY: `entry` has saved the registers of a call by this signature, `write`'s caller vouched
    // for the handler, and the handler for its tail call.
    unsafe {
        for (index, arg) in args.iter_mut().enumerate() {
            arg.write(activation.argument(index));
        }
        let caller = registers.byte_add(CALLER).cast::<Caller>();
        (*caller).outer = INNERMOST.replace(caller);
        let leave = (stub.handler)(stub.payload | mark, args.assume_init_ref(), results);
        INNERMOST.set((*caller).outer);
        match leave {
            Leave::Return => activation.finish(results),
            Leave::Leap(exception) => {
                drop(spilled);
                match Landing::at_or_above(stack as usize + RETURN_ADDRESS) {
                    Some(landing) => landing.leap(exception),
                    None => Exit { action: RAISE, operand: exception },
                }
            }
            Leave::Raise(exception) => Exit { action: RAISE, operand: exception },
            Leave::TailCall { target, signature, args } => {
                let args = if signature.params.is_empty() {
                    &[]
                } else {
                    std::slice::from_raw_parts(args, signature.params.len())
                };
                activation.tail_call(target, signature, args)
            }
        }
    }
}

/// Every method needs the frame of `entry` that the activation describes to be live.
impl Activation {
    #[inline]
    unsafe fn argument(&self, index: usize) -> u64 {
        let slot = self.signature.params[index];
        let on_stack =
            |offset: u32| (self.stack as usize + RETURN_ADDRESS) as u64 + u64::from(offset);
        match slot.location {
            // SAFETY: the caller passed this stack argument.
            Location::Stack(offset) => unsafe {
                (on_stack(offset) as *const u64).read_unaligned() & slot.kind.mask()
            },
            Location::ByVal { offset, .. } | Location::StackArguments(offset) => on_stack(offset),
            Location::SavedRegisters { .. } => self.registers as u64,
            // SAFETY: `entry` saved every argument register.
            _ => unsafe { (*self.registers).take(self.signature.param_moves[index]) },
        }
    }

    #[inline]
    unsafe fn finish(&self, results: &[u64]) -> Exit {
        // SAFETY: `entry` saved the first argument, and the popped bytes are ours to overwrite.
        unsafe {
            let registers = &mut *self.registers;
            let first = registers.get(processor::word_of(Gpr::Argument(0)));
            let x87_results = self.signature.x87_results;
            processor::before_return(first, x87_results, |word, value| registers.set(word, value));
            registers.put(&self.signature.result_moves, results);
            let stack = self.stack.byte_add(self.signature.popped_bytes);
            *stack = *self.stack;
            Exit { action: RETURN, operand: stack as usize }
        }
    }

    unsafe fn tail_call(&self, target: usize, callee: &Signature, args: &[u64]) -> Exit {
        // SAFETY: the handler vouches for the call. `can_jump` keeps the new stack arguments within
        // the old ones and the room that `entry` left below them.
        unsafe {
            if !self.can_jump(callee, args) {
                return self.call_instead(target, callee, args);
            }
            let return_address = *self.stack;
            let stack =
                self.stack.byte_add(self.signature.popped_bytes).byte_sub(callee.popped_bytes);
            (*self.registers).put_arguments(callee, args);
            if !callee.only_registers {
                // Staged, because values passed by copy may lie in the area being overwritten.
                let mut staged = vec![0_usize; callee.stack_bytes / 8];
                put_stack_arguments(staged.as_mut_ptr().cast(), callee, args.as_ptr());
                stack
                    .add(1)
                    .cast::<usize>()
                    .copy_from_nonoverlapping(staged.as_ptr(), staged.len());
            }
            *stack = return_address;
            Exit { action: target, operand: stack as usize }
        }
    }

    unsafe fn can_jump(&self, callee: &Signature, args: &[u64]) -> bool {
        let own = self.signature;
        let gives_error = |it: &Signature| {
            it.results.iter().any(|slot| slot.location == Location::Gpr(Gpr::SwiftError))
        };
        let preserved = |location| match location {
            Location::Gpr(it @ Gpr::SwiftError) if !gives_error(own) => {
                Some(processor::word_of(it))
            }
            Location::Gpr(it @ (Gpr::SwiftSelf | Gpr::SwiftAsync)) if !own.callee_pops() => {
                Some(processor::word_of(it))
            }
            _ => None,
        };
        own.callee_pops() == callee.callee_pops()
            && callee.stack_bytes <= own.stack_bytes + if own.callee_pops() { GROWTH } else { 0 }
            && (gives_error(own) || !gives_error(callee))
            && callee.params.iter().zip(args).all(|(slot, &arg)| {
                // SAFETY: `entry` saved these registers.
                preserved(slot.location)
                    .is_none_or(|word| unsafe { (*self.registers).get(word) } == arg)
            })
    }

    #[cold]
    unsafe fn call_instead(&self, target: usize, callee: &Signature, args: &[u64]) -> Exit {
        let mut results = [0; MAX_RESULTS];
        // SAFETY: the handler vouches for the call.
        unsafe {
            match crate::call(target, callee, args, &mut results) {
                Ok(()) => self.finish(&results),
                Err(caught) => Exit { action: RAISE, operand: caught.0 },
            }
        }
    }
}
