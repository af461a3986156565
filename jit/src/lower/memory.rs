//! Loads and stores. Without its optimiser Cranelift neither merges nor drops any, so a volatile
//! one needs nothing more.

use cranelift_codegen::ir::{self, AtomicRmwOp, InstBuilder, MemFlagsData, types};
use perigord_ast::{Access, Atomic, Unary, Width};
use rustc_hash::FxHashMap;

use super::{Lowering, TRUSTED};
use crate::graph::{Graph, Id, Op};

/// An access that may trap is kept even if nothing reads its result.
fn flags(access: Access) -> MemFlagsData {
    if access.volatile { MemFlagsData::new() } else { MemFlagsData::new().with_notrap() }
}

pub(super) fn extended_loads(graph: &Graph) -> FxHashMap<Id, bool> {
    let extension = |&id: &Id| match graph[id].op {
        Op::Unary(op @ (Unary::Extend | Unary::ExtendUnsigned)) => {
            Some((graph[id].args[0], op == Unary::Extend))
        }
        _ => None,
    };
    let extensions = graph.blocks.iter().flat_map(|block| &block.body).filter_map(extension);
    extensions.filter(|it| matches!(graph[it.0].op, Op::Load(_))).collect()
}

impl Lowering<'_> {
    /// The address of an access, without its offset.
    fn address(&mut self, parts: &[Id], scale: u8) -> ir::Value {
        let &[base, index] = parts else { return self.value(parts[0]) };
        if let Some((_, known)) = self.last_address.filter(|it| it.0 == (base, index, scale)) {
            return known;
        }
        let (start, mut distance) = (self.value(base), self.value(index));
        if scale > 0 {
            let scale = self.word(scale.into());
            distance = self.b.ins().ishl(distance, scale);
        }
        let address = self.b.ins().iadd(start, distance);
        self.last_address.insert(((base, index, scale), address)).1
    }

    pub(super) fn load(&mut self, id: Id, access: Access) -> ir::Value {
        let (address, ty) =
            (self.address(&self.graph[id].args, self.graph[id].scale), self.type_of(id));
        let (ins, flags, is_signed) = (self.b.ins(), flags(access), self.extended_loads.get(&id));
        let wide = match access.width {
            Width::I8 => ins.sload8(types::I64, flags, address, access.offset),
            Width::U8 => ins.uload8(types::I64, flags, address, access.offset),
            Width::I16 => ins.sload16(types::I64, flags, address, access.offset),
            Width::U16 => ins.uload16(types::I64, flags, address, access.offset),
            Width::I32 if is_signed == Some(&true) => ins.sload32(flags, address, access.offset),
            Width::I32 if is_signed.is_some() => ins.uload32(flags, address, access.offset),
            _ => return ins.load(ty, flags, address, access.offset),
        };
        self.b.ins().ireduce(ty, wide)
    }

    pub(super) fn store(&mut self, id: Id, access: Access) {
        let node = &self.graph[id];
        let (&value, parts) = node.args.split_last().expect("a store has a value");
        let address = self.address(parts, node.scale);
        let value = match (access.width.bytes(), self.graph.constant_of(value)) {
            (1, Some(bits)) => self.b.ins().iconst(types::I8, bits as i64 & 0xff),
            (2, Some(bits)) => self.b.ins().iconst(types::I16, bits as i64 & 0xffff),
            (1, _) => self.value_as(types::I8, value),
            (2, _) => self.value_as(types::I16, value),
            _ => self.value(value),
        };
        self.b.ins().store(flags(access), value, address, access.offset);
        self.write_barrier(id, access, address);
    }

    pub(super) fn atomic(&mut self, op: Atomic, width: Width, args: &[Id]) -> ir::Value {
        let ty = ir::Type::int(8 * width.bytes() as u16).expect("a width is a type");
        let (address, operand, flags) =
            (self.value(args[0]), self.value_as(ty, args[1]), MemFlagsData::new());
        let old = match op {
            Atomic::CompareExchange => {
                let new = self.value_as(ty, args[2]);
                self.b.ins().atomic_cas(flags, address, operand, new)
            }
            Atomic::Add => self.b.ins().atomic_rmw(ty, flags, AtomicRmwOp::Add, address, operand),
            _ => self.b.ins().atomic_rmw(ty, flags, AtomicRmwOp::Xchg, address, operand),
        };
        if ty.bits() < 32 { self.b.ins().uextend(types::I32, old) } else { old }
    }

    pub(super) fn spill_area(&mut self) -> ir::Value {
        self.b.ins().stack_addr(types::I64, self.spill_slot, 0)
    }

    pub(super) fn spill(&mut self, offset: u32, id: Id) {
        let (area, value) = (self.spill_area(), self.value(id));
        self.b.ins().store(TRUSTED, value, area, offset as i32);
    }

    pub(super) fn reload(&mut self, offset: u32, id: Id) -> ir::Value {
        let (area, ty) = (self.spill_area(), self.type_of(id));
        let value = self.b.ins().load(ty, TRUSTED, area, offset as i32);
        // As another instruction's operand, it would have its address computed first.
        if ty.is_int() { self.opaque(value) } else { value }
    }
}
