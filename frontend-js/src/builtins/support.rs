//! Operations of the specification that several built-ins share.

use crate::prelude::*;

/// The largest length of an array-like object.
pub(crate) const MAX_LENGTH: u64 = (1 << 53) - 1;

/// The `Symbol.species` getter that every constructor with one has.
pub(crate) const fn species() -> Member {
    Member::getter("", return_this).under(&symbols::SPECIES)
}

pub(crate) fn return_this(_: Cx, args: &Args) -> Res {
    Ok(args.this)
}

/// A position that counts from the end if it is negative, clamped to `0..=length`.
#[inline]
pub(crate) fn relative_index(cx: Cx, value: Value, length: u64, default: u64) -> Res<u64> {
    if value.is_undefined() {
        return Ok(default);
    } else if let Some(index @ 0..) = value.as_int() {
        return Ok(length.min(index as u64));
    }
    let index = value.to_integer(cx)?;
    Ok(if index < 0.0 { (length as f64 + index) as u64 } else { (index as u64).min(length) })
}

/// The range that a start and an end, both relative, select. It is empty if they cross.
#[inline]
pub(crate) fn relative_range(cx: Cx, start: Value, end: Value, length: u64) -> Res<Range<u64>> {
    let start = relative_index(cx, start, length, 0)?;
    Ok(start..relative_index(cx, end, length, length)?.max(start))
}

/// The index that `at` and `with` mean, if it is in bounds.
pub(crate) fn index_from_either_end(index: f64, length: u64) -> Option<u64> {
    let index = if index < 0.0 { length as f64 + index } else { index };
    (index >= 0.0 && index < length as f64).then_some(index as u64)
}

/// ToIndex.
pub(crate) fn to_index(cx: Cx, value: Value, what: &str) -> Res<usize> {
    let index = value.to_integer(cx)?;
    if index < 0.0 || index > MAX_LENGTH as f64 {
        return cx.range_error(format!("Invalid {what}: {}", Value::from(index).describe(cx)));
    }
    Ok(index as usize)
}

/// The internal state of `this`, which must have type `T`.
#[inline]
pub(crate) fn this_data<T: HeapType>(cx: Cx, args: &Args) -> Res<Gc<T>> {
    args.this.data().map_or_else(|| incompatible(cx, args), Ok)
}

#[inline]
pub(crate) fn this_object(cx: Cx, args: &Args) -> Res<Obj> {
    args.this.as_object().map_or_else(|| incompatible(cx, args), Ok)
}

/// The primitive that `this` is or wraps.
#[inline]
pub(crate) fn unwrapped(value: Value) -> Value {
    let wrapper = value.as_object().filter(|it| matches!(it.kind(), Kind::Wrapper | Kind::String));
    wrapper.map_or(value, |wrapper| wrapper.internal())
}

#[cold]
pub(crate) fn incompatible<T>(cx: Cx, args: &Args) -> Res<T> {
    let (name, this) = (callee_name(args), args.this.describe(cx));
    cx.type_error(format!("Method {name} called on incompatible receiver {this}"))
}

pub(crate) fn callee_name(args: &Args) -> String {
    let name = args.callee.data::<Native>().and_then(|it| it.name.as_string());
    name.map(|name| name.to_string()).unwrap_or_default()
}

pub(crate) fn require_new(cx: Cx, args: &Args) -> Res<()> {
    if args.new_target.is_undefined() {
        return cx.type_error(format!("Constructor {} requires 'new'", callee_name(args)));
    }
    Ok(())
}

/// An argument that must be an object.
pub(crate) fn object_argument(cx: Cx, args: &Args, index: usize) -> Res<Obj> {
    let refuse = || cx.type_error(format!("{} called on non-object", callee_name(args)));
    args.at(index).as_object().map_or_else(refuse, Ok)
}

/// What a primitive's constructor returns: the primitive, or under `new` an object that wraps it.
pub(crate) fn wrap_if_new(cx: Cx, args: &Args, value: Value, default: &'static Intrinsic) -> Res {
    if args.new_target.is_undefined() {
        return Ok(value);
    }
    let kind = if value.is::<Str>() { Kind::String } else { Kind::Wrapper };
    Ok(cx.object_of_kind(kind, Some(cx.prototype_for(args.new_target, default)?), value).into())
}

/// SpeciesConstructor.
pub(crate) fn species_constructor(cx: Cx, object: Obj, default: &'static Intrinsic) -> Res {
    let species = match object.get(cx, &names::CONSTRUCTOR)?.unpack() {
        Type::Undefined => Value::UNDEFINED,
        Type::Object(constructor) => constructor.get(cx, &symbols::SPECIES)?,
        _ => return cx.type_error("The .constructor property is not an object"),
    };
    match species {
        _ if species.is_nullish() => Ok(default.get(cx).into()),
        _ if species.is_constructor() => Ok(species),
        _ => cx.type_error("object.constructor[Symbol.species] is not a constructor"),
    }
}

/// As a `static`, tells cheaply when the species of a class's instances is the class itself.
pub(crate) struct OwnSpecies {
    id: CacheId,
    constructor: &'static Intrinsic,
    prototype: &'static Intrinsic,
}

/// The prototype and what is assumed, if all was as it began when that was first asked.
struct Untouched(Option<Obj>, [Assumption; 2]);

heap_type!(Untouched, "untouched species", [0]);

impl OwnSpecies {
    pub const fn new(constructor: &'static Intrinsic, prototype: &'static Intrinsic) -> OwnSpecies {
        OwnSpecies { id: CacheId::new(), constructor, prototype }
    }

    /// For an object with one internal slot, which is not a proxy. False means only "ask".
    #[inline]
    pub fn holds_for(&self, cx: Cx, object: Obj) -> bool {
        let untouched = cx.cached_cell(&self.id, || self.examine(cx));
        let shape = object.shape();
        untouched.0.map(Value::from) == Some(shape.prototype())
            && shape.slot_count() == 1
            && untouched.1.iter().all(Assumption::holds)
    }

    #[cold]
    fn examine(&self, cx: Cx) -> Gc<Untouched> {
        let (constructor, prototype) = (self.constructor.get(cx), self.prototype.get(cx));
        let links =
            [(prototype, names::CONSTRUCTOR.key(cx)), (constructor, symbols::SPECIES.key(cx))];
        let [link, species] = links.map(|(holder, key)| holder.ordinary_get_own(cx, key));
        let getter = species.and_then(|own| own.accessor()?.get.data::<Native>()?.member.get());
        let is_original = link.is_some_and(|own| own.value == constructor.value())
            && getter == Some((constructor, ""));
        cx.alloc(Untouched(
            is_original.then_some(prototype),
            links.map(|(holder, key)| holder.watch(cx, key).constant),
        ))
    }
}

/// A new `{}` with these properties.
pub(crate) fn record(cx: Cx, fields: &[(&str, Value)]) -> Obj {
    let object = cx.object();
    fields.iter().for_each(|&(name, value)| object.put(cx, name, value, Flags::ALL));
    object
}

/// AddEntriesFromIterable.
pub(crate) fn for_each_entry(
    cx: Cx,
    iterable: Value,
    mut add: impl FnMut(Value, Value) -> Res<()>,
) -> Res<()> {
    Iter::new(cx, iterable)?.for_each(cx, |entry| match entry.is_any_object() {
        true => add(entry.get(cx, 0u32)?, entry.get(cx, 1u32)?),
        false => {
            cx.type_error(format!("Iterator value {} is not an entry object", entry.describe(cx)))
        }
    })
}
