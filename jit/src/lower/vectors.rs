//! The primitives on vectors, in Cranelift's terms. A test holds these equal to `Vector::evaluate`.
//!
//! Cranelift's vectors have lanes in their types, so a vector is cast for each reader that sees
//! other lanes in it than it was made with. A cast takes no code.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, types};
use perigord_ast::{Binary, Lane, Type, Unary, Vector};
use rustc_hash::FxHashMap;

use super::Lowering;
use super::primitives::float_test;
use crate::graph::{Graph, Id, Op};
use crate::processor::{self, cast, constant_vector, lanes_of, vector_type};

/// A load becomes its reader's operand only if no cast stands between them.
pub(super) fn wanted_lanes(graph: &Graph) -> FxHashMap<Id, Lane> {
    let mut wanted = FxHashMap::default();
    for &id in graph.blocks.iter().flat_map(|block| &block.body).rev() {
        if let Op::Vector(op) = graph[id].op {
            wanted.extend(graph[id].args[..op.vectors()].iter().map(|&arg| (arg, lanes_of(op))));
        }
    }
    wanted
}

impl Lowering<'_> {
    /// A vector with other lanes, or an integer cut to a narrow type.
    pub(super) fn value_as(&mut self, ty: ir::Type, id: Id) -> ir::Value {
        let value = self.value(id);
        cast(&mut self.b, ty, value)
    }

    /// A constant that an instruction can read from memory, as its second operand.
    pub(super) fn float_operand(&mut self, ty: Type, bits: u64) -> ir::Value {
        match ty {
            Type::F32 => self.b.ins().f32const(f32::from_bits(bits as u32)),
            _ => self.b.ins().f64const(f64::from_bits(bits)),
        }
    }

    pub(super) fn float_to_i32(&mut self, float: ir::Value) -> ir::Value {
        let saturated = |this: &mut Self| this.b.ins().fcvt_to_sint_sat(types::I32, float);
        let Some(whole) = processor::unchecked_to_i32(&mut self.b, float) else {
            return saturated(self);
        };
        let fits = self.compare_with(IntCC::NotEqual, whole, i32::MIN as u64);
        self.either(fits, types::I32, |_| whole, saturated)
    }

    /// Chooses between floats by comparing such floats.
    pub(super) fn select_float(&mut self, id: Id) -> Option<ir::Value> {
        let (graph, ty) = (self.graph, self.graph[id].ty);
        let (&[test, yes, no], true) = (&graph[id].args[..], ty.is_float()) else { return None };
        let (Op::Binary(op), &[a, b], true) =
            (graph[test].op, &graph[test].args[..], graph[test].is_fused)
        else {
            return None;
        };
        // The least or the greatest of two is one instruction.
        if graph[a].ty != ty || (op == Binary::Less && [[a, b], [b, a]].contains(&[yes, no])) {
            return None;
        }
        let floats = [a, b, yes, no].map(|it| self.value(it));
        Some(processor::select_float(&mut self.b, float_test(op), floats))
    }

    fn splat(&mut self, lane: Lane, id: Id) -> ir::Value {
        let scalar = match self.graph[id].ty.is_float() {
            true => self.value(id),
            false => self.value_as(vector_type(lane).lane_type(), id),
        };
        let ty = self.b.func.dfg.value_type(scalar);
        self.b.ins().splat(ty.by(lane.count()).expect("it fills a vector"), scalar)
    }

    fn build(&mut self, id: Id, lane: Lane, scalars: &[Id]) -> ir::Value {
        let ty = vector_type(lane);
        if let (Lane::I64, &[low, high]) = (lane, scalars)
            && let [Some(low), Some(high)] = [low, high].map(|it| self.graph.constant_of(it))
        {
            let ty = self.type_of(id);
            return constant_vector(&mut self.b, ty, u128::from(high) << 64 | u128::from(low));
        }
        let first = self.value(scalars[0]);
        let is_float = self.b.func.dfg.value_type(first).is_float();
        let vector = match lane.bits() {
            _ if is_float => processor::in_low_lane(&mut self.b, first),
            ..32 => self.b.ins().scalar_to_vector(types::I32X4, first),
            _ => self.b.ins().scalar_to_vector(ty, first),
        };
        let mut vector = cast(&mut self.b, ty, vector);
        // That has cleared the rest of the register.
        let is_there = |scalar: Id| {
            !is_float && lane.bits() >= 32 && self.graph.constant_of(scalar) == Some(0)
        };
        for (at, &scalar) in
            Vec::from_iter((0_u8..).zip(scalars).skip(1).filter(|it| !is_there(*it.1)))
        {
            let scalar = self.value_as(ty.lane_type(), scalar);
            vector = self.b.ins().insertlane(vector, scalar, at);
        }
        vector
    }

    fn widen(&mut self, a: ir::Value, high: bool, signed: bool) -> ir::Value {
        match (high, signed) {
            (false, false) => self.b.ins().uwiden_low(a),
            (false, true) => self.b.ins().swiden_low(a),
            (true, false) => self.b.ins().uwiden_high(a),
            (true, true) => self.b.ins().swiden_high(a),
        }
    }

    fn shuffle(&mut self, a: ir::Value, b: ir::Value, bytes: [u8; 16]) -> ir::Value {
        let first = cast(&mut self.b, types::I8X16, a);
        let second = if a == b { first } else { cast(&mut self.b, types::I8X16, b) };
        let bytes = self.b.func.dfg.immediates.push(bytes[..].into());
        self.b.ins().shuffle(first, second, bytes)
    }

    pub(super) fn vector(&mut self, id: Id, op: Vector) -> ir::Value {
        let (vectors, scalars) = self.graph[id].args.split_at(op.vectors());
        let ty = vector_type(lanes_of(op));
        let mut v = Vec::new();
        for (at, &vector) in vectors.iter().enumerate() {
            v.push(if at > 0 && vector == vectors[0] { v[0] } else { self.value_as(ty, vector) });
        }
        match op {
            _ if let Some(own) = processor::vector(&mut self.b, op, &v) => own,
            Vector::Splat(lane) => self.splat(lane, scalars[0]),
            Vector::Build(lane, _) => self.build(id, lane, scalars),
            Vector::Extract(lane, at) => {
                let scalar = self.b.ins().extractlane(v[0], at);
                if lane.bits() < 32 { self.b.ins().uextend(types::I32, scalar) } else { scalar }
            }
            Vector::Insert(_, at) => {
                let scalar = self.value_as(ty.lane_type(), scalars[0]);
                self.b.ins().insertlane(v[0], scalar, at)
            }
            Vector::SignBits(_) => self.b.ins().vhigh_bits(types::I32, v[0]),
            Vector::AnySet => self.b.ins().vany_true(v[0]),
            Vector::Unary(Unary::ToF64, Lane::F32) => self.b.ins().fvpromote_low(v[0]),
            Vector::Unary(Unary::ToF32, Lane::F64) => self.b.ins().fvdemote(v[0]),
            Vector::Unary(op @ (Unary::ToF64 | Unary::UnsignedToF64), _) => {
                let wide = self.widen(v[0], false, op == Unary::ToF64);
                self.apply_unary(op, wide, types::F64X2)
            }
            Vector::Unary(op, _) => self.apply_unary(op, v[0], types::F32X4),

            Vector::Binary(op, _) => self.apply_binary(op, v[0], v[1]),
            Vector::Shift(op, _) => {
                let count = self.value(scalars[0]);
                self.apply_binary(op, v[0], count)
            }
            Vector::Saturating(Binary::Add, _, true) => self.b.ins().sadd_sat(v[0], v[1]),
            Vector::Saturating(Binary::Add, _, false) => self.b.ins().uadd_sat(v[0], v[1]),
            Vector::Saturating(_, _, true) => self.b.ins().ssub_sat(v[0], v[1]),
            Vector::Saturating(_, _, false) => self.b.ins().usub_sat(v[0], v[1]),
            Vector::Average(_) => self.b.ins().avg_round(v[0], v[1]),
            Vector::Widen { high, signed, .. } => self.widen(v[0], high, signed),
            Vector::Narrow(_, true) => self.b.ins().snarrow(v[0], v[1]),
            Vector::Narrow(_, false) => self.b.ins().unarrow(v[0], v[1]),
            Vector::Shuffle(bytes) => self.shuffle(v[0], v[1], bytes),

            Vector::SelectBits(_) => self.b.ins().bitselect(v[0], v[1], v[2]),
            Vector::Select => {
                let condition = self.condition(scalars[0]);
                self.b.ins().select(condition, v[0], v[1])
            }
            Vector::MultiplyAdd(_) => self.b.ins().fma(v[0], v[1], v[2]),

            _ => unreachable!("{op:?} has no lowering"),
        }
    }
}
