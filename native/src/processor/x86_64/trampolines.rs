//! The ways into compiled code and out of it. That keeps its anchor in r15.

use std::arch::{asm, naked_asm};

/// Gives the value and the status.
///
/// # Safety
/// As for [`compiled::enter`](crate::compiled::enter).
#[inline]
pub(crate) unsafe fn enter(anchor: usize, code: usize, args: [u64; 6]) -> (u64, u64) {
    let (value, status);
    // SAFETY: the caller's promise. The compiler aligns the stack and restores its own r15.
    unsafe {
        asm!(
            // The compiler lets no assembly change rbx.
            "push rbx",
            "push rbx",
            "call rax",
            "pop rbx",
            "pop rbx",
            inlateout("rax") code as u64 => value,
            in("rdi") args[0],
            in("rsi") args[1],
            inlateout("rdx") args[2] => status,
            in("rcx") args[3],
            in("r8") args[4],
            in("r9") args[5],
            in("r15") anchor,
            lateout("r12") _,
            lateout("r13") _,
            lateout("r14") _,
            clobber_abi("C"),
        );
    }
    (value, status)
}

/// Starts a frame and pushes its link, at rbp - 32. Leaves the stack aligned and all registers but
/// rbp and rsp as they were.
macro_rules! push_link {
    () => {
        "push rbp
        .cfi_def_cfa_offset 16
        .cfi_offset rbp, -16
        mov rbp, rsp
        .cfi_def_cfa_register rbp
        push rbp
        push rbp
        push 0
        push qword ptr [r15 + 8]
        mov [r15 + 8], rsp"
    };
}

/// Pops the link, through rcx, and returns.
macro_rules! unlink_and_return {
    () => {
        "mov rcx, [rbp - 32]
        mov [r15 + 8], rcx
        leave
        .cfi_def_cfa rsp, 8
        ret"
    };
}

pub(crate) use {push_link, unlink_and_return};

#[unsafe(naked)]
pub(crate) unsafe extern "C" fn runtime_call() {
    naked_asm!(
        ".cfi_startproc",
        push_link!(),
        "mov rax, rdi",
        "mov rdi, r15",
        "call rax",
        unlink_and_return!(),
        ".cfi_endproc",
    )
}

#[unsafe(naked)]
pub(crate) unsafe extern "C" fn interpreter_call() {
    naked_asm!(
        ".cfi_startproc",
        push_link!(),
        "push r9",
        "push r8",
        "push rcx",
        "push rdx",
        "push rsi",
        "push rdi",
        "mov rdi, r15",
        "mov rsi, [r15 + 16]",
        "mov rdx, rsp",
        "call [rsi]",
        unlink_and_return!(),
        ".cfi_endproc",
    )
}

#[unsafe(naked)]
pub(crate) unsafe extern "C" fn poll_call() {
    naked_asm!(
        ".cfi_startproc",
        push_link!(),
        ".irp register, rax,rcx,rdx,rbx,rsi,rdi,r8,r9,r10,r11,r12,r13,r14",
        "push \\register",
        ".endr",
        "sub rsp, 256",
        "and rsp, -16",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
        "movaps [rsp + 16*\\n], xmm\\n",
        ".endr",
        "mov rdi, r15",
        "call [r15 + 16]",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
        "movaps xmm\\n, [rsp + 16*\\n]",
        ".endr",
        "lea rsp, [rbp - 32 - 13*8]",
        ".irp register, r14,r13,r12,r11,r10,r9,r8,rdi,rsi,rbx,rdx,rcx,rax",
        "pop \\register",
        ".endr",
        "pop qword ptr [r15 + 8]",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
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
            "mov eax, 8",
            "call [r15 + 16]",
            "2:",
            ".cfi_remember_state",
            $crate::processor::unlink_and_return!(),
            ".cfi_restore_state",
            ".Lperigord_plain_pad:",
            "mov [r15 + 24], rax",
            "jmp 2b",
            ".cfi_endproc",
            personality = sym $personality,
        )
    };
}
pub(crate) use plain_call_body;

/// Where the thunk for a Swift method that can throw starts, and where both have ended.
pub(crate) const THROWING_THUNK: usize = 32;
pub(crate) const THUNK_BYTES: usize = 88;

#[unsafe(naked)]
pub(crate) unsafe extern "C" fn swift_thunk() {
    naked_asm!(
        ".cfi_startproc",
        "2:",
        "push r13",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset r13, -16",
        "movq rax, xmm5",
        "movq r11, xmm6",
        "movq r13, xmm7",
        "call r11",
        "pop r13",
        ".cfi_def_cfa_offset 8",
        "ret",
        ".skip {throwing} - (. - 2b), 0xcc",
        "sub rsp, 24",
        ".cfi_def_cfa_offset 32",
        "mov [rsp], r12",
        "mov [rsp + 8], r13",
        ".cfi_offset r12, -32",
        ".cfi_offset r13, -24",
        "movq r12, xmm4",
        "movq rax, xmm5",
        "movq r11, xmm6",
        "movq r13, xmm7",
        "call r11",
        "movq xmm1, r12",
        "mov r12, [rsp]",
        "mov r13, [rsp + 8]",
        "add rsp, 24",
        ".cfi_def_cfa_offset 8",
        "ret",
        ".cfi_endproc",
        throwing = const THROWING_THUNK,
    )
}
