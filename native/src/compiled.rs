//! The convention of compiled guest code, and its ways into the runtime.
//!
//! Compiled code follows System V, takes six integer arguments and returns a [`Pair`]. It keeps r15
//! pointing at the thread's [`Anchor`], and chains its frames through rbp. Each trampoline here
//! pushes a [`Link`] for as long as its callee runs, from which [`frames`] walks the compiled frames.
#![allow(unsafe_code)]

use std::arch::{asm, naked_asm};
use std::cell::Cell;
use std::sync::atomic::AtomicUsize;

use crate::unwind::personality;

/// What compiled code returns, in rax and rdx.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pair {
    /// The result.
    pub value: u64,
    /// How the call ended.
    pub status: u64,
}

/// The part of a thread's state that compiled code and the trampolines reach through r15.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Anchor {
    /// Compiled code polls when the stack pointer is below this.
    pub stack_limit: AtomicUsize,
    /// The innermost link, or null.
    pub top: Cell<*const Link>,
    /// What the next trampoline is to call.
    pub callee: Cell<usize>,
    /// The `_Unwind_Exception` that `plain_native_call` caught. Whoever takes it resets this to 0.
    pub caught: Cell<usize>,
}

/// An element of a thread's chain of guest activations.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// The next link outwards, or null.
    pub previous: *const Link,
    /// The interpreted function, or 0 in a trampoline's link.
    pub function: usize,
    /// The interpreter's position, or the trampoline's frame pointer.
    pub position: usize,
}

/// Runs compiled code.
///
/// # Safety
/// `code` follows this module's convention, `anchor` is this thread's, and nothing unwinds out.
#[inline]
pub unsafe fn enter(anchor: *const Anchor, code: usize, args: [u64; 6]) -> Pair {
    let (value, status);
    // SAFETY: the caller's promise. The compiler aligns the stack and restores its own r15.
    unsafe {
        asm!(
            "call rax",
            inlateout("rax") code as u64 => value,
            in("rdi") args[0],
            in("rsi") args[1],
            inlateout("rdx") args[2] => status,
            in("rcx") args[3],
            in("r8") args[4],
            in("r9") args[5],
            in("r15") anchor,
            clobber_abi("C"),
        );
    }
    Pair { value, status }
}

/// The return addresses of the frames beneath a trampoline, innermost first. Memory is read only
/// as each address is asked for.
///
/// # Safety
/// `link` is a live trampoline's, and the consumer stops at the first address that is not in
/// compiled code.
pub unsafe fn frames(link: &Link) -> impl Iterator<Item = usize> + use<> {
    let mut frame = link.position as *const usize;
    let mut started = false;
    std::iter::from_fn(move || {
        // SAFETY: the last address was in compiled code, so that code's frame is in the chain.
        unsafe {
            if std::mem::replace(&mut started, true) {
                frame = *frame as *const usize;
            }
            Some(*frame.add(1))
        }
    })
}

/// Starts a frame and pushes its link, at rbp - 32. Leaves the stack aligned and all registers but
/// rbp and rsp as they were.
macro_rules! link {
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

#[unsafe(naked)]
unsafe extern "C" fn runtime_call() {
    naked_asm!(
        ".cfi_startproc",
        link!(),
        "mov rax, rdi",
        "mov rdi, r15",
        "call rax",
        unlink_and_return!(),
        ".cfi_endproc",
    )
}

/// The trampoline that compiled code calls with `(target, a, b, c)` to run the
/// `extern "C" fn(anchor, a, b, c) -> Pair` at `target`.
pub fn runtime_call_address() -> usize {
    runtime_call as *const () as usize
}

#[unsafe(naked)]
unsafe extern "C" fn interpreter_call() {
    naked_asm!(
        ".cfi_startproc",
        link!(),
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

/// The trampoline that stands in for a function with no machine code. It runs the
/// `extern "C" fn(anchor, callee: usize, args: *const [u64; 6]) -> Pair` whose address is the first
/// word at [`Anchor::callee`].
pub fn interpreter_call_address() -> usize {
    interpreter_call as *const () as usize
}

#[unsafe(naked)]
unsafe extern "C" fn poll_call() {
    naked_asm!(
        ".cfi_startproc",
        link!(),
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

/// The trampoline that runs the `extern "C" fn(anchor)` at [`Anchor::callee`] and preserves every
/// general and xmm register, on the stack, where a collector can see them.
pub fn poll_call_address() -> usize {
    poll_call as *const () as usize
}

#[unsafe(naked)]
unsafe extern "C" fn plain_native_call() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_personality 0x1b, {personality}",
        ".cfi_lsda 0x1b, .Lperigord_plain_pad",
        link!(),
        "mov eax, 8",
        "call [r15 + 16]",
        "2:",
        ".cfi_remember_state",
        unlink_and_return!(),
        ".cfi_restore_state",
        ".Lperigord_plain_pad:",
        "mov [r15 + 24], rax",
        "jmp 2b",
        ".cfi_endproc",
        personality = sym personality,
    )
}

/// The trampoline that calls the native function at [`Anchor::callee`], whose signature is
/// [plain](crate::abi::Signature::plain), with the registers as they are. If the function unwinds,
/// it stores the exception in [`Anchor::caught`] and returns.
pub fn plain_native_call_address() -> usize {
    plain_native_call as *const () as usize
}
