//! Questions about the operands of a function's instructions.

use std::collections::HashMap;

use perigord_bitcode::{
    Body, CastOp, Constant, ConstantKind, GlobalId, Op, Type, TypeId, Value, ValueId,
};

use super::constants::Walk;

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

/// The `alloca`s that are only ever loaded and stored as one pointer, with what is stored in each.
pub(crate) fn pointer_variables(body: &Body) -> HashMap<ValueId, Vec<ValueId>> {
    let is_variable =
        |op: &Op| matches!(*op, Op::Alloca { allocated, .. } if is_pointer(body, allocated));
    let allocas = body.instructions().iter().filter(|it| is_variable(&it.op));
    let mut variables: HashMap<_, _> =
        allocas.filter_map(|it| Some((it.result?, vec![]))).collect();
    for instruction in body.instructions() {
        match instruction.op {
            Op::Load { .. } if is_pointer(body, instruction.ty) => {}
            Op::Store { address, value, .. } if is_pointer(body, body.type_of(value)) => {
                variables.entry(address).and_modify(|stored| stored.push(value));
                variables.remove(&value);
            }
            Op::Call(ref call)
                if intrinsic_name(body, call.callee)
                    .is_some_and(|it| it.starts_with("lifetime")) => {}
            ref op => op.for_each_operand(|operand| _ = variables.remove(&operand)),
        }
    }
    variables
}

/// The name of a callee, or nothing for an indirect one.
pub(crate) fn callee_name<'m>(body: &Body<'m>, callee: ValueId) -> &'m str {
    callee_global(body, callee).map_or("", |id| &body.module().global(id).name)
}

/// The operands that are arguments or results, in order.
pub(crate) fn local_operands(body: &Body, op: &Op) -> Vec<ValueId> {
    let mut operands = Vec::new();
    op.for_each_operand(|operand| operands.push(operand));
    operands.retain(|&it| matches!(body.value(it), Value::Argument(_) | Value::Instruction(_)));
    operands
}

/// How far a `getelementptr` goes, if its indices are constants and not negative.
pub(crate) fn constant_offset(body: &Body, source: TypeId, indices: &[ValueId]) -> Option<u64> {
    let mut walk = Walk::new(source);
    indices.iter().try_fold(0_u64, |offset, &index| {
        let bits = body.module().types().scalar_bits(body.type_of(index))?.min(64);
        let index = constant_integer(body, index).filter(|index| index >> (bits - 1) == 0)?;
        let (field, stride) = walk.step(body.module(), Some(index)).ok()?;
        offset.checked_add(field)?.checked_add(index.checked_mul(stride)?)
    })
}

/// What a pointer is an offset from, and the offset if that is constant.
pub(crate) fn offset_of(body: &Body, mut pointer: ValueId) -> (ValueId, Option<u64>) {
    let (base, mut offset) = (base_of(body, pointer), Some(0_u64));
    while let Some(op) = op_of(body, pointer).filter(|_| pointer != base) {
        pointer = match *op {
            Op::GetElementPtr { source, base, ref indices, .. } => {
                offset =
                    offset.and_then(|it| it.checked_add(constant_offset(body, source, indices)?));
                base
            }
            Op::Cast { value, .. } => value,
            _ => break,
        };
    }
    (base, offset)
}
