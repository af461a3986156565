//! Encodes the few x86-64 instructions that the baseline tier uses, with operands chosen at run time.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Register(u8);

pub(super) const RAX: Register = Register(0);
pub(super) const RCX: Register = Register(1);
pub(super) const RDX: Register = Register(2);
pub(super) const RBX: Register = Register(3);
pub(super) const RSP: Register = Register(4);
pub(super) const RBP: Register = Register(5);
pub(super) const RSI: Register = Register(6);
pub(super) const RDI: Register = Register(7);
pub(super) const R8: Register = Register(8);
pub(super) const R9: Register = Register(9);
pub(super) const R10: Register = Register(10);
pub(super) const R11: Register = Register(11);
pub(super) const R14: Register = Register(14);
pub(super) const R15: Register = Register(15);

#[derive(Clone, Copy)]
pub(super) enum Operand {
    Register(Register),
    /// A base, an index with its shift, and a displacement.
    Memory(Register, Option<(Register, u8)>, i32),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Operand {
        Operand::Register(register)
    }
}

pub(super) fn at(base: Register, displacement: i32) -> Operand {
    Operand::Memory(base, None, displacement)
}

/// The low half of the opcode of a conditional jump, move or set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Condition(u8);

impl Condition {
    pub const OVERFLOW: Condition = Condition(0x0);
    pub const BELOW: Condition = Condition(0x2);
    pub const ABOVE_OR_EQUAL: Condition = Condition(0x3);
    pub const EQUAL: Condition = Condition(0x4);
    pub const NOT_EQUAL: Condition = Condition(0x5);
    pub const BELOW_OR_EQUAL: Condition = Condition(0x6);
    pub const LESS: Condition = Condition(0xC);
    pub const LESS_OR_EQUAL: Condition = Condition(0xE);

    pub fn not(self) -> Condition {
        Condition(self.0 ^ 1)
    }
}

/// An instruction of the group that shares its encodings with `add`.
#[derive(Clone, Copy)]
pub(super) enum Arithmetic {
    Add = 0,
    Or = 1,
    And = 4,
    Subtract = 5,
    Xor = 6,
    Compare = 7,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Label(u32);

/// Marks an offset in the cold section, which follows the other.
const COLD: u32 = 1 << 31;

#[derive(Default)]
pub(super) struct Assembler {
    sections: [Vec<u8>; 2],
    pub is_cold: bool,
    labels: Vec<u32>,
    /// Where a jump ends, and its target.
    jumps: Vec<(u32, Label)>,
}

impl Assembler {
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.sections[usize::from(self.is_cold)].extend_from_slice(bytes);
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

    pub fn finish(&self) -> Vec<u8> {
        let mut code = self.sections.concat();
        for &(end, target) in &self.jumps {
            let end = self.resolve(end);
            let distance = self.offset_of(target).wrapping_sub(end);
            code[end as usize - 4..end as usize].copy_from_slice(&distance.to_le_bytes());
        }
        code
    }

    /// Replaces the four bytes before a label.
    pub fn patch(&mut self, label: Label, value: u32) {
        let position = self.labels[label.0 as usize];
        let (section, end) = (usize::from(position & COLD != 0), (position & !COLD) as usize);
        self.sections[section][end - 4..end].copy_from_slice(&value.to_le_bytes());
    }

    /// An instruction with a ModRM byte. `field` is a register's number, or more of the opcode.
    #[inline]
    pub fn encode(&mut self, wide: bool, opcode: &[u8], field: u8, operand: impl Into<Operand>) {
        let (operand, code) = (operand.into(), &mut self.sections[usize::from(self.is_cold)]);
        let (base, index) = match operand {
            Operand::Register(register) => (register.0, None),
            Operand::Memory(base, index, _) => (base.0, index),
        };
        let high_index = index.map_or(0, |(index, _)| index.0 >> 3);
        let rex = u8::from(wide) << 3 | field >> 3 << 2 | high_index << 1 | base >> 3;
        code.extend((rex != 0).then_some(0x40 | rex));
        opcode.iter().for_each(|&byte| code.push(byte));
        let (field, base) = ((field & 7) << 3, base & 7);
        let Operand::Memory(.., displacement) = operand else {
            return code.push(0xC0 | field | base);
        };
        let (mode, length) = match displacement {
            0 if base != RBP.0 => (0x00, 0),
            -128..=127 => (0x40, 1),
            _ => (0x80, 4),
        };
        match index {
            None if base != RSP.0 => code.push(mode | field | base),
            _ => {
                let (index, shift) = index.unwrap_or((RSP, 0));
                code.extend([mode | field | RSP.0, shift << 6 | (index.0 & 7) << 3 | base]);
            }
        }
        code.extend_from_slice(&displacement.to_le_bytes()[..length]);
    }

    pub fn op(
        &mut self,
        wide: bool,
        opcode: &[u8],
        register: Register,
        operand: impl Into<Operand>,
    ) {
        self.encode(wide, opcode, register.0, operand);
    }

    pub fn load(&mut self, to: Register, from: impl Into<Operand>) {
        self.op(true, &[0x8B], to, from);
    }

    pub fn store(&mut self, to: Operand, from: Register) {
        self.op(true, &[0x89], from, to);
    }

    pub fn address(&mut self, to: Register, of: Operand) {
        self.op(true, &[0x8D], to, of);
    }

    /// It leaves the flags alone.
    pub fn constant(&mut self, to: Register, bits: u64) {
        let wide = bits > u32::MAX.into();
        if wide || to.0 >= 8 {
            self.bytes(&[0x40 | u8::from(wide) << 3 | to.0 >> 3]);
        }
        self.bytes(&[0xB8 | to.0 & 7]);
        self.bytes(&bits.to_le_bytes()[..if wide { 8 } else { 4 }]);
    }

    pub fn store_constant(&mut self, to: Operand, value: i32) {
        self.encode(true, &[0xC7], 0, to);
        self.bytes(&value.to_le_bytes());
    }

    pub fn arithmetic(
        &mut self,
        wide: bool,
        op: Arithmetic,
        to: Register,
        other: impl Into<Operand>,
    ) {
        self.op(wide, &[(op as u8) << 3 | 3], to, other);
    }

    pub fn immediate(&mut self, wide: bool, op: Arithmetic, to: impl Into<Operand>, value: i32) {
        let is_short = i8::try_from(value).is_ok();
        self.encode(wide, &[if is_short { 0x83 } else { 0x81 }], op as u8, to);
        self.bytes(&value.to_le_bytes()[..if is_short { 1 } else { 4 }]);
    }

    pub fn test(&mut self, wide: bool, register: Register, other: impl Into<Operand>) {
        self.op(wide, &[0x85], register, other);
    }

    pub fn test_byte(&mut self, operand: Operand, mask: u8) {
        self.encode(false, &[0xF6], 0, operand);
        self.bytes(&[mask]);
    }

    pub fn increment(&mut self, counter: Operand) {
        self.encode(false, &[0xFF], 0, counter);
    }

    pub fn shift_right(&mut self, register: Register, count: u32) {
        self.encode(true, &[0xC1], 5, register);
        self.bytes(&[count as u8]);
    }

    /// Makes a register 1 or 0, by way of `al`.
    pub fn set_if(&mut self, condition: Condition, to: Register) {
        self.encode(false, &[0x0F, 0x90 | condition.0], 0, RAX);
        self.op(false, &[0x0F, 0xB6], to, RAX);
    }

    pub fn load_if(&mut self, condition: Condition, to: Register, from: Operand) {
        self.op(true, &[0x0F, 0x40 | condition.0], to, from);
    }

    pub fn push(&mut self, register: Register) {
        self.bytes(&[0x41, 0x50 | register.0 & 7][usize::from(register.0 < 8)..]);
    }

    pub fn pop(&mut self, register: Register) {
        self.bytes(&[0x41, 0x58 | register.0 & 7][usize::from(register.0 < 8)..]);
    }

    fn relative(&mut self, opcode: &[u8], target: Label) {
        self.bytes(opcode);
        self.bytes(&[0; 4]);
        self.jumps.push((self.position(), target));
    }

    pub fn jump(&mut self, target: Label) {
        self.relative(&[0xE9], target);
    }

    pub fn jump_if(&mut self, condition: Condition, target: Label) {
        self.relative(&[0x0F, 0x80 | condition.0], target);
    }

    pub fn jump_through(&mut self, target: Register) {
        self.encode(false, &[0xFF], 4, target);
    }

    pub fn call(&mut self, target: Label) {
        self.relative(&[0xE8], target);
    }

    pub fn call_through(&mut self, target: impl Into<Operand>) {
        self.encode(false, &[0xFF], 2, target);
    }

    pub fn ret(&mut self) {
        self.bytes(&[0xC3]);
    }
}
