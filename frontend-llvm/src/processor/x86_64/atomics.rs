//! The atomic operation on 128 bits, which the tree lacks.
#![allow(unsafe_code)]

use std::arch::asm;

/// Gives the old value.
///
/// # Safety
/// The address is aligned, and its bytes can be written.
pub(crate) unsafe fn compare_exchange_wide(address: usize, expected: u128, new: u128) -> u128 {
    let (mut low, mut high) = (expected as u64, (expected >> 64) as u64);
    // SAFETY: the caller's promise. rbx cannot be named as an operand, so it is swapped in and out.
    unsafe {
        asm!(
            "xchg rsi, rbx",
            "lock cmpxchg16b [rdi]",
            "mov rbx, rsi",
            in("rdi") address, inout("rsi") new as u64 => _, in("rcx") (new >> 64) as u64,
            inout("rax") low, inout("rdx") high,
            options(nostack),
        );
    }
    u128::from(high) << 64 | u128::from(low)
}
