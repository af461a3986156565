//! What Rust has no words for.
#![allow(unsafe_code)]

use std::arch::asm;

use crate::processor::Comparison;

macro_rules! comparison {
    ($instruction:literal) => {
        |a, b| {
            let (unordered, less, equal): (u32, u32, u32);
            // SAFETY: the instructions only change their operands and the flags.
            unsafe {
                asm!(
                    $instruction, "cset {2:w}, vs", "cset {3:w}, mi", "cset {4:w}, eq",
                    in(vreg) a as u64, in(vreg) b as u64,
                    out(reg) unordered, out(reg) less, out(reg) equal,
                    options(nomem, nostack),
                );
            }
            (unordered == 0).then(|| (1 - equal).cmp(&(2 * less)))
        }
    };
}

/// A comparison on the processor itself, so that its modes and flags apply. One that `signals` finds
/// a quiet NaN invalid too.
pub(crate) fn comparison(is_double: bool, signals: bool) -> Comparison {
    match (is_double, signals) {
        (false, false) => comparison!("fcmp {0:s}, {1:s}"),
        (false, true) => comparison!("fcmpe {0:s}, {1:s}"),
        (true, false) => comparison!("fcmp {0:d}, {1:d}"),
        (true, true) => comparison!("fcmpe {0:d}, {1:d}"),
    }
}

/// Gives the old value.
///
/// # Safety
/// The address is aligned, and its bytes can be written.
pub(crate) unsafe fn compare_exchange_wide(address: usize, expected: u128, new: u128) -> u128 {
    let (low, high): (u64, u64);
    // SAFETY: the caller's promise. The pair is read atomically only if something is stored back.
    unsafe {
        asm!(
            "2: ldaxp {low}, {high}, [{address}]",
            "cmp {low}, {expected_low}",
            "ccmp {high}, {expected_high}, #0, eq",
            "csel x10, {new_low}, {low}, eq",
            "csel x11, {new_high}, {high}, eq",
            "stlxp w9, x10, x11, [{address}]",
            "cbnz w9, 2b",
            address = in(reg) address, low = out(reg) low, high = out(reg) high,
            expected_low = in(reg) expected as u64, expected_high = in(reg) (expected >> 64) as u64,
            new_low = in(reg) new as u64, new_high = in(reg) (new >> 64) as u64,
            out("x9") _, out("x10") _, out("x11") _,
            options(nostack),
        );
    }
    u128::from(high) << 64 | u128::from(low)
}
