//! Vectors, which are pairs of cells in a tree and single nodes here.

use perigord_ast::{Binary, Lane, Type, Vector};

use super::Editor;
use crate::graph::{Id, Ids, Op};

/// A bit for each byte of those of `I64` lanes.
const HIGH_HALVES: u16 = 0xf0f0;

impl Editor {
    pub fn vector(&mut self, op: Vector, args: &[Id]) -> Id {
        self.pure(Op::Vector(op), op.scalar_result().unwrap_or(Type::I64), args, None)
    }

    /// A node's result as a tree holds it.
    pub fn cells(&mut self, id: Id) -> Ids {
        match self.graph[id].is_vector {
            true => {
                (0..2).map(|half| self.vector(Vector::Extract(Lane::I64, half), &[id])).collect()
            }
            false => [id][..].into(),
        }
    }

    /// Applies a primitive to the cells of a tree, and gives cells.
    pub fn vector_on_cells(&mut self, op: Vector, cells: &[Id]) -> Ids {
        let (halves, scalars) = cells.split_at(2 * op.vectors());
        let mut args: Ids = halves.chunks(2).map(|pair| self.vector(Vector::JOIN, pair)).collect();
        args.extend_from_slice(scalars);
        let result = self.vector(op, &args);
        self.cells(result)
    }

    /// The scalar that a lane was made of. A narrow lane may have dropped some of its bits.
    fn scalar_in(&self, vector: Id, lane: Lane, at: u8) -> Option<Id> {
        let index = match self.graph[vector].op {
            _ if lane.bits() < 32 => return None,
            Op::Vector(Vector::Build(of, count)) if of == lane && at < count => at.into(),
            Op::Vector(Vector::Splat(of)) if of == lane => 0,
            Op::Vector(made) if made == Vector::Insert(lane, at) => 1,
            _ => return None,
        };
        Some(self.graph.resolve(self.graph[vector].args[index]))
    }

    fn constant_bytes(&self, vector: Id) -> Option<[u8; 16]> {
        let half =
            |at| self.graph.constant_of(self.scalar_in(vector, Lane::I64, at)?).map(u128::from);
        Some((half(1)? << 64 | half(0)?).to_le_bytes())
    }

    /// A bit for each byte that is known to be zero.
    fn zero_bytes(&self, vector: Id, depth: u32) -> u16 {
        let arg = |index: usize| self.graph.resolve(self.graph[vector].args[index]);
        let of = |index: usize| self.zero_bytes(arg(index), depth - 1);
        let mask = |is_zero: &dyn Fn(usize) -> bool| {
            (0..16).fold(0, |mask, at| mask | u16::from(is_zero(at)) << at)
        };
        match self.graph[vector].op {
            _ if let Some(bytes) = self.constant_bytes(vector) => mask(&|at| bytes[at] == 0),
            _ if depth == 0 => 0,
            Op::Vector(Vector::Binary(Binary::And, _)) => of(0) | of(1),
            Op::Vector(Vector::Shuffle(bytes)) => {
                let both = u32::from(of(1)) << 16 | u32::from(of(0));
                mask(&|at| both >> bytes[at] & 1 != 0)
            }
            Op::Vector(Vector::Widen { lane: Lane::I32, signed: false, .. }) => HIGH_HALVES,
            Op::Vector(Vector::Shift(Binary::ShiftRightUnsigned, Lane::I64))
                if self.fact(arg(1)).within(32, 63) =>
            {
                HIGH_HALVES
            }
            Op::Vector(Vector::Splat(Lane::I64))
                if self.fact(arg(0)).within(0, u32::MAX.into()) =>
            {
                HIGH_HALVES
            }
            _ => 0,
        }
    }

    /// A vector whose `I64` lanes have the same low halves.
    fn low_halves(&self, vector: Id) -> Id {
        let keeps_them = |mask: Id| {
            self.constant_bytes(self.graph.resolve(mask))
                .is_some_and(|it| it.chunks(8).all(|it| it[..4] == [0xff; 4]))
        };
        match (self.graph[vector].op, &self.graph[vector].args[..]) {
            (Op::Vector(Vector::Binary(Binary::And, _)), &[whole, mask]) if keeps_them(mask) => {
                whole
            }
            _ => vector,
        }
    }

    pub(super) fn fold_vector(&mut self, op: Vector, args: &[Id]) -> Option<Id> {
        let graph = &self.graph;
        let source = |id: Id, index: usize| graph.resolve(graph[id].args[index]);
        let cells = args.iter().flat_map(|&arg| match graph[arg].op {
            Op::Vector(Vector::JOIN) => Ids::from(&[source(arg, 0), source(arg, 1)][..]),
            _ => [arg][..].into(),
        });
        let constants = cells.map(|cell| graph.constant_of(cell)).collect::<Option<Vec<_>>>();
        if let Some(constants) = constants.filter(|_| op != Vector::JOIN) {
            let result = op.evaluate(&constants);
            return Some(match op.scalar_result() {
                Some(ty) => self.graph.constant(ty, result[0]),
                None => {
                    let halves = result.map(|half| self.graph.constant(Type::I64, half));
                    self.vector(Vector::JOIN, &halves)
                }
            });
        }
        let found = match op {
            Vector::Build(lane, count) => {
                let is_lane =
                    |&&arg: &&Id| matches!(graph[arg].op, Op::Vector(Vector::Extract(..)));
                let is_whole = |&whole: &Id| {
                    (0..).zip(args).all(|(at, &arg)| {
                        (graph[arg].op == Op::Vector(Vector::Extract(lane, at))
                            && source(arg, 0) == whole)
                            || self.scalar_in(whole, lane, at) == Some(arg)
                    })
                };
                match args.iter().filter(is_lane).map(|&arg| source(arg, 0)).take(2).find(is_whole)
                {
                    None if count > 1
                        && args
                            .iter()
                            .all(|&arg| arg == args[0] && graph.constant_of(arg).is_none()) =>
                    {
                        self.vector(Vector::Splat(lane), &args[..1])
                    }
                    found => found?,
                }
            }
            Vector::Binary(Binary::Multiply, Lane::I64)
                if args.iter().all(|&it| self.zero_bytes(it, 4) & HIGH_HALVES == HIGH_HALVES) =>
            {
                self.vector(
                    Vector::MultiplyHalves(false),
                    &[self.low_halves(args[0]), self.low_halves(args[1])],
                )
            }
            Vector::Extract(lane, at) => self.scalar_in(args[0], lane, at)?,
            Vector::Select => args[usize::from(!self.fact(args[2]).truthiness()?)],
            _ => return None,
        };
        Some(self.current(found))
    }
}
