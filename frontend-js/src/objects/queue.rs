//! Long arrays that are used as queues.
//!
//! An array's elements start at the start of its buffer, so `shift` and `unshift` move them all. A long
//! array that is shifted again and again has them in a [`Queue`] instead, and looks sparse to every
//! short cut. It settles back when it is used in another way, or mostly indexed.

use crate::prelude::*;

/// Moving fewer elements than this costs less than a queue's slower steps.
const MIN_LENGTH: usize = 2048;
/// A longer queue settles, so that it meets the limit of all arrays.
const MAX_LENGTH: usize = super::array::MAX_DENSE / 2;
/// One in this many long moves makes a queue, so that dropping a table's first row seldom does.
const MOVES: i32 = 32;
const TRAITS: u32 = traits::SPARSE | traits::QUEUE;

/// The value of a private property of the array, which still has its own length.
pub(crate) struct Queue {
    items: Slot<Gc<Buffer>>,
    /// Where in `items` the first element is.
    head: Cell<usize>,
    /// How often it has been indexed since its front last changed.
    uses: Cell<usize>,
}

heap_type!(
    #[write_barriers]
    Queue,
    "queue",
    [items]
);

fn key(cx: Cx) -> Value {
    static KEY: Name = Name::symbol("%queue");
    KEY.value(cx)
}

impl JsObject {
    #[inline]
    fn queue(&self, cx: Cx) -> Option<Gc<Queue>> {
        self.has_trait(traits::QUEUE)
            .then(|| self.slot(self.shape().lookup(key(cx))?.slot).get().cast())?
    }

    /// Its queue, if its ends may change with no further checks.
    #[inline]
    pub fn plain_queue(&self, cx: Cx) -> Option<Gc<Queue>> {
        let is_plain = self.shape().kind() == Kind::Array as u32 | TRAITS
            && (self.array_length() as usize) < MAX_LENGTH;
        (is_plain && self.inherits_no_elements(cx)).then(|| self.queue(cx))?
    }

    /// The same, for a change at the front. A dense array may become a queue for it.
    #[inline]
    pub fn front_queue(&self, cx: Cx) -> Option<Gc<Queue>> {
        if self.dense_length(cx).is_some_and(|length| (MIN_LENGTH..MAX_LENGTH).contains(&length)) {
            self.count_long_move(cx);
        }
        self.plain_queue(cx).inspect(|queue| queue.uses.set(0))
    }

    fn count_long_move(&self, cx: Cx) {
        static COUNT: CacheId = CacheId::shared();
        let count = cx.peek_cached(&COUNT).and_then(Value::as_int).unwrap_or(0) + 1;
        cx.set_cached(&COUNT, Value::int(count % MOVES));
        if count == MOVES {
            let queue =
                Queue { items: Slot::new(self.elements()), head: Cell::new(0), uses: Cell::new(0) };
            self.put(cx, Key::from_raw(key(cx)), cx.alloc(queue), Flags::WRITABLE);
            self.set_elements(Buffer::empty());
            self.set_trait(cx, TRAITS, true);
        }
    }

    /// Makes a queue a dense array again. Any other object stays as it is.
    #[inline]
    pub fn settle(&self, cx: Cx) {
        if let Some(queue) = self.queue(cx) {
            let (items, head) = (queue.items.get(), queue.head.get());
            let items = &items[head..head + self.array_length() as usize];
            self.set_elements(Buffer::grown(cx.heap(), items, 0, Value::EMPTY));
            self.put(cx, Key::from_raw(key(cx)), Value::UNDEFINED, Flags::WRITABLE);
            self.set_trait(cx, TRAITS, false);
        }
    }

    /// The buffer and the place in it of a queue's element. Without them, this is no longer a queue,
    /// unless the index is past its end.
    #[inline]
    pub(super) fn queued(&self, cx: Cx, index: u32) -> Option<(Gc<Buffer>, usize)> {
        let (queue, length) = (self.queue(cx)?, self.array_length());
        queue.uses.set(queue.uses.get() + 1);
        if queue.uses.get() > length as usize / 16 {
            self.settle(cx);
            return None;
        }
        (index < length).then(|| (queue.items.get(), queue.head.get() + index as usize))
    }
}

impl Queue {
    /// Adds elements at the front or the back of `array`, and gives its new length.
    pub fn add(&self, cx: Cx, array: Obj, values: &[Value], is_front: bool) -> usize {
        let (before, items) = (array.array_length() as usize, self.items.get());
        let length = before + values.len();
        let room = if is_front { self.head.get() } else { items.len() - self.head.get() - before };
        if room < values.len() {
            let margin = values.len() + before / 4;
            checkpoint_for((before + 2 * margin) * size_of::<Value>());
            let larger = Buffer::new(cx.heap(), before + 2 * margin, Value::EMPTY);
            larger.copy_from(margin, &items[self.head.get()..][..before]);
            self.items.set(larger);
            self.head.set(margin);
        }
        let start =
            if is_front { self.head.get() - values.len() } else { self.head.get() + before };
        self.items.get()[start..].iter().zip(values).for_each(|(slot, &value)| slot.set(value));
        self.head.set(self.head.get().min(start));
        array.slot(0).set(length.into());
        length
    }

    /// Takes the first or the last element of `array`, which is `EMPTY` for a hole.
    pub fn remove(&self, cx: Cx, array: Obj, is_front: bool) -> Value {
        let (head, length) = (self.head.get(), array.array_length() as usize - 1);
        let value =
            self.items.get()[if is_front { head } else { head + length }].replace(Value::EMPTY);
        self.head.set(head + usize::from(is_front));
        array.slot(0).set(length.into());
        if length < MIN_LENGTH / 2 {
            array.settle(cx);
        }
        value
    }
}
