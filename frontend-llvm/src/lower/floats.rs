//! Floating point of every format. What the tree lacks goes to helpers, libgcc and libm, as it
//! does in native code.

use perigord_bitcode::{BinaryOp, Predicate};
use perigord_engine::{Binary, Type, Unary};

use super::Lowered;
use super::emit::{Cell, Cells, Emitter};
use super::integers::Int;
use super::strict::Strictness;
use crate::basics::shape::Scalar::{self, BFloat, Double, Half, Quad, X87};
use crate::processor::{self, X87_UNIT, X87Operation};
use crate::runtime::floats::{self, Format, Range};

/// A scalar of any type.
#[derive(Clone)]
pub(super) struct Number {
    pub scalar: Scalar,
    pub cells: Cells,
}

impl Number {
    pub fn new(scalar: Scalar, cells: &[Cell]) -> Number {
        Number { scalar, cells: cells.into() }
    }

    pub fn constant(scalar: Scalar, bits: u128) -> Number {
        let cell = |index| Cell::constant(scalar.ty(), (bits >> (64 * index)) as u64);
        Number { scalar, cells: (0..scalar.cells()).map(cell).collect() }
    }

    pub fn integer(&self) -> Lowered<Int> {
        match self.scalar {
            Scalar::Int(bits) => Ok(Int::new(bits, &self.cells)),
            _ => Err("a float in place of an integer".into()),
        }
    }

    pub fn float(&self) -> Lowered<&Number> {
        self.integer().map_or(Ok(self), |_| Err("an integer in place of a float".into()))
    }

    fn is_primitive(&self) -> bool {
        self.scalar.ty().is_float()
    }
}

impl From<Int> for Number {
    fn from(int: Int) -> Number {
        Number { scalar: Scalar::Int(int.bits), cells: int.cells }
    }
}

/// The outcomes of a comparison. A predicate's number is the sum of those that it accepts.
const EQUAL: u8 = 1;
const GREATER: u8 = 2;
const LESS: u8 = 4;
const UNORDERED: u8 = 8;

impl Emitter<'_> {
    /// A scalar's bits as two words.
    fn pair(&mut self, number: &Number) -> [Cell; 2] {
        let words = self.bitcast_scalar(&number.cells, number.scalar, Scalar::Int(128));
        [words[0], words[1]]
    }

    /// Calls a helper whose result has no bits past those of `to`.
    fn soft(
        &mut self,
        name: &'static str,
        a: &Number,
        b: &Number,
        to: Scalar,
        body: impl Fn(u128, u128) -> u128 + Send + Sync + 'static,
    ) -> Number {
        let ([a0, a1], [b0, b1]) = (self.pair(a), self.pair(b));
        let words = self.pair_helper(name, [a0, a1, b0, b1], body);
        let cells = words[..to.cells()].iter().map(|&word| self.reinterpret(word, to.ty()));
        Number { scalar: to, cells: cells.collect() }
    }

    fn soft_unary(
        &mut self,
        name: &'static str,
        a: &Number,
        to: Scalar,
        body: impl Fn(u128) -> u128 + Send + Sync + 'static,
    ) -> Number {
        self.soft(name, a, &Number::constant(Quad, 0), to, move |a, _| body(a))
    }

    pub fn bits_of(&mut self, number: &Number) -> Int {
        let bits = number.scalar.bits();
        Int { bits, cells: self.bitcast_scalar(&number.cells, number.scalar, Scalar::Int(bits)) }
    }

    fn with_bits(&mut self, scalar: Scalar, int: &Int) -> Number {
        Number { scalar, cells: self.bitcast_scalar(&int.cells, Scalar::Int(int.bits), scalar) }
    }

    pub fn convert_float(&mut self, a: &Number, to: Scalar) -> Number {
        let mut on_x87 =
            |op: X87Operation| self.soft_unary("x87 conversion", a, to, move |a| op(0, a));
        match (a.scalar, to) {
            (from, to) if from == to => a.clone(),
            (Scalar::Float, Double) => Number::new(to, &[self.unary(Unary::ToF64, a.cells[0])]),
            (Double, Scalar::Float) => Number::new(to, &[self.unary(Unary::ToF32, a.cells[0])]),
            (Scalar::Float, X87) if let Some(unit) = X87_UNIT => on_x87(unit.from_float),
            (Double, X87) if let Some(unit) = X87_UNIT => on_x87(unit.from_double),
            (X87, Scalar::Float) if let Some(unit) = X87_UNIT => on_x87(unit.to_float),
            (X87, Double) if let Some(unit) = X87_UNIT => on_x87(unit.to_double),
            (from, _) => self.soft_unary("convert", a, to, move |bits| {
                floats::convert(bits, Format::of(from), Format::of(to))
            }),
        }
    }

    /// Computes on 16-bit floats as `float`s, which are precise enough to round right again.
    pub fn promoted(
        &mut self,
        operands: &[Number],
        compute: impl FnOnce(&mut Self, &[Number]) -> Lowered<Number>,
    ) -> Lowered<Number> {
        let scalar = operands[0].scalar;
        if !matches!(scalar, Half | BFloat) {
            return compute(self, operands);
        }
        let mut widen = |it: &Number| {
            if it.scalar == scalar { self.convert_float(it, Scalar::Float) } else { it.clone() }
        };
        let operands: Vec<_> = operands.iter().map(&mut widen).collect();
        let result = compute(self, &operands)?;
        Ok(if result.scalar == Scalar::Float {
            self.convert_float(&result, scalar)
        } else {
            result
        })
    }

    pub fn float_arithmetic(&mut self, op: BinaryOp, a: &Number, b: &Number) -> Lowered<Number> {
        self.promoted(&[a.clone(), b.clone()], |e, operands| {
            let (a, b) = (&operands[0], &operands[1]);
            let (primitive, on_x87, on_quad): (_, fn(&processor::X87) -> X87Operation, _) = match op
            {
                BinaryOp::FAdd => (Binary::Add, |it| it.add, "__addtf3"),
                BinaryOp::FSub => (Binary::Subtract, |it| it.subtract, "__subtf3"),
                BinaryOp::FMul => (Binary::Multiply, |it| it.multiply, "__multf3"),
                BinaryOp::FDiv => (Binary::Divide, |it| it.divide, "__divtf3"),
                _ => return e.math("fmod", operands, a.scalar),
            };
            Ok(match a.scalar {
                X87 => e.soft(
                    "x87 arithmetic",
                    a,
                    b,
                    X87,
                    on_x87(X87_UNIT.ok_or("`x86_fp80` on this processor")?),
                ),
                Quad => e.library_call(on_quad, operands, Quad)?,
                scalar => Number::new(scalar, &[e.binary(primitive, a.cells[0], b.cells[0])]),
            })
        })
    }

    /// Calls the function of libm that suits the first operand's type.
    pub fn math(&mut self, name: &str, operands: &[Number], result: Scalar) -> Lowered<Number> {
        let suffix = match operands[0].scalar {
            Scalar::Float => "f",
            X87 => "l",
            Quad => "f128",
            _ => "",
        };
        self.library_call(&format!("{name}{suffix}"), operands, result)
    }

    pub fn negate(&mut self, a: &Number) -> Number {
        self.change_sign(a, Unary::Negate, BinaryOp::Xor)
    }

    pub fn magnitude(&mut self, a: &Number) -> Number {
        self.change_sign(a, Unary::Abs, BinaryOp::And)
    }

    fn change_sign(&mut self, a: &Number, primitive: Unary, on_bits: BinaryOp) -> Number {
        if a.is_primitive() {
            return Number::new(a.scalar, &[self.unary(primitive, a.cells[0])]);
        }
        let bits = self.bits_of(a);
        let changed = self.arithmetic(
            on_bits,
            &bits,
            &Int::signed_limit(bits.bits, on_bits == BinaryOp::And),
        );
        self.with_bits(a.scalar, &changed)
    }

    pub fn copy_sign(&mut self, a: &Number, sign: &Number) -> Number {
        if a.is_primitive() {
            return Number::new(
                a.scalar,
                &[self.binary(Binary::CopySign, a.cells[0], sign.cells[0])],
            );
        }
        let (positive, sign) = (self.magnitude(a), self.bits_of(sign));
        let (negative, is_negative) = (self.negate(&positive), self.is_negative(&sign));
        self.pick(is_negative, &negative, &positive)
    }

    pub fn pick(&mut self, condition: Cell, a: &Number, b: &Number) -> Number {
        Number { scalar: a.scalar, cells: self.select_all(condition, &a.cells, &b.cells) }
    }

    pub fn compare_floats(&mut self, predicate: Predicate, a: &Number, b: &Number) -> Cell {
        let accepted = predicate as u8;
        if !a.is_primitive() || self.is_strict() {
            let (format, signals) =
                (Format::of(a.scalar), self.strictness == Strictness::Signalling);
            let native =
                a.is_primitive().then(|| processor::comparison(a.scalar == Double, signals));
            return self
                .soft("compare", a, b, Scalar::Int(1), move |a, b| {
                    let order = native
                        .map_or_else(|| floats::compare(a, b, format, signals), |it| it(a, b));
                    let outcome = order.map_or(UNORDERED, |order| {
                        [LESS, EQUAL, GREATER][(order as i8 + 1) as usize]
                    });
                    (outcome & accepted != 0).into()
                })
                .cells[0];
        }
        let (a, b) = (a.cells[0], b.cells[0]);
        if predicate == Predicate::FUne {
            return self.binary(Binary::NotEqual, a, b);
        }
        // What accepts unordered operands is the negation of what does not.
        let negated = accepted & UNORDERED != 0;
        let result = match (if negated { !accepted } else { accepted }) & !UNORDERED & 0xf {
            0 => Cell::constant(Type::I32, 0),
            EQUAL => self.binary(Binary::Equal, a, b),
            GREATER => self.binary(Binary::Less, b, a),
            LESS => self.binary(Binary::Less, a, b),
            both if both == GREATER | EQUAL => self.binary(Binary::LessEqual, b, a),
            both if both == LESS | EQUAL => self.binary(Binary::LessEqual, a, b),
            rest => {
                let op = if rest & EQUAL == 0 { Binary::Less } else { Binary::LessEqual };
                let (below, above) = (self.binary(op, a, b), self.binary(op, b, a));
                self.binary(Binary::Or, below, above)
            }
        };
        if negated { self.binary(Binary::Equal, result, 0) } else { result }
    }

    pub fn integer_to_float(&mut self, int: &Int, signed: bool, to: Scalar) -> Number {
        if int.bits <= 64 && to.ty().is_float() && !self.is_strict() {
            let cell = if signed { self.signed_cells(int)[0] } else { int.cells[0] };
            let op = match (to, signed || int.bits < cell.ty().bits()) {
                (Double, true) => Unary::ToF64,
                (Double, false) => Unary::UnsignedToF64,
                (_, true) => Unary::ToF32,
                (_, false) => Unary::UnsignedToF32,
            };
            return Number::new(to, &[self.unary(op, cell)]);
        }
        if let Some(unit) = X87_UNIT.filter(|_| to == X87 && int.bits < 64 + u32::from(signed)) {
            let word = self.resize(int, 64, signed).into();
            return self
                .soft_unary("x87 conversion", &word, to, |word| (unit.from_integer)(0, word));
        }
        let extended = self.resize(int, (int.bits + 1).next_multiple_of(64), signed);
        let words = self.wide_helper(&extended.cells, 2, move |words, result| {
            let bits = floats::from_integer(words, Format::of(to));
            result.copy_from_slice(&[bits as u64, (bits >> 64) as u64]);
            Some(())
        });
        Number { scalar: to, cells: self.bitcast_scalar(&words, Scalar::Int(128), to) }
    }

    /// A float that does not fit gives any value.
    pub fn float_to_integer(&mut self, a: &Number, bits: u32, signed: bool) -> Int {
        let fits = |width| bits < width + u32::from(signed);
        let cell = match a.scalar {
            _ if self.is_strict() => return self.float_to_integer_softly(a, bits, signed),
            Scalar::Float | Double if processor::SATURATES_CONVERSIONS && !signed && bits <= 64 => {
                let whole = self.unary(Unary::ToU64, a.cells[0]);
                self.binary(
                    Binary::MinUnsigned,
                    whole,
                    if bits <= 32 { u32::MAX.into() } else { u64::MAX },
                )
            }
            Scalar::Float | Double if fits(32) => self.unary(Unary::ToI32, a.cells[0]),
            Scalar::Float | Double if fits(64) => self.unary(Unary::ToI64, a.cells[0]),
            Scalar::Float | Double if bits == 64 => {
                // C leaves a negative number undefined, but programs count on its wrapping.
                let negative = self.binary(Binary::Less, a.cells[0], 0);
                let (wrapped, plain) =
                    (self.unary(Unary::ToI64, a.cells[0]), self.unary(Unary::ToU64, a.cells[0]));
                self.select(negative, wrapped, plain)
            }
            X87 if fits(64)
                && let Some(unit) = X87_UNIT =>
            {
                self.soft_unary("x87 conversion", a, Scalar::Int(64), |a| (unit.to_integer)(0, a))
                    .cells[0]
            }
            _ => return self.float_to_integer_softly(a, bits, signed),
        };
        self.resize(&Int::new(cell.ty().bits(), &[cell]), bits, false)
    }

    fn float_to_integer_softly(&mut self, a: &Number, bits: u32, signed: bool) -> Int {
        // Native code converts with the narrowest signed instruction that is wide enough.
        let widths = if a.scalar == X87 { &[16, 32, 64][..] } else { &[32, 64] };
        let range = match widths.iter().find(|&&width| bits < width + u32::from(signed)) {
            _ if !signed && processor::SATURATES_CONVERSIONS => Range::unsigned(bits.max(32)),
            _ if !signed && (bits > 64 || (a.scalar == Quad && bits >= 32)) => {
                Range::unsigned(bits)
            }
            Some(&width) => Range::signed(width),
            None => Range { above: bits - u32::from(signed), ..Range::signed(bits) },
        };
        let (operand, count, from) = (self.pair(a), bits.div_ceil(64), Format::of(a.scalar));
        let words = self.wide_helper(&operand, count as usize, move |operand, words| {
            let bits = u128::from(operand[1]) << 64 | u128::from(operand[0]);
            floats::to_integer(bits, from, range, words);
            Some(())
        });
        self.resize(&Int::new(64 * count, &words), bits, false)
    }

    pub fn float_to_integer_saturating(&mut self, a: &Number, bits: u32, signed: bool) -> Int {
        match (a.is_primitive(), bits, signed) {
            (true, 32 | 64, true) => return self.float_to_integer(a, bits, true),
            (true, 64, false) => return Int::new(64, &[self.unary(Unary::ToU64, a.cells[0])]),
            _ => {}
        }
        let format = Format::of(a.scalar);
        let bound = |negative| {
            Number::constant(a.scalar, format.power_of_two(negative, bits - u32::from(signed)))
        };
        let (zero, mut result) = (Int::constant(bits, 0), self.float_to_integer(a, bits, signed));
        let (floor, least, greatest) = match signed {
            true => (bound(true), Int::signed_limit(bits, false), Int::signed_limit(bits, true)),
            false => (Number::constant(a.scalar, 0), zero.clone(), Int::constant(bits, -1)),
        };
        for (predicate, edge, value) in [
            (Predicate::FOle, &floor, least),
            (Predicate::FOge, &bound(false), greatest),
            (Predicate::FUno, a, zero),
        ] {
            let applies = self.compare_floats(predicate, a, edge);
            result = self.choose(applies, &value, &result);
        }
        result
    }
}
