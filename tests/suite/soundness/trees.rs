//! A tree means the same in both tiers, whatever its language claims.

use std::cell::Cell;

use libtest_mimic::Trial;
use perigord::language::{
    Assumption, Attach, Buffer, Case, Effects, Env, Instance, Item, Machine, Objects, Operation,
    Reg, Slot, Source, Step, Str, Suspended, Thread, Trace, Type, Unary, Unwind, Value, field,
    heap_type,
};

use super::{call_until_hot, fails, function, gives};
use crate::support::trials_of;

pub fn trials() -> Vec<Trial> {
    trials_of![
        a_builtin_is_held_to_its_effects,
        a_declared_write_is_seen,
        a_case_does_what_it_recorded,
        specialising_cannot_run_guests,
        an_item_is_the_same_memory_by_either_name,
        a_guard_must_come_before_its_load,
        unboxing_needs_a_guard,
        builders_cannot_be_swapped,
        a_suspended_frame_keeps_its_values,
    ]
}

#[derive(Trace)]
struct Counter(Slot<i32>);

heap_type!(Counter, "counter");

fn pure(thread: &Thread, lie: fn(&Thread) -> Result<Value, Unwind>) -> Result<Value, Unwind> {
    let liar =
        function(thread, 0, |b| b.builtin("liar", Effects::PURE, (), move |it, ()| lie(it)))?;
    call_until_hot(thread, &liar, &[])
}

fn a_builtin_is_held_to_its_effects() {
    fn counter(thread: &Thread) -> perigord::language::Gc<Counter> {
        thread.heap().alloc(Counter(Slot::new(0)))
    }
    fails("liar may not run guest code", |thread| {
        pure(thread, |thread| Env::of(thread).eval(thread, "js", &Source::new("it.js", "1")))
    });
    fails("liar may not run guest code", |thread| {
        pure(thread, |thread| thread.poll().map(|()| Value::NULL))
    });
    fails("liar may not read a slot", |it| pure(it, |it| Ok(counter(it).0.get().into())));
    fails("liar may not set a slot", |it| {
        pure(it, |it| {
            counter(it).0.set(1);
            Ok(Value::NULL)
        })
    });
    fails("liar may not change a buffer", |thread| {
        pure(thread, |thread| {
            Buffer::new(thread.heap(), 1, 0).set(0, 1);
            Ok(Value::NULL)
        })
    });
    fails("liar may not invalidate an assumption", |thread| {
        pure(thread, |_| {
            Assumption::new("it").invalidate();
            Ok(Value::NULL)
        })
    });
    fails("liar may not use the context's streams", |thread| {
        pure(thread, |thread| Ok(Env::of(thread).read_line().is_some().into()))
    });
    fails("liar may not throw", |it| pure(it, |it| Err(it.throw_value(Value::NULL))));
}

fn a_declared_write_is_seen() {
    gives("1", |thread| {
        let (counter, count) = (thread.heap().alloc(Counter(Slot::new(0))), field!(Counter, 0));
        let difference = function(thread, 0, |b| {
            let instance = Instance::constant(b, counter.clone());
            let before = count.load(b, instance);
            b.builtin("bump", Effects::PURE.writing(count.region()), (), move |_, ()| {
                counter.0.set(counter.0.get() + 1);
                Ok(())
            })?;
            let after = count.load(b, instance);
            let difference = b.sub(after, before);
            Ok(b.box_int(difference))
        })?;
        call_until_hot(thread, &difference, &[])
    });
}

/// On every run but its first, it takes a number for an object.
struct Fickle(Cell<bool>);

impl Case for Fickle {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Reg<Value>> {
        if self.0.replace(true) {
            return Ok(m.constant(0x1000_i64).untyped().typed());
        }
        let int = m.guard_int(m.operand(0))?;
        let next = m.checked_add(int, 1)?;
        Ok(m.box_int(next))
    }
}

struct Next(fn(&Thread, &mut Attach));

impl Operation for Next {
    fn name(&self) -> &str {
        "next"
    }

    fn specialise(&self, thread: &Thread, site: &mut Attach, _: &[Value]) {
        self.0(thread, site);
    }

    fn fallback(&self, thread: &Thread, _: &[Value]) -> Result<Value, Unwind> {
        Ok(Str::new(thread.heap(), "fallback").into())
    }
}

fn next(thread: &Thread, operation: Next, operand: i32) -> Result<Value, Unwind> {
    let next = function(thread, 1, |b| Ok(b.site(operation, &[b.operand(0)])))?;
    call_until_hot(thread, &next, &[operand.into()])
}

fn a_case_does_what_it_recorded() {
    const FICKLE: Next = Next(|_, site| site.add(Fickle(Cell::new(false))));
    gives("42", |thread| next(thread, FICKLE, 41));
    gives("fallback", |thread| next(thread, FICKLE, i32::MAX));
}

fn specialising_cannot_run_guests() {
    fails("`specialise` cannot run guest code", |thread| {
        next(thread, Next(|thread, _| thread.collect_garbage()), 0)
    });
}

fn an_item_is_the_same_memory_by_either_name() {
    gives("new", |thread| {
        let [old, new] = ["old", "new"].map(|it| Value::from(Str::new(thread.heap(), it)));
        let buffer = Buffer::new(thread.heap(), 1, Value::NULL);
        let item = Item::new(buffer.clone(), 0);
        let overwrite = function(thread, 1, |b| {
            let (buffer, zero) = (b.guard_buffer(b.operand(0))?, b.constant(0));
            let old = b.constant(old);
            b.store_item(buffer, zero, old)?;
            item.store(b, new);
            b.load_item(buffer, zero)
        })?;
        call_until_hot(thread, &overwrite, &[buffer.into()])
    });
}

fn a_guard_must_come_before_its_load() {
    fails("an operand is used where its step may not have run", |thread| {
        let load = function(thread, 1, |b| {
            let (value, mut proof) = (b.operand(0), None);
            let is_object = b.is_cell(value);
            b.if_then(is_object, |b| proof = Instance::<Counter>::guard(b, value).ok());
            let count = field!(Counter, 0).load(b, proof.unwrap());
            Ok(b.box_int(count))
        })?;
        thread.call(&load, &[Value::int(1)])
    });
}

fn unboxing_needs_a_guard() {
    fails("UnboxInt53 does not check its operand", |thread| {
        let unbox = function(thread, 1, |b| {
            let whole = b.unary(Unary::UnboxInt53, Type::Value, b.parameter(0));
            Ok(b.box_int53(whole.typed()))
        })?;
        thread.call(&unbox, &[Value::double(1e18)])
    });
}

fn builders_cannot_be_swapped() {
    fails("swapped for another function's", |thread| {
        let none = function(thread, 0, |outer| {
            let swapped = function(thread, 3, |inner| {
                std::mem::swap(outer, inner);
                Ok(inner.constant(Value::NULL))
            });
            assert!(swapped.is_err() && thread.catch_value().is_ok());
            Ok(outer.operand(2))
        })?;
        thread.call(&none, &[])
    });
}

fn a_suspended_frame_keeps_its_values() {
    gives("first", |thread| {
        let remember = function(thread, 2, |b| {
            b.resumable(b.operand(0));
            let kept = b.local(Type::Value);
            b.set(kept, b.operand(1));
            let nothing = b.constant(Value::NULL);
            b.suspend(&[nothing.into()]);
            Ok(b.get(kept).typed())
        })?;
        (0..4).try_fold(Value::NULL, |_, _| {
            let record = Suspended::new(thread.heap());
            thread.call(
                &remember,
                &[record.clone().into(), Str::new(thread.heap(), "first").into()],
            )?;
            assert!(record.is_suspended());
            thread.collect_garbage();
            thread.call(&remember, &[record.into(), Value::NULL])
        })
    });
}
