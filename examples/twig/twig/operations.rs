//! What Twig does to values.

use std::cell::RefCell;
use std::collections::HashMap;

use perigord::language::prelude::*;

type Ints = [Reg<i32>; 2];
type Numbers = [Reg<f64>; 2];

pub fn primitive(b: &mut Builder, word: &str, operands: &[Reg<Value>]) -> Option<Reg<Value>> {
    let new = Specialised::new(word);
    let arithmetic = match (word, operands.len()) {
        ("+", 2) => new
            .case(|m, [a, b]: Ints| m.checked_add(a, b))
            .replacing(|m, [a, b]: Numbers| Ok(m.add(a, b))),
        ("-", 2) => new
            .case(|m, [a, b]: Ints| m.checked_sub(a, b))
            .replacing(|m, [a, b]: Numbers| Ok(m.sub(a, b))),
        // Adding zero turns -0, which ints do not have, into 0.
        ("*", 2) => {
            new.case(|m, [a, b]: Ints| m.checked_mul(a, b)).replacing(|m, [a, b]: Numbers| {
                let product = m.mul(a, b);
                Ok(m.add(product, 0.0))
            })
        }
        ("<", 2) => new
            .case(|m, [a, b]: Ints| Ok(m.lt(a, b)))
            .replacing(|m, [a, b]: Numbers| Ok(m.lt(a, b))),
        ("print", 1) => return Some(b.call_rust("print", operands, print)),
        ("load", 2) => return Some(b.call_rust("load", operands, load)),
        (_, count) => match (word.split_at_checked(1)?, count) {
            ((":", name), 1) => return Some(b.site(Message::ReadMember(name.into()), operands)),
            ((".", name), 1..) => {
                return Some(b.site(Message::InvokeMember(name.into()), operands));
            }
            _ => return None,
        },
    };
    Some(b.site(arithmetic, operands))
}

fn print(thread: &Thread, values: &[Value]) -> Result<Value, Unwind> {
    Env::of(thread).write_out((interop::display(thread, values[0].clone())? + "\n").as_bytes());
    Ok(values[0].clone())
}

fn load(thread: &Thread, values: &[Value]) -> Result<Value, Unwind> {
    let text = |index: usize| interop::display(thread, values[index].clone());
    Env::of(thread).eval_file(thread, &text(0)?, text(1)?)
}

#[derive(Trace)]
pub struct Global {
    name: String,
    value: Slot<Value>,
    set_once: Assumption,
}

heap_type!(Global, "global");

impl Global {
    fn named(thread: &Thread, name: &str) -> Gc<Global> {
        let (value, set_once) =
            (Slot::new(Value::EMPTY), Assumption::new("a global is defined once"));
        let new = || thread.heap().alloc(Global { name: name.into(), value, set_once });
        let all = thread.state::<RefCell<HashMap<String, Gc<Global>>>>();
        all.borrow_mut().entry(name.into()).or_insert_with(new).clone()
    }

    pub fn define(b: &mut Builder, thread: &Thread, name: &str, value: Reg<Value>) -> Reg<Value> {
        let global = Global::named(thread, name);
        b.call_rust("def", &[value], move |_, values| {
            if !global.value.replace(values[0].clone()).is_empty() {
                global.set_once.invalidate();
            }
            Ok(values[0].clone())
        })
    }

    pub fn read(b: &mut Builder, thread: &Thread, name: &str) -> Reg<Value> {
        b.site(ReadGlobal(Global::named(thread, name)), &[])
    }
}

struct ReadGlobal(Gc<Global>);

impl Operation for ReadGlobal {
    fn name(&self) -> &str {
        "read global"
    }

    fn specialise(&self, _: &Thread, site: &mut Attach, _: &[Value]) {
        let Global { value, set_once, .. } = &*self.0;
        if !set_once.holds() {
            site.record("changing", |m| {
                let global = Instance::constant(m, self.0.clone());
                Ok(field!(Global, value).load(m, global))
            });
        } else if !value.get().is_empty() {
            site.record("constant", |m| m.assume(set_once).map(|()| m.constant(value.get())));
        }
    }

    fn fallback(&self, thread: &Thread, _: &[Value]) -> Result<Value, Unwind> {
        let message = || format!("`{}` is not defined", self.0.name);
        let value = Some(self.0.value.get()).filter(|value| !value.is_empty());
        value.ok_or_else(|| interop::fail(thread, FailureKind::Reference, message()))
    }
}
