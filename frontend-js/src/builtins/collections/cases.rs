//! Calls of the methods of `Map` and `Set` that tell the compiler how little they touch.

use super::{Keyed, MAP_PROTOTYPE, SET_PROTOTYPE};
use crate::ops::call::For;
use crate::ops::memory::TABLES;
use crate::ops::{Attach, Case, Effects, Machine, Memory, Objects, Step, Val};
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
        m.guard_js_object(this)?;
        let kind = m.kind_bits(this, traits::KIND);
        m.guard_eq(kind, Kind::Data as i32, "not a collection")?;
        let data = m.internal_slot(this, 0);
        m.guard_class(data, Keyed::<IS_SET>::class())?;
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
