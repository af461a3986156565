//! The rules of calls, and the words in which their registers are saved.

use crate::places::{Gpr, Rules, VaWord};

pub(crate) const C_RULES: Rules = Rules {
    arguments: 8,
    results: 8,
    vector_results: 8,
    scalar_float_results: 8,
    has_result_address: true,
    has_even_pairs: true,
    keeps_arrays_whole: true,
    saved_integers: X0 as u64,
    // The ends of the two kinds of register, and then how far before them the next ones are.
    va_list: |integers, floats| {
        let before = |bytes: u64| u64::from((bytes as u32).wrapping_neg());
        let offsets = before(16 * (8 - floats)) << 32 | before(8 * (8 - integers));
        let [integers, floats] = [X8, X0].map(|end| VaWord::Registers(8 * end as u64));
        vec![VaWord::Stack, integers, floats, VaWord::Constant(offsets)]
    },
};
pub(crate) const SWIFT_RULES: Rules = C_RULES;
pub(crate) const X87_RESULTS: u8 = 0;
/// Eight general registers, x21 and eight vector registers.
pub(crate) const MAX_RESULTS: usize = 25;
/// The bytes that a call pushes.
pub(crate) const RETURN_ADDRESS: usize = 0;

/// The first words have x0 to x5 and then v0 to v7, for a portable `va_list`. All of x0 to x7 follow.
pub(crate) const SAVE_AREA_WORDS: usize = 30;
const X0: usize = 22;
const X8: usize = 30;
pub(crate) const SELF: usize = 31;
pub(crate) const ERROR: usize = 32;
pub(crate) const ASYNC: usize = 33;
/// No signature has a cell there.
pub(crate) const X87: usize = 34;
/// The last is spare.
pub(crate) const WORDS: usize = 36;

pub(crate) fn word_of(register: Gpr) -> usize {
    match register {
        Gpr::Argument(index) | Gpr::Result(index) => X0 + usize::from(index),
        Gpr::ResultAddress => X8,
        Gpr::SwiftError => ERROR,
        Gpr::SwiftSelf => SELF,
        Gpr::SwiftAsync => ASYNC,
    }
}

// A call is its arguments and results, and nothing besides.
pub(crate) fn expect_results(_: u64, _: impl FnMut(usize, u64)) {}
pub(crate) fn before_call(_: impl FnMut(usize, u64)) {}
pub(crate) fn before_return(_: u64, _: u64, _: impl FnMut(usize, u64)) {}
