//! Lets a guard go back to an earlier guard's state if nothing has happened in between, so that
//! fewer values stay alive and more guards share the code that stores them. The interpreter does
//! the steps in between again, and so learns why the guard failed. A guard that the next one implies is then needless.

use perigord_ast::Binary;
use perigord_interp::Resume;

use crate::graph::{End, Graph, Id, Op, Reason, kinds};

/// A state that is much smaller than the earlier one, as before a trap, is kept.
const SLACK: usize = 2;

pub(crate) fn share_states(graph: &mut Graph) {
    let mut entering: Vec<Option<Id>> = vec![None; graph.blocks.len()];
    let mut needless = Vec::new();
    for block in graph.block_ids() {
        let mut source = entering[block as usize];
        // The latest guard, if it has the source's state and nothing since can rely on it.
        let mut latest = None;
        for id in graph.block(block).body.clone() {
            let before = if matches!(graph[id].op, Op::Guard { .. } | Op::Call(_)) {
                latest.take()
            } else {
                None
            };
            match graph[id].op {
                Op::Guard { deopt, .. } if graph.deopts[deopt as usize].how != Resume::Before => {
                    source = None
                }
                Op::Guard { expect, deopt } => match source
                    .map(|source| (graph[source].op, &graph[source].args))
                {
                    Some((Op::Guard { deopt: earlier, .. }, values))
                        if values.len() <= graph[id].args.len() + SLACK =>
                    {
                        let args =
                            graph[id].args[..1].iter().chain(&values[1..]).copied().collect();
                        let mut shared = graph.deopts[deopt as usize].clone();
                        shared.frames = graph.deopts[earlier as usize].frames.clone();
                        (graph[id].op, graph[id].args) =
                            (Op::Guard { expect, deopt: graph.deopts.len() as u32 }, args);
                        graph.deopts.push(shared);
                        needless.extend(before.filter(|&it| implies(graph, id, it)));
                        latest = Some(id);
                    }
                    // A new branch's state is on the way that is not taken.
                    _ if matches!(graph.deopts[deopt as usize].reason, Reason::NewBranch(..)) => {}
                    _ => (source, latest) = (Some(id), Some(id)),
                },
                Op::Load(access) if !access.volatile => {}
                Op::Call(call) => {
                    let effects = graph.calls[call as usize].effects;
                    source = source.filter(|_| !effects.writes_anything() && !effects.throws());
                }
                Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::Safepoint { .. } => source = None,
                _ => {}
            }
        }
        if !matches!(graph.block(block).end, End::Jump) {
            graph
                .block(block)
                .targets
                .iter()
                .for_each(|&target| entering[target as usize] = source);
        }
    }
    needless.sort_unstable();
    graph.blocks.iter_mut().for_each(|it| it.body.retain(|id| needless.binary_search(id).is_err()));
}

/// Whether one guard tests a value's kind, and the other that it is not a constant of another kind, such as a hole.
fn implies(graph: &Graph, guard: Id, other: Id) -> bool {
    let (test, excluded) =
        (&graph[graph[guard].args[0]], graph.operands_of(graph[other].args[0], Binary::Equal));
    match (graph[guard].op, test.op, graph[other].op, excluded) {
        (
            Op::Guard { expect: true, .. },
            Op::Unary(op),
            Op::Guard { expect: false, .. },
            Some((value, marker)),
        ) => {
            value == test.args[0]
                && graph.constant_of(marker).is_some()
                && kinds::passing(op).is_some_and(|it| it & graph[marker].fact.kinds == 0)
        }
        _ => false,
    }
}
