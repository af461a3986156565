//! Makes a graph from a tree and its profile: cases take the place of sites, hot callees are
//! inlined, and what has never run becomes a deopt.

mod blocks;
mod branches;
mod calls;
mod helpers;
mod hints;
mod lifetimes;
mod plan;
mod sites;
mod statements;
mod variants;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use perigord_ast::tier::{FrameList, Hints, record};
use perigord_ast::tree::{Action, BlockId as TreeBlock, Variable};
use perigord_ast::{Access, Binary, Frozen, Function, Position, Region, Type, Width};
use perigord_engine::host::{Effort, Request};
use perigord_interp::{Program, Resume, SuspendedFrame};
use perigord_profiler::Variant;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::editor::Editor;
use crate::graph::{BlockId, Deopt, End, Graph, Id, Ids, Op, Reason, Symbol};

/// After this many failures a function is compiled whole, with no deopts for what has not run.
/// Code with no sites learns less from each, so it gets there sooner.
const FAILURES_UNTIL_WHOLE: u32 = 12;
const STATIC_FAILURES_UNTIL_WHOLE: u32 = 4;

/// After this many deopts to ways not taken before, code with no sites keeps all of its ways, once
/// compiling only what has run would in all have cost as much.
const SURPRISES_UNTIL_UNPRUNED: u32 = 3;

/// Code that is entered at a loop of a larger function covers only that loop.
const LARGEST_COPIED: usize = 400;

/// A function's program, with what is worked out from it once for a compilation.
struct Subject {
    function: Function,
    program: Arc<Program>,
    frequencies: Vec<u64>,
    is_header: Vec<bool>,
    /// About how many nodes it will make.
    size: usize,
    /// About how many of them one call runs.
    work: u64,
    /// Whether its ways that have not been taken are compiled too, wherever it is inlined.
    is_unpruned: bool,
}

/// Where a throw goes.
#[derive(Clone, Copy, PartialEq)]
enum Catch {
    /// Out of the compiled code.
    Propagate,
    /// To the interpreter, for a handler that has never run.
    Deopt,
    /// To the list with this index in [`Builder::thrown`].
    Collect(usize),
}

/// The frames that wait for an inlined one.
#[derive(Clone, Default)]
struct Callers {
    frames: SmallVec<[Arc<SuspendedFrame>; 2]>,
    values: Vec<Id>,
    places: FrameList,
}

/// The compiled function, or one inlined into it.
struct Frame {
    subject: Rc<Subject>,
    callers: Callers,
    catch: Catch,
    /// A block's frequency in the graph, for each time that it has run.
    scale: f32,
    /// Whether what has never run is compiled too.
    is_whole: bool,
    /// How many alternatives the calls that led here had, multiplied.
    ways: usize,
    /// In specialised code, the profile of the block that is being built.
    variant: RefCell<Option<Arc<Variant>>>,
    /// In the first frame of such code, the first parameter of its entry.
    handover: Option<Id>,
    /// In the others, where the top of the interpreter's own stack was when it was called.
    callers_top: Option<Id>,
    /// Whether it may leave the rest of its work to a call, after which the code may be invalid.
    ends_in_call: Cell<bool>,
    /// Where the guest's registers start and how many bytes they take, for the present key.
    registers: Cell<Option<(Id, u32)>>,
    is_in_leaf_loop: Cell<bool>,
}

impl Frame {
    fn new(
        subject: Rc<Subject>,
        callers: Callers,
        catch: Catch,
        scale: f32,
        is_whole: bool,
    ) -> Frame {
        let (variant, handover, callers_top, ends_in_call, registers, is_in_leaf_loop) =
            Default::default();
        Frame {
            subject,
            callers,
            catch,
            scale,
            is_whole,
            ways: 1,
            variant,
            handover,
            callers_top,
            ends_in_call,
            registers,
            is_in_leaf_loop,
        }
    }

    fn specialised(subject: Rc<Subject>, callers: Callers, catch: Catch) -> Frame {
        Frame::new(subject, callers, catch, 1.0, false)
    }

    fn is_specialised(&self) -> bool {
        self.variant.borrow().is_some()
    }

    fn variant(&self) -> Arc<Variant> {
        self.variant.borrow().clone().expect("the frame is specialised")
    }

    fn hints(&self) -> &Hints {
        self.subject.program.tree.hints.as_ref().expect("it has a junction")
    }

    /// How often a block has gone to each of its targets.
    fn edges(&self, block: TreeBlock) -> SmallVec<[u32; 2]> {
        let counters = self.subject.program.profile.edges(block);
        let Some(variant) = &*self.variant.borrow() else {
            return counters.iter().map(|it| it.get()).collect();
        };
        let mut counts = SmallVec::from_elem(0, counters.len());
        variant.ways(block).into_iter().for_each(|(edge, count)| counts[edge as usize] = count);
        counts
    }

    fn prunes(&self) -> bool {
        self.is_specialised() || !self.is_whole && !self.subject.is_unpruned
    }
}

/// The live variables in ascending order, with their nodes.
type Environment = Vec<(Variable, Id)>;

/// A statement that is being built.
#[derive(Clone, Copy)]
struct At<'a> {
    frame: &'a Frame,
    block: TreeBlock,
    statement: u32,
    environment: &'a Environment,
    /// The variables that nothing needs once the statement has begun.
    dying: &'a [Variable],
    catch: Catch,
    /// How many alternatives the statement has: its site's cases, or its call's targets.
    ways: usize,
}

/// Unfinished blocks in which some code ends, each with its results.
type Arrivals = SmallVec<[(BlockId, Ids); 1]>;

struct Builder<'a> {
    editor: Editor,
    request: &'a Request,
    subjects: FxHashMap<usize, Option<Rc<Subject>>>,
    /// For each handler in force, the unfinished blocks in which something has thrown.
    thrown: Vec<Vec<BlockId>>,
    /// Whether assumptions become dependencies, rather than tests of their flags.
    assumes: bool,
    /// Which blocks of the outermost frame are compiled, if not all. A lower tier takes over at any other.
    covered: Option<Vec<bool>>,
    /// By function and block, since a block may be built many times.
    deaths: FxHashMap<(usize, TreeBlock), Rc<[lifetimes::Deaths]>>,
    /// How many values its deopts and edges have listed so far.
    listed: usize,
    /// The rest is for specialised code. Plans and their sizes are by variant and block.
    frozen: Option<Arc<Frozen>>,
    plans: FxHashMap<(usize, TreeBlock), Rc<plan::Plan>>,
    sizes: FxHashMap<(usize, TreeBlock), usize>,
    /// The first key of each frame that is being built.
    active_keys: Vec<u64>,
    /// The functions and positions that the trace has said something of.
    explained: FxHashSet<(usize, Position)>,
}

/// `None` if the graph would be too large.
pub(crate) fn build(request: &Request) -> Option<Graph> {
    let (function, program) = (request.unit.function(), &request.program);
    let is_dynamic = record(function).is_collected();
    let subject = Rc::new(Subject::new(function.clone(), program.clone(), request.failures));
    let is_whole = match request.unit.effort() {
        Effort::Provisional { is_whole, .. } => is_whole,
        _ if subject.is_unpruned => request.failures >= STATIC_FAILURES_UNTIL_WHOLE,
        _ => request.failures >= FAILURES_UNTIL_WHOLE,
    };
    let mut graph = Graph::default();
    graph.symbols.catalogue = request.catalogue.clone();
    graph.places.push(None);
    graph.new_block(1.0);
    let mut builder = Builder {
        editor: Editor::new(graph),
        request,
        subjects: FxHashMap::default(),
        thrown: Vec::new(),
        listed: 0,
        deaths: FxHashMap::default(),
        covered: (request.unit.osr_entry().filter(|_| subject.size > LARGEST_COPIED))
            .map(|header| program.tree.loop_body(header)),
        assumes: request.specialisation.is_some()
            || is_dynamic && request.failures < 2 * FAILURES_UNTIL_WHOLE,
        frozen: None,
        plans: FxHashMap::default(),
        sizes: FxHashMap::default(),
        active_keys: Vec::new(),
        explained: FxHashSet::default(),
    };
    if let Some(place) = &request.specialisation {
        let returns = builder.specialised(place)?;
        return builder.finish(returns);
    }
    let start = request.unit.osr_entry().unwrap_or(0);
    let variables = match request.unit.osr_entry() {
        Some(header) => program.liveness.live_in(header).collect::<Vec<_>>(),
        None => (0..program.tree.parameter_count).collect(),
    };
    let parameters = (0..).zip(variables).map(|(index, variable)| {
        (
            variable,
            builder.editor.effect(
                Op::Parameter(index),
                program.tree.variables[variable as usize],
                &[],
            ),
        )
    });
    let environment: Environment = parameters.collect();
    let scale = 1.0 / subject.frequencies[0].max(1) as f32;
    let frame = Frame::new(subject, Callers::default(), Catch::Propagate, scale, is_whole);
    if start == 0 {
        builder.set_place(&frame, program.tree.position);
        let propagates = !program.tree.is_pausable() && !program.tree.can_wait();
        let threw = builder.editor.effect(Op::Safepoint { propagates }, Type::I32, &[]);
        builder.editor.graph.entry_poll = Some(threw);
        let at = At::start_of(&frame, 0, &environment);
        if !propagates {
            builder.guard(threw, false, Resume::Throwing, Reason::NewException, || at.before());
        }
        builder.count_heat(at);
    }
    let returns = builder.body(&frame, start, environment);
    builder.finish(returns)
}

impl Subject {
    fn new(function: Function, program: Arc<Program>, failures: u32) -> Subject {
        let frequencies = program.profile.frequencies(&program.tree);
        let weight = |action: &Action| match action {
            Action::Copy => 0,
            Action::Site(_) => 2,
            _ => 1,
        };
        let (mut size, mut whole, mut work) = (0, 0, 0);
        for (block, &frequency) in program.tree.blocks.iter().zip(&frequencies) {
            let nodes = 1 + block.statements.iter().map(|it| weight(&it.action)).sum::<usize>();
            size += if frequency > 0 { nodes } else { 0 };
            (whole, work) = (whole + nodes, work + nodes as u64 * frequency);
        }
        let is_unpruned = program.tree.is_compiled_whole
            || !record(&function).is_collected()
                && program.profile.surprises.get() >= SURPRISES_UNTIL_UNPRUNED
                && (1 + failures as usize) * size >= whole;
        work /= frequencies[0].max(1);
        Subject {
            is_unpruned,
            function,
            frequencies,
            is_header: program.tree.loop_headers(),
            size: if is_unpruned { whole } else { size },
            work,
            program,
        }
    }
}

impl<'a> At<'a> {
    fn start_of(frame: &'a Frame, block: TreeBlock, environment: &'a Environment) -> At<'a> {
        At { frame, block, statement: 0, environment, dying: &[], catch: frame.catch, ways: 1 }
    }

    fn position(&self) -> Position {
        let block = &self.frame.subject.program.tree.blocks[self.block as usize];
        block.statements.get(self.statement as usize).map_or(block.position, |it| it.position)
    }

    /// This frame and its callers at a statement, with these variables.
    fn suspend(&self, statement: u32, variables: impl Iterator<Item = (Variable, Id)>) -> Callers {
        let mut all = self.frame.callers.clone();
        let live =
            variables.map(|(variable, value)| (variable, all.values.push(value)).0).collect();
        let function = self.frame.subject.function.clone();
        let (block, variant) = (self.block, self.frame.variant.borrow().clone());
        all.frames.push(Arc::new(SuspendedFrame { function, block, statement, live, variant }));
        all
    }

    fn surviving(&self) -> impl Iterator<Item = (Variable, Id)> {
        self.environment.iter().copied().filter(|(variable, _)| !self.dying.contains(variable))
    }

    fn before(&self) -> Callers {
        self.suspend(self.statement, self.environment.iter().copied())
    }

    fn during(&self) -> Callers {
        self.suspend(self.statement, self.surviving())
    }

    fn after(&self, results: &[Id]) -> Callers {
        let block = &self.frame.subject.program.tree.blocks[self.block as usize];
        let outputs = block.statements[self.statement as usize].outputs.clone();
        let others = self.surviving().filter(|(variable, _)| !outputs.contains(variable));
        self.suspend(self.statement + 1, others.chain(outputs.clone().zip(results.iter().copied())))
    }
}

impl Builder<'_> {
    fn graph(&mut self) -> &mut Graph {
        &mut self.editor.graph
    }

    fn finish(mut self, returns: Arrivals) -> Option<Graph> {
        for (block, results) in returns {
            self.graph().end(block, End::Return, &results, &[]);
        }
        self.can_grow().then_some(self.editor.graph)
    }

    /// Once this is false, building only winds down, and the graph is of no use.
    fn can_grow(&self) -> bool {
        crate::budget::can_grow(self.request, &self.editor.graph, self.listed)
    }

    fn frequency(&self) -> f32 {
        self.editor.graph.block(self.editor.block).frequency
    }

    fn set_place(&mut self, frame: &Frame, position: perigord_ast::Position) {
        let (function, caller) = (&frame.subject.function, &frame.callers.places);
        let same =
            self.editor.graph.places[self.editor.place as usize].as_ref().is_some_and(|place| {
                let address = |frames: &FrameList| frames.as_ref().map(Arc::as_ptr);
                place.position == position
                    && place.function == *function
                    && address(&place.caller) == address(caller)
            });
        if !same {
            let place = perigord_ast::tier::Inlined {
                function: function.clone(),
                position,
                caller: caller.clone(),
            };
            self.editor.place = self.graph().places.len() as u32;
            self.graph().places.push(Some(Arc::new(place)));
        }
    }

    /// An address of this process.
    fn address(&mut self, address: u64, symbol: impl FnOnce() -> Option<Symbol>) -> Id {
        match self.graph().symbols.name(address, symbol) {
            Some(index) => self.editor.pure(Op::Symbol(index), Type::I64, &[], None),
            None => self.editor.constant(Type::I64, address as i64),
        }
    }

    /// Has provisional code count a call or an iteration, and leave after the last.
    fn count_heat(&mut self, at: At<'_>) {
        if !self.request.unit.effort().is_provisional() {
            return;
        }
        let counter = Op::Symbol(self.graph().symbols.add(Symbol::UntilHot, 0));
        let (editor, access) = (&mut self.editor, Access::new(Width::I64, Region::HEADER, 0));
        let counter = editor.pure(counter, Type::I64, &[], None);
        let left = editor.effect(Op::Load(access), Type::I64, &[counter]);
        let left = editor.binary_with(Binary::Add, left, -1);
        editor.effect(Op::Store(access), Type::I32, &[counter, left]);
        let is_hot = editor.binary_with(Binary::Less, left, 0);
        self.guard(is_hot, false, Resume::Before, Reason::Hot, || at.before());
    }

    fn new_deopt(&mut self, state: &Callers, how: Resume, reason: Reason) -> u32 {
        self.listed += state.values.len();
        let origin = state.frames.last().expect("a state has a frame").clone();
        self.graph().deopts.push(Deopt {
            origin,
            frames: state.frames.clone(),
            how,
            reason,
            objects: Vec::new(),
            stores: Vec::new(),
        });
        self.graph().deopts.len() as u32 - 1
    }

    /// Deoptimises unless the condition has this truth. `None` means that it never does.
    fn guard(
        &mut self,
        condition: Id,
        expect: bool,
        how: Resume,
        reason: Reason,
        state: impl FnOnce() -> Callers,
    ) -> Option<()> {
        let (condition, expect) = self.editor.without_negation(condition, expect);
        let known = self.editor.fact(condition).truthiness();
        if known != Some(expect) {
            let state = state();
            let deopt = self.new_deopt(&state, how, reason);
            let args: Vec<_> = [condition].into_iter().chain(state.values).collect();
            self.editor.effect(Op::Guard { expect, deopt }, Type::I32, &args);
            self.editor.assume(condition, expect);
        }
        (known != Some(!expect)).then_some(())
    }

    /// Goes back to before the statement unless the condition holds.
    fn guard_before(&mut self, at: At<'_>, condition: Id, reason: Reason) -> Option<()> {
        self.guard(condition, true, Resume::Before, reason, || at.before())
    }

    fn deopt(&mut self, how: Resume, reason: Reason, state: Callers) {
        let never = self.editor.constant(Type::I32, 0);
        self.guard(never, true, how, reason, || state);
    }

    /// Goes on where the condition has this truth, and gives the block for where it has not.
    /// Either is absent if it cannot be reached. `share` of the runs are expected to leave.
    fn fork(&mut self, condition: Id, expect: bool, share: f32) -> (Option<()>, Option<BlockId>) {
        let (condition, expect) = self.editor.without_negation(condition, expect);
        let (here, frequency) = (self.editor.block, self.frequency());
        if let Some(truth) = self.editor.fact(condition).truthiness() {
            return ((truth == expect).then_some(()), (truth != expect).then_some(here));
        }
        let [stay, leave] =
            [1.0 - share, share].map(|part| self.graph().new_block(frequency * part));
        self.graph().end(
            here,
            End::Branch,
            &[condition],
            &if expect { [stay, leave] } else { [leave, stay] },
        );
        self.editor.block = stay;
        self.editor.assume(condition, expect);
        (Some(()), Some(leave))
    }

    fn arrive(&self, results: &[Id]) -> Arrivals {
        [(self.editor.block, results.into())].into()
    }

    /// Goes on where all the arrivals meet, with their merged results.
    fn join(&mut self, mut arrivals: Arrivals) -> Option<Ids> {
        if arrivals.len() <= 1 {
            let (block, results) = arrivals.pop()?;
            if block != self.editor.block {
                self.editor.switch_to(block);
            }
            return Some(results);
        }
        let graph = self.graph();
        let meeting =
            graph.new_block(arrivals.iter().map(|(block, _)| graph.block(*block).frequency).sum());
        arrivals.iter().for_each(|(block, _)| graph.end(*block, End::Jump, &[], &[meeting]));
        let merged = arrivals[0].1.iter().enumerate().map(|(index, &first)| {
            if arrivals.iter().all(|(_, results)| results[index] == first) {
                return first;
            }
            arrivals
                .iter()
                .for_each(|(block, results)| graph.block_mut(*block).args.push(results[index]));
            let phi = graph.new_phi(meeting, first);
            graph[phi].fact = arrivals
                .iter()
                .fold(graph[first].fact, |fact, (_, it)| fact.or(graph[it[index]].fact));
            phi
        });
        let merged = merged.collect();
        self.editor.switch_to(meeting);
        Some(merged)
    }

    /// Lets a later pass speculate on the types of the present block's parameters.
    fn frame_state(&mut self, state: impl FnOnce() -> Callers) {
        let graph = &self.editor.graph;
        let block = graph.block(self.editor.block);
        if block.body.is_empty()
            && !self.request.cautious
            && block.params.iter().any(|&it| graph[it].ty == Type::Value)
        {
            let state = state();
            let deopt = self.new_deopt(&state, Resume::Before, Reason::ChangedType);
            self.editor.effect(Op::FrameState(deopt), Type::I32, &state.values);
        }
    }
}
