//! The nodes that `passes::vectors` makes. A node's lanes fill 128 bits, except that two loaded
//! 32-bit lanes which are about to be widened fill only the low half.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self, Endianness, InstBuilder, MemFlagsData, types};
use perigord_ast::{Access, Binary, Unary, Width};

use super::Lowering;
use crate::graph::{Id, Node, Op};

pub(super) fn vector_type(node: &Node) -> ir::Type {
    match (node.lanes, node.ty.is_float()) {
        (2, true) => types::F64X2,
        (2, false) => types::I64X2,
        (4, true) => types::F32X4,
        (4, false) => types::I32X4,
        (8, _) => types::I16X8,
        _ => types::I8X16,
    }
}

impl Lowering<'_> {
    fn reinterpret(&mut self, ty: ir::Type, vector: ir::Value) -> ir::Value {
        self.b.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), vector)
    }

    fn pack(&mut self, ty: ir::Type, lanes: &[Id]) -> ir::Value {
        if let Some(cells) =
            lanes.iter().map(|&lane| self.graph.constant_of(lane)).collect::<Option<Vec<_>>>()
        {
            let bytes =
                cells.iter().flat_map(|cell| cell.to_le_bytes().into_iter().take(16 / lanes.len()));
            let constant = self.b.func.dfg.constants.insert(bytes.collect());
            return self.b.ins().vconst(ty, constant);
        }
        let scalar = |this: &mut Self, lane: Id| {
            let value = this.value(lane);
            if ty.lane_bits() < 32 { this.b.ins().ireduce(ty.lane_type(), value) } else { value }
        };
        let first = scalar(self, lanes[0]);
        let others = (0_u8..).zip(lanes).filter(|&(_, &lane)| lane != lanes[0]);
        others.fold(self.b.ins().splat(ty, first), |vector, (index, &lane)| {
            let value = scalar(self, lane);
            self.b.ins().insertlane(vector, value, index)
        })
    }

    fn load_lanes(&mut self, node: &Node, access: Access) -> ir::Value {
        let (address, flags) =
            (self.address(access, &node.args), MemFlagsData::new().with_notrap());
        let bits = 8 * access.width.bytes() as u16;
        let Some(whole) = ir::Type::int(bits * u16::from(node.lanes)).filter(|it| it.bits() < 128)
        else {
            return self.b.ins().load(vector_type(node), flags, address, access.offset);
        };
        let loaded = self.b.ins().load(whole, flags, address, access.offset);
        let vector = self
            .b
            .ins()
            .scalar_to_vector(whole.by(128 / whole.bits()).expect("it divides a vector"), loaded);
        let lane = if node.ty.is_float() {
            types::F32
        } else {
            ir::Type::int(bits).expect("a width is a type")
        };
        let mut vector =
            self.reinterpret(lane.by(128 / lane.bits()).expect("it divides a vector"), vector);
        while self.b.func.dfg.value_type(vector).lane_bits() < vector_type(node).lane_bits().min(32)
        {
            let is_signed = matches!(access.width, Width::I8 | Width::I16);
            vector = if is_signed {
                self.b.ins().swiden_low(vector)
            } else {
                self.b.ins().uwiden_low(vector)
            };
        }
        vector
    }

    pub(super) fn vector(&mut self, node: &Node) -> Option<ir::Value> {
        let (args, ty) = (&node.args[..], vector_type(node));
        let mut values = [0, 1, 2].map(|index| {
            args.get(index).filter(|_| node.op != Op::Pack).map(|&arg| self.value(arg))
        });
        let mut next =
            || values.iter_mut().find_map(Option::take).expect("the node has its arguments");
        Some(match node.op {
            Op::Pack => self.pack(ty, args),
            Op::Load(access) => self.load_lanes(node, access),
            Op::Store(access) => {
                let (address, vector) = (
                    self.address(access, &args[..args.len() - 1]),
                    self.value(args[args.len() - 1]),
                );
                self.b.ins().store(
                    MemFlagsData::new().with_notrap(),
                    vector,
                    address,
                    access.offset,
                );
                return None;
            }
            Op::Select => {
                let mask = self.reinterpret(ty, next());
                self.b.ins().bitselect(mask, next(), next())
            }
            Op::Unary(Unary::Extend) => self.b.ins().swiden_low(next()),
            Op::Unary(Unary::ExtendUnsigned) => self.b.ins().uwiden_low(next()),
            Op::Unary(Unary::ToF64) if self.graph[args[0]].ty.is_float() => {
                self.b.ins().fvpromote_low(next())
            }
            Op::Unary(Unary::ToF64) => {
                let wide = self.b.ins().swiden_low(next());
                self.b.ins().fcvt_from_sint(ty, wide)
            }
            Op::Unary(Unary::ToF32) => self.b.ins().fcvt_from_sint(ty, next()),
            Op::Binary(op) if op.is_test() && self.graph[args[0]].ty.is_float() => {
                let tests = [(Binary::Equal, FloatCC::Equal), (Binary::Less, FloatCC::LessThan)];
                let test = tests
                    .into_iter()
                    .find(|it| it.0 == op)
                    .map_or(FloatCC::LessThanOrEqual, |it| it.1);
                self.b.ins().fcmp(test, next(), next())
            }
            Op::Binary(Binary::LessEqual) => {
                self.b.ins().icmp(IntCC::SignedLessThanOrEqual, next(), next())
            }
            // Cranelift has one instruction for a scalar and a vector.
            Op::Unary(op) => self.unary(op, args[0]),
            Op::Binary(op) => self.binary(op, args[0], args[1]),
            other => unreachable!("{other:?} has no lanes"),
        })
    }
}
