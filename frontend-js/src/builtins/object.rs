//! `Object`.

use super::support::{for_each_entry, object_argument, unwrapped};
use super::{date, regexp};
use crate::objects::function::inherits_from;
use crate::objects::proxy::is_array;
use crate::prelude::*;

pub(super) static OBJECT: Intrinsic = Intrinsic::class("Object", 1, &OBJECT_PROTOTYPE, construct)
    .with(&[
        Member::method("assign", 2, assign),
        Member::method("getOwnPropertyDescriptor", 2, |cx, args| {
            describe_own(cx, args.at(0).to_object(cx)?, args.at(1))
        }),
        Member::method("getOwnPropertyDescriptors", 1, describe_all),
        Member::method("getOwnPropertyNames", 1, |cx, args| {
            own_keys(cx, args.at(0).to_object(cx)?, |key| !key.is_symbol())
        }),
        Member::method("getOwnPropertySymbols", 1, |cx, args| {
            own_keys(cx, args.at(0).to_object(cx)?, Key::is_symbol)
        }),
        Member::method("hasOwn", 2, |cx, args| {
            Ok(args.at(0).to_object(cx)?.has_own(cx, args.at(1).to_key(cx)?)?.into())
        }),
        Member::method("is", 2, |_, args| Ok(args.at(0).same_value(args.at(1)).into())),
        Member::method("preventExtensions", 1, |cx, args| {
            args.at(0).as_object().map(|object| prevent_extensions(cx, object)).transpose()?;
            Ok(args.at(0))
        }),
        Member::method("seal", 1, |cx, args| restrict(cx, args.at(0), Flags::CONFIGURABLE)),
        Member::method("create", 2, create),
        Member::method("defineProperties", 2, |cx, args| {
            define_properties(cx, object_argument(cx, args, 0)?, args.at(1))
        }),
        Member::method("defineProperty", 3, |cx, args| {
            let (object, key) = (object_argument(cx, args, 0)?, args.at(1).to_key(cx)?);
            object.define_or_throw(cx, key, to_descriptor(cx, args.at(2))?)?;
            Ok(object.into())
        }),
        Member::method("freeze", 1, |cx, args| restrict(cx, args.at(0), Flags::HIDDEN)),
        Member::method("getPrototypeOf", 1, |cx, args| prototype_of(cx, args.at(0))),
        Member::method("setPrototypeOf", 2, |cx, args| {
            require_coercible(cx, args.at(0))?;
            set_prototype(cx, args.at(0), to_prototype(cx, args.at(1))?)?;
            Ok(args.at(0))
        }),
        Member::method("isExtensible", 1, |cx, args| {
            Ok(args.at(0).as_object().map_or(Ok(false), |it| it.is_extensible(cx))?.into())
        }),
        Member::method("isFrozen", 1, |cx, args| is_restricted(cx, args.at(0), Flags::HIDDEN)),
        Member::method("isSealed", 1, |cx, args| {
            is_restricted(cx, args.at(0), Flags::CONFIGURABLE)
        }),
        Member::method("keys", 1, keys),
        Member::method("entries", 1, |cx, args| {
            list_enumerable(cx, args.at(0), |key, value| {
                cx.array(&[key.to_value(cx), value]).into()
            })
        }),
        Member::method("fromEntries", 1, |cx, args| {
            let object = cx.object();
            for_each_entry(cx, args.at(0), |key, value| object.create(cx, key.to_key(cx)?, value))?;
            Ok(object.into())
        }),
        Member::method("values", 1, |cx, args| list_enumerable(cx, args.at(0), |_, value| value)),
        Member::method("groupBy", 2, group_by),
    ]);

pub(crate) static OBJECT_PROTOTYPE: Intrinsic = Intrinsic::bare(&[
    Member::intrinsic("constructor", &OBJECT),
    Member::method("__defineGetter__", 2, |cx, args| define_accessor(cx, args, true)),
    Member::method("__defineSetter__", 2, |cx, args| define_accessor(cx, args, false)),
    Member::method("hasOwnProperty", 1, has_own_property),
    Member::method("__lookupGetter__", 1, |cx, args| look_up_accessor(cx, args, true)),
    Member::method("__lookupSetter__", 1, |cx, args| look_up_accessor(cx, args, false)),
    Member::method("isPrototypeOf", 1, is_prototype_of),
    Member::method("propertyIsEnumerable", 1, |cx, args| {
        let key = args.at(0).to_key(cx)?;
        Ok(args.this.to_object(cx)?.get_own(cx, key)?.is_some_and(Own::enumerable).into())
    }),
    Member::method("toString", 0, |cx, args| to_string(cx, args.this)),
    Member::method("valueOf", 0, |cx, args| Ok(args.this.to_object(cx)?.into())),
    Member::accessor("__proto__", |cx, args| prototype_of(cx, args.this), set_proto),
    Member::method("toLocaleString", 0, |cx, args| args.this.invoke(cx, &names::TO_STRING, &[])),
]);

fn construct(cx: Cx, args: &Args) -> Res {
    let is_subclass = !args.new_target.is_undefined() && args.new_target != args.callee.value();
    Ok(match args.at(0) {
        _ if is_subclass => {
            cx.object_with(Some(cx.prototype_for(args.new_target, &OBJECT_PROTOTYPE)?)).into()
        }
        Value::UNDEFINED | Value::NULL => cx.object().into(),
        value if matches!(value.unpack(), Type::Foreign) => value,
        value => value.to_object(cx)?.into(),
    })
}

fn has_own_property(cx: Cx, args: &Args) -> Res {
    let key = args.at(0).to_key(cx)?;
    Ok(args.this.to_object(cx)?.has_own(cx, key)?.into())
}

/// Whether an object has a key, if its buffer or its shape says so.
#[inline]
pub(super) fn plainly_has_own(cx: Cx, object: Value, key: Value) -> Option<Value> {
    let (object, key) = (object.as_object()?, Key::known(key)?);
    (object.is_ordinary() && !object.has_trait(traits::SPARSE | traits::LAZY)).then_some(())?;
    Some(Value::bool(match key.index() {
        Some(index) => object.element(index as usize).is_some(),
        None => object.shape().lookup(key.raw()).is_some() || object.is_array_length(cx, key),
    }))
}

fn require_coercible(cx: Cx, value: Value) -> Res<()> {
    if value.is_nullish() { value.to_object(cx).map(drop) } else { Ok(()) }
}

/// Visits the enumerable own properties, with their values.
#[inline]
fn for_each_enumerable(
    cx: Cx,
    object: Obj,
    symbols: bool,
    mut visit: impl FnMut(Key, Value) -> Res<()>,
) -> Res<()> {
    let read = |key: Key| match object.get_own(cx, key)?.filter(|own| own.enumerable()) {
        Some(own) if object.is_ordinary() => own.read(cx, object.into()).map(Some),
        own => own.map(|_| object.get(cx, key)).transpose(),
    };
    if let Some(listing) = object.listing(cx).filter(|listing| !(symbols && listing.has_symbols)) {
        return (0..listing.keys.len()).try_for_each(|position| {
            match listing.entry(object, position) {
                (key, Some(value)) => visit(key, value),
                (key, None) => read(key)?.map_or(Ok(()), |value| visit(key, value)),
            }
        });
    }
    let keys = object.keys(cx)?;
    let mut keys = keys.iter().filter(|key| symbols || !key.is_symbol());
    keys.try_for_each(|key| read(key)?.map_or(Ok(()), |value| visit(key, value)))
}

fn assign(cx: Cx, args: &Args) -> Res {
    let target = args.at(0).to_object(cx)?;
    for source in args.from(1).iter().filter(|source| !source.is_nullish()) {
        for_each_enumerable(cx, source.to_object(cx)?, true, |key, value| {
            target.set(cx, key, value)
        })?;
    }
    Ok(target.into())
}

fn list_enumerable(cx: Cx, value: Value, item: impl Fn(Key, Value) -> Value) -> Res {
    let (object, items) = (value.to_object(cx)?, cx.array(&[]));
    items.reserve(cx.heap(), object.shape().slot_count() as usize);
    for_each_enumerable(cx, object, false, |key, value| items.push(cx, item(key, value)))?;
    Ok(items.into())
}

/// `Object.keys`, if the object's shape decides them.
#[inline]
pub(super) fn listed_keys(cx: Cx, object: Obj) -> Option<Value> {
    let keys = object.listing(cx)?.keys;
    Some(cx.array_over(Buffer::from_slots(cx.heap(), &keys), keys.len() as u32).into())
}

fn keys(cx: Cx, args: &Args) -> Res {
    let object = args.at(0).to_object(cx)?;
    if let Some(keys) = listed_keys(cx, object) {
        return Ok(keys);
    }
    Ok(cx.array_of(object.enumerable_keys(cx)?.iter().map(|key| key.to_value(cx))).into())
}

pub(super) fn own_keys(cx: Cx, object: Obj, wanted: fn(Key) -> bool) -> Res {
    let keys = object.keys(cx)?;
    Ok(cx.array_of(keys.iter().filter(|&key| wanted(key)).map(|key| key.to_value(cx))).into())
}

fn group_by(cx: Cx, args: &Args) -> Res {
    let (callback, groups) = (args.at(1).require_callable(cx)?, cx.object_with(None));
    let mut index = 0u64;
    Iter::new(cx, args.at(0))?.for_each(cx, |item| {
        let key = callback.call(cx, Value::UNDEFINED, &[item, index.into()])?.to_key(cx)?;
        index += 1;
        match groups.get(cx, key)?.as_object() {
            Some(group) => group.push(cx, item),
            None => groups.create(cx, key, cx.array(&[item])),
        }
    })?;
    Ok(groups.into())
}

fn create(cx: Cx, args: &Args) -> Res {
    let object = cx.object_with(to_prototype(cx, args.at(0))?);
    if args.at(1).is_undefined() {
        Ok(object.into())
    } else {
        define_properties(cx, object, args.at(1))
    }
}

fn define_properties(cx: Cx, object: Obj, properties: Value) -> Res {
    let properties = properties.to_object(cx)?;
    // All are read before any is defined. The list keeps what they refer to alive.
    let (keys, mut alive, mut descriptors) = (properties.keys(cx)?, cx.list(), Vec::new());
    let _scratch = Scratch::of(keys.len() * size_of::<Descriptor>());
    for key in keys.iter() {
        if properties.get_own(cx, key)?.is_some_and(Own::enumerable) {
            let descriptor = to_descriptor(cx, properties.get(cx, key)?)?;
            let held = [descriptor.value, descriptor.get, descriptor.set, Some(key.raw())];
            alive.extend_from_slice(&held.map(Option::unwrap_or_default));
            descriptors.push(descriptor);
        }
    }
    for (index, descriptor) in paced(descriptors.into_iter()).enumerate() {
        object.define_or_throw(cx, Key::from_raw(alive[4 * index + 3]), descriptor)?;
    }
    Ok(object.into())
}

/// ToPropertyDescriptor.
pub(super) fn to_descriptor(cx: Cx, value: Value) -> Res<Descriptor> {
    let Some(object) = value.as_object() else {
        let value = value.describe(cx);
        return cx.type_error(format!("Property description must be an object: {value}"));
    };
    let field = |name: &Name| object.has(cx, name)?.then(|| object.get(cx, name)).transpose();
    let function = |name: &Name, role: &str| match field(name)? {
        Some(value) if !value.is_undefined() && !value.is_callable() => {
            cx.type_error(format!("{role} must be a function: {}", value.describe(cx)))
        }
        function => Ok(function),
    };
    let descriptor = Descriptor {
        enumerable: field(&names::ENUMERABLE)?.map(Value::to_boolean),
        configurable: field(&names::CONFIGURABLE)?.map(Value::to_boolean),
        value: field(&names::VALUE)?,
        writable: field(&names::WRITABLE)?.map(Value::to_boolean),
        get: function(&names::GET, "Getter")?,
        set: function(&names::SET, "Setter")?,
    };
    if descriptor.is_accessor() && descriptor.is_data() {
        return cx.type_error(
            "Invalid property descriptor. Cannot both specify accessors and a value or writable attribute",
        );
    }
    Ok(descriptor)
}

/// FromPropertyDescriptor.
pub(super) fn from_descriptor(cx: Cx, descriptor: Descriptor) -> Value {
    static SHAPE: CacheId = CacheId::new();
    let room = || cx.initial_shape(Some(OBJECT_PROTOTYPE.get(cx)), 0, 4);
    let object = JsObject::with_shape(cx.heap(), cx.cached_cell(&SHAPE, room));
    let fields = [
        (&names::VALUE, descriptor.value),
        (&names::WRITABLE, descriptor.writable.map(Value::bool)),
        (&names::GET, descriptor.get),
        (&names::SET, descriptor.set),
        (&names::ENUMERABLE, descriptor.enumerable.map(Value::bool)),
        (&names::CONFIGURABLE, descriptor.configurable.map(Value::bool)),
    ];
    for (name, value) in fields {
        value.inspect(|&value| object.add(cx.heap(), name.value(cx), Flags::ALL.0, value));
    }
    object.into()
}

pub(super) fn describe_own(cx: Cx, object: Obj, key: Value) -> Res {
    let own = object.get_own(cx, key.to_key(cx)?)?;
    Ok(own.map_or(Value::UNDEFINED, |own| from_descriptor(cx, own.into())))
}

fn describe_all(cx: Cx, args: &Args) -> Res {
    let (object, descriptors) = (args.at(0).to_object(cx)?, cx.object());
    for key in object.keys(cx)?.iter() {
        if let Some(own) = object.get_own(cx, key)? {
            descriptors.create(cx, key, from_descriptor(cx, own.into()))?;
        }
    }
    Ok(descriptors.into())
}

pub(super) fn prototype_of(cx: Cx, value: Value) -> Res {
    Ok(value.to_object(cx)?.get_prototype_of(cx)?.map_or(Value::NULL, Value::from))
}

pub(super) fn to_prototype(cx: Cx, value: Value) -> Res<Option<Obj>> {
    if value.is_null() || value.is_object() {
        return Ok(value.as_object());
    }
    cx.type_error(format!("Object prototype may only be an Object or null: {}", value.describe(cx)))
}

fn set_prototype(cx: Cx, value: Value, prototype: Option<Obj>) -> Res<()> {
    match value.as_object() {
        Some(object) if !object.set_prototype_of(cx, prototype)? => {
            cx.type_error(match value.describe(cx) {
                name if object.has_trait(traits::NOT_EXTENSIBLE) => {
                    format!("{name} is not extensible")
                }
                name if !object.is_ordinary() || object == OBJECT_PROTOTYPE.get(cx) => {
                    format!("Cannot set the prototype of {name}")
                }
                _ => "Cyclic __proto__ value".to_owned(),
            })
        }
        _ => Ok(()),
    }
}

fn set_proto(cx: Cx, args: &Args) -> Res {
    require_coercible(cx, args.this)?;
    if args.at(0).is_null() || args.at(0).is_object() {
        set_prototype(cx, args.this, args.at(0).as_object())?;
    }
    Ok(Value::UNDEFINED)
}

fn is_prototype_of(cx: Cx, args: &Args) -> Res {
    let Some(object) = args.at(0).as_object() else { return Ok(Value::FALSE) };
    Ok(inherits_from(cx, object, args.this.to_object(cx)?.into())?.into())
}

fn prevent_extensions(cx: Cx, object: Obj) -> Res<()> {
    if object.prevent_extensions(cx)? { Ok(()) } else { cx.type_error("Cannot prevent extensions") }
}

/// SetIntegrityLevel: takes the attributes `removed` from every property.
fn restrict(cx: Cx, value: Value, removed: Flags) -> Res {
    let Some(object) = value.as_object() else { return Ok(value) };
    prevent_extensions(cx, object)?;
    let is_plain = object.kind() == Kind::Ordinary && object.elements().is_empty();
    if !object.shape().any_flags(Flags::LAZY.0)
        && (is_plain || removed.has(Flags::WRITABLE) && object.freeze_elements(cx))
    {
        object.everything_changes(cx);
        let is_private = |key| Key::from_raw(key).is_private();
        object.map_flags(cx.heap(), |it| {
            if is_private(it.key) { it.flags } else { it.flags & !removed.0 }
        });
        return Ok(value);
    }
    for key in object.keys(cx)?.iter() {
        let mut descriptor = Descriptor { configurable: Some(false), ..Descriptor::default() };
        if removed.has(Flags::WRITABLE) {
            let Some(own) = object.get_own(cx, key)? else { continue };
            descriptor.writable = own.accessor().is_none().then_some(false);
        }
        object.define_or_throw(cx, key, descriptor)?;
    }
    Ok(value)
}

/// TestIntegrityLevel.
fn is_restricted(cx: Cx, value: Value, removed: Flags) -> Res {
    let Some(object) = value.as_object() else { return Ok(Value::TRUE) };
    if object.is_extensible(cx)? {
        return Ok(Value::FALSE);
    }
    for key in object.keys(cx)?.iter() {
        if object.get_own(cx, key)?.is_some_and(|own| own.flags.has(removed)) {
            return Ok(Value::FALSE);
        }
    }
    Ok(Value::TRUE)
}

fn define_accessor(cx: Cx, args: &Args, is_getter: bool) -> Res {
    let (object, function) = (args.this.to_object(cx)?, args.at(1).require_callable(cx)?);
    let descriptor = Descriptor {
        get: is_getter.then_some(function),
        set: (!is_getter).then_some(function),
        enumerable: Some(true),
        configurable: Some(true),
        ..Descriptor::default()
    };
    object.define_or_throw(cx, args.at(0).to_key(cx)?, descriptor)?;
    Ok(Value::UNDEFINED)
}

fn look_up_accessor(cx: Cx, args: &Args, is_getter: bool) -> Res {
    let (mut next, key) = (Some(args.this.to_object(cx)?), args.at(0).to_key(cx)?);
    while let Some(object) = next {
        if let Some(own) = object.get_own(cx, key)? {
            let function = own.accessor().map(|pair| if is_getter { pair.get } else { pair.set });
            return Ok(function.unwrap_or_default());
        }
        next = object.get_prototype_of(cx)?;
    }
    Ok(Value::UNDEFINED)
}

/// What `toString` gives for a value that is no proxy, and has no `Symbol.toStringTag`.
#[inline]
fn built_in_text(value: Value) -> &'static Name {
    let object = value.as_object();
    match (object.map(|it| it.kind()), unwrapped(value).unpack()) {
        (_, Type::Undefined) => name!("[object Undefined]"),
        (_, Type::Null) => name!("[object Null]"),
        (Some(Kind::Array), _) => name!("[object Array]"),
        _ if object.is_some_and(|it| it.is_callable()) => name!("[object Function]"),
        (Some(Kind::Arguments | Kind::MappedArguments), _) => name!("[object Arguments]"),
        (Some(Kind::Error), _) => name!("[object Error]"),
        (_, Type::Bool(_)) => name!("[object Boolean]"),
        (_, Type::Number(_)) => name!("[object Number]"),
        (_, Type::String(_)) => name!("[object String]"),
        _ if value.data::<date::Date>().is_some() => name!("[object Date]"),
        _ if value.data::<regexp::RegExp>().is_some() => name!("[object RegExp]"),
        _ => name!("[object Object]"),
    }
}

/// What `toString` gives, if the shapes show that there is no `Symbol.toStringTag`.
#[inline]
pub(super) fn untagged_text(cx: Cx, value: Value) -> Option<Value> {
    let first = match value.unpack() {
        Type::Undefined | Type::Null => None,
        Type::Object(object) => Some(object),
        Type::Bool(_) => Some(cx.library().boolean_prototype.peek(cx)?),
        Type::Number(_) => Some(cx.library().number_prototype.peek(cx)?),
        Type::String(_) => Some(cx.library().string_prototype.peek(cx)?),
        _ => return None,
    };
    let key = symbols::TO_STRING_TAG.value(cx);
    let lacks = |it: Obj| {
        !matches!(it.kind(), Kind::Proxy | Kind::Foreign) && it.shape().lookup(key).is_none()
    };
    std::iter::successors(first, |it| it.prototype())
        .all(lacks)
        .then(|| built_in_text(value).value(cx))
}

pub(crate) fn to_string(cx: Cx, value: Value) -> Res {
    if let Some(text) = untagged_text(cx, value) {
        return Ok(text);
    }
    let object = value.to_object(cx)?;
    let built_in = if is_array(cx, object.into())? {
        name!("[object Array]")
    } else {
        built_in_text(object.into())
    };
    let Some(tag) = object.get(cx, &symbols::TO_STRING_TAG)?.as_string() else {
        return Ok(built_in.value(cx));
    };
    let mut text = Text::default();
    text.push_str("[object ");
    text.append(tag.units());
    text.push_str("]");
    text.finish(cx)
}
