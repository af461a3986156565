//! The registers of a call, in memory: what Rust and the assembly of `call` and `stub` share.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use super::{Gpr, Location, Signature, Slot};

/// Four general registers, r12, four xmm and two x87 registers.
pub(crate) const MAX_RESULTS: usize = 17;

// Indices of words. The first 22 are the register save area of a `va_list`: rdi..r9, then xmm0-7.
pub(crate) const RDI: usize = 0;
const XMM: usize = 6;
const SAVE_AREA_WORDS: usize = 22;
pub(crate) const RAX: usize = 22;
pub(crate) const R12: usize = 23;
pub(crate) const R13: usize = 24;
pub(crate) const R14: usize = 25;
pub(crate) const X87: usize = 26;
pub(crate) const X87_COUNT: usize = 30;
/// Receives the cells that travel in no register, so that moving cells needs no branch.
const SPARE: usize = 31;
const WORDS: usize = 32;

/// Assembly that loads the argument registers, r12, r13 and r14 from the `Registers` at `$base`.
/// Halves of xmm registers are loaded as they were stored, one by one, to keep store forwarding.
#[rustfmt::skip]
macro_rules! load_arguments {
    ($base:literal) => { concat!(
        ".irp n, 0,1,2,3,4,5,6,7\n",
        "movq xmm\\n, qword ptr [", $base, " + 48 + 16*\\n]\n",
        "movhps xmm\\n, qword ptr [", $base, " + 56 + 16*\\n]\n",
        ".endr\n",
        "mov rdi, [", $base, "]\n",
        "mov rsi, [", $base, " + 8]\n",
        "mov rdx, [", $base, " + 16]\n",
        "mov rcx, [", $base, " + 24]\n",
        "mov r8, [", $base, " + 32]\n",
        "mov r9, [", $base, " + 40]\n",
        "mov rax, [", $base, " + 176]\n",
        "mov r12, [", $base, " + 184]\n",
        "mov r13, [", $base, " + 192]\n",
        "mov r14, [", $base, " + 200]\n",
    ) };
}
pub(crate) use load_arguments;

/// The word of [`Registers`] that a cell occupies, and the bits of it that count.
#[derive(Clone, Copy)]
pub(crate) struct Move {
    word: usize,
    mask: u64,
}

impl Move {
    pub(crate) fn of(slot: &Slot) -> Move {
        let word = match slot.location {
            Location::Gpr(Gpr::Rax) => RAX,
            Location::Gpr(Gpr::R12) => R12,
            Location::Gpr(Gpr::R13) => R13,
            Location::Gpr(Gpr::R14) => R14,
            Location::Gpr(argument) => RDI + argument as usize,
            Location::XmmLow(index) => XMM + 2 * usize::from(index),
            Location::XmmHigh(index) => XMM + 2 * usize::from(index) + 1,
            Location::X87Low(index) => X87 + 2 * usize::from(index),
            Location::X87High(index) => X87 + 2 * usize::from(index) + 1,
            _ => SPARE,
        };
        let mask =
            if matches!(slot.location, Location::X87High(_)) { 0xffff } else { slot.kind.mask() };
        Move { word, mask }
    }
}

#[repr(C, align(16))]
pub(crate) struct Registers([MaybeUninit<u64>; WORDS]);

impl Registers {
    #[inline]
    pub(crate) fn unset() -> Registers {
        Registers([MaybeUninit::uninit(); WORDS])
    }

    #[inline]
    pub(crate) fn set(&mut self, word: usize, value: u64) {
        self.0[word % WORDS].write(value);
    }

    /// # Safety
    /// The word has been written, by Rust or by assembly.
    #[inline]
    pub(crate) unsafe fn get(&self, word: usize) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { self.0[word % WORDS].assume_init() }
    }

    #[inline]
    pub(crate) fn put(&mut self, moves: &[Move], cells: &[u64]) {
        for (to, &cell) in moves.iter().zip(cells) {
            self.set(to.word, cell);
        }
    }

    /// # Safety
    /// The word has been written.
    #[inline]
    pub(crate) unsafe fn take(&self, from: Move) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { self.get(from.word) & from.mask }
    }

    /// Sets the registers for a call.
    ///
    /// # Safety
    /// A `SavedRegisters` cell points at a register save area, which may be this one.
    #[inline]
    pub(crate) unsafe fn put_arguments(&mut self, signature: &Signature, args: &[u64]) {
        if !signature.only_registers
            && let Some(at) =
                signature.params.iter().position(|it| it.location == Location::SavedRegisters)
        {
            // SAFETY: both areas have this many words, and `copy` allows them to be the same.
            unsafe { std::ptr::copy(args[at] as *const _, self.0.as_mut_ptr(), SAVE_AREA_WORDS) };
        }
        // A variadic callee reads al as an upper bound on the xmm registers used.
        self.set(RAX, 8);
        self.put(&signature.param_moves, args);
    }
}

/// Writes the stack arguments of a call.
///
/// # Safety
/// `area` has `signature.stack_bytes` bytes and is aligned to 8; `args` has a cell for each
/// parameter, and its `ByVal` cells point at their values, outside `area`.
pub(crate) unsafe extern "C" fn put_stack_arguments(
    area: *mut u8,
    signature: &Signature,
    args: *const u64,
) {
    for (index, slot) in signature.params.iter().enumerate() {
        // SAFETY: the caller's promise; `stack_bytes` covers every slot.
        unsafe {
            let cell = *args.add(index);
            match slot.location {
                Location::Stack(offset) => area.add(offset as usize).cast::<u64>().write(cell),
                Location::ByVal { offset, size } => {
                    area.add(offset as usize)
                        .copy_from_nonoverlapping(cell as *const u8, size as usize);
                }
                _ => {}
            }
        }
    }
}
