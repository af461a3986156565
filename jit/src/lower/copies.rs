//! The casts and copies that keep Cranelift from merging values which the spiller took to be apart.

use cranelift_codegen::ir::{self, InstBuilder, types};
use perigord_ast::{Binary, Type};

use super::Lowering;
use crate::graph::{End, Graph, Id, Op};

pub(super) fn shared_nodes(graph: &Graph) -> Vec<bool> {
    let (homes, mut reads) = (graph.homes(), vec![0_u8; graph.nodes.len()]);
    for (id, block) in graph.block_ids().zip(&graph.blocks) {
        for &arg in block.body.iter().flat_map(|&node| &graph[node].args).chain(&block.args) {
            let count = &mut reads[arg as usize];
            *count = count.saturating_add(1 + u8::from(homes[arg as usize] != id));
        }
    }
    reads.into_iter().map(|count| count > 1).collect()
}

pub(super) fn local_nodes(graph: &Graph) -> Vec<bool> {
    let (homes, mut is_local) = (graph.homes(), vec![true; graph.nodes.len()]);
    for (id, block) in graph.block_ids().zip(&graph.blocks) {
        for node in block.body.iter().map(|&node| &graph[node]) {
            let may_reuse = node.op.is_pure() && !node.is_fused;
            node.args
                .iter()
                .for_each(|&arg| is_local[arg as usize] &= homes[arg as usize] == id && !may_reuse);
        }
        let is_jump = matches!(block.end, End::Jump);
        block
            .args
            .iter()
            .for_each(|&arg| is_local[arg as usize] &= homes[arg as usize] == id && !is_jump);
    }
    is_local
}

impl Lowering<'_> {
    /// The same value, at no cost, but instruction selection does not see how it was made.
    pub(super) fn opaque(&mut self, value: ir::Value) -> ir::Value {
        self.bitcast(self.b.func.dfg.value_type(value), value)
    }

    /// A copy, for an instruction that wants a certain register. Cranelift's allocator would want that
    /// register for all of the value's life, and for the lives of those that it is computed from in place.
    pub(super) fn detached(&mut self, id: Id, value: ir::Value) -> ir::Value {
        let is_own = match self.graph[id].op {
            Op::Constant(_) | Op::Thread | Op::Symbol(_) => true,
            Op::Reload(_) | Op::Load(_) | Op::Parameter(_) | Op::Result(_) => {
                !self.is_shared[id as usize]
            }
            // Cranelift computes this into any register.
            Op::Binary(Binary::Add) => {
                !self.is_shared[id as usize] && self.graph[id].ty.is_integer()
            }
            _ => false,
        };
        if is_own { value } else { self.copy(value) }
    }

    /// As [`detached`](Self::detached), for what an instruction has left in a certain register.
    pub(super) fn received(&mut self, id: Id, value: ir::Value) -> ir::Value {
        if self.is_local[id as usize] { value } else { self.copy(value) }
    }

    pub(super) fn copy(&mut self, value: ir::Value) -> ir::Value {
        let ty = self.b.func.dfg.value_type(value);
        if !ty.is_int() {
            return self.b.ins().bor(value, value);
        }
        let source = self.opaque(value);
        if ty == types::I64 {
            let copy = crate::processor::moved(&mut self.b, source);
            return self.opaque(copy);
        }
        let wide = self.b.ins().uextend(types::I64, source);
        let wide = self.opaque(wide);
        self.b.ins().ireduce(ty, wide)
    }

    /// An operand for a certain register.
    pub(super) fn passed(&mut self, id: Id) -> ir::Value {
        let value = self.value(id);
        self.detached(id, value)
    }

    /// A cell for a certain register.
    pub(super) fn passed_cell(&mut self, id: Id) -> ir::Value {
        match self.graph[id].ty {
            _ if self.graph.constant_of(id).is_some() => self.cell(id),
            Type::F32 | Type::F64 => self.cell(id),
            Type::I32 => {
                let value = self.passed(id);
                self.extended(value, false)
            }
            _ => self.passed(id),
        }
    }
}
