//! The primitives on vectors that Cranelift has no instruction for here. It selects floats well.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self, InstBuilder, types};
use cranelift_frontend::FunctionBuilder;
use perigord_ast::{Binary, Lane, Type, Unary, Vector};

use crate::graph::Halves;
use crate::processor::{Draft, Finished, ORIGIN_BITS, cast, constant_vector, vector_type};

/// The lanes that a primitive sees in its operands.
pub(crate) fn lanes_of(op: Vector) -> Lane {
    match op {
        Vector::MultiplyHalves(_) | Vector::SignBits(Lane::F64) => Lane::I64,
        Vector::SignBits(Lane::F32) => Lane::I32,
        Vector::DotProduct(_) => Lane::I16,
        _ => op.lane(),
    }
}

/// `None` for one that is the same on every processor.
pub(crate) fn vector(b: &mut FunctionBuilder, op: Vector, v: &[ir::Value]) -> Option<ir::Value> {
    Some(match op {
        Vector::Binary(op @ (Binary::MultiplyHigh | Binary::MultiplyHighUnsigned), _) => {
            let products = long_products(b, op == Binary::MultiplyHigh, v);
            alternate_lanes(b, products, 1)
        }
        Vector::MultiplyFractions => {
            let rounded = long_products(b, true, v).map(|product| {
                let half = repeated(b, Lane::I32, 1 << 14);
                let sum = b.ins().iadd(product, half);
                shifted(b, Binary::ShiftRight, sum, 15)
            });
            alternate_lanes(b, rounded, 0)
        }
        Vector::MultiplyHalves(is_signed) => {
            let [left, right] = [v[0], v[1]].map(|it| low_halves(b, it, is_signed));
            b.ins().imul(left, right)
        }
        Vector::DotProduct(Lane::I16) => {
            let [low, high] = long_products(b, true, v);
            b.ins().iadd_pairwise(low, high)
        }
        Vector::DotProduct(_) => {
            let even = [low_halves(b, v[0], false), low_halves(b, v[1], true)];
            let odd = [
                shifted(b, Binary::ShiftRightUnsigned, v[0], 8),
                shifted(b, Binary::ShiftRight, v[1], 8),
            ];
            let [even, odd] = [even, odd].map(|[left, right]| b.ins().imul(left, right));
            b.ins().sadd_sat(even, odd)
        }
        Vector::SumOfDistances => {
            let (most, least) = (b.ins().umax(v[0], v[1]), b.ins().umin(v[0], v[1]));
            let distances = b.ins().isub(most, least);
            (0..3).fold(distances, |sums, _| {
                let (low, high) = (b.ins().uwiden_low(sums), b.ins().uwiden_high(sums));
                let is_last = b.func.dfg.value_type(low) == types::I64X2;
                if is_last { sum_of_halves(b, sums) } else { b.ins().iadd_pairwise(low, high) }
            })
        }
        Vector::LookUp => {
            let mask = repeated(b, Lane::I8, 0x8f);
            let indices = b.ins().band(v[1], mask);
            b.ins().swizzle(v[0], indices)
        }
        Vector::ShiftEach(op, lane) => (0..lane.count() as u8).fold(v[0], |result, at| {
            let [value, count] = [v[0], v[1]].map(|it| b.ins().extractlane(it, at));
            let scalar = shifted_far(b, op, value, count);
            b.ins().insertlane(result, scalar, at)
        }),
        Vector::Truncate(lane) => truncate(b, lane, v[0]),
        Vector::Round => {
            // Cranelift has no `frinti`. A float of 2^23 or more has no fraction, so adding that much rounds.
            let [large, sign] =
                [8_388_608_f32, -0.0].map(|it| repeated(b, Lane::F32, it.to_bits().into()));
            let (bias, magnitude) = (b.ins().bitselect(sign, v[0], large), b.ins().fabs(v[0]));
            let (sum, is_small) =
                (b.ins().fadd(v[0], bias), b.ins().fcmp(FloatCC::LessThan, magnitude, large));
            let (rounded, is_small) = (b.ins().fsub(sum, bias), cast(b, types::F32X4, is_small));
            let whole = b.ins().bitselect(is_small, rounded, v[0]);
            truncate(b, Lane::F32, whole)
        }
        _ => return None,
    })
}

fn repeated(b: &mut FunctionBuilder, lane: Lane, bits: u64) -> ir::Value {
    let all = (0..lane.count()).fold(0, |all, at| all | u128::from(bits) << (at * lane.bits()));
    constant_vector(b, vector_type(lane), all)
}

fn shifted(b: &mut FunctionBuilder, op: Binary, value: ir::Value, count: u32) -> ir::Value {
    let count = b.ins().iconst(types::I32, i64::from(count));
    shifted_by(b, op, value, count)
}

fn shifted_by(
    b: &mut FunctionBuilder,
    op: Binary,
    value: ir::Value,
    count: ir::Value,
) -> ir::Value {
    match op {
        Binary::ShiftLeft => b.ins().ishl(value, count),
        Binary::ShiftRight => b.ins().sshr(value, count),
        _ => b.ins().ushr(value, count),
    }
}

/// A long shift empties the scalar.
fn shifted_far(
    b: &mut FunctionBuilder,
    op: Binary,
    value: ir::Value,
    count: ir::Value,
) -> ir::Value {
    let ty = b.func.dfg.value_type(value);
    let [most, zero] = [ty.bits() - 1, 0].map(|it| b.ins().iconst(ty, i64::from(it)));
    let emptied = if op == Binary::ShiftRight { b.ins().sshr(value, most) } else { zero };
    let (near, is_near) = (
        shifted_by(b, op, value, count),
        b.ins().icmp(IntCC::UnsignedLessThanOrEqual, count, most),
    );
    b.ins().select(is_near, near, emptied)
}

/// The low half of each lane, extended to all of it.
fn low_halves(b: &mut FunctionBuilder, vector: ir::Value, is_signed: bool) -> ir::Value {
    let half = b.func.dfg.value_type(vector).lane_bits() / 2;
    let raised = shifted(b, Binary::ShiftLeft, vector, half);
    shifted(
        b,
        if is_signed { Binary::ShiftRight } else { Binary::ShiftRightUnsigned },
        raised,
        half,
    )
}

/// Adds each pair of unsigned `I32` lanes.
fn sum_of_halves(b: &mut FunctionBuilder, vector: ir::Value) -> ir::Value {
    let wide = cast(b, types::I64X2, vector);
    let (low, high) =
        (low_halves(b, wide, false), shifted(b, Binary::ShiftRightUnsigned, wide, 32));
    b.ins().iadd(low, high)
}

/// Those of the low `I16` lanes of two vectors, and of the high ones.
fn long_products(b: &mut FunctionBuilder, is_signed: bool, v: &[ir::Value]) -> [ir::Value; 2] {
    [false, true].map(|is_high| {
        let [left, right] = [v[0], v[1]].map(|it| match (is_high, is_signed) {
            (false, false) => b.ins().uwiden_low(it),
            (false, true) => b.ins().swiden_low(it),
            (true, false) => b.ins().uwiden_high(it),
            (true, true) => b.ins().swiden_high(it),
        });
        b.ins().imul(left, right)
    })
}

/// The low or the high half of each `I32` lane of two vectors.
fn alternate_lanes(b: &mut FunctionBuilder, vectors: [ir::Value; 2], which: u8) -> ir::Value {
    let [low, high] = vectors.map(|it| cast(b, types::I8X16, it));
    let bytes: [u8; 16] = std::array::from_fn(|at| at as u8 / 2 * 4 + 2 * which + at as u8 % 2);
    let bytes = b.func.dfg.immediates.push(bytes[..].into());
    b.ins().shuffle(low, high, bytes)
}

/// The processor's own conversion gives the least integer only for a float below it.
fn truncate(b: &mut FunctionBuilder, lane: Lane, floats: ir::Value) -> ir::Value {
    let (integers, limit, least) = match lane {
        Lane::F32 => (Lane::I32, 2_147_483_648_f32.to_bits().into(), 1 << 31),
        _ => (Lane::I64, 2_147_483_648_f64.to_bits(), 1 << 63),
    };
    let (limit, least) = (repeated(b, lane, limit), repeated(b, integers, least));
    let (fits, whole) = (
        b.ins().fcmp(FloatCC::LessThan, floats, limit),
        b.ins().fcvt_to_sint_sat(vector_type(integers), floats),
    );
    let whole = b.ins().bitselect(fits, whole, least);
    if lane == Lane::F32 {
        return whole;
    }
    let zeros = constant_vector(b, types::I64X2, 0);
    b.ins().snarrow(whole, zeros)
}

/// A float's register as a vector, whose other lanes hold anything.
pub(crate) fn in_low_lane(b: &mut FunctionBuilder, float: ir::Value) -> ir::Value {
    let is_single = b.func.dfg.value_type(float) == types::F32;
    b.ins().scalar_to_vector(if is_single { types::F32X4 } else { types::F64X2 }, float)
}

pub(crate) fn float_constant(_: &mut FunctionBuilder, _: Type, _: u64) -> Option<ir::Value> {
    None
}

pub(crate) fn unchecked_to_i32(_: &mut FunctionBuilder, _: ir::Value) -> Option<ir::Value> {
    None
}

pub(crate) fn change_sign(b: &mut FunctionBuilder, op: Unary, float: ir::Value) -> ir::Value {
    if op == Unary::Abs { b.ins().fabs(float) } else { b.ins().fneg(float) }
}

/// Compares two floats to choose between two more.
pub(crate) fn select_float(
    b: &mut FunctionBuilder,
    test: FloatCC,
    floats: [ir::Value; 4],
) -> ir::Value {
    let [left, right, yes, no] = floats;
    let condition = b.ins().fcmp(test, left, right);
    b.ins().select(condition, yes, no)
}

/// A copy of an `I64` that the allocator does not take for one.
pub(crate) fn moved(b: &mut FunctionBuilder, word: ir::Value) -> ir::Value {
    let zero = b.ins().iconst(types::I64, 0);
    b.ins().iadd(word, zero)
}

pub(crate) fn has_wide_vectors() -> bool {
    false
}

pub(crate) fn halves(_: &mut FunctionBuilder, op: Halves, _: [ir::Value; 2]) -> ir::Value {
    unreachable!("{op:?} needs wide vectors")
}

/// Cranelift's order of blocks stands.
pub(crate) fn mark_block(_: &mut FunctionBuilder) {}

/// Cranelift's code runs as it is.
pub(crate) fn finish(draft: Draft, _shows_text: bool) -> Option<Finished> {
    let located = draft.locations.iter().filter(|it| it.loc.bits() >> ORIGIN_BITS == 0);
    let places = located.map(|it| (it.start, draft.origins[it.loc.bits() as usize].place));
    let (bytes, places) = (draft.bytes.to_vec(), places.collect());
    Some(Finished { bytes, relocations: draft.relocations, places, ..Finished::default() })
}
