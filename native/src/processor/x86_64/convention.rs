//! The rules of calls, and the words in which their registers are saved.

use crate::places::{Gpr, Rules};

pub(crate) const C_RULES: Rules = Rules::PORTABLE;
pub(crate) const SWIFT_RULES: Rules =
    Rules { results: 4, scalar_float_results: 4, has_result_address: true, ..C_RULES };
pub(crate) const X87_RESULTS: u8 = 2;
/// Four general registers, r12, four xmm and two x87 registers.
pub(crate) const MAX_RESULTS: usize = 17;
/// The bytes that a call pushes.
pub(crate) const RETURN_ADDRESS: usize = 8;

/// The first words are the register save area of a `va_list`: rdi to r9, then xmm0 to xmm7.
pub(crate) const SAVE_AREA_WORDS: usize = 22;
const RAX: usize = 22;
pub(crate) const ERROR: usize = 23;
pub(crate) const SELF: usize = 24;
pub(crate) const ASYNC: usize = 25;
pub(crate) const X87: usize = 26;
pub(crate) const X87_COUNT: usize = 30;
/// The last is spare.
pub(crate) const WORDS: usize = 32;

pub(crate) fn word_of(register: Gpr) -> usize {
    match register {
        Gpr::Argument(index) => index.into(),
        Gpr::Result(0) | Gpr::ResultAddress => RAX,
        // rdx, rcx and r8.
        Gpr::Result(index) => usize::from(index) + 1,
        Gpr::SwiftError => ERROR,
        Gpr::SwiftSelf => SELF,
        Gpr::SwiftAsync => ASYNC,
    }
}

/// Sets the words that tell `transfer_body` which results to take.
#[inline]
pub(crate) fn expect_results(x87_results: u64, mut set: impl FnMut(usize, u64)) {
    set(X87_COUNT, x87_results);
    if x87_results != 0 {
        // An x87 store fills only 2 bytes of the high word.
        set(X87 + 1, 0);
        set(X87 + 3, 0);
    }
}

/// Sets what a callee expects besides its arguments.
#[inline]
pub(crate) fn before_call(mut set: impl FnMut(usize, u64)) {
    // A variadic callee reads al as an upper bound on the xmm registers used.
    set(RAX, 8);
}

/// Sets what a caller expects besides its results.
#[inline]
pub(crate) fn before_return(first: u64, x87_results: u64, mut set: impl FnMut(usize, u64)) {
    // A C function that returns through a pointer also returns the pointer.
    set(RAX, first);
    set(X87_COUNT, x87_results);
}
