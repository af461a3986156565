//! Indexed elements, and the length of arrays.

use crate::prelude::*;

/// A store this far past the end makes an object sparse.
const MAX_GAP: usize = 1024;
/// An array that is made with a length up to this gets its buffer at once.
const MAX_PREALLOCATED: u32 = 1 << 25;
/// The most that an element of a sparse object takes, with the tables that it has outgrown.
const SPARSE_ELEMENT_BYTES: usize = 100;
/// No element buffer grows beyond this.
pub(crate) const MAX_DENSE: usize = 1 << 28;

/// The traits of a frozen array.
pub(crate) const READ_ONLY: u32 = traits::FROZEN | traits::FIXED_LENGTH | traits::NOT_EXTENSIBLE;

impl Cx<'_> {
    #[inline(always)]
    pub fn array_shape(self) -> Gc<Shape> {
        static SHAPE: CacheId = CacheId::new();
        self.cached_cell(&SHAPE, || {
            self.initial_shape(
                Some(self.library().array_prototype.get(self)),
                Kind::Array as u32,
                0,
            )
        })
    }

    /// A new array. `EMPTY` makes a hole.
    #[inline(always)]
    pub fn array(self, values: &[Value]) -> Obj {
        let elements = if values.is_empty() {
            Buffer::empty()
        } else {
            Buffer::from_slice(self.heap(), values)
        };
        self.array_over(elements, values.len() as u32)
    }

    /// A new array that takes over the list's storage.
    pub fn array_from(self, list: RootedVec) -> Obj {
        let length = list.len() as u32;
        self.array_over(list.into_buffer(), length)
    }

    /// A new array of what the iterator gives, which may allocate.
    pub fn array_of(self, items: impl IntoIterator<Item = impl Into<Value>>) -> Obj {
        let mut list = self.list();
        items.into_iter().for_each(|item| list.push(item.into()));
        self.array_from(list)
    }

    /// ArrayCreate: an array of holes.
    pub fn array_of_length(self, length: u64, prototype: Option<Obj>) -> Res<Obj> {
        let Ok(length) = u32::try_from(length) else {
            return self.range_error("Invalid array length");
        };
        let elements = match length {
            1..=MAX_PREALLOCATED => {
                self.make_room(length as usize * size_of::<Value>())?;
                Buffer::new(self.heap(), length as usize, Value::EMPTY)
            }
            _ => Buffer::empty(),
        };
        let Some(prototype) = prototype else { return Ok(self.array_over(elements, length)) };
        let array = self.object_of_kind(Kind::Array, Some(prototype), length.into());
        array.set_elements(elements);
        Ok(array)
    }

    /// A new array with this storage, which must hold only `EMPTY` from `length` on.
    #[inline(always)]
    pub fn array_over(self, elements: Gc<Buffer>, length: u32) -> Obj {
        JsObject::with_contents(self.heap(), self.array_shape(), [length.into()], elements)
    }
}

impl JsObject {
    /// The element in the buffer, unless there is a hole or nothing.
    #[inline]
    pub fn element(&self, index: usize) -> Option<Value> {
        self.elements().get(index).map(Slot::get).filter(|value| !value.is_empty())
    }

    /// The length of an object of kind `Array`.
    #[inline]
    pub fn array_length(&self) -> u32 {
        Key::from_raw(self.slot(0).get()).index().unwrap_or_default()
    }

    /// The length, if this is an array whose `elements()[..length]` may be read and written
    /// directly: each is a plain element or an `EMPTY` that nothing inherited shows through.
    #[inline]
    pub fn dense_length(&self, cx: Cx) -> Option<usize> {
        let is_plain = self.shape().kind() == Kind::Array as u32 && self.inherits_no_elements(cx);
        is_plain
            .then(|| self.array_length() as usize)
            .filter(|&length| length <= self.elements().len())
    }

    /// As [`dense_length`](Self::dense_length), for reading only.
    #[inline]
    pub fn readable_length(&self, cx: Cx) -> Option<usize> {
        let is_plain =
            self.shape().kind() & !READ_ONLY == Kind::Array as u32 && self.inherits_no_elements(cx);
        is_plain
            .then(|| self.array_length() as usize)
            .filter(|&length| length <= self.elements().len())
    }

    /// The attributes of the elements in its buffer.
    #[inline]
    pub fn element_flags(&self) -> Flags {
        if self.has_trait(traits::FROZEN) { Flags::ENUMERABLE } else { Flags::ALL }
    }

    /// Freezes an array's elements and length where they are, if it can. A unique shape would not tell the sites that write to it.
    pub fn freeze_elements(&self, cx: Cx) -> bool {
        let can =
            self.shape().kind() & !READ_ONLY == Kind::Array as u32 && !self.shape().is_unique();
        if can {
            self.set_trait(cx, READ_ONLY, true);
        }
        can
    }

    /// Changes the length of an array that has a [`dense_length`](Self::dense_length). It still has one.
    /// Growing by thousands is a safepoint.
    #[inline]
    pub fn resize_dense(&self, cx: Cx, length: usize) -> Res<()> {
        let (elements, before) = (self.elements(), self.array_length() as usize);
        if length > MAX_DENSE {
            return cx.range_error("Invalid array length");
        } else if length > elements.len() {
            cx.make_room((length - elements.len()) * size_of::<Value>())?;
            self.reserve(cx.heap(), length);
        } else if length < before {
            elements[length..before].iter().for_each(|slot| slot.set(Value::EMPTY));
        }
        self.slot(0).set(length.into());
        Ok(())
    }

    /// Appends to an array that no script has seen yet, or that has a dense length.
    #[inline]
    pub fn push(&self, cx: Cx, value: Value) -> Res<()> {
        let length = self.array_length() as usize;
        self.resize_dense(cx, length + 1)?;
        self.elements()[length].set(value);
        Ok(())
    }

    /// Makes room in the element buffer for `length` elements.
    pub fn reserve(&self, heap: &Heap, length: usize) {
        let elements = self.elements();
        let more = match elements.len() {
            few @ ..8 => 3 * few,
            many => many.min(1 << 16).max(many / 2),
        };
        let capacity =
            length.max(elements.len() + heap.growth::<Value>(elements.len(), more)).max(4);
        self.set_elements(Buffer::grown(heap, &elements, capacity.min(MAX_DENSE), Value::EMPTY));
    }

    #[inline]
    pub fn is_array_length(&self, cx: Cx, key: Key) -> bool {
        self.kind() == Kind::Array && key == names::LENGTH.key(cx)
    }

    /// Stores an element in the buffer, or else makes the object sparse and returns false.
    pub(super) fn store_element(&self, cx: Cx, index: u32, value: Value, flags: Flags) -> bool {
        if self.has_trait(traits::PROTOTYPE) {
            self.may_pass_on_elements(cx, true);
            self.keys_change(cx);
        }
        if self.has_trait(traits::QUEUE) && flags == Flags::ALL {
            if let Some((items, place)) = self.queued(cx, index) {
                items[place].set(value);
                return true;
            } else if let Some(queue) = self.plain_queue(cx)
                && index == self.array_length()
            {
                queue.add(cx, self.handle(), &[value], false);
                return true;
            }
        }
        self.settle(cx);
        let length = if self.kind() == Kind::Array { self.array_length() } else { 0 };
        if self.kind() == Kind::Array && index >= length {
            self.slot(0).set((index + 1).into());
        }
        let (index, capacity) = (index as usize, self.elements().len());
        let reach = (capacity + capacity / 2 + MAX_GAP).max(length.min(MAX_PREALLOCATED) as usize);
        if self.has_trait(traits::SPARSE) || flags != Flags::ALL || index >= reach.min(MAX_DENSE) {
            self.make_sparse(cx);
            return false;
        }
        if index >= capacity {
            self.reserve(cx.heap(), index + 1);
        }
        self.elements()[index].set(value);
        true
    }

    /// Leaves a hole. An object that has little else becomes sparse, or one whose keys count up for
    /// ever, as those of pending requests do, would keep a slot for each.
    pub(super) fn delete_element(&self, cx: Cx, index: usize) {
        let elements = self.elements();
        elements[index].set(Value::EMPTY);
        // Looking only at a few indices makes that take constant time for each.
        let stride = elements.len().next_power_of_two() / 16;
        if stride >= MAX_GAP && index % stride == stride - 1 && self.kind() == Kind::Ordinary {
            let mut present = elements.iter().filter(|slot| !slot.get().is_empty());
            if elements[index - 1].get().is_empty() && present.nth(stride / 2).is_none() {
                self.make_sparse(cx);
            }
        }
    }

    fn make_sparse(&self, cx: Cx) {
        if self.has_trait(traits::SPARSE) {
            return;
        }
        let elements = self.elements();
        let present = || elements.iter().enumerate().filter(|(_, slot)| !slot.get().is_empty());
        checkpoint_for(present().count() * SPARSE_ELEMENT_BYTES);
        self.materialise(cx);
        self.make_unique(cx.heap());
        let flags = self.element_flags();
        self.set_trait(cx, traits::FROZEN, false);
        self.set_trait(cx, traits::SPARSE, true);
        self.set_elements(Buffer::empty());
        perigord_engine::without_checkpoints(|| {
            for (index, slot) in present() {
                self.add(cx.heap(), index.into(), flags.0, slot.get());
            }
        });
    }

    /// ArraySetLength.
    pub(super) fn define_array_length(&self, cx: Cx, mut descriptor: Descriptor) -> Res<bool> {
        let mut wanted = None;
        if let Some(value) = descriptor.value {
            let length = value.to_uint32(cx)?;
            if f64::from(length) != value.to_number(cx)? {
                return cx.range_error("Invalid array length");
            }
            (wanted, descriptor.value) = (Some(length), Some(length.into()));
        }
        if !self
            .ordinary_get_own(cx, names::LENGTH.key(cx))
            .is_some_and(|own| descriptor.is_compatible(own))
        {
            return Ok(false);
        }
        let reached = wanted.map(|wanted| self.set_length(cx, wanted));
        if descriptor.writable == Some(false) {
            self.set_trait(cx, traits::FIXED_LENGTH, true);
        }
        Ok(reached == wanted)
    }

    /// Returns the length that was reached, since an element may refuse to be deleted.
    pub(super) fn set_length(&self, cx: Cx, mut length: u32) -> u32 {
        self.settle(cx);
        let (before, elements) = (self.array_length(), self.elements());
        if self.has_trait(traits::SPARSE) && length < before {
            let stays = |index: &u32| !self.ordinary_delete(cx, index.key(cx));
            let kept = if before - length <= self.shape().slot_count() {
                paced((length..before).rev()).find(stays)
            } else {
                let keys = self.ordinary_keys(cx);
                keys.iter().rev().filter_map(Key::index).filter(|&it| it >= length).find(stays)
            };
            length = kept.map_or(length, |kept| kept + 1);
        } else if length < before
            && (length as usize) < elements.len() / 4
            && elements.len() > MAX_GAP
        {
            self.set_elements(Buffer::grown(
                cx.heap(),
                &elements[..length as usize],
                0,
                Value::EMPTY,
            ));
        } else if length < before {
            elements
                .iter()
                .take(before as usize)
                .skip(length as usize)
                .for_each(|slot| slot.set(Value::EMPTY));
        }
        self.slot(0).set(length.into());
        length
    }
}

#[inline]
pub(crate) fn plain_element(object: Obj, index: u64) -> Option<Value> {
    match object.kind() {
        Kind::Array | Kind::Arguments | Kind::Ordinary => object.element(index as usize),
        Kind::MappedArguments => super::arguments::aliased_element(object, index as usize),
        _ => None,
    }
}

#[inline]
pub(crate) fn element(cx: Cx, object: Obj, index: u64) -> Res {
    cx.safepoint()?;
    plain_element(object, index).map_or_else(|| object.get(cx, index), Ok)
}

/// The element, unless there is a hole.
#[inline]
pub(crate) fn present_element(cx: Cx, object: Obj, index: u64) -> Res<Option<Value>> {
    cx.safepoint()?;
    match plain_element(object, index) {
        None => object.has(cx, index)?.then(|| object.get(cx, index)).transpose(),
        plain => Ok(plain),
    }
}
