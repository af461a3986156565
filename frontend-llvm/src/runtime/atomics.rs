//! Atomic operations on guest memory. Each takes a width in bits and an address, and gives the old value.
//!
//! # Safety
//! For each function: the address is aligned, and its bytes can be written.
#![allow(unsafe_code)]

use std::arch::asm;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

macro_rules! at_any_width {
    ($name:ident, |$cell:ident, $a:ident, $b:ident| $body:expr) => {
        #[allow(clippy::useless_conversion, reason = "one of the widths is the result's")]
        pub(crate) unsafe fn $name(bits: u32, address: usize, $a: u64, $b: u64) -> u64 {
            macro_rules! on {
                ($atomic:ty) => {{
                    // SAFETY: the caller's promise.
                    let $cell = unsafe { <$atomic>::from_ptr(address as *mut _) };
                    u64::from($body)
                }};
            }
            match bits {
                8 => on!(AtomicU8),
                16 => on!(AtomicU16),
                32 => on!(AtomicU32),
                _ => on!(AtomicU64),
            }
        }
    };
}

at_any_width!(exchange, |cell, new, _unused| cell.swap(new as _, SeqCst));
at_any_width!(fetch_add, |cell, amount, _unused| cell.fetch_add(amount as _, SeqCst));
at_any_width!(compare_exchange, |cell, expected, new| {
    cell.compare_exchange(expected as _, new as _, SeqCst, SeqCst).unwrap_or_else(|old| old)
});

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
