//! Guards, and the cold code that stores a deopt's values.

use std::sync::Arc;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, types};

use perigord_ast::{Binary, Type};

use super::{Lowering, TRUSTED, transfer_offset};
use crate::deopt::{Source, deoptimise};
use crate::graph::{Graph, Id, Op, Reason};
use crate::passes::boxed;

/// Stores one list of values. Guards with the same list share it.
pub(super) struct Stub {
    block: ir::Block,
    stored: Vec<Id>,
    sources: Arc<[Source]>,
    /// The blocks that enter it, each with its deopt's index.
    entries: Vec<(ir::Block, usize)>,
}

/// For each node, whether all that reads it is guards that expect it to be true.
pub(super) fn only_guarded(graph: &Graph) -> Vec<bool> {
    let mut is_only_guarded = vec![true; graph.nodes.len()];
    for block in &graph.blocks {
        let others = |&id: &Id| {
            &graph[id].args[usize::from(matches!(graph[id].op, Op::Guard { expect: true, .. }))..]
        };
        for &arg in block.body.iter().flat_map(others).chain(&block.args) {
            is_only_guarded[boxed(graph, arg).map_or(arg, |(_, raw)| raw) as usize] = false;
        }
    }
    is_only_guarded
}

impl<'a> Lowering<'a> {
    pub(super) fn guard(&mut self, expect: bool, deopt: u32, args: &'a [Id]) {
        if let Op::Safepoint { .. } = self.graph[args[0]].op {
            return self.poll_or_deopt(deopt, args);
        }
        let index = *self.stub_indices.entry(&args[1..]).or_insert(self.stubs.len());
        if index == self.stubs.len() {
            let stub = self.new_stub(&args[1..]);
            self.stubs.push(stub);
        }
        let (stub, failed) = (&mut self.stubs[index], self.b.create_block());
        stub.entries.push((failed, self.deopts.deopts.len()));
        let deopt = &self.graph.deopts[deopt as usize];
        self.deopts.deopts.push((deopt.clone(), stub.sources.clone()));

        // Only a deopt that runs its statement again is right whether or not the guard held.
        let is_optional = deopt.how == perigord_interp::Resume::Before
            && !matches!(deopt.reason, Reason::NewBranch(..));
        if is_optional && self.request.unit.options().fail_guards.is_some() {
            let (countdown, one) = (self.word(self.deopts.countdown.as_ptr() as u64), self.word(1));
            let left = self.b.ins().load(types::I64, TRUSTED, countdown, 0);
            let left = self.b.ins().isub(left, one);
            self.b.ins().store(TRUSTED, left, countdown, 0);
            let is_time = self.compare_with(IntCC::SignedLessThanOrEqual, left, 0);
            self.leave_if(is_time, failed);
        }
        if !(expect && self.guard_and_unbox(args[0], failed)) {
            self.leave_unless(args[0], expect, failed, 0);
        }
    }

    /// It stores its values itself. Cranelift hoists nothing from the rest of a loop once it has
    /// come to a block outside that, as a stub of the poll's own would be.
    fn poll_or_deopt(&mut self, deopt: u32, args: &[Id]) {
        let (stored, sources) = self.sources(&args[1..]);
        let index = self.deopts.deopts.len() as i64;
        self.deopts.deopts.push((self.graph.deopts[deopt as usize].clone(), sources));
        self.poll(args[0], |this, threw, served| {
            this.store_values(&stored);
            let (common, index) = (this.common_deopt(), this.b.ins().iconst(types::I32, index));
            this.b.ins().brif(threw, common, &[index.into()], served, &[]);
        });
    }

    /// A guard hardly ever fails, so each of its parts gets a branch that fuses with its test.
    fn leave_unless(&mut self, condition: Id, expect: bool, failed: ir::Block, depth: u32) {
        let graph = self.graph;
        let parts = |op| {
            graph.operands_of(condition, op).filter(|&(a, b)| {
                depth < 4
                    && graph[a].ty == Type::I32
                    && graph[a].fact.is_boolean()
                    && graph[b].fact.is_boolean()
            })
        };
        let (both, either) =
            if expect { (Binary::And, Binary::Or) } else { (Binary::Or, Binary::And) };
        if let Some((a, zero)) = parts(Binary::Equal)
            && graph.constant_of(zero) == Some(0)
        {
            return self.leave_unless(a, !expect, failed, depth + 1);
        } else if let Some((a, b)) = parts(both) {
            return [a, b]
                .into_iter()
                .for_each(|part| self.leave_unless(part, expect, failed, depth + 1));
        }
        let passed = self.b.create_block();
        if let Some((a, b)) = parts(either) {
            let second = self.b.create_block();
            self.leave_unless(a, expect, second, depth + 1);
            self.b.ins().jump(passed, &[]);
            self.switch_to(second, true);
            self.leave_unless(b, expect, failed, depth + 1);
            self.b.ins().jump(passed, &[]);
        } else {
            let (condition, (yes, no)) = (
                self.condition(condition),
                if expect { (passed, failed) } else { (failed, passed) },
            );
            self.b.ins().brif(condition, yes, &[], no, &[]);
        }
        self.switch_to(passed, false);
    }

    /// The raw values that a deopt stores, and how its variables come from them.
    fn sources(&self, values: &[Id]) -> (Vec<Id>, Arc<[Source]>) {
        let mut stored = Vec::new();
        let source = |&value: &Id| {
            if let Some(bits) = self.graph.constant_of(value) {
                return Source::Constant(bits);
            } else if let Op::Rebuilt(index) = self.graph[value].op {
                return Source::Object(index);
            }
            let (boxing, raw) =
                boxed(self.graph, value).map_or((None, value), |(op, raw)| (Some(op), raw));
            let index = stored
                .iter()
                .rev()
                .take(32)
                .position(|&it| it == raw)
                .map(|back| stored.len() - 1 - back);
            let index = index.unwrap_or_else(|| (stored.len(), stored.push(raw)).0);
            Source::Stored(index as u16, self.graph[raw].ty, boxing)
        };
        let sources = values.iter().map(source).collect();
        (stored, sources)
    }

    fn store_values(&mut self, stored: &[Id]) {
        for (index, &raw) in stored.iter().enumerate() {
            let value = self.value(raw);
            self.store_shared(value, transfer_offset(index));
        }
    }

    /// The block that takes a deopt, given its index.
    fn common_deopt(&mut self) -> ir::Block {
        *self.common_deopt.get_or_insert_with(|| {
            let common = self.b.create_block();
            self.b.append_block_param(common, types::I32);
            common
        })
    }

    fn new_stub(&mut self, values: &[Id]) -> Stub {
        let ((stored, sources), block) = (self.sources(values), self.b.create_block());
        self.b.append_block_param(block, types::I32);
        Stub { block, stored, sources, entries: Vec::new() }
    }

    pub(super) fn deopt_stubs(&mut self) {
        if self.deopts.deopts.is_empty() {
            return;
        }
        let common = self.common_deopt();
        let index = self.b.block_params(common)[0];
        for stub in std::mem::take(&mut self.stubs) {
            for (entry, index) in stub.entries {
                self.switch_to(entry, true);
                let index = self.b.ins().iconst(types::I32, index as i64);
                self.b.ins().jump(stub.block, &[index.into()]);
            }
            self.switch_to(stub.block, true);
            self.store_values(&stub.stored);
            let index = self.b.block_params(stub.block)[0];
            self.b.ins().jump(common, &[index.into()]);
        }
        self.switch_to(common, true);
        let args =
            [self.word(&raw const *self.deopts as u64), self.b.ins().uextend(types::I64, index)];
        let pair = self.call_runtime(deoptimise as *const () as u64, &args);
        self.b.ins().return_(&pair);
    }
}
