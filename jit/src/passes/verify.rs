//! Checks that a graph is well formed.

use crate::graph::{Dominators, End, Graph, Id, Op};

pub(crate) fn verify(graph: &Graph) -> Result<(), String> {
    let dominators = Dominators::new(graph);
    let mut homes = vec![None; graph.nodes.len()];
    for (id, block) in graph.block_ids().zip(&graph.blocks) {
        let check = |homes: &[Option<u32>], args: &[Id]| {
            let is_ready = |arg: Id| {
                matches!(graph[arg].op, Op::Constant(_) | Op::Spilled(_))
                    || homes[arg as usize].is_some_and(|home| dominators.dominates(home, id))
            };
            args.iter()
                .find(|&&arg| !is_ready(arg))
                .map_or(Ok(()), |arg| Err(format!("b{id} uses v{arg} too early")))
        };
        for &node in block.params.iter().chain(&block.body) {
            let args = &graph[node].args;
            check(&homes, args)?;
            let expected = match graph[node].op {
                Op::Unary(op) => op.result(graph[args[0]].ty),
                Op::Binary(op) => {
                    op.result(graph[args[0]].ty).filter(|_| graph[args[0]].ty == graph[args[1]].ty)
                }
                Op::Forward(_) | Op::Constant(_) => None,
                _ => Some(graph[node].ty),
            };
            if expected != Some(graph[node].ty) || homes[node as usize].replace(id).is_some() {
                return Err(format!("v{node} is ill-typed or misplaced"));
            }
        }
        check(&homes, &block.args)?;
        for &target in &block.targets {
            let types = |ids: &[Id]| {
                ids.iter().map(|&it| (graph[it].ty, graph[it].is_vector)).collect::<Vec<_>>()
            };
            let params = &graph.block(target).params;
            let fits = match block.end {
                End::Jump => types(&block.args) == types(params),
                _ => params.is_empty() && dominators.predecessors[target as usize].len() == 1,
            };
            if !fits {
                return Err(format!("the edge from b{id} does not fit b{target}"));
            }
        }
    }
    Ok(())
}
