//! The compiler's speculations: that it makes them, and what happens when they fail.

use perigord_ast::{
    Assumption, Binary, Builder, Effects, Exception, FaultKind, Function, Machine, Reg,
    Termination, Thread, Type,
};
use perigord_heap::Value;

use crate::arithmetic::Arithmetic;
use crate::thread;

fn function(
    thread: &Thread,
    name: &str,
    build: impl FnOnce(&mut Builder, &Function) -> Reg<Value>,
) -> Function {
    let function = Function::new(thread, name, &[Type::Value], &[Type::Value]);
    function.pin(thread);
    let body = |b: &mut Builder| {
        let result = build(b, &function);
        b.ret(&[result.into()]);
    };
    function.define(body).unwrap();
    function
}

fn add(b: &mut Builder, left: Reg<Value>, right: i32) -> Reg<Value> {
    let right = b.constant(Value::int(right));
    b.site(Arithmetic(Binary::Add), &[left, right])
}

/// Applies `step` to the argument this many times.
fn repeat(
    b: &mut Builder,
    times: i32,
    step: impl FnOnce(&mut Builder, Reg<Value>, Reg<i32>) -> Reg<Value>,
) -> Reg<Value> {
    let (total, count) = (b.local(Type::Value), b.local(Type::I32));
    b.set(total, b.parameter(0));
    let goes_on = |b: &mut Builder| {
        let done = b.get(count).typed::<i32>();
        b.lt(done, times)
    };
    b.while_loop(goes_on, |b| {
        let (before, done) = (b.get(total).typed(), b.get(count).typed());
        let (after, next) = (step(b, before, done), b.add(done, 1));
        b.set(total, after);
        b.set(count, next);
    });
    b.get(total).typed()
}

#[test]
fn an_overflow_in_an_inlined_frame_resumes_both_frames() {
    let (thread, tiering) = thread(Some(10), None);
    let inner = function(&thread, "inner", |b, _| add(b, b.operand(0), 1 << 20));
    let outer = function(&thread, "outer", |b, _| {
        repeat(b, 5000, |b, total, _| b.call(&inner, &[total.into()]).unwrap().typed())
    });
    assert_eq!(
        thread.call(&outer, &[Value::int(3)]).unwrap().as_number(),
        Some(5000.0 * 1048576.0 + 3.0)
    );
    let stats = tiering.stats();
    assert!(stats.loop_compilations >= 2 && stats.inlined_calls >= 2, "{stats:?}");
    assert!((1..100).contains(&stats.exits), "{stats:?}");
}

#[test]
fn a_failed_assumption_stops_the_running_loop() {
    let (thread, tiering) = thread(Some(10), None);
    let assumption = Assumption::new("steady");
    let breaks = assumption.clone();
    let counts = function(&thread, "counts", |b, _| {
        repeat(b, 1000, |b, total, done| {
            let disturb = move |_: &Thread, (done,): (i32,)| {
                Ok((done == 700).then(|| breaks.invalidate()).is_some())
            };
            b.builtin("disturb", Effects::ANY, (done,), disturb).unwrap();
            let holds = b.holds(&assumption);
            let step = b.box_int(holds.as_i32());
            b.site(Arithmetic(Binary::Add), &[total, step])
        })
    });
    assert_eq!(thread.call(&counts, &[Value::int(0)]).unwrap().as_int(), Some(700));
    assert_eq!(tiering.stats().invalidations, 1);
}

#[test]
fn recompilation_levels_off_when_guards_never_stop_failing() {
    let (thread, tiering) = thread(Some(2), Some(7));
    let counts =
        function(&thread, "counts", |b, _| repeat(b, 2_000_000, |b, total, _| add(b, total, 1)));
    assert_eq!(thread.call(&counts, &[Value::int(0)]).unwrap().as_int(), Some(2_000_000));
    let stats = tiering.stats();
    assert!(stats.exits > 100 && stats.compilations < 20, "{stats:?}");
}

#[test]
fn endless_recursion_is_a_fault_with_compiled_frames() {
    let (thread, _) = thread(Some(10), None);
    let endless =
        function(&thread, "endless", |b, this| b.call(this, &[b.parameter(0)]).unwrap().typed());
    assert!(thread.call(&endless, &[Value::int(0)]).is_err());
    let Some(Exception::Fault(fault)) = thread.take_exception() else { panic!("no fault") };
    assert_eq!(fault.kind, FaultKind::StackOverflow);
    assert!(
        fault.trace.frames().iter().all(|frame| frame.compiled && &*frame.function == "endless")
    );
}

#[test]
fn a_request_from_another_thread_ends_a_compiled_loop_past_its_handler() {
    let (thread, tiering) = thread(Some(10), None);
    let spins = function(&thread, "spins", |b, _| {
        b.try_catch(
            |b| b.while_loop(|b| b.constant(true), |b| _ = add(b, b.operand(0), 1)),
            |_, _| (),
        );
        b.operand(0)
    });
    let (interrupter, watched) = (thread.interrupter(), tiering.clone());
    std::thread::spawn(move || {
        while watched.stats().loop_compilations == 0 {
            std::thread::yield_now();
        }
        interrupter.request(|thread| Err(thread.terminate(Termination::Exit(5))));
    });
    assert!(thread.call(&spins, &[Value::int(0)]).is_err());
    assert!(matches!(
        thread.take_exception(),
        Some(Exception::Termination(Termination::Exit(5), _))
    ));
}
