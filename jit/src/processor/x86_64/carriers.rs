//! The x86 instructions that Cranelift cannot be asked for.
//!
//! It is asked for a *carrier* instead, which takes the same operands. A source location marks that,
//! and it is replaced when the code is finished.

use cranelift_codegen::ir::{self, InstBuilder, types};
use cranelift_frontend::FunctionBuilder;
use iced_x86::{Code, Instruction, OpKind, Register};
use perigord_ast::{Binary, Lane, Vector};

use crate::graph::Halves;
use crate::processor::ORIGIN_BITS;

/// Each primitive's instruction with AVX, and without it if there is one.
#[rustfmt::skip]
const CARRIED: [(Vector, Code, Option<Code>); 11] = {
    use {Binary::*, Code::*, Lane::*};
    [
        (Vector::Binary(MultiplyHighUnsigned, I16), VEX_Vpmulhuw_xmm_xmm_xmmm128, Some(Pmulhuw_xmm_xmmm128)),
        (Vector::Binary(MultiplyHigh, I16), VEX_Vpmulhw_xmm_xmm_xmmm128, Some(Pmulhw_xmm_xmmm128)),
        (Vector::MultiplyHalves(false), VEX_Vpmuludq_xmm_xmm_xmmm128, Some(Pmuludq_xmm_xmmm128)),
        (Vector::MultiplyHalves(true), VEX_Vpmuldq_xmm_xmm_xmmm128, Some(Pmuldq_xmm_xmmm128)),
        (Vector::DotProduct(I16), VEX_Vpmaddwd_xmm_xmm_xmmm128, Some(Pmaddwd_xmm_xmmm128)),
        (Vector::SumOfDistances, VEX_Vpsadbw_xmm_xmm_xmmm128, Some(Psadbw_xmm_xmmm128)),
        (Vector::ShiftEach(ShiftLeft, I32), VEX_Vpsllvd_xmm_xmm_xmmm128, None),
        (Vector::ShiftEach(ShiftLeft, I64), VEX_Vpsllvq_xmm_xmm_xmmm128, None),
        (Vector::ShiftEach(ShiftRightUnsigned, I32), VEX_Vpsrlvd_xmm_xmm_xmmm128, None),
        (Vector::ShiftEach(ShiftRightUnsigned, I64), VEX_Vpsrlvq_xmm_xmm_xmmm128, None),
        (Vector::ShiftEach(ShiftRight, I32), VEX_Vpsravd_xmm_xmm_xmmm128, None),
    ]
};

#[rustfmt::skip]
const ON_HALVES: [(Halves, Code); 9] = {
    use {Code::*, Halves::*, Lane::*};
    [
        (Join, VEX_Vinserti128_ymm_ymm_xmmm128_imm8),
        (High, VEX_Vextracti128_xmmm128_ymm_imm8),
        (Permute, VEX_Vpermd_ymm_ymm_ymmm256),
        (Extend(I8, false), VEX_Vpmovzxbw_ymm_xmmm128),
        (Extend(I16, false), VEX_Vpmovzxwd_ymm_xmmm128),
        (Extend(I32, false), VEX_Vpmovzxdq_ymm_xmmm128),
        (Extend(I8, true), VEX_Vpmovsxbw_ymm_xmmm128),
        (Extend(I16, true), VEX_Vpmovsxwd_ymm_xmmm128),
        (Extend(I32, true), VEX_Vpmovsxdq_ymm_xmmm128),
    ]
};

/// The marks. That of a move between general registers has a carrier that adds zero.
const MOVE: usize = 1;
const ROUND: usize = 2;
const FIRST_CARRIED: usize = 3;
const FIRST_ON_HALVES: usize = FIRST_CARRIED + CARRIED.len();

pub(crate) fn has_wide_vectors() -> bool {
    is_x86_feature_detected!("avx2")
}

pub(super) fn carries(op: Vector) -> bool {
    CARRIED.iter().any(|it| it.0 == op)
}

fn marked(
    b: &mut FunctionBuilder,
    mark: usize,
    emit: impl FnOnce(&mut FunctionBuilder) -> ir::Value,
) -> ir::Value {
    let place = b.srcloc();
    b.set_srcloc(ir::SourceLoc::new((mark as u32) << ORIGIN_BITS | place.bits()));
    let result = emit(b);
    b.set_srcloc(place);
    result
}

/// The operands and the result are vectors of bytes. `None` if the primitive needs no carrier.
pub(super) fn carrier(b: &mut FunctionBuilder, op: Vector, v: &[ir::Value]) -> Option<ir::Value> {
    let index = CARRIED.iter().position(|it| it.0 == op)?;
    Some(marked(b, FIRST_CARRIED + index, |b| b.ins().usub_sat(v[0], v[1])))
}

/// Cranelift takes a wide vector for one of bytes. An operation with one operand is given it twice.
pub(crate) fn halves(b: &mut FunctionBuilder, op: Halves, v: [ir::Value; 2]) -> ir::Value {
    match ON_HALVES.iter().position(|it| it.0 == op) {
        Some(index) => marked(b, FIRST_ON_HALVES + index, |b| b.ins().usub_sat(v[0], v[1])),
        None => v[0],
    }
}

pub(super) fn round(b: &mut FunctionBuilder, floats: ir::Value) -> ir::Value {
    marked(b, ROUND, |b| b.ins().x86_cvtt2dq(types::I32X4, floats))
}

/// A copy of an `I64` that the allocator does not take for one.
pub(crate) fn moved(b: &mut FunctionBuilder, word: ir::Value) -> ir::Value {
    marked(b, MOVE, |b| {
        let zero = b.ins().iconst(types::I64, 0);
        b.ins().iadd(word, zero)
    })
}

/// Keeps a block from being empty, so that the finished code's order can follow its frequency.
pub(crate) fn mark_block(b: &mut FunctionBuilder) {
    b.ins().debugtrap();
}

/// Makes an instruction with this mark what it stands for, if it is the carrier. `None` if the
/// processor lacks that.
pub(super) fn unload(it: &mut Instruction, mark: usize) -> Option<()> {
    match it.code() {
        Code::Lea_r64_m
            if mark == MOVE
                && it.memory_index() == Register::None
                && it.memory_displacement64() == 0 =>
        {
            it.set_code(Code::Mov_r64_rm64);
            it.set_op1_kind(OpKind::Register);
            it.set_op1_register(it.memory_base());
        }
        Code::Add_rm64_imm8 | Code::Add_rm64_imm32 | Code::Add_RAX_imm32
            if mark == MOVE && it.op0_kind() == OpKind::Register && it.immediate(1) == 0 =>
        {
            it.set_code(Code::Nopd);
        }
        Code::VEX_Vcvttps2dq_xmm_xmmm128 if mark == ROUND => {
            it.set_code(Code::VEX_Vcvtps2dq_xmm_xmmm128)
        }
        Code::Cvttps2dq_xmm_xmmm128 if mark == ROUND => it.set_code(Code::Cvtps2dq_xmm_xmmm128),
        Code::VEX_Vpsubusb_xmm_xmm_xmmm128 if mark >= FIRST_ON_HALVES => {
            let (op, code) = ON_HALVES[mark - FIRST_ON_HALVES];
            let (result, first) = (it.op0_register(), it.op1_register());
            let wide = |it: Register| Register::YMM0 + it.number() as u32;
            match op {
                Halves::High => *it = Instruction::with3(code, result, wide(first), 1).ok()?,
                Halves::Extend(..) => *it = Instruction::with2(code, wide(result), first).ok()?,
                _ => {
                    it.set_code(code);
                    it.set_op0_register(wide(result));
                    it.set_op1_register(wide(first));
                    if op == Halves::Join {
                        it.set_op3_kind(OpKind::Immediate8);
                        it.set_immediate8(1);
                    } else if it.op2_kind() == OpKind::Register {
                        it.set_op2_register(wide(it.op2_register()));
                    }
                }
            }
        }
        Code::VEX_Vpsubusb_xmm_xmm_xmmm128 => {
            let (_, code, older) = CARRIED[mark - FIRST_CARRIED];
            (older.is_some() || is_x86_feature_detected!("avx2")).then(|| it.set_code(code))?;
        }
        Code::Psubusb_xmm_xmmm128 => {
            let code = CARRIED[mark - FIRST_CARRIED].2?;
            (code != Code::Pmuldq_xmm_xmmm128 || is_x86_feature_detected!("sse4.1"))
                .then(|| it.set_code(code))?;
        }
        _ => {}
    }
    Some(())
}
