//! Seeded random programs, with any control flow, give the same results in both tiers.
//!
//! For a long run: `TREES=1..100000 cargo test -p perigord-jit random_trees`.

use std::cell::{Cell, RefCell};

use fastrand::Rng;
use perigord_ast::{
    Access, Assumption, Binary, Builder, Division, Effects, Exception, Function, Label, Lane,
    Local, Machine, Operand, Reg, Region, Thread, Type, Unary, Vector, Width,
};
use perigord_engine::host::TieringOptions;
use perigord_heap::{HeapType, Trace, Tracer, Value, heap_type};

use crate::arithmetic::Arithmetic;
use crate::{FLOATS, INTEGERS, thread};

const TYPES: [Type; 4] = [Type::I32, Type::I64, Type::F64, Type::Value];
/// The two at the end are a pointer into the memory and the fuel. More than fit in registers.
const PARAMETERS: [Type; 8] =
    [Type::I32, Type::I64, Type::F64, Type::Value, Type::Value, Type::I32, Type::I64, Type::I32];

#[derive(Default)]
struct World {
    log: RefCell<Vec<u64>>,
    memory: [Cell<u64>; 16],
}

impl Trace for World {
    fn trace(&self, _: &mut Tracer) {}
}

#[repr(C)]
struct Record([Cell<Value>; 2]);

heap_type!(Record, "record");

impl Trace for Record {
    fn trace(&self, tracer: &mut Tracer) {
        self.0.iter().for_each(|field| tracer.value(field.get()));
    }
}

fn field(index: i32) -> Access {
    Access::new(Width::Value, Region::new(0), 8 + 8 * index)
}

fn observe_float(number: f64) -> u64 {
    if number.is_nan() { 1 } else { number.to_bits() }
}

/// The compiler may change a number's form, but not the number.
fn observe(value: Value) -> u64 {
    value.as_number().map_or(value.to_bits(), observe_float)
}

struct Generator<'a> {
    b: &'a mut Builder,
    random: &'a mut Rng,
    locals: Vec<(Type, Local)>,
    records: [Local; 2],
    functions: &'a [Function],
    assumption: &'a Assumption,
    memory: i64,
    fuel: Local,
}

fn sample(random: &mut Rng, ty: Type, wild: bool) -> u64 {
    let small = random.i64(0..12);
    match (ty, wild) {
        (Type::F64, false) => (small as f64 / 2.0).to_bits(),
        (Type::F64, true) => FLOATS[random.usize(..FLOATS.len())].to_bits(),
        (Type::Value, false) => Value::int(small as i32).to_bits(),
        (Type::Value, true) if small == 0 => Value::NULL.to_bits(),
        (Type::Value, true) => Value::number(FLOATS[random.usize(..FLOATS.len())]).to_bits(),
        (_, false) => small as u64,
        (_, true) => INTEGERS[random.usize(..INTEGERS.len())] as u64 & ty.mask(),
    }
}

impl Generator<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn local(&mut self, ty: Type) -> Local {
        let locals: Vec<_> = self.locals.iter().filter(|it| it.0 == ty).map(|it| it.1).collect();
        self.pick(&locals)
    }

    fn value(&mut self, depth: u32) -> Reg<Value> {
        self.expression(Type::Value, depth).typed()
    }

    fn record(&mut self) -> Operand {
        let record = self.pick(&self.records.clone());
        self.b.get(record)
    }

    fn new_record(&mut self) -> Operand {
        let values = [self.value(1), self.value(1)];
        let record = unsafe { self.b.allocate(Record::class().address(), 24) }.into();
        (0..)
            .zip(values)
            .for_each(|(index, it)| unsafe { self.b.store(field(index), record, None, it.into()) });
        record
    }

    fn address(&mut self, ty: Type) -> (Access, Operand, Option<Operand>) {
        let width = if ty == Type::I64 {
            Width::I64
        } else {
            self.pick(&[Width::I8, Width::U8, Width::I16, Width::U16, Width::I32])
        };
        let mut base = if self.random.bool() {
            self.b.parameter(6).typed()
        } else {
            self.b.constant(self.memory)
        };
        if self.random.u8(..4) == 0 {
            base = self.b.add(base, 4);
        }
        let index = (self.random.u8(..3) == 0).then(|| {
            let index = self.expression(Type::I32, 1).typed::<i32>();
            self.b.and(index, 3).into()
        });
        (Access::new(width, Region::NATIVE, self.pick(&[0, 0, 1, 4, 8, 8, 16])), base.into(), index)
    }

    fn test(&mut self, depth: u32) -> Reg<bool> {
        let ty = self.pick(&[Type::I32, Type::I32, Type::I64, Type::F64, Type::Value]);
        let (a, b) = (self.expression(ty, depth), self.expression(ty, depth.saturating_sub(1)));
        if ty == Type::Value {
            let is_less = self.b.site(Arithmetic(Binary::Less), &[a.typed(), b.typed()]);
            return self.b.eq(is_less, Value::TRUE);
        }
        let tests: Vec<_> = Binary::ALL
            .iter()
            .copied()
            .filter(|op| op.is_test() && op.result(ty).is_some())
            .collect();
        let op = self.pick(&tests);
        self.b.binary(op, ty, a, b).typed()
    }

    fn expression(&mut self, ty: Type, depth: u32) -> Operand {
        let choice = self.random.u8(..if depth == 0 { 5 } else { 16 });
        let depth = depth.saturating_sub(1);
        match (choice, ty) {
            (0..=2, _) => {
                let local = self.local(ty);
                self.b.get(local)
            }
            (3 | 4, Type::Value) => {
                let wild = self.random.u8(..16) == 0;
                self.b.constant(unsafe { Value::from_bits(sample(self.random, ty, wild)) }).into()
            }
            (3 | 4, _) => {
                let wild = self.random.u8(..3) == 0;
                self.b.constant_bits(ty, sample(self.random, ty, wild))
            }
            (5, _) => {
                let (condition, a, b) =
                    (self.test(depth), self.expression(ty, depth), self.expression(ty, depth));
                self.b.choose(condition, a, b)
            }
            (6 | 7, Type::Value) => {
                let record = self.record();
                unsafe { self.b.load(field(self.random.i32(0..2)), record, None) }
            }
            (6, Type::I32 | Type::I64) => {
                let (access, base, index) = self.address(ty);
                unsafe { self.b.load(access, base, index) }
            }
            (7, Type::I32 | Type::I64) => {
                let (op, a, b) =
                    (self.pick(Division::ALL), self.expression(ty, depth), self.expression(ty, 0));
                self.b.division(op, ty, a, b).unwrap()
            }
            (8, Type::I32) => self.test(depth).into(),
            (8, Type::F64) => {
                let value = self.value(depth);
                self.b.guard_number(value).unwrap().into()
            }
            (9 | 10, _) => {
                use Unary::*;
                let hidden = [
                    ToBits,
                    FloatFromBits,
                    IsInt,
                    BoxInt53,
                    BoxBool,
                    UnboxInt,
                    UnboxInt53,
                    UnboxNumber,
                    UnboxBool,
                ];
                let all = Unary::ALL.iter().flat_map(|&op| TYPES.map(|from| (op, from)));
                let fitting: Vec<_> = all
                    .filter(|&(op, from)| op.result(from) == Some(ty) && !hidden.contains(&op))
                    .collect();
                let (op, from) = self.pick(&fitting);
                let a = self.expression(from, depth);
                self.b.unary(op, from, a)
            }
            (_, Type::Value) => {
                let (op, operands) = (
                    self.pick(&[Binary::Add, Binary::Subtract]),
                    [self.value(depth), self.value(depth)],
                );
                self.b.site(Arithmetic(op), &operands).into()
            }
            _ => {
                let fits = |op: &Binary| {
                    !op.is_test() && op.result(ty).is_some() && *op != Binary::CopySign
                };
                let ops: Vec<_> =
                    Binary::ALL.iter().copied().filter(fits).chain([Binary::Add; 4]).collect();
                let (op, a, b) =
                    (self.pick(&ops), self.expression(ty, depth), self.expression(ty, depth));
                self.b.binary(op, ty, a, b)
            }
        }
    }

    fn log(&mut self, ty: Type, operand: Operand) {
        let effects = Effects::PURE.writing(Region::new(1));
        self.b.builtin_cells("log", effects, &[operand], &[], move |thread, cells, _| {
            thread.state::<World>().log.borrow_mut().push(match ty {
                Type::Value => observe(unsafe { Value::from_bits(cells[0]) }),
                Type::F64 => observe_float(f64::from_bits(cells[0])),
                _ => cells[0],
            });
            Ok(())
        });
    }

    fn statement(&mut self, depth: u32) {
        let ty = self.pick(&TYPES);
        match self.random.u8(..if depth == 0 { 17 } else { 24 }) {
            0..=7 => {
                let (local, value) = (self.local(ty), self.expression(ty, 2));
                self.b.set(local, value);
            }
            8 | 9 => {
                let value = self.expression(ty, 2);
                self.log(ty, value);
            }
            10 | 11 => {
                let ty = self.pick(&TYPES[..2]);
                let ((access, base, index), value) = (self.address(ty), self.expression(ty, 1));
                unsafe { self.b.store(access, base, index, value) };
            }
            12 | 13 => {
                let (value, record) = (self.value(1), self.record());
                unsafe { self.b.store(field(self.random.i32(0..2)), record, None, value.into()) };
            }
            14 => {
                let record = if self.random.bool() { self.new_record() } else { self.record() };
                let local = self.pick(&self.records.clone());
                self.b.set(local, record);
            }
            15 => self.call(),
            16 => self.disturb(),
            17..=19 => {
                let ([yes, no, done], condition) =
                    ([(); 3].map(|()| self.b.new_block()), self.test(1));
                self.b.branch(condition, yes, no);
                for block in [yes, no] {
                    self.b.switch_to(block);
                    self.statements(depth - 1);
                    self.b.jump(done);
                }
                self.b.switch_to(done);
            }
            20 | 21 => self.vector_loop(),
            _ => self.counted_loop(depth - 1),
        }
    }

    fn vector(&mut self, sums: &[[Local; 2]], depth: u32) -> Vec<Operand> {
        let lane = self.pick(&[Lane::I8, Lane::I16, Lane::I32, Lane::I64]);
        let op = match self.random.u8(..if depth == 0 { 3 } else { 9 }) {
            0 => return self.pick(sums).map(|half| self.b.get(half)).into(),
            1 => {
                let (base, start) = (self.b.parameter(6), self.pick(&[0, 4, 16]));
                let half = |offset| Access::new(Width::I64, Region::NATIVE, start + offset);
                return [0, 8]
                    .map(|offset| unsafe { self.b.load(half(offset), base, None) })
                    .into();
            }
            2 => self.pick(&[Vector::Splat(lane), Vector::Build(lane, lane.count() as u8)]),
            3 => Vector::Insert(lane, self.random.u8(..2)),
            4 => self.pick(&[
                Vector::Select,
                Vector::SelectBits(lane),
                Vector::Shift(Binary::ShiftRight, lane),
            ]),
            5 => Vector::Shuffle(std::array::from_fn(|_| self.random.u8(..32))),
            6 => self.pick(&[
                Vector::MultiplyHalves(true),
                Vector::SumOfDistances,
                Vector::DotProduct(Lane::I16),
            ]),
            _ => Vector::Binary(
                self.pick(&[Binary::Add, Binary::Xor, Binary::Less, Binary::MaxUnsigned]),
                lane,
            ),
        };
        let mut operands =
            Vec::from_iter((0..op.vectors()).flat_map(|_| self.vector(sums, depth - 1)));
        operands.extend(op.operands().skip(operands.len()).map(|ty| self.expression(ty, 0)));
        self.b.vector(op, &operands)
    }

    /// A loop such as a vectorising compiler makes, at times with more sums than there are registers.
    fn vector_loop(&mut self) {
        let (count, counter) = (self.pick(&[1, 2, 20]), self.b.local(Type::I32));
        let sums: Vec<_> = (0..count).map(|_| [(); 2].map(|()| self.b.local(Type::I64))).collect();
        let ([body, done], zero) = ([(); 2].map(|()| self.b.new_block()), self.b.constant(0));
        self.b.set(counter, zero);
        self.b.jump(body);
        self.b.switch_to(body);
        for sum in &sums {
            let vector = self.vector(&sums, 2);
            sum.iter().zip(vector).for_each(|(&half, cell)| self.b.set(half, cell));
        }
        let value = self.expression(Type::I64, 2);
        if self.random.bool() {
            self.log(Type::I64, value);
        }
        for (offset, half) in [8, 16].into_iter().zip(self.vector(&sums, 1)) {
            let access = Access::new(Width::I64, Region::NATIVE, offset);
            unsafe { self.b.store(access, self.b.parameter(6), None, half) };
        }
        let done_so_far = self.b.get(counter).typed::<i32>();
        let (next, goes_on) = (self.b.add(done_so_far, 1), self.b.lt(done_so_far, 12));
        self.b.set(counter, next);
        self.b.branch(goes_on, body, done);
        self.b.switch_to(done);
        for &half in sums.iter().flatten().take(4) {
            let half = self.b.get(half);
            self.log(Type::I64, half);
        }
    }

    fn statements(&mut self, depth: u32) {
        (0..self.random.u8(..4)).for_each(|_| self.statement(depth));
    }

    fn counted_loop(&mut self, depth: u32) {
        let ([test, body, done], counter) =
            ([(); 3].map(|()| self.b.new_block()), self.b.local(Type::I32));
        let (start, step) = (self.b.constant(self.random.i32(-2..2)), self.random.i32(1..3));
        self.b.set(counter, start);
        self.b.jump(test);
        self.b.switch_to(test);
        let (count, visible) = (self.b.get(counter).typed::<i32>(), self.local(Type::I32));
        let goes_on = self.b.lt(count, self.random.i32(0..10));
        self.b.branch(goes_on, body, done);
        self.b.switch_to(body);
        self.b.set(visible, count);
        self.statements(depth);
        if self.random.bool() {
            let (breaks, rest) = (self.test(1), self.b.new_block());
            self.b.branch(breaks, done, rest);
            self.b.switch_to(rest);
        }
        self.statements(depth);
        let next = self.b.add(count, step);
        self.b.set(counter, next);
        self.b.jump(test);
        self.b.switch_to(done);
    }

    fn call(&mut self) {
        let callee = &self.functions[self.random.usize(..self.functions.len())];
        let mut arguments: Vec<_> =
            PARAMETERS[..6].iter().map(|&ty| self.expression(ty, 0)).collect();
        let fuel = self.b.get(self.fuel).typed::<i32>();
        arguments.extend([self.b.parameter(6), self.b.shr(fuel, 2).into()]);
        for (result, &ty) in self.b.call_many(callee, &arguments).into_iter().zip(callee.results())
        {
            let local = self.local(ty);
            self.b.set(local, result);
        }
    }

    /// Now and then throws, collects or invalidates, and then looks at the assumption.
    fn disturb(&mut self) {
        let (assumption, key) =
            (self.assumption.clone(), self.expression(Type::I32, 1).typed::<i32>());
        let disturb = move |thread: &Thread, (key,): (i32,)| match key {
            11 => Err(thread.throw_value(Value::int(key))),
            -1 => Ok((assumption.invalidate(), key).1),
            10 => Ok((thread.collect_garbage(), key).1),
            _ => Ok(thread.state::<World>().memory[1].replace(key as u64) as i32),
        };
        let (result, local) = (
            self.b.builtin("disturb", Effects::ANY, (key,), disturb).unwrap(),
            self.local(Type::I32),
        );
        let holds = self.b.holds(self.assumption);
        let result = self.b.add(result, holds.as_i32());
        self.b.set(local, result);
    }

    fn body(&mut self, results: &[Type]) {
        let blocks: Vec<Label> = (0..self.random.usize(1..6)).map(|_| self.b.new_block()).collect();
        let [finish, handler] = [(); 2].map(|()| self.b.new_block());
        self.b.jump(blocks[0]);
        for &block in &blocks {
            self.b.switch_to(block);
            let (fuel, rest) = (self.b.get(self.fuel).typed::<i32>(), self.b.new_block());
            let (left, has_fuel) = (self.b.sub(fuel, 1), self.b.gt(fuel, 0));
            self.b.set(self.fuel, left);
            self.b.branch(has_fuel, rest, finish);
            self.b.switch_to(rest);
            self.b.set_handler((self.random.u8(..4) != 0).then_some(handler));
            self.statements(2);
            self.statements(1);
            let targets = [(); 3]
                .map(|()| if self.random.u8(..6) == 0 { finish } else { self.pick(&blocks) });
            if self.random.u8(..4) == 0 {
                let key = self.expression(Type::I32, 1);
                self.b.switch(
                    key,
                    &[(0, targets[0]), (1, targets[1]), (-1, targets[0])],
                    targets[2],
                );
            } else {
                let condition = self.test(1);
                self.b.branch(condition, targets[0], targets[1]);
            }
        }
        self.b.set_handler(None);
        self.b.switch_to(handler);
        let take =
            |thread: &Thread, ()| Ok(matches!(thread.take_exception(), Some(Exception::Value(_))));
        let was_value =
            self.b.builtin("take", Effects::PURE.writing(Region::THREAD), (), take).unwrap();
        self.log(Type::I32, was_value.into());
        let next = self.pick(&blocks);
        self.b.jump(next);
        self.b.switch_to(finish);
        let results: Vec<_> = results.iter().map(|&ty| self.expression(ty, 0)).collect();
        self.b.ret(&results);
    }
}

/// Builds and runs one program, and gives all that it did.
fn run(thread: &Thread, seed: u64) -> Vec<u64> {
    let (world, random) = (thread.state::<World>(), &mut Rng::with_seed(seed));
    let (assumption, memory) = (Assumption::new("undisturbed"), world.memory.as_ptr() as i64);
    let declare = |_| {
        let results: Vec<_> = (0..random.usize(..4)).map(|_| TYPES[random.usize(..4)]).collect();
        Function::new(thread, "random", &PARAMETERS, &results)
    };
    let functions: Vec<_> = (0..3).map(declare).collect();
    for function in &functions {
        function.pin(thread);
        let define = |b: &mut Builder| {
            let locals: Vec<_> =
                PARAMETERS[..6].iter().chain(&TYPES[1..3]).map(|&ty| (ty, b.local(ty))).collect();
            (0..6).for_each(|index| b.set(locals[index].1, b.parameter(index)));
            let (fuel, records) = (b.local(Type::I32), [(); 2].map(|()| b.local(Type::Value)));
            b.set(fuel, b.parameter(7));
            let shared = thread.heap().alloc(Record([Value::int(1), Value::int(2)].map(Cell::new)));
            let shared = b.constant(Value::from(shared));
            records.iter().for_each(|&record| b.set(record, shared));
            let mut generator = Generator {
                b,
                random,
                locals,
                records,
                functions: &functions,
                assumption: &assumption,
                memory,
                fuel,
            };
            generator.body(function.results());
        };
        function.define(define).unwrap();
    }
    for round in 0..40 {
        let wild = |random: &mut Rng| round > 12 && random.u8(..4) == 0;
        let argument = |&ty: &Type| {
            let wild = wild(random);
            sample(random, ty, wild)
        };
        let mut arguments: Vec<_> = PARAMETERS[..6].iter().map(argument).collect();
        arguments.extend([memory as u64 + 4 * random.u64(..3), random.u64(4..16)]);
        let mut results = [0; 3];
        let function = &functions[0];
        let seen: Vec<_> = match unsafe { thread.call_cells(function, &arguments, &mut results) } {
            Ok(()) => (function.results().iter().zip(results))
                .map(|(ty, cell)| match ty {
                    Type::Value => observe(unsafe { Value::from_bits(cell) }),
                    Type::F64 => observe_float(f64::from_bits(cell)),
                    _ => cell,
                })
                .collect(),
            Err(_) => match thread.take_exception() {
                Some(Exception::Value(value)) => vec![observe(value)],
                Some(Exception::Fault(fault)) => {
                    vec![fault.kind as u64, fault.trace.frames().len() as u64]
                }
                other => panic!("seed {seed}: {other:?}"),
            },
        };
        world.log.borrow_mut().extend(seen.into_iter().chain(world.memory.iter().map(Cell::get)));
    }
    world.log.take()
}

#[test]
fn random_trees_agree() {
    let seeds = std::env::var("TREES").unwrap_or("0..200".into());
    let (first, end) = seeds.split_once("..").expect("TREES is a range, such as 1..1000");
    let mut totals = [0; 6];
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let expected = run(&thread(None, None).0, seed);
        let (compiling, tiering) =
            thread(Some([2, 9, 40][seed as usize % 3]), (seed % 4 == 0).then_some(seed));
        if std::env::var("TREES").is_ok() {
            eprintln!("seed {seed}");
        }
        let found = run(&compiling, seed);
        let difference = expected.iter().zip(&found).position(|(a, b)| a != b);
        assert!(expected == found, "seed {seed} differs at {difference:?}");
        let (threshold, baseline_threshold) =
            (Some(3 + seed as u32 % 200), Some(1 + seed as u32 % 3));
        let (climbing, climbed) = crate::thread_with(TieringOptions {
            threshold,
            baseline_threshold,
            ..Default::default()
        });
        assert!(expected == run(&climbing, seed), "seed {seed} differs with baseline code");
        let stats = tiering.stats();
        let counts = [
            climbed.stats().baseline_compilations,
            stats.compilations,
            stats.loop_compilations,
            stats.inlined_calls,
            stats.exits,
            stats.invalidations,
        ];
        totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
    }
    assert!(!totals.contains(&0), "the programs did not exercise the compiler: {totals:?}");
}
