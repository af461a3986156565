//! The code of a [shortcut](crate::shortcut).

use super::{ASYNC, ERROR, SELF};
use crate::places::{Gpr, Location, Slot};
use crate::processor::{
    CALLER, CELLS, FRAME, HAS_UNWOUND, OUTER_CALLER, PLAIN_CODE, STACK_WORDS, STUB, STUB_PAYLOAD,
    Shortcut,
};

/// A general register's number in an instruction.
type Register = u8;

const RAX: Register = 0;
const RBX: Register = 3;
const RSP: Register = 4;
const RBP: Register = 5;
const R10: Register = 10;
const R11: Register = 11;
const ANCHOR: Register = 15;

fn number(register: Gpr) -> Register {
    match register {
        Gpr::Argument(index) => [7, 6, 2, 1, 8, 9][usize::from(index)],
        Gpr::Result(index) => [RAX, 2, 1, 8][usize::from(index)],
        Gpr::ResultAddress => RAX,
        Gpr::SwiftError => 12,
        Gpr::SwiftSelf => 13,
        Gpr::SwiftAsync => 14,
    }
}

const STORE: u8 = 0x89;
const LOAD: u8 = 0x8b;
const ADDRESS: u8 = 0x8d;
const COMPARE: u8 = 0x3b;
const IF_EQUAL: u8 = 0x84;
const IF_NOT_EQUAL: u8 = 0x85;

#[derive(Default)]
struct Code(Vec<u8>);

impl Code {
    /// An instruction on a register and the word at `base + offset`.
    fn memory(&mut self, opcode: u8, register: Register, base: Register, offset: isize) {
        self.0.extend([0x48 | register >> 3 << 2 | base >> 3, opcode]);
        self.operands(register, base, offset);
    }

    fn operands(&mut self, register: Register, base: Register, offset: isize) {
        let is_short = i8::try_from(offset).is_ok();
        self.0.push(if is_short { 0x40 } else { 0x80 } | (register & 7) << 3 | base & 7);
        self.0.extend((base & 7 == RSP).then_some(0x24));
        self.0.extend(&(offset as i32).to_le_bytes()[..if is_short { 1 } else { 4 }]);
    }

    fn frame(&mut self, opcode: u8, register: Register, offset: usize) {
        self.memory(opcode, register, RSP, offset as isize);
    }

    /// An instruction on r10 and a thread-local.
    fn thread_local(&mut self, opcode: u8, offset: i32) {
        self.0.extend([0x64, 0x4c, opcode, 0x14, 0x25]);
        self.0.extend(offset.to_le_bytes());
    }

    /// Moves between a slot's register and a word of the frame.
    fn slot(&mut self, opcode: u8, slot: &Slot, offset: usize) -> Option<()> {
        match slot.location {
            Location::Gpr(register) => self.frame(opcode, number(register), offset),
            Location::VectorLow(register) => {
                self.0.extend([0xf2, 0x0f, if opcode == LOAD { 0x10 } else { 0x11 }]); // movsd
                self.operands(register, RSP, offset as isize);
            }
            Location::Stack(at) => {
                self.frame(LOAD, R10, FRAME + 8 + at as usize);
                self.frame(STORE, R10, offset);
            }
            _ => return None,
        }
        Some(())
    }

    fn constant(&mut self, register: Register, value: usize) {
        self.0.extend([0x48 | register >> 3, 0xb8 | register & 7]);
        self.0.extend(value.to_le_bytes());
    }

    /// A conditional jump forward, to where [`land`](Self::land) is later called.
    fn branch(&mut self, condition: u8) -> usize {
        self.0.extend([0x0f, condition, 0, 0, 0, 0]);
        self.0.len()
    }

    fn land(&mut self, from: usize) {
        let distance = (self.0.len() - from) as u32;
        self.0[from - 4..from].copy_from_slice(&distance.to_le_bytes());
    }
}

pub(crate) fn assemble_shortcut(shortcut: &Shortcut) -> Option<Vec<u8>> {
    let &Shortcut { params, results, layout, current, innermost, general_entry } = shortcut;
    let transfer = |index: usize| (layout.transfer + 8 * index) as isize;
    let is_in_place = |(index, slot): &(usize, &Slot)| {
        *index < 6 && slot.location == Location::Gpr(Gpr::Argument(*index as u8))
    };
    let mut code = Code::default();

    code.thread_local(LOAD, current);
    code.0.extend([0x4d, 0x85, 0xd2]); // test r10, r10
    let has_no_thread = code.branch(IF_EQUAL);
    let gives_integer = matches!(results, [only] if only.location == Location::Gpr(Gpr::Result(0)));
    if gives_integer && params.iter().enumerate().all(|it| is_in_place(&it)) {
        code.memory(LOAD, RAX, R11, STUB_PAYLOAD as isize);
        code.memory(LOAD, RAX, RAX, layout.machine_entry as isize);
        code.0.extend([0x81, 0x38]); // cmp dword ptr [rax], the mark
        code.0.extend(PLAIN_CODE);
        code.0.extend([0x75, 2, 0xff, 0xe0]); // jne past this; jmp rax
    }
    code.memory(ADDRESS, RSP, RSP, -(FRAME as isize));
    for (index, register) in [RBX, RBP, ANCHOR].into_iter().enumerate() {
        code.frame(STORE, register, CALLER + 8 * index);
    }
    code.0.extend([0x4d, 0x89, 0xd7]); // mov r15, r10
    // The code is read once, since it may be withdrawn at any time.
    code.memory(LOAD, R10, R11, STUB_PAYLOAD as isize);
    code.memory(LOAD, R10, R10, layout.machine_entry as isize);
    code.frame(STORE, R11, STUB);
    code.constant(R11, layout.interpreted);
    code.0.extend([0x4d, 0x39, 0xda, 0x4d, 0x89, 0xd3]); // cmp r10, r11; mov r11, r10
    let is_interpreted = code.branch(IF_EQUAL);

    for (register, word) in [(12, ERROR), (13, SELF), (14, ASYNC)] {
        code.frame(STORE, register, 8 * word);
    }
    // A C function that returns through a pointer also returns the pointer.
    if results.is_empty() {
        code.frame(STORE, number(Gpr::Argument(0)), 0);
    }
    let misplaced = || params.iter().enumerate().filter(|it| !is_in_place(it));
    misplaced().try_for_each(|(index, slot)| code.slot(STORE, slot, CELLS + 8 * index))?;
    for (index, _) in misplaced() {
        let register = if index < 6 { number(Gpr::Argument(index as u8)) } else { R10 };
        code.frame(LOAD, register, CELLS + 8 * index);
        if register == R10 {
            code.memory(STORE, R10, ANCHOR, transfer(index));
        }
    }
    for (index, offset) in layout.stack_words.into_iter().enumerate() {
        code.memory(LOAD, R10, ANCHOR, offset as isize);
        code.frame(STORE, R10, STACK_WORDS + 8 * index);
    }
    let outer = CALLER + OUTER_CALLER;
    code.thread_local(LOAD, innermost);
    code.frame(STORE, R10, outer);
    code.frame(ADDRESS, R10, CALLER);
    code.thread_local(STORE, innermost);
    code.0.extend([0x41, 0xff, 0xd3]); // call r11
    for (register, offset) in [(RBX, CALLER), (12, 8 * ERROR), (13, 8 * SELF), (14, 8 * ASYNC)] {
        code.frame(LOAD, register, offset);
    }
    code.frame(LOAD, R10, outer);
    code.thread_local(STORE, innermost);
    code.0.extend([0x48, 0x85, 0xd2]); // test rdx, rdx
    let has_unwound = code.branch(IF_NOT_EQUAL);

    for (index, slot) in results.iter().enumerate() {
        if index > 0 {
            code.memory(LOAD, R10, ANCHOR, transfer(index));
        } else if slot.location == Location::Gpr(Gpr::Result(0)) {
            continue;
        }
        code.frame(STORE, if index > 0 { R10 } else { RAX }, CELLS);
        code.slot(LOAD, slot, CELLS)?;
    }
    if results.is_empty() {
        code.frame(LOAD, RAX, 0);
    }
    let pop_frame = |code: &mut Code| {
        code.frame(LOAD, ANCHOR, CALLER + 16);
        code.frame(ADDRESS, RSP, FRAME);
    };
    pop_frame(&mut code);
    code.0.push(0xc3); // ret

    code.land(has_unwound);
    code.0.extend([0x80]); // or byte ptr [the stub's address], HAS_UNWOUND
    code.operands(1, RSP, STUB as isize);
    code.0.push(HAS_UNWOUND as u8);
    let [top, limit] = layout.stack_words.map(|offset| offset as isize);
    code.frame(LOAD, R10, STACK_WORDS + 8);
    code.0.extend([0x4d, 0x85, 0xd2]); // test r10, r10
    let had_no_stack = code.branch(IF_EQUAL);
    code.memory(COMPARE, R10, ANCHOR, limit);
    let was_replaced = code.branch(IF_NOT_EQUAL);
    code.land(had_no_stack);
    code.frame(LOAD, R10, STACK_WORDS);
    code.memory(STORE, R10, ANCHOR, top);
    code.land(was_replaced);

    code.land(is_interpreted);
    code.frame(LOAD, R11, STUB);
    pop_frame(&mut code);
    code.land(has_no_thread);
    code.constant(R10, general_entry);
    code.0.extend([0x41, 0xff, 0xe2]); // jmp r10
    Some(code.0)
}
