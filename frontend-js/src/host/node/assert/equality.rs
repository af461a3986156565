//! Deep equality, loose and strict.

use crate::builtins::binary::{ArrayBuffer, Typed, copy_bytes};
use crate::builtins::collections::{Map, Set, Table};
use crate::builtins::date::Date;
use crate::builtins::object;
use crate::builtins::regexp::RegExp;
use crate::builtins::support::unwrapped;
use crate::host::inspect;
use crate::objects::proxy;
use crate::ops::compare::loosely_equal;
use crate::prelude::*;

/// `==`, by which NaN also equals itself.
pub(super) fn equal(cx: Cx, a: Value, b: Value) -> Res<bool> {
    Ok(a.same_value(b) || loosely_equal(cx, a, b)?)
}

pub(crate) fn deep_equal(cx: Cx, a: Value, b: Value, strict: bool) -> Res<bool> {
    Comparison { cx, strict, seen: FxHashSet::default(), history: cx.list() }.values(a, b)
}

/// Beyond this depth, getters are taken to be making objects without end.
const MAX_DEPTH: i32 = 1 << 20;

struct Comparison<'a> {
    cx: Cx<'a>,
    strict: bool,
    /// The pairs that are equal, or are taken to be while they are compared.
    seen: FxHashSet<(Value, Value)>,
    /// The same pairs in order, so that a trial that fails can take its own back.
    history: RootedVec,
}

fn is_compound(value: Value) -> bool {
    value.is_any_object() && !value.is_callable()
}

impl Comparison<'_> {
    fn values(&mut self, a: Value, b: Value) -> Res<bool> {
        if let Some(same) = self.at_once(a, b)? {
            return Ok(same);
        }
        let start = self.history.len();
        // Each pair has its depth after it.
        let mut waiting = RootedVec::from_slice(self.cx.heap(), &[a, b, 0.into()]);
        while let Some(&[a, b, depth]) = waiting.last_chunk() {
            waiting.truncate(waiting.len() - 3);
            if !self.objects(a, b, depth.as_int().unwrap_or(0), &mut waiting)? {
                self.history[start..]
                    .chunks(2)
                    .for_each(|it| _ = self.seen.remove(&(it[0], it[1])));
                self.history.truncate(start);
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The answer, unless these are two objects.
    fn at_once(&self, a: Value, b: Value) -> Res<Option<bool>> {
        Ok(match (is_compound(a), is_compound(b)) {
            _ if a.same_value(b) => Some(true),
            (true, true) => None,
            (false, false) => Some(!self.strict && equal(self.cx, a, b)?),
            _ => Some(false),
        })
    }

    /// Compares all but the properties that are objects, which it leaves `waiting`.
    fn objects(&mut self, a: Value, b: Value, depth: i32, waiting: &mut RootedVec) -> Res<bool> {
        let cx = self.cx;
        cx.safepoint()?;
        if depth > MAX_DEPTH {
            return cx.range_error("The values are nested too deeply to compare");
        } else if !self.seen.insert((a, b)) {
            return Ok(true);
        }
        self.history.extend_from_slice(&[a, b]);
        let (a, b) = (a.to_object(cx)?, b.to_object(cx)?);
        if !self.surfaces(a, b)? {
            return Ok(false);
        }
        let mut keys = self.keys(a)?;
        if keys.len() != self.keys(b)?.len() || !self.entries(a, b)? {
            return Ok(false);
        }
        for key in keys.iter() {
            if !b.get_own(cx, key)?.is_some_and(Own::enumerable) {
                return Ok(false);
            }
        }
        if inspect::is_error(cx, a) {
            ["cause", "errors"].iter().for_each(|name| keys.push(name.key(cx)));
        }
        for key in keys.iter() {
            let (a, b) = (a.get(cx, key)?, b.get(cx, key)?);
            match self.at_once(a, b)? {
                Some(true) => {}
                Some(false) => return Ok(false),
                None => waiting.extend_from_slice(&[a, b, (depth + 1).into()]),
            }
        }
        Ok(true)
    }

    /// Compares what objects have besides entries and enumerable properties.
    fn surfaces(&mut self, a: Obj, b: Obj) -> Res<bool> {
        let cx = self.cx;
        let same = |name: &str| Ok(a.get(cx, name)?.strict_equals(b.get(cx, name)?));
        let is_array = proxy::is_array(cx, a.into())?;
        if (self.strict && a.get_prototype_of(cx)? != b.get_prototype_of(cx)?)
            || !object::to_string(cx, a.into())?.strict_equals(object::to_string(cx, b.into())?)
            || is_array != proxy::is_array(cx, b.into())?
        {
            return Ok(false);
        }
        Ok(if is_array {
            same("length")?
        } else if let Some(date) = a.data::<Date>() {
            b.data::<Date>().is_some_and(|other| date.0.get() == other.0.get())
        } else if let Some(regexp) = a.data::<RegExp>() {
            let text = |it: Gc<RegExp>| (*it).to_string();
            b.data::<RegExp>().map(text) == Some(text(regexp)) && same("lastIndex")?
        } else if inspect::is_error(cx, a) {
            inspect::is_error(cx, b) && same("name")? && same("message")?
        } else if let (Some(a), Some(b), false) =
            (Typed::of(a.into()), Typed::of(b.into()), self.strict)
        {
            a.length == b.length
                && (0..a.length).all(|at| a.get(cx, at).strict_equals(b.get(cx, at)))
        } else if let Some(bytes) = copy_bytes(a.into()) {
            a.data::<ArrayBuffer>().is_some() == b.data::<ArrayBuffer>().is_some()
                && Some(bytes) == copy_bytes(b.into())
        } else {
            let (inner, other) = (unwrapped(a.into()), unwrapped(b.into()));
            (inner.is_object() && other.is_object()) || inner.same_value(other)
        })
    }

    fn keys(&self, object: Obj) -> Res<Keys> {
        let is_typed = object.kind() == Kind::TypedArray;
        let all = if is_typed { object.named_keys(self.cx) } else { object.keys(self.cx)? };
        all.enumerable_in(self.cx, object, self.strict)
    }

    fn entries(&mut self, a: Obj, b: Obj) -> Res<bool> {
        if let Some(map) = a.data::<Map>() {
            b.data::<Map>().map_or(Ok(false), |other| self.tables(&map.0, &other.0, true))
        } else if let Some(set) = a.data::<Set>() {
            b.data::<Set>().map_or(Ok(false), |other| self.tables(&set.0, &other.0, false))
        } else {
            Ok(b.data::<Map>().is_none() && b.data::<Set>().is_none())
        }
    }

    /// Pairs entries by key where it can, and the rest by trying each in order.
    fn tables(&mut self, a: &Table, b: &Table, has_values: bool) -> Res<bool> {
        if a.len() != b.len() {
            return Ok(false);
        }
        let (cx, paired) = (self.cx, self.cx.alloc(Table::default()));
        let (mut ours, mut theirs) = (cx.list(), cx.list());
        for (key, value) in a.iter() {
            match b.get(key) {
                Some(other) if !has_values || self.values(value, other)? => {
                    paired.insert(cx, key, key)?
                }
                _ if self.strict && !is_compound(key) => return Ok(false),
                _ => ours.extend_from_slice(&[key, value]),
            }
        }
        for (key, value) in b.iter().filter(|(key, _)| paired.get(*key).is_none()) {
            theirs.extend_from_slice(&[key, value]);
        }
        let mut unpaired: VecDeque<_> = theirs.chunks(2).collect();
        'ours: for entry in ours.chunks(2) {
            for (place, other) in unpaired.iter().enumerate() {
                if self.values(entry[0], other[0])?
                    && (!has_values || self.values(entry[1], other[1])?)
                {
                    unpaired.remove(place);
                    continue 'ours;
                }
            }
            return Ok(false);
        }
        Ok(true)
    }
}
