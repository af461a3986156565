//! The next item of a built-in iterator, or `EMPTY` at its end. The operands are the iterator and its `next`.

use super::{Attach, Case, Effects, Machine, Op, Step, Val, cases};
use crate::objects::function::StepFn;
use crate::prelude::*;

cases! {
    /// One `next`, and what it does.
    Known(Value, StepFn) |self, m| {
        m.guard_eq(m.operand(1), self.0, "another iterator")?;
        let step = self.1;
        m.builtin("next", Effects::ANY, (m.operand(0),), move |thread, (iterator,)| {
            thread.check_stack()?;
            Ok(step(Cx::of(thread), iterator)?.unwrap_or(Value::EMPTY))
        })
    }
}

pub(crate) struct Advance {
    /// Whether the result may be the [`LooseEntry`](crate::objects::iterate::LooseEntry).
    pub takes_entry: bool,
}

impl Op for Advance {
    const NAME: &'static str = "next";

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        let items = Iter { iterator: operands[0], next: operands[1] };
        if (cx.library().specialise_step)(cx, site, items, self.takes_entry).is_none()
            && let Some(step) = Iter::direct(cx, items.next)
        {
            site.add(Known(items.next, step));
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        Ok(Iter { iterator: operands[0], next: operands[1] }
            .step_through(cx)?
            .unwrap_or(Value::EMPTY))
    }
}
