//! How a variadic function finds its unnamed arguments.

use super::{Convention, Gpr, Location, Signature, VaWord};
use crate::places::SAVED_VECTORS;

/// A `va_list`, which the C library takes by its address.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct VaList(pub [u64; 4]);

impl Convention {
    /// The words with which `va_start` fills a `va_list`, unless the signature is not a variadic
    /// definition's.
    pub fn va_start(self, signature: &Signature) -> Option<Vec<VaWord>> {
        signature.params.iter().find_map(|slot| match slot.location {
            Location::SavedRegisters { integers, floats } => {
                Some((self.rules().va_list)(integers.into(), floats.into()))
            }
            _ => None,
        })
    }

    /// The size of a `va_list`.
    pub fn va_list_bytes(self) -> u64 {
        8 * (self.rules().va_list)(0, 0).len() as u64
    }

    /// The size of the area of saved registers.
    pub fn saved_bytes(self) -> u64 {
        let rules = self.rules();
        8 * (rules.saved_integers + u64::from(rules.arguments)).max(SAVED_VECTORS as u64 + 16)
    }

    /// Where in that area an argument is, if it came in a register.
    pub fn saved_at(self, location: Location) -> Option<u64> {
        let vector = |index: u8| SAVED_VECTORS as u64 + 2 * u64::from(index);
        Some(
            8 * match location {
                Location::Gpr(Gpr::Argument(index)) => {
                    self.rules().saved_integers + u64::from(index)
                }
                Location::VectorLow(index) => vector(index),
                Location::VectorHigh(index) => vector(index) + 1,
                _ => return None,
            },
        )
    }
}

impl VaList {
    /// What `va_start` gives in a function with this many named words, and these last two cells.
    pub fn after_words(convention: Convention, named: u64, registers: u64, stack: u64) -> VaList {
        VaList::of(&(convention.rules().va_list)(named, 0), registers, stack)
    }

    /// One for the C library, with all of its arguments at this address, as on the stack.
    pub fn in_memory(arguments: u64) -> VaList {
        let rules = Convention::C.rules();
        VaList::of(&(rules.va_list)(rules.arguments.into(), 8), 0, arguments)
    }

    fn of(words: &[VaWord], registers: u64, stack: u64) -> VaList {
        VaList(std::array::from_fn(|index| match words.get(index) {
            Some(&VaWord::Constant(bits)) => bits,
            Some(VaWord::Stack) => stack,
            Some(VaWord::Registers(offset)) => registers + offset,
            None => 0,
        }))
    }
}
