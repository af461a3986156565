//! LLVM's own intrinsics on packed vectors.

use perigord_bitcode::ValueId;
use perigord_engine::raw::{Lane, Vector};
use perigord_engine::{Binary, Type, Unary};

use crate::lower::Lowering;
use crate::lower::bits::low_bits;
use crate::lower::emit::{Cell, Emitter};
use crate::lower::packed::{Form, Packed};
use crate::lower::values::Held;

/// The primitive for an intrinsic on two integers, or for a reduction.
fn integer_primitive(name: &str) -> Option<Binary> {
    Some(match name {
        "smin" => Binary::Min,
        "smax" => Binary::Max,
        "umin" => Binary::MinUnsigned,
        "umax" => Binary::MaxUnsigned,
        "add" => Binary::Add,
        "mul" => Binary::Multiply,
        "and" => Binary::And,
        "or" => Binary::Or,
        "xor" => Binary::Xor,
        _ => return None,
    })
}

impl Lowering<'_, '_> {
    pub fn intrinsic_on_vectors(&mut self, name: &str, arguments: &[ValueId]) -> Option<Held> {
        let a = &self.packed(*arguments.first()?)?;
        if let Some(name) = name.strip_prefix("vector.reduce.") {
            return Some(Held::Cells([self.e.reduce_lanes(name, a)?][..].into()));
        }
        let (lane, is_float) = (a.form.lane, a.form.lane.ty().is_float());
        let mut operand =
            |at: usize| self.packed(*arguments.get(at)?).filter(|it| it.form == a.form);
        let (b, c) = (operand(1), operand(2));
        let unary = |op| Some(Vector::Unary(op, lane)).filter(|it| it.exists());
        let e = &mut self.e;
        Some(Held::Vector(match (name, &b, &c) {
            _ if a.form.is_mask => return None,
            ("abs" | "fabs", ..) => e.partwise(unary(Unary::Abs)?, &[a], &[]),
            ("sqrt", ..) => e.partwise(unary(Unary::Sqrt)?, &[a], &[]),
            ("floor", ..) => e.partwise(unary(Unary::Floor)?, &[a], &[]),
            ("ceil", ..) => e.partwise(unary(Unary::Ceil)?, &[a], &[]),
            ("trunc", ..) => e.partwise(unary(Unary::Trunc)?, &[a], &[]),
            ("roundeven", ..) => e.partwise(unary(Unary::Nearest)?, &[a], &[]),
            ("fma", Some(b), Some(c)) if is_float && crate::processor::has_multiply_add() => {
                e.partwise(Vector::MultiplyAdd(lane), &[a, b, c], &[])
            }
            ("fmuladd", Some(b), Some(c)) if is_float => {
                let product = e.on_lanes(Binary::Multiply, a, b);
                e.on_lanes(Binary::Add, &product, c)
            }
            ("copysign", Some(b), _) if is_float => {
                let size = Packed::constant(a.form, low_bits(lane.bits() - 1));
                e.partwise(Vector::SelectBits(lane), &[&size, a, b], &[])
            }
            ("minnum" | "maxnum", Some(b), _) if is_float => {
                let (less, more) = if name == "minnum" { (b, a) } else { (a, b) };
                let (wins, is_nan) =
                    (e.test_lanes(Binary::Less, less, more), e.test_lanes(Binary::NotEqual, a, a));
                let chosen = e.select_lanes(&wins, b, a);
                e.select_lanes(&is_nan, b, &chosen)
            }
            _ if is_float => return None,
            ("smin" | "smax" | "umin" | "umax", Some(b), _) => {
                e.on_lanes(integer_primitive(name)?, a, b)
            }
            ("sadd.sat" | "uadd.sat" | "ssub.sat" | "usub.sat", Some(b), _) => {
                e.saturate_lanes(name, a, b)?
            }
            ("ctpop", ..) => e.count_ones(a),
            ("bswap", ..) => {
                e.shuffle_bytes(a.form, &a.parts, |at| Some(at ^ (lane.bits() / 8 - 1)))
            }
            ("fshl" | "fshr", Some(b), Some(_)) => {
                let count = (self.splat(arguments[2])?.known()? % u64::from(lane.bits())) as u32;
                let up = if name == "fshl" { count } else { lane.bits() - count };
                self.e.funnel_lanes(a, Some(b).filter(|_| arguments[0] != arguments[1]), up)
            }
            _ => return None,
        }))
    }
}

impl Emitter<'_> {
    fn reduce_lanes(&mut self, name: &str, vector: &Packed) -> Option<Cell> {
        let (op, Form { lane, count, is_mask }) = (integer_primitive(name)?, vector.form);
        if is_mask {
            (count <= 64).then_some(())?;
            let pieces = self.bits_of_vector(vector);
            let bits =
                self.gather(&pieces, 0, count, if count > 32 { Type::I64 } else { Type::I32 });
            return match op {
                Binary::Or => Some(self.binary(Binary::NotEqual, bits, 0)),
                Binary::And => Some(self.binary(Binary::Equal, bits, low_bits(count))),
                _ => None,
            };
        }
        (lane.ty().is_integer() && Vector::Binary(op, lane).exists() && count.is_power_of_two())
            .then_some(())?;
        let mut rest = vector.clone();
        for count in (0..count.ilog2()).rev().map(|log| 1 << log) {
            let form = Form { count, ..vector.form };
            let [low, high] = [0, count]
                .map(|start| self.shuffle_lanes(form, &rest.parts, |at| Some(start + at)));
            rest = self.on_lanes(op, &low, &high);
        }
        Some(self.lane(&rest, 0))
    }

    fn saturate_lanes(&mut self, name: &str, a: &Packed, b: &Packed) -> Option<Packed> {
        let op = if name.contains("add") { Binary::Add } else { Binary::Subtract };
        let direct = Vector::Saturating(op, a.form.lane, name.starts_with('s'));
        let bounded = match name {
            _ if direct.exists() => return Some(self.partwise(direct, &[a, b], &[])),
            "usub.sat" => self.on_lanes(Binary::MaxUnsigned, a, b),
            "uadd.sat" => {
                let room = self.with_constant(Binary::Xor, b, u64::MAX);
                self.on_lanes(Binary::MinUnsigned, a, &room)
            }
            _ => return None,
        };
        Some(self.on_lanes(op, &bounded, b))
    }

    fn count_ones(&mut self, a: &Packed) -> Packed {
        let mut counts = self.partwise(Vector::Unary(Unary::CountOnes, Lane::I8), &[a], &[]);
        if a.form.lane == Lane::I64 {
            return self.partwise(
                Vector::SumOfDistances,
                &[&counts, &Packed::constant(a.form, 0)],
                &[],
            );
        }
        for lane in [Lane::I8, Lane::I16].into_iter().filter(|it| it.bits() < a.form.lane.bits()) {
            let ones = Packed::constant(a.seen_as(lane).form, 1);
            counts = self.partwise(Vector::DotProduct(lane), &[&counts, &ones], &[]);
        }
        Packed { form: a.form, ..counts }
    }

    /// Shifts `high` up, and fills it from the top of `low`, or of itself.
    fn funnel_lanes(&mut self, high: &Packed, low: Option<&Packed>, up: u32) -> Packed {
        let (bits, size) = (high.form.lane.bits(), high.form.lane.bits() / 8);
        match low {
            None if up.is_multiple_of(8) => self.shuffle_bytes(high.form, &high.parts, |at| {
                Some(at - at % size + (at + size - up / 8) % size)
            }),
            _ if up == 0 => high.clone(),
            Some(low) if up == bits => low.clone(),
            _ => {
                let entering =
                    self.shift_lanes(Binary::ShiftRightUnsigned, low.unwrap_or(high), bits - up);
                let kept = self.shift_lanes(Binary::ShiftLeft, high, up);
                self.on_lanes(Binary::Or, &kept, &entering)
            }
        }
    }
}
