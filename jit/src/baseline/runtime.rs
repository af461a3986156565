//! What baseline code keeps beside it, and the helpers that it calls. Each helper needs the arguments
//! that the emitter passes it.
#![allow(unsafe_code)]

use std::mem::offset_of;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use perigord_ast::Thread;
use perigord_ast::tier::{
    self, Callee, Dependent, Pair, RETURNED, Record, Site, UNWOUND, pair, record, shared,
};
use perigord_ast::tree::{Action, BlockId};
use perigord_engine::host::BaselineRequest;
use perigord_heap::{Value, cards, layout};
use perigord_interp::Program;
use perigord_native::abi::Signature;
use perigord_native::compiled;
use perigord_profiler::Observation;

use crate::processor::{Operand, UNIT, at};

/// The addresses of some code, and that of each of its blocks.
type Places = (Range<usize>, Box<[usize]>);

/// A loop looks at its heat, and for newer baseline code, after this many iterations, which is a power of two.
pub(super) const ITERATIONS_BETWEEN_VISITS: u8 = 64;

pub(super) const VALIDITY: Operand = Operand::Memory(UNIT, None, offset_of!(Unit, is_valid) as i32);

/// One baseline compilation. Its code reaches words here with short instructions.
#[repr(C)]
pub(super) struct Unit {
    /// True until an assumption of one of its cases fails.
    is_valid: AtomicBool,
    /// How often sites may still do what their code here cannot, before it is made again.
    tolerated_misses: AtomicU32,
    constants: [u64; 3],
    helpers: [usize; 12],
    /// Addresses, since the function and its program own this.
    function: usize,
    program: usize,
    /// The addresses of the code, and of each block.
    places: OnceLock<Places>,
}

pub(super) enum Constant {
    IntTag,
    NotCell,
    CardRegions,
}

pub(super) enum Helper {
    Trampoline,
    Allocate,
    Perform,
    Site,
    Fallback,
    FallbackIfValid,
    Enter,
    Loop,
    Receive,
    GiveUp,
    Native,
    CatchNative,
}

impl Constant {
    pub fn operand(self) -> Operand {
        at(UNIT, (offset_of!(Unit, constants) + 8 * self as usize) as i32)
    }
}

impl Helper {
    pub fn operand(self) -> Operand {
        at(UNIT, (offset_of!(Unit, helpers) + 8 * self as usize) as i32)
    }
}

impl Unit {
    pub fn new(request: &BaselineRequest) -> Arc<Unit> {
        let helpers = [
            compiled::runtime_call_address() as *const (),
            crate::runtime::allocate as _,
            perform as _,
            site as _,
            fallback as _,
            fallback_if_valid as _,
            enter as _,
            attend_to_loop as _,
            receive as _,
            give_up as _,
            crate::runtime::native as _,
            crate::runtime::catch_native as _,
        ];
        Arc::new(Unit {
            is_valid: true.into(),
            tolerated_misses: request.tolerated_misses.into(),
            constants: [layout::INT_TAG, layout::NOT_CELL_MASK, cards::regions().as_ptr() as u64],
            helpers: helpers.map(|helper| helper as usize),
            function: std::ptr::from_ref(record(request.function)) as usize,
            program: std::ptr::from_ref(request.program) as usize,
            places: OnceLock::new(),
        })
    }

    pub fn locate(&self, code: Range<usize>, blocks: Box<[usize]>) {
        _ = self.places.set((code, blocks));
    }

    /// # Safety
    /// Its code is running.
    unsafe fn running(&self) -> (&Record, &Program, &Places) {
        let places = self.places.get().expect("code that runs has been located");
        // SAFETY: a function that is running is alive, and so is its program.
        unsafe { (&*(self.function as *const Record), &*(self.program as *const Program), places) }
    }
}

impl Dependent for Unit {
    fn invalidate(&self, _: &'static str) {
        self.is_valid.store(false, Relaxed);
    }
}

unsafe extern "C" fn perform(
    thread: &Thread,
    action: &Action,
    inputs: *const u64,
    count: usize,
) -> Pair {
    // SAFETY: these are the inputs of a statement with this action.
    unsafe {
        perigord_interp::perform(thread, action, std::slice::from_raw_parts(inputs, count), None)
    }
}

/// The guest function at an address that is about to be called, if it is not native code.
pub(super) unsafe extern "C" fn guest_at(
    address: usize,
    signature: &Signature,
    seen: Option<&Observation>,
) -> Option<&'static Callee> {
    // SAFETY: the tree's author has vouched for the call. A bad address faults before it is noted.
    let guest = unsafe { tier::guest_at(address, signature) };
    seen.inspect(|it| it.note_target(address as u64));
    guest
}

unsafe extern "C" fn site(
    thread: &Thread,
    site: &Site,
    operands: *const Value,
    count: usize,
    unit: &Unit,
) -> Pair {
    let left = unit.tolerated_misses.load(Relaxed);
    unit.tolerated_misses.store(left.saturating_sub(1), Relaxed);
    // SAFETY: the unit is running, and these are the site's operands, in its frame.
    unsafe {
        if left == 1 {
            let (function, program, _) = unit.running();
            program.report_outdated(thread, function);
        }
        site.run(thread, std::slice::from_raw_parts(operands, count))
    }
}

/// For a site whose cases will never change, and have all missed.
unsafe extern "C" fn fallback(
    thread: &Thread,
    site: &Site,
    operands: *const Value,
    count: usize,
) -> Pair {
    // SAFETY: these are the site's operands, in the caller's frame.
    unsafe { site.run_missed(thread, std::slice::from_raw_parts(operands, count), true) }
}

unsafe extern "C" fn fallback_if_valid(
    thread: &Thread,
    subject: &Site,
    operands: *const Value,
    count: usize,
    unit: &Unit,
) -> Pair {
    // SAFETY: the same call.
    unsafe {
        match unit.is_valid.load(Relaxed) {
            true => fallback(thread, subject, operands, count),
            false => site(thread, subject, operands, count, unit),
        }
    }
}

unsafe extern "C" fn enter(thread: &Thread, unit: &Unit) -> Pair {
    if thread.poll().is_err() {
        return pair(0, UNWOUND);
    }
    // SAFETY: the unit is running.
    let (function, program, _) = unsafe { unit.running() };
    if program.profile.countdown().load(Relaxed) <= 0 {
        program.report_hot(thread, function, None);
    }
    pair(0, RETURNED)
}

/// Gives better code for the loop, whose variables are then in the transfer cells, or 0.
unsafe extern "C" fn attend_to_loop(
    thread: &Thread,
    unit: &Unit,
    header: BlockId,
    slots: *mut u64,
) -> Pair {
    if thread.poll().is_err() {
        return pair(0, UNWOUND);
    }
    // SAFETY: the unit is running, its slots go downwards, and its count of iterations is above them.
    unsafe {
        let ((function, program, (own, _)), iterations) = (unit.running(), &mut *slots.add(1));
        program.profile.countdown().fetch_max(0, Relaxed);
        // Entering other code does not count, or the count might only ever run out there.
        if program.optimised_loop(header).load(Relaxed) != 0 {
            *iterations -= 1;
        } else if *iterations >= program.loop_threshold().into() {
            *iterations = 0;
            program.report_hot(thread, function, Some(header));
        }
        let Some(code) = program.loop_code(header).filter(|code| !own.contains(code)) else {
            return pair(0, RETURNED);
        };
        for (index, &cell) in program.live_cells(header).iter().enumerate() {
            shared(thread).set_transfer(index, *slots.sub(cell as usize));
        }
        pair(code as u64, RETURNED)
    }
}

/// Takes a block's live variables from the transfer cells, and gives its address.
unsafe extern "C" fn receive(
    thread: &Thread,
    unit: &Unit,
    block: BlockId,
    slots: *mut u64,
) -> Pair {
    // SAFETY: as above; the sender has written this many cells.
    unsafe {
        let (_, program, (_, blocks)) = unit.running();
        for (index, &cell) in program.live_cells(block).iter().enumerate() {
            *slots.sub(cell as usize) = *shared(thread).transfer().add(index);
        }
        pair(blocks[block as usize] as u64, RETURNED)
    }
}

/// Hands over a frame that an exception is leaving, if that is for a pause.
unsafe extern "C" fn give_up(thread: &Thread, unit: &Unit, slots: *mut u64) -> Pair {
    // SAFETY: as above; a variable that is live across a point has a cell.
    unsafe {
        let (function, program, _) = unit.running();
        thread.give_up_frame(function, |it| Some(*slots.sub(program.cell_of(it)? as usize)));
    }
    pair(0, RETURNED)
}
