//! Moves hot functions to compiled code, and back.
//!
//! Dynamic code whose deopts recur gives way to its baseline code. Other code stays in use until a
//! recompilation replaces it, since it is still right. Code whose assumption fails is withdrawn at once. Each
//! such failure doubles the wait for the next compilation, so recompiling levels off.

mod ahead;
mod baseline;
mod catalogue;
mod driver;
mod queue;
mod readers;
mod saved;
mod specialiser;
mod stats;
mod unit;

use std::any::Any;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

use bytes::Bytes;
use parking_lot::Mutex;
use perigord_ast::tier::{Dependent, Runtime, Stance, depend_on, record};
use perigord_ast::tree::{BlockId, Tree};
use perigord_ast::{Assumption, Function, Thread};
use perigord_interp::{Ending, Interpreter, Program, TierUp};
use perigord_profiler::Policy;
use serde::{Deserialize, Serialize};

pub use self::baseline::{Baseline, BaselineRequest};
pub use self::catalogue::Catalogue;
pub use self::readers::drop_after_compilations;
pub use self::specialiser::{Specialisation, Specialiser};
pub use self::stats::Stats;
pub use self::unit::Unit;
use crate::cache::Cache;
use crate::snapshot::requests::counts_polls;

/// How functions are compiled, and what is said about it on standard error.
#[derive(Clone, Debug, Default)]
pub struct TieringOptions {
    /// Calls or loop iterations before compiling; by default it depends on a function's size.
    pub threshold: Option<u32>,
    /// Those before baseline code is made. There is none if only the other threshold is given.
    pub baseline_threshold: Option<u32>,
    /// Whether the guest waits for each compilation.
    pub sync: bool,
    /// Whether to report compilations, inlining, deopts and invalidations.
    pub trace: bool,
    /// The compiler's stage after which to print each function.
    pub print_ir: Option<String>,
    /// A seed by which guards are made to fail for no reason, to test deopts.
    pub fail_guards: Option<u64>,
    /// Whether the compiler checks its own work, and a failed compilation aborts the process.
    pub strict: bool,
    /// Whether an interpreter's hints are checked instead of being used.
    pub check_hints: bool,
    /// Whether to name compiled code for Linux `perf`.
    pub perf_map: bool,
    /// Where profiles and code are kept between runs.
    pub cache: Option<Cache>,
}

/// Turns trees into machine code.
pub trait Compiler: Send + Sync {
    /// Compiles, perhaps on another thread than the guest's, or says why not.
    fn compile(&self, request: &Request) -> Result<Compiled, Failure>;

    /// Makes baseline code, on the guest's thread, unless the function does not suit that tier.
    fn compile_baseline(&self, request: &BaselineRequest) -> Option<Baseline>;

    /// Names the instructions that its code may use.
    fn target(&self) -> String;

    /// Loads the [portable](Compiled::portable) form of a compilation, unless something that it took
    /// for granted is not so in this process.
    ///
    /// # Safety
    /// This build has made it, for this target, and of the unit's function in a catalogue with this one's key.
    #[allow(unsafe_code)]
    unsafe fn restore(
        &self,
        unit: &Arc<Unit>,
        within: &Catalogue,
        portable: &Bytes,
    ) -> Option<Compiled>;
}

/// Why a function is compiled, which decides how.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Effort {
    /// It is hot.
    Usual,
    /// It is hot, and there is time to spare.
    Thorough,
    /// It is cold, and the code only saves a later run from building its tree. The code gives way to the
    /// interpreter at its first deopt, and after `count` calls and iterations.
    Provisional {
        /// As for [`Policy::provisional_count`].
        count: u32,
        /// Whether what has not run is compiled too.
        is_whole: bool,
    },
}

impl Effort {
    /// Whether it is [that kind](Effort::Provisional).
    pub fn is_provisional(self) -> bool {
        matches!(self, Effort::Provisional { .. })
    }
}

/// Why there is no machine code. The guest goes on interpreted.
pub enum Failure {
    /// The compiler has a fault.
    Broken(String),
    /// Compiling from this place of entry would take more than it may, or than there is.
    Declined(String),
}

impl From<String> for Failure {
    fn from(problem: String) -> Failure {
        Failure::Broken(problem)
    }
}

/// What to compile.
pub struct Request {
    /// The function, its place of entry, and the code's future state.
    pub unit: Arc<Unit>,
    /// The function's tree and profile.
    pub program: Arc<Program>,
    /// How many of the function's compilations were thrown away.
    pub failures: u32,
    /// Whether one of them failed on a speculation that no profile records.
    pub cautious: bool,
    /// The address of the guest heap's cursor for cells of 16, 32, 48, ... bytes.
    pub cursors: [usize; 16],
    /// The bytes of working memory that the guest's heap limit leaves the compiler.
    pub memory: usize,
    /// Whether no poll may be left out, because they are being counted.
    pub keeps_polls: bool,
    /// The function's catalogue, if it is in one. The code should then be portable.
    pub catalogue: Option<Arc<Catalogue>>,
    /// If the function is an entry, the place in an interpreter that the code is to start at.
    pub specialisation: Option<Specialisation>,
}

/// Machine code.
pub struct Compiled {
    /// Its addresses. It is entered at the first.
    pub code: std::ops::Range<usize>,
    /// What it takes for granted.
    pub assumptions: Vec<Assumption>,
    /// The names of the functions inlined into it.
    pub inlined: Vec<Arc<str>>,
    /// All of it in a form that holds no address of this process, if that can be done.
    pub portable: Option<Bytes>,
    /// What must live as long as the code may run.
    pub owner: Box<dyn Any + Send + Sync>,
}

/// An engine's two tiers.
pub struct Tiering {
    options: TieringOptions,
    compiler: Option<Box<dyn Compiler>>,
    stats: Mutex<Stats>,
    shelf: OnceLock<Option<catalogue::Shelf>>,
    catalogues: Mutex<Vec<Weak<Catalogue>>>,
    /// Each entry that is waiting for the compiler holds a share of this.
    waiting_entries: Arc<()>,
    this: Weak<Tiering>,
}

/// What has become of one function's compilations.
#[derive(Default)]
struct History {
    /// A function is compiled for one place of entry at a time.
    is_queued: bool,
    /// How often it has become hot again since it was queued.
    heat: Arc<AtomicU32>,
    gave_up: bool,
    /// The places of entry that the compiler has declined.
    declined: HashSet<Option<BlockId>>,
    failures: u32,
    /// How often the code that is kept between runs has been replaced.
    revisions: u32,
    /// By header, for the loops that have asked to be compiled.
    loop_sizes: HashMap<BlockId, u32>,
    /// Whether it has been hot, in this run or an earlier one.
    is_hot: bool,
    /// Whether the code for its entry could not be made, or could not be kept.
    is_unkeepable: bool,
    cautious: bool,
    /// How often baseline code has been asked for, and the entry of the latest.
    baselines: u32,
    baseline: Option<usize>,
    installed: HashMap<Option<BlockId>, Arc<Unit>>,
    specialisation: Option<Specialisation>,
    /// Frames may still be running old code, so it is freed only with the function.
    code: Vec<Box<dyn Any + Send + Sync>>,
}

#[derive(Default)]
struct Attachment {
    history: Mutex<History>,
    specialiser: OnceLock<Specialiser>,
}

fn attachment(program: &Program) -> &Attachment {
    program.attachment()
}

fn history(program: &Program) -> parking_lot::MutexGuard<'_, History> {
    attachment(program).history.lock()
}

/// Iterations after which a function whose compilation is under way asks again.
const PATIENCE: u32 = 20_000;
/// Under any heap limit, a function of ordinary size is compiled with all that it inlines.
const LEAST_MEMORY: usize = 8 << 20;

impl Tiering {
    /// With no compiler, every tree is interpreted.
    pub fn new(options: TieringOptions, compiler: Option<Box<dyn Compiler>>) -> Arc<Tiering> {
        Arc::new_cyclic(|this| Tiering {
            options,
            compiler,
            stats: Mutex::default(),
            shelf: OnceLock::new(),
            catalogues: Mutex::default(),
            waiting_entries: Arc::default(),
            this: this.clone(),
        })
    }

    /// What runs the engine's trees.
    pub fn runtime(self: &Arc<Self>) -> Arc<dyn Runtime> {
        Arc::new(match self.compiler {
            Some(_) => Interpreter::new(self.clone()),
            None => Interpreter::default(),
        })
    }

    /// What the compiler has done so far.
    pub fn stats(&self) -> Stats {
        self.stats.lock().clone()
    }

    fn policy(&self, function: &Function) -> Policy {
        let TieringOptions { threshold, baseline_threshold, .. } = self.options;
        let baseline = baseline_threshold.or(threshold.is_none().then_some(Policy::BASELINE));
        Policy { threshold, baseline, is_dynamic: record(function).is_collected() }
    }

    fn trace(&self, line: fmt::Arguments<'_>) {
        use std::io::Write;
        if self.options.trace {
            _ = std::io::stderr().write_all(format!("[jit] {line}\n").as_bytes());
        }
    }

    /// Has a function compiled, unless it is waiting already. Returns whether it now will be.
    fn request(
        &self,
        thread: &Thread,
        function: &Function,
        program: Arc<Program>,
        header: Option<BlockId>,
    ) -> bool {
        let (policy, mut history) = (self.policy(function), history(&program));
        if history.gave_up || history.is_queued {
            history.heat.fetch_add(1, Relaxed);
            program.cool(if history.gave_up {
                u32::MAX
            } else {
                PATIENCE.min(policy.threshold(&program.tree, 0))
            });
            return false;
        }
        (history.is_queued, history.is_hot) = (true, true);
        history.heat.store(0, Relaxed);
        let (failures, heat) = (history.failures, history.heat.clone());
        drop(history);
        program.cool(policy.threshold(&program.tree, failures));
        if policy.is_dynamic && policy.baseline.is_some() {
            baseline::record_callees(thread, &program);
        }

        let cursors = std::array::from_fn(|index| {
            thread.heap().cursor(16 * (index + 1)).map_or(0, |it| it as usize)
        });
        let memory = thread.heap().limit().map_or(usize::MAX, |it| (it / 4).max(LEAST_MEMORY));
        let request = self.new_request(function, program, header, Effort::Usual);
        let keeps_polls = request.program.tree.is_pausable() && counts_polls(thread);
        let request = Arc::new(Request { cursors, memory, keeps_polls, ..request });
        let (this, queued) = (self.handle(), request.clone());
        let waiting = request.specialisation.as_ref().map(|_| self.waiting_entries.clone());
        // Specialised code is small, and would wait for the whole interpreter's.
        let is_urgent = waiting.is_some();
        let work = Box::new(move || {
            this.compile(&queued);
            drop(waiting);
            queued.catalogue.iter().for_each(Catalogue::save_now_and_then);
        });
        queue::submit(queue::Job { work, heat, is_urgent }, self.options.sync)
            .map_err(|error| self.decline(&request, &format!("no thread can start: {error}")))
            .is_ok()
    }

    fn handle(&self) -> Arc<Tiering> {
        self.this.upgrade().expect("the tiering is in use")
    }

    /// A request that knows of no heap.
    fn new_request(
        &self,
        function: &Function,
        program: Arc<Program>,
        header: Option<BlockId>,
        effort: Effort,
    ) -> Request {
        let History { failures, revisions, cautious, .. } = *history(&program);
        let specialisation = history(&program).specialisation.clone();
        let deopts = match specialisation {
            Some(_) => self.enough_runs() << failures.saturating_sub(2).min(20),
            None => self.policy(function).tolerated_deopts(&program.tree, failures),
        };
        let name = program.tree.name.clone();
        let unit = Unit::new(self.handle(), function.clone(), name, header, effort, deopts);
        Request {
            unit: Arc::new(unit),
            program,
            failures: failures + revisions,
            cautious,
            cursors: [0; 16],
            memory: usize::MAX,
            keeps_polls: false,
            specialisation,
            catalogue: Catalogue::of(function).map(|listing| listing.0),
        }
    }

    fn decline(&self, Request { unit, program, .. }: &Request, reason: &str) {
        self.trace(format_args!("{unit} stays interpreted: {reason}"));
        let mut history = history(program);
        history.is_queued = false;
        history.declined.insert(unit.osr_entry());
    }

    fn compile(&self, request: &Request) {
        let (unit, program, start) = (&request.unit, &request.program, Instant::now());
        let compiler =
            self.compiler.as_ref().expect("only a compiler's tiering is told of hot code");
        let _reading = readers::enter();
        // A function that died while it waited is not worth the time.
        if Program::of(unit.function()).is_none() {
            return;
        }
        let result = catch_unwind(AssertUnwindSafe(|| compiler.compile(request)));
        let elapsed = start.elapsed();
        self.stats.lock().compile_time += elapsed;
        match result.unwrap_or_else(|_| Err(Failure::Broken("the compiler panicked".into()))) {
            Ok(compiled) => {
                compiled
                    .inlined
                    .iter()
                    .for_each(|name| self.trace(format_args!("inlined {name} into {unit}")));
                let (bytes, milliseconds) = (compiled.code.len(), elapsed.as_secs_f64() * 1e3);
                self.trace(format_args!("compiled {unit}: {bytes} bytes in {milliseconds:.1} ms"));
                if request.catalogue.is_some() && compiled.portable.is_none() {
                    self.trace(format_args!(
                        "{unit} is not cached: it holds an address of this process"
                    ));
                }
                self.stats.lock().count_compilation(
                    unit.osr_entry().is_some(),
                    compiled.inlined.len(),
                    bytes,
                );
                self.install(request, compiled);
            }
            Err(Failure::Declined(reason)) => self.decline(request, &reason),
            Err(Failure::Broken(reason)) => {
                if self.options.strict {
                    eprintln!("perigord: cannot compile {unit}: {reason}");
                    std::process::abort();
                }
                self.trace(format_args!(
                    "failed to compile {unit}, which stays interpreted: {reason}"
                ));
                self.stats.lock().failed_compilations += 1;
                history(program).gave_up = true;
            }
        }
    }

    fn install(&self, request: &Request, compiled: Compiled) {
        let (unit, program) = (&request.unit, &request.program);
        if self.options.perf_map {
            stats::name_for_perf(&compiled.code, unit);
        }
        // An assumption that fails from here on waits for this lock, and then withdraws the code.
        let mut history = history(program);
        history.is_queued = false;
        // Code for a hot function relies on never being withdrawn, as this would be.
        if unit.effort().is_provisional() && history.is_hot {
            return;
        }
        history.is_hot |= !unit.effort().is_provisional();
        compiled.portable.into_iter().for_each(|bytes| _ = unit.portable.set(bytes));
        let dependent = Arc::downgrade(unit) as Weak<dyn Dependent>;
        if compiled.assumptions.iter().all(|assumption| depend_on(assumption, dependent.clone())) {
            unit.install(program, Some(compiled.code.start));
            history.installed.insert(unit.osr_entry(), unit.clone());
            history.code.push(compiled.owner);
        } else {
            history.failures += 1;
        }
    }
}

impl TierUp for Tiering {
    fn begin(&self, thread: &Thread, function: &Function, tree: &Tree) -> u32 {
        let policy = self.policy(function);
        if self.options.trace && tree.has_idle_hints() {
            self.trace(format_args!(
                "{} is not specialised: it makes tail calls, or has dynamic values",
                tree.name
            ));
        }
        if !policy.is_dynamic || policy.baseline.is_none() {
            tree.record_cases(thread);
        }
        policy.baseline.unwrap_or_else(|| policy.threshold(tree, 0))
    }

    fn prepared(&self, function: &Function, program: &Program) {
        Catalogue::of(function).inspect(|(catalogue, number)| catalogue.recall(*number, program));
    }

    fn calls_until_compiled(&self) -> u32 {
        self.options.baseline_threshold.or(self.options.threshold).unwrap_or(Policy::BASELINE)
    }

    fn outdated(&self, thread: &Thread, function: &Function) {
        Program::of(function).inspect(|program| self.make_baseline(thread, function, program));
    }

    fn checks_hints(&self) -> bool {
        self.options.check_hints
    }

    #[allow(unsafe_code)]
    unsafe fn take_over(
        &self,
        thread: &Thread,
        function: &Function,
        program: &Program,
        stance: Stance,
    ) -> Ending {
        // SAFETY: the caller's promise.
        unsafe { self.take_frame(thread, function, program, stance) }
    }

    fn most_fuel(&self, function: &Function) -> u32 {
        self.policy(function).most_fuel()
    }

    fn hot(&self, thread: &Thread, function: &Function, header: Option<BlockId>) {
        let Some(program) = Program::of(function) else { return };
        let (tree, policy) = (&program.tree, self.policy(function));
        // An entry is compiled when its key is hot.
        if specialiser::is_entry(tree) {
            return program.cool(u32::MAX);
        }
        if policy.baseline.is_some() && history(&program).baselines == 0 {
            self.make_baseline(thread, function, &program);
            // Earlier runs count too.
            let left = policy.threshold(tree, 0).saturating_sub(program.profile.heat());
            return program.cool(left.max(1));
        }
        // An interpreter's frames move to the code for its entry.
        let header = header.filter(|_| tree.hints.is_none() || record(function).is_compiled());
        let failures = history(&program).failures;
        let is_due = |header| {
            let mut history = history(&program);
            let size =
                history.loop_sizes.entry(header).or_insert_with(|| Policy::loop_size(tree, header));
            policy.is_loop_due(tree, program.profile.iterations(header).get(), *size, failures)
        };
        if self.most_fuel(function) != u32::MAX && !header.is_none_or(is_due) {
            return;
        }
        let is_queued = history(&program).is_queued;
        let outer =
            header.filter(|_| !is_queued).and_then(|it| program.profile.busy_loop_around(tree, it));
        let is_wanted = |header: &_| {
            let history = history(&program);
            !history.installed.contains_key(header) && !history.declined.contains(header)
        };
        if let Some(header) = outer.map(Some).into_iter().chain([header]).find(is_wanted) {
            self.request(thread, function, program, header);
        } else if history(&program).declined.contains(&header) {
            program.cool(PATIENCE);
        }
    }
}
