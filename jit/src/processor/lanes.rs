//! Cranelift's vectors, whose types have their lanes in them.

use cranelift_codegen::ir::{self, Endianness, InstBuilder, MemFlagsData, types};
use cranelift_frontend::FunctionBuilder;
use perigord_ast::Lane;

pub(crate) fn vector_type(lane: Lane) -> ir::Type {
    [types::I8X16, types::I16X8, types::I32X4, types::I64X2, types::F32X4, types::F64X2]
        [lane as usize]
}

/// A vector with other lanes, which takes no code; or an integer cut to a narrow type.
pub(crate) fn cast(b: &mut FunctionBuilder, ty: ir::Type, value: ir::Value) -> ir::Value {
    let flags = MemFlagsData::new().with_endianness(Endianness::Little);
    match b.func.dfg.value_type(value) {
        own if own == ty => value,
        _ if ty.is_vector() => b.ins().bitcast(ty, flags, value),
        _ => b.ins().ireduce(ty, value),
    }
}

pub(crate) fn constant_vector(b: &mut FunctionBuilder, ty: ir::Type, bits: u128) -> ir::Value {
    let constant = b.func.dfg.constants.insert(bits.to_le_bytes()[..].into());
    b.ins().vconst(ty, constant)
}
