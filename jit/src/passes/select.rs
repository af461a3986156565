//! Shapes nodes like the instructions that they will be, so that `spill` sees which values need
//! registers and for how long. Dead code then needs removing.

mod constants;
mod conversions;

use perigord_ast::{Access, Binary, Division, Type, Unary, Vector, Width};
use rustc_hash::FxHashMap;

use self::constants::materialise_constants;
use self::conversions::convert_in_memory;
use crate::graph::{BlockId, Dominators, End, Graph, Id, Loops, Op};

/// How far into `a && (b || !c)` a branch is split into branches.
const DEEPEST_CONDITION: u32 = 4;

struct Selector<'a> {
    graph: &'a mut Graph,
    loops: &'a Loops,
    homes: Vec<BlockId>,
    /// For each node, whether something reads it other than as the base of an access.
    is_computed: Vec<bool>,
    /// For each node, whether a phi takes it.
    is_passed: Vec<bool>,
    reads: Vec<u32>,
    block: BlockId,
    body: Vec<Id>,
    /// The block's indices, as `I64`s.
    extended: FxHashMap<Id, Id>,
}

pub(crate) fn select(graph: &mut Graph, dominators: &Dominators, loops: &Loops) {
    convert_in_memory(graph);
    let [mut is_computed, mut is_passed] = [(); 2].map(|()| vec![false; graph.nodes.len()]);
    for block in &graph.blocks {
        block.args.iter().for_each(|&it| is_passed[it as usize] |= matches!(block.end, End::Jump));
        let others = |&id: &Id| match (graph[id].op, &graph[id].args[..]) {
            (Op::Load(_), [_, rest @ ..]) | (Op::Store(_), [_, rest @ ..]) => rest,
            (_, all) => all,
        };
        block
            .body
            .iter()
            .flat_map(others)
            .chain(&block.args)
            .for_each(|&it| is_computed[it as usize] = true);
    }
    let reads = graph.reads();
    let (homes, body, extended) = (graph.homes(), Vec::new(), FxHashMap::default());
    let mut selector =
        Selector { graph, loops, homes, is_computed, is_passed, reads, block: 0, body, extended };
    selector.graph.block_ids().for_each(|block| selector.block(block));
    materialise_constants(graph, dominators, loops);
}

impl Selector<'_> {
    fn append(&mut self, op: Op, ty: Type, args: &[Id], place: u32) -> Id {
        *self.body.push_mut(self.graph.new_node(op, ty, args, place))
    }

    fn block(&mut self, block: BlockId) {
        self.block = block;
        self.extended.clear();
        let body = std::mem::take(&mut self.graph.block_mut(block).body);
        let divisions =
            body.iter().filter_map(|&id| match (self.graph[id].op, &self.graph[id].args[..]) {
                (Op::Divide(op), &[a, b]) => Some(((op, a, b), id)),
                _ => None,
            });
        let (divisions, mut divided) = (FxHashMap::from_iter(divisions), Vec::new());
        for id in body {
            let condition = match self.graph[id].op {
                Op::Load(_) | Op::Store(_) => (self.address(id), None).1,
                Op::Binary(Binary::Equal) => (self.invert_test(id), None).1,
                Op::Binary(Binary::Add | Binary::Subtract) => (self.fuse_carry(id), None).1,
                Op::Guard { .. } => Some((0, DEEPEST_CONDITION)),
                Op::Select => Some((0, 0)),
                Op::Vector(Vector::Select) => Some((2, 0)),
                Op::Vector(Vector::Build(lane, 1) | Vector::Splat(lane)) if lane.bits() >= 32 => {
                    (self.load_as_float(self.graph[id].args[0]), None).1
                }
                Op::Divide(_) if divided.contains(&id) => continue,
                Op::Divide(op) => (self.share_division(id, op, &divisions, &mut divided), None).1,
                _ => None,
            };
            if let Some((at, depth)) = condition {
                self.graph[id].args[at] = self.fused(self.graph[id].args[at], depth);
            }
            self.body.push(id);
        }
        if let End::Branch = self.graph.block(block).end {
            self.graph.block_mut(block).args[0] =
                self.fused(self.graph.block(block).args[0], DEEPEST_CONDITION);
            self.test_after_step();
        }
        self.graph.block_mut(block).body = std::mem::take(&mut self.body);
    }

    /// Has a loop's last test take its variable from the next value, which can then share its register.
    fn test_after_step(&mut self) {
        let test = self.graph.block(self.block).args[0];
        let (Op::Binary(_), true, &[phi, _]) =
            (self.graph[test].op, self.graph[test].is_fused, &self.graph[test].args[..])
        else {
            return;
        };
        let step = |&next: &Id| {
            let (from, step) = self.graph.with_constant(next, Binary::Add)?;
            (from == phi && self.is_passed.get(next as usize) == Some(&true))
                .then_some((next, step))
        };
        let Some((next, step)) =
            self.body.iter().rev().take(8).find_map(step).filter(|_| self.graph[phi].op == Op::Phi)
        else {
            return;
        };
        let (ty, place) = (self.graph[phi].ty, self.graph[test].place);
        let back = self.graph.constant(ty, step.wrapping_neg() as u64);
        self.body.pop();
        self.graph[test].args[0] = self.append(Op::Binary(Binary::Add), ty, &[next, back], place);
        self.body.push(test);
    }

    /// Has the negation of a comparison of integers compare them itself.
    fn invert_test(&mut self, id: Id) {
        use Binary::*;
        let Some((test, 0)) = self.graph.with_constant(id, Equal) else { return };
        let (Op::Binary(op), &[a, b]) = (self.graph[test].op, &self.graph[test].args[..]) else {
            return;
        };
        let pairs = [[Equal, NotEqual], [Less, LessEqual], [LessUnsigned, LessEqualUnsigned]];
        if let Some(pair) = pairs.iter().find(|pair| pair.contains(&op))
            && self.graph[a].ty.is_integer()
            && self.homes.get(test as usize) == Some(&self.block)
        {
            let args = if pair[0] == Equal { [a, b] } else { [b, a] };
            (self.graph[id].op, self.graph[id].args) =
                (Op::Binary(pair[usize::from(op == pair[0])]), args[..].into());
        }
    }

    /// Has a sum or a difference make its own carry, which can then stay in the flags.
    fn fuse_carry(&mut self, id: Id) {
        let first = usize::from(self.graph[id].op != Op::Binary(Binary::Add));
        for at in (first..2).rev() {
            let carry = self.graph[id].args[at];
            let test = self.graph.operand_of(carry, Unary::ExtendUnsigned).unwrap_or(carry);
            let is_own = |it: Id| {
                self.reads.get(it as usize) == Some(&1) && self.homes[it as usize] == self.block
            };
            if self.graph[test].op == Op::Binary(Binary::LessUnsigned)
                && is_own(test)
                && is_own(carry)
            {
                let mut copy = self.fused(test, 0);
                if carry != test {
                    copy = self.append(
                        self.graph[carry].op,
                        Type::I64,
                        &[copy],
                        self.graph[carry].place,
                    );
                    self.graph[copy].is_fused = true;
                }
                return self.graph[id].args[at] = copy;
            }
        }
    }

    /// Keeps what is only loaded into a vector out of the general registers.
    fn load_as_float(&mut self, id: Id) {
        let node = &mut self.graph[id];
        if let Op::Load(access @ Access { width: Width::I32 | Width::I64, .. }) = &mut node.op
            && self.reads[id as usize] == 1
        {
            node.ty = if access.width == Width::I32 { Type::F32 } else { Type::F64 };
            access.width = Width::of(node.ty);
        }
    }

    /// Takes a remainder from its quotient, if the block computes that too.
    fn share_division(
        &mut self,
        id: Id,
        op: Division,
        all: &FxHashMap<(Division, Id, Id), Id>,
        done: &mut Vec<Id>,
    ) {
        let (&[a, b], ty, place) =
            (&self.graph[id].args[..], self.graph[id].ty, self.graph[id].place)
        else {
            return;
        };
        let (whole, rest) = match op {
            Division::Quotient | Division::Remainder => (Division::Quotient, Division::Remainder),
            _ => (Division::QuotientUnsigned, Division::RemainderUnsigned),
        };
        let (Some(&quotient), true) = (all.get(&(whole, a, b)), all.contains_key(&(rest, a, b)))
        else {
            return;
        };
        if !done.contains(&quotient) {
            done.push(quotient);
            self.body.extend(Some(quotient).filter(|&it| it != id));
        }
        if op == rest {
            let product = self.append(Op::Binary(Binary::Multiply), ty, &[quotient, b], place);
            (self.graph[id].op, self.graph[id].args[1]) = (Op::Binary(Binary::Subtract), product);
        }
    }

    /// A condition whose tests stand directly before their reader, since flags do not last.
    fn fused(&mut self, id: Id, depth: u32) -> Id {
        let (graph, node) = (&*self.graph, &self.graph[id]);
        let joins_truths = depth > 0
            && match (node.op, &node.args[..]) {
                (Op::Binary(Binary::And | Binary::Or), &[a, b]) => {
                    graph[a].fact.is_boolean() && graph[b].fact.is_boolean()
                }
                (Op::Binary(Binary::Equal), &[a, b]) => {
                    graph[a].ty == Type::I32 && graph.constant_of(b) == Some(0)
                }
                _ => false,
            };
        let is_test = match node.op {
            Op::Binary(op) => op.is_test() && (op as u8) < Binary::AddOverflows as u8,
            Op::Unary(op) => matches!(
                op,
                Unary::IsInt | Unary::IsNumber | Unary::IsInt53 | Unary::IsBool | Unary::IsCell
            ),
            op => op == Op::Vector(Vector::AnySet),
        };
        if !joins_truths && !is_test {
            return id;
        }
        let copy = self.graph.duplicate(id);
        self.graph[copy].is_fused = true;
        for at in (0..2).filter(|_| joins_truths) {
            self.graph[copy].args[at] = self.fused(self.graph[copy].args[at], depth - 1);
        }
        *self.body.push_mut(copy)
    }

    /// Whether a node runs about as often as the present block, rather than having been hoisted.
    fn is_near(&self, id: Id) -> bool {
        self.homes
            .get(id as usize)
            .is_some_and(|&home| self.loops.innermost(home) == self.loops.innermost(self.block))
    }

    /// Gives an access an `I64` index, which takes over a sum and a shift if it can.
    fn address(&mut self, id: Id) {
        let node = &self.graph[id];
        let has_index = node.args.len() - usize::from(matches!(node.op, Op::Store(_))) == 2;
        let (mut base, mut scale, place) = (node.args[0], node.scale, node.place);
        let shift = |it: Id, scale: u8| {
            let shift = self.graph.with_constant(it, Binary::ShiftLeft);
            shift.filter(|&(it, by)| {
                self.graph[it].ty == Type::I64 && (0..=3 - i64::from(scale)).contains(&by)
            })
        };
        let mut index = match self.graph.operands_of(base, Binary::Add) {
            _ if has_index => node.args[1],
            Some((a, b)) if self.is_near(base) && !self.is_computed[base as usize] => {
                let swaps = shift(b, 0).is_none()
                    && (shift(a, 0).is_some() || self.graph.constant_of(b).is_some());
                (base, scale) = (if swaps { b } else { a }, 0);
                if swaps { a } else { b }
            }
            _ => return,
        };
        if let Some((shifted, by)) = shift(index, scale) {
            (index, scale) = (shifted, scale + by as u8);
        }
        if let Some((start, step)) = self.graph.with_constant(index, Binary::Add)
            && self.graph[index].ty == Type::I64
            && self.is_near(index)
            // A loop's next index takes the register of the present one.
            && !self.is_passed[index as usize]
            && let Op::Load(access) | Op::Store(access) = &mut self.graph[id].op
            && let Some(offset) = i32::try_from(step).ok().and_then(|it| it.checked_mul(1 << scale)?.checked_add(access.offset))
        {
            (index, access.offset) = (start, offset);
        }
        if self.graph[index].ty == Type::I32 {
            let known = self.extended.get(&index).copied();
            let wide = known.unwrap_or_else(|| {
                self.append(Op::Unary(Unary::ExtendUnsigned), Type::I64, &[index], place)
            });
            index = *self.extended.entry(index).or_insert(wide);
        }
        let node = &mut self.graph[id];
        node.args.drain(..1 + usize::from(has_index));
        node.args.insert_from_slice(0, &[base, index]);
        node.scale = scale;
    }
}
