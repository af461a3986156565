//! Bough's objects, and how they answer calls and other languages.

use perigord::language::interop::{Adapter, Guard, Receiver, Traits};
use perigord::language::prelude::*;

shaped_type!(pub struct Closure, "closure", 2);
shaped_type!(pub struct Pair, "pair", 2);
shaped_type!(pub struct Record, "record", 0);

/// A closure's function, which takes the closure and then the arguments.
pub const CODE: u32 = 0;
/// A buffer of the variables that a closure uses from outside.
pub const CAPTURED: u32 = 1;
pub const FIRST: u32 = 0;
pub const REST: u32 = 1;

/// The function of a closure that takes this many arguments.
fn code_of(callee: &Value, arguments: usize) -> Option<Function> {
    let code = Function::from_value(&callee.cast::<Closure>()?.slot(CODE))?;
    (code.parameters().len() == 1 + arguments).then_some(code)
}

pub struct Call;

impl Operation for Call {
    fn name(&self) -> &str {
        "call"
    }

    fn specialise(&self, thread: &Thread, site: &mut Attach, operands: &[Value]) {
        let Some(known) = code_of(&operands[0], operands.len() - 1) else {
            if !operands[0].is::<Closure>() {
                Message::Execute.specialise(thread, site, operands);
            }
            return;
        };
        let is_megamorphic = site.is_full();
        if is_megamorphic {
            site.clear();
        }
        site.record("call", |m| {
            let operands = m.operands();
            let code = Instance::<Closure>::guard(m, operands[0])?.load(m, CODE);
            if is_megamorphic {
                return m.call_value(code, &operands);
            }
            m.guard_eq(code, Value::from(known.clone()), "another callee")?;
            Ok(m.call(&known, Reg::all_untyped(&operands))?.typed())
        });
    }

    fn fallback(&self, thread: &Thread, operands: &[Value]) -> Result<Value, Unwind> {
        interop::execute(thread, operands[0].clone(), &operands[1..])
    }
}

impl Receiver for Closure {
    fn traits(_: Gc<Self>, _: &Thread) -> Traits {
        Traits::EXECUTABLE
    }

    fn execute(this: Gc<Self>, thread: &Thread, args: &[Value]) -> Result<Value, Unwind> {
        let Some(code) = code_of(&this.clone().into(), args.len()) else {
            let message = format!("this function cannot take {} arguments", args.len());
            return Err(interop::fail(thread, FailureKind::Type, message));
        };
        interop::call_adapter(thread, &code, this, args)
    }

    fn adapter(_: Gc<Self>, thread: &Thread, message: &Message, args: &[Value]) -> Option<Adapter> {
        let call = |b: &mut Builder| {
            b.hide_from_traces();
            Ok(b.site(Call, &b.operands()))
        };
        (*message == Message::Execute).then(|| {
            Adapter::new(Function::build(thread, "call", 1 + args.len(), call), Guard::Header)
        })
    }
}

impl Receiver for Record {}

fn items(list: Gc<Pair>) -> impl Iterator<Item = Value> {
    std::iter::successors(Some(list), |pair| pair.slot(REST).cast()).map(|pair| pair.slot(FIRST))
}

impl Receiver for Pair {
    fn traits(_: Gc<Self>, _: &Thread) -> Traits {
        Traits::ELEMENTS
    }

    fn size(this: Gc<Self>, _: &Thread) -> Result<u64, Unwind> {
        Ok(items(this).count() as u64)
    }

    fn read_element(this: Gc<Self>, thread: &Thread, index: u64) -> Result<Value, Unwind> {
        let missing = || interop::fail(thread, FailureKind::Range, "the list is too short");
        items(this).nth(index as usize).ok_or_else(missing)
    }
}
