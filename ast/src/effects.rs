//! What a step reads and writes: the one table that every pass consults.

use crate::Type;

/// A part of memory that never overlaps another. Each location must always be reached through the
/// same region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region(u8);

impl Region {
    /// Memory that never changes once it is initialised.
    pub const FIXED: Region = Region(0);
    /// Memory that native code can reach.
    pub const NATIVE: Region = Region(1);
    /// The header word of heap objects.
    pub const HEADER: Region = Region(2);
    /// A thread's own [words](crate::ThreadWord).
    pub const THREAD: Region = Region(3);
    /// The slots in the cells of shaped objects.
    pub const SLOTS: Region = Region(4);
    /// The slots that do not fit there.
    pub const OVERFLOW_SLOTS: Region = Region(5);
    /// The word of a shaped object that points to those.
    pub const OVERFLOW: Region = Region(6);
    /// The word of a shaped object that points to its elements.
    pub const ELEMENTS: Region = Region(7);
    /// The items of buffers, elements among them.
    pub const ITEMS: Region = Region(8);
    /// In [`Effects`], all that [`Objects`](crate::Objects) reaches: the five regions above.
    pub const OBJECTS: Region = Region(u8::MAX);
    /// The frames of a guest's own stack to which the compiler sees every pointer.
    #[doc(hidden)]
    pub const PRIVATE: Region = Region(9);
    const RESERVED: u8 = 10;

    /// One of 56 regions for a language's own objects. Languages that pick the same number lose only
    /// a little speed.
    #[inline]
    pub const fn new(number: u8) -> Region {
        assert!(number < 56, "there are 56 regions");
        Region(Region::RESERVED + number % (64 - Region::RESERVED))
    }

    #[inline]
    const fn bits(self) -> u64 {
        match self {
            Region::FIXED => 0,
            Region::OBJECTS => 0b11111 << Region::SLOTS.0,
            Region(number) => 1 << number,
        }
    }
}

/// How many bytes a load or store moves, and as what.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Width {
    /// A byte, sign-extended to `I32`.
    I8,
    /// A byte, zero-extended to `I32`.
    U8,
    /// Two bytes, sign-extended to `I32`.
    I16,
    /// Two bytes, zero-extended to `I32`.
    U16,
    /// An `I32`.
    I32,
    /// An `I64`.
    I64,
    /// An `F32`.
    F32,
    /// An `F64`.
    F64,
    /// A dynamic value.
    Value,
}

impl Width {
    /// Every width, in the order of its discriminant.
    pub const ALL: &[Width] = {
        use Width::*;
        &[I8, U8, I16, U16, I32, I64, F32, F64, Value]
    };

    /// The width of a whole cell of this type.
    #[inline]
    pub const fn of(ty: Type) -> Width {
        match ty {
            Type::I32 => Width::I32,
            Type::I64 => Width::I64,
            Type::F32 => Width::F32,
            Type::F64 => Width::F64,
            Type::Value => Width::Value,
        }
    }

    /// The type of the cell.
    #[inline]
    pub const fn ty(self) -> Type {
        match self {
            Width::I64 => Type::I64,
            Width::F32 => Type::F32,
            Width::F64 => Type::F64,
            Width::Value => Type::Value,
            _ => Type::I32,
        }
    }

    /// The size in memory.
    #[inline]
    pub const fn bytes(self) -> u32 {
        match self {
            Width::I8 | Width::U8 => 1,
            Width::I16 | Width::U16 => 2,
            _ => self.ty().bits() / 8,
        }
    }
}

/// Describes a load or store at `base + index * width + offset`, which need not be aligned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Access {
    /// What is moved.
    pub width: Width,
    /// Where it lies.
    pub region: Region,
    /// Bytes from the base. An object's fields start at `layout::PAYLOAD`.
    pub offset: i32,
    /// Whether it must happen exactly as written.
    pub volatile: bool,
    /// Whether it must also happen in order with all other accesses.
    pub ordered: bool,
}

impl Access {
    /// An ordinary access.
    #[inline(always)]
    pub const fn new(width: Width, region: Region, offset: i32) -> Access {
        let region = if matches!(region, Region::OBJECTS) { Region::ITEMS } else { region };
        Access { width, region, offset, volatile: false, ordered: false }
    }

    /// The address that it reaches, given its base and perhaps its index.
    #[doc(hidden)]
    #[inline]
    pub fn address(&self, parts: &[u64]) -> u64 {
        let scaled = parts.get(1).map_or(0, |index| index.wrapping_mul(self.width.bytes().into()));
        parts[0].wrapping_add(scaled).wrapping_add_signed(self.offset.into())
    }

    /// The same access, made volatile and ordered.
    #[inline]
    pub const fn volatile(self) -> Access {
        Access { volatile: true, ordered: true, ..self }
    }

    /// The same load, which may pass accesses that are not volatile, as C's volatile loads may.
    #[inline]
    pub const fn unordered(self) -> Access {
        Access { ordered: false, ..self }
    }
}

/// What a builtin may do besides computing its result. The compiler trusts this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Effects {
    reads: u64,
    writes: u64,
    throws: bool,
    allocates: bool,
    reenters: bool,
}

impl Effects {
    /// The result depends on the arguments alone. Calls may be merged or dropped.
    pub const PURE: Effects =
        Effects { reads: 0, writes: 0, throws: false, allocates: false, reenters: false };

    /// Anything, which includes running guest code and invalidating assumptions.
    pub const ANY: Effects = Effects {
        reads: u64::MAX,
        writes: u64::MAX,
        throws: true,
        allocates: true,
        reenters: true,
    };

    /// Also reads a region.
    #[inline]
    pub const fn reading(self, region: Region) -> Effects {
        Effects { reads: self.reads | region.bits(), ..self }
    }

    /// Also reads and writes a region. Input and output count as writing [`Region::NATIVE`].
    #[inline]
    pub const fn writing(self, region: Region) -> Effects {
        // Bit 0 belongs to no region, so that initialising fixed memory is a write too.
        Effects { writes: self.writes | region.bits() | 1, ..self.reading(region) }
    }

    /// Also may throw, or take a stack trace.
    #[inline]
    pub const fn throwing(self) -> Effects {
        Effects { throws: true, ..self }
    }

    /// Also allocates, so two calls give different objects.
    #[inline]
    pub const fn allocating(self) -> Effects {
        Effects { allocates: true, ..self }
    }

    /// Whether it may change what a load from `region` gives.
    #[inline]
    pub const fn writes(self, region: Region) -> bool {
        self.writes & region.bits() != 0
    }

    /// Whether it may see a store to `region`.
    #[inline]
    pub const fn reads(self, region: Region) -> bool {
        self.reads & region.bits() != 0
    }

    /// Whether it may change any memory.
    #[inline]
    pub const fn writes_anything(self) -> bool {
        self.writes != 0
    }

    /// Whether it may throw.
    #[inline]
    pub const fn throws(self) -> bool {
        self.throws
    }

    /// Whether it may run guest code, collect garbage or invalidate an assumption.
    #[inline]
    pub const fn reenters(self) -> bool {
        self.reenters
    }

    /// Everything that either may do.
    #[inline]
    pub const fn union(self, other: Effects) -> Effects {
        Effects {
            reads: self.reads | other.reads,
            writes: self.writes | other.writes,
            throws: self.throws | other.throws,
            allocates: self.allocates | other.allocates,
            reenters: self.reenters | other.reenters,
        }
    }
}
