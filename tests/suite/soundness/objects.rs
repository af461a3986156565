//! Shaped objects and functions that are values cannot be used to reach what is not there.

use libtest_mimic::Trial;
use perigord::language::prelude::*;

use super::{call_until_hot, fails, function, gives};
use crate::support::trials_of;

pub fn trials() -> Vec<Trial> {
    trials_of![
        a_guarded_slot_outlasts_its_property,
        properties_grow_past_the_cell,
        a_slot_that_is_not_there_is_refused,
        a_change_of_shape_must_be_declared,
        an_unknown_callee_is_checked_and_kept,
        a_call_of_itself_starts_its_variables_afresh,
    ]
}

shaped_type!(struct Thing, "thing", 1);

fn thing(thread: &Thread) -> (Gc<Shape>, Gc<Thing>) {
    let shape = Shape::new::<Thing>(thread.heap(), &["a"]).unwrap();
    let thing = shape.instantiate(&[Value::int(1), Value::int(2)]).cast().unwrap();
    (shape, thing)
}

fn a_guarded_slot_outlasts_its_property() {
    gives("kept", |thread| {
        let shape = thing(thread).0;
        let stale = function(thread, 0, |b| {
            let made = b.call_rust("make", &[], |thread, _| Ok(thing(thread).1.into()));
            let object = b.guard_shape(made, &shape)?;
            let text = b.call_rust("remove", &[made], |thread, values| {
                assert!(values[0].cast::<Thing>().unwrap().remove("a"));
                Ok(Str::new(thread.heap(), "kept").into())
            });
            b.store_slot(object, 1, text);
            b.call_rust("collect", &[], |thread, _| thread.poll().map(|()| Value::NULL));
            Ok(b.load_slot(object, 1))
        })?;
        call_until_hot(thread, &stale, &[])
    });
}

fn properties_grow_past_the_cell() {
    gives("19", |thread| {
        let object = thing(thread).1;
        (0..20).for_each(|n| object.set(&format!("p{n}"), Value::int(n)));
        let shape = object.shape().unwrap();
        let last = function(thread, 1, |b| {
            let object = b.guard_shape(b.operand(0), &shape)?;
            Ok(b.load_slot(object, shape.slot_of("p19").unwrap()))
        })?;
        assert_eq!((object.names().len(), object.slot(0)), (21, Value::int(1)));
        call_until_hot(thread, &last, &[object.into()])
    });
}

fn a_slot_that_is_not_there_is_refused() {
    fails("no slot 2", |thread| Ok(thing(thread).1.slot(2)));
    fails("every slot needs a value", |thread| Ok(thing(thread).0.instantiate(&[])));
    fails("no slot 2", |thread| {
        let shape = thing(thread).0;
        let read = function(thread, 1, |b| {
            b.guard_shape(b.operand(0), &shape).map(|it| b.load_slot(it, 2))
        });
        read.map(Value::from)
    });
    fails("no internal slot 1", |thread| {
        let read =
            function(thread, 1, |b| Ok(Instance::<Thing>::guard(b, b.operand(0))?.load(b, 1)));
        read.map(Value::from)
    });
    fails("every slot needs a value", |thread| {
        function(thread, 0, |b| Ok(Instance::<Thing>::new(b, &[]).value())).map(Value::from)
    });
}

fn a_change_of_shape_must_be_declared() {
    fails("adder may not use an object in this way", |thread| {
        let region = perigord::language::Region::OBJECTS;
        let effects = Effects::PURE.writing(region).reading(perigord::language::Region::HEADER);
        let add = function(thread, 1, |b| {
            b.builtin("adder", effects, (b.operand(0),), |_, (object,)| {
                object.cast::<Thing>().unwrap().set("b", Value::NULL);
                Ok(object)
            })
        })?;
        thread.call(&add, &[thing(thread).1.into()])
    });
}

fn an_unknown_callee_is_checked_and_kept() {
    fn call(thread: &Thread, make: fn(&Thread) -> Value) -> Result<Value, Unwind> {
        let caller = function(thread, 0, |b| {
            let callee = b.call_rust("make", &[], move |thread, _| Ok(make(thread)));
            b.call_value(callee, &[])
        })?;
        call_until_hot(thread, &caller, &[])
    }
    fails("another type", |thread| call(thread, |thread| thing(thread).1.into()));
    fails("another number of arguments", |thread| {
        call(thread, |thread| Function::new(thread, "typed", &[], &[Type::I64]).into())
    });
    gives("alive", |thread| {
        call(thread, |thread| {
            let body = |b: &mut Builder| {
                b.call_rust("collect", &[], |thread, _| thread.poll().map(|()| Value::NULL));
                Ok(b.string("alive"))
            };
            Function::build(thread, "fresh", 0, body).into()
        })
    });
}

fn a_call_of_itself_starts_its_variables_afresh() {
    gives("undefined", |thread| {
        let count_down = function(thread, 2, |b| {
            let (itself, seen, n) = (b.operand(0), b.variable("seen"), b.guard_int(b.operand(1))?);
            let (before, goes_on) = (b.get(seen).typed(), b.gt(n, 0));
            b.if_then(goes_on, |b| {
                b.set(seen, itself);
                let less = b.sub(n, 1);
                let less = b.box_int(less);
                b.tail_call(itself, &[itself, less]);
            });
            Ok(before)
        })?;
        call_until_hot(thread, &count_down, &[count_down.clone().into(), Value::int(9)])
    });
}
