//! The crossings in Perigord.

use std::hint::black_box;

use perigord::{
    Context, Engine, FromValue, HostClass, IntoArguments, Serde, TypedArray, TypedFunction, Value,
};

use crate::{Clock, Crossing, LOOP, Order, SCRIPT};

#[derive(HostClass)]
struct Tally {
    pub total: i32,
}

#[perigord::methods]
impl Tally {
    pub fn add(&mut self, amount: i32) {
        self.total += amount;
    }
}

pub fn new_context(engine: &Engine, line: &str) -> Context {
    let context = engine.context();
    assert_eq!(context.eval("js", line).unwrap().to::<i32>().unwrap(), 42);
    context
}

fn function<Arguments: IntoArguments, R: FromValue>(
    all: &Value,
    name: &str,
) -> TypedFunction<Arguments, R> {
    all.get(name).unwrap().to().unwrap()
}

pub fn run(crossing: Crossing, clock: Clock) {
    let engine = Engine::new();
    let context = engine.context();
    let all = context.eval("js", SCRIPT).unwrap();
    let mut count_by = |name, host: Value| {
        let count = function::<(&Value, i32), i32>(&all, name);
        clock(&mut || assert_eq!(count.call((&host, LOOP)).unwrap(), LOOP));
    };
    match crossing {
        Crossing::HostFunction => {
            count_by("callFunction", context.function(|a: i32, b: i32| a + b))
        }
        Crossing::HostMethod => count_by("callMethod", context.value(Tally { total: 0 }).unwrap()),
        Crossing::Empty => {
            let empty = function::<(), ()>(&all, "empty");
            clock(&mut || empty.call(()).unwrap());
        }
        Crossing::Numbers => {
            let add = function::<(i32, i32), i32>(&all, "add");
            clock(&mut || assert_eq!(add.call(black_box((2, 3))).unwrap(), 5));
        }
        Crossing::Text => {
            let greet = function::<(&str,), String>(&all, "greet");
            clock(&mut || assert_eq!(greet.call(("Perigord",)).unwrap(), "hello, Perigord"));
        }
        Crossing::Struct => {
            let order = Order::sent();
            let reorder = function::<(Serde<&Order>,), Serde<Order>>(&all, "reorder");
            clock(&mut || reorder.call((Serde(&order),)).unwrap().0.check());
        }
        Crossing::List => {
            let reverse = function::<(Vec<i32>,), Vec<i32>>(&all, "reverse");
            clock(&mut || assert_eq!(reverse.call(((0..1000).collect(),)).unwrap()[0], 999));
        }
        Crossing::Bytes => {
            let mark = function::<(TypedArray<u8>,), Value>(&all, "mark");
            let first = |bytes: Value| bytes.with_slice(|bytes: &[u8]| bytes[0]).unwrap();
            clock(&mut || {
                assert_eq!(first(mark.call((TypedArray(vec![7; 1 << 20]),)).unwrap()), 8)
            });
        }
        Crossing::NewContext(line) => clock(&mut || drop(new_context(&engine, line))),
    }
}
