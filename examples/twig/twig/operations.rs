//! What Twig does to values: for each operation its cases, and last its full meaning.

use std::cell::RefCell;
use std::collections::HashMap;

use perigord::language::interop::{self, FailureKind, Message, Receiver, Traits};
use perigord::language::{
    Assumption, Attach, Case, Function, Gc, Instance, Machine, Number, Operation, Reg, Slot, Step,
    Thread, Trace, Unwind, Value, field, heap_type,
};

pub struct Arithmetic<const SIGN: char>;
struct OnInts<const SIGN: char>;
struct OnNumbers<const SIGN: char>;

impl<const SIGN: char> Case for OnInts<SIGN> {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Reg<Value>> {
        let (a, b) = (m.guard_int(m.operand(0))?, m.guard_int(m.operand(1))?);
        let result = match SIGN {
            '+' => m.checked_add(a, b)?,
            '-' => m.checked_sub(a, b)?,
            '*' => m.checked_mul(a, b)?,
            _ => return Ok(less(m, a, b)),
        };
        Ok(m.box_int(result))
    }
}

impl<const SIGN: char> Case for OnNumbers<SIGN> {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Reg<Value>> {
        let (a, b) = (m.guard_number(m.operand(0))?, m.guard_number(m.operand(1))?);
        let result = match SIGN {
            '+' => m.add(a, b),
            '-' => m.sub(a, b),
            '*' => m.mul(a, b),
            _ => return Ok(less(m, a, b)),
        };
        // Adding zero turns -0, which ints do not have, into 0.
        let result = m.add(result, 0.0);
        Ok(m.box_double(result))
    }
}

fn less<T: Number>(m: &mut impl Machine, a: Reg<T>, b: Reg<T>) -> Reg<Value> {
    let holds = m.lt(a, b);
    m.box_bool(holds)
}

impl<const SIGN: char> Operation for Arithmetic<SIGN> {
    fn name(&self) -> &str {
        "arithmetic"
    }

    fn specialise(&self, _: &Thread, site: &mut Attach, operands: &[Value]) {
        if site.misses() == 0 && operands.iter().all(|value| value.as_int().is_some()) {
            site.add(OnInts::<SIGN>);
        } else if operands.iter().all(|value| value.is_number()) {
            site.replace(OnNumbers::<SIGN>);
        }
    }

    fn fallback(&self, thread: &Thread, operands: &[Value]) -> Result<Value, Unwind> {
        let (Some(a), Some(b)) = (operands[0].as_number(), operands[1].as_number()) else {
            return Err(interop::fail(
                thread,
                FailureKind::Type,
                format!("`{SIGN}` needs numbers"),
            ));
        };
        Ok(match SIGN {
            '+' => Value::number(a + b + 0.0),
            '-' => Value::number(a - b + 0.0),
            '*' => Value::number(a * b + 0.0),
            _ => Value::bool(a < b),
        })
    }
}

#[derive(Trace)]
pub struct Global {
    name: String,
    value: Slot<Value>,
    set_once: Assumption,
}

heap_type!(Global, "global");

#[derive(Default)]
struct Globals(RefCell<HashMap<String, Gc<Global>>>);

impl Global {
    pub fn named(thread: &Thread, name: &str) -> Gc<Global> {
        let new = || {
            let (name, value) = (name.into(), Slot::new(Value::EMPTY));
            let set_once = Assumption::new("a global is defined once");
            thread.heap().alloc(Global { name, value, set_once })
        };
        thread.state::<Globals>().0.borrow_mut().entry(name.into()).or_insert_with(new).clone()
    }

    pub fn set(&self, value: Value) {
        if !self.value.replace(value).is_empty() {
            self.set_once.invalidate();
        }
    }
}

pub struct ReadGlobal(pub Gc<Global>);
struct Constant(Value, Assumption);
struct Changing(Gc<Global>);

impl Case for Constant {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Reg<Value>> {
        m.assume(&self.1)?;
        Ok(m.constant(self.0.clone()))
    }
}

impl Case for Changing {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Reg<Value>> {
        let global = Instance::constant(m, self.0.clone());
        Ok(field!(Global, value).load(m, global))
    }
}

impl Operation for ReadGlobal {
    fn name(&self) -> &str {
        "read global"
    }

    fn specialise(&self, _: &Thread, site: &mut Attach, _: &[Value]) {
        let Global { value, set_once, .. } = &*self.0;
        if !set_once.holds() {
            site.replace(Changing(self.0.clone()));
        } else if !value.get().is_empty() {
            site.add(Constant(value.get(), set_once.clone()));
        }
    }

    fn fallback(&self, thread: &Thread, _: &[Value]) -> Result<Value, Unwind> {
        let undefined = || {
            interop::fail(
                thread,
                FailureKind::Reference,
                format!("`{}` is not defined", self.0.name),
            )
        };
        Some(self.0.value.get()).filter(|value| !value.is_empty()).ok_or_else(undefined)
    }
}

#[derive(Trace)]
pub struct Procedure(pub Function);

heap_type!(Procedure, "procedure");

impl Receiver for Procedure {
    fn traits(_: Gc<Self>, _: &Thread) -> Traits {
        Traits::EXECUTABLE
    }

    fn execute(this: Gc<Self>, thread: &Thread, args: &[Value]) -> Result<Value, Unwind> {
        if args.len() != this.0.parameters().len() {
            let message = format!("`{}` cannot take {} arguments", this.0.name(), args.len());
            return Err(interop::fail(thread, FailureKind::Type, message));
        }
        thread.call(&this.0, args)
    }
}

pub struct Call;
struct SameCallee(Value, Function);

impl Case for SameCallee {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Reg<Value>> {
        let operands = m.operands();
        m.guard_eq(operands[0], self.0.clone(), "another callee")?;
        Ok(m.call(&self.1, Reg::all_untyped(&operands[1..]))?.typed())
    }
}

impl Operation for Call {
    fn name(&self) -> &str {
        "call"
    }

    fn specialise(&self, thread: &Thread, site: &mut Attach, operands: &[Value]) {
        match operands[0].cast::<Procedure>() {
            Some(callee) if callee.0.parameters().len() == operands.len() - 1 => {
                site.add(SameCallee(operands[0].clone(), callee.0.clone()));
            }
            _ => Message::Execute.specialise(thread, site, operands),
        }
    }

    fn fallback(&self, thread: &Thread, operands: &[Value]) -> Result<Value, Unwind> {
        interop::execute(thread, operands[0].clone(), &operands[1..])
    }
}
