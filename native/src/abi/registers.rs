//! The registers of a call, in memory: what Rust and the assembly of `call` and `stub` share.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use super::{Location, Signature, Slot};
use crate::places::SAVED_VECTORS;
use crate::processor::{self, SAVE_AREA_WORDS, WORDS};

/// Receives the cells that travel in no register, so that moving cells needs no branch.
const SPARE: usize = WORDS - 1;

/// The word of [`Registers`] that a cell occupies, and the bits of it that count.
#[derive(Clone, Copy)]
pub(crate) struct Move {
    word: usize,
    mask: u64,
}

impl Move {
    pub(crate) fn of(slot: &Slot) -> Move {
        let word = match slot.location {
            Location::Gpr(register) => processor::word_of(register),
            Location::VectorLow(index) => SAVED_VECTORS + 2 * usize::from(index),
            Location::VectorHigh(index) => SAVED_VECTORS + 2 * usize::from(index) + 1,
            Location::X87Low(index) => processor::X87 + 2 * usize::from(index),
            Location::X87High(index) => processor::X87 + 2 * usize::from(index) + 1,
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
            && let Some(at) = signature
                .params
                .iter()
                .position(|it| matches!(it.location, Location::SavedRegisters { .. }))
        {
            // SAFETY: both areas have this many words, and `copy` allows them to be the same.
            unsafe { std::ptr::copy(args[at] as *const _, self.0.as_mut_ptr(), SAVE_AREA_WORDS) };
        }
        processor::before_call(|word, value| self.set(word, value));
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
                Location::Stack(offset) => {
                    area.add(offset as usize).cast::<u64>().write_unaligned(cell)
                }
                Location::ByVal { offset, size } => {
                    area.add(offset as usize)
                        .copy_from_nonoverlapping(cell as *const u8, size as usize);
                }
                _ => {}
            }
        }
    }
}
