//! A value keeps its object wherever Rust puts it, and no longer than that.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use libtest_mimic::Trial;
use perigord::language::{
    Effects, Env, Ephemerons, Function, Gc, Instance, Machine, Slot, Source, Str, Thread, Trace,
    Type, Value, WeakRef, field, heap_type, interop, with_deep_stack,
};

use super::{call_until_hot, context, fails, function, gives};
use crate::support::trials_of;

pub fn trials() -> Vec<Trial> {
    trials_of![
        a_vector_keeps_its_values,
        a_field_that_is_not_traced_keeps_its_value,
        a_slot_keeps_its_value_wherever_it_is,
        closures_keep_what_they_capture,
        a_tree_keeps_its_constants_while_it_is_built,
        a_deep_stack_does_not_hide_the_one_beneath,
        cycles_are_freed,
        weak_references_do_not_keep_their_targets,
        an_ended_context_drops_every_object,
        a_value_that_outlives_its_context_is_refused,
        a_reference_outlasts_the_end_of_its_context,
        a_value_of_another_context_is_refused,
    ]
}

fn text(thread: &Thread, text: &str) -> Value {
    Str::new(thread.heap(), text).into()
}

/// Collects, with the stack wiped of stale words, and then fills whatever was freed.
fn churn(thread: &Thread) {
    std::hint::black_box([0_u8; 16 << 10]);
    thread.collect_garbage();
    (0..64).for_each(|_| _ = text(thread, "overwritten"));
    thread.collect_garbage();
}

fn a_vector_keeps_its_values() {
    gives("item 0, item 99", |thread| {
        let items: Vec<_> = (0..100).map(|index| text(thread, &format!("item {index}"))).collect();
        churn(thread);
        let item = |index: usize| items[index].cast::<Str>().unwrap();
        Ok(text(thread, &format!("{}, {}", item(0), item(99))))
    });
}

struct Forgetful {
    listed: Slot,
    forgotten: Slot,
    plain: Value,
}

heap_type!(Forgetful, "forgetful", [listed]);

fn forgetful(thread: &Thread) -> Gc<Forgetful> {
    let [listed, forgotten] = ["listed", "forgotten"].map(|it| Slot::new(text(thread, it)));
    thread.heap().alloc(Forgetful { listed, forgotten, plain: text(thread, "plain") })
}

fn a_field_that_is_not_traced_keeps_its_value() {
    gives("listed forgotten plain", |thread| {
        let it = forgetful(thread);
        churn(thread);
        let all = [it.listed.get(), it.forgotten.get(), it.plain.clone()];
        Ok(text(thread, &all.map(|it| it.cast::<Str>().unwrap().to_string()).join(" ")))
    });
    fails("the field `forgotten`, which is not traced", |thread| {
        function(thread, 0, |b| {
            let it = Instance::constant(b, forgetful(thread));
            Ok(field!(Forgetful, forgotten).load(b, it))
        })?;
        unreachable!()
    });
}

#[derive(Trace)]
struct Slots {
    fixed: Slot,
    movable: RefCell<Vec<Slot>>,
}

heap_type!(Slots, "slots");

fn a_slot_keeps_its_value_wherever_it_is() {
    gives("stored by a tree, moved out", |thread| {
        let movable = RefCell::new(vec![Slot::new(text(thread, "moved out"))]);
        let slots = thread.heap().alloc(Slots { fixed: Slot::default(), movable });
        let store = function(thread, 2, |b| {
            let slots = Instance::<Slots>::guard(b, b.operand(0))?;
            field!(Slots, fixed).store(b, slots, b.operand(1));
            Ok(b.constant(Value::NULL))
        })?;
        call_until_hot(thread, &store, &[slots.clone().into(), text(thread, "stored by a tree")])?;
        let moved = slots.movable.take();
        churn(thread);
        let [first, second] = [&slots.fixed, &moved[0]].map(|it| it.get().cast::<Str>().unwrap());
        Ok(text(thread, &format!("{first}, {second}")))
    });
}

fn closures_keep_what_they_capture() {
    gives("lazy, builtin", |thread| {
        let lazy = Function::new(thread, "lazy", &[], &[Type::Value]);
        let captured = ["lazy", "builtin"].map(|it| Str::new(thread.heap(), it));
        let defined = lazy.define_lazily(move |_, _, b| {
            let (first, second) = (captured[0].to_string(), captured[1].clone());
            let join = move |thread: &Thread, ()| Ok(text(thread, &format!("{first}, {second}")));
            let result = b.builtin("join", Effects::ANY, (), join).unwrap();
            b.ret(&[result.into()]);
            Ok(())
        });
        defined.unwrap();
        churn(thread);
        call_until_hot(thread, &lazy, &[])?;
        churn(thread);
        thread.call(&lazy, &[])
    });
}

fn a_tree_keeps_its_constants_while_it_is_built() {
    gives("constant", |thread| {
        let constant = function(thread, 0, |b| {
            let callee = function(thread, 0, |b| Ok(b.constant(text(thread, "constant")))).unwrap();
            let result = b.call(&callee, &[])?;
            drop(callee);
            churn(thread);
            Ok(result.typed())
        })?;
        call_until_hot(thread, &constant, &[])
    });
}

fn a_deep_stack_does_not_hide_the_one_beneath() {
    let script = r#"(() => {
        const kept = Array.from({ length: 50 }, (_, i) => ({ name: "kept " + i }));
        return Polyglot.eval("inline", "") + kept[49].name;
    })()"#;
    for jit in [false, true] {
        let context = context(jit, |thread| {
            with_deep_stack(|| {
                churn(thread);
                let overflow =
                    "try { (function f() { f(); })() } catch (error) { error.name + ', ' }";
                Env::of(thread).eval(thread, "js", &Source::new("deep.js", overflow))
            })
        });
        assert_eq!(context.eval("js", script).unwrap().to_string(), "RangeError, kept 49");
    }
}

thread_local! {
    static DROPPED: Cell<usize> = const { Cell::new(0) };
    static SMUGGLED: RefCell<Option<Gc<Node>>> = const { RefCell::new(None) };
}

#[derive(Trace)]
enum Edge {
    Typed(Gc<Node>),
    Any { value: Value },
    Code(Function),
}

#[derive(Default, Trace)]
struct Node {
    name: String,
    slot: Slot,
    edges: RefCell<Vec<Edge>>,
    #[trace(skip)]
    _counter: Counter,
}

heap_type!(Node, "node");

#[derive(Default)]
struct Counter;

impl Drop for Counter {
    fn drop(&mut self) {
        DROPPED.set(DROPPED.get() + 1);
    }
}

/// Four nodes in a ring, joined in four ways.
fn ring(thread: &Thread) -> Gc<Node> {
    let [a, b, c, d] = ["a", "b", "c", "d"]
        .map(|it| thread.heap().alloc(Node { name: it.into(), ..Node::default() }));
    a.edges.borrow_mut().push(Edge::Typed(b.clone()));
    b.edges.borrow_mut().push(Edge::Any { value: c.clone().into() });
    c.slot.set(d.clone().into());
    let code = function(thread, 0, |b| Ok(b.constant(a.clone().into()))).unwrap();
    d.edges.borrow_mut().push(Edge::Code(code));
    a
}

fn cycles_are_freed() {
    gives("a", |thread| {
        let (before, kept) = (DROPPED.get(), ring(thread));
        (0..100).for_each(|_| _ = ring(thread));
        churn(thread);
        // A stale word on the stack may keep a ring.
        assert!((390..=400).contains(&(DROPPED.get() - before)), "{}", DROPPED.get() - before);
        let mut at = kept;
        for _ in 0..4 {
            let next = match at.edges.borrow().first() {
                Some(Edge::Typed(node)) => node.clone().into(),
                Some(Edge::Any { value }) => value.clone(),
                Some(Edge::Code(code)) => thread.call(code, &[])?,
                None => at.slot.get(),
            };
            at = next.cast().unwrap();
        }
        Ok(text(thread, &at.name))
    });
}

fn weak_references_do_not_keep_their_targets() {
    gives("value", |thread| {
        let (table, kept) = (Ephemerons::new(thread.heap()), Value::from(ring(thread)));
        let refer = |target: Value| {
            table.insert(target.clone(), text(thread, "value"));
            WeakRef::new(thread.heap(), target)
        };
        let (strong, weak): (_, Vec<_>) =
            (refer(kept.clone()), (0..50).map(|_| refer(ring(thread).into())).collect());
        churn(thread);
        assert!(weak.iter().filter(|it| it.get().is_some()).count() < 5);
        Ok(table.get(strong.get().unwrap()).unwrap())
    });
}

fn an_ended_context_drops_every_object() {
    let before = DROPPED.get();
    let context = context(true, |thread| {
        let (captured, looped) = (ring(thread), ring(thread));
        looped.edges.borrow_mut().push(Edge::Typed(looped.clone()));
        thread.state_with(|| Rc::new(looped));
        let holder = captured.clone();
        let code = function(thread, 0, |b| {
            b.builtin("name", Effects::ANY, (), move |thread, ()| Ok(text(thread, &captured.name)))
        })?;
        holder.edges.borrow_mut().extend([Edge::Code(code), Edge::Typed(holder.clone())]);
        Ok(holder.into())
    });
    let kept = context.eval("inline", "").unwrap();
    assert_eq!(DROPPED.get(), before);
    drop(context);
    assert_eq!(DROPPED.get(), before + 8);
    drop(kept);
}

fn smuggle() -> perigord::Context {
    let context = context(false, |thread| {
        SMUGGLED.set(Some(ring(thread)));
        Ok(Value::NULL)
    });
    context.eval("inline", "").unwrap();
    context
}

fn a_value_that_outlives_its_context_is_refused() {
    drop(smuggle());
    fails("after its context ended", |thread| {
        Ok(text(thread, &SMUGGLED.with_borrow(|it| it.clone()).unwrap().name))
    });
}

fn a_reference_outlasts_the_end_of_its_context() {
    let context = smuggle();
    let first = SMUGGLED.take().unwrap();
    let edges = first.edges.borrow();
    let Edge::Typed(second) = &edges[0] else { unreachable!() };
    let names = [&first.name, &second.name];
    drop(context);
    drop(smuggle());
    assert_eq!(names, ["a", "b"]);
}

fn a_value_of_another_context_is_refused() {
    fn foreign() -> Value {
        SMUGGLED.with_borrow(|it| it.clone()).unwrap().into()
    }
    let _owner = smuggle();
    let uses: [super::Body; 5] = [
        |_| Ok(foreign()),
        |thread| interop::execute(thread, foreign(), &[]),
        |thread| {
            Ok(thread.heap().alloc(Node { slot: Slot::new(foreign()), ..Node::default() }).into())
        },
        |thread| function(thread, 0, |b| Ok(b.constant(foreign()))).map(|_| Value::NULL),
        |thread| {
            ring(thread).slot.set(foreign());
            Ok(Value::NULL)
        },
    ];
    uses.into_iter().for_each(|body| fails("a context other than its own", body));
}
