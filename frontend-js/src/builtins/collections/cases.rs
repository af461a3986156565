//! Calls of the methods of `Map` and `Set`, and steps of their iterators, that tell the compiler how little they touch.

use super::{Keyed, KeyedIterator, MAP_PROTOTYPE, Part, SET_PROTOTYPE, plain_state};
use crate::objects::iterate::LooseEntry;

use crate::ops::call::For;
use crate::ops::memory::{CURSORS, TABLES};
use crate::ops::{Attach, Case, Effects, Machine, Memory, Step, Val};
use crate::prelude::*;

const READS: Effects = Effects::PURE.reading(TABLES);
const WRITES: Effects = Effects::PURE.writing(TABLES).throwing();

#[derive(Clone, Copy)]
enum Method {
    Get,
    Has,
    Insert,
    Delete,
}

struct Call<const IS_SET: bool>(Method);

impl<const IS_SET: bool> Case for Call<IS_SET>
where
    Keyed<IS_SET>: HeapType,
{
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        let (this, key) = (m.operand(1), m.operand(2));
        let data = m.guard_data::<Keyed<IS_SET>>(this)?;
        let table = |data: Value| data.cast::<Keyed<IS_SET>>().expect("its class was guarded");
        let found = match self.0 {
            Method::Get => {
                return m.builtin("get", READS, (data, key), move |_, (data, key)| {
                    Ok(table(data).0.get(key).unwrap_or_default())
                });
            }
            Method::Insert => {
                let value = if IS_SET { m.value(Value::UNDEFINED) } else { m.operand(3) };
                let operands = (data, key, value);
                m.builtin("insert", WRITES, operands, move |thread, (data, key, value)| {
                    table(data).0.insert(Cx::of(thread), key, value)
                })?;
                return Ok(this);
            }
            Method::Has => m.builtin("has", READS, (data, key), move |_, (data, key)| {
                Ok(table(data).0.get(key).is_some())
            })?,
            Method::Delete => m.builtin("delete", WRITES, (data, key), move |_, (data, key)| {
                Ok(table(data).0.remove(key))
            })?,
        };
        Ok(m.box_bool(found))
    }
}

/// Attaches a case if the callee, the member `name` of `owner`, is one of these methods.
pub(crate) fn specialise_keyed(
    cx: Cx,
    site: &mut Attach,
    (owner, name): (Obj, &str),
    operands: &[Value],
) -> Option<()> {
    let method = match (name, operands.len() - 2) {
        ("get", 1) => Method::Get,
        ("has", 1) => Method::Has,
        ("set", 2) | ("add", 1) => Method::Insert,
        ("delete", 1) => Method::Delete,
        _ => return None,
    };
    if MAP_PROTOTYPE.peek(cx) == Some(owner) && operands[1].data::<Keyed<false>>().is_some() {
        site.add(For(operands[0], Call::<false>(method)));
    } else if SET_PROTOTYPE.peek(cx) == Some(owner) && operands[1].data::<Keyed<true>>().is_some() {
        site.add(For(operands[0], Call::<true>(method)));
    } else {
        return None;
    }
    Some(())
}

/// A step by this `next`, and where it may leave an entry.
struct Next<const IS_SET: bool>(Value, Option<Gc<LooseEntry>>);

impl<const IS_SET: bool> Case for Next<IS_SET>
where
    KeyedIterator<IS_SET>: HeapType,
{
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        m.guard_eq(m.operand(1), self.0, "another iterator")?;
        let state = m.guard_data::<KeyedIterator<IS_SET>>(m.operand(0))?;
        let loose = m.value(self.1.map_or(Value::UNDEFINED, Value::from));
        m.builtin("next", READS.writing(CURSORS).allocating(), (state, loose), |thread, it| {
            let state = it.0.cast::<KeyedIterator<IS_SET>>().expect("its class was guarded");
            let Some((key, value)) = state.next() else { return Ok(Value::EMPTY) };
            Ok(match it.1.cast::<LooseEntry>().filter(|_| state.part == Part::Entries) {
                Some(loose) => {
                    loose.0[0].set(key);
                    loose.0[1].set(value);
                    it.1
                }
                None => state.part.of(Cx::of(thread), key, value),
            })
        })
    }
}

/// Attaches a case if this is a plain iterator of a `Map` or a `Set`.
pub(crate) fn specialise_step(
    cx: Cx,
    site: &mut Attach,
    items: Iter,
    takes_entry: bool,
) -> Option<()> {
    let loose = takes_entry.then(|| LooseEntry::of(cx));
    match plain_state::<false>(cx, items) {
        Some(_) => site.add(Next::<false>(items.next, loose)),
        None => {
            plain_state::<true>(cx, items).map(|_| site.add(Next::<true>(items.next, loose)))?
        }
    }
    Some(())
}
