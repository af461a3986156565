//! x86-64.

mod atomics;
mod sse;
mod x87;

pub(crate) use self::atomics::compare_exchange_wide;
pub(crate) use self::sse::comparison;
pub(crate) use self::x87::X87_UNIT;

/// The file of the dynamic linker, up to its `.so`.
pub(crate) const DYNAMIC_LINKER: &str = "ld-linux-x86-64";
/// The largest that a kernel's pages can be.
pub(crate) const LARGEST_PAGE: usize = 4 << 10;
/// Whether a plain load acquires and a plain store releases.
pub(crate) const KEEPS_MEMORY_ORDER: bool = true;
/// Whether all native code rounds `a * b + c` once, where its source allows that.
pub(crate) const ALWAYS_FUSES: bool = false;
/// Whether a negative float becomes zero as an unsigned integer, rather than wrapping.
pub(crate) const SATURATES_CONVERSIONS: bool = false;
/// Whether an underflow depends on the result as it would be rounded with no bound on exponents.
pub(crate) const IS_TINY_AFTER_ROUNDING: bool = true;
/// Whether the C library's `long double` is IEEE's binary128.
pub(crate) const LONG_DOUBLE_IS_QUAD: bool = false;
/// Whether a vector of one integer travels as a float does.
pub(crate) const PASSES_ONE_LANE_AS_FLOAT: bool = false;
/// The C library's numbers for rounding towards zero, to nearest, upward and downward.
pub(crate) const ROUNDING_MODES: [u32; 4] = [0xc00, 0, 0x800, 0x400];
/// Its flags for invalid, division by zero, overflow, underflow and inexact.
pub(crate) const FLOAT_EXCEPTIONS: [u32; 5] = [0x01, 0x04, 0x08, 0x10, 0x20];

/// Intrinsics that run as the instructions that they stand for: a name without its `llvm.x86.`, then its
/// code in hexadecimal. Vectors come in xmm0 to xmm2, integers in rdi and rsi, and `ib` is the last argument.
pub(crate) const INTRINSICS: &str = include_str!("instructions.txt");
/// The one of those that reads a counter of cycles.
pub(crate) const CYCLE_COUNTER: &str = "rdtsc";
pub(crate) const RETURN: &[u8] = &[0xc3];

pub(crate) fn has_multiply_add() -> bool {
    is_x86_feature_detected!("fma")
}

/// Whether the compiler has one instruction that shifts each lane by its own count.
pub(crate) fn shifts_each_lane() -> bool {
    is_x86_feature_detected!("avx2")
}

/// The option that lets clang use all of this processor's instructions.
pub(crate) fn clang_option() -> String {
    "-march=native".into()
}
