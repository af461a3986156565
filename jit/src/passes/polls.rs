//! Drops the safepoints for which the one around them can serve: of a loop that never comes round,
//! of a small function that calls nothing, and of an inner loop that walks through memory. Such a
//! loop soon ends or faults, as a `memset` does.

use perigord_ast::tier::{is_instrumented, record};
use perigord_ast::{Binary, Type, Unary};
use perigord_engine::host::Request;

use crate::graph::{BlockId, Callee, Dominators, End, Graph, Id, Loop, Loops, Op};

/// A longer stride could wrap round to where it started.
const LONGEST_STEP: u64 = 1 << 16;
const DEEPEST: u32 = 3;
/// The frame of a function with so few nodes fits in what is kept in reserve below the stack's limit.
const SMALL: usize = 1000;

struct Walk<'a> {
    graph: &'a Graph,
    homes: &'a [BlockId],
    within: &'a Loop,
    latches: &'a [BlockId],
}

pub(crate) fn drop_polls(
    graph: &mut Graph,
    dominators: &Dominators,
    loops: &Loops,
    request: &Request,
) {
    let interpreter =
        request.specialisation.as_ref().and_then(|it| record(&it.variant.function).tree());
    let tree = interpreter.as_ref().unwrap_or(&request.program.tree);
    // A tool's sample should fall where the time goes.
    if is_instrumented() || request.keeps_polls {
        return;
    }
    let homes = graph.homes();
    for (index, within) in loops.all.iter().enumerate() {
        let latches = dominators.latches(within.header());
        let walk = Walk { graph, homes: &homes, within, latches };
        let is_plain = |&member: &BlockId| {
            let is_costly = |&id: &Id| matches!(graph[id].op, Op::Call(_) | Op::Allocate { .. });
            loops.innermost(member) == Some(index)
                && (member == within.header() || dominators.latches(member).is_empty())
                && !graph.block(member).body.iter().any(is_costly)
        };
        let always_run = within
            .members
            .iter()
            .filter(|&&it| latches.iter().all(|&latch| dominators.dominates(it, latch)));
        if within.members.iter().all(is_plain)
            && always_run
                .flat_map(|&member| &graph.block(member).body)
                .any(|&id| walk.is_walking_access(id))
        {
            keep_poll(graph, within.header(), None);
        }
    }
    let nodes = || graph.blocks.iter().flat_map(|block| &block.body);
    let calls_guests = |&id: &Id| {
        graph
            .call_of(id)
            .is_some_and(|call| !matches!(call.callee, Callee::Fault(_) | Callee::Leaf(_)))
    };
    let allocates = |&id: &Id| matches!(graph[id].op, Op::Allocate { .. });
    let leaves_by_call = graph.blocks.iter().any(|block| matches!(block.end, End::TailCall(_)));
    let is_leaf = nodes().count() <= SMALL
        && !leaves_by_call
        && !nodes().any(|id| calls_guests(id) || allocates(id));
    // A built-in that calls a dynamic function in a loop may have no safepoint itself.
    let is_dynamic = record(request.unit.function()).is_collected();
    let kept = graph.entry_poll.filter(|_| is_dynamic || !is_leaf);
    graph
        .block_ids()
        .filter(|&it| !tree.polls_in_loops || dominators.latches(it).is_empty())
        .for_each(|it| keep_poll(graph, it, kept));
}

/// Drops a block's other safepoints, with their guards.
fn keep_poll(graph: &mut Graph, block: BlockId, kept: Option<Id>) {
    let mut body = std::mem::take(&mut graph.block_mut(block).body);
    let goes = |id: Id| matches!(graph[id].op, Op::Safepoint { .. }) && Some(id) != kept;
    body.retain(|&id| !goes(id) && !graph[id].args.first().copied().is_some_and(goes));
    graph.block_mut(block).body = body;
}

impl Walk<'_> {
    fn is_invariant(&self, id: Id) -> bool {
        !self.within.contains(self.homes[id as usize])
    }

    fn is_walking_access(&self, id: Id) -> bool {
        let args = &self.graph[id].args[..];
        let address = match self.graph[id].op {
            Op::Load(_) => args,
            Op::Store(_) => &args[..args.len() - 1],
            _ => return false,
        };
        self.is_walking_sum(address, DEEPEST)
    }

    fn is_walking_sum(&self, terms: &[Id], depth: u32) -> bool {
        let mut varying = terms.iter().filter(|&&term| !self.is_invariant(term));
        matches!((varying.next(), varying.next()), (Some(&only), None) if self.walks(only, depth))
    }

    /// Whether each iteration moves it the same way, so that it never comes back.
    fn walks(&self, id: Id, depth: u32) -> bool {
        let (graph, node) = (self.graph, &self.graph[id]);
        let factor = |op| graph.with_constant(id, op).map(|it| it.1.unsigned_abs());
        let does_not_wrap = |id: Id| graph[id].ty == Type::I64 || graph[id].no_wrap;
        if let Some(index) =
            graph.block(self.within.header()).params.iter().position(|&phi| phi == id)
        {
            let next = graph.block(self.latches[0]).args[index];
            let step = graph.with_constant(next, Binary::Add);
            return step.is_some_and(|(from, step)| {
                from == id && (1..=LONGEST_STEP).contains(&step.unsigned_abs())
            }) && does_not_wrap(next)
                && self.latches.iter().all(|&latch| graph.block(latch).args[index] == next);
        }
        let is_monotonic = match node.op {
            Op::Unary(Unary::Extend | Unary::ExtendUnsigned) => true,
            Op::Binary(Binary::Add) => does_not_wrap(id),
            _ => {
                node.ty == Type::I64
                    && (factor(Binary::ShiftLeft)
                        .is_some_and(|count| count <= LONGEST_STEP.ilog2().into())
                        || factor(Binary::Multiply)
                            .is_some_and(|it| (1..=LONGEST_STEP).contains(&it)))
            }
        };
        is_monotonic && depth > 0 && self.is_walking_sum(&node.args, depth - 1)
    }
}
