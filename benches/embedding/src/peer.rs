//! The crossings in `rquickjs`, at its best: inside one `with`, and with the struct converted by hand.

use std::hint::black_box;

use rquickjs::class::Trace;
use rquickjs::{
    Class, Context, Ctx, Function, JsLifetime, Object, Result, Runtime, TypedArray, Value,
};

use crate::{Clock, Crossing, LOOP, Order, SCRIPT};

#[derive(Trace, JsLifetime)]
#[rquickjs::class]
struct Tally {
    #[qjs(get, set)]
    total: i32,
}

#[rquickjs::methods]
impl Tally {
    fn add(&mut self, amount: i32) {
        self.total += amount;
    }
}

/// A runtime is what has a heap and limits of its own there.
pub fn new_context(line: &str) -> Context {
    let context = Context::full(&Runtime::new().unwrap()).unwrap();
    assert_eq!(context.with(|ctx| ctx.eval::<i32, _>(line).unwrap()), 42);
    context
}

fn reorder<'js>(ctx: &Ctx<'js>, function: &Function<'js>, order: &Order) -> Result<Order> {
    let object = Object::new(ctx.clone())?;
    object.set("id", order.id)?;
    object.set("item", &*order.item)?;
    object.set("price", order.price)?;
    object.set("paid", order.paid)?;
    let it: Object = function.call((object,))?;
    Ok(Order {
        id: it.get("id")?,
        item: it.get("item")?,
        price: it.get("price")?,
        paid: it.get("paid")?,
    })
}

pub fn run(crossing: Crossing, clock: Clock) {
    Context::full(&Runtime::new().unwrap()).unwrap().with(|ctx| run_in(&ctx, crossing, clock));
}

fn run_in<'js>(ctx: &Ctx<'js>, crossing: Crossing, clock: Clock) {
    let all: Object = ctx.eval(SCRIPT).unwrap();
    let function = |name: &str| all.get::<_, Function<'js>>(name).unwrap();
    let mut count_by = |name, host: Value<'js>| {
        let count = function(name);
        clock(&mut || assert_eq!(count.call::<_, i32>((host.clone(), LOOP)).unwrap(), LOOP));
    };
    match crossing {
        Crossing::HostFunction => count_by(
            "callFunction",
            Function::new(ctx.clone(), |a: i32, b: i32| a + b).unwrap().into_value(),
        ),
        Crossing::HostMethod => count_by(
            "callMethod",
            Class::instance(ctx.clone(), Tally { total: 0 }).unwrap().into_value(),
        ),
        Crossing::Empty => {
            let empty = function("empty");
            clock(&mut || empty.call::<_, ()>(()).unwrap());
        }
        Crossing::Numbers => {
            let add = function("add");
            clock(&mut || assert_eq!(add.call::<_, i32>(black_box((2, 3))).unwrap(), 5));
        }
        Crossing::Text => {
            let greet = function("greet");
            clock(&mut || {
                assert_eq!(greet.call::<_, String>(("Perigord",)).unwrap(), "hello, Perigord")
            });
        }
        Crossing::Struct => {
            let (function, order) = (function("reorder"), Order::sent());
            clock(&mut || reorder(ctx, &function, &order).unwrap().check());
        }
        Crossing::List => {
            let reverse = function("reverse");
            clock(&mut || {
                assert_eq!(reverse.call::<_, Vec<i32>>((Vec::from_iter(0..1000),)).unwrap()[0], 999)
            });
        }
        Crossing::Bytes => {
            let mark = function("mark");
            clock(&mut || {
                let bytes = TypedArray::<u8>::new(ctx.clone(), vec![7; 1 << 20]).unwrap();
                assert_eq!(mark.call::<_, Object>((bytes,)).unwrap().get::<_, u8>(0).unwrap(), 8);
            });
        }
        Crossing::NewContext(line) => clock(&mut || drop(new_context(line))),
    }
}
