//! What the kernel, the C library and ELF do differently for this processor.

use std::arch::asm;
use std::ffi::{c_int, c_long};

use libc::ucontext_t;

/// This processor's number in an ELF file's header.
pub const ELF_MACHINE: u16 = libc::EM_X86_64;
/// The kinds of relocation that store a symbol's address.
pub(crate) const STORES_ADDRESS: [u32; 3] = [1, 6, 7];
/// What `__builtin_trap` raises.
pub const TRAP_SIGNAL: c_int = libc::SIGILL;
pub(crate) const FAULT_SIGNALS: [c_int; 4] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL];
/// The DWARF number of the frame pointer.
pub(crate) const FRAME_POINTER: c_int = 6;
/// The system calls that wait for ever if the argument with this index is a negative `int`.
pub(crate) const WAITS_IN_MILLISECONDS: &[(c_long, usize)] =
    &[(libc::SYS_poll, 2), (libc::SYS_epoll_wait, 3), (libc::SYS_epoll_pwait, 3)];

const SYSTEM_CALL: [u8; 2] = [0x0f, 0x05];
pub(crate) const SYSTEM_CALL_BYTES: usize = SYSTEM_CALL.len();

/// The address from which thread-locals are found.
#[inline]
pub fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: every thread's first word is its own address.
    unsafe {
        asm!("mov {}, fs:[0]", out(reg) pointer, options(nostack, readonly, preserves_flags))
    };
    pointer
}

/// The stack pointer in a `jmp_buf` that the C library has set, which keeps it scrambled.
///
/// # Safety
/// `buffer` is a `jmp_buf`.
pub unsafe fn stack_of_jump_buffer(buffer: usize) -> usize {
    // SAFETY: the caller's promise, and every thread has the word of the guard.
    unsafe {
        (*(buffer as *const usize).add(6)).rotate_right(17)
            ^ *(thread_pointer() as *const usize).add(6)
    }
}

/// The instruction, the frame pointer and the stack pointer at a signal.
pub(crate) fn interrupted_at(context: &ucontext_t) -> [usize; 3] {
    [libc::REG_RIP, libc::REG_RBP, libc::REG_RSP]
        .map(|it| context.uc_mcontext.gregs[it as usize] as usize)
}

/// The number of the system call that is about to be made, if one is; the result of one that has
/// returned; and the second to fourth arguments of either.
pub(crate) fn system_call_registers(context: &ucontext_t) -> [i64; 5] {
    [libc::REG_RAX, libc::REG_RAX, libc::REG_RSI, libc::REG_RDX, libc::REG_R10]
        .map(|it| context.uc_mcontext.gregs[it as usize])
}

/// # Safety
/// The context is that of a signal.
pub(crate) unsafe fn is_about_to_call(context: &ucontext_t, number: c_long) -> bool {
    let next = interrupted_at(context)[0] as *const u8;
    // SAFETY: the next instruction can be read, and no shorter one starts as this does.
    system_call_registers(context)[0] == number
        && (0..SYSTEM_CALL_BYTES).all(|at| unsafe { *next.add(at) } == SYSTEM_CALL[at])
}

pub(crate) fn set_system_call_result(context: &mut ucontext_t, result: i64) {
    context.uc_mcontext.gregs[libc::REG_RAX as usize] = result;
}

/// Has the system call that has just returned, with this number and first argument, made again.
pub(crate) fn restart_system_call(context: &mut ucontext_t, number: c_long, _: u64) {
    set_system_call_result(context, number);
    context.uc_mcontext.gregs[libc::REG_RIP as usize] -= SYSTEM_CALL_BYTES as i64;
}
