//! Questions about the operands of a function's instructions.

use perigord_bitcode::{
    Body, CastOp, Constant, ConstantKind, GlobalId, Op, Type, TypeId, Value, ValueId,
};

pub(crate) fn constant_integer(body: &Body, id: ValueId) -> Option<u64> {
    let is_integer = matches!(body.module().types()[body.type_of(id)], Type::Integer(_));
    match body.value(id) {
        Value::Constant(constant) if is_integer => constant.integer(),
        _ => None,
    }
}

/// The global that a callee is, looking through the casts of typed pointers.
pub(crate) fn callee_global(body: &Body, callee: ValueId) -> Option<GlobalId> {
    match body.value(callee) {
        Value::Global(id) => Some(id),
        Value::Constant(Constant { kind: ConstantKind::Expression(op), .. }) => match **op {
            Op::Cast { op: CastOp::Bitcast, value } => callee_global(body, value),
            _ => None,
        },
        _ => None,
    }
}

/// What follows `llvm.` in a callee's name.
pub(crate) fn intrinsic_name<'m>(body: &Body<'m>, callee: ValueId) -> Option<&'m str> {
    body.module().global(callee_global(body, callee)?).name.strip_prefix("llvm.")
}

pub(crate) fn is_pointer(body: &Body, ty: TypeId) -> bool {
    matches!(body.module().types()[ty], Type::Pointer { .. })
}

pub(crate) fn op_of<'a>(body: &'a Body, value: ValueId) -> Option<&'a Op> {
    let Value::Instruction(index) = body.value(value) else { return None };
    Some(&body.instructions()[index].op)
}

/// What a pointer is an offset from.
pub(crate) fn base_of(body: &Body, mut pointer: ValueId) -> ValueId {
    // Only code that cannot be reached has a longer chain, or a cycle.
    for _ in 0..64 {
        pointer = match op_of(body, pointer) {
            Some(&Op::GetElementPtr { base, .. }) => base,
            Some(&Op::Cast { op: CastOp::Bitcast, value }) => value,
            _ => break,
        };
    }
    pointer
}
