//! Steers Cranelift's order of blocks, so that the usual way takes no jumps. Cranelift puts a
//! branch's second target next, and cold blocks last.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{self, InstBuilder, InstructionData};

use super::Lowering;
use crate::graph::{Dominators, End, Graph};

/// A way that is taken less often than this is put out of line, if it is short.
const RARE: f32 = 0.15;
const SHORT: usize = 12;

/// For each block, whether it is to be out of line.
pub(super) fn cold_blocks(graph: &Graph) -> Vec<bool> {
    let dominators = Dominators::new(graph);
    let mut weights: Vec<_> = graph
        .block_ids()
        .map(|it| if dominators.latches(it).is_empty() { 1 } else { SHORT + 1 })
        .collect();
    (1..weights.len())
        .rev()
        .for_each(|block| weights[dominators.parent[block] as usize] += weights[block]);
    let mut is_cold = vec![false; graph.blocks.len()];
    for (id, block) in graph.blocks.iter().enumerate().skip(1) {
        let (parent, sources) = (graph.block(dominators.parent[id]), &dominators.predecessors[id]);
        let is_rare = matches!(parent.end, End::Branch)
            && sources.len() == 1
            && block.frequency < RARE * parent.frequency;
        let follows_cold = sources.iter().all(|&source| is_cold[source as usize]);
        is_cold[id] = block.frequency == 0.0 || (weights[id] <= SHORT && (is_rare || follows_cold));
    }
    is_cold
}

impl Lowering<'_> {
    /// Branches to `usual` if the condition is not zero.
    pub(super) fn branch_usually(
        &mut self,
        condition: ir::Value,
        usual: ir::Block,
        other: ir::Block,
    ) {
        let dfg = &self.b.func.dfg;
        let opposite = match dfg.value_def(condition).inst().map(|inst| dfg.insts[inst]) {
            Some(InstructionData::IntCompare { cond, args: [a, b], .. }) => {
                self.b.ins().icmp(cond.complement(), a, b)
            }
            Some(InstructionData::FloatCompare { cond, args: [a, b], .. }) => {
                self.b.ins().fcmp(cond.complement(), a, b)
            }
            _ => self.compare_with(IntCC::Equal, condition, 0),
        };
        self.b.ins().brif(opposite, other, &[], usual, &[]);
    }
}
