//! The baseline tier: a tree and its sites' cases as machine code, in one pass and with no speculation.
//!
//! Variables live in the frame, in the cells that the interpreter gives them. The code goes on filling
//! the profile, and runs the site itself where the cases that it was made with miss. So it never
//! deoptimises, and it takes about a hundredth of the optimiser's time to make.

mod calls;
mod control;
mod homes;
mod native;
mod primitives;
mod runtime;
mod sites;
mod switches;

use std::sync::Arc;

use perigord_ast::Position;
use perigord_ast::tier::{CodeMap, FrameList, Inlined};
use perigord_ast::tree::{Action, BlockId, Statement, Tree, Variable};
use perigord_engine::host::{Baseline, BaselineRequest};
use perigord_interp::routine_of;
use perigord_native::memory::CodeBlock;
use rustc_hash::FxHashSet;

use self::homes::{Home, Homes, Inputs};
use self::runtime::Unit;
use self::switches::JumpTable;
use crate::processor::{ARGUMENTS, Assembler, Label, Register, VALUE};

/// The arguments of a call of the runtime, after the thread or the helper in the first.
const SECOND: Register = ARGUMENTS[1];
const THIRD: Register = ARGUMENTS[2];
const FOURTH: Register = ARGUMENTS[3];
const STATUS: Register = THIRD;
/// With that of values, these hold no variable.
const SCRATCH: Register = FOURTH;
const SPARE: Register = THIRD;

/// A larger frame could reach past the stack that is kept in reserve.
const MOST_CELLS: usize = 2048;

struct Emitter<'a> {
    a: Assembler,
    request: &'a BaselineRequest<'a>,
    tree: &'a Tree,
    unit: &'a Arc<Unit>,
    /// Keeps a value within one step.
    spare_slot: u32,
    /// The first of the frame's slots that a case may use, and the first that nothing has used.
    case_slots: u32,
    slots: u32,
    /// The most cells that a call takes by address.
    gathered: usize,
    blocks: Vec<Label>,
    /// Where a throw in the present block goes.
    thrown: Label,
    unwind: Label,
    leave: Label,
    /// A subroutine that dirties the card of the address in the register of values.
    barrier: Label,
    position: Position,
    /// Where the code for each position starts. None stands for a frame that other code has taken over.
    places: Vec<(Label, Option<Position>)>,
    /// The variable that holds the latest new object, if no collection can have run since.
    young: Option<Variable>,
    /// The addresses of the assumptions that the unit depends on.
    assumed: FxHashSet<usize>,
    tables: Vec<JumpTable>,
}

/// `None` if the function is of a kind, or of a size, that this tier does not take.
pub(crate) fn compile(request: &BaselineRequest) -> Option<Baseline> {
    let (program, tree) = (request.program, &*request.program.tree);
    let homes = Homes::of_function(program);
    // The cases of a shared function's sites come from every thread.
    let has_shared_sites =
        || request.heap.is_none() && tree.actions().any(|it| matches!(it, Action::Site(_)));
    let is_supported = !tree.has_tail_calls() && tree.hints.is_none() && !has_shared_sites();
    (is_supported && (homes.slots as usize) < MOST_CELLS).then_some(())?;
    let (mut a, unit) = (Assembler::default(), Unit::new(request));
    let mut emitter = Emitter {
        request,
        tree,
        unit: &unit,
        spare_slot: homes.slots,
        case_slots: homes.slots + 1,
        slots: homes.slots + 1,
        gathered: 0,
        blocks: tree.blocks.iter().map(|_| a.label()).collect(),
        thrown: a.label(),
        unwind: a.label(),
        leave: a.label(),
        barrier: a.label(),
        position: tree.position,
        places: Vec::new(),
        young: None,
        assumed: FxHashSet::default(),
        tables: Vec::new(),
        a,
    };
    let loops = emitter.function(homes);
    let Emitter { a, blocks, mut places, slots, gathered, tables, .. } = emitter;
    (slots as usize + gathered <= 2 * MOST_CELLS).then_some(())?;

    let code = CodeBlock::new(&a.finish()?).ok()?;
    let address = |label| code.start() + a.offset_of(label) as usize;
    let addresses = code.start()..code.start() + code.len();
    let tables = Vec::from_iter(tables.into_iter().map(|it| it.fill(address)));
    unit.locate(addresses.clone(), blocks.into_iter().map(address).collect());
    places.sort_by_key(|&(label, _)| a.offset_of(label));
    places.dedup_by_key(|place| place.1);
    let frames =
        |position| Arc::new(Inlined { function: request.function.clone(), position, caller: None });
    let places = places
        .into_iter()
        .map(|(label, position)| -> (_, FrameList) { (a.offset_of(label), position.map(frames)) });
    let map = CodeMap::register(addresses.clone(), request.function.clone(), places.collect());
    let loops = loops.into_iter().map(|(header, entry)| (header, address(entry))).collect();
    // The map goes before the code that it describes.
    Some(Baseline { code: addresses, loops, owner: Box::new((map, code, unit, tables)) })
}

impl Emitter<'_> {
    /// Says that the calls and accesses from here on are made at the present position.
    fn mark_place(&mut self) {
        let here = self.a.here();
        self.places.push((here, Some(self.position)));
    }

    /// Emits a statement of the function, which is then at `place` in it, or one of a case.
    fn statement(
        &mut self,
        homes: &mut Homes,
        statement: &Statement,
        place: Option<(BlockId, u32)>,
    ) {
        let (inputs, outputs) = (homes.of_inputs(&statement.inputs), statement.outputs.clone());
        let output = outputs.clone().next().map(|it| homes.of(it));
        let is_young = statement
            .inputs
            .first()
            .is_some_and(|it| self.young.is_some() && it.variable() == self.young);
        if self.young.is_some_and(|young| outputs.contains(&young)) {
            self.young = None;
        }
        match (&statement.action, output) {
            (Action::Store(access), _) => return self.store(*access, &inputs, is_young),
            (&Action::Allocate { header, bytes }, Some(output)) => {
                self.young = Some(outputs.start);
                return self.allocate(header, bytes as usize, output);
            }
            (action, Some(output)) if primitives::is_inline(action) => {
                return homes.settle(outputs.start, self.primitive(action, &inputs, output));
            }
            _ => self.young = None,
        }
        let seen = || {
            place.and_then(|(block, index)| self.request.program.profile.observation(block, index))
        };
        let outputs: Inputs = outputs.map(|it| homes.of(it)).collect();
        match &statement.action {
            Action::Site(site) => return self.site(site, &inputs, outputs[0]),
            Action::Fence(false) => return,
            Action::Vector(op) if let Some(kernel) = op.kernel() => {
                return self.call_kernel(kernel, &inputs, &outputs);
            }
            action @ Action::Divide(..) => return self.divide(action, &inputs, seen(), outputs[0]),
            action if let Some(routine) = routine_of(action) => {
                self.call_routine(routine, &inputs);
                return self.copy(outputs[0], Home::Register(VALUE));
            }
            Action::Call(function) => self.call_function(function, &inputs),
            Action::CallIndirect => self.call_guest(inputs[0], &inputs[1..]),
            Action::CallAddress(signature) => self.call_address(signature, &inputs, seen()),
            Action::Builtin(builtin) => self.call_builtin(builtin, &inputs),
            action => self.perform(action, &inputs),
        }
        self.receive_results(outputs.into_iter());
    }

    /// Sends what is emitted in `body` out of line.
    fn out_of_line<R>(&mut self, body: impl FnOnce(&mut Self) -> R) -> R {
        self.a.is_cold = true;
        (body(self), self.a.is_cold = false).0
    }

    fn copy(&mut self, to: Home, from: Home) {
        match (to, from) {
            _ if to == from => {}
            (Home::Register(to), _) => self.load(to, from),
            _ => self.put(to.operand(), from),
        }
    }
}
