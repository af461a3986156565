//! aarch64.

mod instructions;

use std::arch::is_aarch64_feature_detected;

pub(crate) use self::instructions::{compare_exchange_wide, comparison};

/// The file of the dynamic linker, up to its `.so`.
pub(crate) const DYNAMIC_LINKER: &str = "ld-linux-aarch64";
/// The largest that a kernel's pages can be.
pub(crate) const LARGEST_PAGE: usize = 64 << 10;
/// Whether a plain load acquires and a plain store releases.
pub(crate) const KEEPS_MEMORY_ORDER: bool = false;
/// Whether all native code rounds `a * b + c` once, where its source allows that.
pub(crate) const ALWAYS_FUSES: bool = true;
/// Whether a negative float becomes zero as an unsigned integer, rather than wrapping.
pub(crate) const SATURATES_CONVERSIONS: bool = true;
/// Whether an underflow depends on the result as it would be rounded with no bound on exponents.
pub(crate) const IS_TINY_AFTER_ROUNDING: bool = false;
/// Whether the C library's `long double` is IEEE's binary128.
pub(crate) const LONG_DOUBLE_IS_QUAD: bool = true;
/// Whether a vector of one integer travels as a float does.
pub(crate) const PASSES_ONE_LANE_AS_FLOAT: bool = true;
/// The C library's numbers for rounding towards zero, to nearest, upward and downward.
pub(crate) const ROUNDING_MODES: [u32; 4] = [0xc0_0000, 0, 0x40_0000, 0x80_0000];
/// Its flags for invalid, division by zero, overflow, underflow and inexact.
pub(crate) const FLOAT_EXCEPTIONS: [u32; 5] = [0x01, 0x02, 0x04, 0x08, 0x10];

pub(crate) const X87_UNIT: Option<&super::X87> = None;

/// Intrinsics that run as the instructions that they stand for: a name without its `llvm.aarch64.`, then
/// its code in hexadecimal. Vectors come in v0 to v2, and integers in x0 and x1.
pub(crate) const INTRINSICS: &str = include_str!("instructions.txt");
/// The one of those that reads a counter of cycles.
pub(crate) const CYCLE_COUNTER: &str = "cntvct";
pub(crate) const RETURN: &[u8] = &0xd65f_03c0_u32.to_le_bytes();

pub(crate) fn has_multiply_add() -> bool {
    true
}

/// Whether the compiler has one instruction that shifts each lane by its own count.
pub(crate) fn shifts_each_lane() -> bool {
    false
}

/// The option that lets clang use all of this processor's instructions. `-march=native` would need
/// a clang that knows the processor's model.
pub(crate) fn clang_option() -> String {
    macro_rules! detected {
        ($($feature:tt)*) => { [$(($feature, is_aarch64_feature_detected!($feature))),*] };
    }
    let features = detected!("crc" "aes" "sha2" "sha3" "sm4" "lse" "rdm" "fp16" "dotprod" "i8mm" "bf16" "rcpc");
    features
        .iter()
        .filter(|it| it.1)
        .fold("-march=armv8-a".into(), |option, it| option + "+" + it.0)
}
