//! Encodes the few x86-64 instructions that the baseline tier uses, with operands chosen at run time.

use perigord_ast::{Binary, Width};

use crate::processor::assembler::{Arithmetic, Assembler, Label, Operand, Register, at, registers};

/// Has a call's value, and is scratch.
pub(crate) const VALUE: Register = Register(0);
/// Those of a call. The third and fourth are scratch, and the third has a call's status.
pub(crate) const ARGUMENTS: [Register; 6] = registers([7, 6, 2, 1, 8, 9]);
/// Those that brief variables may have.
pub(crate) const VARIABLES: [Register; 6] = registers([6, 7, 8, 9, 10, 11]);
/// These two are kept beneath the frame pointer, since a guest's function does not preserve them.
pub(crate) const COUNTERS: Register = Register(3);
pub(crate) const UNIT: Register = Register(14);
pub(crate) const THREAD: Register = Register(15);
pub(crate) const FRAME: Register = Register(5);
pub(crate) const STACK: Register = Register(4);

/// The low half of the opcode of a conditional jump, move or set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Condition(u8);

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

/// The number of an operation in the group that shares its encodings with `add`.
fn number(op: Arithmetic) -> u8 {
    [0, 1, 4, 5, 6, 7][op as usize]
}

/// The distance is from the end of these bytes.
pub(crate) fn aim_jump(end: &mut [u8], distance: i32) -> Option<()> {
    end.copy_from_slice(&distance.to_le_bytes());
    Some(())
}

impl Assembler {
    fn bytes(&mut self, bytes: &[u8]) {
        self.section().extend_from_slice(bytes);
    }

    /// An instruction with a ModRM byte. `field` is a register's number, or more of the opcode.
    #[inline]
    fn encode(&mut self, wide: bool, opcode: &[u8], field: u8, operand: impl Into<Operand>) {
        let (operand, code) = (operand.into(), self.section());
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
            0 if base != FRAME.0 => (0x00, 0),
            -128..=127 => (0x40, 1),
            _ => (0x80, 4),
        };
        match index {
            None if base != STACK.0 => code.push(mode | field | base),
            _ => {
                let (index, shift) = index.unwrap_or((STACK, 0));
                code.extend([mode | field | STACK.0, shift << 6 | (index.0 & 7) << 3 | base]);
            }
        }
        code.extend_from_slice(&displacement.to_le_bytes()[..length]);
    }

    fn op(&mut self, wide: bool, opcode: &[u8], register: Register, operand: impl Into<Operand>) {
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
        self.op(wide, &[number(op) << 3 | 3], to, other);
    }

    pub fn immediate(&mut self, wide: bool, op: Arithmetic, to: impl Into<Operand>, value: i32) {
        let is_short = i8::try_from(value).is_ok();
        self.encode(wide, &[if is_short { 0x83 } else { 0x81 }], number(op), to);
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

    /// Makes a register 1 or 0, by way of `al`.
    pub fn set_if(&mut self, condition: Condition, to: Register) {
        self.encode(false, &[0x0F, 0x90 | condition.0], 0, VALUE);
        self.op(false, &[0x0F, 0xB6], to, VALUE);
    }

    pub fn load_if(&mut self, condition: Condition, to: Register, from: Operand) {
        self.op(true, &[0x0F, 0x40 | condition.0], to, from);
    }

    fn push(&mut self, register: Register) {
        self.bytes(&[0x41, 0x50 | register.0 & 7][usize::from(register.0 < 8)..]);
    }

    fn pop(&mut self, register: Register) {
        self.bytes(&[0x41, 0x58 | register.0 & 7][usize::from(register.0 < 8)..]);
    }

    fn relative(&mut self, opcode: &[u8], target: Label) {
        self.bytes(opcode);
        self.bytes(&[0; 4]);
        self.jumps_to(target);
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

    /// A narrow integer is extended to 32 bits.
    pub fn load_narrow(&mut self, width: Width, to: Register, from: Operand) {
        let (wide, opcode): (_, &[u8]) = match width {
            Width::I8 => (false, &[0x0F, 0xBE]),
            Width::U8 => (false, &[0x0F, 0xB6]),
            Width::I16 => (false, &[0x0F, 0xBF]),
            Width::U16 => (false, &[0x0F, 0xB7]),
            width => (width.bytes() == 8, &[0x8B]),
        };
        self.op(wide, opcode, to, from);
    }

    /// A byte must come from a scratch register, whose low byte can be named with no prefix.
    pub fn store_narrow(&mut self, width: Width, to: Operand, from: Register) {
        let bytes = width.bytes();
        if bytes == 2 {
            self.bytes(&[0x66]);
        }
        self.op(bytes == 8, &[if bytes == 1 { 0x88 } else { 0x89 }], from, to);
    }

    pub fn store_byte(&mut self, to: Operand, value: u8) {
        self.encode(false, &[0xC6], 0, to);
        self.bytes(&[value]);
    }

    /// From 32 bits to 64.
    pub fn extend(&mut self, is_signed: bool, to: Register, from: Operand) {
        self.op(is_signed, &[if is_signed { 0x63 } else { 0x8B }], to, from);
    }

    /// One that `is_checked` sets the flag of an overflow.
    pub fn multiply(&mut self, wide: bool, _is_checked: bool, to: Register, by: Operand) {
        self.op(wide, &[0x0F, 0xAF], to, by);
    }

    /// A count that is not given is in the fourth argument's register.
    pub fn shift(&mut self, wide: bool, op: Binary, register: Register, count: Option<u8>) {
        let kind = match op {
            Binary::ShiftLeft => 4,
            Binary::ShiftRight => 7,
            _ => 5,
        };
        self.encode(wide, &[if count.is_some() { 0xC1 } else { 0xD3 }], kind, register);
        self.bytes(count.as_slice());
    }

    /// Puts a cell in the vector register with this number, which is below 8.
    pub fn load_float(&mut self, to: u8, from: Operand) {
        self.bytes(&[0x66]);
        self.encode(true, &[0x0F, 0x6E], to, from);
    }

    /// Makes a cell of the float in a vector register.
    pub fn take_float(&mut self, wide: bool, to: Register, from: u8) {
        self.bytes(&[0x66]);
        self.encode(wide, &[0x0F, 0x7E], from, to);
    }

    /// Adds, subtracts, multiplies or divides vector register 0 by 1.
    pub fn float_arithmetic(&mut self, wide: bool, op: Binary) {
        let opcode = match op {
            Binary::Add => 0x58,
            Binary::Subtract => 0x5C,
            Binary::Multiply => 0x59,
            _ => 0x5E,
        };
        self.bytes(&[if wide { 0xF2 } else { 0xF3 }, 0x0F, opcode, 0xC1]);
    }

    /// Gives the place for [`set_frame_size`](Self::set_frame_size).
    pub fn open_frame(&mut self, counters: u64, unit: u64) -> Label {
        self.push(FRAME);
        self.load(FRAME, STACK);
        self.constant(COUNTERS, counters);
        self.constant(UNIT, unit);
        self.push(COUNTERS);
        self.push(UNIT);
        self.immediate(true, Arithmetic::Subtract, STACK, i32::MAX);
        self.here()
    }

    pub fn set_frame_size(&mut self, place: Label, bytes: u32) {
        self.bytes_before(place).copy_from_slice(&bytes.to_le_bytes());
    }

    pub fn call_guest(&mut self, entry: impl Into<Operand>) {
        self.call_through(entry);
        self.load(COUNTERS, at(FRAME, -8));
        self.load(UNIT, at(FRAME, -16));
    }

    /// Returns the value and the status.
    pub fn close_frame(&mut self) {
        const LEAVE: u8 = 0xC9;
        self.bytes(&[LEAVE]);
        self.ret();
    }

    pub fn push_variables(&mut self) {
        VARIABLES.into_iter().for_each(|register| self.push(register));
    }

    pub fn pop_variables(&mut self) {
        VARIABLES.into_iter().rev().for_each(|register| self.pop(register));
    }
}
