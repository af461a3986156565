//! Where arguments and results travel.
//!
//! A [`Signature`] gives each 64-bit cell of a call its register or place on the stack.
//! [`classify`] makes one the way LLVM's back end for this processor would.

mod classify;
pub(crate) mod registers;
mod signature;
mod swift_thunk;
mod variadic;

pub use classify::{Convention, Member, Parameter, Part, classify};
pub use signature::{Plain, PlainRegister, Signature};
pub use swift_thunk::swift_thunk_for;
pub use variadic::VaList;

pub use crate::places::{Gpr, Kind, Location, Slot, VaWord};
