//! Calls native code by a signature known only at run time.
#![allow(unsafe_code)]

use std::mem::offset_of;

use crate::abi::Signature;
use crate::abi::registers::{Registers, put_stack_arguments};
use crate::processor;
use crate::unwind::{Caught, personality};

/// Calls `target` with one cell of `args` for each parameter, and fills one cell of `results` for
/// each result. Any real unwind that leaves `target` stops here. Allocates nothing.
///
/// # Safety
/// `target` is a function of this signature, and calling it with these arguments is sound.
///
/// # Panics
/// If `args` or `results` is too short.
#[inline]
pub unsafe fn call(
    target: usize,
    signature: &Signature,
    args: &[u64],
    results: &mut [u64],
) -> Result<(), Caught> {
    let args = &args[..signature.param_moves.len()];
    let results = &mut results[..signature.result_moves.len()];
    let mut registers = Registers::unset();
    processor::expect_results(signature.x87_results, |word, value| registers.set(word, value));
    // SAFETY: the caller vouches for the target and arguments. `transfer` writes every result
    // register unless it caught an unwind.
    unsafe {
        registers.put_arguments(signature, args);
        let exception =
            transfer(&mut registers, signature, args.as_ptr(), signature.stack_bytes, target);
        if exception != 0 {
            return Err(Caught(exception));
        }
        for (cell, &from) in results.iter_mut().zip(&signature.result_moves) {
            *cell = registers.take(from);
        }
    }
    Ok(())
}

/// Loads the registers and stack, calls, and stores the result registers. Returns the exception
/// that it caught, or 0.
#[unsafe(naked)]
#[allow(improper_ctypes_definitions)]
unsafe extern "C" fn transfer(
    registers: &mut Registers,
    signature: &Signature,
    args: *const u64,
    stack_bytes: usize,
    target: usize,
) -> usize {
    processor::transfer_body!(personality, put_stack_arguments, offset_of!(Signature, stack_align))
}
