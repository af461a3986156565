//! Module namespace objects.

use super::record::{Module, Resolution};
use crate::objects::hooks::Binding;
use crate::prelude::*;

pub(super) fn of(cx: Cx, module: Gc<Module>) -> Obj {
    module.namespace.get().unwrap_or_else(|| {
        let namespace = cx.object_of_kind(Kind::Namespace, None, module.into());
        namespace.put(cx, &symbols::TO_STRING_TAG, cx.string("Module"), Flags::NONE);
        namespace.ordinary_prevent_extensions(cx);
        module.namespace.set(Some(namespace));
        namespace
    })
}

/// What a key stands for, if that has been asked before and will not change.
pub(crate) fn known_binding(namespace: Obj, key: Key) -> Option<Binding> {
    namespace.data::<Module>()?.bindings.borrow().get(&key).copied()
}

fn binding(cx: Cx, namespace: Obj, key: Key) -> Option<Binding> {
    let module = namespace.data::<Module>().filter(|_| !key.is_symbol())?;
    known_binding(namespace, key).or_else(|| match module.resolve_export(cx, &key.to_string()) {
        Resolution::Found(binding) => {
            let is_lasting = match binding {
                Binding::Constant(value) => {
                    module.has_published_names() || value.data::<Module>().is_some()
                }
                _ => true,
            };
            module.bindings.borrow_mut().extend(is_lasting.then_some((key, binding)));
            Some(binding)
        }
        Resolution::Pending(_) => Some(Binding::Constant(Value::EMPTY)),
        _ => None,
    })
}

pub(crate) struct NamespaceMethods;

impl Exotic for NamespaceMethods {
    fn get_own(&self, cx: Cx, object: Obj, key: Key) -> Res<Option<Own>> {
        let value = match binding(cx, object, key) {
            Some(Binding::Constant(value)) => value,
            Some(Binding::Variable { buffer, slot, .. }) => buffer[slot as usize].get(),
            Some(Binding::Late(cell)) => cell[0].get(),
            None => return Ok(object.ordinary_get_own(cx, key)),
        };
        if value.is_empty() {
            cx.uninitialised(key)
        } else {
            Ok(Some(Own::new(value, Flags::WRITABLE | Flags::ENUMERABLE)))
        }
    }

    fn define(&self, cx: Cx, object: Obj, key: Key, descriptor: Descriptor) -> Res<bool> {
        Ok(self.get_own(cx, object, key)?.is_some_and(|own| {
            let keeps_value = descriptor.value.is_none_or(|value| value.same_value(own.value));
            descriptor.is_compatible(own)
                && keeps_value
                && descriptor.writable.is_none_or(|it| it == own.writable())
        }))
    }

    fn has(&self, cx: Cx, object: Obj, key: Key) -> Res<bool> {
        Ok(binding(cx, object, key).is_some() || object.ordinary_get_own(cx, key).is_some())
    }

    fn set(&self, _: Cx, _: Obj, _: Key, _: Value, _: Value) -> Res<bool> {
        Ok(false)
    }

    fn delete(&self, cx: Cx, object: Obj, key: Key) -> Res<bool> {
        Ok(!self.has(cx, object, key)?)
    }

    fn keys(&self, cx: Cx, object: Obj) -> Res<Keys> {
        let (mut names, mut keys) = (Vec::new(), Keys::new(cx));
        object
            .data::<Module>()
            .into_iter()
            .for_each(|module| module.exported_names(cx, &mut names, &mut Vec::new()));
        names.sort_by(|a, b| a.encode_utf16().cmp(b.encode_utf16()));
        names.dedup();
        let exported = names
            .iter()
            .map(|name| name.as_str().key(cx))
            .filter(|&key| binding(cx, object, key).is_some());
        exported.chain([symbols::TO_STRING_TAG.key(cx)]).for_each(|key| keys.push(key));
        Ok(keys)
    }
}
