//! The intrinsics of SSE and AVX that the tree's primitives express. Those on 256 bits work on each
//! half alone.

use perigord_bitcode::ValueId;
use perigord_engine::raw::{Lane, Vector};
use perigord_engine::{Binary, Type, Unary};

use crate::lower::Lowering;
use crate::lower::emit::{Cell, Emitter};
use crate::lower::packed::{Form, Packed};
use crate::lower::values::Held;

const FAMILIES: [&str; 7] = ["sse", "sse2", "sse3", "ssse3", "sse41", "avx", "avx2"];

fn primitive(name: &str) -> Option<Vector> {
    Some(match name {
        "packssdw" => Vector::Narrow(Lane::I32, true),
        "packusdw" => Vector::Narrow(Lane::I32, false),
        "packsswb" => Vector::Narrow(Lane::I16, true),
        "packuswb" => Vector::Narrow(Lane::I16, false),
        "pavg.b" => Vector::Average(Lane::I8),
        "pavg.w" => Vector::Average(Lane::I16),
        "pmadd.wd" => Vector::DotProduct(Lane::I16),
        "pmadd.ub.sw" => Vector::DotProduct(Lane::I8),
        "pmulh.w" => Vector::Binary(Binary::MultiplyHigh, Lane::I16),
        "pmulhu.w" => Vector::Binary(Binary::MultiplyHighUnsigned, Lane::I16),
        "pmul.hr.sw" => Vector::MultiplyFractions,
        "psad.bw" => Vector::SumOfDistances,
        "pshuf.b" => Vector::LookUp,
        "cvttps2dq" | "cvtt.ps2dq" => Vector::Truncate(Lane::F32),
        "cvtps2dq" | "cvt.ps2dq" => Vector::Round,
        _ => return None,
    })
}

fn shift_named(name: &str) -> Option<Binary> {
    match name.get(..4)? {
        "psll" => Some(Binary::ShiftLeft),
        "psrl" => Some(Binary::ShiftRightUnsigned),
        "psra" => Some(Binary::ShiftRight),
        _ => None,
    }
}

impl Lowering<'_, '_> {
    /// `result` is the form of the result, if that is a vector.
    pub fn x86_on_vectors(
        &mut self,
        name: &str,
        arguments: &[ValueId],
        result: Option<Form>,
    ) -> Option<Held> {
        let (_, name) = name.split_once('.').filter(|it| FAMILIES.contains(&it.0))?;
        let name = name.trim_end_matches(".128").trim_end_matches(".256");
        let a = &self.packed(*arguments.first()?).filter(|it| !it.form.is_mask)?;
        let (lane, is_float) = (a.form.lane, a.form.lane.ty().is_float());
        let mut operand =
            |at: usize| self.packed(*arguments.get(at)?).filter(|it| it.form == a.form);
        let (b, c) = (operand(1), operand(2));
        let Some(form) = result.filter(|it| it.bits() == a.form.bits()) else {
            return Some(Held::Cells([self.e.x86_test(name, a, b.as_ref())?][..].into()));
        };
        let integers = a.form.with_width(lane.bits());
        let packed = match (name, &b, &c) {
            _ if let Some(op) = primitive(name) => {
                self.e.partwise(op, &[a, b.as_ref().unwrap_or(a)][..op.vectors()], &[])
            }
            _ if let Some(op) = shift_named(name).filter(|_| !is_float) => {
                match name.as_bytes().get(4)? {
                    b'v' => self.e.shift_each(op, a, &b?)?,
                    b'i' => {
                        let count = self.word(*arguments.get(1)?).ok()?;
                        self.e.x86_shift(op, a, count)
                    }
                    _ => {
                        let count = self.packed(*arguments.get(1)?)?.parts[0][0];
                        self.e.x86_shift(op, a, count)
                    }
                }
            }
            ("min.ps" | "min.pd" | "max.ps" | "max.pd", Some(b), _) => {
                let (less, more) = if name.starts_with("min") { (a, b) } else { (b, a) };
                let wins = self.e.test_lanes(Binary::Less, less, more);
                self.e.select_lanes(&wins, a, b)
            }
            (
                "pblendvb" | "blendvps" | "blendvpd" | "blendv.ps" | "blendv.pd",
                Some(b),
                Some(signs),
            ) => {
                let is_negative = self.e.test_lanes(
                    Binary::Less,
                    &signs.seen_as(integers.lane),
                    &Packed::constant(integers, 0),
                );
                self.e.select_lanes(&is_negative, b, a)
            }
            (
                "hadd.ps" | "hadd.pd" | "phadd.w" | "phadd.d" | "hsub.ps" | "hsub.pd" | "phsub.w"
                | "phsub.d",
                Some(b),
                _,
            ) => {
                let sources =
                    Vec::from_iter(a.parts.iter().zip(&b.parts).flat_map(|(&a, &b)| [a, b]));
                let [even, odd] = [0, 1]
                    .map(|start| self.e.shuffle_lanes(a.form, &sources, |at| Some(2 * at + start)));
                self.e.on_lanes(
                    if name.contains("add") { Binary::Add } else { Binary::Subtract },
                    &even,
                    &odd,
                )
            }
            ("round.ps" | "round.pd", ..) if is_float => {
                // The other modes use the processor's present one.
                let mode = self.word(*arguments.get(1)?).ok()?.known()? as usize % 8;
                let op = *[Unary::Nearest, Unary::Floor, Unary::Ceil, Unary::Trunc].get(mode)?;
                self.e.partwise(Vector::Unary(op, lane), &[a], &[])
            }
            _ => return None,
        };
        Some(Held::Vector(Packed { form, ..packed }))
    }
}

impl Emitter<'_> {
    /// Those whose result is an `I32`.
    fn x86_test(&mut self, name: &str, a: &Packed, b: Option<&Packed>) -> Option<Cell> {
        let mut a = a.seen_as(Lane::integer(a.form.lane.bits())?);
        match name {
            "pmovmskb" | "movmsk.ps" | "movmsk.pd" if a.form.count <= 32 => {
                let (lane, mut bits) = (a.form.lane, Cell::constant(Type::I32, 0));
                for (start, &part) in (0..).step_by(lane.count() as usize).zip(&a.parts) {
                    let signs = self.read_part(Vector::SignBits(lane), part);
                    let placed = self.binary(Binary::ShiftLeft, signs, start);
                    bits = self.binary(Binary::Or, bits, placed);
                }
                return Some(bits);
            }
            "ptestc" => a = self.with_constant(Binary::Xor, &a, u64::MAX),
            "ptestz" => {}
            _ => return None,
        }
        let both = self.on_lanes(Binary::And, &a, b?).parts.into_iter();
        let either =
            both.reduce(|x, y| self.on_parts(Vector::Binary(Binary::Or, Lane::I64), &[x, y], &[]))?;
        let is_set = self.read_part(Vector::AnySet, either);
        Some(self.binary(Binary::Equal, is_set, 0))
    }

    /// A long shift empties the lanes.
    fn x86_shift(&mut self, op: Binary, a: &Packed, count: Cell) -> Packed {
        let last = u64::from(a.form.lane.bits() - 1);
        let bounded = self.binary(Binary::MinUnsigned, count, last);
        let bounded = self.reinterpret(bounded, Type::I32);
        let shifted = self.partwise(Vector::Shift(op, a.form.lane), &[a], &[bounded]);
        let is_short = self.binary(Binary::LessEqualUnsigned, count, last);
        if op == Binary::ShiftRight || is_short.known() == Some(1) {
            return shifted;
        }
        let kept = self.pack_lanes(Form { is_mask: true, ..a.form }, &[is_short]);
        self.on_lanes(Binary::And, &shifted, &kept)
    }
}
