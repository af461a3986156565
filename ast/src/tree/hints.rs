//! What a tree that is itself an interpreter says about the program that it runs.
//!
//! A *junction* is a place where it names its position in that program by a *key*. From there to the next
//! junction the tree has a profile, and may have machine code, for each key.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8};

use smallvec::SmallVec;

use super::function::{Function, Record};
use super::{Action, BlockId, Tree, Variable};
use crate::call::{Builtin, Pair, with_cells};
use crate::thread::shared;
use crate::{Access, Frozen, Position, Thread};

/// A step that gives its first input. The second counts bytes at that address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hint {
    /// The input is a key, and the bytes never change again. In a tree with [`Hints`] this is alone in its block.
    Specialise,
    /// The input is the same whenever this is reached for one key, and the bytes never change again.
    Constant,
    /// The bytes are the guest's registers.
    Registers,
}

/// The position of a frame whose work another has taken over. Stack traces leave it out.
pub const HANDED_OVER: Position = Position(u32::MAX);

/// A tree's junctions.
pub struct Hints {
    /// The memory that its keys and constants point into.
    pub frozen: Arc<Frozen>,
    /// In the order of their numbers.
    pub junctions: Vec<Junction>,
    /// The thread's word that holds the top of a stack on which the function has a frame.
    pub stack: Option<Access>,
    /// Holds the last key of this call.
    pub last_key: Variable,
    /// Where a call starts, unless it carries on a frame.
    pub start: BlockId,
    /// How many cells such a frame comes in: its junction, its key, and room for its live variables or results.
    pub(crate) cells: usize,
}

/// One of them.
pub struct Junction {
    /// The blocks of the hint. A call's first key has one of its own.
    pub blocks: SmallVec<[BlockId; 2]>,
    /// Where the tree goes on. The blocks in between only count, and hand the frame over.
    pub after: BlockId,
    /// The hint's result.
    pub key: Variable,
    /// What else is live after it.
    pub live: Box<[Variable]>,
    /// The machine code that starts there.
    pub shortcuts: Arc<Shortcuts>,
    /// Gives the address of the function in those for a key, or 0.
    pub find_shortcut: Arc<Builtin>,
}

/// A frame that stands just after a junction.
#[derive(Clone, Debug)]
pub struct Stance {
    /// The junction's number.
    pub junction: usize,
    /// Its key.
    pub key: u64,
    /// The values of its live variables.
    pub values: SmallVec<[u64; 16]>,
}

impl Hints {
    /// The number of the junction whose hint is in this block.
    pub fn junction_at(&self, block: BlockId) -> Option<usize> {
        self.junctions.iter().position(|junction| junction.blocks.contains(&block))
    }

    /// A live variable's value in a frame that stands there.
    pub fn value_in<T: Copy>(&self, junction: usize, key: T, values: &[T], of: Variable) -> T {
        self.junctions[junction].live.binary_search(&of).map_or(key, |at| values[at])
    }
}

impl Thread {
    /// Has plain code do all that is left for a frame to do.
    ///
    /// # Safety
    /// The hints are the function's, and a frame of it stands there.
    #[doc(hidden)]
    pub unsafe fn run_plainly(&self, function: &Record, hints: &Hints, stance: &Stance) -> Pair {
        let count = hints.cells.max(function.parameters().len());
        with_cells(count, |cells| {
            // SAFETY: there are cells enough. The function then reads no parameter, and none is a value.
            unsafe {
                cells.write_bytes(0, count);
                cells.cast::<[u64; 2]>().write([stance.junction as u64, stance.key]);
                cells.add(2).copy_from_nonoverlapping(stance.values.as_ptr(), stance.values.len());
                shared(self).resumption.set(cells as usize);
                let result = function.call(self, cells);
                shared(self).resumption.set(0);
                result
            }
        })
    }
}

impl Tree {
    /// The block in which a call starts, unless it carries on a frame.
    pub fn start(&self) -> BlockId {
        self.hints.as_ref().map_or(0, |hints| hints.start)
    }

    /// Whether it asks to be specialised, in a way that it cannot be.
    pub fn has_idle_hints(&self) -> bool {
        self.hints.is_none()
            && self.actions().any(|it| matches!(it, Action::Hint(Hint::Specialise)))
    }
}

/// How often plain code may still pass each key before it hands its frame over. Keys that share a
/// counter only hand over sooner or later than they should.
pub(crate) static COUNTERS: [AtomicU8; 1 << 16] = [const { AtomicU8::new(0) }; 1 << 16];

/// Has plain code hand its frame over once it has passed a key this many more times.
pub fn count_down(key: u64, passes: u8) {
    COUNTERS[usize::from((key ^ key >> 16) as u16)].store(passes, Relaxed);
}

/// A function that does all that is left to do from a junction, for one key. It takes a zero and the live variables.
pub struct Shortcut {
    /// The key.
    pub key: u64,
    /// The function.
    pub function: Function,
}

/// A cache of those.
pub struct Shortcuts([AtomicPtr<Shortcut>; 1 << Shortcuts::BITS]);

impl Shortcuts {
    const BITS: u32 = 10;

    pub(crate) fn new() -> Shortcuts {
        Shortcuts([const { AtomicPtr::new(std::ptr::null_mut()) }; _])
    }

    fn slot(&self, key: u64) -> &AtomicPtr<Shortcut> {
        &self.0[(key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - Shortcuts::BITS)) as usize]
    }

    #[inline(always)]
    pub(crate) fn find(&self, key: u64) -> usize {
        // SAFETY: the promise to `add`.
        let found = unsafe { self.slot(key).load(Acquire).as_ref() };
        found.filter(|it| it.key == key).map_or(0, |it| it.function.address())
    }

    /// # Safety
    /// It has the junction's types. It stays where it is until it has been removed, and no thread can be using it.
    pub unsafe fn add(&self, shortcut: &Shortcut) {
        self.slot(shortcut.key).store(std::ptr::from_ref(shortcut).cast_mut(), Release);
    }

    /// Does nothing if it is not there.
    pub fn remove(&self, shortcut: &Shortcut) {
        let own = std::ptr::from_ref(shortcut).cast_mut();
        _ = self.slot(shortcut.key).compare_exchange(own, std::ptr::null_mut(), Release, Relaxed);
    }
}
