//! What the baseline tier's assemblers share: operands, labels and the two sections of code.
//!
//! An instruction takes a register or memory for most operands. A processor that cannot do so has
//! registers of its own to spare.

use super::aim_jump;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Register(pub(super) u8);

pub(super) const fn registers([a, b, c, d, e, f]: [u8; 6]) -> [Register; 6] {
    [Register(a), Register(b), Register(c), Register(d), Register(e), Register(f)]
}

#[derive(Clone, Copy)]
pub(crate) enum Operand {
    Register(Register),
    /// A base, an index with its shift, and a displacement.
    Memory(Register, Option<(Register, u8)>, i32),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Operand {
        Operand::Register(register)
    }
}

pub(crate) fn at(base: Register, displacement: i32) -> Operand {
    Operand::Memory(base, None, displacement)
}

/// An operation that leaves its result in its first operand. Only sums and differences set the flags for certain.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Arithmetic {
    Add,
    Or,
    And,
    Subtract,
    Xor,
    Compare,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Label(u32);

/// Marks an offset in the cold section, which follows the other.
const COLD: u32 = 1 << 31;

#[derive(Default)]
pub(crate) struct Assembler {
    sections: [Vec<u8>; 2],
    pub is_cold: bool,
    labels: Vec<u32>,
    /// Where a jump ends, and its target.
    jumps: Vec<(u32, Label)>,
}

impl Assembler {
    #[inline]
    pub(super) fn section(&mut self) -> &mut Vec<u8> {
        &mut self.sections[usize::from(self.is_cold)]
    }

    fn position(&self) -> u32 {
        self.sections[usize::from(self.is_cold)].len() as u32 | if self.is_cold { COLD } else { 0 }
    }

    fn resolve(&self, position: u32) -> u32 {
        if position & COLD == 0 {
            position
        } else {
            self.sections[0].len() as u32 + position - COLD
        }
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(u32::MAX);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.position();
    }

    pub fn here(&mut self) -> Label {
        let label = self.label();
        (self.bind(label), label).1
    }

    /// Valid once all code is emitted.
    pub fn offset_of(&self, label: Label) -> u32 {
        self.resolve(self.labels[label.0 as usize])
    }

    /// `None` if a jump cannot reach its target.
    pub fn finish(&self) -> Option<Vec<u8>> {
        let mut code = self.sections.concat();
        for &(end, target) in &self.jumps {
            let end = self.resolve(end);
            let distance = self.offset_of(target).wrapping_sub(end);
            aim_jump(&mut code[end as usize - 4..end as usize], distance as i32)?;
        }
        Some(code)
    }

    /// The four bytes before a label.
    pub(super) fn bytes_before(&mut self, label: Label) -> &mut [u8] {
        let position = self.labels[label.0 as usize];
        let (section, end) = (usize::from(position & COLD != 0), (position & !COLD) as usize);
        &mut self.sections[section][end - 4..end]
    }

    /// Says that the last four bytes are a jump's, to be aimed at this.
    pub(super) fn jumps_to(&mut self, target: Label) {
        self.jumps.push((self.position(), target));
    }
}
