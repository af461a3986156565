//! Gives each use of an integer constant a copy of its own, after Cranelift's optimiser has run.
//!
//! That shares constants and lifts them out of loops, even those that only cold code needs, and
//! then they take registers from real values or are loaded from the stack.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{Function, InstBuilder, InstructionData, Value};
use smallvec::SmallVec;

pub(super) fn copy_to_uses(function: &mut Function) {
    let mut cursor = FuncCursor::new(function);
    while cursor.next_block().is_some() {
        while let Some(user) = cursor.next_inst() {
            let mut values: SmallVec<[Value; 8]> = cursor.func.dfg.inst_values(user).collect();
            cursor.set_srcloc(cursor.func.srcloc(user));
            for value in &mut values {
                let dfg = &cursor.func.dfg;
                let source = dfg.value_def(*value).inst().map(|source| dfg.insts[source]);
                if let Some(InstructionData::UnaryImm { imm, .. }) = source {
                    let ty = dfg.value_type(*value);
                    *value = cursor.ins().iconst(ty, imm);
                }
            }
            cursor.func.dfg.overwrite_inst_values(user, values.into_iter());
        }
    }
}
