//! The layouts of libstdc++'s `string` and `function`, whose code a module often lacks.
//! Their memory is `malloc`'s, as that of the usual `operator new` is.

use std::sync::{LazyLock, OnceLock};

use perigord_engine::interop::Message;

use self::abi::{Kind, Signature};
use self::calls::call_c as call;
use super::types::{Form, Type};
use crate::bindings::model::prelude::*;

/// A string is a pointer, a length, and then either the text itself or the capacity.
const INLINE_TEXT: usize = 16;

pub(crate) fn make_string(bytes: &[u8], at: Address) {
    at.zero(32);
    if bytes.len() < 16 {
        (at + INLINE_TEXT).write_bytes(bytes);
        at.set_pointer(at + INLINE_TEXT);
    } else {
        at.set_pointer(Address::allocate_text(bytes));
        (at + INLINE_TEXT).write(8, bytes.len() as u64);
    }
    (at + 8).write(8, bytes.len() as u64);
}

pub(crate) fn string_bytes<'a>(at: Address) -> &'a [u8] {
    at.pointer().bytes((at + 8).word())
}

pub(super) fn destroy_string(at: Address) {
    if at.pointer() != at + INLINE_TEXT {
        at.pointer().free();
    }
}

/// A function is two words of data, the code that manages them, and the code that calls them.
const MANAGER: usize = 16;
const INVOKER: usize = 24;
const CLONE: u64 = 2;
const DESTROY: u64 = 3;

/// The manager of scripts' functions, whose data is a counted reference to a [`Persistent`].
static SCRIPT_MANAGER: LazyLock<Address> = LazyLock::new(|| {
    let signature = Signature::c(&[Kind::I64, Kind::I64, Kind::I32], Some(Kind::I32));
    stubs::permanent_entry("manage std::function", signature, |_, cells, _| {
        let (target, source) = (Address(cells[0] as usize), Address(cells[1] as usize));
        match cells[2] {
            CLONE => target.set_pointer(Persistent::retain(source.pointer())),
            DESTROY => Persistent::release(target.pointer()),
            // It has no type, and no object, that C++ could ask for.
            _ => target.set_pointer(Address::NULL),
        }
        Ok(())
    })
});

/// The invoker takes the data, and then each argument by reference.
fn invoker_plan(function: &Type) -> Result<Plan, String> {
    let Form::Function(prototype) = &function.form else {
        return Err("it has no function type".into());
    };
    let mut plan = prototype.plan_result(true)?;
    for ty in &prototype.parameters {
        let is_reference = matches!(&ty.form, Form::Pointer(pointer) if pointer.is_reference);
        let argument = Argument { ty: ty.shared(), is_consumed: false };
        plan.push_argument(argument, is_reference.then_some(&[Piece::WORD]));
    }
    Ok(plan)
}

pub(crate) fn invocation(title: String, function: &Type) -> Result<Routine, String> {
    Ok(Routine::new(title, invoker_plan(function)?, Target::Through(vec![INVOKER])))
}

pub(crate) fn make_function(
    thread: &Thread,
    function: &Type,
    invoker: &OnceLock<Address>,
    value: Value,
    at: Address,
) -> Outcome<()> {
    if invoker.get().is_none() {
        let refusal = |reason| format!("a script cannot be this std::function: {reason}");
        let plan = invoker_plan(function).map_err(|reason| type_error(thread, refusal(reason)))?;
        let callback = Callback::new(thread, "std::function".into(), plan, Message::Execute, None);
        _ = invoker.set(callback.code(&[0]));
    }
    at.set_pointer(Address(Arc::into_raw(Persistent::new(thread, value)) as usize));
    (at + MANAGER).set_pointer(*SCRIPT_MANAGER);
    (at + INVOKER).set_pointer(*invoker.wait());
    Ok(())
}

/// Null for an empty function, or the script's own function if it holds one.
pub(crate) fn script_function(thread: &Thread, at: Address) -> Option<Value> {
    match (at + MANAGER).pointer() {
        Address::NULL => Some(Value::NULL),
        manager if manager == *SCRIPT_MANAGER => Some(Persistent::at(at.pointer()))
            .filter(|it| it.is_owned_by(thread))
            .map(|it| it.value),
        _ => None,
    }
}

pub(super) fn copy_function(thread: &Thread, from: Address, to: Address) -> Outcome<()> {
    to.copy_from(from, 32);
    manage(thread, to, from, CLONE)
}

pub(super) fn destroy_function(thread: &Thread, at: Address) -> Outcome<()> {
    manage(thread, at, at, DESTROY)
}

fn manage(thread: &Thread, target: Address, source: Address, operation: u64) -> Outcome<()> {
    match (source + MANAGER).pointer() {
        Address::NULL => Ok(()),
        manager => call(thread, manager, &[target, source, Address(operation as usize)]).map(drop),
    }
}
