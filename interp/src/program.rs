//! A function as the interpreter holds it, and the interpreter's link to the compiler.
#![allow(unsafe_code)]

use std::any::Any;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::*};
use std::sync::{Arc, OnceLock};

use perigord_ast::tier::{Entry, PreparedCase, Record, Runtime, Stance, count_down, record};
use perigord_ast::tree::{BlockId, Liveness, Tree, Variable};
use perigord_ast::{FaultKind, Function, Thread, Unwind};
use perigord_profiler::Profile;

use crate::activation;
use crate::cases::Steps;
use crate::recording::Ending;
use crate::slots::Slots;
use crate::translate::{Code, translate};

/// Decides what happens to hot code.
pub trait TierUp: Any + Send + Sync {
    /// A function is about to run for the first time. Gives the calls or iterations after which it is hot.
    fn begin(&self, thread: &Thread, function: &Function, tree: &Tree) -> u32;

    /// The function's program is made, and has not run.
    fn prepared(&self, function: &Function, program: &Program);

    /// As for [`Runtime::calls_until_compiled`].
    fn calls_until_compiled(&self) -> u32;

    /// The most iterations that a frame of the function runs before it is said to be hot.
    fn most_fuel(&self, function: &Function) -> u32;

    /// A function is hot: at its entry, or in one call at the head of a loop.
    fn hot(&self, thread: &Thread, function: &Function, header: Option<BlockId>);

    /// A function's sites have moved on since its baseline code was made.
    fn outdated(&self, thread: &Thread, function: &Function);

    /// As for [`Runtime::checks_hints`].
    fn checks_hints(&self) -> bool;

    /// Runs a frame on from a junction, for as long as there is anything to gain.
    ///
    /// # Safety
    /// The program is the function's, and a frame of it stands there.
    unsafe fn take_over(
        &self,
        thread: &Thread,
        function: &Function,
        program: &Program,
        stance: Stance,
    ) -> Ending;
}

/// Runs trees. By default it never compiles them.
#[derive(Default)]
pub struct Interpreter {
    tier_up: Option<Arc<dyn TierUp>>,
}

impl Interpreter {
    /// An interpreter that reports hot code.
    pub fn new(tier_up: Arc<dyn TierUp>) -> Interpreter {
        Interpreter { tier_up: Some(tier_up) }
    }

    /// What it reports to.
    pub fn tier_up(&self) -> Option<&dyn TierUp> {
        self.tier_up.as_deref()
    }
}

/// Iterations that pay for a move to baseline code.
const FUEL_BESIDE_BASELINE: u32 = 8;
/// The most cells that a frame can have.
const MOST_CELLS: usize = 250_000;

impl Runtime for Interpreter {
    fn prepare(
        &self,
        thread: &Thread,
        function: &Function,
        tree: Arc<Tree>,
    ) -> Result<(Arc<dyn Any + Send + Sync>, Entry), Unwind> {
        let threshold =
            self.tier_up.as_ref().map_or(i32::MAX as u32, |it| it.begin(thread, function, &tree));
        let most_fuel = self.tier_up.as_ref().map_or(u32::MAX, |it| it.most_fuel(function));
        let (profile, liveness) = (Profile::new(&tree, threshold), tree.liveness());
        let headers = (0..).zip(tree.loop_headers()).filter(|&(_, is_header)| is_header);
        let loops: Box<[_]> = headers
            .map(|(header, _)| Loop { header, code: 0.into(), baseline: 0.into() })
            .collect();
        let code = translate(&tree, &liveness, &profile, &loops);
        if code.cell_count > MOST_CELLS {
            let message = format!("{} needs more than {MOST_CELLS} variables at once", tree.name);
            return Err(thread.fault(FaultKind::Unsupported, message));
        }
        let program = Arc::new(Program {
            tree,
            liveness,
            profile,
            code,
            loops,
            loop_threshold: threshold.min(most_fuel).into(),
            first_fuel: threshold.min(most_fuel).into(),
            most_fuel,
            tier_up: self.tier_up.clone(),
            live_cells: OnceLock::new(),
            slots: OnceLock::new(),
            attachment: OnceLock::new(),
        });
        self.tier_up.iter().for_each(|it| it.prepared(function, &program));
        let entry = activation::interpreted_entry(&program);
        Ok((program, entry))
    }

    fn prepare_case(&self, tree: Tree) -> Box<dyn PreparedCase> {
        Box::new(Steps::new(tree))
    }

    fn calls_until_compiled(&self) -> Option<u32> {
        self.tier_up.as_ref().map(|it| it.calls_until_compiled())
    }

    fn checks_hints(&self) -> bool {
        self.tier_up.as_ref().is_some_and(|it| it.checks_hints())
    }

    unsafe fn take_over(
        &self,
        thread: &Thread,
        function: usize,
        stance: Stance,
        results: &mut [u64],
    ) -> Result<Option<Stance>, Unwind> {
        let Some(tier_up) = self.tier_up.as_ref().filter(|_| !thread.serves_signals()) else {
            count_down(stance.key, u8::MAX);
            return Ok(Some(stance));
        };
        // SAFETY: the caller's promise. The builtin that calls this is part of the function's program.
        unsafe {
            let function = Function::at(function);
            let program = Program::running(record(&function));
            match tier_up.take_over(thread, &function, program, stance) {
                Ending::Left(result) => thread.collect_results(result, results).map(|()| None),
                Ending::Stopped(stance) => Ok(Some(stance)),
            }
        }
    }
}

pub(crate) struct Loop {
    pub header: BlockId,
    /// Machine code that starts here, or 0.
    pub code: AtomicUsize,
    /// Baseline code that does, or 0.
    pub baseline: AtomicUsize,
}

/// A block's live variables, and their cells.
type LiveCells = OnceLock<[Box<[u32]>; 2]>;

/// A tree that is ready to run, with its profile.
pub struct Program {
    /// The tree.
    pub tree: Arc<Tree>,
    /// Its live variables.
    pub liveness: Liveness,
    /// What it has done so far.
    pub profile: Profile,
    pub(crate) code: Code,
    pub(crate) loops: Box<[Loop]>,
    /// For each block at which a frame has changed tier, the cells of its live variables.
    live_cells: OnceLock<Box<[LiveCells]>>,
    slots: OnceLock<Slots>,
    pub(crate) loop_threshold: AtomicU32,
    /// That of a new interpreted frame, which is less if there is baseline code to go to.
    pub(crate) first_fuel: AtomicU32,
    most_fuel: u32,
    pub(crate) tier_up: Option<Arc<dyn TierUp>>,
    attachment: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl Program {
    /// A function's program, once it has been called and until it is retired.
    pub fn of(function: &Function) -> Option<Arc<Program>> {
        record(function).program()?.downcast().ok()
    }

    /// # Safety
    /// The function is running, under an [`Interpreter`].
    #[inline(always)]
    pub(crate) unsafe fn running(function: &Record) -> &Program {
        // SAFETY: the caller's promise.
        unsafe { &*function.program_address().cast() }
    }

    /// How many cells its variables take in a frame.
    pub fn variable_cells(&self) -> usize {
        self.code.variable_cells
    }

    /// A variable's cell, unless it is folded into the one statement that reads it.
    pub fn cell_of(&self, variable: Variable) -> Option<u32> {
        Some(self.code.cell_of(variable)).filter(|&cell| (cell as usize) < self.variable_cells())
    }

    /// The cells of a frame that is recorded.
    pub(crate) fn slots(&self) -> &Slots {
        self.slots.get_or_init(|| crate::slots::assign(self))
    }

    pub(crate) fn heads_loop(&self, block: BlockId) -> bool {
        self.loops.binary_search_by_key(&block, |it| it.header).is_ok()
    }

    /// The iterations after which a frame says that its loop is hot.
    pub fn loop_threshold(&self) -> u32 {
        self.loop_threshold.load(Relaxed)
    }

    fn loop_at(&self, header: BlockId) -> &Loop {
        let found = self.loops.binary_search_by_key(&header, |it| it.header);
        &self.loops[found.expect("the block heads a loop")]
    }

    /// The word that is not zero while there is optimised code for a loop.
    pub fn optimised_loop(&self, header: BlockId) -> &AtomicUsize {
        &self.loop_at(header).code
    }

    /// The best machine code that starts at a loop's header.
    pub fn loop_code(&self, header: BlockId) -> Option<usize> {
        let Loop { code, baseline, .. } = self.loop_at(header);
        [code, baseline].map(|it| it.load(Acquire)).into_iter().find(|&it| it != 0)
    }

    /// Has interpreted frames go on in baseline code from a loop's header.
    ///
    /// # Safety
    /// As for [`install`](Self::install).
    pub unsafe fn install_baseline(&self, header: BlockId, code: usize) {
        self.loop_at(header).baseline.store(code, Release);
    }

    fn live(&self, block: BlockId) -> &[Box<[u32]>; 2] {
        let all =
            self.live_cells.get_or_init(|| vec![OnceLock::new(); self.tree.blocks.len()].into());
        all[block as usize].get_or_init(|| {
            let variables = Box::from_iter(self.liveness.live_in(block));
            let cells = variables.iter().map(|&it| self.code.cell_of(it)).collect();
            [variables, cells]
        })
    }

    /// A block's live variables, in the order in which they are transferred.
    pub(crate) fn live_variables(&self, block: BlockId) -> &[Variable] {
        &self.live(block)[0]
    }

    /// Their cells.
    pub fn live_cells(&self, block: BlockId) -> &[u32] {
        &self.live(block)[1]
    }

    /// The tiering's own state for this function, which lives as long as the program.
    pub fn attachment<T: Default + Send + Sync + 'static>(&self) -> &T {
        let attachment = self.attachment.get_or_init(|| Box::new(T::default()));
        attachment.downcast_ref().expect("a program has one kind of attachment")
    }

    /// Makes the function hot again after this many more calls or iterations.
    pub fn cool(&self, threshold: u32) {
        self.profile.cool(threshold);
        let is_for_good = threshold == u32::MAX;
        let fuel = if is_for_good { threshold } else { threshold.min(self.most_fuel) };
        let has_baseline = self.loops.first().is_some_and(|it| it.baseline.load(Relaxed) != 0);
        self.loop_threshold.store(fuel, Relaxed);
        self.first_fuel
            .store(if has_baseline { fuel.min(FUEL_BESIDE_BASELINE) } else { fuel }, Relaxed);
    }

    /// Runs machine code from the function's entry or from a loop's header; with `None`, goes back
    /// to interpreting. Code for a loop finds the header's live variables in the transfer cells,
    /// and may give them back with the status [`CONTINUE_AT`](crate::CONTINUE_AT).
    ///
    /// # Safety
    /// This is `function`'s program. The code does what the tree does, and lives as long as this.
    pub unsafe fn install(
        &self,
        function: &Function,
        header: Option<BlockId>,
        code: Option<usize>,
    ) {
        if let Some(header) = header {
            return self.loop_at(header).code.store(code.unwrap_or(0), Release);
        }
        let entry =
            code.map_or(activation::interpreted_entry(self), |_| activation::compiled_entry);
        // SAFETY: the caller's promise.
        unsafe { record(function).redirect(entry, code) };
    }
}
