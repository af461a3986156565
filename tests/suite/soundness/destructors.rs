//! Destructors cannot upset a collection.

use std::cell::RefCell;
use std::rc::Rc;

use libtest_mimic::Trial;
use perigord::language::{Gc, Slot, Str, Trace, Value, heap_type};
use perigord::{Context, HostObject};

use super::{context, fails, gives};
use crate::support::trials_of;

pub fn trials() -> Vec<Trial> {
    trials_of![
        a_host_value_may_use_its_context_as_it_dies,
        an_object_cannot_follow_a_dead_one,
        an_object_cannot_bring_a_dead_one_back,
        an_object_keeps_its_numbers_as_it_dies,
    ]
}

/// Adds a new object to a script's array when it is dropped.
struct Testament(perigord::Value);

impl HostObject for Testament {}

impl Drop for Testament {
    fn drop(&mut self) {
        _ = self.0.invoke("push", (vec!["last".to_owned(), "words".into()],));
    }
}

fn a_host_value_may_use_its_context_as_it_dies() {
    let makers: [fn(&Context, Testament) -> perigord::Result<perigord::Value>; 2] = [
        |context, testament| context.value(Rc::new(testament)),
        |context, testament| Ok(context.function(move || testament.0.is_array())),
    ];
    for make in makers {
        let context = context(true, |_| unreachable!());
        let log = context.eval("js", "globalThis.log = []").unwrap();
        let maker = context.variadic(move |context, _| make(context, Testament(log.clone())));
        context.globals("js").unwrap().set("make", maker).unwrap();
        let script = "for (let i = 0; i < 100; i++) make(); log.length";
        let dead = context.eval("js", script).unwrap().to::<i32>().unwrap();
        // Those that have become old wait for a major collection, and the stack may hold a stale address.
        assert!(dead > 80, "{dead}");
        context.collect_garbage();
        let dead = context.eval("js", "log.length").unwrap().to::<i32>().unwrap();
        assert!(dead >= 98, "{dead}");
        let script = "[...new Set(log.map((words) => words[0] + ' ' + words[1]))].join()";
        assert_eq!(context.eval("js", script).unwrap().to_string(), "last words");
    }
}

#[derive(Trace)]
struct Dying {
    name: Gc<Str>,
    number: Slot<i32>,
    #[trace(skip)]
    at_death: fn(&Dying),
}

heap_type!(Dying, "dying");

impl Drop for Dying {
    fn drop(&mut self) {
        if WATCHING.replace(false) {
            (self.at_death)(self);
        }
    }
}

thread_local! {
    static WATCHING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
    static LEFT: RefCell<Value> = RefCell::default();
}

/// Lets some objects die, the first of them with these last words, and gives what it has left.
fn let_die(thread: &perigord::language::Thread, at_death: fn(&Dying)) -> Value {
    for _ in 0..10 {
        let name = Str::new(thread.heap(), "a name");
        thread.heap().alloc(Dying { name, number: Slot::new(7), at_death });
    }
    WATCHING.set(true);
    thread.collect_garbage();
    LEFT.take()
}

fn an_object_cannot_follow_a_dead_one() {
    fails("used by a destructor", |thread| Ok(let_die(thread, |it| _ = it.name.len())));
}

fn an_object_cannot_bring_a_dead_one_back() {
    fails("used by a destructor", |thread| {
        Ok(let_die(thread, |it| LEFT.set(it.name.clone().into())))
    });
}

fn an_object_keeps_its_numbers_as_it_dies() {
    gives("7", |thread| Ok(let_die(thread, |it| LEFT.set(it.number.get().into()))));
}
