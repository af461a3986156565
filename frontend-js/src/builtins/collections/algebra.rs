//! The methods of `Set` that take another set, or anything that is like one.

use super::{SET_PROTOTYPE, Set};
use crate::builtins::support::{object_argument, this_data};
use crate::prelude::*;

/// A Set Record.
struct Other {
    object: Value,
    size: f64,
    has: Value,
    keys: Value,
}

impl Other {
    fn has(&self, cx: Cx, item: Value) -> Res<bool> {
        Ok(self.has.call(cx, self.object, &[item])?.to_boolean())
    }

    fn keys(&self, cx: Cx) -> Res<Iter> {
        Iter::from_method(cx, self.object, self.keys)
    }

    fn is_smaller_than(&self, set: &Set) -> bool {
        self.size < set.0.len() as f64
    }

    /// Whether all its items pass a test.
    fn all(&self, cx: Cx, test: impl Fn(Value) -> bool) -> Res {
        let keys = self.keys(cx)?;
        while let Some(item) = keys.step(cx)? {
            if !test(item) {
                return keys.close(cx).map(|()| Value::FALSE);
            }
        }
        Ok(Value::TRUE)
    }

    /// Whether its `has` gives this answer for every item of a set.
    fn answers_all(&self, cx: Cx, set: &Set, answer: bool) -> Res {
        for (item, _) in set.0.iter() {
            if self.has(cx, item)? != answer {
                return Ok(Value::FALSE);
            }
        }
        Ok(Value::TRUE)
    }
}

fn operands(cx: Cx, args: &Args) -> Res<(Gc<Set>, Other)> {
    let (set, object) = (this_data::<Set>(cx, args)?, object_argument(cx, args, 0)?);
    let size = object.get(cx, "size")?.to_number(cx)?.trunc();
    if size.is_nan() {
        return cx.type_error("The size of the other set is not a number");
    } else if size < 0.0 {
        return cx.range_error("The size of the other set is negative");
    }
    let has = object.get(cx, "has")?.require_callable(cx)?;
    let keys = object.get(cx, "keys")?.require_callable(cx)?;
    Ok((set, Other { object: object.into(), size, has, keys }))
}

fn add(cx: Cx, set: &Set, item: Value) -> Res<()> {
    set.0.insert(cx, item, Value::UNDEFINED)
}

fn copy(cx: Cx, set: &Set) -> Res<Gc<Set>> {
    let copy = cx.alloc(Set::default());
    copy.0.expect(cx, set.0.len());
    paced(set.0.iter()).try_for_each(|(item, _)| add(cx, &copy, item)).map(|()| copy)
}

fn finish(cx: Cx, set: Gc<Set>) -> Res {
    Ok(cx.object_of_kind(Kind::Data, Some(SET_PROTOTYPE.get(cx)), set.into()).into())
}

pub(super) fn union(cx: Cx, args: &Args) -> Res {
    let (set, other) = operands(cx, args)?;
    let (keys, result) = (other.keys(cx)?, copy(cx, &set)?);
    keys.drain(cx, |item| add(cx, &result, item))?;
    finish(cx, result)
}

pub(super) fn intersection(cx: Cx, args: &Args) -> Res {
    let ((set, other), result) = (operands(cx, args)?, cx.alloc(Set::default()));
    let add_if = |is_common, item| if is_common { add(cx, &result, item) } else { Ok(()) };
    match other.is_smaller_than(&set) {
        true => other.keys(cx)?.drain(cx, |item| add_if(set.0.get(item).is_some(), item))?,
        false => set.0.iter().try_for_each(|(item, _)| add_if(other.has(cx, item)?, item))?,
    }
    finish(cx, result)
}

pub(super) fn difference(cx: Cx, args: &Args) -> Res {
    let (set, other) = operands(cx, args)?;
    let result = copy(cx, &set)?;
    let remove_if = |is_common: bool, item| {
        is_common.then(|| result.0.remove(item));
        Ok(())
    };
    match other.is_smaller_than(&set) {
        true => other.keys(cx)?.drain(cx, |item| remove_if(true, item))?,
        false => result.0.iter().try_for_each(|(item, _)| remove_if(other.has(cx, item)?, item))?,
    }
    finish(cx, result)
}

pub(super) fn symmetric_difference(cx: Cx, args: &Args) -> Res {
    let (set, other) = operands(cx, args)?;
    let (keys, result) = (other.keys(cx)?, copy(cx, &set)?);
    keys.drain(cx, |item| {
        if set.0.get(item).is_none() {
            return add(cx, &result, item);
        }
        result.0.remove(item);
        Ok(())
    })?;
    finish(cx, result)
}

pub(super) fn is_subset_of(cx: Cx, args: &Args) -> Res {
    let (set, other) = operands(cx, args)?;
    if other.is_smaller_than(&set) { Ok(Value::FALSE) } else { other.answers_all(cx, &set, true) }
}

pub(super) fn is_superset_of(cx: Cx, args: &Args) -> Res {
    let (set, other) = operands(cx, args)?;
    match other.size > set.0.len() as f64 {
        true => Ok(Value::FALSE),
        false => other.all(cx, |item| set.0.get(item).is_some()),
    }
}

pub(super) fn is_disjoint_from(cx: Cx, args: &Args) -> Res {
    let (set, other) = operands(cx, args)?;
    match other.is_smaller_than(&set) {
        true => other.all(cx, |item| set.0.get(item).is_none()),
        false => other.answers_all(cx, &set, false),
    }
}
