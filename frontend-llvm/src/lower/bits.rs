//! Moves bits between cells: the one mechanism behind bitcasts, constant shifts and packed vectors.

use perigord_engine::{Binary, Type, Unary};

use super::emit::{Cell, Cells, Emitter};
use crate::basics::shape::{Leaf, Scalar};

/// A cell that holds `width` bits, zero-extended, of a longer string of bits.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub cell: Cell,
    pub start: i64,
    pub width: u32,
}

pub(super) fn low_bits(count: u32) -> u64 {
    u64::MAX.unbounded_shr(64 - count)
}

/// The start and width of each cell of a leaf.
pub(super) fn spans(leaf: Leaf) -> impl Iterator<Item = (i64, u32)> {
    let bits = leaf.scalar.bits();
    (0..leaf.lanes).flat_map(move |lane| {
        (0..bits).step_by(64).map(move |at| ((lane * bits + at).into(), (bits - at).min(64)))
    })
}

pub(super) fn pieces(leaf: Leaf, cells: &[Cell]) -> Vec<Piece> {
    spans(leaf).zip(cells).map(|((start, width), &cell)| Piece { cell, start, width }).collect()
}

impl Emitter<'_> {
    /// The same bits in a cell of another type, cut or zero-extended.
    pub fn reinterpret(&mut self, mut cell: Cell, ty: Type) -> Cell {
        if cell.ty() == ty {
            return cell;
        }
        if cell.ty().is_float() {
            cell = self.unary(Unary::ToBits, cell);
        }
        if cell.ty().bits() != ty.bits() {
            cell =
                self.unary(if ty.bits() == 32 { Unary::Wrap } else { Unary::ExtendUnsigned }, cell);
        }
        if ty.is_float() { self.unary(Unary::FloatFromBits, cell) } else { cell }
    }

    /// Clears all but an integer's low bits.
    pub fn mask(&mut self, cell: Cell, bits: u32) -> Cell {
        self.binary(Binary::And, cell, low_bits(bits))
    }

    /// Copies the sign of an integer's low bits through the rest of its cell.
    pub fn sign_extend(&mut self, cell: Cell, bits: u32) -> Cell {
        match (bits, u64::from(cell.ty().bits() - bits)) {
            (_, 0) => cell,
            (8, _) => self.unary(Unary::SignExtend8, cell),
            (16, _) => self.unary(Unary::SignExtend16, cell),
            (_, spare) => {
                let raised = self.binary(Binary::ShiftLeft, cell, spare);
                self.binary(Binary::ShiftRight, raised, spare)
            }
        }
    }

    /// Takes `width` bits from `start` on. The pieces are in order, and what none covers is zero.
    pub fn gather(&mut self, pieces: &[Piece], start: i64, width: u32, ty: Type) -> Cell {
        let end = start + i64::from(width);
        let first = pieces.partition_point(|piece| piece.start + i64::from(piece.width) <= start);
        let integer = |bits| if bits == 32 { Type::I32 } else { Type::I64 };
        let mut result = Cell::constant(integer(ty.bits()), 0);
        for piece in pieces[first..].iter().take_while(|piece| piece.start < end) {
            if (piece.start, piece.width) == (start, width) {
                return self.reinterpret(piece.cell, ty);
            }
            let mut part = self.reinterpret(piece.cell, integer(piece.cell.ty().bits()));
            part =
                self.binary(Binary::ShiftRightUnsigned, part, (start - piece.start).max(0) as u64);
            part = self.reinterpret(part, result.ty());
            part = self.binary(Binary::ShiftLeft, part, (piece.start - start).max(0) as u64);
            if piece.start + i64::from(piece.width) > end {
                part = self.mask(part, width);
            }
            result = self.binary(Binary::Or, result, part);
        }
        self.reinterpret(result, ty)
    }

    /// Takes a whole leaf from `start` on.
    pub fn gather_leaf(&mut self, pieces: &[Piece], start: i64, leaf: Leaf) -> Cells {
        let ty = leaf.scalar.ty();
        spans(leaf).map(|(at, width)| self.gather(pieces, start + at, width, ty)).collect()
    }

    /// The bits of one leaf as another, cut or zero-extended.
    pub fn bitcast(&mut self, cells: &[Cell], from: Leaf, to: Leaf) -> Cells {
        self.gather_leaf(&pieces(from, cells), 0, to)
    }

    pub fn bitcast_scalar(&mut self, cells: &[Cell], from: Scalar, to: Scalar) -> Cells {
        self.bitcast(cells, Leaf::scalar(from), Leaf::scalar(to))
    }
}
