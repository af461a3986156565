//! Adds nodes to a block, folding them as it goes. Both the builder and the passes write through it.

mod fold;
mod learn;
mod vectors;

use perigord_ast::{Access, Binary, Lane, Type, Unary, Vector, Width};
use rustc_hash::FxHashMap;

use crate::graph::{BlockId, Fact, Graph, Id, Ids, Op, kinds};

/// A pure node's operation and up to three arguments.
type Key = (Op, [Id; 3]);

enum Undo {
    Fact(Id, Option<Fact>),
    Number(Key),
}

pub(crate) struct Editor {
    pub graph: Graph,
    pub block: BlockId,
    /// The place that new nodes get.
    pub place: u32,
    /// What holds here because of the guards and branches on the way.
    facts: Vec<Option<Fact>>,
    /// The pure nodes that have been computed on the way here.
    numbers: FxHashMap<Key, Id>,
    log: Vec<Undo>,
}

fn key(op: Op, args: &[Id]) -> Key {
    (op, std::array::from_fn(|index| args.get(index).copied().unwrap_or(Id::MAX)))
}

impl Editor {
    pub fn new(graph: Graph) -> Editor {
        Editor {
            graph,
            block: 0,
            place: 0,
            facts: Vec::new(),
            numbers: FxHashMap::default(),
            log: Vec::new(),
        }
    }

    /// Marks how much is known, to go back to it with [`forget`](Self::forget).
    pub fn mark(&self) -> usize {
        self.log.len()
    }

    pub fn forget(&mut self, mark: usize) {
        for undo in self.log.drain(mark..).rev() {
            match undo {
                Undo::Fact(id, before) => self.facts[id as usize] = before,
                Undo::Number(key) => _ = self.numbers.remove(&key),
            }
        }
    }

    /// Moves to a block that need not be dominated by the present one.
    pub fn switch_to(&mut self, block: BlockId) {
        self.forget(0);
        self.block = block;
    }

    pub fn fact(&self, id: Id) -> Fact {
        self.facts.get(id as usize).copied().flatten().unwrap_or(self.graph[id].fact)
    }

    /// What stands for a node here: its replacement, or the only constant that it can be.
    pub fn current(&mut self, id: Id) -> Id {
        let id = self.graph.resolve(id);
        match (self.graph[id].op, self.fact(id).only()) {
            (Op::Constant(_), _) | (_, None) => id,
            (_, Some(bits)) => self.graph.constant(self.graph[id].ty, bits),
        }
    }

    pub fn constant(&mut self, ty: Type, value: i64) -> Id {
        self.graph.constant(ty, value as u64)
    }

    pub fn unary(&mut self, op: Unary, a: Id) -> Id {
        let ty = op.result(self.graph[a].ty).expect("the graph is well typed");
        self.pure(Op::Unary(op), ty, &[a], None)
    }

    pub fn binary(&mut self, op: Binary, a: Id, b: Id) -> Id {
        let ty = op.result(self.graph[a].ty).expect("the graph is well typed");
        self.pure(Op::Binary(op), ty, &[a, b], None)
    }

    /// Applies a primitive to a node and a constant of its type.
    pub fn binary_with(&mut self, op: Binary, a: Id, b: i64) -> Id {
        let b = self.constant(self.graph[a].ty, b);
        self.binary(op, a, b)
    }

    pub fn not(&mut self, condition: Id) -> Id {
        self.binary_with(Binary::Equal, condition, 0)
    }

    /// The result of a pure operation. If it must be computed, `spare` is the node to do so.
    pub fn pure(&mut self, op: Op, ty: Type, args: &[Id], spare: Option<Id>) -> Id {
        let mut current: Ids = args.iter().map(|&arg| self.current(arg)).collect();
        if let (Op::Binary(op), [a, b]) = (op, &mut *current) {
            let rank = |id: Id| (self.graph.constant_of(id).is_some(), id);
            if op.commutes() && rank(*a) > rank(*b) {
                std::mem::swap(a, b);
            }
        }
        let args = &*current;
        if let Some(&known) = self.numbers.get(&key(op, args)) {
            return self.current(known);
        }
        let (fact, no_wrap) = self.infer(op, ty, args);
        if let Some(bits) = fact.only() {
            return self.graph.constant(ty, bits);
        } else if let Some(folded) = self.fold(op, ty, args) {
            return folded;
        }
        let id = spare.unwrap_or_else(|| self.graph.new_node(op, ty, args, self.place));
        let node = &mut self.graph[id];
        (node.args, node.fact) = (args.into(), fact.and(node.fact, ty));
        node.no_wrap |= no_wrap;
        self.append(id);
        if args.len() <= 3 {
            self.numbers.insert(key(op, args), id);
            self.log.push(Undo::Number(key(op, args)));
        }
        id
    }

    /// Adds a node that is not pure.
    pub fn effect(&mut self, op: Op, ty: Type, args: &[Id]) -> Id {
        let id = self.graph.new_node(op, ty, args, self.place);
        self.graph[id].fact = match op {
            Op::Load(Access { width, .. }) | Op::Atomic(_, width) => match width {
                Width::I8 => Fact::range(ty, i8::MIN, i8::MAX),
                Width::U8 => Fact::range(ty, 0, u8::MAX),
                Width::I16 => Fact::range(ty, i16::MIN, i16::MAX),
                Width::U16 => Fact::range(ty, 0, u16::MAX),
                _ => Fact::any(ty),
            },
            Op::Allocate { .. } => Fact::of_kinds(kinds::CELL),
            Op::Threw | Op::StillValid => Fact::range(ty, 0, 1),
            _ => Fact::any(ty),
        };
        self.append(id);
        id
    }

    pub fn append(&mut self, id: Id) {
        self.graph.block_mut(self.block).body.push(id);
    }

    /// What is known of an operation's result, and whether it is known not to wrap.
    fn infer(&self, op: Op, ty: Type, args: &[Id]) -> (Fact, bool) {
        let (fact, operands) = (
            |index: usize| self.fact(args[index]),
            args.first().map_or(ty, |&it| self.graph[it].ty),
        );
        let inferred = match op {
            Op::Unary(op) => Fact::of_unary(op, operands, fact(0)),
            Op::Binary(op) => Fact::of_binary(op, operands, fact(0), fact(1)),
            Op::Divide(op) => Fact::of_division(op, ty, fact(0), fact(1)),
            Op::Select => fact(1).or(fact(2)),
            Op::Vector(Vector::Extract(lane @ (Lane::I8 | Lane::I16), _)) => {
                Fact::range(ty, 0, (1 << lane.bits()) - 1)
            }
            Op::Vector(Vector::SignBits(lane)) => Fact::range(ty, 0, (1 << lane.count()) - 1),
            Op::Vector(Vector::AnySet) => Fact::range(ty, 0, 1),
            _ => Fact::any(ty),
        };
        let (op, test) = match op {
            _ if !ty.is_integer() => return (inferred, false),
            Op::Binary(op @ Binary::Add) => (op, Binary::AddOverflows),
            Op::Binary(op @ Binary::Subtract) => (op, Binary::SubtractOverflows),
            Op::Binary(op @ Binary::Multiply) => (op, Binary::MultiplyOverflows),
            _ => return (inferred, false),
        };
        let tested = self.numbers.get(&key(Op::Binary(test), args)).map(|&test| self.fact(test));
        if tested.unwrap_or_else(|| Fact::of_binary(test, ty, fact(0), fact(1))).only() != Some(0) {
            return (inferred, false);
        }
        (inferred.and(self.unwrapped(op, args[0], args[1]), ty), true)
    }

    /// What holds of a sum, difference or product that did not wrap.
    fn unwrapped(&self, op: Binary, a: Id, b: Id) -> Fact {
        let (low, high) = Fact::exact(op, self.fact(a), self.fact(b));
        Fact::clamped(
            self.graph[a].ty,
            if op == Binary::Multiply && a == b { low.max(0) } else { low },
            high,
        )
    }
}
