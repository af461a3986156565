//! Guards, and the cold code that stores a deopt's values.

use std::sync::Arc;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, types};

use super::{Lowering, TRUSTED, transfer_offset};
use crate::deopt::{Place, Recipe, deoptimise};
use crate::graph::{Id, Op, Reason, Symbol};

/// Stores one list of values. Guards with the same list share it.
pub(super) struct Stub<'a> {
    block: ir::Block,
    values: &'a [Id],
    places: Arc<[Place]>,
    /// The blocks that enter it, each with its deopt's index and whether it is out of line.
    entries: Vec<(ir::Block, usize, bool)>,
}

impl<'a> Lowering<'a> {
    pub(super) fn guard(&mut self, id: Id, expect: bool, deopt: u32) {
        let (graph, number) = (self.graph, self.recipes.len());
        let (args, deopt) = (&graph[id].args[..], &graph.deopts[deopt as usize]);
        let recipe = |places| Recipe {
            deopt: deopt.clone(),
            sources: graph.sources[&id].clone(),
            places,
            taken: 0.into(),
        };
        if let Op::Safepoint { .. } = graph[args[0]].op {
            self.recipes.push(recipe(self.places(&args[1..])));
            return self.poll_or_deopt(number, args);
        }
        let index = *self.stub_indices.entry(&args[1..]).or_insert(self.stubs.len());
        if index == self.stubs.len() {
            let (block, values) = (self.b.create_block(), &args[1..]);
            self.b.append_block_param(block, types::I32);
            self.stubs.push(Stub {
                block,
                values,
                places: self.places(values),
                entries: Vec::new(),
            });
        }
        let (stub, failed) = (&mut self.stubs[index], self.b.create_block());
        // The way out follows a loop's last test, so that the test itself can jump back.
        let ends_loop = self.last_in_loop == Some(id) && !self.is_cold;
        stub.entries.push((failed, number, !ends_loop));
        self.recipes.push(recipe(stub.places.clone()));

        // Only a deopt that runs its statement again is right whether or not the guard held.
        let is_optional = deopt.how == perigord_interp::Resume::Before
            && !matches!(deopt.reason, Reason::NewBranch(..));
        if is_optional && self.request.unit.options().fail_guards.is_some() {
            let (countdown, one) = (self.part_of_deopts(Symbol::UntilFailure), self.word(1));
            let left = self.b.ins().load(types::I64, TRUSTED, countdown, 0);
            let left = self.b.ins().isub(left, one);
            self.b.ins().store(TRUSTED, left, countdown, 0);
            let is_time = self.compare_with(IntCC::SignedLessThanOrEqual, left, 0);
            self.leave_if(is_time, failed);
        }
        if !(expect && self.guard_and_unbox(args[0], failed)) {
            let passed = self.b.create_block();
            self.branch(
                args[0],
                if expect { [passed, failed] } else { [failed, passed] },
                expect != ends_loop,
            );
            self.switch_to(passed, false);
        }
    }

    /// The poll's own code is cold already, so it stores its values there.
    fn poll_or_deopt(&mut self, number: usize, args: &[Id]) {
        self.poll(|this, threw, served| {
            this.store_values(&args[1..], &this.places(&args[1..]));
            let (common, index) =
                (this.common_deopt(), this.b.ins().iconst(types::I32, number as i64));
            this.b.ins().brif(threw, common, &[index.into()], served, &[]);
        });
    }

    fn places(&self, values: &[Id]) -> Arc<[Place]> {
        let mut cells = 0;
        let place = |&value: &Id| match self.graph[value].op {
            Op::Spilled(offset) => Place::Spilled(offset),
            _ => {
                let first = cells;
                cells += 1 + u16::from(self.graph[value].is_vector);
                Place::Transferred(first)
            }
        };
        values.iter().map(place).collect()
    }

    fn store_values(&mut self, values: &[Id], places: &[Place]) {
        let thread = self.thread();
        for (&value, &place) in values.iter().zip(places) {
            if let Place::Transferred(cell) = place {
                let (value, flags) = (self.value(value), ir::MemFlagsData::new().with_notrap());
                self.b.ins().store(flags, value, thread, transfer_offset(cell.into()));
            }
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

    pub(super) fn deopt_stubs(&mut self) {
        if self.recipes.is_empty() {
            return;
        }
        self.is_cold = false;
        let common = self.common_deopt();
        let index = self.b.block_params(common)[0];
        for stub in std::mem::take(&mut self.stubs) {
            for (entry, index, is_cold) in stub.entries {
                self.switch_to(entry, is_cold);
                let index = self.b.ins().iconst(types::I32, index as i64);
                self.b.ins().jump(stub.block, &[index.into()]);
            }
            self.switch_to(stub.block, true);
            self.store_values(stub.values, &stub.places);
            let index = self.b.block_params(stub.block)[0];
            self.b.ins().jump(common, &[index.into()]);
        }
        self.switch_to(common, true);
        let args = [
            self.part_of_deopts(Symbol::Deopts),
            self.b.ins().uextend(types::I64, index),
            self.spill_area(),
        ];
        let pair = self.call_runtime(deoptimise as *const (), &args);
        self.b.ins().return_(&pair);
    }
}
