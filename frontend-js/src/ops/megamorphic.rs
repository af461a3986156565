//! The case of last resort for sites that see many shapes or keys: a probe of a table, which the
//! whole realm shares and fallbacks fill.

use super::property::search;
use super::write::assigned;
use super::{Attach, Case, Machine, Memory, Objects, Reg, Step, Val, traces};
use crate::objects::watch::TABLES;
use crate::prelude::*;
use perigord_engine::{Place, Region, Unary, Width};

const TABLE: Region = Region::new(8);
const ENTRIES: usize = 1024;
/// An entry is a shape, a key, a place, and `EMPTY` or something more: for reading the value
/// itself, and for writing the shape to move to.
const WORDS: usize = 4;

struct Probe<const WRITE: bool> {
    table: Gc<Buffer>,
    /// Absent if the key is operand 1.
    key: Option<Key>,
}

impl<const WRITE: bool> Case for Probe<WRITE> {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        let (object, table) = (m.operand(0), m.value(self.table));
        let key = match self.key {
            Some(key) => m.value(key.raw()),
            None => m.operand(1),
        };
        let bits = |m: &mut M, value: Val| {
            m.unary(Unary::ToBits, perigord_engine::Type::Value, value.into()).typed::<i64>()
        };
        let (header, key_bits) = (m.guard_header(object)?, bits(m, key));
        let (shape_part, key_part) = (m.shr(header, 3), m.shr(key_bits, 2));
        let hash = m.add(shape_part, key_part);
        let hash = m.wrap(hash);
        let first = m.and(hash, ((ENTRIES - 1) * WORDS) as i32);
        let word = |m: &mut M, offset: i32| -> Val {
            let index = m.add(first, offset);
            m.read_item(Width::Value, TABLE, table, index).typed()
        };
        let (known_shape, known_key) = (word(m, 0), word(m, 1));
        let known_shape = bits(m, known_shape);
        m.guard_eq(known_shape, header, "not in the table")?;
        m.guard_eq(known_key, key, "not in the table")?;
        let (place, more) = (word(m, 2), word(m, 3));
        let place: Reg<i32> = m.guard_int(place)?;
        let (is_inline, is_plain, spilled) =
            (m.ge(place, 0), m.eq(more, Value::EMPTY), m.xor(place, -1));
        if !WRITE {
            let read = |m: &mut M| {
                m.if_else(
                    is_inline,
                    |m| Ok(m.read_inline(object, place)),
                    |m| {
                        let overflow = m.overflow(object);
                        Ok(m.read_item(Width::Value, Region::OVERFLOW_SLOTS, overflow, spilled)
                            .typed())
                    },
                )
            };
            return m.if_else(is_plain, read, |_| Ok(more));
        }
        let value = assigned(m);
        m.if_else(
            is_inline,
            |m| {
                let after = bits(m, more);
                let shape = m.select(is_plain, header, after);
                m.write_inline(object, place, value, shape);
                Ok(value)
            },
            |m| {
                let overflow = m.overflow(object);
                m.write_item(Width::Value, Region::OVERFLOW_SLOTS, overflow, spilled, value.into());
                Ok(value)
            },
        )
    }

    traces!(key);
}

/// Ends a site's cases with a probe.
pub(crate) fn give_up<const WRITE: bool>(cx: Cx, site: &mut Attach, key: Option<Key>) {
    let table = cx.cached_cell(&TABLES[usize::from(WRITE)], || {
        Buffer::new(cx.heap(), ENTRIES * WORDS, Value::EMPTY)
    });
    site.add(Probe::<WRITE> { table, key });
    site.give_up();
}

/// Enters what an access that is about to happen will find, if a probe can do that access.
pub(crate) fn remember<const WRITE: bool>(cx: Cx, object: Obj, key: Key) -> Option<()> {
    let table = cx.peek_cached(&TABLES[usize::from(WRITE)])?.cast::<Buffer>()?;
    let mut shape =
        Some(object.shape()).filter(|shape| !shape.is_unique() && key.index().is_none())?;
    let is_data = |flags: Flags| {
        !flags.has(Flags::ACCESSOR | Flags::LAZY) && (!WRITE || flags.has(Flags::WRITABLE))
    };
    let (place, more) = match shape.lookup(key.raw()).filter(|_| object.is_ordinary()) {
        Some(own) => {
            (Place::of(shape, own.slot), is_data(Flags(own.flags)).then_some(Value::EMPTY)?)
        }
        None => {
            let mut assumptions = Vec::new();
            let found = search(cx, object, key, &mut assumptions)?;
            shape = Some(object.shape()).filter(|&now| now == shape)?;
            let next = Place::of(shape, shape.slot_count());
            let more = match found {
                Some(found) if !WRITE && is_data(found.own.flags) => {
                    found.constant(&mut assumptions)?
                }
                None if !WRITE => Value::UNDEFINED,
                None if matches!(next, Place::Inline(_))
                    && !object.has_trait(traits::NOT_EXTENSIBLE | traits::LAZY) =>
                {
                    shape.with_property(cx.heap(), key.raw(), Flags::ALL.0)?.into()
                }
                _ => return None,
            };
            object.chain().skip(1).for_each(|it| it.flush_on_change(key));
            (next, more)
        }
    };
    let place = match place {
        Place::Inline(slot) => slot as i32,
        Place::Overflow(index) => !(index as i32),
    };
    let first =
        ((shape.address() >> 3) + (key.raw().to_bits() as usize >> 2)) & ((ENTRIES - 1) * WORDS);
    table[first..]
        .iter()
        .zip([shape.into(), key.raw(), place.into(), more])
        .for_each(|(word, value)| word.set(value));
    Some(())
}
