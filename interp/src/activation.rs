//! An interpreted frame: entering it, leaving it, and on-stack replacement of its loops.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr::null;
use std::sync::atomic::Ordering::Relaxed;

use perigord_ast::Thread;
use perigord_ast::tier::{
    self, Callee, Entry, Pair, REGISTER_ARGUMENTS, Record, UNWOUND, pair, shared,
};
use perigord_ast::tree::BlockId;
use perigord_heap::Value;
use perigord_native::compiled::{self, Link};
use perigord_profiler::Counter;

use crate::node::{Node, run};
use crate::program::{Loop, Program};
use crate::translate::Code;

/// The status with which a loop's machine code gives the frame back. The value is the block at
/// which to go on; its live variables are in the transfer cells.
pub const CONTINUE_AT: u64 = 3;

/// The position of a frame that compiled code has taken over.
const TAKEN_OVER: usize = usize::MAX;

/// What lies just before a frame's cells.
#[repr(C)]
pub(crate) struct Activation {
    previous: *const Link,
    /// Null for the steps of a case.
    function: *const Record,
    position: Cell<usize>,
    thread: *const Thread,
    /// Loop iterations until the tiering is next told.
    fuel: Cell<u64>,
    /// A small site's operands, and in the end the function's result.
    pair: Cell<MaybeUninit<Pair>>,
    undefined: Value,
    zero: u64,
}

pub(crate) const HEADER_CELLS: usize = size_of::<Activation>() / 8;

/// Every method needs the activation to be live.
impl Activation {
    #[inline(always)]
    pub unsafe fn of<'a>(cells: *mut u64) -> &'a Activation {
        // SAFETY: `activate` puts it there.
        unsafe { &*cells.sub(HEADER_CELLS).cast() }
    }

    #[inline(always)]
    pub fn thread(&self) -> &Thread {
        // SAFETY: the thread outlives its frames.
        unsafe { &*self.thread }
    }

    #[inline(always)]
    fn program(&self) -> &Program {
        // SAFETY: this frame is running the function.
        unsafe { Program::running(&*self.function) }
    }

    /// Notes that the frame has reached a node.
    #[inline(always)]
    pub unsafe fn at(&self, node: *const Node) -> &Thread {
        // SAFETY: the node is live. Volatile, because a signal handler may be the only reader.
        unsafe { self.position.as_ptr().write_volatile((*node).position as usize) };
        self.thread()
    }

    #[inline(always)]
    pub fn pair_of_operands(&self) -> *mut u64 {
        self.pair.as_ptr().cast()
    }

    #[inline(always)]
    pub fn finish(&self, result: Pair) -> *const Node {
        self.pair.set(MaybeUninit::new(result));
        null()
    }

    /// Where to go once a node has thrown.
    #[cold]
    #[inline(never)]
    pub unsafe fn throw(&self, node: *const Node, cells: *mut u64) -> *const Node {
        if self.function.is_null() {
            return self.finish(pair(0, UNWOUND));
        }
        // SAFETY: the cells are this activation's.
        unsafe { self.give_up(cells) };
        let program = self.program();
        match program.handler_for(self.thread(), program.code.block_of(node)) {
            Some(handler) => program.code.start_of(handler),
            None => self.finish(pair(0, UNWOUND)),
        }
    }

    /// Where to go once the poll at the function's entry has thrown.
    #[cold]
    #[inline(never)]
    unsafe fn throw_at_entry(&self, cells: *mut u64) -> *const Node {
        // SAFETY: the cells are this activation's.
        unsafe { self.give_up(cells) };
        let program = self.program();
        match program.tree.is_pausable().then(|| program.handler_for(self.thread(), 0)).flatten() {
            Some(handler) => program.code.start_of(handler),
            None => self.finish(pair(0, UNWOUND)),
        }
    }

    /// Hands the frame over, if it is being left for a pause.
    unsafe fn give_up(&self, cells: *mut u64) {
        if self.thread().is_terminating() {
            // SAFETY: a variable that is live across a point is never folded, and so is in its cell.
            unsafe {
                let cell = |variable| Some(*cells.add(self.program().cell_of(variable)? as usize));
                self.thread().give_up_frame(&*self.function, cell);
            }
        }
    }

    /// Fills the cells of a block's live variables from the transfer cells, and gives its start.
    unsafe fn receive(&self, cells: *mut u64, block: BlockId) -> *const Node {
        let (program, transfer) = (self.program(), shared(self.thread()).transfer());
        for (index, &cell) in program.live_cells(block).iter().enumerate() {
            // SAFETY: each live variable has a cell, and the sender has written this many.
            unsafe { *cells.add(cell as usize) = *transfer.add(index) };
        }
        program.code.start_of(block)
    }

    #[cold]
    #[inline(never)]
    unsafe fn attend_to_loop(
        &self,
        node: *const Node,
        cells: *mut u64,
        this: &Loop,
    ) -> *const Node {
        // SAFETY: `node` is the loop's head, and the cells are this activation's.
        unsafe {
            let (thread, program) = (self.at(node), self.program());
            if thread.poll().is_err() {
                return self.throw(node, cells);
            }
            // Entering machine code takes no fuel, or it might run out only ever there.
            if this.code.load(Relaxed) != 0 {
                self.fuel.set(self.fuel.get() + 1);
            } else if self.fuel.get() == 0 {
                if this.baseline.load(Relaxed) == 0 {
                    program.report_hot(thread, &*self.function, Some(this.header));
                }
                self.fuel.set(program.loop_threshold.load(Relaxed).into());
            }
            let Some(code) = program.loop_code(this.header) else { return node.add(1) };
            for (index, &cell) in program.live_cells(this.header).iter().enumerate() {
                shared(thread).set_transfer(index, *cells.add(cell as usize));
            }
            self.position.set(TAKEN_OVER);
            let result = compiled::enter(&shared(thread).anchor, code, [0; 6]);
            if result.status != CONTINUE_AT {
                return self.finish(result);
            }
            self.at(node);
            self.receive(cells, result.value as BlockId)
        }
    }
}

/// Starts each block while a tool watches, so that a sample finds the frame's position.
pub(crate) unsafe fn note_position(node: *const Node, cells: *mut u64) -> *const Node {
    // SAFETY: see `node`.
    unsafe {
        Activation::of(cells).at(node);
        crate::node::go(node.add(1), cells)
    }
}

/// The first node of a loop's header. `a` is its [`Loop`] and `b` its counter.
pub(crate) unsafe fn loop_head(node: *const Node, cells: *mut u64) -> *const Node {
    // SAFETY: see `node`.
    unsafe {
        let (activation, this) = (Activation::of(cells), &*((*node).a as *const Loop));
        (*((*node).b as *const Counter)).bump();
        activation.program().profile.warm();
        activation.fuel.set(activation.fuel.get() - 1);
        if activation.fuel.get() == 0
            || this.code.load(Relaxed) != 0
            || tier::poll_needed(activation.thread())
        {
            return activation.attend_to_loop(node, cells, this);
        }
        node.add(1)
    }
}

impl Program {
    /// Counts a throw in a block, and gives the handler if one is to run.
    pub(crate) fn handler_for(&self, thread: &Thread, block: BlockId) -> Option<BlockId> {
        self.profile.throws(block).bump();
        self.tree.blocks[block as usize].handler.filter(|_| !thread.is_terminating())
    }

    /// Tells the tiering that the function's baseline code is behind its sites.
    pub fn report_outdated(&self, thread: &Thread, function: &Record) {
        if let Some(tier_up) = self.tier_up.as_ref().filter(|_| !thread.serves_signals()) {
            tier::keeping_errno(|| tier_up.outdated(thread, &function.function()));
        }
    }

    /// Tells the tiering that the function is hot, at its entry or in one call at a loop's header.
    #[cold]
    #[inline(never)]
    pub fn report_hot(&self, thread: &Thread, function: &Record, header: Option<BlockId>) {
        match &self.tier_up {
            Some(_) if thread.serves_signals() => {}
            Some(tier_up) => {
                tier::keeping_errno(|| tier_up.hot(thread, &function.function(), header))
            }
            None => self.profile.cool(u32::MAX),
        }
    }

    /// Runs from the start of a block, whose live variables are in the transfer cells.
    pub(crate) unsafe fn run_from(
        &self,
        thread: &Thread,
        function: &Record,
        block: BlockId,
    ) -> Pair {
        tier::with_cells(HEADER_CELLS + self.code.cell_count, |frame| {
            // SAFETY: the frame is large enough, and the rest is the caller's promise.
            unsafe {
                activate(thread, function, frame, |cells| {
                    Activation::of(cells).receive(cells, block)
                })
            }
        })
    }
}

/// Links a frame, and runs from the node that `start` gives.
#[inline(always)]
unsafe fn activate(
    thread: &Thread,
    function: &Record,
    frame: *mut u64,
    start: impl FnOnce(*mut u64) -> *const Node,
) -> Pair {
    let top = &shared(thread).anchor.top;
    // SAFETY: the frame has room for the header and the program's cells. The header starts with
    // the fields of a link, and is unlinked before the frame goes.
    unsafe {
        let (program, cells) = (Program::running(function), frame.add(HEADER_CELLS));
        frame.cast::<Activation>().write(Activation {
            previous: top.get(),
            function,
            position: Cell::new(program.code.position),
            thread,
            fuel: Cell::new(program.first_fuel.load(Relaxed).into()),
            pair: Cell::new(MaybeUninit::uninit()),
            undefined: Value::UNDEFINED,
            zero: 0,
        });
        top.set(frame.cast());
        let mut next = start(cells);
        while !next.is_null() {
            next = run(next, cells);
        }
        top.set(Activation::of(cells).previous);
        Activation::of(cells).pair.get().assume_init()
    }
}

/// Runs the code of a case.
///
/// # Safety
/// The frame has room for the header and the code's cells, and the operands are its parameters.
#[inline(always)]
pub(crate) unsafe fn run_unlinked(
    thread: &Thread,
    code: &Code,
    operands: &[Value],
    frame: *mut u64,
) -> Pair {
    // SAFETY: the caller's promise. Only loops and handlers, which a case lacks, need a function.
    unsafe {
        frame.cast::<Activation>().write(Activation {
            previous: null(),
            function: null(),
            position: Cell::new(0),
            thread,
            fuel: Cell::new(0),
            pair: Cell::new(MaybeUninit::uninit()),
            undefined: Value::UNDEFINED,
            zero: 0,
        });
        let (cells, mut next) = (frame.add(HEADER_CELLS), code.start_of_function());
        for (index, operand) in operands.iter().enumerate() {
            cells.add(index).write_volatile(operand.to_bits());
        }
        while !next.is_null() {
            next = run(next, cells);
        }
        Activation::of(cells).pair.get().assume_init()
    }
}

#[inline(always)]
unsafe fn interpret(
    thread: &Thread,
    callee: &Callee,
    arguments: *const u64,
    frame: *mut u64,
) -> Pair {
    let function = Record::of(callee);
    // SAFETY: parameters have the first cells, and the rest is the promise of an entry's caller.
    unsafe {
        let program = Program::running(function);
        program.profile.calls.bump();
        activate(thread, function, frame, |cells| {
            for index in 0..function.parameters().len() {
                cells.add(index).write_volatile(*arguments.add(index));
            }
            if tier::poll_needed(thread) && tier::poll(thread).is_err() {
                return Activation::of(cells).throw_at_entry(cells);
            }
            if program.profile.warm() {
                program.report_hot(thread, function, None);
            }
            program.code.start_of_function()
        })
    }
}

pub(crate) fn interpreted_entry(program: &Program) -> Entry {
    unsafe fn small<const CELLS: usize>(
        thread: &Thread,
        function: &Callee,
        arguments: *const u64,
    ) -> Pair {
        let mut frame = MaybeUninit::<[u64; CELLS]>::uninit();
        // SAFETY: chosen below to be large enough.
        unsafe { interpret(thread, function, arguments, frame.as_mut_ptr().cast()) }
    }
    unsafe fn large(thread: &Thread, function: &Callee, arguments: *const u64) -> Pair {
        // SAFETY: the promise of an entry's caller.
        unsafe {
            let cells = HEADER_CELLS + Program::running(Record::of(function)).code.cell_count;
            // The frame may be more than is kept in reserve below the stack's limit.
            if thread.check_stack_for(cells * 8 * 8).is_err() {
                return pair(0, UNWOUND);
            }
            tier::with_cells(cells, |frame| interpret(thread, function, arguments, frame))
        }
    }
    match HEADER_CELLS + program.code.cell_count {
        0..=16 => small::<16>,
        17..=24 => small::<24>,
        25..=40 => small::<40>,
        41..=64 => small::<64>,
        65..=128 => small::<128>,
        _ => large,
    }
}

/// The entry of a function that has machine code.
///
/// # Safety
/// As for any [`Entry`]; code has been [installed](Program::install).
pub unsafe fn compiled_entry(thread: &Thread, function: &Callee, arguments: *const u64) -> Pair {
    // SAFETY: the caller's promise.
    unsafe {
        let count = function.parameters().len();
        for index in REGISTER_ARGUMENTS..count {
            shared(thread).set_transfer(index, *arguments.add(index));
        }
        let registers =
            std::array::from_fn(|index| if index < count { *arguments.add(index) } else { 0 });
        compiled::enter(&shared(thread).anchor, Record::of(function).machine_code(), registers)
    }
}
