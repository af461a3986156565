//! Loads and stores.
//!
//! Cranelift has no volatile access, and its alias analysis cannot be turned off: it merges loads
//! and drops stores that are overwritten or change nothing. It forgets all that it knows of memory
//! at a sequence point, which takes no code. So a volatile access stands between two of those.

use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, types};
use perigord_ast::{Access, Width};

use super::{Lowering, machine_type};
use crate::graph::Id;

impl Lowering<'_> {
    /// The address of an access, without its offset.
    pub(super) fn address(&mut self, access: Access, parts: &[Id]) -> ir::Value {
        let base = self.value(parts[0]);
        let Some(&index) = parts.get(1) else { return base };
        let (index, shift) = (self.cell(index), self.word(access.width.bytes().ilog2().into()));
        let scaled = self.b.ins().ishl(index, shift);
        self.b.ins().iadd(base, scaled)
    }

    fn in_order<R>(
        &mut self,
        access: Access,
        emit: impl FnOnce(&mut Self, MemFlagsData) -> R,
    ) -> R {
        if !access.volatile {
            return emit(self, MemFlagsData::new().with_notrap());
        }
        self.b.ins().sequence_point();
        // A load that may trap is kept even if nothing reads it.
        let result = emit(self, MemFlagsData::new());
        self.b.ins().sequence_point();
        result
    }

    pub(super) fn load(&mut self, access: Access, parts: &[Id]) -> ir::Value {
        let address = self.address(access, parts);
        self.in_order(access, |this, flags| {
            let ins = this.b.ins();
            match access.width {
                Width::I8 => ins.sload8(types::I32, flags, address, access.offset),
                Width::U8 => ins.uload8(types::I32, flags, address, access.offset),
                Width::I16 => ins.sload16(types::I32, flags, address, access.offset),
                Width::U16 => ins.uload16(types::I32, flags, address, access.offset),
                width => ins.load(machine_type(width.ty()), flags, address, access.offset),
            }
        })
    }

    pub(super) fn store(&mut self, access: Access, args: &[Id]) {
        let (parts, value) = args.split_at(args.len() - 1);
        let (address, value) = (self.address(access, parts), self.value(value[0]));
        self.in_order(access, |this, flags| match access.width.bytes() {
            1 => this.b.ins().istore8(flags, value, address, access.offset),
            2 => this.b.ins().istore16(flags, value, address, access.offset),
            _ => this.b.ins().store(flags, value, address, access.offset),
        });
    }
}
