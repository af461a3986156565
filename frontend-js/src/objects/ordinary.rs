//! The ordinary internal methods, which exotic objects build on, and the storage beneath them.

use crate::prelude::*;

impl JsObject {
    /// The prototype in the shape, without asking a proxy.
    #[inline]
    pub fn prototype(&self) -> Option<Obj> {
        self.shape().prototype().as_object()
    }

    /// This object and its prototypes, without asking a proxy.
    #[inline]
    pub fn chain(&self) -> impl Iterator<Item = Obj> + use<> {
        std::iter::successors(Some(self.handle()), |object| object.prototype())
    }

    pub fn ordinary_set_prototype(&self, cx: Cx, prototype: Option<Obj>) -> bool {
        if prototype == self.prototype() {
            return true;
        }
        let is_immutable = self.handle() == cx.library().object_prototype.get(cx);
        // Only what is already a prototype can be found further up.
        let reach = if self.has_trait(traits::PROTOTYPE) { usize::MAX } else { 1 };
        let mut ancestors = std::iter::successors(prototype, |it| it.prototype()).take(reach);
        let is_cycle = ancestors.any(|up| up == self.handle());
        if self.has_trait(traits::NOT_EXTENSIBLE) || is_immutable || is_cycle {
            return false;
        }
        let properties = self.shape().inline_capacity() - self.kind().reserved_slots();
        let root = cx.initial_shape(prototype, self.shape().kind(), properties);
        self.everything_changes(cx);
        if self.has_trait(traits::PROTOTYPE) {
            cx.agent.fixed_ancestry.invalidate();
        }
        self.may_pass_on_elements(cx, false);
        (**self).set_prototype(cx.heap(), root.prototype(), Some(root));
        true
    }

    pub fn ordinary_prevent_extensions(&self, cx: Cx) {
        self.materialise(cx);
        self.set_trait(cx, traits::NOT_EXTENSIBLE, true);
    }

    #[inline]
    pub fn ordinary_get_own(&self, cx: Cx, key: Key) -> Option<Own> {
        if let Some(index) = key.index() {
            if let Some((items, place)) = self.queued(cx, index) {
                let value = items[place].get();
                return (!value.is_empty()).then(|| Own::new(value, Flags::ALL));
            } else if !self.has_trait(traits::SPARSE) {
                return self
                    .element(index as usize)
                    .map(|value| Own::new(value, self.element_flags()));
            }
        } else if self.is_array_length(cx, key) {
            let writable = !self.has_trait(traits::FIXED_LENGTH);
            return Some(Own::new(self.slot(0).get(), Flags::NONE.with(Flags::WRITABLE, writable)));
        } else if self.has_trait(traits::LAZY) && super::function::is_lazy_key(cx, key) {
            self.materialise(cx);
        }
        let property = self.shape().lookup(key.raw())?;
        let own = Own::new(self.slot(property.slot).get(), Flags(property.flags));
        Some(if own.flags.has(Flags::LAZY) { self.force(cx, key, own) } else { own })
    }

    #[cold]
    fn force(&self, cx: Cx, key: Key, lazy: Own) -> Own {
        let own = match lazy.value.cast() {
            Some(origin) => super::stack::force(cx, self.handle(), origin),
            None => {
                let value = super::intrinsic::lazy_global(cx, lazy.value);
                Own::new(value, lazy.flags.with(Flags::LAZY, false))
            }
        };
        self.put(cx, key, own.value, own.flags);
        own
    }

    pub fn ordinary_define(&self, cx: Cx, key: Key, descriptor: Descriptor) -> Res<bool> {
        if self.is_array_length(cx, key) {
            return self.define_array_length(cx, descriptor);
        }
        let current = self.ordinary_get_own(cx, key);
        if !current.map_or_else(|| self.can_add(key), |current| descriptor.is_compatible(current)) {
            return Ok(false);
        }
        let own = descriptor.apply(cx, current);
        self.put(cx, key, own.value, own.flags);
        Ok(true)
    }

    #[inline]
    pub(super) fn can_add(&self, key: Key) -> bool {
        let is_past_end = || key.index().is_some_and(|index| index >= self.array_length());
        !(self.has_trait(traits::NOT_EXTENSIBLE)
            || (self.has_trait(traits::FIXED_LENGTH) && is_past_end()))
    }

    /// Makes or replaces an own property with no checks: for objects that no script has seen yet.
    #[inline]
    pub fn put(&self, cx: Cx, key: impl IntoKey, value: impl Into<Value>, flags: Flags) {
        self.store(cx, key.key(cx), value.into(), flags);
    }

    fn store(&self, cx: Cx, key: Key, value: Value, flags: Flags) {
        match key.index() {
            Some(index) if self.store_element(cx, index, value, flags) => return,
            _ => self.materialise(cx),
        }
        let Some(property) = self.shape().lookup(key.raw()) else {
            self.layout_changes(cx, key);
            return self.add(cx.heap(), key.raw(), flags.0, value);
        };
        if property.flags != flags.0 {
            self.layout_changes(cx, key);
            self.set_flags(cx.heap(), key.raw(), flags.0);
        }
        if self.slot(property.slot).replace(value) != value {
            self.value_changes(cx, key);
        }
    }

    pub fn ordinary_delete(&self, cx: Cx, key: Key) -> bool {
        self.settle(cx);
        match (self.ordinary_get_own(cx, key), key.index()) {
            (None, _) => {}
            (Some(own), _) if !own.configurable() => return false,
            (_, Some(index)) if !self.has_trait(traits::SPARSE) => {
                self.delete_element(cx, index as usize)
            }
            _ => {
                self.layout_changes(cx, key);
                self.remove(cx.heap(), key.raw());
            }
        }
        true
    }

    /// The own keys: indices in order, then strings and then symbols as they were added.
    pub fn ordinary_keys(&self, cx: Cx) -> Keys {
        self.materialise(cx);
        self.settle(cx);
        let mut keys = Keys::new(cx);
        let elements = self.elements();
        (0..elements.len())
            .filter(|&index| !elements[index].get().is_empty())
            .for_each(|i| keys.push(i.key(cx)));
        if self.has_trait(traits::SPARSE) {
            let properties = self.shape().properties().into_iter();
            let mut indices: Vec<_> =
                properties.filter_map(|it| Key::from_raw(it.key).index()).collect();
            indices.sort_unstable();
            indices.into_iter().for_each(|index| keys.push(index.key(cx)));
        }
        self.add_named_keys(cx, keys)
    }

    /// Those of the [`ordinary_keys`](Self::ordinary_keys) that are not indices.
    pub fn named_keys(&self, cx: Cx) -> Keys {
        self.materialise(cx);
        self.add_named_keys(cx, Keys::new(cx))
    }

    fn add_named_keys(&self, cx: Cx, mut keys: Keys) -> Keys {
        let properties = self.shape().properties();
        let _scratch = Scratch::of(size_of_val(&properties[..]));
        let named = || properties.iter().map(|property| Key::from_raw(property.key));
        if self.kind() == Kind::Array {
            keys.push(names::LENGTH.key(cx));
        }
        named().filter(|key| key.as_string().is_some()).for_each(|key| keys.push(key));
        named().filter(|key| key.is_symbol() && !key.is_private()).for_each(|key| keys.push(key));
        keys
    }

    /// OrdinaryGet, for an exotic object: it starts from that object's own `get_own`.
    pub fn ordinary_get(&self, cx: Cx, key: Key, receiver: Value) -> Res {
        match (self.get_own(cx, key)?, self.prototype()) {
            (Some(own), _) => own.read(cx, receiver),
            (None, Some(prototype)) => {
                cx.thread.check_stack()?;
                prototype.get_for(cx, key, receiver)
            }
            (None, None) => Ok(Value::UNDEFINED),
        }
    }

    pub fn ordinary_set(&self, cx: Cx, key: Key, value: Value, receiver: Value) -> Res<bool> {
        let mut holder = self.handle();
        let mut found = holder.get_own(cx, key)?;
        while let (None, Some(prototype)) = (found, holder.prototype()) {
            if let Some(exotic) = prototype.exotic(cx) {
                cx.thread.check_stack()?;
                return exotic.set(cx, prototype, key, value, receiver);
            }
            (holder, found) = (prototype, prototype.ordinary_get_own(cx, key));
        }
        match found.map(|own| (own, own.accessor())) {
            Some((_, Some(accessor))) if accessor.set.is_undefined() => return Ok(false),
            Some((_, Some(accessor))) => {
                return accessor.set.call(cx, receiver, &[value]).map(|_| true);
            }
            Some((own, None)) if !own.writable() => return Ok(false),
            _ => {}
        }
        let Some(receiver) = receiver.as_object() else { return Ok(false) };
        if receiver == self.handle() && self.is_ordinary() && !self.is_array_length(cx, key) {
            match found.filter(|_| holder == receiver) {
                Some(own) => self.store(cx, key, value, own.flags),
                None if self.can_add(key) => self.store(cx, key, value, Flags::ALL),
                None => return Ok(false),
            }
            return Ok(true);
        }
        match receiver.get_own(cx, key)? {
            Some(own) if !own.writable() => Ok(false),
            Some(_) => {
                receiver.define(cx, key, Descriptor { value: Some(value), ..Descriptor::default() })
            }
            None => receiver.define(cx, key, Descriptor::data(value, Flags::ALL)),
        }
    }
}

/// A list of keys that the collector sees.
pub(crate) struct Keys(RootedVec);

trace_fields!(Keys, [0]);

impl Keys {
    pub fn new(cx: Cx) -> Keys {
        Keys(cx.list())
    }

    pub fn push(&mut self, key: Key) {
        self.0.push(key.raw());
    }

    /// Those that name enumerable properties of `object`, with or without symbols.
    pub fn enumerable_in(&self, cx: Cx, object: Obj, symbols: bool) -> Res<Keys> {
        let mut keys = Keys::new(cx);
        for key in self.iter().filter(|key| symbols || !key.is_symbol()) {
            if object.get_own(cx, key)?.is_some_and(Own::enumerable) {
                keys.push(key);
            }
        }
        Ok(keys)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The keys, with a checkpoint now and then, which covers whatever is done for each.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Key> + Clone + '_ {
        self.0.iter().enumerate().map(|(position, &raw)| {
            if position % 64 == 63 {
                checkpoint();
            }
            Key::from_raw(raw)
        })
    }
}
