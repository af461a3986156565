//! Compiles a tree to machine code, speculating on its profile.
//!
//! Cranelift selects instructions and allocates registers. Inlining, guards and everything that
//! follows from them happen before that, in an SSA form of our own. The compiler knows no language.
//!
//! `build` makes a `graph`, `passes` improve it, and `lower` hands it to Cranelift. A *deopt* is a
//! place where compiled code can deoptimise, with the interpreter's frames that it would rebuild.

mod budget;
mod build;
mod deopt;
mod editor;
mod graph;
mod lower;
mod passes;
mod peek;
mod runtime;

use perigord_engine::host::{Compiled, Compiler, Failure, Request};

use crate::graph::Graph;

/// The stages after which a function can be printed, in order, and the name for all of them.
pub const STAGES: [&str; 13] = [
    "tree",
    "build",
    "simplify",
    "escape",
    "peel",
    "unbox",
    "states",
    "dead",
    "sink",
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
    fn compile(&self, request: &Request) -> Result<Compiled, Failure> {
        let checked = |stage: &str, graph: &Graph| {
            show(request, stage, graph);
            match request.unit.options().strict {
                true => {
                    passes::verify(graph).map_err(|problem| format!("after {stage}, {problem}"))
                }
                false => Ok(()),
            }
        };
        show(request, "tree", &request.program.tree);
        budget::check_building(&request.program)?;
        let mut graph = build::build(request).ok_or_else(budget::too_large)?;
        passes::clean(&mut graph);
        checked("build", &graph)?;
        passes::simplify(&mut graph);
        checked("simplify", &graph)?;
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
        if passes::vectorise(&mut graph) {
            passes::remove_dead(&mut graph);
        }
        show(request, "final", &graph);
        budget::check_lowering(request, &graph)?;
        lower::lower(graph, request)
    }
}
