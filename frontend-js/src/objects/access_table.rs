//! A realm's table of what named accesses have found, by shape and key. Sites that see many shapes or
//! keys probe it, and so do built-ins.

use super::watch::Watch;
use crate::prelude::*;
use perigord_engine::Place;

/// An entry is a shape, a key, a place, and `EMPTY` or something more: for reading the value itself, and
/// for writing the shape to move to. With no place, a read is a call of that something.
pub(crate) const WORDS: usize = 4;
/// Reads and writes each have this many, or a quarter under a heap limit.
const ENTRIES: usize = 4096;
pub(crate) const MULTIPLIER: i32 = 0x9E37_79B1_u32 as i32;
/// A longer chain of prototypes is not worth remembering.
pub(crate) const MAX_DEPTH: usize = 16;
/// A script gets the table once its built-ins have made this many look-ups without it.
const LOOK_UPS_WITHOUT: u32 = 2000;

/// The entries for reads, and then those for writes.
#[derive(Clone, Copy)]
pub(crate) struct AccessTable(pub Gc<Buffer>);

trace_fields!(AccessTable, [0]);

/// Whether an object answers for a named key from its shape alone.
pub(crate) fn is_ordinary_for(cx: Cx, object: Obj, key: Key) -> bool {
    let could_be_number = || {
        let first = key.as_string().and_then(|name| name.units().get(0));
        first.is_some_and(|unit| {
            u8::try_from(unit).is_ok_and(|byte| b"-0123456789IN".contains(&byte))
        })
    };
    match object.kind() {
        Kind::Proxy | Kind::Namespace | Kind::Foreign => key.is_private(),
        Kind::Array | Kind::String => key != names::LENGTH.key(cx),
        Kind::TypedArray => !could_be_number(),
        _ => true,
    }
}

fn encoded(place: Place) -> Value {
    Value::int(match place {
        Place::Inline(slot) => slot as i32,
        Place::Overflow(index) => !(index as i32),
    })
}

#[inline]
fn slot_at(object: &JsObject, place: i32) -> &Slot {
    object.slot(if place >= 0 {
        place as u32
    } else {
        object.shape().inline_capacity() + !place as u32
    })
}

impl AccessTable {
    pub fn of(cx: Cx) -> AccessTable {
        cx.agent.access_table.get().unwrap_or_else(|| {
            let entries = if cx.heap().is_limited() { ENTRIES / 4 } else { ENTRIES };
            let table = AccessTable(Buffer::new(cx.heap(), 2 * entries * WORDS, Value::EMPTY));
            (cx.agent.access_table.set(Some(table)), table).1
        })
    }

    /// The table, unless the script has had little use for one so far.
    #[inline]
    pub fn if_used(cx: Cx) -> Option<AccessTable> {
        cx.agent.access_table.get().or_else(|| {
            cx.agent.look_ups.update(|count| count + 1);
            (cx.agent.look_ups.get() > LOOK_UPS_WITHOUT).then(|| AccessTable::of(cx))
        })
    }

    /// By how much a hash is shifted to give an entry's number.
    #[inline]
    pub fn shift(self) -> u32 {
        32 - (self.0.len() / (2 * WORDS)).trailing_zeros()
    }

    #[inline]
    fn index(self, shape: Gc<Shape>, key: Key, writes: bool) -> usize {
        let hash = (shape.address() as i32 ^ key.raw().to_bits() as i32).wrapping_mul(MULTIPLIER);
        (hash as u32 >> self.shift()) as usize * WORDS + usize::from(writes) * self.0.len() / 2
    }

    #[inline]
    fn entry(self, shape: Gc<Shape>, key: Key, writes: bool) -> Option<(Value, Value)> {
        let [known_shape, known_key, place, more] =
            self.0[self.index(shape, key, writes)..].first_chunk()?;
        (known_shape.get() == shape.into() && known_key.get() == key.raw())
            .then(|| (place.get(), more.get()))
    }

    /// Does a read that it has an entry for.
    #[inline]
    pub fn read(self, cx: Cx, object: &JsObject, key: Key, receiver: Value) -> Option<Res> {
        let (place, more) = self.entry(object.shape(), key, false)?;
        Some(match place.as_int() {
            Some(place) if more.is_empty() => Ok(slot_at(object, place).get()),
            Some(_) => Ok(more),
            None => more.call(cx, receiver, &[]),
        })
    }

    /// Does an assignment that it has an entry for.
    #[inline]
    pub fn write(self, cx: Cx, object: &JsObject, key: Key, value: Value) -> Option<()> {
        let (place, more) = self.entry(object.shape(), key, true)?;
        match more.cast() {
            Some(shape) => object.add_by_transition(cx.heap(), shape, value),
            None => slot_at(object, place.as_int()?).set(value),
        }
        Some(())
    }

    pub fn forget(self, entry: usize) {
        self.0[entry].set(Value::EMPTY);
    }

    pub fn forget_key(self, key: Key) {
        let entries = (0..self.0.len()).step_by(WORDS);
        entries
            .filter(|&entry| self.0[entry + 1].get() == key.raw())
            .for_each(|it| self.forget(it));
    }

    /// Enters what an access that is about to happen will find, if the table can do that access.
    /// A key that `is_data` may be one of very many, so its absence is not watched for reads.
    pub fn remember(
        self,
        cx: Cx,
        object: Obj,
        key: Key,
        writes: bool,
        is_data: bool,
    ) -> Option<()> {
        let shape = object.shape();
        let is_lazy =
            object.has_trait(traits::LAZY) && (writes || super::function::is_lazy_key(cx, key));
        if shape.is_unique()
            || is_lazy
            || !key.raw().is_cell()
            || key.is_private()
            || !is_ordinary_for(cx, object, key)
        {
            return None;
        }
        let is_plain = |flags: Flags| {
            !flags.has(Flags::ACCESSOR | Flags::LAZY) && (!writes || flags.has(Flags::WRITABLE))
        };
        let (entry, next) =
            (self.index(shape, key, writes), encoded(Place::of(shape, shape.slot_count())));
        let (place, more) = if let Some(own) = shape.lookup(key.raw()) {
            (
                encoded(Place::of(shape, own.slot)),
                is_plain(Flags(own.flags)).then_some(Value::EMPTY)?,
            )
        } else {
            let (depth, found) = inherited(cx, object, key)?;
            let answer = match found {
                _ if writes && object.has_trait(traits::NOT_EXTENSIBLE) => return None,
                Some(own) if !writes && let Some(accessor) = own.accessor() => {
                    (Value::UNDEFINED, Some(accessor.get).filter(|it| !it.is_undefined())?)
                }
                Some(own) if !is_plain(own.flags) => return None,
                _ if writes => {
                    (next, shape.with_property(cx.heap(), key.raw(), Flags::ALL.0)?.into())
                }
                Some(own) => (next, own.value),
                None if is_data => return None,
                None => (next, Value::UNDEFINED),
            };
            let holders = || object.chain().skip(1).take(depth);
            let is_constant = |Watch { constant, .. }| constant.holds();
            holders().last().is_none_or(|last| is_constant(last.watch(cx, key))).then_some(())?;
            holders().for_each(|holder| holder.forget_on_change(cx, key, entry));
            answer
        };
        let words = [shape.into(), key.raw(), place, more];
        self.0[entry..].iter().zip(words).for_each(|(word, value)| word.set(value));
        Some(())
    }
}

/// How many prototypes are looked at for a key, and what the last has. `None` if that cannot be relied on.
fn inherited(cx: Cx, object: Obj, key: Key) -> Option<(usize, Option<Own>)> {
    let mut depth = 0;
    for holder in object.chain().skip(1) {
        depth += 1;
        (depth <= MAX_DEPTH && is_ordinary_for(cx, holder, key)).then_some(())?;
        if let Some(own) = holder.ordinary_get_own(cx, key) {
            return Some((depth, Some(own)));
        }
    }
    Some((depth, None))
}
