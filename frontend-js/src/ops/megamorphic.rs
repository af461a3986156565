//! The case of last resort for sites that see many shapes or keys: a probe of the realm's [`AccessTable`],
//! which fallbacks fill.

use super::write::assigned;
use super::{Attach, Case, Machine, Memory, Objects, Reg, Step, Val, traces};
use crate::objects::access_table::{AccessTable, MULTIPLIER, WORDS};
use crate::prelude::*;
use perigord_engine::{Region, Unary, Width};

const TABLE: Region = Region::new(8);
/// A site that has met this many shapes has its cases replaced by a probe.
const MOST_SHAPES: usize = 4;

struct Probe<const WRITE: bool> {
    table: Gc<Buffer>,
    shift: i32,
    /// Where the entries for its kind of access start.
    start: u32,
    /// Absent if the key is operand 1.
    key: Option<Key>,
}

#[inline(always)]
fn bits<M: Machine>(m: &mut M, value: Val) -> Reg<i64> {
    m.unary(Unary::ToBits, perigord_engine::Type::Value, value.into()).typed()
}

/// Where the entry for a shape and a key would be.
#[inline(always)]
fn first_word<M: Machine>(m: &mut M, header: Reg<i64>, key: Val, shift: i32) -> Reg<i32> {
    let key = bits(m, key);
    let mixed = m.xor(header, key);
    let mixed = m.wrap(mixed);
    let hash = m.mul(mixed, MULTIPLIER);
    let entry = m.shr_unsigned(hash, shift);
    m.mul(entry, WORDS as i32)
}

/// Whether the table knows the key for a plain property of the cell's own.
#[inline(always)]
pub(crate) fn is_known_own<M: Machine>(
    m: &mut M,
    table: AccessTable,
    cell: Val,
    key: Val,
) -> Step<Reg<bool>> {
    let (header, entries) = (m.guard_header(cell)?, m.value(table.0));
    let first = first_word(m, header, key, table.shift() as i32);
    let [shape, known_key, more] =
        [0, 1, 3].map(|offset| m.read_item_after(TABLE, entries, first, offset));
    let shape = bits(m, shape);
    let (has_shape, has_key, is_own) =
        (m.eq(shape, header), m.eq(known_key, key), m.eq(more, Value::EMPTY));
    let matches = m.and(has_shape, has_key);
    Ok(m.and(matches, is_own))
}

impl<const WRITE: bool> Case for Probe<WRITE> {
    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        let (object, table) = (m.operand(0), m.value(self.table));
        let key = match self.key {
            Some(key) => m.value(key.raw()),
            None => m.operand(1),
        };
        let header = m.guard_header(object)?;
        let first = first_word(m, header, key, self.shift);
        let word =
            |m: &mut M, offset: u32| m.read_item_after(TABLE, table, first, self.start + offset);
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
        let (value, after) = (assigned(m), bits(m, more));
        let shape = m.select(is_plain, header, after);
        m.if_else(
            is_inline,
            |m| {
                m.write_inline(object, place, value);
                m.write_field(Region::HEADER, object, 0, shape);
                Ok(value)
            },
            |m| {
                let overflow = m.overflow(object);
                let capacity = m.capacity(overflow);
                let fits = m.lt_unsigned(spilled, capacity);
                m.guard(fits, "no room")?;
                m.write_item(Width::Value, Region::OVERFLOW_SLOTS, overflow, spilled, value.into());
                m.write_field(Region::HEADER, object, 0, shape);
                Ok(value)
            },
        )
    }

    traces!(key);
}

pub(crate) fn add_probe<const WRITE: bool>(cx: Cx, site: &mut Attach, key: Option<Key>) {
    let table = AccessTable::of(cx);
    let start = if WRITE { table.0.len() as u32 / 2 } else { 0 };
    site.add(Probe::<WRITE> { table: table.0, shift: table.shift() as i32, start, key });
}

/// Whether the site has, or now gets, a probe that will do this access. It may have cases for others.
pub(crate) fn probes<const WRITE: bool>(cx: Cx, site: &mut Attach, value: Value, key: Key) -> bool {
    let remember = |object| AccessTable::of(cx).remember(cx, object, key, WRITE, false);
    let is_due = site.is_generalised() || site.cases() >= MOST_SHAPES;
    let is_entered = is_due && value.as_object().and_then(remember).is_some();
    if is_entered && !site.is_generalised() {
        site.generalise();
        add_probe::<WRITE>(cx, site, Some(key));
    }
    is_entered
}
