//! Switching stacks, and leaving frames without their clean-ups.

use std::arch::{asm, naked_asm};
use std::ffi::c_int;

/// The DWARF numbers of the registers that a callee preserves: rbx, rbp and r12 to r15.
pub(crate) const PRESERVED: [c_int; 6] = [3, 6, 12, 13, 14, 15];

type Start = unsafe extern "C" fn(*mut ());

#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

#[inline(always)]
pub(crate) fn spill(to: &mut [usize; PRESERVED.len()]) {
    // SAFETY: only writes those words.
    unsafe {
        asm!(
            "mov [rax], rbx",
            "mov [rax + 8], rbp",
            "mov [rax + 16], r12",
            "mov [rax + 24], r13",
            "mov [rax + 32], r14",
            "mov [rax + 40], r15",
            in("rax") to.as_mut_ptr(),
            options(nostack, preserves_flags),
        );
    }
}

/// Goes to a landing pad with an exception.
///
/// # Safety
/// The registers and the stack are those that the pad's frame had when it made its call.
pub(crate) unsafe fn leap(
    registers: &[usize; PRESERVED.len()],
    stack: usize,
    pad: usize,
    exception: usize,
) -> ! {
    // SAFETY: the caller's promise.
    unsafe {
        asm!(
            "mov rbx, [rdi]",
            "mov rbp, [rdi + 8]",
            "mov r12, [rdi + 16]",
            "mov r13, [rdi + 24]",
            "mov r14, [rdi + 32]",
            "mov r15, [rdi + 40]",
            "mov rsp, rsi",
            "jmp rcx",
            in("rdi") registers,
            in("rsi") stack,
            in("rcx") pad,
            in("rax") exception,
            options(noreturn),
        )
    }
}

/// Calls `start(data)` on another stack. Backtraces and unwinds end here.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn call_on_stack(data: *mut (), stack_end: usize, start: Start) {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_undefined rip",
        "push rbp",
        "mov rbp, rsp",
        "mov rsp, rsi",
        "call rdx",
        "leave",
        "ret",
        ".cfi_endproc",
    )
}

/// Calls `start(data)`, having noted the stack pointer that [`escape`] needs.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn call_escapably(data: *mut (), stack: *mut usize, start: Start) {
    naked_asm!(
        ".cfi_startproc",
        ".irp register, rbp, rbx, r12, r13, r14, r15, rax",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "mov [rsi], rsp",
        "call rdx",
        ".irp register, rax, r15, r14, r13, r12, rbx, rbp",
        "pop \\register",
        ".cfi_adjust_cfa_offset -8",
        ".endr",
        "ret",
        ".cfi_endproc",
    )
}

/// Has the [`call_escapably`] that noted this stack pointer return.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn escape(stack: usize) -> ! {
    naked_asm!("lea rsp, [rdi - 8]", "ret")
}

/// Gives zero in the child, or a negated error. The parent stores the child's id, and escapes.
#[inline(always)]
pub(crate) unsafe fn vfork(stack: usize, child: *mut i32) -> i64 {
    let status;
    // SAFETY: the caller's promise. The parent touches no frame that the child may have used.
    unsafe {
        asm!(
            "syscall",
            "test rax, rax",
            "jle 2f",
            "mov [rsi], eax",
            "jmp {escape}",
            "2:",
            escape = sym escape,
            inout("rax") libc::SYS_vfork => status,
            in("rdi") stack,
            in("rsi") child,
            out("rcx") _,
            out("r11") _,
        );
    }
    status
}

/// Saves the preserved registers and the stack pointer, and goes on from another that was saved.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn exchange(own: *mut usize, next: usize) {
    naked_asm!(
        ".irp register, rbp, r15, r14, r13, r12, rbx",
        "push \\register",
        ".endr",
        "mov [rdi], rsp",
        "mov rsp, rsi",
        ".irp register, rbx, r12, r13, r14, r15, rbp",
        "pop \\register",
        ".endr",
        "ret",
    )
}

/// What lies at the end of a stack that will run `start` when [`exchange`] first goes there.
pub(crate) fn first_frame(start: extern "C" fn() -> !) -> [usize; 7] {
    [start as usize, 0, 0, 0, 0, 0, begin as *const () as usize]
}

/// Backtraces and unwinds end here.
#[unsafe(naked)]
unsafe extern "C" fn begin() {
    naked_asm!(".cfi_startproc", ".cfi_undefined rip", "call rbx", "ud2", ".cfi_endproc")
}
