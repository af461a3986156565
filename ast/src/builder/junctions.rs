//! Gives each junction of a tidy tree the steps with which plain code counts its keys, hands its frame
//! to the runtime when one is hot, and takes the frame back at any junction.
//!
//! Only a call's first key and those that go backwards are counted: every cycle has one, and code is
//! worth entering nowhere else.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::mem::offset_of;
use std::sync::Arc;

use smallvec::SmallVec;

use super::tidy;
use crate::call::Builtin;
use crate::thread::Shared;
use crate::tree::hints::{COUNTERS, HANDED_OVER, Hint, Hints, Junction, Shortcuts, Stance};
use crate::tree::{Action, Block, BlockId, Input, Statement, Terminator, Tree, Variable};
use crate::{Access, Binary, Effects, Frozen, Position, Reg, Region, Type, Unary, Width};

const NO_KEY: Input = word(u64::MAX);
/// The cells that a frame comes back with start with its junction, or this if it has returned, and its key.
const RETURNED: u64 = u64::MAX;
const HEADER: usize = 2;

const fn word(bits: u64) -> Input {
    Input::Constant(Type::I64, bits)
}

/// The function that a tree is for.
pub(super) struct Owner<'a> {
    pub address: usize,
    pub results: &'a [Type],
    pub is_listed: bool,
    pub stack: Option<Access>,
}

struct Rewriter<'a> {
    tree: &'a mut Tree,
    owner: Owner<'a>,
    block: BlockId,
    position: Position,
}

pub(super) fn add_junctions(tree: &mut Tree, frozen: Arc<Frozen>, owner: Owner<'_>) {
    let has_values = tree.variables.iter().chain(owner.results).any(|&ty| ty == Type::Value);
    let is_reached = tree.actions().any(|it| matches!(it, Action::Hint(Hint::Specialise)));
    if !is_reached || tree.has_tail_calls() || tree.is_pausable() || has_values {
        return;
    }
    let stack = owner.stack;
    let mut rewriter = Rewriter { position: tree.position, tree, owner, block: 0 };
    let last_key = rewriter.variable(Type::I64);
    rewriter.copy_parameters(last_key);
    let mut junctions = Vec::new();
    for block in 0.. {
        let Some(found) = rewriter.tree.blocks.get(block as usize) else { break };
        let is_hint = |it: &Statement| matches!(it.action, Action::Hint(Hint::Specialise));
        let is_alone = junctions.iter().any(|(it, _): &(Junction, _)| it.blocks[0] == block);
        if let Some(index) = found.statements.iter().position(is_hint).filter(|_| !is_alone) {
            junctions.push(rewriter.count_at(block, index, last_key));
        }
    }
    let liveness = rewriter.tree.liveness();
    for (junction, _) in &mut junctions {
        let live = liveness.live_in(junction.after);
        junction.live = live.filter(|&it| it != junction.key && it != last_key).collect();
    }
    let (cells, taken_back) = rewriter.hand_over(&junctions, last_key);
    let copies = rewriter.copy_prologue(&Vec::from_iter(junctions.iter().map(|it| it.0.after)));
    rewriter.offer_resumption(cells.clone(), copies[&0], copies[&taken_back]);
    let new_ids = tidy::sort_blocks(&mut tree.blocks);
    let renumbered = |(it, _): (Junction, _)| {
        let blocks = [it.blocks[0]].into_iter().chain(copies.get(&it.blocks[0]).copied());
        let blocks = blocks.map(|it| new_ids[it as usize]).filter(|&it| it != 0).collect();
        Junction { blocks, after: new_ids[it.after as usize], ..it }
    };
    let (junctions, start) =
        (junctions.into_iter().map(renumbered).collect(), new_ids[copies[&0] as usize]);
    // Its profile is thin, and it must be ready for whatever specialised code leaves to it.
    tree.is_compiled_whole = true;
    tree.hints =
        Some(Box::new(Hints { frozen, junctions, stack, last_key, start, cells: cells.len() }));
}

impl Rewriter<'_> {
    fn variable(&mut self, ty: Type) -> Variable {
        self.tree.variables.push(ty);
        self.tree.variables.len() as Variable - 1
    }

    fn new_block(&mut self) -> BlockId {
        self.tree.blocks.push(Block {
            statements: Vec::new(),
            terminator: Terminator::Unwind,
            inputs: SmallVec::new(),
            targets: SmallVec::new(),
            position: self.position,
            handler: None,
            pause: None,
        });
        self.tree.blocks.len() as BlockId - 1
    }

    fn push(&mut self, action: Action, inputs: &[Input], outputs: std::ops::Range<Variable>) {
        let statement =
            Statement { action, inputs: inputs.into(), outputs, position: self.position };
        self.tree.blocks[self.block as usize].statements.push(statement);
    }

    fn emit(&mut self, action: Action, inputs: &[Input], ty: Type) -> Input {
        let output = self.variable(ty);
        self.push(action, inputs, output..output + 1);
        Input::Variable(output)
    }

    fn assign(&mut self, variable: Variable, value: Input) {
        self.push(Action::Copy, &[value], variable..variable + 1);
    }

    fn binary(&mut self, op: Binary, a: Input, b: Input) -> Input {
        let ty = self.tree.type_of(a);
        self.emit(Action::Binary(op, ty), &[a, b], op.result(ty).expect("they are integers"))
    }

    fn end(&mut self, terminator: Terminator, inputs: &[Input], targets: &[BlockId]) {
        let block = &mut self.tree.blocks[self.block as usize];
        (block.terminator, block.inputs, block.targets) =
            (terminator, inputs.into(), targets.into());
    }

    /// Goes on in a new block if the condition holds.
    fn go_on_if(&mut self, condition: Input, otherwise: BlockId) {
        let next = self.new_block();
        self.end(Terminator::Branch, &[condition], &[next, otherwise]);
        self.block = next;
    }

    fn outputs(&mut self, types: impl Iterator<Item = Type>) -> std::ops::Range<Variable> {
        let first = self.tree.variables.len() as Variable;
        self.tree.variables.extend(types);
        first..self.tree.variables.len() as Variable
    }

    fn uncell(&mut self, cell: Variable, ty: Type) -> Input {
        let mut value = Input::Variable(cell);
        if ty.bits() == 32 {
            value = self.emit(Action::Unary(Unary::Wrap, Type::I64), &[value], Type::I32);
        }
        if ty.is_float() {
            let bits = self.tree.type_of(value);
            value = self.emit(Action::Unary(Unary::FloatFromBits, bits), &[value], ty);
        }
        value
    }

    /// A frame that comes back has all its variables assigned, and parameters never are.
    fn copy_parameters(&mut self, last_key: Variable) {
        let count = self.tree.parameter_count;
        let types = self.tree.variables[..count as usize].to_vec();
        let copies = self.outputs(types.into_iter());
        for block in &mut self.tree.blocks {
            let inputs = block.statements.iter_mut().flat_map(|it| &mut it.inputs);
            for input in inputs.chain(&mut block.inputs) {
                if let Input::Variable(variable) = input
                    && *variable < count
                {
                    *variable += copies.start;
                }
            }
        }
        let rest = std::mem::take(&mut self.tree.blocks[0].statements);
        (0..).zip(copies).for_each(|(it, copy)| self.assign(copy, Input::Variable(it)));
        self.assign(last_key, NO_KEY);
        self.tree.blocks[0].statements.extend(rest);
    }

    /// Splits a block at its hint. Gives the junction, the block in which a hot key ends, and the key before it.
    fn count_at(
        &mut self,
        block: BlockId,
        index: usize,
        last_key: Variable,
    ) -> (Junction, (BlockId, Input)) {
        let before = &mut self.tree.blocks[block as usize];
        let statements = before.statements.split_off(index + 1);
        let hint = before.statements.pop().expect("the hint is there");
        let head = std::mem::take(&mut before.statements);
        let rest = Block { statements, ..before.clone() };
        before.statements = head;
        self.position = hint.position;
        let [own, test, hot, after] = [(); 4].map(|()| self.new_block());
        self.tree.blocks[after as usize] = rest;
        let result = hint.outputs.start;
        let key = Input::Variable(result);
        self.block = block;
        self.end(Terminator::Jump, &[], &[own]);
        self.block = own;
        self.tree.blocks[own as usize].statements.push(hint);
        self.end(Terminator::Jump, &[], &[test]);

        self.block = test;
        let previous = self.emit(Action::Copy, &[Input::Variable(last_key)], Type::I64);
        self.assign(last_key, key);
        let goes_back = self.binary(Binary::LessEqualUnsigned, key, previous);
        self.go_on_if(goes_back, after);
        let high = self.binary(Binary::ShiftRightUnsigned, key, word(16));
        let mixed = self.binary(Binary::Xor, key, high);
        let index = self.binary(Binary::And, mixed, word(COUNTERS.len() as u64 - 1));
        let mut table = word(COUNTERS.as_ptr() as u64);
        if self.owner.is_listed {
            table = self.emit(Action::Import(None), &[table], Type::I64);
        }
        let counter = Access::new(Width::U8, Region::HEADER, 0);
        let left = self.emit(Action::Load(counter), &[table, index], Type::I32);
        self.go_on_if(left, hot);
        let left = self.binary(Binary::Subtract, left, Input::Constant(Type::I32, 1));
        self.push(Action::Store(counter), &[table, index, left], 0..0);
        self.end(Terminator::Jump, &[], &[after]);

        let shortcuts = Arc::new(Shortcuts::new());
        let (found, effects) = (shortcuts.clone(), Effects::PURE.reading(Region::NATIVE));
        let find = move |_: &_, (key,): (i64,)| Ok(found.find(key as u64) as i64);
        let find_shortcut =
            Arc::new(Builtin::typed::<(Reg<i64>,), _, _>("shortcut", effects, find));
        let junction = Junction {
            blocks: [own][..].into(),
            after,
            key: result,
            live: [].into(),
            shortcuts,
            find_shortcut,
        };
        (junction, (hot, previous))
    }

    /// Gives the variables in which a frame comes back, and the block that it comes back to.
    fn hand_over(
        &mut self,
        junctions: &[(Junction, (BlockId, Input))],
        last_key: Variable,
    ) -> (std::ops::Range<Variable>, BlockId) {
        let (results, address) = (self.owner.results, self.owner.address);
        let most = junctions.iter().map(|it| it.0.live.len()).fold(results.len(), usize::max);
        let types = vec![Type::I64; HEADER + most];
        self.position = HANDED_OVER;
        let (cells, taken_back) = (self.outputs(types.iter().copied()), self.new_block());
        let payload = cells.start + HEADER as Variable;
        let mut ways = Vec::new();
        for (number, (junction, (hot, previous))) in junctions.iter().enumerate() {
            let key = Input::Variable(junction.key);
            let live = || junction.live.iter().copied().map(Input::Variable);
            // A later key of a call must not nest another call, or a loop could fill the stack.
            let slowly = self.new_block();
            self.block = *hot;
            let is_first = self.binary(Binary::Equal, *previous, NO_KEY);
            self.go_on_if(is_first, slowly);
            let found =
                self.emit(Action::Builtin(junction.find_shortcut.clone()), &[key], Type::I64);
            let is_found = self.binary(Binary::NotEqual, found, word(0));
            self.go_on_if(is_found, slowly);
            let given = self.outputs(results.iter().copied());
            let inputs = Vec::from_iter([found, word(0)].into_iter().chain(live()));
            self.push(Action::CallIndirect, &inputs, given.clone());
            self.end(Terminator::Return, &Vec::from_iter(given.map(Input::Variable)), &[]);

            self.block = slowly;
            let count = results.len();
            let run = Builtin::untyped(
                "specialised code",
                Effects::ANY,
                &types,
                move |thread, cells, out| {
                    let stance =
                        Stance { junction: number, key: cells[0], values: cells[1..].into() };
                    let (header, payload) = out.split_at_mut(HEADER);
                    // SAFETY: the function is running, and these are the junction's variables.
                    match unsafe {
                        thread.runtime().take_over(thread, address, stance, &mut payload[..count])
                    }? {
                        Some(stance) => {
                            header.copy_from_slice(&[stance.junction as u64, stance.key]);
                            payload[..stance.values.len()].copy_from_slice(&stance.values);
                        }
                        None => header[0] = RETURNED,
                    }
                    Ok(())
                },
            );
            let inputs = Vec::from_iter([key].into_iter().chain(live()));
            self.push(Action::Builtin(Arc::new(run)), &inputs, cells.clone());
            self.end(Terminator::Jump, &[], &[taken_back]);

            self.block = *ways.push_mut(self.new_block());
            for (cell, &variable) in (payload..).zip(&junction.live) {
                let value = self.uncell(cell, self.tree.variables[variable as usize]);
                self.assign(variable, value);
            }
            for variable in [junction.key, last_key] {
                self.assign(variable, Input::Variable(cells.start + 1));
            }
            self.end(Terminator::Jump, &[], &[junction.after]);
        }
        self.block = *ways.push_mut(self.new_block());
        let given =
            Vec::from_iter((payload..).zip(results).map(|(cell, &ty)| self.uncell(cell, ty)));
        self.end(Terminator::Return, &given, &[]);
        self.block = taken_back;
        let numbers = (0..junctions.len() as u64).collect();
        self.end(Terminator::Switch(numbers), &[Input::Variable(cells.start)], &ways);
        (cells, taken_back)
    }

    /// Copies all that a call runs before it is past a junction. However a frame then comes to the
    /// interpreter's loop, it comes by one block, so that the loop stays a loop to the compiler.
    fn copy_prologue(&mut self, ends: &[BlockId]) -> BTreeMap<BlockId, BlockId> {
        let (mut copies, mut pending) = (BTreeMap::new(), vec![0]);
        while let Some(id) = pending.pop() {
            if !ends.contains(&id) && !copies.contains_key(&id) {
                copies.insert(id, self.tree.blocks.len() as BlockId);
                let copy = self.tree.blocks[id as usize].clone();
                pending.extend(self.tree.blocks.push_mut(copy).successors());
            }
        }
        for &copy in copies.values() {
            let block = &mut self.tree.blocks[copy as usize];
            for next in block.targets.iter_mut().chain(&mut block.handler) {
                *next = *copies.get(next).unwrap_or(next);
            }
        }
        copies
    }

    /// Makes the first block one that lets a call carry on a frame instead of starting one.
    fn offer_resumption(
        &mut self,
        cells: std::ops::Range<Variable>,
        start: BlockId,
        taken_back: BlockId,
    ) {
        (self.block, self.position) = (0, self.tree.position);
        self.tree.blocks[0].statements.clear();
        self.tree.blocks[0].handler = None;
        let word_of_thread =
            Access::new(Width::I64, Region::THREAD, offset_of!(Shared, resumption) as i32);
        let thread = self.emit(Action::ThreadAddress, &[], Type::I64);
        let given = self.emit(Action::Load(word_of_thread), &[thread], Type::I64);
        let is_given = self.binary(Binary::NotEqual, given, word(0));
        self.go_on_if(is_given, start);
        self.push(Action::Store(word_of_thread), &[thread, word(0)], 0..0);
        for (offset, cell) in (0..).step_by(8).zip(cells) {
            self.push(
                Action::Load(Access::new(Width::I64, Region::NATIVE, offset)),
                &[given],
                cell..cell + 1,
            );
        }
        self.end(Terminator::Jump, &[], &[taken_back]);
    }
}
