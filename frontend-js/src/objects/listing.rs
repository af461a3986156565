//! The enumerable string keys of the objects of one shape, worked out once and kept by the shape.

use crate::prelude::*;

pub(crate) struct Listing {
    pub keys: Gc<Buffer>,
    /// The slot of each key, or -1 if that does not hold the property's value.
    slots: Gc<Buffer<i32>>,
    shape: Gc<Shape>,
    /// The keys for `for-in`, and the realm's count of changes to prototypes when they were listed.
    pub with_inherited: Slot<(Gc<Buffer>, u64)>,
    /// Whether there are enumerable symbols too.
    pub has_symbols: bool,
}

heap_type!(
    #[write_barriers]
    Listing,
    "listing",
    [keys, slots, shape, with_inherited]
);

impl JsObject {
    /// `None` unless the shape alone decides what the keys are.
    #[inline]
    pub fn listing(&self, cx: Cx) -> Option<Gc<Listing>> {
        let shape = self.shape();
        let is_plain = self.is_ordinary() && !self.has_trait(traits::SPARSE);
        if shape.is_unique() || !is_plain || !self.elements().is_empty() {
            return None;
        }
        Some(shape.data().get().cast().unwrap_or_else(|| self.list(cx)))
    }

    #[cold]
    fn list(&self, cx: Cx) -> Gc<Listing> {
        let (shape, mut keys, mut slots) = (self.shape(), Vec::new(), Vec::new());
        let mut has_symbols = false;
        for property in
            shape.properties().iter().filter(|it| Flags(it.flags).has(Flags::ENUMERABLE))
        {
            if property.key.is::<Str>() {
                let is_indirect = Flags(property.flags).has(Flags::ACCESSOR | Flags::LAZY);
                keys.push(property.key);
                slots.push(if is_indirect { -1 } else { property.slot as i32 });
            } else {
                has_symbols = true;
            }
        }
        let (keys, slots) =
            (Buffer::from_slice(cx.heap(), &keys), Buffer::from_slice(cx.heap(), &slots));
        let with_inherited = Slot::new((keys, u64::MAX));
        let listing = cx.alloc(Listing { keys, slots, shape, with_inherited, has_symbols });
        shape.data().set(listing.into());
        listing
    }
}

impl Listing {
    /// The key at a position, and its value in `object` if that still has the shape and it takes
    /// no getter.
    #[inline]
    pub fn entry(&self, object: Obj, position: usize) -> (Key, Option<Value>) {
        let slot =
            u32::try_from(self.slots[position].get()).ok().filter(|_| object.shape() == self.shape);
        (Key::from_raw(self.keys[position].get()), slot.map(|slot| object.slot(slot).get()))
    }
}
