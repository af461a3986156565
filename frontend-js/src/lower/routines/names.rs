//! Names that are declared or found only at run time: globals, `with` and `eval`.

use crate::ops::write::put_value;
use crate::prelude::*;
use crate::syntax::scope::{Declared, ScopeKind, VariableKind};

/// Marks the object that holds what `eval` has declared, which is never a call's `this`.
struct Variables;

heap_type!(Variables, "variables", []);
saved!(Variables, "variables of eval", {});

pub(crate) fn new_variables(cx: Cx) -> Value {
    cx.object_of_kind(Kind::Data, None, cx.alloc(Variables).into()).into()
}

/// A table with a slot, a code and a shape for each function, and the buffer of the scope that declares them.
pub(crate) fn make_closures(cx: Cx, it: &[Value]) -> Res {
    let [table, scope] =
        [it[0], it[1]].map(|it| it.cast::<Buffer>().expect("the operand is a buffer"));
    for [slot, code, shape] in table.as_chunks().0 {
        let Some((slot, shape)) = slot.get().as_int().zip(shape.get().cast()) else { break };
        let closure =
            JsObject::with_contents(cx.heap(), shape, [code.get(), it[1]], Buffer::empty());
        scope[slot as usize].set(closure.into());
    }
    Ok(it[1])
}

/// The first values of a scope's variables, and the buffer around it. Gives its own.
pub(crate) fn make_scope(cx: Cx, it: &[Value]) -> Res {
    let scope =
        Buffer::from_slots(cx.heap(), &it[0].cast::<Buffer>().expect("the operand is a buffer"));
    scope[0].set(it[1]);
    Ok(scope.into())
}

/// The holder found so far, a further object, and the name.
pub(crate) fn find(cx: Cx, it: &[Value]) -> Res {
    let (object, key) = (it[1].to_object(cx)?, it[2].to_key(cx)?);
    if !it[0].is_undefined() || !object.has(cx, key)? {
        return Ok(it[0]);
    }
    let unscopables = object.get(cx, &symbols::UNSCOPABLES)?;
    Ok(if unscopables.is_object() && unscopables.get(cx, key)?.to_boolean() {
        it[0]
    } else {
        it[1]
    })
}

/// The holder.
pub(crate) fn receiver(_: Cx, it: &[Value]) -> Res {
    Ok(if it[0].data::<Variables>().is_some() { Value::UNDEFINED } else { it[0] })
}

/// The holder, the name, and whether the code is strict.
pub(crate) fn read(cx: Cx, it: &[Value]) -> Res {
    let (object, key) = (it[0].to_object(cx)?, it[1].to_key(cx)?);
    match object.has(cx, key)? {
        true => object.get(cx, key),
        false if it[2] == Value::TRUE => cx.not_defined(key),
        false => Ok(Value::UNDEFINED),
    }
}

/// As for `read`, then the value.
pub(crate) fn write(cx: Cx, it: &[Value]) -> Res {
    let (key, strict) = (it[1].to_key(cx)?, it[2] == Value::TRUE);
    if !it[0].to_object(cx)?.has(cx, key)? && strict {
        return cx.not_defined(key);
    }
    put_value(cx, it[0], key, it[3], strict)
}

/// The name.
pub(crate) fn delete_global(cx: Cx, it: &[Value]) -> Res {
    let key = it[0].to_key(cx)?;
    Ok((!cx.lexicals().has_own(cx, key)? && cx.global().delete(cx, key)?).into())
}

/// The name and the value.
pub(crate) fn initialise_lexical(cx: Cx, it: &[Value]) -> Res {
    let key = it[0].to_key(cx)?;
    let flags = cx.lexicals().ordinary_get_own(cx, key).map_or(Flags::NONE, |own| own.flags);
    cx.lexicals().put(cx, key, it[1], flags);
    Ok(it[1])
}

/// A global's flags, without making its value if that is lazy.
fn global_flags(cx: Cx, key: Key) -> Option<Flags> {
    cx.global().shape().lookup(key.raw()).map(|property| Flags(property.flags))
}

fn check_global(cx: Cx, name: &str, how: Declared) -> Res<()> {
    let key = name.key(cx);
    let existing = global_flags(cx, key);
    let is_fixed = existing.is_some_and(|flags| !flags.has(Flags::CONFIGURABLE));
    let is_lexical = matches!(how, Declared::Let | Declared::Const);
    if cx.lexicals().has_own(cx, key)? || (is_lexical && is_fixed) {
        return cx.throw_error(
            ErrorKind::Syntax,
            format!("Identifier '{name}' has already been declared"),
        );
    }
    let can_declare = match existing {
        None => is_lexical || cx.global().is_extensible(cx)?,
        Some(flags) => {
            how != Declared::Function
                || !is_fixed
                || (flags.has(Flags::WRITABLE) && flags.has(Flags::ENUMERABLE))
        }
    };
    if can_declare { Ok(()) } else { cx.type_error(format!("Cannot declare the global '{name}'")) }
}

/// Declares what a script or a sloppy `eval` declares outside itself. The code, and the object that
/// takes its variables or undefined for the global one.
pub(crate) fn declare(cx: Cx, it: &[Value]) -> Res {
    let scope = it[0].cast::<Code>().expect("the operand is code").scope.clone();
    let declared = scope.outer.borrow();
    if let Some((variables, target)) = it[1].as_object().zip(scope.eval_target()) {
        for &(name, _) in declared.iter() {
            let is_static = target.get(name).is_some_and(|it| it.kind != VariableKind::OwnName);
            if !is_static && !variables.has_own(cx, name)? {
                variables.put(cx, name, Value::UNDEFINED, Flags::ALL);
            }
        }
        return Ok(Value::UNDEFINED);
    }
    for &(name, how) in declared.iter().filter(|(_, how)| *how != Declared::BlockFunction) {
        check_global(cx, name, how)?;
    }
    for &(name, how) in declared.iter() {
        let key = name.key(cx);
        match how {
            Declared::Let => cx.lexicals().put(cx, key, Value::EMPTY, Flags::WRITABLE),
            Declared::Const => cx.lexicals().put(cx, key, Value::EMPTY, Flags::NONE),
            _ if global_flags(cx, key).is_some() || cx.lexicals().has_own(cx, key)? => {}
            _ => {
                let flags = Flags::ALL.with(Flags::CONFIGURABLE, scope.kind == ScopeKind::Eval);
                cx.global().define(cx, key, Descriptor::data(Value::UNDEFINED, flags))?;
            }
        }
    }
    Ok(Value::UNDEFINED)
}

/// The object of variables or undefined, the name, the function, and whether it may be deleted.
pub(crate) fn define_function(cx: Cx, it: &[Value]) -> Res {
    let (holder, key) = (it[0].as_object().unwrap_or_else(|| cx.global()), it[1].to_key(cx)?);
    let is_fixed = holder.get_own(cx, key)?.is_some_and(|own| !own.configurable());
    holder.put(
        cx,
        key,
        it[2],
        Flags::ALL.with(Flags::CONFIGURABLE, it[3] == Value::TRUE && !is_fixed),
    );
    Ok(it[2])
}

/// As for `define_function`.
pub(crate) fn assign_block_function(cx: Cx, it: &[Value]) -> Res {
    let key = it[1].to_key(cx)?;
    match it[0].as_object() {
        None if cx.lexicals().has_own(cx, key)? => Ok(it[2]),
        holder => put_value(cx, holder.unwrap_or_else(|| cx.global()).into(), key, it[2], false),
    }
}
