//! Switching stacks, and leaving frames without their clean-ups.

use std::arch::{asm, naked_asm};
use std::ffi::c_int;

/// The DWARF numbers of the registers that a callee preserves: x19 to x30, and d8 to d15.
pub(crate) const PRESERVED: [c_int; 20] =
    [19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 72, 73, 74, 75, 76, 77, 78, 79];

/// Assembly that stores or loads those at an address.
#[rustfmt::skip]
macro_rules! preserved {
    ($op:literal, $base:literal) => { concat!(
        $op, " x19, x20, [", $base, ", #0]\n",
        $op, " x21, x22, [", $base, ", #16]\n",
        $op, " x23, x24, [", $base, ", #32]\n",
        $op, " x25, x26, [", $base, ", #48]\n",
        $op, " x27, x28, [", $base, ", #64]\n",
        $op, " x29, x30, [", $base, ", #80]\n",
        $op, " d8, d9, [", $base, ", #96]\n",
        $op, " d10, d11, [", $base, ", #112]\n",
        $op, " d12, d13, [", $base, ", #128]\n",
        $op, " d14, d15, [", $base, ", #144]\n",
    ) };
}

type Start = unsafe extern "C" fn(*mut ());

#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: only reads a register.
    unsafe { asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

#[inline(always)]
pub(crate) fn spill(to: &mut [usize; PRESERVED.len()]) {
    // SAFETY: only writes those words.
    unsafe {
        asm!(
            preserved!("stp", "x9"),
            in("x9") to.as_mut_ptr(),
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
            preserved!("ldp", "x1"),
            "mov sp, x2",
            "br x3",
            in("x0") exception,
            in("x1") registers,
            in("x2") stack,
            in("x3") pad,
            options(noreturn),
        )
    }
}

/// Calls `start(data)` on another stack. Backtraces and unwinds end here.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn call_on_stack(data: *mut (), stack_end: usize, start: Start) {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_undefined x30",
        "stp x29, x30, [sp, #-16]!",
        "mov x29, sp",
        "mov sp, x1",
        "blr x2",
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        "ret",
        ".cfi_endproc",
    )
}

/// Calls `start(data)`, having noted the stack pointer that [`escape`] needs.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn call_escapably(data: *mut (), stack: *mut usize, start: Start) {
    naked_asm!(
        ".cfi_startproc",
        "sub sp, sp, #160",
        ".cfi_def_cfa_offset 160",
        preserved!("stp", "sp"),
        ".cfi_offset x29, -80",
        ".cfi_offset x30, -72",
        "mov x9, sp",
        "str x9, [x1]",
        "blr x2",
        "mov x0, sp",
        "b {escape}",
        ".cfi_endproc",
        escape = sym escape,
    )
}

/// Has the [`call_escapably`] that noted this stack pointer return.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn escape(stack: usize) -> ! {
    naked_asm!("mov sp, x0", preserved!("ldp", "sp"), "add sp, sp, #160", "ret")
}

/// Gives zero in the child, or a negated error. The parent stores the child's id, and escapes.
#[inline(always)]
pub(crate) unsafe fn vfork(stack: usize, child: *mut i32) -> i64 {
    let status;
    // SAFETY: the caller's promise. The parent touches no frame that the child may have used.
    unsafe {
        asm!(
            "svc #0",
            "cmp x0, #0",
            "b.le 2f",
            "str w0, [x10]",
            "mov x0, x9",
            "b {escape}",
            "2:",
            escape = sym escape,
            inout("x0") i64::from(libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD) => status,
            in("x1") 0_usize,
            in("x8") libc::SYS_clone,
            in("x9") stack,
            in("x10") child,
        );
    }
    status
}

/// Saves the preserved registers and the stack pointer, and goes on from another that was saved.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn exchange(own: *mut usize, next: usize) {
    naked_asm!(
        "sub sp, sp, #160",
        preserved!("stp", "sp"),
        "mov x9, sp",
        "str x9, [x0]",
        "mov x0, x1",
        "b {escape}",
        escape = sym escape,
    )
}

/// What lies at the end of a stack that will run `start` when [`exchange`] first goes there.
pub(crate) fn first_frame(start: extern "C" fn() -> !) -> [usize; PRESERVED.len()] {
    let mut registers = [0; PRESERVED.len()];
    (registers[0], registers[11]) = (start as usize, begin as *const () as usize);
    registers
}

/// Backtraces and unwinds end here.
#[unsafe(naked)]
unsafe extern "C" fn begin() {
    naked_asm!(".cfi_startproc", ".cfi_undefined x30", "blr x19", "udf #0", ".cfi_endproc")
}
