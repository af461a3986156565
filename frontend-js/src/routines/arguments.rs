//! Lists of arguments: the `arguments` object, rest parameters and spreading.

use crate::builtins;
use crate::object::DEFAULT_SLOTS;
use crate::prelude::*;

fn buffer(value: Value) -> Gc<Buffer> {
    value.cast().expect("the operand is a buffer")
}

fn copy(cx: Cx, items: &[Slot]) -> Gc<Buffer> {
    if items.is_empty() {
        Buffer::empty()
    } else {
        Buffer::grown(cx.heap(), items, 0, Value::EMPTY)
    }
}

/// A buffer, and the index from which on an array gets its items.
pub(crate) fn rest(cx: Cx, it: &[Value]) -> Res {
    let all = buffer(it[0]);
    let items = all.get(it[1].to_length(cx)? as usize..).unwrap_or_default();
    Ok(cx.array_over(copy(cx, items), items.len() as u32).into())
}

/// A new array, then values to add to it.
pub(crate) fn append(cx: Cx, it: &[Value]) -> Res {
    let array = it[0].to_object(cx)?;
    it[1..].iter().try_for_each(|&value| array.push(cx, value))?;
    Ok(it[0])
}

/// A new array, an iterable, and whether that is known to be a plain array.
pub(crate) fn spread(cx: Cx, it: &[Value]) -> Res {
    let array = it[0].to_object(cx)?;
    let plain = it[1].as_object().filter(|_| it[2] == Value::TRUE);
    if let Some((source, count)) = plain.and_then(|source| Some((source, source.dense_length(cx)?)))
    {
        let start = array.array_length() as usize;
        array.resize_dense(cx, start + count)?;
        let elements = array.elements();
        (0..count).for_each(|index| {
            elements[start + index].set(source.element(index).unwrap_or_default())
        });
        return Ok(it[0]);
    }
    let iterator = Iter::new(cx, it[1])?;
    while let Some(item) = iterator.step(cx)? {
        array.push(cx, item)?;
    }
    Ok(it[0])
}

/// The callee, `this`, an array of arguments, and the callee's text.
pub(crate) fn call(cx: Cx, it: &[Value]) -> Res {
    if !it[0].is_callable() {
        let text = it[3].to_str(cx)?.to_string();
        let hint = crate::foreign::hint(cx, it[0], &text)?;
        return cx.type_error(format!("{text} is not a function{hint}"));
    }
    it[0].call(cx, it[1], &it[2].to_object(cx)?.to_list(cx)?)
}

/// The constructor, the new target, and an array of arguments.
pub(crate) fn construct(cx: Cx, it: &[Value]) -> Res {
    crate::function::construct(cx, it[0], &it[2].to_object(cx)?.to_list(cx)?, it[1])
}

fn new_arguments(cx: Cx, kind: Kind, values: Gc<Buffer>, callee: Value) -> Obj {
    static SHAPES: [CacheId; 3] = [const { CacheId::new() }; 3];
    static THROWER: CacheId = CacheId::new();
    let (is_mapped, is_strict) = (kind == Kind::MappedArguments, callee.is_undefined());
    let callee_flags = if is_strict { Flags::ACCESSOR } else { Flags::HIDDEN };
    let shape =
        cx.cached_cell(&SHAPES[usize::from(is_mapped) * 2 + usize::from(is_strict)], || {
            let root = cx.initial_shape(
                Some(builtins::OBJECT_PROTOTYPE.get(cx)),
                kind as u32,
                DEFAULT_SLOTS,
            );
            let properties = [
                (&names::LENGTH, Flags::HIDDEN),
                (&names::CALLEE, callee_flags),
                (&symbols::ITERATOR, Flags::HIDDEN),
            ];
            let shape = properties.iter().try_fold(root, |shape, (name, flags)| {
                shape.with_property(cx.heap(), name.value(cx), flags.0)
            });
            shape.expect("only arguments objects start from this root")
        });
    let thrower = || {
        Own::accessor_pair(
            cx,
            builtins::throw_type_error(cx),
            builtins::throw_type_error(cx),
            Flags::NONE,
        )
        .value
    };
    let callee = if is_strict { cx.cached(&THROWER, thrower) } else { callee };
    let object = JsObject::with_shape(cx.heap(), shape);
    for (slot, value) in
        (u32::from(is_mapped)..).zip([values.len().into(), callee, builtins::array_values(cx)])
    {
        object.slot(slot).set(value);
    }
    object.set_elements(copy(cx, &values));
    object
}

/// The buffer of arguments, and the callee or, if it is hidden, undefined.
pub(crate) fn unmapped(cx: Cx, it: &[Value]) -> Res {
    Ok(new_arguments(cx, Kind::Arguments, buffer(it[0]), it[1]).into())
}

/// Which variable each argument is an alias of.
struct Aliases {
    scope: Gc<Buffer>,
    /// Zero where there is none.
    slots: Gc<Buffer<u32>>,
}

heap_type!(Aliases, "aliases", [scope, slots]);

/// As for `unmapped`, then the scope's buffer and each parameter's slot in it.
pub(crate) fn mapped(cx: Cx, it: &[Value]) -> Res {
    let (values, all) =
        (buffer(it[0]), it[3].cast::<Buffer<u32>>().expect("the operand is a buffer"));
    let slots = Buffer::new(cx.heap(), all.len().min(values.len()), 0u32);
    for (index, slot) in slots.iter().enumerate() {
        // Of parameters with one name, only the last is that variable.
        let is_last = all[index + 1..].iter().all(|later| later.get() != all[index].get());
        slot.set(if is_last { all[index].get() } else { 0 });
    }
    let object = new_arguments(cx, Kind::MappedArguments, values, it[1]);
    object.slot(0).set(cx.alloc(Aliases { scope: buffer(it[2]), slots }).into());
    Ok(object.into())
}

/// The internal methods of an `arguments` object whose elements alias parameters.
pub(crate) struct MappedMethods;

/// The aliases, the key's index, and its variable's slot.
fn alias(object: Obj, key: Key) -> Option<(Gc<Aliases>, usize, usize)> {
    let (aliases, index) = (object.data::<Aliases>()?, key.index()? as usize);
    let slot = aliases.slots.get(index)?.get() as usize;
    (slot != 0).then_some((aliases, index, slot))
}

impl Exotic for MappedMethods {
    fn get_own(&self, cx: Cx, object: Obj, key: Key) -> Res<Option<Own>> {
        let aliased = alias(object, key).map(|(aliases, _, slot)| aliases.scope[slot].get());
        Ok(object
            .ordinary_get_own(cx, key)
            .map(|own| Own { value: aliased.unwrap_or(own.value), ..own }))
    }

    fn define(&self, cx: Cx, object: Obj, key: Key, mut descriptor: Descriptor) -> Res<bool> {
        let Some((aliases, index, slot)) = alias(object, key) else {
            return object.ordinary_define(cx, key, descriptor);
        };
        if descriptor.writable == Some(false) {
            descriptor.value.get_or_insert(aliases.scope[slot].get());
        }
        let is_defined = object.ordinary_define(cx, key, descriptor)?;
        if is_defined {
            descriptor.value.into_iter().for_each(|value| aliases.scope[slot].set(value));
            if descriptor.is_accessor() || descriptor.writable == Some(false) {
                aliases.slots[index].set(0);
            }
        }
        Ok(is_defined)
    }

    fn delete(&self, cx: Cx, object: Obj, key: Key) -> Res<bool> {
        let is_deleted = object.ordinary_delete(cx, key);
        alias(object, key)
            .filter(|_| is_deleted)
            .into_iter()
            .for_each(|(aliases, index, _)| aliases.slots[index].set(0));
        Ok(is_deleted)
    }
}
