//! Takes native code straight from a stub into a guest function's machine code.
//!
//! A signature whose stubs are called often gets a few instructions of its own. They move the
//! arguments to where [compiled code](crate::compiled) expects them, and leave the same record of
//! the caller as the general entry does. Whatever they cannot do goes to that entry after all.
#![allow(unsafe_code)]

use std::arch::asm;
use std::mem::offset_of;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::{Mutex, PoisonError};

use crate::abi::registers::{R12, R13, R14};
use crate::abi::{Gpr, Location, Signature, Slot};
use crate::memory::CodeBlock;
use crate::stack::callers::{Caller, INNERMOST};
use crate::stub::{CALLER, FRAME, PAYLOAD, general_entry};

/// Set in a handler's payload if the function has been called already, and has unwound.
pub const HAS_UNWOUND: usize = 1;

const CALLS_BEFORE_SHORTCUT: usize = 200;

/// Where a shortcut finds what it needs.
#[derive(Clone, Copy)]
pub struct Layout {
    /// The address of the calling thread's thread-local that holds its anchor, or null.
    pub current: usize,
    /// The offset in a stub's payload of the address of its machine code.
    pub machine_entry: usize,
    /// What is there instead while the function is interpreted.
    pub interpreted: usize,
    /// The offset from an anchor of the cells for further arguments and results.
    pub transfer: usize,
    /// The offsets from an anchor of a stack's top and its limit. An unwind puts the top back,
    /// unless the stack has been replaced.
    pub stack_words: [usize; 2],
}

enum State {
    Unset,
    /// With the offset of [`Layout::current`] from the thread pointer.
    Allowed(Layout, i32, Vec<(&'static Signature, CodeBlock)>),
    Forbidden,
}

static STATE: Mutex<State> = Mutex::new(State::Unset);

/// Lets signatures get shortcuts, unless that has been [forbidden](forbid).
///
/// # Safety
/// The layout is right, and a thread that has an anchor may run compiled code with nothing more done.
pub unsafe fn allow(layout: Layout) {
    let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
    if let (State::Unset, Some(current)) = (&*state, static_offset(layout.current)) {
        *state = State::Allowed(layout, current, Vec::new());
    }
}

/// Sends every later call to its stub's handler.
pub fn forbid() {
    let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
    if let State::Allowed(.., made) = std::mem::replace(&mut *state, State::Forbidden) {
        // Calls may still be under way in the code.
        made.leak()
            .iter()
            .for_each(|(signature, _)| signature.shortcut.store(general_entry(), Relaxed));
    }
}

/// The distance of a thread-local from the thread pointer. Only an executable's is the same in
/// every thread.
fn static_offset(address: usize) -> Option<i32> {
    unsafe extern "C" {
        static __ehdr_start: libc::Elf64_Ehdr;
    }
    let thread: usize;
    // SAFETY: the linker defines the header, and every thread's first word is its own address.
    let is_executable = unsafe {
        asm!("mov {}, fs:[0]", out(reg) thread, options(nostack, readonly, preserves_flags));
        libc::getauxval(libc::AT_PHDR) == (&raw const __ehdr_start) as u64 + __ehdr_start.e_phoff
    };
    i32::try_from(address.wrapping_sub(thread) as isize).ok().filter(|_| is_executable)
}

#[inline]
pub(crate) fn count_call(signature: &'static Signature) {
    let calls = signature.stub_calls.load(Relaxed);
    if calls <= CALLS_BEFORE_SHORTCUT {
        signature.stub_calls.store(calls + 1, Relaxed);
        if calls == CALLS_BEFORE_SHORTCUT {
            make(signature);
        }
    }
}

#[cold]
fn make(signature: &'static Signature) {
    if let Ok(State::Allowed(layout, current, made)) = STATE.try_lock().as_deref_mut()
        && let Some(code) = assemble(signature, layout, *current)
        && let Ok(code) = CodeBlock::new(&code)
    {
        signature.shortcut.store(code.start(), Release);
        made.push((signature, code));
    }
}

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
    [7, 6, 2, 1, 8, 9, RAX, 12, 13, 14][register as usize]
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
        self.0.push(0x80 | (register & 7) << 3 | base & 7);
        self.0.extend((base & 7 == RSP).then_some(0x24));
        self.0.extend((offset as i32).to_le_bytes());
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
            Location::XmmLow(register) => {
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

/// Where the frame keeps cells on their way, and then the stub and the two words of the stack.
const CELLS: usize = CALLER + size_of::<Caller>();
const MOST_CELLS: usize = 24;
const STUB: usize = CELLS + 8 * MOST_CELLS;
const STACK_WORDS: usize = STUB + 8;
const _: () = assert!(STACK_WORDS + 16 <= FRAME);

fn assemble(signature: &Signature, layout: &Layout, current: i32) -> Option<Vec<u8>> {
    let (params, results) = (&signature.params, &signature.results);
    if signature.callee_pops() || params.len() > MOST_CELLS {
        return None;
    }
    let innermost = INNERMOST.with(|it| static_offset(it.as_ptr().addr()))?;
    let transfer = |index: usize| (layout.transfer + 8 * index) as isize;
    let is_in_place = |(index, slot): &(usize, &Slot)| {
        Gpr::ARGUMENTS.get(*index).is_some_and(|&it| slot.location == Location::Gpr(it))
    };
    let mut code = Code::default();

    code.thread_local(LOAD, current);
    code.0.extend([0x4d, 0x85, 0xd2]); // test r10, r10
    let has_no_thread = code.branch(IF_EQUAL);
    code.memory(ADDRESS, RSP, RSP, -(FRAME as isize));
    for (index, register) in [RBX, RBP, ANCHOR].into_iter().enumerate() {
        code.frame(STORE, register, CALLER + 8 * index);
    }
    code.0.extend([0x4d, 0x89, 0xd7]); // mov r15, r10
    // The code is read once, since it may be withdrawn at any time.
    code.memory(LOAD, R10, R11, PAYLOAD as isize);
    code.memory(LOAD, R10, R10, layout.machine_entry as isize);
    code.frame(STORE, R11, STUB);
    code.constant(R11, layout.interpreted);
    code.0.extend([0x4d, 0x39, 0xda, 0x4d, 0x89, 0xd3]); // cmp r10, r11; mov r11, r10
    let is_interpreted = code.branch(IF_EQUAL);

    for (register, word) in [(12, R12), (13, R13), (14, R14)] {
        code.frame(STORE, register, 8 * word);
    }
    // A C function that returns through a pointer also returns the pointer.
    if results.is_empty() {
        code.frame(STORE, number(Gpr::Rdi), 0);
    }
    let misplaced = || params.iter().enumerate().filter(|it| !is_in_place(it));
    misplaced().try_for_each(|(index, slot)| code.slot(STORE, slot, CELLS + 8 * index))?;
    for (index, _) in misplaced() {
        let register = Gpr::ARGUMENTS.get(index).map_or(R10, |&it| number(it));
        code.frame(LOAD, register, CELLS + 8 * index);
        if register == R10 {
            code.memory(STORE, R10, ANCHOR, transfer(index));
        }
    }
    for (index, offset) in layout.stack_words.into_iter().enumerate() {
        code.memory(LOAD, R10, ANCHOR, offset as isize);
        code.frame(STORE, R10, STACK_WORDS + 8 * index);
    }
    let outer = CALLER + offset_of!(Caller, outer);
    code.thread_local(LOAD, innermost);
    code.frame(STORE, R10, outer);
    code.frame(ADDRESS, R10, CALLER);
    code.thread_local(STORE, innermost);
    code.0.extend([0x41, 0xff, 0xd3]); // call r11
    code.frame(LOAD, R10, outer);
    code.thread_local(STORE, innermost);
    code.0.extend([0x48, 0x85, 0xd2]); // test rdx, rdx
    let has_unwound = code.branch(IF_NOT_EQUAL);

    for (index, slot) in results.iter().enumerate() {
        if index > 0 {
            code.memory(LOAD, R10, ANCHOR, transfer(index));
        } else if slot.location == Location::Gpr(Gpr::Rax) {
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
    code.constant(R10, general_entry());
    code.0.extend([0x41, 0xff, 0xe2]); // jmp r10
    Some(code.0)
}
