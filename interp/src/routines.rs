//! Each scalar primitive as a C function, for machine code that does not do it in line.

use perigord_ast::tier::{Pair, RETURNED, UNWOUND, evaluate, pair};
use perigord_ast::tree::Action;
use perigord_ast::{Binary, Division, Type, Unary};
use perigord_profiler::Observation;

use crate::expressions::{with_binary, with_unary};
use crate::node::with_constant;

/// The address of a function that takes a step's operands, and gives its result.
///
/// That of a division takes its [`Observation`] too, and gives a [`Pair`]. Its status is not zero if the divisor is.
pub fn routine_of(action: &Action) -> Option<usize> {
    extern "C" fn unary<const OP: usize, const TYPE: usize>(a: u64) -> u64 {
        evaluate::unary(const { Unary::ALL[OP] }, const { Type::ALL[TYPE] }, a)
    }
    extern "C" fn binary<const OP: usize, const TYPE: usize>(a: u64, b: u64) -> u64 {
        evaluate::binary(const { Binary::ALL[OP] }, const { Type::ALL[TYPE] }, a, b)
    }
    extern "C" fn divide<const OP: usize, const TYPE: usize>(
        a: u64,
        b: u64,
        seen: Option<&Observation>,
    ) -> Pair {
        seen.inspect(|it| it.note_operands(a, b));
        evaluate::divide(const { Division::ALL[OP] }, const { Type::ALL[TYPE] }, a, b)
            .map_or(pair(0, UNWOUND), |it| pair(it, RETURNED))
    }
    Some(match *action {
        Action::Unary(op, ty) => with_unary!(op, ty, OP, TYPE => {
            const { Unary::ALL[OP].result(Type::ALL[TYPE]) }.map(|_| unary::<OP, TYPE> as *const ())?
        }),
        Action::Binary(op, ty) => with_binary!(op, ty, OP, TYPE => {
            const { Binary::ALL[OP].result(Type::ALL[TYPE]) }.map(|_| binary::<OP, TYPE> as *const ())?
        }),
        Action::Divide(op, ty) => with_constant!(op, OP in [0 1 2 3] => {
            with_constant!(ty, TYPE in [0 1] => divide::<OP, TYPE> as *const ())
        }),
        _ => return None,
    } as usize)
}
