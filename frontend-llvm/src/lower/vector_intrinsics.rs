//! The intrinsics that work across a vector's lanes.

use perigord_bitcode::{BinaryOp, Predicate, TypeId, ValueId};
use perigord_engine::Binary;

use super::compute::MISTYPED;
use super::emit::{Cell, Cells, Emitter};
use super::floats::Number;
use super::integers::Int;
use super::{Lowered, Lowering};
use crate::basics::operands::constant_integer;

fn flatten<'a>(lanes: impl IntoIterator<Item = &'a Number>) -> Cells {
    lanes.into_iter().flat_map(|lane| lane.cells.iter().copied()).collect()
}

impl Lowering<'_, '_> {
    pub fn vector_intrinsic(
        &mut self,
        name: &str,
        arguments: &[ValueId],
        ty: TypeId,
    ) -> Lowered<Option<Cells>> {
        let name = name.trim_start_matches("experimental.");
        let all =
            arguments.iter().map(|&argument| self.lanes(argument)).collect::<Lowered<Vec<_>>>()?;
        if let Some(op) = name.strip_prefix("vector.reduce.") {
            // A start value comes first, and the order of the sum is kept.
            let mut lanes = all.into_iter().flatten();
            let first = lanes.next().ok_or(MISTYPED)?;
            return Ok(Some(
                lanes.try_fold(first, |total, lane| self.e.reduce(op, &total, &lane))?.cells,
            ));
        }
        let index = arguments
            .last()
            .and_then(|&last| constant_integer(self.body, last))
            .map(|it| it as usize);
        // Before LLVM 22 an alignment stands among the operands.
        Ok(Some(match (name, &all[..], index) {
            ("cttz.elts", [lanes, _], _) => {
                let count = |lanes: usize| {
                    Int::constant(self.types.scalar_bits(ty).unwrap_or(64), lanes as i128)
                };
                let mut first = count(lanes.len());
                for (index, lane) in lanes.iter().enumerate().rev() {
                    let is_set = self.e.compare(
                        Predicate::Ne,
                        &lane.integer()?,
                        &Int::constant(lane.scalar.bits(), 0),
                    );
                    first = self.e.choose(is_set, &count(index), &first);
                }
                first.cells
            }
            ("vector.extract.last.active", [lanes, mask, fallback], _) => {
                let pick =
                    |last, (lane, active): (_, &Number)| self.e.pick(active.cells[0], lane, &last);
                lanes.iter().zip(mask).fold(fallback[0].clone(), pick).cells
            }
            ("get.active.lane.mask", [base, end], _) if base[0].scalar == end[0].scalar => {
                let (base, end) = (base[0].integer()?, end[0].integer()?);
                let left = self
                    .e
                    .integer_intrinsic("usub.sat", end.bits, &[end.clone(), base])
                    .ok_or(MISTYPED)?;
                let (left, lanes) = (self.e.word(&left, false), u64::from(self.leaf(ty)?.lanes));
                (0..lanes)
                    .map(|lane| self.e.binary(Binary::LessUnsigned, Cell::word(lane), left))
                    .collect()
            }
            ("vector.reverse", [lanes], _) => flatten(lanes.iter().rev()),
            ("vector.extract", [lanes, _], Some(at)) => {
                flatten(lanes.iter().skip(at).take(self.leaf(ty)?.lanes as usize))
            }
            ("vector.insert", [lanes, part, _], Some(at)) => flatten(
                lanes
                    .iter()
                    .take(at)
                    .chain(part)
                    .chain(lanes.iter().skip(at.saturating_add(part.len()))),
            ),
            ("vector.interleave2", [even, odd], _) => {
                flatten(even.iter().zip(odd).flat_map(<[_; 2]>::from))
            }
            ("vector.deinterleave2", [lanes], _) => {
                flatten(lanes.iter().step_by(2).chain(lanes.iter().skip(1).step_by(2)))
            }
            (
                "masked.load" | "masked.gather" | "masked.expandload",
                [pointers, .., mask, fallback],
                _,
            ) => self.e.masked(name, pointers, mask, fallback, false)?,
            (
                "masked.store" | "masked.scatter" | "masked.compressstore",
                [values, pointers, .., mask],
                _,
            ) => self.e.masked(name, pointers, mask, values, true)?,
            _ => return Ok(None),
        }))
    }
}

impl Emitter<'_> {
    fn reduce(&mut self, name: &str, a: &Number, b: &Number) -> Lowered<Number> {
        let op = match name {
            _ if a.scalar != b.scalar => return Err(MISTYPED.into()),
            "add" => BinaryOp::Add,
            "mul" => BinaryOp::Mul,
            "and" => BinaryOp::And,
            "or" => BinaryOp::Or,
            "xor" => BinaryOp::Xor,
            "fadd" => BinaryOp::FAdd,
            "fmul" => BinaryOp::FMul,
            "smin" | "smax" | "umin" | "umax" => {
                return Ok(self
                    .extremum(
                        name.starts_with('s'),
                        name.ends_with("max"),
                        &a.integer()?,
                        &b.integer()?,
                    )
                    .into());
            }
            "fmin" | "fmax" => {
                return Ok(self.float_extremum(&format!("{}num", &name[1..]), a.float()?, b));
            }
            "fminimum" | "fmaximum" => return Ok(self.float_extremum(&name[1..], a.float()?, b)),
            _ => return Err(format!("the intrinsic `llvm.vector.reduce.{name}`").into()),
        };
        self.operate(op, a, b)
    }

    /// Loads or stores the lanes that the mask selects. A lane that is not loaded is that of `values`.
    fn masked(
        &mut self,
        name: &str,
        pointers: &[Number],
        mask: &[Number],
        values: &[Number],
        stores: bool,
    ) -> Lowered<Cells> {
        let is_dense = name.ends_with("expandload") || name.ends_with("compressstore");
        let (mut next, mut results) = (pointers[0].cells[0], Cells::new());
        for (lane, (selected, value)) in mask.iter().map(|it| it.cells[0]).zip(values).enumerate() {
            let address =
                pointers.get(lane).filter(|_| pointers.len() > 1).map_or(next, |it| it.cells[0]);
            let variables: Vec<_> =
                value.cells.iter().map(|&cell| self.variable_with(cell)).collect();
            let (access, after) = (self.label(), self.label());
            self.branch(selected, access, after);
            self.enter(access);
            if stores {
                self.store_scalar(address.into(), value.scalar, &value.cells, false);
            } else {
                let loaded = self.load_scalar(address.into(), value.scalar, false);
                variables.iter().zip(loaded).for_each(|(&variable, cell)| self.set(variable, cell));
            }
            self.jump(after);
            self.enter(after);
            results
                .extend(variables.iter().filter(|_| !stores).map(|&variable| self.get(variable)));
            let size = Cell::word(value.scalar.bytes());
            let step = if is_dense { self.select(selected, size, Cell::word(0)) } else { size };
            next = self.binary(Binary::Add, next, step);
        }
        Ok(results)
    }
}
