//! Walks down the dominator tree and writes each block again through the editor, so that nodes are
//! folded and shared, and decided guards and branches go, in the light of all that dominates them.

use perigord_ast::tier::evaluate::signed;
use perigord_ast::{Binary, Type};

use super::clean;
use super::memory::Memory;
use crate::editor::Editor;
use crate::graph::{BlockId, Dominators, End, Fact, Graph, Id, Ids, Op};

struct Simplifier<'a> {
    editor: Editor,
    dominators: &'a Dominators,
    memory: Memory<'a>,
    /// For each block that a live edge reaches, what its forward edges say of its parameters.
    incoming: Vec<Option<Vec<Fact>>>,
}

pub(crate) fn simplify(graph: &mut Graph) {
    let dominators = Dominators::new(graph);
    let count = graph.blocks.len();
    let memory = Memory::new(graph, &dominators);
    let mut simplifier = Simplifier {
        editor: Editor::new(std::mem::take(graph)),
        dominators: &dominators,
        memory,
        incoming: vec![None; count],
    };
    simplifier.incoming[0] = Some(Vec::new());
    // The blocks that dominate the present one, each with what was known at its end.
    let mut path: Vec<(BlockId, usize)> = Vec::new();
    for &block in &dominators.preorder {
        while path.pop_if(|(above, _)| !dominators.dominates(*above, block)).is_some() {}
        simplifier.editor.forget(path.last().map_or(0, |above| above.1));
        let parent_is_live = block == 0
            || path.last().is_some_and(|above| above.0 == dominators.parent[block as usize]);
        if parent_is_live
            && (simplifier.incoming[block as usize].is_some() || dominators.is_irreducible(block))
        {
            simplifier.block(block);
            path.push((block, simplifier.editor.mark()));
        }
    }
    *graph = simplifier.editor.graph;
    clean(graph);
}

impl Simplifier<'_> {
    fn block(&mut self, block: BlockId) {
        self.editor.block = block;
        let body = std::mem::take(&mut self.editor.graph.block_mut(block).body);
        self.learn_from_edge(block);
        self.infer_params(block);
        self.memory.enter(&mut self.editor, block, &body);
        if body.into_iter().all(|node| self.node(node)) {
            self.end(block);
            self.memory.leave(&mut self.editor, block);
        } else {
            self.editor.graph.end(block, End::Unreachable, &[], &[]);
        }
    }

    fn learn_from_edge(&mut self, block: BlockId) {
        let &[source] = &self.dominators.predecessors[block as usize][..] else { return };
        let source = self.editor.graph.block(source);
        match &source.end {
            End::Branch => self.editor.assume(source.args[0], source.targets[0] == block),
            End::Switch(keys) if keys.len() <= 64 => {
                let mut edges =
                    source.targets.iter().enumerate().filter(|&(_, &target)| target == block);
                if let (Some((index, _)), None) = (edges.next(), edges.next())
                    && let Some(&key) = keys.get(index)
                {
                    self.editor.assume_constant(source.args[0], key);
                }
            }
            _ => {}
        }
    }

    fn infer_params(&mut self, block: BlockId) {
        let graph = &mut self.editor.graph;
        for (index, entering) in self.incoming[block as usize].iter().flatten().copied().enumerate()
        {
            let phi = graph.block(block).params[index];
            let fact = self.dominators.latches(block).iter().fold(entering, |fact, &latch| {
                let next = graph.resolve(graph.block(latch).args[index]);
                fact.or(if self.dominators.dominates(block, latch) {
                    induction(graph, phi, next, entering)
                } else {
                    graph[next].fact
                })
            });
            graph[phi].fact = fact.and(graph[phi].fact, graph[phi].ty);
        }
    }

    /// Returns whether the block goes on after the node.
    fn node(&mut self, id: Id) -> bool {
        let editor = &mut self.editor;
        let mut args = std::mem::take(&mut editor.graph[id].args);
        args.iter_mut().for_each(|arg| *arg = editor.current(*arg));
        editor.graph[id].args = Ids::from_slice(&args);
        let (op, ty) = (editor.graph[id].op, editor.graph[id].ty);
        editor.place = editor.graph[id].place;
        let result = match op {
            _ if op.is_pure() => editor.pure(op, ty, &args, Some(id)),
            Op::Guard { expect, deopt } => {
                let (condition, expect) = editor.without_negation(args[0], expect);
                let known = editor.fact(condition).truthiness();
                if known != Some(expect) {
                    (editor.graph[id].op, editor.graph[id].args[0]) =
                        (Op::Guard { expect, deopt }, condition);
                    editor.append(id);
                    editor.assume(condition, expect);
                }
                return known != Some(!expect);
            }
            Op::StillValid if editor.graph.assumptions.is_empty() => editor.constant(Type::I32, 1),
            _ => self.memory.node(editor, id),
        };
        if result != id {
            self.editor.graph.replace(id, result);
        }
        true
    }

    fn end(&mut self, id: BlockId) {
        let editor = &mut self.editor;
        let args: Ids = editor
            .graph
            .block(id)
            .args
            .clone()
            .into_iter()
            .map(|arg| editor.current(arg))
            .collect();
        editor.graph.block_mut(id).args = args.clone();
        let decided = match editor.graph.block(id).end.clone() {
            End::Branch => {
                let (condition, truth) = editor.without_negation(args[0], true);
                let block = editor.graph.block_mut(id);
                block.args[0] = condition;
                block.targets.swap(0, usize::from(!truth));
                editor.fact(condition).truthiness().map(|truth| usize::from(!truth))
            }
            End::Switch(keys) => editor
                .graph
                .constant_of(args[0])
                .map(|key| keys.binary_search(&key).unwrap_or(keys.len())),
            _ => None,
        };
        if let Some(index) = decided {
            let target = editor.graph.block(id).targets[index];
            editor.graph.end(id, End::Jump, &[], &[target]);
        }
        let block = editor.graph.block(id);
        let passed = if matches!(block.end, End::Jump) { &block.args[..] } else { &[] };
        for &target in block.targets.iter().filter(|&&target| target > id) {
            let facts = passed.iter().map(|&arg| editor.fact(arg));
            match &mut self.incoming[target as usize] {
                Some(known) => {
                    known.iter_mut().zip(facts).for_each(|(known, fact)| *known = known.or(fact))
                }
                unreached => *unreached = Some(facts.collect()),
            }
        }
    }
}

/// What holds of a loop variable's next value. One that only steps one way, without wrapping, never
/// gets back past where it started.
fn induction(graph: &Graph, phi: Id, next: Id, entering: Fact) -> Fact {
    let (ty, fact) = (graph[phi].ty, graph[next].fact);
    let step = graph
        .operands_of(next, Binary::Add)
        .filter(|&(base, _)| base == phi && graph[next].no_wrap);
    match step.and_then(|(_, step)| graph.constant_of(step)).map(|step| signed(ty, step)) {
        Some(1..) => fact.and(Fact::range(ty, entering.low, fact.high), ty),
        Some(..=-1) => fact.and(Fact::range(ty, fact.low, entering.high), ty),
        _ if next == phi => entering,
        _ => fact,
    }
}
