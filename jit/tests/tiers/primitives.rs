//! Primitives are written twice, so each is run both ways on awkward operands: as variables, and
//! with a constant, which the compiler folds by rules of its own.

use perigord_ast::tier::evaluate;
use perigord_ast::{
    Binary, Builder, Division, Function, Machine, Operand, Scalar, Thread, Type, Unary,
};
use perigord_heap::Value;

use crate::{FLOATS, INTEGERS, tiers};

pub fn samples(ty: Type) -> Vec<u64> {
    match ty {
        Type::F32 => FLOATS.iter().map(|&it| (it as f32).to_cell()).collect(),
        Type::F64 => FLOATS.iter().map(|it| it.to_bits()).collect(),
        Type::Value => {
            let numbers = FLOATS.iter().flat_map(|&it| [Value::double(it), Value::number(it)]);
            numbers
                .chain([Value::TRUE, Value::FALSE, Value::NULL, Value::UNDEFINED])
                .map(Value::to_bits)
                .collect()
        }
        _ => INTEGERS.iter().map(|&it| it as u64 & ty.mask()).collect(),
    }
}

/// No NaN's payload is promised.
fn canonical(ty: Type, cell: u64) -> u64 {
    let is_nan = match ty {
        Type::F32 => f32::from_bits(cell as u32).is_nan(),
        Type::F64 => f64::from_bits(cell).is_nan(),
        _ => false,
    };
    if is_nan { u64::MAX } else { cell }
}

pub fn function(
    thread: &Thread,
    parameters: &[Type],
    results: &[Type],
    build: impl FnOnce(&mut Builder) -> Vec<Operand>,
) -> Function {
    let function = Function::new(thread, "primitive", parameters, results);
    function.pin(thread);
    let body = |b: &mut Builder| {
        let results = build(b);
        b.ret(&results);
    };
    function.define(body).unwrap();
    function
}

pub fn run(thread: &Thread, function: &Function, arguments: &[u64]) -> Vec<u64> {
    let mut results = vec![0; function.results().len()];
    unsafe { thread.call_cells(function, arguments, &mut results) }.unwrap();
    results.iter().zip(function.results()).map(|(&cell, &ty)| canonical(ty, cell)).collect()
}

fn is_defined(op: Unary, ty: Type, a: u64) -> bool {
    let passes = |test| evaluate::unary(test, ty, a) != 0;
    match op {
        Unary::UnboxInt => passes(Unary::IsInt),
        Unary::UnboxNumber => passes(Unary::IsNumber),
        Unary::UnboxInt53 => passes(Unary::IsInt53),
        Unary::UnboxBool => passes(Unary::IsBool),
        Unary::BoxInt53 => (a as i64).unsigned_abs() <= 1 << 53,
        _ => true,
    }
}

#[test]
fn unary_primitives_agree() {
    for (thread, compilations) in tiers(1) {
        for (&op, &ty) in Unary::ALL.iter().flat_map(|op| Type::ALL.iter().map(move |ty| (op, ty)))
        {
            let Some(result) = op.result(ty) else { continue };
            let f = function(&thread, &[ty], &[result], |b| vec![b.unary(op, ty, b.parameter(0))]);
            for a in samples(ty).repeat(2).into_iter().filter(|&a| is_defined(op, ty, a)) {
                assert_eq!(
                    run(&thread, &f, &[a]),
                    [canonical(result, evaluate::unary(op, ty, a))],
                    "{op:?}.{ty} {a:#x}"
                );
            }
        }
        assert!(compilations().is_none_or(|count| count > 50));
    }
}

/// Checks `a op b`, and `a op c` and `c op a` for every constant `c`.
fn check_pairs(
    name: String,
    [ty, result]: [Type; 2],
    samples: &[u64],
    emit: impl Fn(&mut Builder, Operand, Operand) -> Operand,
    expected: impl Fn(u64, u64) -> u64,
) {
    let constants = if ty == Type::Value { &[] } else { samples };
    for (thread, compilations) in tiers(1) {
        let f = function(&thread, &[ty, ty], &vec![result; 1 + 2 * constants.len()], |b| {
            let (a, other) = (b.parameter(0), b.parameter(1));
            let mut results = vec![emit(b, a, other)];
            for &constant in constants {
                let constant = b.constant_bits(ty, constant);
                results.extend([emit(b, a, constant), emit(b, constant, a)]);
            }
            results
        });
        for (&a, &b) in samples.iter().flat_map(|a| samples.iter().map(move |b| (a, b))) {
            let pairs =
                [(a, b)].into_iter().chain(constants.iter().flat_map(|&c| [(a, c), (c, a)]));
            for (found, (a, b)) in run(&thread, &f, &[a, b]).into_iter().zip(pairs) {
                assert_eq!(found, canonical(result, expected(a, b)), "{name} {a:#x} {b:#x}");
            }
        }
        assert_ne!(compilations(), Some(0));
    }
}

#[test]
fn binary_primitives_agree() {
    for (&op, &ty) in Binary::ALL.iter().flat_map(|op| Type::ALL.iter().map(move |ty| (op, ty))) {
        let Some(result) = op.result(ty) else { continue };
        let emit = |builder: &mut Builder, a, b| builder.binary(op, ty, a, b);
        check_pairs(format!("{op:?}.{ty}"), [ty, result], &samples(ty), emit, |a, b| {
            evaluate::binary(op, ty, a, b)
        });
    }
}

#[test]
fn divisions_agree() {
    for (&op, ty) in Division::ALL.iter().flat_map(|op| [(op, Type::I32), (op, Type::I64)]) {
        let divisors: Vec<_> = samples(ty).into_iter().filter(|&it| it != 0).collect();
        let emit = |builder: &mut Builder, a, b| builder.division(op, ty, a, b).unwrap();
        check_pairs(format!("{op:?}.{ty}"), [ty, ty], &divisors, emit, |a, b| {
            evaluate::divide(op, ty, a, b).unwrap()
        });
    }
}
