//! Branches and switches.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{self, InstBuilder, InstructionData, types};
use perigord_ast::Binary;

use super::Lowering;
use crate::graph::{Block, Fact, Id, Op};

/// Keys get a table if there are this many, and it has at most so many entries for each.
const FEWEST_IN_TABLE: usize = 4;
const SPARSEST: u64 = 12;
const MOST_TESTED: usize = 3;

impl Lowering<'_> {
    /// Goes to the first block if the condition is not zero, else to the second. Each part of a
    /// fused condition gets a branch of its own. Cranelift lays out a `brif`'s second target next.
    pub(super) fn branch(&mut self, condition: Id, [yes, no]: [ir::Block; 2], is_usual: bool) {
        let node = &self.graph[condition];
        match (node.op, &node.args[..]) {
            _ if !node.is_fused => {}
            (Op::Binary(Binary::Equal), &[inner, zero])
                if self.graph[inner].is_fused && self.graph.constant_of(zero) == Some(0) =>
            {
                return self.branch(inner, [no, yes], !is_usual);
            }
            (Op::Binary(op @ (Binary::And | Binary::Or)), &[a, b]) => {
                let (second, both) = (self.b.create_block(), op == Binary::And);
                self.branch(a, if both { [second, no] } else { [yes, second] }, both);
                self.switch_to(second, false);
                return self.branch(b, [yes, no], is_usual);
            }
            _ => {}
        }
        let condition = self.condition(condition);
        self.branch_on(condition, [yes, no], is_usual);
    }

    fn branch_on(&mut self, condition: ir::Value, [yes, no]: [ir::Block; 2], is_usual: bool) {
        let dfg = &self.b.func.dfg;
        if !is_usual {
            self.b.ins().brif(condition, yes, &[], no, &[]);
            return;
        }
        let opposite = match dfg.value_def(condition).inst().map(|inst| dfg.insts[inst]) {
            Some(InstructionData::IntCompare { cond, args: [a, b], .. }) => {
                self.b.ins().icmp(cond.complement(), a, b)
            }
            Some(InstructionData::FloatCompare { cond, args: [a, b], .. }) => {
                self.b.ins().fcmp(cond.complement(), a, b)
            }
            _ => self.compare_with(IntCC::Equal, condition, 0),
        };
        self.b.ins().brif(opposite, no, &[], yes, &[]);
    }

    pub(super) fn switch(&mut self, block: &Block, keys: &[u64]) {
        let (graph, value, default) =
            (self.graph, self.value(block.args[0]), block.targets[keys.len()]);
        let mut cases: Vec<_> = keys.iter().copied().zip(block.targets.iter().copied()).collect();
        cases.retain(|case| case.1 != default);
        // A target that is much the likeliest is tested for first, if one test tells.
        let mut left = block.frequency;
        for _ in 0..MOST_TESTED {
            let frequency = |case: &(u64, u32)| graph.block(case.1).frequency;
            let Some(&(_, target)) =
                cases.iter().max_by(|a, b| frequency(a).total_cmp(&frequency(b)))
            else {
                break;
            };
            let keys = Vec::from_iter(cases.iter().filter(|it| it.1 == target).map(|it| it.0));
            let is_one_of_few = cases.iter().filter(|it| it.1 != target).count() < FEWEST_IN_TABLE
                && keys.len() > 2;
            let share = graph.block(target).frequency / left;
            if (share < 0.45 && !is_one_of_few) || keys[keys.len() - 1] - keys[0] >= 64 {
                break;
            }
            let others = self.b.create_block();
            self.branch_on_keys(value, &keys, [self.blocks[target as usize], others], share > 0.5);
            self.switch_to(others, false);
            cases.retain(|it| it.1 != target);
            left *= 1.0 - share.min(0.99);
        }
        let cases: Vec<_> =
            cases.into_iter().map(|(key, it)| (key, self.blocks[it as usize])).collect();
        self.search(value, graph[block.args[0]].fact, &cases, self.blocks[default as usize]);
    }

    /// Goes to the first block if the value is one of the keys, which span no more than a word has bits.
    fn branch_on_keys(
        &mut self,
        value: ir::Value,
        keys: &[u64],
        [yes, no]: [ir::Block; 2],
        is_usual: bool,
    ) {
        let (first, span) = (keys[0], keys[keys.len() - 1] - keys[0]);
        let index = if span == 0 || first == 0 {
            value
        } else {
            self.add_constant(value, first.wrapping_neg())
        };
        let mut matches = match span {
            0 => self.compare_with(IntCC::Equal, value, first),
            _ => self.compare_with(IntCC::UnsignedLessThanOrEqual, index, span),
        };
        if span >= keys.len() as u64 {
            let within = self.b.create_block();
            self.branch_on(matches, [within, no], true);
            self.switch_to(within, false);
            let set = self.word(keys.iter().fold(0, |set, key| set | 1 << (key - first)));
            let shifted = self.b.ins().ushr(set, index);
            let bit = self.and_constant(shifted, 1);
            matches = self.compare_with(IntCC::NotEqual, bit, 0);
        }
        self.branch_on(matches, [yes, no], is_usual);
    }

    fn search(
        &mut self,
        value: ir::Value,
        fact: Fact,
        cases: &[(u64, ir::Block)],
        default: ir::Block,
    ) {
        if cases.len() < FEWEST_IN_TABLE {
            for &(key, target) in cases {
                let matches = self.compare_with(IntCC::Equal, value, key);
                self.leave_if(matches, target);
            }
            self.b.ins().jump(default, &[]);
            return;
        }
        let (first, last) = (cases[0].0, cases[cases.len() - 1].0);
        if last - first >= SPARSEST * cases.len() as u64 {
            // At the widest gap near the middle, so that runs of keys stay together.
            let margin = cases.len().div_ceil(16);
            let gap = |&at: &usize| (cases[at].0 - cases[at - 1].0, at.min(cases.len() - at));
            let split =
                (margin..=cases.len() - margin).max_by_key(gap).expect("there are several cases");
            let (is_high, high) = (
                self.compare_with(IntCC::UnsignedGreaterThanOrEqual, value, cases[split].0),
                self.b.create_block(),
            );
            self.leave_if(is_high, high);
            self.search(value, fact, &cases[..split], default);
            self.switch_to(high, false);
            return self.search(value, fact, &cases[split..], default);
        }
        let first = if first < SPARSEST { 0 } else { first };
        // A slightly longer table may need no check.
        let longest = last.saturating_add(64).min(i32::MAX as u64) as i64;
        let last =
            if fact.within(first as i64, longest) { last.max(fact.high as u64) } else { last };
        let mut index =
            if first == 0 { value } else { self.add_constant(value, first.wrapping_neg()) };
        // The processor's code may leave out Cranelift's own check.
        if last > i32::MAX as u64 || !fact.within(first as i64, last as i64) {
            let is_outside = self.compare_with(IntCC::UnsignedGreaterThan, index, last - first);
            self.leave_if(is_outside, default);
        }
        if self.b.func.dfg.value_type(index) == types::I64 {
            index = self.b.ins().ireduce(types::I32, index);
        }
        let mut targets = vec![default; (last - first) as usize + 1];
        cases.iter().for_each(|&(key, target)| targets[(key - first) as usize] = target);
        let mut call = |target| self.b.func.dfg.block_call(target, &[]);
        let table = ir::JumpTableData::new(
            call(default),
            &Vec::from_iter(targets.into_iter().map(&mut call)),
        );
        let table = self.b.create_jump_table(table);
        self.b.ins().br_table(index, table);
    }
}
