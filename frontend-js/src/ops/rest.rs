//! The array of a rest parameter. The operand is the function's buffer of arguments.

use super::call::Cells;
use super::memory::LENGTHS;
use super::{Attach, Case, Effects, Machine, Memory, Objects, Op, Step, Val, cases};
use crate::objects::arguments::rest;
use crate::prelude::*;
use perigord_engine::{Region, Width};

/// A longer array is not made inline.
const LONGEST: usize = 8;

/// One count of arguments, so that an inlined call needs neither the buffer nor the array.
struct Counted {
    skipped: usize,
    count: usize,
    shape: Gc<Shape>,
}

impl Case for Counted {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        let buffer = m.operand(0);
        let count = m.capacity(buffer);
        m.guard_eq(count, self.count as i32, "another count")?;
        let item = |index| {
            let index = m.constant(index as i32);
            m.read_item(Width::Value, Region::ITEMS, buffer, index).typed()
        };
        let items: Cells = (self.skipped..self.count).map(item).collect();
        let (elements, length) = (m.new_buffer(&items, |_| Region::ITEMS), m.value(items.len()));
        Ok(m.new_object(self.shape, Some(elements), &[length], LENGTHS))
    }
}

cases! {
    Any(usize) |self, m| {
        let operands = [m.operand(0), m.value(self.0)];
        let effects = Effects::PURE.reading(Region::ITEMS).allocating();
        m.builtin_variadic("rest", effects, &operands, |thread, it| rest(Cx::of(thread), it))
    }
}

/// It holds how many parameters come before.
pub(crate) struct Rest(pub usize);

impl Op for Rest {
    const NAME: &'static str = "rest";

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        match operands[0].cast::<Buffer>().map(|buffer| buffer.len()) {
            Some(count) if count <= self.0 + LONGEST && site.cases() + 1 < Self::LIMIT => {
                site.add(Counted { skipped: self.0, count, shape: cx.array_shape() })
            }
            _ => site.add(Any(self.0)),
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        rest(cx, &[operands[0], self.0.into()])
    }
}
