//! The places in which the cells of a call can travel, in terms of no one processor.

use serde::{Deserialize, Serialize};

/// The type of a cell. `I32` and `F32` cells are always handed back zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    /// An integer of at most 32 bits.
    I32,
    /// A 64-bit integer or a pointer.
    I64,
    /// The bits of a `float`.
    F32,
    /// The bits of a `double`.
    F64,
}

impl Kind {
    pub(crate) fn mask(self) -> u64 {
        match self {
            Kind::I32 | Kind::F32 => u32::MAX.into(),
            Kind::I64 | Kind::F64 => u64::MAX,
        }
    }
}

/// A general register, by its role in a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Gpr {
    /// That of the argument with this index.
    Argument(u8),
    /// That of the result with this index.
    Result(u8),
    /// The address of a result in memory, where that is not an ordinary argument.
    ResultAddress,
    /// `swifterror`, in both directions.
    SwiftError,
    /// `swiftself`.
    SwiftSelf,
    /// `swiftasync`.
    SwiftAsync,
}

/// Where one cell travels. Stack offsets count bytes from the first stack argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Location {
    /// A general register.
    Gpr(Gpr),
    /// The low half of a vector register.
    VectorLow(u8),
    /// The high half of a vector register.
    VectorHigh(u8),
    /// Eight bytes of the stack. A narrow member of an array shares the later ones with the next.
    Stack(u32),
    /// A copy on the stack. The caller's cell points at the original, the callee's at the copy.
    ByVal {
        /// Where the copy starts.
        offset: u32,
        /// How many bytes are copied.
        size: u32,
    },
    /// The 64-bit significand of a result in st(0) or st(1).
    X87Low(u8),
    /// The sign and exponent of a result in st(0) or st(1).
    X87High(u8),
    /// For a variadic definition, the address of a `va_list`'s register save area.
    /// A caller that gives one passes those registers on.
    SavedRegisters {
        /// How many general registers the named arguments have used up.
        integers: u8,
        /// How many vector registers they have.
        floats: u8,
    },
    /// For a variadic definition, the address of the stack arguments from this offset on.
    /// A caller's cell is ignored.
    StackArguments(u32),
}

/// One cell of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Slot {
    /// Its type.
    pub kind: Kind,
    /// Where it travels.
    pub location: Location,
}

/// What one word of a new `va_list` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VaWord {
    /// These bits.
    Constant(u64),
    /// The address of the unnamed arguments on the stack.
    Stack,
    /// The address of the saved registers, plus this.
    Registers(u64),
}

/// How a calling convention gives out registers.
pub(crate) struct Rules {
    /// How many general registers take arguments. Eight vector registers always do.
    pub arguments: u8,
    /// How many general registers take results, how many vector registers do, and how many of
    /// those may hold a scalar.
    pub results: u8,
    pub vector_results: u8,
    pub scalar_float_results: u8,
    /// Whether `sret` has a register of its own.
    pub has_result_address: bool,
    /// Whether an `i128` starts at an even register.
    pub has_even_pairs: bool,
    /// Whether an array goes wholly in registers or wholly on the stack.
    pub keeps_arrays_whole: bool,
    /// The word of the save area that has the first general register.
    pub saved_integers: u64,
    /// A new `va_list`, by how many general and vector registers are used up.
    pub va_list: fn(u64, u64) -> Vec<VaWord>,
}

/// The word of every save area that has the first vector register.
pub(crate) const SAVED_VECTORS: usize = 6;

impl Rules {
    /// Those of portable bitcode, which every processor has the registers for. They are x86-64's.
    pub const PORTABLE: Rules = Rules {
        arguments: 6,
        results: 3,
        vector_results: 4,
        scalar_float_results: 2,
        has_result_address: false,
        has_even_pairs: false,
        keeps_arrays_whole: false,
        saved_integers: 0,
        va_list: |integers, floats| {
            let offsets = (48 + 16 * floats) << 32 | (8 * integers);
            vec![VaWord::Constant(offsets), VaWord::Stack, VaWord::Registers(0)]
        },
    };
}
