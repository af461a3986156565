//! Each primitive on vectors gives the same in compiled code as `Vector::evaluate` says.

use fastrand::Rng;
use perigord_ast::{Binary, Lane, Machine, Type, Unary, Vector};

use crate::primitives::{function, run, samples};
use crate::thread;

fn all(random: &mut Rng) -> Vec<Vector> {
    use Vector::*;
    let mut all = vec![AnySet, LookUp, Select, MultiplyFractions, Round, SumOfDistances];
    for &lane in Lane::ALL {
        all.extend(
            [Splat, SignBits, Truncate, Average, SelectBits, MultiplyAdd, DotProduct]
                .map(|it| it(lane)),
        );
        all.extend((0..=16).flat_map(|at| [Build(lane, at), Extract(lane, at), Insert(lane, at)]));
        all.extend(perigord_ast::Unary::ALL.iter().map(|&op| Unary(op, lane)));
        for &op in perigord_ast::Binary::ALL {
            all.extend([Binary(op, lane), Shift(op, lane), ShiftEach(op, lane)]);
            all.extend([false, true].map(|signed| Saturating(op, lane, signed)));
        }
        for signed in [false, true] {
            all.extend([false, true].map(|high| Widen { lane, high, signed }));
            all.extend([Narrow(lane, signed), MultiplyHalves(signed)]);
        }
    }
    for size in [1, 2, 4, 8].repeat(20) {
        let starts = Vec::from_iter((0..16).map(|_| random.u8(..32 / size) * size));
        all.push(Shuffle(std::array::from_fn(|at| {
            starts[at / usize::from(size)] + at as u8 % size
        })));
    }
    all.retain(|it| it.exists());
    all
}

/// Eight bytes of awkward lanes.
fn half(random: &mut Rng, lane: Lane) -> u64 {
    let (samples, mask) = (samples(lane.ty()), u64::MAX >> (64 - lane.bits()));
    (0..64)
        .step_by(lane.bits() as usize)
        .fold(0, |half, at| half | (random.choice(&samples).unwrap() & mask) << at)
}

/// Without what is not promised: unused lanes, and a NaN's payload.
fn promised(op: Vector, [low, high]: [u64; 2]) -> u128 {
    let whole = u128::from(high) << 64 | u128::from(low);
    let lane = match op {
        Vector::Build(lane, count) => return whole << (128 - lane.bits() * u32::from(count)),
        Vector::Unary(Unary::ToF32, _) => Lane::F32,
        Vector::Unary(Unary::ToF64, _) => Lane::F64,
        Vector::Binary(
            Binary::Add | Binary::Subtract | Binary::Multiply | Binary::Divide,
            lane,
        ) => lane,
        Vector::Unary(_, lane) | Vector::MultiplyAdd(lane) => lane,
        _ => return whole,
    };
    let nans = Vector::Binary(Binary::NotEqual, lane).evaluate(&[low, high, low, high]);
    whole | u128::from(nans[1]) << 64 | u128::from(nans[0])
}

#[test]
fn vector_primitives_agree() {
    let ((thread, tiering), mut random) = (thread(Some(1), None), Rng::with_seed(1));
    let all = all(&mut random);
    for &op in &all {
        let parameters = Vec::from_iter(op.operands());
        let results = op.scalar_result().map_or(vec![Type::I64; 2], |_| vec![Type::I64]);
        let f = function(&thread, &parameters, &results, |b| {
            let operands = Vec::from_iter((0..parameters.len()).map(|at| b.parameter(at)));
            let mut results = b.vector(op, &operands);
            if let Some(ty) = op.scalar_result() {
                let bits =
                    if ty.is_float() { b.unary(Unary::ToBits, ty, results[0]) } else { results[0] };
                results[0] = if ty.bits() == 32 {
                    b.unary(Unary::ExtendUnsigned, Type::I32, bits)
                } else {
                    bits
                };
            }
            results
        });
        for &lane in &Lane::ALL.repeat(40) {
            let arguments =
                Vec::from_iter(parameters.iter().map(|ty| half(&mut random, lane) & ty.mask()));
            let found = run(&thread, &f, &arguments);
            let found = [found[0], found.get(1).copied().unwrap_or(0)];
            assert_eq!(
                promised(op, found),
                promised(op, op.evaluate(&arguments)),
                "{op:?} {arguments:x?}"
            );
        }
    }
    let stats = tiering.stats();
    assert_eq!((stats.compilations as usize, stats.failed_compilations), (all.len(), 0));
}
