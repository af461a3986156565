//! The `arguments` object, and the array of a rest parameter.

use super::object::DEFAULT_SLOTS;
use super::saving::Instance;
use crate::prelude::*;

fn buffer(value: Value) -> Gc<Buffer> {
    value.cast().expect("the operand is a buffer")
}

fn copy(cx: Cx, items: &[Slot]) -> Gc<Buffer> {
    if items.is_empty() { Buffer::empty() } else { Buffer::from_slots(cx.heap(), items) }
}

/// A buffer, and the index from which on an array gets its items.
pub(crate) fn rest(cx: Cx, it: &[Value]) -> Res {
    let all = buffer(it[0]);
    let items = all.get(it[1].to_length(cx)? as usize..).unwrap_or_default();
    Ok(cx.array_over(copy(cx, items), items.len() as u32).into())
}

/// The shape of an `arguments` object, whose properties are its length, its callee and its iterator.
pub(crate) fn shape(cx: Cx, kind: Kind, is_strict: bool) -> Gc<Shape> {
    static SHAPES: [CacheId; 3] = [const { CacheId::new() }; 3];
    let is_mapped = kind == Kind::MappedArguments;
    let callee_flags = if is_strict { Flags::ACCESSOR } else { Flags::HIDDEN };
    cx.cached_cell(&SHAPES[usize::from(is_mapped) * 2 + usize::from(is_strict)], || {
        let root = cx.initial_shape(
            Some(cx.library().object_prototype.get(cx)),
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
    })
}

/// What stands for the callee in strict code.
pub(crate) fn hidden_callee(cx: Cx) -> Value {
    static THROWER: CacheId = CacheId::new();
    cx.cached(&THROWER, || {
        let thrower = cx.library().throw_type_error.get(cx).into();
        Own::accessor_pair(cx, thrower, thrower, Flags::NONE).value
    })
}

/// The buffer of arguments, and the callee or, if it is hidden, undefined.
pub(crate) fn unmapped(cx: Cx, it: &[Value]) -> Res {
    let (values, is_strict) = (buffer(it[0]), it[1].is_undefined());
    let callee = if is_strict { hidden_callee(cx) } else { it[1] };
    let slots = [values.len().into(), callee, cx.library().array_values.get(cx).value()];
    Ok(JsObject::with_contents(
        cx.heap(),
        shape(cx, Kind::Arguments, is_strict),
        slots,
        copy(cx, &values),
    )
    .into())
}

/// Which variable each argument is an alias of.
struct Aliases {
    code: Gc<Code>,
    scope: Gc<Buffer>,
    /// Zero where there is none.
    slots: Gc<Buffer<u32>>,
}

heap_type!(
    #[write_barriers]
    Aliases,
    "aliases",
    [code, scope, slots]
);

saved!(Aliases, "aliases");

/// Each argument has the name of its variable, if it still is one.
impl Saved for Aliases {
    fn write(&self, out: &mut Saver) -> Saving {
        let (code, variables) = (self.code, self.code.scope.variables.borrow());
        let names: FxHashMap<_, _> = variables.iter().map(|(&name, it)| (it.slot, name)).collect();
        let name = |slot: &Slot<u32>| names.get(&Some(slot.get())).map(|&it| it.to_owned());
        let instance = Instance::of(out, code.unit, &code.scope, self.scope);
        (code, instance, Vec::from_iter(self.slots.iter().map(name))).save(out)
    }

    fn make(input: &mut Loader) -> Loading {
        let (code, instance, names): (Gc<Code>, Gc<Instance>, Vec<Option<String>>) =
            input.take()?;
        let slot = |name: Option<String>| name.map_or(Some(0), |it| code.scope.get(&it)?.slot);
        let slots: Vec<_> =
            names.into_iter().map(slot).collect::<Option<_>>().ok_or(Flaw::Damaged)?;
        let slots = Buffer::from_slice(input.cx.heap(), &slots);
        Ok(input.cx.alloc(Aliases { code, scope: instance.buffer_for(&code.scope)?, slots }).into())
    }
}

/// As for `unmapped`, then the scope's buffer and each parameter's slot in it. It takes over the buffer of arguments.
pub(crate) fn mapped(cx: Cx, it: &[Value]) -> Res {
    let (values, all) =
        (buffer(it[0]), it[3].cast::<Buffer<u32>>().expect("the operand is a buffer"));
    let slots = Buffer::new(cx.heap(), all.len().min(values.len()), 0u32);
    for (index, slot) in slots.iter().enumerate() {
        // Of parameters with one name, only the last is that variable.
        let is_last = all[index + 1..].iter().all(|later| later.get() != all[index].get());
        slot.set(if is_last { all[index].get() } else { 0 });
    }
    let code = it[1].data().expect("the callee is written in JavaScript");
    let aliases = cx.alloc(Aliases { code, scope: buffer(it[2]), slots });
    let slots =
        [aliases.into(), values.len().into(), it[1], cx.library().array_values.get(cx).value()];
    Ok(JsObject::with_contents(cx.heap(), shape(cx, Kind::MappedArguments, false), slots, values)
        .into())
}

/// An element in the buffer of such an object, or the parameter that it is an alias of.
#[inline]
pub(crate) fn aliased_element(object: Obj, index: usize) -> Option<Value> {
    let (own, aliases) = (object.element(index)?, object.data::<Aliases>()?);
    Some(match aliases.slots.get(index).map_or(0, Slot::get) {
        0 => own,
        slot => aliases.scope[slot as usize].get(),
    })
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
