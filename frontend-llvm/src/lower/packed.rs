//! How a vector is held in the tree's 128-bit vectors, and the ways into and out of that form.

use perigord_engine::raw::{Lane, Vector};
use perigord_engine::{Binary, Type};
use smallvec::SmallVec;

use super::bits::{Piece, low_bits};
use super::emit::{Cell, Cells, Emitter};
use crate::basics::shape::{Leaf, Scalar};

const MOST_LANES: u32 = 256;

/// One of the tree's vectors.
pub(super) type Part = [Cell; 2];

/// Lanes side by side, in as many parts as they need. The rest of the last part holds anything.
#[derive(Clone)]
pub(super) struct Packed {
    pub form: Form,
    pub parts: SmallVec<[Part; 2]>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Form {
    pub lane: Lane,
    pub count: u32,
    /// Whether it is a vector of `i1`, each a lane of all ones or all zeros, of any width.
    pub is_mask: bool,
}

impl Form {
    /// `None` for what is only ever held as scalars.
    pub fn of(leaf: Leaf) -> Option<Form> {
        (2..=MOST_LANES).contains(&leaf.lanes).then_some(())?;
        let lane = match leaf.scalar {
            Scalar::Int(1) => Lane::integer((128 / leaf.lanes.next_power_of_two()).max(8))?,
            Scalar::Int(bits) => Lane::integer(bits)?,
            Scalar::Float => Lane::F32,
            Scalar::Double => Lane::F64,
            _ => return None,
        };
        Some(Form { lane, count: leaf.lanes, is_mask: leaf.scalar == Scalar::Int(1) })
    }

    /// As [`of`](Self::of), for a vector whose parts are its bytes in memory.
    pub fn dense(leaf: Leaf) -> Option<Form> {
        Form::of(leaf).filter(|it| !it.is_mask)
    }

    pub fn bits(self) -> u32 {
        self.lane.bits() * self.count
    }

    pub fn parts(self) -> usize {
        self.bits().div_ceil(128) as usize
    }

    /// The same with integer lanes of this many bits.
    pub fn with_width(self, bits: u32) -> Form {
        Form { lane: Lane::integer(bits).expect("it is the width of a lane"), ..self }
    }

    /// The start and width of each scalar in which its bits are moved.
    pub fn spans(self) -> impl Iterator<Item = (u32, u32)> {
        (0..self.bits()).step_by(64).map(move |start| (start, (self.bits() - start).min(64)))
    }
}

impl Packed {
    /// The same bits, taken as other lanes.
    pub fn seen_as(&self, lane: Lane) -> Packed {
        let count = self.form.bits().div_ceil(lane.bits());
        Packed { form: Form { lane, count, is_mask: false }, parts: self.parts.clone() }
    }

    /// These bits in every lane.
    pub fn constant(form: Form, bits: u64) -> Packed {
        let lane = low_bits(form.lane.bits());
        let word = Cell::word((bits & lane).wrapping_mul(u64::MAX / lane));
        Packed { form, parts: SmallVec::from_elem([word; 2], form.parts()) }
    }

    pub fn cells(&self) -> &[Cell] {
        self.parts.as_flattened()
    }

    pub fn of_cells(form: Form, cells: &[Cell]) -> Packed {
        Packed { form, parts: cells.as_chunks().0.into() }
    }
}

impl Emitter<'_> {
    fn vector_step(&mut self, op: Vector, parts: &[Part], scalars: &[Cell]) -> Cells {
        let operands = self.operands(&[parts.as_flattened(), scalars].concat());
        self.b.vector(op, &operands).into_iter().map(|it| self.cell(it)).collect()
    }

    /// A primitive whose result is a vector.
    pub fn on_parts(&mut self, op: Vector, parts: &[Part], scalars: &[Cell]) -> Part {
        let cells = self.vector_step(op, parts, scalars);
        [cells[0], cells[1]]
    }

    /// A primitive whose result is a scalar.
    pub fn read_part(&mut self, op: Vector, part: Part) -> Cell {
        self.vector_step(op, &[part], &[])[0]
    }

    /// Applies a primitive to the operands' first parts, then their second, and so on. The result has
    /// the form of the last.
    pub fn partwise(&mut self, op: Vector, operands: &[&Packed], scalars: &[Cell]) -> Packed {
        let form = operands[operands.len() - 1].form;
        let part = |at| {
            let parts = SmallVec::<[_; 3]>::from_iter(operands.iter().map(|it| it.parts[at]));
            self.on_parts(op, &parts, scalars)
        };
        Packed { form, parts: (0..form.parts()).map(part).collect() }
    }

    pub fn pack_lanes(&mut self, form: Form, lanes: &[Cell]) -> Packed {
        let mut scalar = |&cell: &Cell| match form.is_mask {
            true => {
                let truth = self.reinterpret(cell, form.lane.ty());
                self.binary(Binary::Subtract, Cell::constant(truth.ty(), 0), truth)
            }
            false => cell,
        };
        if lanes.iter().all(|lane| lane.is_same(lanes[0])) {
            let only = scalar(&lanes[0]);
            let part = self.on_parts(Vector::Splat(form.lane), &[], &[only]);
            return Packed { form, parts: SmallVec::from_elem(part, form.parts()) };
        }
        let scalars = Vec::from_iter(lanes.iter().map(scalar));
        let build = |it: &[Cell]| self.on_parts(Vector::Build(form.lane, it.len() as u8), &[], it);
        Packed { form, parts: scalars.chunks(form.lane.count() as usize).map(build).collect() }
    }

    pub fn lane(&mut self, vector: &Packed, index: u32) -> Cell {
        let Form { lane, is_mask, .. } = vector.form;
        let (part, at) = (vector.parts[(index / lane.count()) as usize], index % lane.count());
        if is_mask {
            let signs = self.read_part(Vector::SignBits(lane), part);
            let shifted = self.binary(Binary::ShiftRightUnsigned, signs, u64::from(at));
            return self.mask(shifted, 1);
        }
        match lane {
            Lane::I64 => part[at as usize],
            _ => self.read_part(Vector::Extract(lane, at as u8), part).narrowed(lane.bits()),
        }
    }

    pub fn unpack_lanes(&mut self, vector: &Packed) -> Cells {
        (0..vector.form.count).map(|index| self.lane(vector, index)).collect()
    }

    /// The bits of a vector, or a bit for each lane of a mask.
    pub fn bits_of_vector(&mut self, vector: &Packed) -> Vec<Piece> {
        let Form { lane, count, is_mask } = vector.form;
        if is_mask {
            let width = (128 / count.next_power_of_two()).clamp(8, lane.bits());
            let mask = self.resize_lanes(vector, width, true);
            let lane = mask.form.lane;
            let piece = |(start, &part): (u32, &Part)| {
                let (signs, width) =
                    (self.read_part(Vector::SignBits(lane), part), lane.count().min(count - start));
                Piece {
                    cell: self.mask(signs.narrowed(lane.count()), width),
                    start: start.into(),
                    width,
                }
            };
            return (0..).step_by(lane.count() as usize).zip(&mask.parts).map(piece).collect();
        }
        let piece = |(start, width): (u32, u32)| {
            let (part, half) = (vector.parts[start as usize / 128], start / 64 % 2);
            let cell = match width {
                ..=32 => self.read_part(Vector::Extract(Lane::I32, 2 * half as u8), part),
                _ => part[half as usize],
            };
            Piece { cell: self.mask(cell, width), start: start.into(), width }
        };
        vector.form.spans().map(piece).collect()
    }

    /// The opposite of [`bits_of_vector`](Self::bits_of_vector), for what is not a mask.
    pub fn vector_of_bits(&mut self, form: Form, pieces: &[Piece]) -> Packed {
        let part = |start: u32| {
            let left = form.bits() - start;
            let lane = if left <= 32 { Lane::I32 } else { Lane::I64 };
            let low = self.gather(pieces, start.into(), left.min(64), lane.ty());
            match left {
                ..=64 => self.on_parts(Vector::Build(lane, 1), &[], &[low]),
                _ => [
                    low,
                    self.gather(pieces, i64::from(start) + 64, (left - 64).min(64), Type::I64),
                ],
            }
        };
        Packed { form, parts: (0..form.bits()).step_by(128).map(part).collect() }
    }
}
