//! Objects whose internal methods are not the ordinary ones. Arrays are handled with those.

use crate::prelude::*;

/// The internal methods of a kind of exotic object. Each defaults to the ordinary one.
pub(crate) trait Exotic: Sync {
    fn get_prototype(&self, _: Cx, object: Obj) -> Res<Option<Obj>> {
        Ok(object.prototype())
    }

    fn set_prototype(&self, cx: Cx, object: Obj, prototype: Option<Obj>) -> Res<bool> {
        Ok(object.ordinary_set_prototype(cx, prototype))
    }

    fn is_extensible(&self, _: Cx, object: Obj) -> Res<bool> {
        Ok(!object.has_trait(traits::NOT_EXTENSIBLE))
    }

    fn prevent_extensions(&self, cx: Cx, object: Obj) -> Res<bool> {
        object.ordinary_prevent_extensions(cx);
        Ok(true)
    }

    fn get_own(&self, cx: Cx, object: Obj, key: Key) -> Res<Option<Own>> {
        Ok(object.ordinary_get_own(cx, key))
    }

    fn define(&self, cx: Cx, object: Obj, key: Key, descriptor: Descriptor) -> Res<bool> {
        object.ordinary_define(cx, key, descriptor)
    }

    fn has(&self, cx: Cx, object: Obj, key: Key) -> Res<bool> {
        Ok(object.has_own(cx, key)?
            || object.prototype().map_or(Ok(false), |prototype| prototype.has(cx, key))?)
    }

    fn get(&self, cx: Cx, object: Obj, key: Key, receiver: Value) -> Res {
        object.ordinary_get(cx, key, receiver)
    }

    fn set(&self, cx: Cx, object: Obj, key: Key, value: Value, receiver: Value) -> Res<bool> {
        object.ordinary_set(cx, key, value, receiver)
    }

    fn delete(&self, cx: Cx, object: Obj, key: Key) -> Res<bool> {
        Ok(object.ordinary_delete(cx, key))
    }

    fn keys(&self, cx: Cx, object: Obj) -> Res<Keys> {
        Ok(object.ordinary_keys(cx))
    }

    /// Where an array iterator over it ends.
    fn iterated_length(&self, cx: Cx, object: Obj) -> Res<u64> {
        object.length(cx)
    }

    /// The item for an array iterator at this index, if reading it and the length runs no script.
    fn plain_item(&self, _: Cx, _: Obj, _index: usize) -> Option<Value> {
        None
    }

    /// `[[Call]]`, or `[[Construct]]` if there is a new target. Only callable objects are asked.
    fn call(&self, cx: Cx, args: &Args) -> Res {
        cx.type_error(format!("{} is not a function", args.callee.value().describe(cx)))
    }
}

impl JsObject {
    /// Whether its internal methods are the ordinary ones, or an array's.
    #[inline]
    pub fn is_ordinary(&self) -> bool {
        use Kind::*;
        !matches!(self.kind(), String | MappedArguments | Namespace | Foreign | Proxy | TypedArray)
    }

    #[inline]
    pub fn exotic(&self, cx: Cx) -> Option<&'static dyn Exotic> {
        match self.kind() {
            Kind::String => Some(&StringMethods),
            Kind::MappedArguments => Some(&super::arguments::MappedMethods),
            Kind::Namespace => Some(cx.host().namespace_methods),
            Kind::Foreign => Some(&super::foreign::ForeignMethods),
            Kind::Proxy => Some(cx.library().proxy_methods),
            Kind::TypedArray => Some(cx.library().typed_array_methods),
            _ => None,
        }
    }
}

pub(super) struct OrdinaryMethods;

impl Exotic for OrdinaryMethods {}

struct StringMethods;

/// The properties that a string has of its own.
pub(crate) fn string_property(cx: Cx, string: Gc<Str>, key: Key) -> Option<Own> {
    match key.index() {
        Some(index) => Some(Own::new(
            Str::from_unit(cx.heap(), string.units().get(index as usize)?).into(),
            Flags::ENUMERABLE,
        )),
        None => (key == names::LENGTH.key(cx)).then(|| Own::new(string.len().into(), Flags::NONE)),
    }
}

impl Exotic for StringMethods {
    fn get_own(&self, cx: Cx, object: Obj, key: Key) -> Res<Option<Own>> {
        let own = object.data().and_then(|string| string_property(cx, string, key));
        Ok(own.or_else(|| object.ordinary_get_own(cx, key)))
    }

    fn define(&self, cx: Cx, object: Obj, key: Key, descriptor: Descriptor) -> Res<bool> {
        match object.data().and_then(|string| string_property(cx, string, key)) {
            Some(own) => Ok(descriptor.is_compatible(own)),
            None => object.ordinary_define(cx, key, descriptor),
        }
    }

    fn delete(&self, cx: Cx, object: Obj, key: Key) -> Res<bool> {
        Ok(object.data().and_then(|string| string_property(cx, string, key)).is_none()
            && object.ordinary_delete(cx, key))
    }

    fn keys(&self, cx: Cx, object: Obj) -> Res<Keys> {
        let (mut keys, ordinary) = (Keys::new(cx), object.ordinary_keys(cx));
        let characters =
            (0..object.data::<Str>().map_or(0, |string| string.len())).map(|index| index.key(cx));
        let indices = ordinary.iter().filter(|key| key.index().is_some());
        let named = ordinary.iter().filter(|key| key.index().is_none());
        characters
            .chain(indices)
            .chain([names::LENGTH.key(cx)])
            .chain(named)
            .for_each(|key| keys.push(key));
        Ok(keys)
    }
}
