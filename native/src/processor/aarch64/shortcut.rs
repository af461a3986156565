//! The code of a [shortcut](crate::shortcut). The stub's address comes in x17.

use super::code::{JUMP_TO_X16, load, move_wide};
use super::{ASYNC, ERROR, SELF};
use crate::places::{Gpr, Location, Slot};
use crate::processor::{
    CALLER, CELLS, FRAME, HAS_UNWOUND, OUTER_CALLER, STACK_WORDS, STUB, STUB_PAYLOAD, Shortcut,
};

type Register = u32;

const SCRATCH: Register = 9;
/// The address of a thread-local, or else the anchor.
const POINTER: Register = 10;
const ENTRY: Register = 11;
const OTHER: Register = 12;
const ANCHOR: Register = 21;
const SP: Register = 31;

const LOAD: u32 = load(0, 0, 0);
const STORE: u32 = 0xf900_0000;
/// Turns either into one of a `double`.
const FLOAT: u32 = 1 << 26;
const IF_ZERO: u32 = 0xb400_0000;
const IF_NOT_ZERO: u32 = 0xb500_0000;

fn number(register: Gpr) -> Register {
    match register {
        Gpr::Argument(index) | Gpr::Result(index) => index.into(),
        Gpr::ResultAddress => 8,
        Gpr::SwiftSelf => 20,
        Gpr::SwiftError => 21,
        Gpr::SwiftAsync => 22,
    }
}

#[derive(Default)]
struct Code(Vec<u32>);

impl Code {
    fn memory(&mut self, op: u32, register: Register, base: Register, offset: usize) {
        assert!(offset.is_multiple_of(8) && offset < 8 << 12, "a word at {offset} is out of reach");
        self.0.push(op | (offset as u32 / 8) << 10 | base << 5 | register);
    }

    /// Moves between a slot's register and a word of the frame.
    fn slot(&mut self, op: u32, slot: &Slot, offset: usize) -> Option<()> {
        match slot.location {
            Location::Gpr(register) => self.memory(op, number(register), SP, offset),
            Location::VectorLow(register) => self.memory(op | FLOAT, register.into(), SP, offset),
            Location::Stack(at @ ..4096) if at.is_multiple_of(8) => {
                self.memory(LOAD, SCRATCH, SP, FRAME + at as usize);
                self.memory(STORE, SCRATCH, SP, offset);
            }
            _ => return None,
        }
        Some(())
    }

    fn constant(&mut self, register: Register, value: usize) {
        let parts = (0..4).map(|part| ((value >> (16 * part)) as u16, part));
        let needed = parts.filter(|&(bits, part)| bits != 0 || part == 0);
        self.0.extend(needed.map(|(bits, part)| move_wide(register, bits, part)));
    }

    fn add(&mut self, to: Register, from: Register, value: isize) {
        let op = if value < 0 { 0xd100_0000 } else { 0x9100_0000 };
        self.0.push(op | (value.unsigned_abs() as u32) << 10 | from << 5 | to);
    }

    fn subtract(&mut self, to: Register, a: Register, b: Register) {
        self.0.push(0xcb00_0000 | b << 16 | a << 5 | to);
    }

    fn point_at_thread_local(&mut self, offset: i32) {
        self.0.push(0xd53b_d040 | POINTER); // mrs, tpidr_el0
        self.constant(OTHER, offset as usize);
        self.0.push(0x8b00_0000 | OTHER << 16 | POINTER << 5 | POINTER); // add
    }

    /// A jump forward on a register's being zero or not, to where [`land`](Self::land) is later called.
    fn branch(&mut self, op: u32, register: Register) -> usize {
        self.0.push(op | register);
        self.0.len() - 1
    }

    fn land(&mut self, from: usize) {
        self.0[from] |= ((self.0.len() - from) as u32) << 5;
    }

    /// Puts back the registers that the call has changed, but for the stack pointer.
    fn restore(&mut self) {
        self.memory(LOAD, ANCHOR, SP, 8 * ERROR);
        self.memory(LOAD, 30, SP, CALLER + 8);
    }
}

pub(crate) fn assemble_shortcut(shortcut: &Shortcut) -> Option<Vec<u8>> {
    let &Shortcut { params, results, layout, current, innermost, general_entry } = shortcut;
    let transfer = |index: usize| layout.transfer + 8 * index;
    let mut code = Code::default();

    code.point_at_thread_local(current);
    code.memory(LOAD, POINTER, POINTER, 0);
    let has_no_thread = code.branch(IF_ZERO, POINTER);
    // The code is read once, since it may be withdrawn at any time.
    code.memory(LOAD, ENTRY, 17, STUB_PAYLOAD);
    code.memory(LOAD, ENTRY, ENTRY, layout.machine_entry);
    code.constant(OTHER, layout.interpreted);
    code.subtract(OTHER, OTHER, ENTRY);
    let is_interpreted = code.branch(IF_ZERO, OTHER);

    code.add(SP, SP, -(FRAME as isize));
    let callers = [29, 30, 19].into_iter().zip((CALLER..).step_by(8));
    for (register, at) in
        callers.chain([(20, 8 * SELF), (21, 8 * ERROR), (22, 8 * ASYNC), (17, STUB)])
    {
        code.memory(STORE, register, SP, at);
    }
    let is_in_place = |(index, slot): &(usize, &Slot)| {
        *index < 6 && slot.location == Location::Gpr(Gpr::Argument(*index as u8))
    };
    let misplaced = || params.iter().enumerate().filter(|it| !is_in_place(it));
    misplaced().try_for_each(|(index, slot)| code.slot(STORE, slot, CELLS + 8 * index))?;
    code.add(ANCHOR, POINTER, 0);
    for (index, _) in misplaced() {
        let register = if index < 6 { index as Register } else { SCRATCH };
        code.memory(LOAD, register, SP, CELLS + 8 * index);
        if register == SCRATCH {
            code.memory(STORE, SCRATCH, ANCHOR, transfer(index));
        }
    }
    for (index, offset) in layout.stack_words.into_iter().enumerate() {
        code.memory(LOAD, SCRATCH, ANCHOR, offset);
        code.memory(STORE, SCRATCH, SP, STACK_WORDS + 8 * index);
    }
    code.point_at_thread_local(innermost);
    code.memory(LOAD, SCRATCH, POINTER, 0);
    code.memory(STORE, SCRATCH, SP, CALLER + OUTER_CALLER);
    code.add(SCRATCH, SP, CALLER as isize);
    code.memory(STORE, SCRATCH, POINTER, 0);
    code.0.push(0xd63f_0000 | ENTRY << 5); // blr
    code.point_at_thread_local(innermost);
    code.memory(LOAD, SCRATCH, SP, CALLER + OUTER_CALLER);
    code.memory(STORE, SCRATCH, POINTER, 0);
    code.add(POINTER, ANCHOR, 0);
    code.restore();
    let has_unwound = code.branch(IF_NOT_ZERO, 1);

    for (index, slot) in results.iter().enumerate() {
        if index > 0 {
            code.memory(LOAD, SCRATCH, POINTER, transfer(index));
        } else if slot.location == Location::Gpr(Gpr::Result(0)) {
            continue;
        }
        code.memory(STORE, if index > 0 { SCRATCH } else { 0 }, SP, CELLS);
        code.slot(LOAD, slot, CELLS)?;
    }
    code.add(SP, SP, FRAME as isize);
    code.0.push(0xd65f_03c0); // ret

    code.land(has_unwound);
    let [top, limit] = layout.stack_words;
    code.memory(LOAD, SCRATCH, SP, STACK_WORDS + 8);
    let had_no_stack = code.branch(IF_ZERO, SCRATCH);
    code.memory(LOAD, OTHER, POINTER, limit);
    code.subtract(OTHER, OTHER, SCRATCH);
    let was_replaced = code.branch(IF_NOT_ZERO, OTHER);
    code.land(had_no_stack);
    code.memory(LOAD, SCRATCH, SP, STACK_WORDS);
    code.memory(STORE, SCRATCH, POINTER, top);
    code.land(was_replaced);
    code.memory(LOAD, 17, SP, STUB);
    code.add(17, 17, HAS_UNWOUND as isize);
    code.add(SP, SP, FRAME as isize);

    code.land(is_interpreted);
    code.land(has_no_thread);
    code.constant(16, general_entry);
    code.0.push(JUMP_TO_X16);
    Some(code.0.into_iter().flat_map(u32::to_le_bytes).collect())
}
