//! What the kernel, the C library and ELF do differently for this processor.

use std::arch::asm;
use std::ffi::{c_int, c_long};

use libc::ucontext_t;

/// This processor's number in an ELF file's header.
pub const ELF_MACHINE: u16 = libc::EM_AARCH64;
/// The kinds of relocation that store a symbol's address.
pub(crate) const STORES_ADDRESS: [u32; 3] = [257, 1025, 1026];
/// What `__builtin_trap` raises.
pub const TRAP_SIGNAL: c_int = libc::SIGTRAP;
pub(crate) const FAULT_SIGNALS: [c_int; 5] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, TRAP_SIGNAL];
/// The DWARF number of the frame pointer.
pub(crate) const FRAME_POINTER: c_int = 29;
/// The system calls that wait for ever if the argument with this index is a negative `int`.
pub(crate) const WAITS_IN_MILLISECONDS: &[(c_long, usize)] = &[(libc::SYS_epoll_pwait, 3)];

const SYSTEM_CALL: [u8; 4] = 0xd400_0001_u32.to_le_bytes();
pub(crate) const SYSTEM_CALL_BYTES: usize = SYSTEM_CALL.len();

/// The address from which thread-locals are found.
#[inline]
pub fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: it only reads a register.
    unsafe {
        asm!("mrs {}, tpidr_el0", out(reg) pointer, options(nostack, readonly, preserves_flags))
    };
    pointer
}

/// The stack pointer in a `jmp_buf` that the C library has set, which keeps it scrambled.
///
/// # Safety
/// `buffer` is a `jmp_buf`.
pub unsafe fn stack_of_jump_buffer(buffer: usize) -> usize {
    const STACK: usize = 13;
    unsafe extern "C" {
        fn _setjmp(buffer: *mut usize) -> c_int;
    }
    // The library keeps the guard to itself, but a buffer that is set at a known place shows it.
    let mut own = [0_usize; 40];
    let stack: usize;
    // SAFETY: `own` is as large as a `jmp_buf`, and nothing jumps to it. Then the caller's promise.
    unsafe {
        asm!("bl {}", "mov x0, sp", sym _setjmp, inout("x0") own.as_mut_ptr() => stack, clobber_abi("C"));
        *(buffer as *const usize).add(STACK) ^ own[STACK] ^ stack
    }
}

/// The instruction, the frame pointer and the stack pointer at a signal.
pub(crate) fn interrupted_at(context: &ucontext_t) -> [usize; 3] {
    let registers = &context.uc_mcontext;
    [registers.pc, registers.regs[29], registers.sp].map(|it| it as usize)
}

/// The number of the system call that is about to be made, if one is; the result of one that has
/// returned; and the second to fourth arguments of either.
pub(crate) fn system_call_registers(context: &ucontext_t) -> [i64; 5] {
    [8, 0, 1, 2, 3].map(|it| context.uc_mcontext.regs[it] as i64)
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
    context.uc_mcontext.regs[0] = result as u64;
}

/// Has the system call that has just returned, with this number and first argument, made again.
pub(crate) fn restart_system_call(context: &mut ucontext_t, _: c_long, first: u64) {
    context.uc_mcontext.regs[0] = first;
    context.uc_mcontext.pc -= SYSTEM_CALL_BYTES as u64;
}
