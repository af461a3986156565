//! Loads, stores and copies, in memory or in the variables of a promoted `alloca`.

use perigord_bitcode::{Type as LlvmType, ValueId};
use perigord_engine::{Binary, Type, Width};

use super::bits::{Piece, pieces, spans};
use super::emit::{Address, Cell, Cells, Emitter};
use super::{Lowered, Lowering};
use crate::basics::shape::{Leaf, Scalar};

/// Copies and fills of up to this many bytes are done with loads and stores.
const INLINE_BYTES: u64 = 128;

const FS_SEGMENT: u32 = 257;

/// Where a pointer points.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Memory {
        address: Address,
        volatile: bool,
    },
    /// An offset into a promoted `alloca`.
    Promoted {
        slot: usize,
        offset: u64,
    },
}

impl Place {
    pub fn at(address: Cell) -> Place {
        Place::Memory { address: address.into(), volatile: false }
    }
}

/// Splits bytes into the offsets and sizes of single accesses.
pub(super) fn chunks(bytes: u64) -> impl Iterator<Item = (u64, u64)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let size = 1 << (bytes - at).min(8).checked_ilog2()?;
        at += size;
        Some((at - size, size))
    })
}

fn width(bytes: u64, ty: Type) -> Width {
    match bytes {
        1 => Width::U8,
        2 => Width::U16,
        4 if ty != Type::F32 => Width::I32,
        _ => Width::of(ty),
    }
}

/// The scalars that a leaf is in memory, with their offsets.
pub(super) fn stored_parts(leaf: Leaf) -> impl Iterator<Item = (u64, Scalar)> {
    let (scalar, count) =
        if leaf.is_packed() { (Scalar::Int(leaf.bits()), 1) } else { (leaf.scalar, leaf.lanes) };
    (0..u64::from(count)).map(move |lane| (leaf.offset + lane * scalar.bytes(), scalar))
}

impl Emitter<'_> {
    pub fn load_scalar(&mut self, address: Address, scalar: Scalar, volatile: bool) -> Cells {
        let mut load = |(at, size): (u64, u64)| {
            let cell = self.load(width(size, scalar.ty()), address.plus(at), volatile);
            Piece { cell, start: 8 * at as i64, width: 8 * size as u32 }
        };
        let loaded: Vec<_> = chunks(scalar.bytes()).map(&mut load).collect();
        self.gather_leaf(&loaded, 0, Leaf::scalar(scalar))
    }

    pub fn store_scalar(
        &mut self,
        address: Address,
        scalar: Scalar,
        cells: &[Cell],
        volatile: bool,
    ) {
        for (at, size) in chunks(scalar.bytes()) {
            let (mut cell, width) = (cells[at as usize / 8], width(size, scalar.ty()));
            if at % 8 != 0 {
                cell = self.binary(Binary::ShiftRightUnsigned, cell, at % 8 * 8);
            }
            let cell = self.reinterpret(cell, width.ty());
            self.store(width, address.plus(at), cell, volatile);
        }
    }
}

impl Lowering<'_, '_> {
    pub fn place(&mut self, pointer: ValueId, volatile: bool) -> Lowered<Place> {
        if let Some((slot, offset)) = self.slots.promoted(pointer) {
            return Ok(Place::Promoted { slot, offset });
        }
        let mut address = match self.indexed.get(&pointer) {
            Some(&address) => address,
            None => self.pointer(pointer)?.into(),
        };
        match self.types[self.body.type_of(pointer)] {
            LlvmType::Pointer { address_space: FS_SEGMENT } => {
                let segment = self.e.thread_pointer();
                address.base = self.e.binary(Binary::Add, address.base, segment);
            }
            LlvmType::Pointer { address_space: 256.. } => {
                return Err("a pointer into a segment".into());
            }
            _ => {}
        }
        Ok(Place::Memory { address, volatile })
    }

    pub fn read_scalar(&mut self, place: Place, at: u64, scalar: Scalar) -> Cells {
        match place {
            Place::Memory { address, volatile } => {
                let fixed = address.known().filter(|_| !volatile).and_then(|known| {
                    self.unit
                        .image()
                        .foldable_bytes(known.wrapping_add(at) as usize, scalar.bytes() as usize)
                });
                match fixed {
                    Some(bytes) => Cell::from_bytes(bytes, scalar),
                    None => {
                        self.e.orders_loads = false;
                        let cells = self.e.load_scalar(address.plus(at), scalar, volatile);
                        self.e.orders_loads = true;
                        cells
                    }
                }
            }
            Place::Promoted { slot, offset } => {
                let slices = self.slots.slices(slot, offset + at, scalar.bytes());
                let held = slices.iter().map(|slice| Piece {
                    cell: self.e.get_narrow(slice.variable, slice.scalar.bits()),
                    start: 8 * slice.offset as i64,
                    width: slice.scalar.bits(),
                });
                let held: Vec<_> = held.collect();
                self.e.gather_leaf(&held, 8 * (offset + at) as i64, Leaf::scalar(scalar))
            }
        }
    }

    /// A write to a promoted `alloca` covers whole slices, since it was one of the cuts.
    pub fn write_scalar(&mut self, place: Place, at: u64, scalar: Scalar, cells: &[Cell]) {
        match place {
            Place::Memory { address, volatile } => {
                self.e.store_scalar(address.plus(at), scalar, cells, volatile)
            }
            Place::Promoted { slot, offset } => {
                let source = pieces(Leaf::scalar(scalar), cells);
                for slice in self.slots.slices(slot, offset + at, scalar.bytes()) {
                    let start = 8 * (slice.offset - offset - at) as i64;
                    let cell =
                        self.e.gather(&source, start, slice.scalar.bits(), slice.scalar.ty());
                    self.e.set(slice.variable, cell);
                }
            }
        }
    }

    pub fn read(&mut self, place: Place, leaves: &[Leaf]) -> Cells {
        let mut cells = Cells::new();
        for &leaf in leaves {
            for (at, scalar) in stored_parts(leaf) {
                let part = self.read_scalar(place, at, scalar);
                cells.extend(if leaf.is_packed() {
                    self.e.bitcast(&part, Leaf::scalar(scalar), leaf)
                } else {
                    part
                });
            }
        }
        cells
    }

    pub fn write(&mut self, place: Place, leaves: &[Leaf], mut cells: &[Cell]) {
        for &leaf in leaves {
            let own = cells.split_off(..leaf.cells()).expect("a value has its type's cells");
            for (lane, (at, scalar)) in stored_parts(leaf).enumerate() {
                let part = match leaf.is_packed() {
                    true => self.e.bitcast(own, leaf, Leaf::scalar(scalar)),
                    false => own[lane * scalar.cells()..][..scalar.cells()].into(),
                };
                self.write_scalar(place, at, scalar, &part);
            }
        }
    }

    /// The pieces in which to move bytes to or from a place.
    fn units(&self, place: Place, bytes: u64) -> Vec<(u64, Scalar)> {
        match place {
            Place::Memory { .. } => {
                chunks(bytes).map(|(at, size)| (at, Scalar::Int(8 * size as u32))).collect()
            }
            Place::Promoted { slot, offset } => {
                let slices = self.slots.slices(slot, offset, bytes);
                slices.iter().map(|slice| (slice.offset - offset, slice.scalar)).collect()
            }
        }
    }

    /// The two may overlap.
    pub fn copy(&mut self, to: Place, from: Place, length: Cell) {
        if let (Place::Memory { address: to, .. }, Place::Memory { address: from, .. }) = (to, from)
            && length.known().is_none_or(|bytes| bytes > INLINE_BYTES)
        {
            return self.e.copy_memory(to.base, from.base, length);
        }
        let guide = if matches!(to, Place::Promoted { .. }) { to } else { from };
        let units =
            self.units(guide, length.known().expect("what is promoted has constant lengths"));
        let values: Vec<_> =
            units.iter().map(|&(at, scalar)| self.read_scalar(from, at, scalar)).collect();
        for ((at, scalar), cells) in units.into_iter().zip(values) {
            self.write_scalar(to, at, scalar, &cells);
        }
    }

    pub fn fill(&mut self, place: Place, byte: Cell, length: Cell) {
        if let Place::Memory { address, .. } = place
            && length.known().is_none_or(|bytes| bytes > INLINE_BYTES)
        {
            return self.e.fill_memory(address.base, byte, length);
        }
        let byte = self.e.reinterpret(byte, Type::I64);
        let word = self.e.binary(Binary::Multiply, byte, u64::from_ne_bytes([1; 8]));
        for (at, scalar) in
            self.units(place, length.known().expect("what is promoted has constant lengths"))
        {
            let cells = self.e.bitcast_scalar(&[word], Scalar::Int(64), scalar);
            self.write_scalar(place, at, scalar, &cells);
        }
    }
}

impl Cell {
    /// A scalar's cells, given its bytes in memory.
    pub fn from_bytes(bytes: &[u8], scalar: Scalar) -> Cells {
        let cell = |((_, width), chunk): ((i64, u32), &[u8])| {
            let word = chunk.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
            Cell::constant(scalar.ty(), word & super::bits::low_bits(width))
        };
        spans(Leaf::scalar(scalar)).zip(bytes.chunks(8)).map(cell).collect()
    }
}
