//! The ways into compiled code and out of it. That keeps its anchor in x21.

use std::arch::{asm, naked_asm};

/// Gives the value and the status.
///
/// # Safety
/// As for [`compiled::enter`](crate::compiled::enter).
#[inline]
pub(crate) unsafe fn enter(anchor: usize, code: usize, args: [u64; 6]) -> (u64, u64) {
    let (value, status);
    // SAFETY: the caller's promise. The compiler restores its own x21.
    unsafe {
        asm!(
            "blr x9",
            inlateout("x0") args[0] => value,
            inlateout("x1") args[1] => status,
            in("x2") args[2],
            in("x3") args[3],
            in("x4") args[4],
            in("x5") args[5],
            in("x9") code,
            in("x21") anchor,
            clobber_abi("C"),
        );
    }
    (value, status)
}

/// Starts a frame and pushes its link, at x29 - 32, by way of x16.
macro_rules! push_link {
    () => {
        "stp x29, x30, [sp, #-16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x29, -16
        .cfi_offset x30, -8
        mov x29, sp
        .cfi_def_cfa_register x29
        ldr x16, [x21, #8]
        stp x16, xzr, [sp, #-32]!
        str x29, [sp, #16]
        mov x16, sp
        str x16, [x21, #8]"
    };
}

/// Pops the link, through x16, and returns.
macro_rules! unlink_and_return {
    () => {
        "ldur x16, [x29, #-32]
        str x16, [x21, #8]
        mov sp, x29
        ldp x29, x30, [sp], #16
        .cfi_def_cfa sp, 0
        .cfi_same_value x29
        .cfi_same_value x30
        ret"
    };
}

pub(crate) use {push_link, unlink_and_return};

/// Stores or loads every register that Cranelift gives out.
#[rustfmt::skip]
macro_rules! every {
    ($pair:literal, $one:literal) => { concat!(
        $pair, " x0, x1, [sp, #0]\n",
        $pair, " x2, x3, [sp, #16]\n",
        $pair, " x4, x5, [sp, #32]\n",
        $pair, " x6, x7, [sp, #48]\n",
        $pair, " x8, x9, [sp, #64]\n",
        $pair, " x10, x11, [sp, #80]\n",
        $pair, " x12, x13, [sp, #96]\n",
        $pair, " x14, x15, [sp, #112]\n",
        $pair, " x18, x19, [sp, #128]\n",
        $pair, " x20, x22, [sp, #144]\n",
        $pair, " x23, x24, [sp, #160]\n",
        $pair, " x25, x26, [sp, #176]\n",
        $pair, " x27, x28, [sp, #192]\n",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n",
        $one, " q\\n, [sp, #208 + 16*\\n]\n",
        ".endr\n",
    ) };
}

#[unsafe(naked)]
pub(crate) unsafe extern "C" fn runtime_call() {
    naked_asm!(
        ".cfi_startproc",
        push_link!(),
        "mov x16, x0",
        "mov x0, x21",
        "blr x16",
        unlink_and_return!(),
        ".cfi_endproc",
    )
}

#[unsafe(naked)]
pub(crate) unsafe extern "C" fn interpreter_call() {
    naked_asm!(
        ".cfi_startproc",
        push_link!(),
        "stp x0, x1, [sp, #-48]!",
        "stp x2, x3, [sp, #16]",
        "stp x4, x5, [sp, #32]",
        "mov x0, x21",
        "ldr x1, [x21, #16]",
        "mov x2, sp",
        "ldr x16, [x1]",
        "blr x16",
        unlink_and_return!(),
        ".cfi_endproc",
    )
}

#[unsafe(naked)]
pub(crate) unsafe extern "C" fn poll_call() {
    naked_asm!(
        ".cfi_startproc",
        push_link!(),
        "sub sp, sp, #208 + 512",
        every!("stp", "str"),
        "mov x0, x21",
        "ldr x16, [x21, #16]",
        "blr x16",
        every!("ldp", "ldr"),
        unlink_and_return!(),
        ".cfi_endproc",
    )
}

/// Calls the anchor's callee with the registers as they are, and catches its unwinds.
macro_rules! plain_call_body {
    ($personality:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            ".cfi_personality 0x1b, {personality}",
            ".cfi_lsda 0x1b, .Lperigord_plain_pad",
            $crate::processor::push_link!(),
            "ldr x16, [x21, #16]",
            "blr x16",
            "2:",
            ".cfi_remember_state",
            $crate::processor::unlink_and_return!(),
            ".cfi_restore_state",
            ".Lperigord_plain_pad:",
            "str x0, [x21, #24]",
            "b 2b",
            ".cfi_endproc",
            personality = sym $personality,
        )
    };
}
pub(crate) use plain_call_body;

/// Where the thunk for a Swift method that can throw starts, and where both have ended.
pub(crate) const THROWING_THUNK: usize = 28;
pub(crate) const THUNK_BYTES: usize = 72;

#[unsafe(naked)]
pub(crate) unsafe extern "C" fn swift_thunk() {
    naked_asm!(
        ".cfi_startproc",
        "stp x20, x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x20, -16",
        ".cfi_offset x30, -8",
        "fmov x8, d5",
        "fmov x16, d6",
        "fmov x20, d7",
        "blr x16",
        "ldp x20, x30, [sp], #16",
        ".cfi_def_cfa_offset 0",
        ".cfi_same_value x30",
        "ret",
        "stp x20, x30, [sp, #-32]!",
        "str x21, [sp, #16]",
        ".cfi_def_cfa_offset 32",
        ".cfi_offset x20, -32",
        ".cfi_offset x30, -24",
        ".cfi_offset x21, -16",
        "fmov x21, d4",
        "fmov x8, d5",
        "fmov x16, d6",
        "fmov x20, d7",
        "blr x16",
        "fmov d1, x21",
        "ldr x21, [sp, #16]",
        "ldp x20, x30, [sp], #32",
        ".cfi_def_cfa_offset 0",
        ".cfi_same_value x30",
        "ret",
        ".cfi_endproc",
    )
}
