//! Encodes the few aarch64 instructions that the baseline tier uses, with operands chosen at run time.

use perigord_ast::{Binary, Width};

use crate::processor::assembler::{Arithmetic, Assembler, Label, Operand, Register, at, registers};

/// Has a call's value, and is scratch.
pub(crate) const VALUE: Register = Register(9);
/// Those of a call. The third and fourth are scratch, and the third has a call's status.
pub(crate) const ARGUMENTS: [Register; 6] = registers([0, 1, 2, 3, 4, 5]);
/// Those that brief variables may have.
pub(crate) const VARIABLES: [Register; 6] = registers([1, 0, 4, 5, 10, 11]);
/// These two are preserved across calls, and saved beneath the frame pointer.
pub(crate) const COUNTERS: Register = Register(19);
pub(crate) const UNIT: Register = Register(20);
pub(crate) const THREAD: Register = Register(21);
pub(crate) const FRAME: Register = Register(29);
pub(crate) const STACK: Register = Register(31);

/// For the assembler's own use: a constant, a value from memory, and an address.
const CONSTANT: Register = Register(15);
const LOADED: Register = Register(16);
const ADDRESS: Register = Register(17);
/// Most instructions take the stack pointer's number for this.
const ZERO: Register = Register(31);

/// The number of a condition in an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Condition(u8);

impl Condition {
    pub const EQUAL: Condition = Condition(0);
    pub const NOT_EQUAL: Condition = Condition(1);
    pub const ABOVE_OR_EQUAL: Condition = Condition(2);
    pub const BELOW: Condition = Condition(3);
    pub const OVERFLOW: Condition = Condition(6);
    pub const BELOW_OR_EQUAL: Condition = Condition(9);
    pub const LESS: Condition = Condition(11);
    pub const LESS_OR_EQUAL: Condition = Condition(13);

    pub fn not(self) -> Condition {
        Condition(self.0 ^ 1)
    }
}

const JUMP_IF: u32 = 0x5400_0000;
const MOVE: u32 = 0x2A00_0000;
/// Forms of sums and differences whose first operand may be the stack pointer.
const ADD_EXTENDED: u32 = 0x0B20_6000;
const SUBTRACT_EXTENDED: u32 = 0x4B20_6000;
const SETS_FLAGS: u32 = 1 << 29;

/// The distance is from the end of these bytes.
pub(crate) fn aim_jump(end: &mut [u8], distance: i32) -> Option<()> {
    let (word, distance) = (u32::from_le_bytes(end.try_into().ok()?), distance / 4 + 1);
    let (bits, at) = if word >> 24 == JUMP_IF >> 24 { (19, 5) } else { (26, 0) };
    (distance.unsigned_abs() < 1 << (bits - 1)).then_some(())?;
    end.copy_from_slice(&(word | (distance as u32 & ((1 << bits) - 1)) << at).to_le_bytes());
    Some(())
}

impl Assembler {
    fn word(&mut self, word: u32) {
        self.section().extend_from_slice(&word.to_le_bytes());
    }

    fn op(&mut self, wide: bool, opcode: u32, to: Register, a: Register, b: Register) {
        let registers = u32::from(b.0) << 16 | u32::from(a.0) << 5 | u32::from(to.0);
        self.word(u32::from(wide) << 31 | opcode | registers);
    }

    /// An instruction with no third register.
    fn short_op(&mut self, wide: bool, opcode: u32, to: Register, a: Register) {
        self.op(wide, opcode, to, a, Register(0));
    }

    fn add_constant(&mut self, to: Register, from: Register, value: i32) {
        if let size @ ..4096 = value.unsigned_abs() {
            let opcode = if value < 0 { 0x5100_0000 } else { 0x1100_0000 };
            return self.short_op(true, opcode | size << 10, to, from);
        }
        self.constant(CONSTANT, i64::from(value) as u64);
        self.op(true, ADD_EXTENDED, to, from, CONSTANT);
    }

    /// A load or a store of `1 << scale` bytes. `kind` is 0 to store, 1 to load, and 3 to load with the sign.
    fn access(&mut self, scale: u32, kind: u32, register: Register, memory: Operand) {
        let Operand::Memory(mut base, index, mut offset) = memory else {
            unreachable!("it is in memory")
        };
        let opcode = scale << 30 | 0x3800_0000 | kind << 22;
        let scaled = u32::try_from(offset).ok().filter(|it| it.is_multiple_of(1 << scale));
        let scaled = scaled.map(|it| it >> scale).filter(|&it| it < 4096);
        let is_near = scaled.is_some() || (-256..256).contains(&offset);
        if index.is_some() || !is_near {
            let rest = if is_near { offset } else { 0 };
            self.address(ADDRESS, Operand::Memory(base, index, offset - rest));
            (base, offset) = (ADDRESS, rest);
        }
        let place = scaled.map_or((offset as u32 & 0x1FF) << 12, |it| 1 << 24 | it << 10);
        self.short_op(false, opcode | place, register, base);
    }

    fn in_register(&mut self, wide: bool, operand: impl Into<Operand>) -> Register {
        match operand.into() {
            Operand::Register(register) => register,
            memory => (self.access(2 + u32::from(wide), 1, LOADED, memory), LOADED).1,
        }
    }

    pub fn load(&mut self, to: Register, from: impl Into<Operand>) {
        match from.into() {
            Operand::Register(from) if from == STACK || to == STACK => {
                self.add_constant(to, from, 0)
            }
            Operand::Register(from) => self.op(true, MOVE, to, ZERO, from),
            memory => self.access(3, 1, to, memory),
        }
    }

    pub fn store(&mut self, to: Operand, from: Register) {
        match to {
            Operand::Register(to) => self.load(to, from),
            memory => self.access(3, 0, from, memory),
        }
    }

    /// A narrow integer is extended to 32 bits.
    pub fn load_narrow(&mut self, width: Width, to: Register, from: Operand) {
        let kind = if matches!(width, Width::I8 | Width::I16) { 3 } else { 1 };
        self.access(width.bytes().ilog2(), kind, to, from);
    }

    pub fn store_narrow(&mut self, width: Width, to: Operand, from: Register) {
        self.access(width.bytes().ilog2(), 0, from, to);
    }

    pub fn store_byte(&mut self, to: Operand, value: u8) {
        self.constant(LOADED, value.into());
        self.access(0, 0, LOADED, to);
    }

    pub fn store_constant(&mut self, to: Operand, value: i32) {
        self.constant(LOADED, i64::from(value) as u64);
        self.store(to, LOADED);
    }

    pub fn address(&mut self, to: Register, of: Operand) {
        let Operand::Memory(mut base, index, offset) = of else { unreachable!("it is in memory") };
        if let Some((index, shift)) = index {
            self.op(true, ADD_EXTENDED | u32::from(shift) << 10, to, base, index);
            base = to;
        }
        if offset != 0 || base != to {
            self.add_constant(to, base, offset);
        }
    }

    /// It leaves the flags alone.
    pub fn constant(&mut self, to: Register, bits: u64) {
        // The first instruction fills the other parts, with ones if the top part has only those.
        let filler = if bits >> 48 == 0xFFFF { 0xFFFF } else { 0 };
        let part = |at: u32| (bits >> (16 * at)) as u32 & 0xFFFF;
        let first = (0..4).find(|&at| part(at) != filler).unwrap_or(0);
        let opcode = if filler == 0 { 0xD280_0000 } else { 0x9280_0000 };
        self.word(opcode | first << 21 | (part(first) ^ filler) << 5 | u32::from(to.0));
        for at in (first + 1..4).filter(|&at| part(at) != filler) {
            self.word(0xF280_0000 | at << 21 | part(at) << 5 | u32::from(to.0));
        }
    }

    pub fn arithmetic(
        &mut self,
        wide: bool,
        op: Arithmetic,
        to: Register,
        other: impl Into<Operand>,
    ) {
        let opcode = match op {
            Arithmetic::Add => 0x2B00_0000,
            Arithmetic::Or => MOVE,
            Arithmetic::And => 0x0A00_0000,
            Arithmetic::Xor => 0x4A00_0000,
            Arithmetic::Compare if to == STACK => SUBTRACT_EXTENDED | SETS_FLAGS,
            Arithmetic::Subtract | Arithmetic::Compare => 0x6B00_0000,
        };
        let other = self.in_register(wide, other);
        self.op(wide, opcode, if op == Arithmetic::Compare { ZERO } else { to }, to, other);
    }

    pub fn immediate(&mut self, wide: bool, op: Arithmetic, to: impl Into<Operand>, value: i32) {
        let to = to.into();
        let register = self.in_register(wide, to);
        match (op, value as u32) {
            (Arithmetic::Add, small @ ..4096) => {
                self.short_op(wide, 0x3100_0000 | small << 10, register, register)
            }
            (Arithmetic::Subtract | Arithmetic::Compare, small @ ..4096) => {
                let result = if op == Arithmetic::Compare { ZERO } else { register };
                self.short_op(wide, 0x7100_0000 | small << 10, result, register)
            }
            _ => {
                self.constant(CONSTANT, i64::from(value) as u64);
                self.arithmetic(wide, op, register, CONSTANT);
            }
        }
        if matches!(to, Operand::Memory(..)) && op != Arithmetic::Compare {
            self.access(2 + u32::from(wide), 0, register, to);
        }
    }

    pub fn test(&mut self, wide: bool, register: Register, other: impl Into<Operand>) {
        let other = self.in_register(wide, other);
        self.op(wide, 0x6A00_0000, ZERO, register, other);
    }

    /// The mask is some of the lowest bits.
    pub fn test_byte(&mut self, operand: Operand, mask: u8) {
        assert!((mask + 1).is_power_of_two());
        self.access(0, 1, LOADED, operand);
        self.short_op(false, 0x7200_0000 | mask.ilog2() << 10, ZERO, LOADED);
    }

    pub fn increment(&mut self, counter: Operand) {
        self.immediate(false, Arithmetic::Add, counter, 1);
    }

    /// A count that is not given is in the fourth argument's register.
    pub fn shift(&mut self, wide: bool, op: Binary, register: Register, count: Option<u8>) {
        let kind = match op {
            Binary::ShiftLeft => 0,
            Binary::ShiftRight => 2,
            _ => 1,
        };
        let count =
            count.map_or(ARGUMENTS[3], |it| (self.constant(CONSTANT, it.into()), CONSTANT).1);
        self.op(wide, 0x1AC0_2000 | kind << 10, register, register, count);
    }

    /// Puts a cell in the vector register with this number, which is below 8.
    pub fn load_float(&mut self, to: u8, from: Operand) {
        let from = self.in_register(true, from);
        self.short_op(true, 0x1E67_0000, Register(to), from);
    }

    /// Makes a cell of the float in a vector register.
    pub fn take_float(&mut self, wide: bool, to: Register, from: u8) {
        self.short_op(wide, 0x1E26_0000 | u32::from(wide) << 22, to, Register(from));
    }

    /// Adds, subtracts, multiplies or divides vector register 0 by 1.
    pub fn float_arithmetic(&mut self, wide: bool, op: Binary) {
        let kind = match op {
            Binary::Add => 2,
            Binary::Subtract => 3,
            Binary::Multiply => 0,
            _ => 1,
        };
        let opcode = 0x1E20_0800 | u32::from(wide) << 22 | kind << 12;
        self.op(false, opcode, Register(0), Register(0), Register(1));
    }

    /// From 32 bits to 64.
    pub fn extend(&mut self, is_signed: bool, to: Register, from: Operand) {
        let from = self.in_register(false, from);
        match is_signed {
            true => self.short_op(true, 0x1340_7C00, to, from),
            false => self.op(false, MOVE, to, ZERO, from),
        }
    }

    /// One that `is_checked` sets the flag of an overflow.
    pub fn multiply(&mut self, wide: bool, is_checked: bool, to: Register, by: Operand) {
        let by = self.in_register(wide, by);
        if is_checked {
            // smulh or smull
            self.op(true, if wide { 0x1B40_7C00 } else { 0x1B20_7C00 }, CONSTANT, to, by);
        }
        self.op(wide, 0x1B00_7C00, to, to, by);
        if is_checked {
            // Compares that with the product's sign, or with the product extended.
            self.op(true, if wide { 0x6B80_FC00 } else { 0x6B20_C000 }, ZERO, CONSTANT, to);
            self.word(0xFA40_0BE1); // ccmp xzr, #0, only the overflow flag, eq
        }
    }

    /// Makes a register 1 or 0.
    pub fn set_if(&mut self, condition: Condition, to: Register) {
        self.op(false, 0x1A80_0400 | u32::from(condition.not().0) << 12, to, ZERO, ZERO);
    }

    pub fn load_if(&mut self, condition: Condition, to: Register, from: Operand) {
        let from = self.in_register(true, from);
        self.op(true, 0x1A80_0000 | u32::from(condition.0) << 12, to, from, to);
    }

    fn relative(&mut self, word: u32, target: Label) {
        self.word(word);
        self.jumps_to(target);
    }

    pub fn jump(&mut self, target: Label) {
        self.relative(0x1400_0000, target);
    }

    pub fn jump_if(&mut self, condition: Condition, target: Label) {
        self.relative(JUMP_IF | u32::from(condition.0), target);
    }

    pub fn jump_through(&mut self, target: Register) {
        self.word(0xD61F_0000 | u32::from(target.0) << 5);
    }

    /// Of a subroutine that calls nothing.
    pub fn call(&mut self, target: Label) {
        self.relative(0x9400_0000, target);
    }

    pub fn call_through(&mut self, target: impl Into<Operand>) {
        let target = self.in_register(true, target);
        self.word(0xD63F_0000 | u32::from(target.0) << 5);
        self.load(VALUE, ARGUMENTS[0]);
        self.load(ARGUMENTS[2], ARGUMENTS[1]);
    }

    pub fn call_guest(&mut self, entry: impl Into<Operand>) {
        self.call_through(entry);
    }

    pub fn ret(&mut self) {
        self.word(0xD65F_03C0);
    }

    fn push(&mut self, [low, high]: [Register; 2]) {
        self.short_op(true, 0x29BF_0000 | u32::from(high.0) << 10, low, STACK);
    }

    fn pop(&mut self, [low, high]: [Register; 2]) {
        self.short_op(true, 0x28C1_0000 | u32::from(high.0) << 10, low, STACK);
    }

    /// Gives the place for [`set_frame_size`](Self::set_frame_size).
    pub fn open_frame(&mut self, counters: u64, unit: u64) -> Label {
        self.push([FRAME, Register(30)]);
        self.load(FRAME, STACK);
        self.push([UNIT, COUNTERS]);
        self.constant(COUNTERS, counters);
        self.constant(UNIT, unit);
        self.constant(CONSTANT, 0);
        let place = self.here();
        self.op(true, SUBTRACT_EXTENDED, STACK, STACK, CONSTANT);
        place
    }

    /// The code of a frame of 64 KB or more must not run.
    pub fn set_frame_size(&mut self, place: Label, bytes: u32) {
        let word = 0xD280_0000 | (bytes & 0xFFFF) << 5 | u32::from(CONSTANT.0);
        self.bytes_before(place).copy_from_slice(&word.to_le_bytes());
    }

    /// Returns the value and the status.
    pub fn close_frame(&mut self) {
        self.load(ARGUMENTS[0], VALUE);
        self.load(ARGUMENTS[1], ARGUMENTS[2]);
        self.address(STACK, at(FRAME, -16));
        self.pop([UNIT, COUNTERS]);
        self.pop([FRAME, Register(30)]);
        self.ret();
    }

    pub fn push_variables(&mut self) {
        VARIABLES.as_chunks().0.iter().for_each(|&pair| self.push(pair));
    }

    pub fn pop_variables(&mut self) {
        VARIABLES.as_chunks().0.iter().rev().for_each(|&pair| self.pop(pair));
    }
}
