//! The first step up from the interpreter.
//!
//! Recording a case takes far more time and memory than attaching it, so a function's cases are recorded
//! only once it is *warm*. It then gets baseline code at once, on the guest's thread.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use perigord_ast::tier::record;
use perigord_ast::tree::{Action, BlockId};
use perigord_ast::{Function, Thread};
use perigord_heap::Heap;
use perigord_interp::Program;

use super::{Tiering, history, queue, stats};

/// Old code is freed only with its function, so it is not made again more often than this.
const MOST_REMADE: u32 = 5;
/// After this many, code tests each assumption's own flag, in case one keeps failing.
const REMADE_WHILE_ASSUMING: u32 = 3;
/// How many functions are looked at for callees that the optimiser might inline.
const MOST_VISITED: usize = 48;

/// What to make baseline code of.
pub struct BaselineRequest<'a> {
    /// The function.
    pub function: &'a Function,
    /// Its tree, whose cases are recorded, and its profile.
    pub program: &'a Program,
    /// The heap of its context, unless it is shared.
    pub heap: Option<&'a Heap>,
    /// How often the code may call its sites before it is reported as outdated.
    pub tolerated_misses: u32,
    /// Whether one failed assumption may put all the cases that have any out of use.
    pub assumes: bool,
}

/// Baseline code.
pub struct Baseline {
    /// Its addresses. It is entered at the first.
    pub code: Range<usize>,
    /// Its entry at each loop's header.
    pub loops: Vec<(BlockId, usize)>,
    /// What must live as long as the code may run.
    pub owner: Box<dyn Any + Send + Sync>,
}

impl Tiering {
    /// Makes a function's baseline code, or makes it again.
    #[allow(unsafe_code)]
    pub(super) fn make_baseline(&self, thread: &Thread, function: &Function, program: &Program) {
        let remade = history(program).baselines;
        let Some(compiler) = self.compiler.as_ref().filter(|_| remade <= MOST_REMADE) else {
            return;
        };
        program.tree.record_cases(thread);
        let heap = record(function).is_collected().then(|| thread.heap());
        let request = BaselineRequest {
            function,
            program,
            heap,
            tolerated_misses: self.policy(function).tolerated_misses(&program.tree, remade),
            assumes: remade <= REMADE_WHILE_ASSUMING,
        };
        let _busy = queue::Busy::new();
        let baseline = compiler.compile_baseline(&request);
        let mut history = history(program);
        history.baselines += 1;
        let Some(Baseline { code, loops, owner }) = baseline else { return };
        heap.inspect(|it| it.note_external(code.len()));
        self.stats.lock().baseline_compilations += 1;
        if self.options.perf_map {
            stats::name_for_perf(&code, &format_args!("{} (baseline)", program.tree.name));
        }
        history.baseline = Some(code.start);
        history.code.push(owner);
        // SAFETY: the code was made from this program, whose history keeps it.
        unsafe {
            loops.into_iter().for_each(|(header, code)| program.install_baseline(header, code));
            if !history.installed.contains_key(&None) {
                program.install(function, None, history.baseline);
            }
        }
    }
}

/// Records the cases of the nearest functions that this one calls, so that they can be inlined.
pub(super) fn record_callees(thread: &Thread, program: &Arc<Program>) {
    let mut programs = vec![program.clone()];
    for next in 0..MOST_VISITED {
        let Some(program) = programs.get(next).cloned() else { break };
        program.tree.record_cases(thread);
        if programs.len() == MOST_VISITED {
            continue;
        }
        let mut note = |action: &Action| {
            if let Action::Call(callee) = action
                && programs.len() < MOST_VISITED
                && let Some(callee) = Program::of(callee).filter(|it| it.tree.blocks.len() <= 64)
                && !programs.iter().any(|known| Arc::ptr_eq(known, &callee))
            {
                programs.push(callee);
            }
        };
        for action in program.tree.actions() {
            note(action);
            if let Action::Site(site) = action {
                site.profile().recipes.iter().flat_map(|it| it.actions()).for_each(&mut note);
            }
        }
    }
}
