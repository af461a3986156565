//! The internal methods of any object, and the specification's operations on objects.
//!
//! A method that returns `Res<bool>` reports refusal; its `_or_throw` twin makes that a `TypeError`.

use super::access_table::AccessTable;
use super::exotic::OrdinaryMethods;
use crate::prelude::*;

impl JsObject {
    pub fn get_prototype_of(&self, cx: Cx) -> Res<Option<Obj>> {
        self.exotic(cx)
            .map_or(Ok(self.prototype()), |exotic| exotic.get_prototype(cx, self.handle()))
    }

    /// For the internal methods that are seldom used.
    fn methods(&self, cx: Cx) -> &'static dyn Exotic {
        self.exotic(cx).unwrap_or(&OrdinaryMethods)
    }

    pub fn set_prototype_of(&self, cx: Cx, prototype: Option<Obj>) -> Res<bool> {
        self.methods(cx).set_prototype(cx, self.handle(), prototype)
    }

    pub fn is_extensible(&self, cx: Cx) -> Res<bool> {
        self.methods(cx).is_extensible(cx, self.handle())
    }

    pub fn prevent_extensions(&self, cx: Cx) -> Res<bool> {
        self.methods(cx).prevent_extensions(cx, self.handle())
    }

    #[inline]
    pub fn get_own(&self, cx: Cx, key: impl IntoKey) -> Res<Option<Own>> {
        match self.exotic(cx) {
            Some(exotic) => exotic.get_own(cx, self.handle(), key.key(cx)),
            None => Ok(self.ordinary_get_own(cx, key.key(cx))),
        }
    }

    pub fn has_own(&self, cx: Cx, key: impl IntoKey) -> Res<bool> {
        Ok(self.get_own(cx, key.key(cx))?.is_some())
    }

    pub fn define(&self, cx: Cx, key: impl IntoKey, descriptor: Descriptor) -> Res<bool> {
        match self.exotic(cx) {
            Some(exotic) => exotic.define(cx, self.handle(), key.key(cx), descriptor),
            None => self.ordinary_define(cx, key.key(cx), descriptor),
        }
    }

    pub fn define_or_throw(&self, cx: Cx, key: impl IntoKey, descriptor: Descriptor) -> Res<()> {
        let key = key.key(cx);
        match self.define(cx, key, descriptor)? {
            true => Ok(()),
            false if self.is_ordinary() && self.ordinary_get_own(cx, key).is_none() => {
                cx.type_error(format!("Cannot define property {key}, object is not extensible"))
            }
            false => cx.type_error(format!("Cannot redefine property: {key}")),
        }
    }

    /// CreateDataPropertyOrThrow.
    #[inline]
    pub fn create(&self, cx: Cx, key: impl IntoKey, value: impl Into<Value>) -> Res<()> {
        self.create_key(cx, key.key(cx), value.into())
    }

    fn create_key(&self, cx: Cx, key: Key, value: Value) -> Res<()> {
        if self.is_ordinary() && self.can_add(key) && self.ordinary_get_own(cx, key).is_none() {
            self.put(cx, key, value, Flags::ALL);
            return Ok(());
        }
        self.define_or_throw(cx, key, Descriptor::data(value, Flags::ALL))
    }

    #[inline]
    pub fn has(&self, cx: Cx, key: impl IntoKey) -> Res<bool> {
        self.has_key(cx, key.key(cx))
    }

    fn has_key(&self, cx: Cx, key: Key) -> Res<bool> {
        for object in self.chain() {
            if let Some(exotic) = object.exotic(cx) {
                cx.thread.check_stack()?;
                return exotic.has(cx, object, key);
            } else if object.ordinary_get_own(cx, key).is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline]
    pub fn get<K: IntoKey>(&self, cx: Cx, key: K) -> Res {
        self.get_named(cx, key.key(cx), self.value(), K::IS_DATA)
    }

    /// `[[Get]]` with a receiver.
    #[inline]
    pub fn get_for(&self, cx: Cx, key: Key, receiver: Value) -> Res {
        self.get_named(cx, key, receiver, true)
    }

    /// The same. Unless the key `is_data`, the source or a built-in names it.
    pub fn get_named(&self, cx: Cx, key: Key, receiver: Value, is_data: bool) -> Res {
        if let Some(table) = self.table_for(cx, key) {
            if let Some(result) = table.read(cx, self, key, receiver) {
                return result;
            }
            let is_data = is_data && !key.is_symbol();
            if !is_data || self.chain().any(|it| it.shape().may_have(key.raw())) {
                table.remember(cx, self.handle(), key, false, is_data);
            }
        }
        for object in self.chain() {
            if let Some(exotic) = object.exotic(cx) {
                return exotic.get(cx, object, key, receiver);
            } else if let Some(own) = object.ordinary_get_own(cx, key) {
                return own.read(cx, receiver);
            }
        }
        Ok(Value::UNDEFINED)
    }

    #[inline]
    fn table_for(&self, cx: Cx, key: Key) -> Option<AccessTable> {
        (key.raw().is_cell() && !self.shape().is_unique()).then(|| AccessTable::if_used(cx))?
    }

    /// Comes before a key from data is assigned. An object that gets many such is better off as a map.
    pub fn become_map_if_crowded(&self, cx: Cx, key: Key) {
        let shape = self.shape();
        if key.index().is_none()
            && !shape.is_unique()
            && shape.is_crowded(key.raw(), Flags::ALL.0)
            && shape.lookup(key.raw()).is_none()
        {
            self.make_unique(cx.heap());
        }
    }

    /// `[[Set]]` with a receiver.
    pub fn set_for(&self, cx: Cx, key: Key, value: Value, receiver: Value) -> Res<bool> {
        if let Some(table) = self.table_for(cx, key).filter(|_| receiver == self.value()) {
            let write = || table.write(cx, self, key, value);
            let is_known = || {
                self.shape().lookup(key.raw()).is_some()
                    || !self.shape().is_crowded(key.raw(), Flags::ALL.0)
            };
            let remember =
                || is_known().then(|| table.remember(cx, self.handle(), key, true, true))?;
            if write().or_else(|| remember().and_then(|()| write())).is_some() {
                return Ok(true);
            }
        }
        if let Some(length @ 0..) = value.as_int()
            && self.shape().kind() == Kind::Array as u32
            && self.is_array_length(cx, key)
            && receiver == self.value()
        {
            self.set_length(cx, length as u32);
            return Ok(true);
        }
        match self.exotic(cx) {
            Some(exotic) => exotic.set(cx, self.handle(), key, value, receiver),
            None => self.ordinary_set(cx, key, value, receiver),
        }
    }

    /// Assigns as strict code does.
    #[inline]
    pub fn set(&self, cx: Cx, key: impl IntoKey, value: impl Into<Value>) -> Res<()> {
        let key = key.key(cx);
        if self.set_for(cx, key, value.into(), self.value())? {
            Ok(())
        } else {
            self.refuse_assignment(cx, key)
        }
    }

    #[cold]
    pub fn refuse_assignment(&self, cx: Cx, key: Key) -> Res<()> {
        let object = self.value().describe(cx);
        cx.type_error(match self.chain().find_map(|object| object.ordinary_get_own(cx, key)) {
            _ if self.kind() == Kind::Proxy => {
                format!("'set' on proxy: trap returned falsish for property '{key}'")
            }
            Some(own) if own.accessor().is_some() => {
                format!("Cannot set property {key} of {object} which has only a getter")
            }
            None if self.is_ordinary() => {
                format!("Cannot add property {key}, object is not extensible")
            }
            _ => format!("Cannot assign to read only property '{key}' of object '{object}'"),
        })
    }

    pub fn delete(&self, cx: Cx, key: impl IntoKey) -> Res<bool> {
        match self.exotic(cx) {
            Some(exotic) => exotic.delete(cx, self.handle(), key.key(cx)),
            None => Ok(self.ordinary_delete(cx, key.key(cx))),
        }
    }

    pub fn delete_or_throw(&self, cx: Cx, key: impl IntoKey) -> Res<()> {
        let key = key.key(cx);
        if self.delete(cx, key)? {
            return Ok(());
        }
        cx.type_error(format!("Cannot delete property '{key}' of {}", self.value().describe(cx)))
    }

    /// `[[OwnPropertyKeys]]`.
    pub fn keys(&self, cx: Cx) -> Res<Keys> {
        self.exotic(cx)
            .map_or_else(|| Ok(self.ordinary_keys(cx)), |exotic| exotic.keys(cx, self.handle()))
    }

    /// The keys that `Object.keys` gives.
    pub fn enumerable_keys(&self, cx: Cx) -> Res<Keys> {
        if self.shape().kind() & (traits::KIND | traits::SPARSE) == 0 && self.elements().is_empty()
        {
            let (mut keys, properties) = (Keys::new(cx), self.shape().properties());
            let _scratch = Scratch::of(size_of_val(&properties[..]));
            let listed = properties
                .iter()
                .filter(|it| Flags(it.flags).has(Flags::ENUMERABLE) && it.key.is::<Str>());
            listed.for_each(|it| keys.push(Key::from_raw(it.key)));
            return Ok(keys);
        }
        self.keys(cx)?.enumerable_in(cx, self.handle(), false)
    }

    /// LengthOfArrayLike.
    pub fn length(&self, cx: Cx) -> Res<u64> {
        if self.kind() == Kind::Array {
            Ok(self.array_length().into())
        } else {
            self.get(cx, &names::LENGTH)?.to_length(cx)
        }
    }

    /// Gives `then` what [`to_list`](Self::to_list) would, on the stack if that is short.
    #[inline]
    pub fn with_list(&self, cx: Cx, then: impl FnOnce(&[Value]) -> Res) -> Res {
        let (mut few, elements) = ([Value::UNDEFINED; 8], self.elements());
        match self.readable_length(cx).and_then(|length| few.get_mut(..length)) {
            Some(few) => {
                few.iter_mut()
                    .zip(elements.iter())
                    .filter(|it| !it.1.get().is_empty())
                    .for_each(|(it, slot)| *it = slot.get());
                then(few)
            }
            None => then(&self.to_list(cx)?),
        }
    }

    /// CreateListFromArrayLike.
    pub fn to_list(&self, cx: Cx) -> Res<RootedVec> {
        /// More arguments than this would not fit on node's stack either.
        const MAX_ITEMS: u64 = 1 << 24;
        let (mut list, length) = (cx.list(), self.length(cx)?);
        if length > MAX_ITEMS {
            return cx.range_error("Too many elements in an array-like object");
        }
        let elements = self.elements();
        let plain = elements
            .get(..length as usize)
            .filter(|items| items.iter().all(|item| !item.get().is_empty()));
        if let Some(items) = plain.filter(|_| self.is_ordinary()) {
            return Ok(RootedVec::from_slots(cx.heap(), items));
        }
        for index in 0..length {
            cx.safepoint()?;
            let plain = super::array::plain_element(self.handle(), index);
            list.push(plain.map_or_else(|| self.get(cx, index), Ok)?);
        }
        Ok(list)
    }
}
