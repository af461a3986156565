//! Compiles a tree to machine code, speculating on its profile.
//!
//! Cranelift selects instructions and allocates registers. All that a profile can inform happens
//! before that, in an SSA form of our own. The compiler knows no language.
//!
//! `build` makes a `graph`, `passes` improve it, and `lower` hands it to Cranelift. A *deopt* is a
//! place where compiled code can deoptimise, with the interpreter's frames that it would rebuild.
//! `portable` is the form in which code goes to another process. `processor` has what differs between instruction sets. `baseline` is a tier of its own, for the time until that code is ready.

mod baseline;
mod budget;
mod build;
mod deopt;
mod editor;
mod graph;
mod lower;
mod passes;
mod peek;
mod portable;
mod processor;
mod runtime;

use std::sync::Arc;

use bytes::Bytes;
use perigord_engine::Catalogue;
use perigord_engine::host::{
    Baseline, BaselineRequest, Compiled, Compiler, Failure, Request, Unit,
};

use crate::graph::{Dominators, Graph, Loops};

/// The stages after which a function can be printed, in order, and the name for all of them.
pub const STAGES: [&str; 18] = [
    "tree",
    "build",
    "simplify",
    "vectors",
    "escape",
    "peel",
    "unbox",
    "states",
    "dead",
    "sink",
    "stores",
    "schedule",
    "select",
    "widen",
    "final",
    "cranelift",
    "machine",
    "all",
];

/// The compiler.
#[derive(Default)]
#[non_exhaustive]
pub struct Jit;

/// Prints a function if the user asked for this stage.
fn show(request: &Request, stage: &str, text: &dyn std::fmt::Display) {
    if request
        .unit
        .options()
        .print_ir
        .as_deref()
        .is_some_and(|wanted| wanted == stage || wanted == "all")
    {
        eprintln!("; {} after {stage}\n{text}", request.unit);
    }
}

impl Compiler for Jit {
    fn compile_baseline(&self, request: &BaselineRequest) -> Option<Baseline> {
        baseline::compile(request)
    }

    fn target(&self) -> String {
        lower::target()
    }

    #[allow(unsafe_code)]
    unsafe fn restore(
        &self,
        unit: &Arc<Unit>,
        within: &Catalogue,
        portable: &Bytes,
    ) -> Option<Compiled> {
        portable::restore(unit, within, portable)
    }

    fn compile(&self, request: &Request) -> Result<Compiled, Failure> {
        // Only Cranelift's output shows whether it has kept each wide vector whole.
        let wide =
            processor::has_wide_vectors().then(|| compile(request, true)).transpose()?.flatten();
        let lacking =
            || Failure::Declined("this processor lacks an instruction that it needs".into());
        wide.map_or_else(|| compile(request, false)?.ok_or_else(lacking), Ok)
    }
}

/// `None` if the code could not be finished.
fn compile(request: &Request, widens: bool) -> Result<Option<Compiled>, Failure> {
    let checked = |stage: &str, graph: &Graph| {
        show(request, stage, graph);
        match request.unit.options().strict {
            true => passes::verify(graph).map_err(|problem| format!("after {stage}, {problem}")),
            false => Ok(()),
        }
    };
    show(request, "tree", &request.program.tree);
    budget::check_building(&request.program)?;
    let mut graph = build::build(request).ok_or_else(budget::too_large)?;
    passes::clean(&mut graph);
    passes::mark_private_frames(&mut graph);
    checked("build", &graph)?;
    passes::simplify(&mut graph);
    checked("simplify", &graph)?;
    if passes::join_vectors(&mut graph) {
        passes::simplify(&mut graph);
    }
    checked("vectors", &graph)?;
    // Each round may expose the objects that the last one's held.
    for _ in 0..3 {
        if !passes::forward_fields(&mut graph) {
            break;
        }
        passes::simplify(&mut graph);
    }
    checked("escape", &graph)?;
    if passes::peel(&mut graph) {
        passes::simplify(&mut graph);
    }
    // A tag that a loop only carries round is known to be constant after the first round.
    if graph.is_specialised {
        passes::simplify(&mut graph);
        passes::expand_root_tests(&mut graph);
    }
    checked("peel", &graph)?;
    if passes::unbox(&mut graph) {
        passes::simplify(&mut graph);
    }
    checked("unbox", &graph)?;
    passes::share_states(&mut graph);
    show(request, "states", &graph);
    passes::remove_dead(&mut graph);
    show(request, "dead", &graph);
    if passes::sink_allocations(&mut graph) {
        passes::remove_dead(&mut graph);
    }
    show(request, "sink", &graph);
    if graph.is_specialised {
        passes::defer_stores(&mut graph);
        passes::remove_dead(&mut graph);
    }
    show(request, "stores", &graph);
    passes::keep_raw_values(&mut graph);
    budget::check_lowering(request, &graph)?;

    let dominators = Dominators::new(&graph);
    let loops = Loops::new(&graph, &dominators);
    loops.smooth_frequencies(&mut graph, &dominators);
    passes::schedule(&mut graph, &dominators, &loops);
    passes::drop_polls(&mut graph, &dominators, &loops, request);
    checked("schedule", &graph)?;
    passes::select(&mut graph, &dominators, &loops);
    passes::remove_dead(&mut graph);
    checked("select", &graph)?;
    if widens && passes::widen(&mut graph, &dominators, &loops) {
        passes::remove_dead(&mut graph);
    }
    checked("widen", &graph)?;
    passes::spill(&mut graph, &dominators, &loops);
    checked("final", &graph)?;
    if widens && passes::spills_wide_vectors(&graph) {
        return Ok(None);
    }
    lower::lower(graph, request)
}
