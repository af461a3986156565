//! NEON's common intrinsics. Most of `arm_neon.h` is ordinary instructions on vectors.

use perigord_bitcode::{BinaryOp, TypeId, ValueId};
use perigord_engine::Binary;
use perigord_engine::raw::{Lane, Vector};

use crate::basics::shape::Leaf;
use crate::lower::emit::{Cells, Emitter};
use crate::lower::floats::Number;
use crate::lower::integers::Int;
use crate::lower::packed::{Form, Packed};
use crate::lower::values::Held;
use crate::lower::{Lowered, Lowering};

/// The intrinsic of LLVM's own that means the same.
fn generic(name: &str) -> Option<&str> {
    Some(match name {
        "smin" | "smax" | "umin" | "umax" | "abs" => name,
        "sqadd" => "sadd.sat",
        "uqadd" => "uadd.sat",
        "sqsub" => "ssub.sat",
        "uqsub" => "usub.sat",
        "fmin" => "minimum",
        "fmax" => "maximum",
        "fcvtzs" => "fptosi.sat",
        "fcvtzu" => "fptoui.sat",
        "frintn" => "roundeven",
        _ => return None,
    })
}

impl Lowering<'_, '_> {
    /// As the tree's primitives on vectors. `result` is the form of the result, if that is a vector.
    pub fn neon_on_vectors(
        &mut self,
        name: &str,
        arguments: &[ValueId],
        result: Option<Form>,
    ) -> Option<Held> {
        if let Some(name) = generic(name) {
            return self.intrinsic_on_vectors(name, arguments);
        }
        let (&[a, b], form) = (arguments, result?) else { return None };
        let (a, b) = (&self.packed(a)?, &self.packed(b)?);
        let (e, is_signed, lane) = (&mut self.e, name.starts_with('s'), form.lane);
        Some(Held::Vector(match name {
            _ if form.is_mask || lane.ty().is_float() => return None,
            "urhadd" if Vector::Average(lane).exists() => {
                e.partwise(Vector::Average(lane), &[a, b], &[])
            }
            "sabd" | "uabd" => {
                let ops = if is_signed {
                    [Binary::Max, Binary::Min]
                } else {
                    [Binary::MaxUnsigned, Binary::MinUnsigned]
                };
                let [most, least] = ops.map(|op| e.on_lanes(op, a, b));
                e.on_lanes(Binary::Subtract, &most, &least)
            }
            "smull" | "umull" => {
                let [a, b] = [a, b].map(|it| e.resize_lanes(it, lane.bits(), is_signed));
                e.on_lanes(Binary::Multiply, &a, &b)
            }
            "tbl1" => {
                // An index past the table comes out negative, and the others keep their low bits.
                let (raise, most) = (
                    Vector::Saturating(Binary::Add, Lane::I8, false),
                    Packed::constant(b.form, 0x70),
                );
                let indices = e.partwise(raise, &[b, &most], &[]);
                Packed { form, ..e.partwise(Vector::LookUp, &[a, &indices], &[]) }
            }
            _ => return None,
        }))
    }

    /// Lane by lane.
    pub(super) fn neon_intrinsic(
        &mut self,
        name: &str,
        arguments: &[ValueId],
        ty: TypeId,
    ) -> Lowered<Option<Cells>> {
        if let Some(name) = generic(name) {
            return self.known_intrinsic(name, arguments, ty);
        }
        if let Some(rest) = name.strip_prefix("ld").or(name.strip_prefix("st")) {
            return match rest {
                "2" | "3" | "4" => self.structures(true, arguments, ty).map(Some),
                "1x2" | "1x3" | "1x4" => self.structures(false, arguments, ty).map(Some),
                _ => Ok(None),
            };
        }
        let mut operands = Vec::new();
        for &argument in arguments {
            let lanes = self.lanes(argument)?.iter().map(Number::integer).collect();
            let Ok(lanes) = lanes else { return Ok(None) };
            operands.push(lanes);
        }
        let Ok(result) = self.leaf(ty) else { return Ok(None) };
        let lanes = self.e.on_integer_lanes(name, &operands, result.scalar.bits());
        Ok(lanes.map(|lanes| lanes.into_iter().flat_map(|lane| lane.cells).collect()))
    }

    /// Loads several vectors, or stores them. They lie one after another, or with their lanes interleaved.
    fn structures(
        &mut self,
        is_interleaved: bool,
        arguments: &[ValueId],
        ty: TypeId,
    ) -> Lowered<Cells> {
        let (&pointer, stored) = arguments.split_last().ok_or("a load with no address")?;
        let vectors = match stored {
            [] => self.leaves(ty)?.into_vec(),
            _ => {
                stored.iter().map(|&it| self.leaf(self.body.type_of(it))).collect::<Lowered<_>>()?
            }
        };
        let count = vectors.len() as u64;
        let lanes = (0..).zip(&vectors).flat_map(|(index, vector)| {
            (0..u64::from(vector.lanes)).map(move |lane| {
                let at = if is_interleaved {
                    lane * count + index
                } else {
                    index * u64::from(vector.lanes) + lane
                };
                Leaf { offset: at * vector.scalar.bytes(), ..Leaf::scalar(vector.scalar) }
            })
        });
        let (lanes, place) = (Vec::from_iter(lanes), self.place(pointer, false)?);
        if stored.is_empty() {
            return Ok(self.read(place, &lanes));
        }
        let cells = stored.iter().map(|&it| self.value(it)).collect::<Lowered<Vec<_>>>()?;
        self.write(place, &lanes, &Vec::from_iter(cells.into_iter().flatten()));
        Ok(Cells::new())
    }
}

impl Emitter<'_> {
    /// The sums and extremes of neighbours and of all lanes, and narrowing. The result's lanes have these bits.
    fn on_integer_lanes(
        &mut self,
        name: &str,
        operands: &[Vec<Int>],
        bits: u32,
    ) -> Option<Vec<Int>> {
        let (is_signed, lanes) = (name.starts_with('s'), operands.concat());
        let combine = |e: &mut Self, a: &Int, b: &Int| match name {
            _ if name.contains("add") => e.arithmetic(BinaryOp::Add, a, b),
            _ => e.extremum(is_signed, name.contains("max"), a, b),
        };
        let resized =
            |e: &mut Self| Vec::from_iter(lanes.iter().map(|it| e.resize(it, bits, is_signed)));
        let pairs = |e: &mut Self, lanes: &[Int]| {
            lanes.as_chunks().0.iter().map(|[a, b]| combine(e, a, b)).collect()
        };
        let total = |e: &mut Self, lanes: Vec<Int>| {
            let total = lanes.into_iter().reduce(|a, b| combine(e, &a, &b))?;
            Some(vec![e.resize(&total, bits, is_signed)])
        };
        match name {
            "addp" | "smaxp" | "sminp" | "umaxp" | "uminp" | "saddlp" | "uaddlp" => {
                let lanes = resized(self);
                Some(pairs(self, &lanes))
            }
            "saddv" | "uaddv" | "smaxv" | "sminv" | "umaxv" | "uminv" => total(self, lanes.clone()),
            "saddlv" | "uaddlv" => {
                let lanes = resized(self);
                total(self, lanes)
            }
            "sqxtn" | "sqxtun" | "uqxtn" => {
                let range = if name == "sqxtn" {
                    [-1 << (bits - 1), (1 << (bits - 1)) - 1]
                } else {
                    [0, (1 << bits) - 1]
                };
                let narrow = |lane: &Int| {
                    let [least, most] = range.map(|it| Int::constant(lane.bits, it));
                    let raised = self.extremum(is_signed, true, lane, &least);
                    let bounded = self.extremum(is_signed, false, &raised, &most);
                    self.resize(&bounded, bits, false)
                };
                Some(lanes.iter().map(narrow).collect())
            }
            _ => None,
        }
    }
}
