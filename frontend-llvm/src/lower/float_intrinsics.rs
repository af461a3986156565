//! The intrinsics that work on floats lane by lane.

use perigord_bitcode::{BinaryOp, Predicate};
use perigord_engine::raw::{Lane, Vector};
use perigord_engine::{Binary, Type, Unary};

use super::Lowered;
use super::emit::{Cell, Emitter};
use super::floats::Number;
use super::integers::Int;
use crate::basics::shape::Scalar;
use crate::runtime::floats::Format;

/// Those that are libm's functions of the same name, by the number of their operands.
const IN_LIBM: [&str; 3] = [
    "sqrt sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10 \
     floor ceil trunc rint nearbyint round roundeven",
    "pow atan2 ldexp",
    "fma",
];

impl Emitter<'_> {
    /// `None` if there is no such intrinsic.
    pub fn float_intrinsic(
        &mut self,
        name: &str,
        result: Scalar,
        operands: &[Number],
    ) -> Lowered<Option<Number>> {
        let a = &operands[0];
        let alike = operands.iter().all(|operand| operand.scalar == a.scalar);
        let primitive = match name {
            _ if !a.scalar.ty().is_float() => None,
            "sqrt" => Some(Unary::Sqrt),
            // The primitives below may raise the inexact flag.
            _ if self.is_strict() => None,
            "floor" => Some(Unary::Floor),
            "ceil" => Some(Unary::Ceil),
            "trunc" => Some(Unary::Trunc),
            "roundeven" => Some(Unary::Nearest),
            _ => None,
        };
        if let Some(op) = primitive {
            return Ok(Some(Number::new(a.scalar, &[self.unary(op, a.cells[0])])));
        }
        Ok(Some(match (name, operands) {
            ("fabs", _) => self.magnitude(a),
            ("canonicalize" | "arithmetic.fence", _) => a.clone(),
            ("copysign", [_, sign]) if alike => self.copy_sign(a, sign),
            ("fmuladd", [_, b, c]) if alike => {
                let product = self.float_arithmetic(BinaryOp::FMul, a, b)?;
                self.float_arithmetic(BinaryOp::FAdd, &product, c)?
            }
            ("fma", [_, _, _])
                if alike
                    && a.scalar.ty().is_float()
                    && !self.is_strict()
                    && crate::processor::has_multiply_add() =>
            {
                let lane = Lane::of(a.scalar.ty());
                let parts = Vec::from_iter(
                    operands.iter().map(|it| self.on_parts(Vector::Build(lane, 1), &[], &it.cells)),
                );
                let result = self.on_parts(Vector::MultiplyAdd(lane), &parts, &[]);
                Number::new(a.scalar, &[self.read_part(Vector::Extract(lane, 0), result)])
            }
            ("minnum" | "maxnum", [_, _]) if alike && self.is_strict() => {
                let name = if name == "minnum" { "fmin" } else { "fmax" };
                self.promoted(operands, |e, operands| e.math(name, operands, operands[0].scalar))?
            }
            ("minnum" | "maxnum" | "minimum" | "maximum" | "minimumnum" | "maximumnum", [_, b])
                if alike =>
            {
                self.float_extremum(name, a, b)
            }
            ("fptosi.sat" | "fptoui.sat", _) => {
                self.float_to_integer_saturating(a, result.bits(), name == "fptosi.sat").into()
            }
            ("is.fpclass", [_, classes]) => {
                let classes =
                    classes.cells[0].known().ok_or("a test for classes that are not constant")?;
                Int::truth(self.is_in_class(a, classes)).into()
            }
            ("lround" | "llround" | "lrint" | "llrint", _) => {
                let long =
                    self.promoted(operands, |e, operands| e.math(name, operands, Scalar::Int(64)))?;
                self.resize(&Int::new(64, &long.cells), result.bits(), true).into()
            }
            ("powi", [_, _]) => self.promoted(operands, |e, operands| {
                let name = match operands[0].scalar {
                    Scalar::Float => "__powisf2",
                    Scalar::Double => "__powidf2",
                    Scalar::X87 => "__powixf2",
                    _ => "__powitf2",
                };
                e.library_call(name, operands, operands[0].scalar)
            })?,
            _ if IN_LIBM
                .get(operands.len() - 1)
                .is_some_and(|all| all.split(' ').any(|it| it == name)) =>
            {
                self.promoted(operands, |e, operands| e.math(name, operands, operands[0].scalar))?
            }
            _ => return Ok(None),
        }))
    }

    /// The intrinsics with two results. `None` if there is no such intrinsic.
    pub fn split_float(&mut self, name: &str, a: &Number) -> Lowered<Option<[Number; 2]>> {
        let apply = |e: &mut Self, name, a: &Number| {
            e.float_intrinsic(name, a.scalar, std::slice::from_ref(a))
                .map(|it| it.expect("it is known"))
        };
        Ok(Some(match name {
            "sincos" => [apply(self, "sin", a)?, apply(self, "cos", a)?],
            "modf" => {
                let (whole, size) = (apply(self, "trunc", a)?, self.magnitude(a));
                let infinity = Number::constant(a.scalar, Format::of(a.scalar).landmarks().0);
                let is_infinite = self.compare_floats(Predicate::FOeq, &size, &infinity);
                let fraction = self.float_arithmetic(BinaryOp::FSub, a, &whole)?;
                let fraction = self.pick(is_infinite, &Number::constant(a.scalar, 0), &fraction);
                [self.copy_sign(&fraction, a), whole]
            }
            "frexp" => {
                let (saved, place) = self.push_temporary(4, 4);
                let operands = [a.clone(), Number::new(Scalar::POINTER, &[place])];
                let fraction = self.promoted(&operands, |e, it| e.math(name, it, it[0].scalar))?;
                let exponent = self.load_scalar(place.into(), Scalar::Int(32), false);
                self.set_side_stack(saved);
                [fraction, Number::new(Scalar::Int(32), &exponent)]
            }
            _ => return Ok(None),
        }))
    }

    pub fn float_extremum(&mut self, name: &str, a: &Number, b: &Number) -> Number {
        let (least, nan_wins) = (name.starts_with("min"), name.ends_with("mum"));
        if nan_wins && a.scalar.ty().is_float() {
            let op = if least { Binary::Min } else { Binary::Max };
            return Number::new(a.scalar, &[self.binary(op, a.cells[0], b.cells[0])]);
        }
        let mut takes_b =
            self.compare_floats(if least { Predicate::FOlt } else { Predicate::FOgt }, b, a);
        if name.contains("imum") {
            // Of two zeros, the negative one is the lesser.
            let bits = self.bits_of(if least { b } else { a });
            let (equal, negative) =
                (self.compare_floats(Predicate::FOeq, a, b), self.is_negative(&bits));
            takes_b = self.select(equal, negative, takes_b);
        }
        let decisive = if nan_wins { b } else { a };
        let is_nan = self.compare_floats(Predicate::FUne, decisive, decisive);
        let takes_b = self.binary(Binary::Or, takes_b, is_nan);
        self.pick(takes_b, b, a)
    }

    /// Each class is a range of magnitudes, taken as integers.
    fn is_in_class(&mut self, a: &Number, classes: u64) -> Cell {
        let format = Format::of(a.scalar);
        let (infinity, normal) = format.landmarks();
        let (quiet, end) = (format.quiet_nan(), 1 << (a.scalar.bits() - 1));
        let ranges = [(0, 1), (1, normal), (normal, infinity), (infinity, infinity + 1)];
        let negative = ranges.map(|(from, to)| (from + end, (to + end)));
        let nans = [(infinity + 1, quiet), (quiet, end)];
        let bits = self.bits_of(a);
        let mut result = Cell::constant(Type::I32, 0);
        let signed = (2..).zip(negative.into_iter().rev().chain(ranges));
        let unsigned = (0..).zip(nans).flat_map(|(bit, (from, to))| {
            [(bit, (from, to)), (bit, (from + end, to.wrapping_add(end)))]
        });
        for (_, (from, to)) in signed.chain(unsigned).filter(|(bit, _)| classes >> bit & 1 != 0) {
            let constant = |value: u128| Int::constant(bits.bits, value as i128);
            let distance = self.arithmetic(BinaryOp::Sub, &bits, &constant(from));
            let inside = self.compare(Predicate::Ult, &distance, &constant(to.wrapping_sub(from)));
            result = self.binary(Binary::Or, result, inside);
        }
        if a.scalar != Scalar::X87 {
            return result;
        }
        // The x87 stores the leading one. Where that contradicts the exponent, it sees a NaN.
        let exponent = self.mask(a.cells[1], 15);
        let (is_small, has_one) =
            (self.binary(Binary::Equal, exponent, 0), self.binary(Binary::Less, a.cells[0], 0));
        let is_malformed = self.binary(Binary::Equal, is_small, has_one);
        self.select(is_malformed, Cell::constant(Type::I32, (classes & 3 == 3).into()), result)
    }
}
