//! The layouts of `string` and `function`, whose code a module often lacks. Their sizes tell libstdc++'s
//! from libc++'s. Their memory is `malloc`'s, as that of the usual `operator new` is.

use std::sync::LazyLock;

use perigord_engine::interop::Message;

use self::abi::{Kind, Signature};
use self::calls::call_c as call;
use super::types::{Form, Type};
use crate::bindings::model::prelude::*;
use crate::image::instance;

/// In libstdc++ a string is a pointer, a length, and then either the text itself or the capacity.
const INLINE_TEXT: usize = 16;
/// In libc++ it is twice the length and then the text; or else the capacity plus one, the length and a pointer.
const LIBCXX_STRING: usize = 24;

/// Makes one of text that fits inside it, and says whether it does.
pub(super) fn make_short_string(is_libcxx: bool, bytes: &[u8], at: Address) -> bool {
    let fits = bytes.len() < if is_libcxx { LIBCXX_STRING - 1 } else { 16 };
    if fits {
        let text = at + if is_libcxx { 1 } else { INLINE_TEXT };
        text.write_bytes(bytes);
        (text + bytes.len()).write(1, 0);
        match is_libcxx {
            true => at.write(1, 2 * bytes.len() as u64),
            false => make_long_string(false, text, bytes.len(), at),
        }
    }
    fits
}

/// Makes one of text that a zero follows, and that it takes for its own.
pub(super) fn make_long_string(is_libcxx: bool, text: Address, length: usize, at: Address) {
    (at + 8).write(8, length as u64);
    if is_libcxx {
        at.write(8, (length + 1).next_multiple_of(2) as u64 | 1);
        (at + 16).set_pointer(text);
    } else {
        at.set_pointer(text);
        (text != at + INLINE_TEXT).then(|| (at + INLINE_TEXT).write(8, length as u64));
    }
}

pub(super) fn is_libcxx(string: &Type) -> bool {
    string.size == LIBCXX_STRING
}

pub(crate) fn make_string(ty: &Type, bytes: &[u8], at: Address) {
    at.zero(ty.size);
    if !make_short_string(is_libcxx(ty), bytes, at) {
        let text = Address::allocate(bytes.len() + 2, 1);
        text.write_bytes(bytes);
        make_long_string(is_libcxx(ty), text, bytes.len(), at);
    }
}

pub(crate) fn string_bytes<'a>(ty: &Type, at: Address) -> &'a [u8] {
    match (is_libcxx(ty), at.read(1)) {
        (false, _) => at.pointer().bytes((at + 8).word()),
        (true, first) if first & 1 == 0 => (at + 1).bytes(first as usize / 2),
        (true, _) => (at + 16).pointer().bytes((at + 8).word()),
    }
}

pub(super) fn destroy_string(ty: &Type, at: Address) {
    match is_libcxx(ty) {
        true if at.read(1) & 1 != 0 => (at + 16).pointer().free(),
        false if at.pointer() != at + INLINE_TEXT => at.pointer().free(),
        _ => {}
    }
}

/// In libc++ a function has a pointer to an object with a vtable, which may lie at its own start.
const LIBCXX_FUNCTION: usize = 48;
const OBJECT: usize = 32;
const CLONE_ONTO_HEAP: usize = 16;
const CLONE_INTO: usize = 24;
const DESTROY_IN_PLACE: usize = 32;
const DESTROY_AND_FREE: usize = 40;
const CALL: usize = 48;

/// For scripts' functions, whose objects are a vtable and a counted reference to a [`Persistent`].
static SCRIPT_CLONE: LazyLock<Address> = LazyLock::new(|| {
    stubs::permanent_entry(
        "clone std::function",
        Signature::c(&[Kind::I64], Some(Kind::I64)),
        |_, cells, results| {
            let (from, to) = (Address(cells[0] as usize), Address::allocate(16, 8));
            to.copy_from(from, 16);
            Persistent::retain((from + 8).pointer());
            results[0] = to.cell();
            Ok(())
        },
    )
});
static SCRIPT_DESTROY: LazyLock<Address> = LazyLock::new(|| {
    stubs::permanent_entry(
        "destroy std::function",
        Signature::c(&[Kind::I64], None),
        |_, cells, _| {
            let object = Address(cells[0] as usize);
            Persistent::release((object + 8).pointer());
            object.free();
            Ok(())
        },
    )
});
/// It has no type, and no object, that C++ could ask for.
static SCRIPT_TARGET: LazyLock<Address> = LazyLock::new(|| {
    stubs::permanent_entry(
        "target of std::function",
        Signature::c(&[Kind::I64], Some(Kind::I64)),
        |_, _, results| {
            results[0] = 0;
            Ok(())
        },
    )
});

/// In libstdc++ it is two words of data, the code that manages them, and the code that calls them.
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

pub(crate) fn invocation(ty: &Type, function: &Type) -> Result<Routine, String> {
    let mut plan = invoker_plan(function)?;
    if ty.size != LIBCXX_FUNCTION {
        return Ok(Routine::new(ty.name.clone(), plan, Target::Through(vec![INVOKER])));
    }
    let receiver = plan.position(Source::Receiver).expect("an invoker has one");
    plan.cells[receiver].0 = Source::ReceiverPiece(Piece::integer(OBJECT, 8));
    Ok(Routine::new(ty.name.clone(), plan, Target::Through(vec![OBJECT, 0, CALL])))
}

pub(crate) fn make_function(thread: &Thread, ty: &Type, value: Value, at: Address) -> Outcome<()> {
    let Form::Callable(function, invoker) = &ty.form else {
        unreachable!("the caller has checked")
    };
    let is_libcxx = ty.size == LIBCXX_FUNCTION;
    if invoker.get().is_none() {
        let refusal = |reason| format!("a script cannot be this std::function: {reason}");
        let plan = invoker_plan(function).map_err(|reason| type_error(thread, refusal(reason)))?;
        let callback = Callback::new(thread, "std::function".into(), plan, Message::Execute, None);
        _ = invoker.set(match is_libcxx {
            true => {
                let none = Address::NULL;
                let slots = [
                    none,
                    none,
                    *SCRIPT_CLONE,
                    none,
                    none,
                    *SCRIPT_DESTROY,
                    callback.code(&[8]),
                    *SCRIPT_TARGET,
                    *SCRIPT_TARGET,
                ];
                Address(instance::keep(slots).as_ptr().expose_provenance())
            }
            false => callback.code(&[0]),
        });
    }
    let persistent = Address(Arc::into_raw(Persistent::new(thread, value)) as usize);
    if is_libcxx {
        let object = Address::allocate(16, 8);
        object.set_pointer(*invoker.wait());
        (object + 8).set_pointer(persistent);
        (at + OBJECT).set_pointer(object);
    } else {
        at.set_pointer(persistent);
        (at + MANAGER).set_pointer(*SCRIPT_MANAGER);
        (at + INVOKER).set_pointer(*invoker.wait());
    }
    Ok(())
}

/// Null for an empty function, or the script's own function if it holds one.
pub(crate) fn script_function(thread: &Thread, ty: &Type, at: Address) -> Option<Value> {
    let is_libcxx = ty.size == LIBCXX_FUNCTION;
    let persistent = match (at + if is_libcxx { OBJECT } else { MANAGER }).pointer() {
        Address::NULL => return Some(Value::NULL),
        object if is_libcxx && object.follow(&[0, CLONE_ONTO_HEAP]) == *SCRIPT_CLONE => object + 8,
        manager if !is_libcxx && manager == *SCRIPT_MANAGER => at,
        _ => return None,
    };
    Some(Persistent::at(persistent.pointer()))
        .filter(|it| it.is_owned_by(thread))
        .map(|it| it.value)
}

pub(super) fn copy_function(thread: &Thread, ty: &Type, from: Address, to: Address) -> Outcome<()> {
    to.copy_from(from, ty.size);
    if ty.size != LIBCXX_FUNCTION {
        return manage(thread, to, from, CLONE);
    }
    let copy = match (from + OBJECT).pointer() {
        Address::NULL => Address::NULL,
        object if object == from => {
            call(thread, object.follow(&[0, CLONE_INTO]), &[object, to]).map(|_| to)?
        }
        object => call(thread, object.follow(&[0, CLONE_ONTO_HEAP]), &[object])?,
    };
    (to + OBJECT).set_pointer(copy);
    Ok(())
}

pub(super) fn destroy_function(thread: &Thread, ty: &Type, at: Address) -> Outcome<()> {
    match (ty.size == LIBCXX_FUNCTION).then(|| (at + OBJECT).pointer()) {
        None => manage(thread, at, at, DESTROY),
        Some(Address::NULL) => Ok(()),
        Some(object) => {
            let slot = if object == at { DESTROY_IN_PLACE } else { DESTROY_AND_FREE };
            call(thread, object.follow(&[0, slot]), &[object]).map(drop)
        }
    }
}

fn manage(thread: &Thread, target: Address, source: Address, operation: u64) -> Outcome<()> {
    match (source + MANAGER).pointer() {
        Address::NULL => Ok(()),
        manager => call(thread, manager, &[target, source, Address(operation as usize)]).map(drop),
    }
}
