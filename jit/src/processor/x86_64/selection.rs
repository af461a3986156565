//! The primitives that have an instruction of their own here, or that Cranelift would select badly.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{self, InstBuilder, types};
use cranelift_frontend::FunctionBuilder;
use perigord_ast::{Lane, Type, Unary, Vector};

use super::carriers;
use crate::processor::{cast, constant_vector, vector_type};

/// The lanes that a primitive sees in its operands.
pub(crate) fn lanes_of(op: Vector) -> Lane {
    if carriers::carries(op) { Lane::I8 } else { op.lane() }
}

/// `None` for one that is the same on every processor.
pub(crate) fn vector(b: &mut FunctionBuilder, op: Vector, v: &[ir::Value]) -> Option<ir::Value> {
    Some(match op {
        _ if let Some(result) = carriers::carrier(b, op, v) => result,
        Vector::Truncate(_) => truncate(b, v[0]),
        Vector::Round => carriers::round(b, v[0]),
        Vector::LookUp => b.ins().x86_pshufb(v[0], v[1]),
        Vector::DotProduct(_) => b.ins().x86_pmaddubsw(v[1], v[0]),
        Vector::MultiplyFractions => b.ins().x86_pmulhrsw(v[0], v[1]),
        _ => return None,
    })
}

/// A float's register as a vector, whose other lanes hold anything. Cranelift takes any cast between
/// such registers to be no instruction, though its verifier wants their sizes to agree.
pub(crate) fn in_low_lane(b: &mut FunctionBuilder, float: ir::Value) -> ir::Value {
    let is_single = b.func.dfg.value_type(float) == types::F32;
    cast(b, if is_single { types::F32X4 } else { types::F64X2 }, float)
}

/// Anywhere but in an instruction's second operand, Cranelift would make it in a general register.
pub(crate) fn float_constant(b: &mut FunctionBuilder, ty: Type, bits: u64) -> Option<ir::Value> {
    let vector = constant_vector(b, vector_type(Lane::of(ty)), bits.into());
    Some(b.ins().extractlane(vector, 0))
}

fn truncate(b: &mut FunctionBuilder, floats: ir::Value) -> ir::Value {
    if b.func.dfg.value_type(floats) == types::F32X4 {
        return b.ins().x86_cvtt2dq(types::I32X4, floats);
    }
    let wide = b.ins().x86_cvtt2dq(types::I64X2, floats);
    let zeros = constant_vector(b, types::I64X2, 0);
    b.ins().snarrow(wide, zeros)
}

/// A conversion that gives the least `I32` for a float that does not fit, if that is quicker than
/// Cranelift's own. That jumps over its slow way each time.
pub(crate) fn unchecked_to_i32(b: &mut FunctionBuilder, float: ir::Value) -> Option<ir::Value> {
    let vector = in_low_lane(b, float);
    let truncated = truncate(b, vector);
    Some(b.ins().extractlane(truncated, 0))
}

/// For a scalar, Cranelift would make the mask in a general register each time.
pub(crate) fn change_sign(b: &mut FunctionBuilder, op: Unary, float: ir::Value) -> ir::Value {
    let (sign, vector) =
        (1_u128 << (b.func.dfg.value_type(float).bits() - 1), in_low_lane(b, float));
    let ty = b.func.dfg.value_type(vector);
    let mask = constant_vector(b, ty, if op == Unary::Abs { !sign } else { sign });
    let changed =
        if op == Unary::Abs { b.ins().band(vector, mask) } else { b.ins().bxor(vector, mask) };
    b.ins().extractlane(changed, 0)
}

/// Compares two floats to choose between two more, with a mask where Cranelift would branch.
pub(crate) fn select_float(
    b: &mut FunctionBuilder,
    test: FloatCC,
    floats: [ir::Value; 4],
) -> ir::Value {
    let [left, right, yes, no] = floats.map(|it| in_low_lane(b, it));
    let (mask, ty) = (b.ins().fcmp(test, left, right), b.func.dfg.value_type(yes));
    let mask = cast(b, ty, mask);
    let chosen = b.ins().bitselect(mask, yes, no);
    b.ins().extractlane(chosen, 0)
}
