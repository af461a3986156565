//! Building classes and object literals, and the rarer things done to properties.

use crate::objects::descriptor::Accessor;
use crate::prelude::*;

/// The function, its key, and "get ", "set " or nothing.
pub(crate) fn name_function(cx: Cx, it: &[Value]) -> Res {
    let name = Key::from_raw(it[1]).function_name(cx, &it[2].to_str(cx)?.to_string());
    it[0].to_object(cx)?.put(cx, &names::NAME, name, Flags::CONFIGURABLE);
    Ok(it[0])
}

/// The description.
pub(crate) fn private_name(cx: Cx, it: &[Value]) -> Res {
    Ok(cx.alloc(Symbol { description: it[0].as_string(), registered: false, private: true }).into())
}

/// The constructor, and what it extends or `EMPTY`. Gives the new prototype.
pub(crate) fn link_class(cx: Cx, it: &[Value]) -> Res {
    let (class, heritage) = (it[0].to_object(cx)?, it[1]);
    let parent = match heritage {
        Value::EMPTY => Some(cx.library().object_prototype.get(cx)),
        Value::NULL => None,
        _ if !heritage.is_object() || !heritage.is_constructor() => {
            return cx.type_error(format!(
                "Class extends value {} is not a constructor or null",
                heritage.describe(cx)
            ));
        }
        _ => match heritage.get(cx, &names::PROTOTYPE)? {
            parent if parent.is_object() || parent.is_null() => parent.as_object(),
            other => {
                return cx.type_error(format!(
                    "Class extends value does not have valid prototype property {}",
                    other.describe(cx)
                ));
            }
        },
    };
    let prototype = cx.object_with(parent);
    prototype.make_unique(cx.heap());
    class.make_unique(cx.heap());
    if let Some(parent) = heritage.as_object() {
        class.ordinary_set_prototype(cx, Some(parent));
    }
    class.put(cx, &names::PROTOTYPE, prototype, Flags::NONE);
    prototype.put(cx, &names::CONSTRUCTOR, class, Flags::HIDDEN);
    Ok(prototype.into())
}

const GETTER: Value = Value::int(oxc_ast::ast::PropertyKind::Get as i32);
const SETTER: Value = Value::int(oxc_ast::ast::PropertyKind::Set as i32);

/// The object, the key, the function, its kind, and whether it is enumerable.
pub(crate) fn define_method(cx: Cx, it: &[Value]) -> Res {
    let common = Descriptor {
        enumerable: it[4].as_bool(),
        configurable: Some(true),
        ..Descriptor::default()
    };
    let descriptor = match it[3] {
        GETTER => Descriptor { get: Some(it[2]), ..common },
        SETTER => Descriptor { set: Some(it[2]), ..common },
        _ => Descriptor { value: Some(it[2]), writable: Some(true), ..common },
    };
    it[0].to_object(cx)?.define_or_throw(cx, Key::from_raw(it[1]), descriptor)?;
    Ok(it[0])
}

/// A class's buffer of members, an index in it, the function and its kind.
pub(crate) fn keep_private(cx: Cx, it: &[Value]) -> Res {
    let members = it[0].cast::<Buffer>().expect("the operand is a buffer");
    let slot = &members[it[1].to_length(cx)? as usize];
    let (get, set) =
        slot.get().cast::<Accessor>().map(|known| (known.get, known.set)).unwrap_or_default();
    slot.set(match it[3] {
        GETTER => cx.alloc(Accessor { get: it[2], set }).into(),
        SETTER => cx.alloc(Accessor { get, set: it[2] }).into(),
        _ => it[2],
    });
    Ok(it[2])
}

/// The object and its `__proto__:`.
pub(crate) fn set_literal_prototype(cx: Cx, it: &[Value]) -> Res {
    if it[1].is_object() || it[1].is_null() {
        it[0].to_object(cx)?.ordinary_set_prototype(cx, it[1].as_object());
    }
    Ok(it[0])
}

/// What is destructured, and an array of the keys that have been taken.
pub(crate) fn rest_properties(cx: Cx, it: &[Value]) -> Res {
    crate::ops::spread::copy_properties(cx, cx.object(), it[0], &it[1].to_object(cx)?.to_list(cx)?)
}

/// The object, the key, and whether the code is strict.
pub(crate) fn delete(cx: Cx, it: &[Value]) -> Res {
    let (object, key) = (it[0].to_object(cx)?, it[1].to_key(cx)?);
    if it[2] == Value::TRUE {
        object.delete_or_throw(cx, key).map(|()| Value::TRUE)
    } else {
        Ok(object.delete(cx, key)?.into())
    }
}

/// The home object, the key, `this`, the value, and whether the code is strict.
pub(crate) fn write_super(cx: Cx, it: &[Value]) -> Res {
    let parent = it[0].to_object(cx)?.shape().prototype().to_object(cx)?;
    let key = it[1].to_key(cx)?;
    if !parent.set_for(cx, key, it[3], it[2])? && it[4] == Value::TRUE {
        return cx.type_error(format!("Cannot assign to read only property '{key}' of object"));
    }
    Ok(it[3])
}
