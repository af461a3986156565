//! Calls native code by a signature known only at run time.
#![allow(unsafe_code)]

use std::arch::naked_asm;

use crate::abi::Signature;
use crate::abi::registers::{self, Registers, load_arguments, put_stack_arguments};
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
    registers.set(registers::X87_COUNT, signature.x87_results);
    if signature.x87_results != 0 {
        // An x87 store fills only 2 bytes of the high word.
        registers.set(registers::X87 + 1, 0);
        registers.set(registers::X87 + 3, 0);
    }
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
    naked_asm!(
        ".cfi_startproc",
        ".cfi_personality 0x1b, {personality}",
        ".cfi_lsda 0x1b, .Lperigord_transfer_pad",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rbx",
        "push r12",
        "push r13",
        "push r14",
        ".cfi_offset rbx, -24",
        ".cfi_offset r12, -32",
        ".cfi_offset r13, -40",
        ".cfi_offset r14, -48",
        "mov rbx, rdi",
        "test rcx, rcx",
        "jnz 5f",
        "2:",
        "mov r11, r8",
        load_arguments!("rbx"),
        "call r11",
        "mov [rbx + 176], rax",
        "mov [rbx + 16], rdx",
        "mov [rbx + 24], rcx",
        "mov [rbx + 32], r8",
        "mov [rbx + 184], r12",
        "movaps [rbx + 48], xmm0",
        "movaps [rbx + 64], xmm1",
        "movaps [rbx + 80], xmm2",
        "movaps [rbx + 96], xmm3",
        "cmp qword ptr [rbx + {x87_count}], 1",
        "jae 8f",
        "3:",
        "xor eax, eax",
        // The landing pad: the personality has put the exception in rax.
        ".Lperigord_transfer_pad:",
        "mov rbx, [rbp - 8]",
        "mov r12, [rbp - 16]",
        "mov r13, [rbp - 24]",
        "mov r14, [rbp - 32]",
        ".cfi_remember_state",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_restore_state",
        // Stack arguments. A large area is touched page by page so as not to leap the guard.
        "5:",
        "mov r12, r8",
        "mov rax, [rsi + {stack_align}]",
        "add rcx, rax",
        "6:",
        "cmp rcx, 4096",
        "jb 7f",
        "sub rsp, 4096",
        "mov qword ptr [rsp], 0",
        "sub rcx, 4096",
        "jmp 6b",
        "7:",
        "sub rsp, rcx",
        "lea rdi, [rsp + rax]",
        "neg rax",
        "and rdi, rax",
        "mov rsp, rdi",
        "call {put_stack_arguments}",
        "mov r8, r12",
        "jmp 2b",
        // Results on the x87 stack. Storing them leaves the flags of the comparison alone.
        "8:",
        "fstp tbyte ptr [rbx + {x87}]",
        "je 3b",
        "fstp tbyte ptr [rbx + {x87} + 16]",
        "jmp 3b",
        ".cfi_endproc",
        personality = sym personality,
        put_stack_arguments = sym put_stack_arguments,
        stack_align = const std::mem::offset_of!(Signature, stack_align),
        x87 = const registers::X87 * 8,
        x87_count = const registers::X87_COUNT * 8,
    )
}
