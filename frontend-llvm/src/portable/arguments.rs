//! Reads a portable `va_list`.

use perigord_engine::raw::abi::VaList;

use crate::native::address::Address;

/// How an unnamed argument travels.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    Word,
    Double,
    Quad,
}

/// The arguments that have not been read.
pub(super) struct Arguments {
    /// The offsets of the next general register and of the next vector register.
    offsets: [usize; 2],
    stack: Address,
    registers: Address,
}

impl Arguments {
    pub fn of(VaList([offsets, stack, registers, _]): VaList) -> Arguments {
        let offsets = [offsets as u32 as usize, (offsets >> 32) as usize];
        Arguments {
            offsets,
            stack: Address(stack as usize),
            registers: Address(registers as usize),
        }
    }

    pub fn at(list: Address) -> Arguments {
        let [offsets, stack, registers] = [0, 8, 16].map(|at| (list + at).read(8));
        Arguments::of(VaList([offsets, stack, registers, 0]))
    }

    pub fn next(&mut self, class: Class) -> u128 {
        let (offset, step, end) = match class {
            Class::Word => (&mut self.offsets[0], 8, 48),
            _ => (&mut self.offsets[1], 16, 176),
        };
        let size = if class == Class::Quad { 16 } else { 8 };
        let place = if *offset < end {
            *offset += step;
            self.registers + (*offset - step)
        } else {
            let place = Address(self.stack.0.next_multiple_of(size));
            self.stack = place + size;
            place
        };
        let high = if class == Class::Quad { (place + 8).read(8) } else { 0 };
        u128::from(high) << 64 | u128::from(place.read(8))
    }
}
