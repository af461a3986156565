//! Deep equality, loose and strict.

use crate::builtins::binary::{ArrayBuffer, Typed, copy_bytes};
use crate::builtins::collections::{Map, Set, Table};
use crate::builtins::date::Date;
use crate::builtins::regexp::RegExp;
use crate::builtins::support::unwrapped;
use crate::builtins::{array, inspect, object};
use crate::ops::compare::loosely_equal;
use crate::prelude::*;
use rustc_hash::FxHashSet;
use std::collections::VecDeque;

/// `==`, by which NaN also equals itself.
pub(super) fn equal(cx: Cx, a: Value, b: Value) -> Res<bool> {
    Ok(a.same_value(b) || loosely_equal(cx, a, b)?)
}

pub(in crate::builtins) fn deep_equal(cx: Cx, a: Value, b: Value, strict: bool) -> Res<bool> {
    Comparison { cx, strict, open: FxHashSet::default() }.values(a, b)
}

struct Comparison<'a> {
    cx: Cx<'a>,
    strict: bool,
    /// The pairs that are being compared, which a cycle takes to be equal.
    open: FxHashSet<(Value, Value)>,
}

fn is_compound(value: Value) -> bool {
    matches!(value.unpack(), Type::Object(_) | Type::Foreign) && !value.is_callable()
}

impl Comparison<'_> {
    fn values(&mut self, a: Value, b: Value) -> Res<bool> {
        let cx = self.cx;
        if a.same_value(b) {
            return Ok(true);
        } else if !is_compound(a) || !is_compound(b) {
            return Ok(!self.strict && is_compound(a) == is_compound(b) && equal(cx, a, b)?);
        }
        cx.poll()?;
        let (first, second) = (a.to_object(cx)?, b.to_object(cx)?);
        if !self.surfaces(first, second)? {
            return Ok(false);
        }
        let keys = self.keys(first)?;
        if keys.len() != self.keys(second)?.len() {
            return Ok(false);
        } else if !self.open.insert((a, b)) {
            return Ok(true);
        }
        let same = self.entries(first, second)? && self.properties(first, second, &keys)?;
        self.open.remove(&(a, b));
        Ok(same)
    }

    /// Compares what objects have besides entries and enumerable properties.
    fn surfaces(&mut self, a: Obj, b: Obj) -> Res<bool> {
        let cx = self.cx;
        let same = |name: &str| Ok(a.get(cx, name)?.strict_equals(b.get(cx, name)?));
        let is_array = array::is_array(cx, a.into())?;
        if (self.strict && a.get_prototype_of(cx)? != b.get_prototype_of(cx)?)
            || !object::to_string(cx, a.into())?.strict_equals(object::to_string(cx, b.into())?)
            || is_array != array::is_array(cx, b.into())?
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
        let (cx, mut keys) = (self.cx, Keys::new(self.cx));
        let all = if object.kind() == Kind::TypedArray {
            object.ordinary_keys(cx)
        } else {
            object.keys(cx)?
        };
        for key in all.iter().filter(|key| self.strict || !key.is_symbol()) {
            if object.get_own(cx, key)?.is_some_and(Own::enumerable) {
                keys.push(key);
            }
        }
        Ok(keys)
    }

    fn properties(&mut self, a: Obj, b: Obj, keys: &Keys) -> Res<bool> {
        let cx = self.cx;
        for key in keys.iter() {
            if !b.get_own(cx, key)?.is_some_and(Own::enumerable)
                || !self.values(a.get(cx, key)?, b.get(cx, key)?)?
            {
                return Ok(false);
            }
        }
        for name in if inspect::is_error(cx, a) { &["cause", "errors"][..] } else { &[] } {
            if !self.values(a.get(cx, *name)?, b.get(cx, *name)?)? {
                return Ok(false);
            }
        }
        Ok(true)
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
