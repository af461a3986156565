//! The x86 instructions that Cranelift cannot be asked for.
//!
//! It is asked for a *carrier* instead, which takes the same operands and is encoded alike. A source
//! location marks that, and its opcode is replaced in the finished code.

use cranelift_codegen::ir::{self, InstBuilder, types};
use cranelift_codegen::{Final, MachSrcLoc};
use cranelift_frontend::FunctionBuilder;
use perigord_ast::{Binary, Lane, Vector};

// A location with the mark has an opcode in its other bits, rather than a place.
use crate::processor::MARK;

/// Set in an opcode that follows the escape bytes `0f 38` rather than `0f`.
const LONG: u32 = 1 << 8;
/// Set in one that takes 64-bit lanes.
const WIDE: u32 = 1 << 9;

/// Stands for a move between general registers, whose carrier adds zero.
const MOVE: u32 = 0x8b;

const PSUBUSB: u8 = 0xd8;
const PSHUFB: u8 = 0x00;

pub(super) fn opcode(op: Vector) -> Option<u32> {
    Some(match op {
        Vector::Binary(Binary::MultiplyHighUnsigned, _) => 0xe4,
        Vector::Binary(Binary::MultiplyHigh, _) => 0xe5,
        Vector::MultiplyHalves(false) => 0xf4,
        Vector::DotProduct(Lane::I16) => 0xf5,
        Vector::SumOfDistances => 0xf6,
        Vector::MultiplyHalves(true) => LONG | 0x28,
        Vector::ShiftEach(op, lane) => {
            let byte = match op {
                Binary::ShiftRightUnsigned => 0x45,
                Binary::ShiftRight => 0x46,
                _ => 0x47,
            };
            byte | if lane == Lane::I64 { LONG | WIDE } else { LONG }
        }
        _ => return None,
    })
}

fn is_available(opcode: u32) -> bool {
    match opcode as u8 {
        0x28 => is_x86_feature_detected!("sse4.1"),
        0x45..=0x47 => is_x86_feature_detected!("avx2"),
        _ => true,
    }
}

fn marked(
    b: &mut FunctionBuilder,
    opcode: u32,
    emit: impl FnOnce(&mut FunctionBuilder) -> ir::Value,
) -> ir::Value {
    // Neighbours with the same location would be reported as one.
    let (place, number) = (b.srcloc(), b.func.dfg.num_insts() as u32 % (1 << 20));
    b.set_srcloc(ir::SourceLoc::new(MARK | number << 10 | opcode));
    let result = emit(b);
    b.set_srcloc(place);
    result
}

/// The operands and the result are vectors of bytes.
pub(super) fn carrier(
    b: &mut FunctionBuilder,
    opcode: u32,
    left: ir::Value,
    right: ir::Value,
) -> ir::Value {
    marked(b, opcode, |b| match opcode & LONG {
        0 => b.ins().usub_sat(left, right),
        _ => b.ins().x86_pshufb(left, right),
    })
}

/// A copy of an `I64` that the allocator does not take for one.
pub(crate) fn moved(b: &mut FunctionBuilder, word: ir::Value) -> ir::Value {
    marked(b, MOVE, |b| {
        let zero = b.ins().iconst(types::I64, 0);
        b.ins().iadd(word, zero)
    })
}

/// A sum takes a cycle, and a move none. A sum that is encoded otherwise stays.
fn make_move(code: &mut [u8]) {
    match code {
        [0x48..=0x4f, opcode @ 0x8d, operands @ ..0x40, ..] if !matches!(*operands & 7, 4 | 5) => {
            (*opcode, *operands) = (MOVE as u8, *operands | 0xc0)
        }
        [0x48, 0x05, 0, 0, 0, 0, ..] => code[..6].copy_from_slice(&[0x66, 0x0f, 0x1f, 0x44, 0, 0]),
        [0x48 | 0x49, 0x81, 0xc0..0xc8, 0, 0, 0, 0, ..] => {
            code[..3].copy_from_slice(&[0x0f, 0x1f, 0x80])
        }
        _ => {}
    }
}

/// Gives each carrier its opcode. The code must not run if that fails.
pub(crate) fn finish_code(code: &mut [u8], locations: &[MachSrcLoc<Final>]) -> Option<()> {
    for location in locations.iter().filter(|it| !it.loc.is_default() && it.loc.bits() & MARK != 0)
    {
        let (opcode, code) =
            (location.loc.bits(), &mut code[location.start as usize..location.end as usize]);
        if opcode % (WIDE << 1) == MOVE {
            make_move(code);
            continue;
        }
        // The carrier is among these bytes, so if only one thing looks like it, that is it.
        let find = |start| Some(start + opcode_offset(&code[start..], opcode & LONG != 0)?);
        let [at] = Vec::from_iter((0..code.len()).filter_map(find))[..] else { return None };
        is_available(opcode).then_some(())?;
        code[at] = opcode as u8;
        if opcode & WIDE != 0 {
            code[at - 1] |= 0x80;
        }
    }
    Some(())
}

/// Where the opcode is, if the code starts with a carrier, in AVX's encodings or the older ones.
fn opcode_offset(code: &[u8], is_long: bool) -> Option<usize> {
    let is_for_integers = |byte: u8| byte & 7 == 1;
    Some(match (is_long, code) {
        (false, &[0xc5, form, PSUBUSB, ..]) if is_for_integers(form) => 2,
        (false, &[0xc4, map, form, PSUBUSB, ..]) if map & 31 == 1 && is_for_integers(form) => 3,
        (true, &[0xc4, map, form, PSHUFB, ..]) if map & 31 == 2 && is_for_integers(form) => 3,
        (false, [0x66, 0x0f, PSUBUSB, ..]) => 2,
        (false, [0x66, 0x40..0x50, 0x0f, PSUBUSB, ..]) | (true, [0x66, 0x0f, 0x38, PSHUFB, ..]) => {
            3
        }
        (true, [0x66, 0x40..0x50, 0x0f, 0x38, PSHUFB, ..]) => 4,
        _ => return None,
    })
}
