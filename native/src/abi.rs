//! Where arguments and results travel.
//!
//! A [`Signature`] gives each 64-bit cell of a call its register or place on the stack.
//! [`classify`] makes one the way LLVM's x86-64 back end would.

mod classify;
pub(crate) mod registers;
mod signature;

use serde::{Deserialize, Serialize};

pub use classify::{Convention, Parameter, Part, classify};
pub use signature::{Plain, PlainRegister, Signature};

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

/// A general register that can carry an argument or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Gpr {
    Rdi,
    Rsi,
    Rdx,
    Rcx,
    R8,
    R9,
    Rax,
    R12,
    R13,
    R14,
}

impl Gpr {
    pub(crate) const ARGUMENTS: [Gpr; 6] =
        [Gpr::Rdi, Gpr::Rsi, Gpr::Rdx, Gpr::Rcx, Gpr::R8, Gpr::R9];
    pub(crate) const RESULTS: [Gpr; 4] = [Gpr::Rax, Gpr::Rdx, Gpr::Rcx, Gpr::R8];
}

/// Where one cell travels. Stack offsets count bytes from the first stack argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Location {
    /// A general register.
    Gpr(Gpr),
    /// The low half of an xmm register.
    XmmLow(u8),
    /// The high half of an xmm register.
    XmmHigh(u8),
    /// Eight bytes of the stack.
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
    SavedRegisters,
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
