//! Lets a guard go back to an earlier guard's state if nothing has happened in between, so that
//! fewer values stay alive and more guards share the code that stores them. The interpreter does
//! the steps in between again, and so learns why the guard failed.

use perigord_interp::Resume;

use crate::graph::{End, Graph, Id, Op, Reason};

/// A state that is much smaller than the earlier one, as before a trap, is kept.
const SLACK: usize = 2;

pub(crate) fn share_states(graph: &mut Graph) {
    let mut entering: Vec<Option<Id>> = vec![None; graph.blocks.len()];
    for block in graph.block_ids() {
        let mut source = entering[block as usize];
        for id in graph.block(block).body.clone() {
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
                    }
                    // A new branch's state is on the way that is not taken.
                    _ if matches!(graph.deopts[deopt as usize].reason, Reason::NewBranch(..)) => {}
                    _ => source = Some(id),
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
}
