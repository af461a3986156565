//! Lowers one LLVM function to a tree, when it is first called.
//!
//! An instruction that cannot be lowered becomes a fault, so it matters only if it is reached.
//! A position in the tree is one more than the instruction's in its function.

mod aarch64;
mod access;
mod allocator;
mod assembly;
mod atomics;
mod bits;
mod calls;
mod clean_ups;
mod compute;
mod control;
mod emit;
mod expansions;
mod fast_paths;
mod float_intrinsics;
mod floats;
mod foreign;
mod frame;
mod helpers;
mod hints;
mod inspect;
mod integer_intrinsics;
mod integers;
mod intrinsics;
mod jumps;
mod keeping;
mod memory;
mod object_arrays;
mod out_of_line;
mod packed;
mod passing;
mod paused_variables;
mod pausing;
mod references;
mod refitting;
mod slots;
mod strict;
mod survey;
mod values;
mod variables;
mod vector_intrinsics;
mod vectors;
pub(crate) mod version_one;
mod x86_64;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use foldhash::fast::FixedState;
use perigord_bitcode::{BlockId, Body, GlobalId, Instruction, Op, Ordering, Types, ValueId};
use perigord_engine::raw::abi::Signature;
use perigord_engine::{
    Binary, Builder, FaultKind, Function, Label, Position, ThreadWord, Type, Width,
};

use self::clean_ups::CleanUps;
use self::emit::{Address, Cell, Cells, Emitter, Variable};
pub(crate) use self::fast_paths::has_fast_path;
use self::frame::Frame;
pub(crate) use self::hints::hint_named;
pub(crate) use self::inspect::references;
use self::jumps::Jumps;
pub(crate) use self::out_of_line::naked_function;
use self::packed::Form;
pub(crate) use self::paused_variables::variables_of;
pub(crate) use self::references::reference_counting;
use self::refitting::Refit;
pub(crate) use self::refitting::refit;
use self::slots::Slots;
use self::strict::Strictness;
use self::survey::Survey;
use self::values::Held;
use self::variables::Variables;
pub(crate) use self::variables::globals_of;
use crate::basics::constants::Evaluator;
use crate::basics::locked;
use crate::basics::operands::is_pointer;
use crate::basics::prototype::Prototype;
use crate::basics::{names, shape};
use crate::image::Unit;
use crate::image::positions::Positions;
use crate::native::personality::Pad;
use crate::native::signatures;
use crate::runtime::{checkpoints, side_stack, substitutes};

/// Why an instruction cannot be lowered.
#[derive(Debug)]
enum Problem {
    /// Reads on from "uses".
    Unsupported(String),
    Missing(GlobalId),
}

impl<T: Into<String>> From<T> for Problem {
    fn from(what: T) -> Problem {
        Problem::Unsupported(what.into())
    }
}

type Lowered<T> = Result<T, Problem>;

struct Lowering<'a, 'b> {
    e: Emitter<'b>,
    unit: &'static Unit,
    function: GlobalId,
    types: &'static Types,
    body: &'a Body<'static>,
    prototype: &'a Prototype,
    survey: &'a Survey,
    /// For each of the body's own values.
    held: Vec<Held>,
    /// The pointers whose index is left to the accesses that use them.
    indexed: HashMap<ValueId, Address, FixedState>,
    phis: HashMap<ValueId, Vec<Variable>, FixedState>,
    labels: Vec<Label>,
    block: BlockId,
    is_strict_throughout: bool,
    /// Whether vectors may be held in the tree's own, rather than only as lanes.
    packs_vectors: bool,
    /// Set while globals are read for their addresses in this process, which no step will hold.
    wants_addresses: bool,
    /// Set if the function is lowered only to refit a frame.
    refit: Option<&'a mut Refit>,
    slots: Slots,
    frame: Frame,
    jumps: Option<Jumps>,
    variables: Option<Variables>,
    /// The landing pads that have clauses.
    catchers: BTreeMap<BlockId, Arc<Pad>>,
    /// In an image that uses the polyglot API, the values through which no handle can leave.
    harmless: Option<HashSet<ValueId>>,
    clean_ups: Option<CleanUps>,
}

/// Those that trees use, unless their image's allocator serves the libraries.
pub(crate) fn thread_words() -> [ThreadWord; 3] {
    [*side_stack::TOP, *side_stack::LIMIT, *access::LIST]
}

/// Fills the builder of a function that was declared with `prototype`'s signature.
pub(crate) fn lower(
    builder: &mut Builder,
    unit: &'static Unit,
    function: GlobalId,
    prototype: &Prototype,
) {
    let body = match unit.module.body(function) {
        Ok(body) => body.expect("only definitions are lowered"),
        Err(error) => {
            return builder
                .fault(FaultKind::Unsupported, format!("{} {error}", unit.path.display()));
        }
    };
    let survey = Survey::of(&body, unit.image());
    if !survey.is_checkpointed {
        return lower_body(builder, unit, function, prototype, &body, &survey, None);
    }
    let (mut parameters, signature) =
        (shape::slot_types(&prototype.signature.params), prototype.signature);
    parameters.extend([Type::I64; checkpoints::EXTRA_PARAMETERS]);
    let name = names::display(&unit.module.global(function).name);
    let checkpointed = Function::shared(name, &parameters, &shape::slot_types(&signature.results));
    unit.image().instance.add_functions([checkpointed.clone()]);
    match checkpointed
        .define(|builder| lower_body(builder, unit, function, prototype, &body, &survey, None))
    {
        Ok(()) => Emitter::new(builder).checkpoint(checkpointed, signature),
        Err(misuse) => builder.fault(FaultKind::Misuse, misuse.to_string()),
    }
}

fn lower_body(
    builder: &mut Builder,
    unit: &'static Unit,
    function: GlobalId,
    prototype: &Prototype,
    body: &Body<'static>,
    survey: &Survey,
    mut refit: Option<&mut Refit>,
) {
    let positions = Arc::new(Positions::new(unit, function));
    builder.set_source(positions.clone(), Position(0));
    if !unit.image().is_interruptible {
        builder.forgo_safepoints_in_loops();
    }
    let mut e = Emitter::new(builder);
    let mut slots = Slots::of(body, survey, &prototype.params);
    // A debugger reads variables from memory, and a jump into a checkpoint keeps only what is there.
    let best = slots.best_layout(e.b.shows_variables() || survey.is_checkpointed);
    if survey.is_pausable {
        let number = pausing::function_number(unit, function);
        let layout = locked(&unit.image().frames).entry(number).or_insert(best).clone();
        if !slots.allow(&layout) {
            return e
                .fault(FaultKind::Unsupported, "a snapshot's frame has no room for a variable");
        }
        slots.place(&layout, &mut e);
        e.b.make_pausable(number, slots.layout_sum());
        slots.name_slices(&mut e);
        refit.iter_mut().for_each(|refit| refit.cut_slices(&slots));
    } else {
        slots.place(&best, &mut e);
    }
    let is_strict_throughout =
        refit.is_none() && strict::is_strict_throughout(&unit.module, function);
    let mut lowering = Lowering {
        labels: (0..body.block_count()).map(|_| e.label()).collect(),
        variables: Variables::wanted(e.b),
        is_strict_throughout,
        packs_vectors: survey.has_vectors
            && !survey.sets_jumps
            && !is_strict_throughout
            && refit.is_none(),
        refit,
        harmless: keeping::harmless_values(body, unit.image()),
        clean_ups: CleanUps::of(&positions, body, &slots),
        ..Lowering::new(e, &positions, body, prototype, survey, slots)
    };
    lowering.pass_on_runtimes_block();
    lowering.receive_arguments();
    lowering.prepare_jumps();
    lowering.e.jump(lowering.labels[0]);
    for &block in &survey.order {
        lowering.lower_block(block);
    }
    lowering.finish_jumps();
    let catcher = |(position, instruction): (u32, &Instruction)| match instruction.op {
        Op::Invoke { unwind, .. } => Some((position, lowering.catchers.get(&unwind)?.clone())),
        _ => None,
    };
    _ = positions.catchers.set((1..).zip(body.instructions()).filter_map(catcher).collect());
}

/// Fills the builder of a function that calls whatever its resolver chooses.
pub(crate) fn indirect_function(
    builder: &mut Builder,
    unit: &'static Unit,
    resolver: ValueId,
    signature: &'static Signature,
) {
    let mut e = Emitter::new(builder);
    let address = |id, _| Ok(unit.address(id) as u64);
    let Ok(resolver) = (Evaluator { module: &unit.module, address: &address, label: &|_, _| 0 })
        .scalar(resolver, false)
    else {
        return e.fault(FaultKind::Unsupported, "an indirect function has no resolver");
    };
    let chosen = unit.image().instance.keep(AtomicU64::new(0)).as_ptr() as usize;
    let chosen = Address::from(e.import(chosen, None));
    let (resolve, call) = (e.label(), e.label());
    let known = e.load(Width::I64, chosen, true);
    let is_unknown = e.binary(Binary::Equal, known, 0);
    e.branch(is_unknown, resolve, call);
    e.enter(resolve);
    let resolver = e.import(resolver as usize, None);
    let target = e.call(resolver, signatures::of_resolver(), &[])[0];
    e.store(Width::I64, chosen, target, true);
    e.jump(call);
    e.enter(call);
    let (target, arguments) = (e.load(Width::I64, chosen, true), e.parameters(signature));
    let results = e.call(target, signature, &arguments);
    e.give(&results);
}

impl<'a, 'b> Lowering<'a, 'b> {
    fn new(
        mut e: Emitter<'b>,
        of: &Positions,
        body: &'a Body<'static>,
        prototype: &'a Prototype,
        survey: &'a Survey,
        slots: Slots,
    ) -> Self {
        Lowering {
            frame: Frame::open(&mut e, &slots, survey),
            e,
            unit: of.unit,
            function: of.function,
            types: body.module().types(),
            body,
            prototype,
            survey,
            held: vec![Held::Nowhere; body.value_count() - body.module().value_count()],
            indexed: HashMap::default(),
            phis: HashMap::default(),
            labels: Vec::new(),
            block: BlockId(0),
            is_strict_throughout: false,
            packs_vectors: false,
            wants_addresses: false,
            refit: None,
            slots,
            jumps: None,
            variables: None,
            catchers: BTreeMap::new(),
            harmless: None,
            clean_ups: None,
        }
    }

    fn lower_block(&mut self, block: BlockId) {
        self.block = block;
        self.e.enter(self.labels[block.index()]);
        let range = self.body.block(block);
        // A landing pad starts with an exception pending.
        let is_pad = |it: &Instruction| matches!(it.op, Op::LandingPad { .. });
        if self.survey.may_head_loop(block)
            && !self.body.instructions()[range.clone()].iter().any(is_pad)
        {
            self.e.set_position(range.start as u32 + 1);
            self.e.b.allow_pause_in_loop();
        }
        for (position, instruction) in range.clone().zip(&self.body.instructions()[range]) {
            self.show_variables(position);
            self.e.set_position(position as u32 + 1);
            if self.is_strict_throughout {
                self.e.strictness = self.strictness_of(&instruction.op);
            }
            let outcome = self.instruction(instruction);
            self.e.strictness = Strictness::Lax;
            if let Err(problem) = outcome {
                self.give_up(instruction, problem);
            }
            // A tail call has ended the function; what follows it only returns its result.
            if matches!(&instruction.op, Op::Call(call) if call.must_tail) && !self.e.is_open() {
                break;
            }
        }
    }

    fn fault_for(&mut self, problem: Problem) {
        let name = |id| &self.unit.module.global(id).name;
        let (file, function) = (self.unit.path.display(), names::display(name(self.function)));
        let message = match problem {
            Problem::Unsupported(what) => {
                format!("{file}: `{function}` uses {what}, which is not supported")
            }
            Problem::Missing(id) => {
                format!("{file}: in `{function}`, {}", substitutes::missing_symbol(name(id)))
            }
        };
        self.e.fault(FaultKind::Unsupported, message);
    }

    fn give_up(&mut self, instruction: &Instruction, problem: Problem) {
        self.fault_for(problem);
        // What follows is never reached, but the blocks that it leads to may use its results.
        if let (Some(result), Ok(leaves)) = (instruction.result, self.leaves(instruction.ty)) {
            self.define(result, values::zeros(&leaves));
        }
    }

    fn instruction(&mut self, instruction: &Instruction) -> Lowered<()> {
        let (ty, result) = (instruction.ty, instruction.result);
        if result.is_some_and(|result| self.slots.knows(result)) {
            return Ok(());
        }
        self.keep_handles(instruction)?;
        if self.packs_vectors
            && let Some(held) = self.on_vectors(&instruction.op, ty)
        {
            return self.finish_vector(instruction, held);
        }
        let cells = match instruction.op {
            ref op if op.is_terminator() => return self.terminator(instruction),
            Op::GetElementPtr { source, base, ref indices, .. }
                if let Some(result) = result
                    && let Some(bytes) = self.survey.access_size(result, self.block) =>
            {
                let address = self.index(source, base, indices, bytes)?;
                self.indexed.insert(result, address);
                return Ok(());
            }
            Op::Phi(_) => return self.read_phi(instruction),
            Op::Alloca { allocated, count, align, .. } => self.allocate(allocated, count, align)?,
            Op::Load { address, volatile, ordering: Ordering::NotAtomic, .. } => {
                let place = self.place(address, volatile)?;
                let bytes = Cell::word(self.types.store_size(ty));
                let place = self.readable_as(place, bytes, is_pointer(self.body, ty));
                self.read(place, &self.leaves(ty)?)
            }
            Op::Store { address, value, volatile, ordering: Ordering::NotAtomic, .. } => {
                let (place, cells) = (self.place(address, volatile)?, self.value(value)?);
                let ty = self.body.type_of(value);
                let (bytes, leaves) = (Cell::word(self.types.store_size(ty)), self.leaves(ty)?);
                self.writing(place, bytes, |this, place| this.write(place, &leaves, &cells));
                Cells::new()
            }
            Op::Load { .. }
            | Op::Store { .. }
            | Op::Fence { .. }
            | Op::CompareExchange { .. }
            | Op::AtomicRmw { .. } => self.atomic(&instruction.op, ty)?,
            Op::VaArg(list) => self.next_variadic_argument(list, ty)?,
            Op::LandingPad { cleanup, ref clauses } => self.landing_pad(cleanup, clauses)?,
            Op::Call(ref call) => self.call_with_clean_up(&instruction.op, call, ty)?,
            ref op => self.compute(op, ty)?,
        };
        self.finish(instruction, cells)
    }

    fn finish_vector(&mut self, instruction: &Instruction, held: Held) -> Lowered<()> {
        let (Held::Vector(vector), Some(result)) = (&held, instruction.result) else {
            let Held::Cells(cells) = held else { return Ok(()) };
            return self.finish(instruction, cells);
        };
        let fits = |it: Form| {
            it == Form { lane: if it.is_mask { it.lane } else { vector.form.lane }, ..vector.form }
        };
        if !self.form(instruction.ty).is_some_and(fits) {
            return Err(compute::MISTYPED.into());
        }
        // Snapshots know a vector as its lanes.
        if self.survey.leaving.contains(&result) {
            let lanes = self.e.unpack_lanes(vector);
            return self.finish(instruction, lanes);
        }
        self.hold(result, held);
        Ok(())
    }

    fn finish(&mut self, instruction: &Instruction, cells: Cells) -> Lowered<()> {
        if let Some(result) = instruction.result {
            let cells = self.checked(cells, instruction.ty)?;
            self.define(result, cells);
        }
        Ok(())
    }
}
