//! How a value of any LLVM type is held in the tree's four kinds of number.
//!
//! Aggregates and vectors are flattened to scalars, and a scalar is one or more cells, lowest first.
//! Integers are kept zero-extended to their cells.

use perigord_bitcode::{Type, TypeId, Types};
use perigord_engine::raw::abi::Kind;

/// The most cells that one value may take.
pub(crate) const MAX_CELLS: u64 = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scalar {
    /// An integer, or with 64 bits also a pointer.
    Int(u32),
    Half,
    BFloat,
    Float,
    Double,
    X87,
    Quad,
}

impl Scalar {
    pub const POINTER: Scalar = Scalar::Int(64);

    pub fn of(types: &Types, ty: TypeId) -> Option<Scalar> {
        Some(match types[ty] {
            Type::Integer(bits) => Scalar::Int(bits),
            Type::Pointer { .. } => Scalar::POINTER,
            Type::Half => Scalar::Half,
            Type::BFloat => Scalar::BFloat,
            Type::Float => Scalar::Float,
            Type::Double => Scalar::Double,
            Type::X86Fp80 => Scalar::X87,
            Type::Fp128 => Scalar::Quad,
            _ => return None,
        })
    }

    pub fn bits(self) -> u32 {
        match self {
            Scalar::Int(bits) => bits,
            Scalar::Half | Scalar::BFloat => 16,
            Scalar::Float => 32,
            Scalar::Double => 64,
            Scalar::X87 => 80,
            Scalar::Quad => 128,
        }
    }

    pub fn bytes(self) -> u64 {
        self.bits().div_ceil(8).into()
    }

    pub fn cells(self) -> usize {
        self.bits().div_ceil(64) as usize
    }

    pub fn ty(self) -> perigord_engine::Type {
        cell_type(self.kind())
    }

    /// The kind of each of its cells. Floats that the tree lacks are held as their bits.
    pub fn kind(self) -> Kind {
        match self {
            Scalar::Float => Kind::F32,
            Scalar::Double => Kind::F64,
            _ if self.bits() <= 32 => Kind::I32,
            _ => Kind::I64,
        }
    }
}

/// A scalar or a vector within a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Leaf {
    pub scalar: Scalar,
    pub lanes: u32,
    pub is_vector: bool,
    /// In bytes from the value's start in memory.
    pub offset: u64,
}

impl Leaf {
    pub const fn scalar(scalar: Scalar) -> Leaf {
        Leaf { scalar, lanes: 1, is_vector: false, offset: 0 }
    }

    pub fn of(types: &Types, ty: TypeId) -> Option<Leaf> {
        let leaf = Leaf::scalar(Scalar::of(types, types.scalar(ty))?);
        Some(match types[ty] {
            Type::Vector { length, .. } => Leaf { lanes: length, is_vector: true, ..leaf },
            _ => leaf,
        })
    }

    pub fn bits(self) -> u32 {
        self.scalar.bits() * self.lanes
    }

    pub fn cells(self) -> usize {
        self.scalar.cells() * self.lanes as usize
    }

    /// Whether its lanes share bytes in memory.
    pub fn is_packed(self) -> bool {
        self.lanes > 1 && !self.scalar.bits().is_multiple_of(8)
    }
}

pub(crate) type Leaves = smallvec::SmallVec<[Leaf; 2]>;

/// The leaves of a type, in order.
pub(crate) fn leaves(types: &Types, ty: TypeId) -> Result<Leaves, String> {
    let (mut leaves, mut budget) = (Leaves::new(), MAX_CELLS);
    match flatten(types, ty, 0, &mut leaves, &mut budget) {
        Some(()) => Ok(leaves),
        None => Err(format!("a value as large as {}", types.display(ty))),
    }
}

fn flatten(
    types: &Types,
    ty: TypeId,
    offset: u64,
    out: &mut Leaves,
    budget: &mut u64,
) -> Option<()> {
    if let Some(leaf) = Leaf::of(types, ty) {
        *budget = budget.checked_sub(leaf.cells() as u64)?;
        out.push(Leaf { offset, ..leaf });
    } else if types.size(ty) != 0 {
        for (member, at) in (0..).map_while(|index| types.member(ty, index)) {
            flatten(types, member, offset + at, out, budget)?;
        }
    }
    Some(())
}

/// The type of each cell of some leaves.
pub(crate) fn cell_types(leaves: &[Leaf]) -> impl Iterator<Item = perigord_engine::Type> {
    leaves.iter().flat_map(|leaf| std::iter::repeat_n(leaf.scalar.ty(), leaf.cells()))
}

pub(crate) fn cell_type(kind: Kind) -> perigord_engine::Type {
    use perigord_engine::Type;
    match kind {
        Kind::I32 => Type::I32,
        Kind::I64 => Type::I64,
        Kind::F32 => Type::F32,
        Kind::F64 => Type::F64,
    }
}

pub(crate) fn slot_types(slots: &[perigord_engine::raw::abi::Slot]) -> Vec<perigord_engine::Type> {
    slots.iter().map(|slot| cell_type(slot.kind)).collect()
}
