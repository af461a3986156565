//! What each primitive on vectors means, as a function of its own that machine code can call.

use perigord_native::compiled::Pair;

use super::evaluate;
use crate::{Binary, Lane, Unary, Vector};

/// Takes a primitive's operands and then zeros. Gives the low half of the result as its value, and the high half as its status.
type Function = extern "C" fn(u64, u64, u64, u64, u64, u64) -> Pair;

/// The code of one primitive on one kind of lane.
#[derive(Clone, Copy)]
pub struct Kernel {
    /// The code.
    pub function: Function,
    /// Its last two arguments, unless operands take their places.
    pub settings: [u64; 2],
}

impl Kernel {
    /// Its result for the cells of the primitive's operands.
    #[inline(always)]
    pub fn run(&self, cells: &[u64]) -> [u64; 2] {
        let cell = |at: usize, otherwise| cells.get(at).copied().unwrap_or(otherwise);
        let [fifth, sixth] = [0, 1].map(|at| cell(4 + at, self.settings[at]));
        let Pair { value, status } =
            (self.function)(cell(0, 0), cell(1, 0), cell(2, 0), cell(3, 0), fifth, sixth);
        [value, status]
    }
}

#[inline(always)]
fn joined(low: u64, high: u64) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

#[inline(always)]
fn halves(vector: u128) -> [u64; 2] {
    [vector as u64, (vector >> 64) as u64]
}

/// A [`Function`] for one of the lanes that are listed, which sees its arguments in pairs. With the lane as a
/// constant, each loop is a few instructions.
macro_rules! function {
    ($lane:ident in [$($choice:ident)*], |$a:pat_param, $b:pat_param, $c:pat_param| $body:expr) => {
        match $lane {
            $(Lane::$choice => function!(|$a, $b, $c| {
                let $lane = Lane::$choice;
                $body
            }),)*
            #[allow(unreachable_patterns)]
            _ => return None,
        }
    };
    ($lane:ident, $($closure:tt)*) => {
        function!($lane in [I8 I16 I32 I64 F32 F64], $($closure)*)
    };
    (|$a:pat_param, $b:pat_param, $c:pat_param| $body:expr) => {{
        extern "C" fn run(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> Pair {
            let ($a, $b, $c) = (joined(a, b), joined(c, d), joined(e, f));
            let [value, status] = halves($body);
            Pair { value, status }
        }
        run as Function
    }};
}

impl Vector {
    /// Its result for the cells of its [operands](Self::operands). It must [exist](Self::exists).
    pub fn evaluate(self, cells: &[u64]) -> [u64; 2] {
        match self.kernel() {
            Some(kernel) => kernel.run(cells),
            None => halves(self.lane().first(cells.len() as u32, |at| cells[at as usize])),
        }
    }

    /// Absent only for a [`Build`](Vector::Build) of more scalars than a kernel takes.
    #[doc(hidden)]
    pub fn kernel(self) -> Option<Kernel> {
        let settings = match self {
            Vector::Extract(_, at) | Vector::Insert(_, at) => [at.into(), 0],
            Vector::Unary(op, _) => [op as u64, 0],
            Vector::Binary(op, _) | Vector::ShiftEach(op, _) => [op as u64, 0],
            Vector::Saturating(op, _, signed) => [(op == Binary::Add).into(), signed.into()],
            Vector::Widen { high, signed, .. } => [high.into(), signed.into()],
            Vector::Narrow(_, signed) | Vector::MultiplyHalves(signed) => [0, signed.into()],
            Vector::Shuffle(bytes) => halves(u128::from_le_bytes(bytes)),
            _ => [0, 0],
        };
        Some(Kernel { function: self.function()?, settings })
    }

    fn function(self) -> Option<Function> {
        #[inline(always)]
        fn flags(settings: u128) -> [bool; 2] {
            halves(settings).map(|it| it != 0)
        }
        let lane = self.lane();
        Some(match self {
            Vector::Splat(_) => function!(lane, |a, _, _| lane.all(|_| a as u64)),
            Vector::Build(_, 7..) => return None,
            Vector::Build(..) => function!(lane, |a, b, c| {
                lane.first(6, |at| [a, b, c].map(halves).as_flattened()[at as usize])
            }),
            Vector::Extract(..) => function!(lane, |a, _, at| lane.get(a, at as u32).into()),
            Vector::Insert(..) => function!(lane, |a, scalar, at| {
                let (mask, shift) = (u128::from(lane.mask()), at as u32 * lane.bits());
                a & !(mask << shift) | (scalar & mask) << shift
            }),
            Vector::SignBits(_) => function!(lane, |a, _, _| (0..lane.count())
                .fold(0, |bits, at| bits | u128::from(lane.extended(a, at, true) < 0) << at)),
            Vector::AnySet => function!(|a, _, _| (a != 0).into()),
            Vector::Unary(Unary::Abs, _) if lane.ty().is_integer() => {
                function!(lane in [I8 I16 I32 I64], |a, _, _| {
                    lane.all(|at| lane.extended(a, at, true).unsigned_abs())
                })
            }
            Vector::Unary(..) => function!(lane in [I8 I32 F32 F64], |a, _, op| {
                let op = Unary::ALL[op as usize];
                let result = op.result(lane.ty()).filter(|&it| it != lane.ty());
                let result = result.map_or(lane, Lane::of);
                result.first(lane.count(), |at| evaluate::unary(op, lane.ty(), lane.get(a, at)))
            }),
            Vector::Truncate(_) => function!(lane in [F32 F64], |a, _, _| {
                Lane::I32.first(lane.count(), |at| {
                    let (ty, cell) = (lane.ty(), lane.get(a, at));
                    let whole = i32::try_from(evaluate::unary(Unary::ToI64, ty, cell) as i64).ok();
                    let is_number = evaluate::binary(Binary::Equal, ty, cell, cell) != 0;
                    whole.filter(|_| is_number).unwrap_or(i32::MIN) as u64
                })
            }),
            Vector::Round => function!(|a, _, _| {
                Lane::I32.first(4, |at| {
                    // A float of 2^23 or more has no fraction, so adding that much rounds.
                    let float = f32::from_bits(Lane::F32.get(a, at) as u32);
                    let bias = 8_388_608_f32.copysign(float);
                    let whole = if float.abs() < bias.abs() { float + bias - bias } else { float };
                    (if whole < 2_147_483_648.0 { whole as i32 } else { i32::MIN }) as u64
                })
            }),
            Vector::Binary(Binary::And, _) => function!(|a, b, _| a & b),
            Vector::Binary(Binary::Or, _) => function!(|a, b, _| a | b),
            Vector::Binary(Binary::Xor, _) => function!(|a, b, _| a ^ b),
            Vector::Binary(op, _) => {
                macro_rules! with_loops_for {
                    ($($usual:ident)*) => {
                        match op {
                            $(Binary::$usual => function!(lane, |a, b, _| {
                                lane.all(#[inline(always)] |at| on_lanes(Binary::$usual, lane, a, b, at))
                            }),)*
                            _ => function!(lane, |a, b, op| {
                                lane.all(|at| on_lanes(Binary::ALL[op as usize], lane, a, b, at))
                            }),
                        }
                    };
                }
                with_loops_for!(Add Subtract Multiply Equal Less)
            }
            Vector::Shift(op, _) => {
                macro_rules! with_loops_for {
                    ($($shift:ident)*) => {
                        match op {
                            $(Binary::$shift => function!(lane in [I8 I16 I32 I64], |a, count, _| {
                                let counts = lane.all(|_| count as u64 % u64::from(lane.bits()));
                                lane.all(#[inline(always)] |at| on_lanes(Binary::$shift, lane, a, counts, at))
                            }),)*
                            _ => return None,
                        }
                    };
                }
                with_loops_for!(ShiftLeft ShiftRight ShiftRightUnsigned)
            }
            Vector::ShiftEach(..) => function!(lane in [I32 I64], |a, b, op| {
                lane.all(|at| match Binary::ALL[op as usize] {
                    op if lane.get(b, at) < lane.bits().into() => on_lanes(op, lane, a, b, at),
                    Binary::ShiftRight => (lane.extended(a, at, true) >> 63) as u64,
                    _ => 0,
                })
            }),
            Vector::MultiplyHalves(_) => function!(|a, b, settings| Lane::I64.all(|at| {
                let half = |it| Lane::I32.extended(it, 2 * at, flags(settings)[1]);
                half(a).wrapping_mul(half(b)) as u64
            })),
            Vector::SumOfDistances => function!(|a, b, _| Lane::I64.all(|at| {
                let distance = |byte| Lane::I8.get(a, byte).abs_diff(Lane::I8.get(b, byte));
                (8 * at..8 * at + 8).map(distance).sum()
            })),
            Vector::Saturating(..) => function!(lane in [I8 I16], |a, b, settings| lane.all(|at| {
                let [adds, signed] = flags(settings);
                let (a, b) = (lane.extended(a, at, signed), lane.extended(b, at, signed));
                lane.saturated(if adds { a + b } else { a - b }, signed)
            })),
            Vector::Average(_) => function!(lane in [I8 I16], |a, b, _| {
                lane.all(|at| (lane.get(a, at) + lane.get(b, at)).div_ceil(2))
            }),
            Vector::Widen { .. } => function!(lane in [I8 I16 I32], |a, _, settings| {
                let [high, signed] = flags(settings);
                let half = if high { a >> 64 } else { a };
                Lane::ALL[lane as usize + 1].all(|at| lane.extended(half, at, signed) as u64)
            }),
            Vector::Narrow(..) => function!(lane in [I16 I32], |a, b, settings| {
                let (narrow, count) = (Lane::ALL[lane as usize - 1], lane.count());
                let wide = |at| lane.extended(if at < count { a } else { b }, at % count, true);
                narrow.all(|at| narrow.saturated(wide(at), flags(settings)[1]))
            }),
            Vector::Shuffle(_) => function!(|a, b, places| {
                let both = [a.to_le_bytes(), b.to_le_bytes()];
                Lane::I8
                    .all(|at| both.as_flattened()[Lane::I8.get(places, at) as usize % 32].into())
            }),
            Vector::LookUp => function!(|a, b, _| Lane::I8.all(|at| match Lane::I8.get(b, at) {
                index @ ..0x80 => Lane::I8.get(a, index as u32 % 16),
                _ => 0,
            })),
            Vector::SelectBits(_) => function!(|a, b, c| a & b | !a & c),
            Vector::Select => function!(|a, b, holds| if holds != 0 { a } else { b }),
            Vector::MultiplyAdd(Lane::F32) => function!(|a, b, c| Lane::F32.all(|at| {
                let float = |it| f32::from_bits(Lane::F32.get(it, at) as u32);
                float(a).mul_add(float(b), float(c)).to_bits().into()
            })),
            Vector::MultiplyAdd(_) => function!(|a, b, c| Lane::F64.all(|at| {
                let float = |it| f64::from_bits(Lane::F64.get(it, at));
                float(a).mul_add(float(b), float(c)).to_bits()
            })),
            Vector::DotProduct(_) => function!(lane in [I8 I16], |a, b, _| {
                Lane::ALL[lane as usize + 1].all(|at| {
                    let product =
                        |at| lane.extended(a, at, lane != Lane::I8) * lane.extended(b, at, true);
                    let sum = product(2 * at) + product(2 * at + 1);
                    if lane == Lane::I8 { Lane::I16.saturated(sum, true) } else { sum as u64 }
                })
            }),
            Vector::MultiplyFractions => function!(|a, b, _| Lane::I16.all(|at| {
                let (a, b) = (Lane::I16.extended(a, at, true), Lane::I16.extended(b, at, true));
                ((a * b + (1 << 14)) >> 15) as u64
            })),
        })
    }
}

impl Lane {
    #[inline]
    const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    #[inline(always)]
    fn get(self, vector: u128, index: u32) -> u64 {
        (vector >> (index * self.bits())) as u64 & self.mask()
    }

    #[inline(always)]
    fn extended(self, vector: u128, index: u32, signed: bool) -> i64 {
        let (bits, spare) = (self.get(vector, index) as i64, 64 - self.bits());
        if signed { bits << spare >> spare } else { bits }
    }

    #[inline(always)]
    fn saturated(self, value: i64, signed: bool) -> u64 {
        let most = (self.mask() >> u32::from(signed)) as i64;
        value.clamp(if signed { !most } else { 0 }, most) as u64
    }

    /// The vector with these as its first `count` lanes, and then zeros.
    #[inline(always)]
    fn first(self, count: u32, each: impl Fn(u32) -> u64) -> u128 {
        let mut vector = 0;
        for at in 0..count.min(self.count()) {
            vector |= u128::from(each(at) & self.mask()) << (at * self.bits());
        }
        vector
    }

    #[inline(always)]
    fn all(self, each: impl Fn(u32) -> u64) -> u128 {
        self.first(self.count(), each)
    }
}

/// Applies a scalar primitive to one lane of each vector.
#[inline(always)]
fn on_lanes(op: Binary, lane: Lane, a: u128, b: u128, at: u32) -> u64 {
    use Binary::*;
    let signed = matches!(op, Min | Max | Less | LessEqual | ShiftRight | MultiplyHigh);
    let (a, b) = (
        lane.extended(a, at, signed) as u64 & lane.ty().mask(),
        lane.extended(b, at, signed) as u64 & lane.ty().mask(),
    );
    match op {
        MultiplyHigh | MultiplyHighUnsigned => a.wrapping_mul(b) >> lane.bits(),
        _ if op.is_test() => evaluate::binary(op, lane.ty(), a, b).wrapping_neg(),
        _ => evaluate::binary(op, lane.ty(), a, b),
    }
}
