//! All that depends on the processor. Each has a folder that defines the same names.
//!
//! | File | Defines |
//! |---|---|
//! | `convention` | the rules of calls, where saved registers lie, and `va_list` |
//! | `crossings` | calls of native code, and its calls of stubs |
//! | `trampolines` | the ways into compiled code and out of it |
//! | `stacks` | switching stacks, and leaving frames |
//! | `code` | stubs and jumps as bytes, and making new code visible |
//! | `shortcut` | the code from a stub to a compiled function |
//! | `system` | signal contexts, system calls and ELF's numbers |
//! | `floats` | the floating-point environment |
//!
//! Assembly that names the crate's own functions is a macro, so this folder imports none of them.
#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(target_arch = "aarch64")]
pub use self::aarch64::*;
#[cfg(target_arch = "x86_64")]
pub use self::x86_64::*;
use crate::places::Slot;

/// Where a stub holds its payload, its signature and the address of the general entry.
pub(crate) const STUB_PAYLOAD: usize = 24;
pub(crate) const STUB_SIGNATURE: usize = 32;
pub(crate) const STUB_ENTRY: usize = 48;

/// By how many bytes a tail call's stack arguments can outgrow a stub's own.
pub(crate) const GROWTH: usize = 256;
/// Where the frame of an entry keeps three preserved registers, after the saved ones.
pub(crate) const CALLER: usize = 8 * WORDS;
/// Where, from there, it links to the next such record.
pub(crate) const OUTER_CALLER: usize = 24;
/// What an entry takes from the stack: those two, then room to grow.
pub(crate) const FRAME: usize = CELLS + GROWTH + RETURN_ADDRESS;

/// Where a shortcut's frame keeps cells on their way, and then the stub and the two words of the stack.
const CELLS: usize = CALLER + OUTER_CALLER + 8;
pub(crate) const MOST_CELLS: usize = 24;
const STUB: usize = CELLS + 8 * MOST_CELLS;
const STACK_WORDS: usize = STUB + 8;
const _: () = assert!(STACK_WORDS + 16 <= FRAME);

/// Set in a handler's payload if the function has been called already, and has unwound.
pub const HAS_UNWOUND: usize = 1;

/// On x86-64, the `nop` that starts compiled code which needs no thread, cannot throw, and preserves what
/// a C function does. A shortcut only jumps to that.
pub const PLAIN_CODE: [u8; 4] = [0x0f, 0x1f, 0x40, b'C'];

/// Where a shortcut finds what it needs.
#[derive(Clone, Copy)]
pub struct Layout {
    /// The address of the calling thread's thread-local that holds its anchor, or null.
    pub current: usize,
    /// The offset in a stub's payload of the address of its machine code.
    pub machine_entry: usize,
    /// What is there instead while the function is interpreted.
    pub interpreted: usize,
    /// The offset from an anchor of the cells for further arguments and results.
    pub transfer: usize,
    /// The offsets from an anchor of a stack's top and its limit. An unwind puts the top back,
    /// unless the stack has been replaced.
    pub stack_words: [usize; 2],
}

/// What the code of a shortcut is made from.
pub(crate) struct Shortcut<'a> {
    pub params: &'a [Slot],
    pub results: &'a [Slot],
    pub layout: &'a Layout,
    /// The offsets from the thread pointer of [`Layout::current`], and of the innermost caller.
    pub current: i32,
    pub innermost: i32,
    pub general_entry: usize,
}
