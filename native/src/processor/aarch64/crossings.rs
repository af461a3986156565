//! The bodies of the functions by which calls go out to native code and come in from it.

/// Assembly that stores or loads x0 to x7 and v0 to v7, in the saved registers at `$base`.
#[rustfmt::skip]
macro_rules! ordinary {
    ($op:literal, $base:literal) => { concat!(
        $op, " q0, q1, [", $base, ", #48]\n",
        $op, " q2, q3, [", $base, ", #80]\n",
        $op, " q4, q5, [", $base, ", #112]\n",
        $op, " q6, q7, [", $base, ", #144]\n",
        $op, " x0, x1, [", $base, ", #176]\n",
        $op, " x2, x3, [", $base, ", #192]\n",
        $op, " x4, x5, [", $base, ", #208]\n",
        $op, " x6, x7, [", $base, ", #224]\n",
    ) };
}

/// The same for x8 and Swift's x20 to x22.
#[rustfmt::skip]
macro_rules! special {
    ($op:literal, $base:literal) => { concat!(
        $op, " x8, x20, [", $base, ", #240]\n",
        $op, " x21, x22, [", $base, ", #256]\n",
    ) };
}
pub(crate) use {ordinary, special};

/// Loads the registers and stack, calls, and stores the result registers.
macro_rules! transfer_body {
    ($personality:path, $put_stack_arguments:path, $stack_align:expr) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            ".cfi_personality 0x1b, {personality}",
            ".cfi_lsda 0x1b, .Lperigord_transfer_pad",
            "stp x29, x30, [sp, #-48]!",
            "mov x29, sp",
            "stp x19, x20, [sp, #16]",
            "stp x21, x22, [sp, #32]",
            ".cfi_def_cfa x29, 48",
            ".cfi_offset x29, -48",
            ".cfi_offset x30, -40",
            ".cfi_offset x19, -32",
            ".cfi_offset x20, -24",
            ".cfi_offset x21, -16",
            ".cfi_offset x22, -8",
            "mov x19, x0",
            "mov x20, x4",
            "cbnz x3, 5f",
            "2:",
            "mov x16, x20",
            $crate::processor::ordinary!("ldp", "x19"),
            $crate::processor::special!("ldp", "x19"),
            "blr x16",
            $crate::processor::ordinary!("stp", "x19"),
            "str x21, [x19, #256]",
            "mov x0, #0",
            // The landing pad: the personality has put the exception in x0.
            ".Lperigord_transfer_pad:",
            "mov sp, x29",
            "ldp x19, x20, [sp, #16]",
            "ldp x21, x22, [sp, #32]",
            ".cfi_remember_state",
            "ldp x29, x30, [sp], #48",
            ".cfi_def_cfa sp, 0",
            ".cfi_same_value x29",
            ".cfi_same_value x30",
            "ret",
            ".cfi_restore_state",
            // Stack arguments. A large area is touched page by page so as not to leap the guard.
            "5:",
            "ldr x9, [x1, #{stack_align}]",
            "sub x0, sp, x3",
            "neg x9, x9",
            "and x0, x0, x9",
            "6:",
            "sub x9, sp, #4096",
            "cmp x9, x0",
            "b.ls 7f",
            "mov sp, x9",
            "str xzr, [sp]",
            "b 6b",
            "7:",
            "mov sp, x0",
            "bl {put_stack_arguments}",
            "b 2b",
            ".cfi_endproc",
            personality = sym $personality,
            put_stack_arguments = sym $put_stack_arguments,
            stack_align = const $stack_align,
        )
    };
}
pub(crate) use transfer_body;

/// Saves the registers for `$dispatch`, and leaves as that says. The stub's address is in x17.
macro_rules! entry_body {
    ($dispatch:path, $raise:expr, $rethrow:path, $unhandled:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "sub sp, sp, #{frame}",
            ".cfi_def_cfa_offset {frame}",
            "stp x29, x30, [sp, #{caller}]",
            ".cfi_offset x29, {caller} - {frame}",
            ".cfi_offset x30, {caller} + 8 - {frame}",
            "str x19, [sp, #{caller} + 16]",
            "add x29, sp, #{caller}",
            "stp x0, x1, [sp]",
            "stp x2, x3, [sp, #16]",
            "stp x4, x5, [sp, #32]",
            $crate::processor::ordinary!("stp", "sp"),
            $crate::processor::special!("stp", "sp"),
            "mov x0, x17",
            "mov x1, sp",
            "add x2, sp, #{frame}",
            "bl {dispatch}",
            "cmp x0, #{raise}",
            "b.eq 4f",
            // A return and a tail call differ only in where they go.
            "mov x16, x0",
            "mov x17, x1",
            $crate::processor::ordinary!("ldp", "sp"),
            $crate::processor::special!("ldp", "sp"),
            "ldp x29, x30, [sp, #{caller}]",
            ".cfi_remember_state",
            ".cfi_same_value x29",
            ".cfi_same_value x30",
            "mov sp, x17",
            ".cfi_def_cfa_offset 0",
            "cbnz x16, 3f",
            "ret",
            "3:",
            "br x16",
            ".cfi_restore_state",
            // An exception. Rethrowing also carries on a forced unwind.
            "4:",
            "str x1, [sp]",
            "mov x0, x1",
            "bl {rethrow}",
            "ldr x0, [sp]",
            "bl {unhandled}",
            ".cfi_endproc",
            frame = const $crate::processor::FRAME,
            caller = const $crate::processor::CALLER,
            raise = const $raise,
            dispatch = sym $dispatch,
            rethrow = sym $rethrow,
            unhandled = sym $unhandled,
        )
    };
}
pub(crate) use entry_body;

/// Calls `$raise` from what the unwinder takes for the frame of a waiting entry.
macro_rules! probe_body {
    ($personality:path, $raise:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            ".cfi_personality 0x1b, {personality}",
            "stp x19, x30, [sp, #-16]!",
            "sub x19, x1, #{caller}",
            ".cfi_def_cfa x19, {frame}",
            ".cfi_offset x29, {caller} - {frame}",
            ".cfi_offset x30, {caller} + 8 - {frame}",
            ".cfi_offset x19, {caller} + 16 - {frame}",
            "bl {raise}",
            "ldp x19, x30, [sp], #16",
            "ret",
            ".cfi_endproc",
            personality = sym $personality,
            raise = sym $raise,
            caller = const $crate::processor::CALLER,
            frame = const $crate::processor::FRAME,
        )
    };
}
pub(crate) use probe_body;
