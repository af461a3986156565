//! Global variables. They are properties of the global object, or for `let`, `const` and `class`
//! of a second object that is looked at first. One that is never assigned again is a constant.

use super::property::{Found, search};
use super::{Attach, Case, Machine, Memory, Objects, Op, Step, Val, cases};
use crate::prelude::*;
use perigord_engine::Place;

impl Cx<'_> {
    /// The global lexical declarations. `EMPTY` is one that is not initialised yet.
    pub fn lexicals(self) -> Obj {
        static LEXICALS: Intrinsic = Intrinsic::bare(&[]);
        root!("%lexicals%", LEXICALS);
        LEXICALS.get(self)
    }

    pub fn not_defined<T>(self, name: impl std::fmt::Display) -> Res<T> {
        self.throw_error(ErrorKind::Reference, format!("{name} is not defined"))
    }

    pub fn uninitialised<T>(self, name: impl std::fmt::Display) -> Res<T> {
        let message = format!("Cannot access '{name}' before initialization");
        self.throw_error(ErrorKind::Reference, message)
    }
}

/// An initialised global with a value of its own, and what keeps it from being hidden.
fn find(cx: Cx, key: Key) -> Option<(Found, Vec<Assumption>)> {
    let mut assumptions = Vec::new();
    let found = match search(cx, cx.lexicals(), key, &mut assumptions)? {
        Some(found) => found,
        None => search(cx, cx.global(), key, &mut assumptions)?
            .filter(|found| found.holder == cx.global())?,
    };
    (found.own.accessor().is_none() && !found.own.value.is_empty()).then_some((found, assumptions))
}

cases! {
    Constant(Vec<Assumption>, Value) |self, m| {
        self.0.iter().try_for_each(|assumption| m.assume(assumption))?;
        Ok(m.value(self.1))
    }

    Variable<WRITE: bool>(Vec<Assumption>, Obj, Place) |self, m| {
        self.0.iter().try_for_each(|assumption| m.assume(assumption))?;
        let holder = m.value(self.1);
        if WRITE {
            m.write_slot(holder, self.2, m.operand(0));
            return Ok(m.operand(0));
        }
        Ok(m.read_slot(holder, self.2))
    }
}

pub(crate) struct ReadGlobal {
    pub key: Key,
    /// Under `typeof`, a name that is not defined is no error.
    pub lenient: bool,
}

impl Op for ReadGlobal {
    const NAME: &'static str = "read global";

    fn specialise(&self, cx: Cx, site: &mut Attach, _: &[Value]) {
        let Some((found, mut assumptions)) = find(cx, self.key) else { return };
        match found.constant(&mut assumptions) {
            Some(value) => site.replace(Constant(assumptions, value)),
            None => site.replace(Variable::<false>(assumptions, found.holder, found.place)),
        }
    }

    fn fallback(&self, cx: Cx, _: &[Value]) -> Res {
        match cx.lexicals().ordinary_get_own(cx, self.key) {
            Some(own) if own.value.is_empty() => cx.uninitialised(self.key),
            Some(own) => Ok(own.value),
            None if self.lenient || cx.global().has(cx, self.key)? => cx.global().get(cx, self.key),
            None => cx.not_defined(self.key),
        }
    }

    fn held(&self) -> Value {
        self.key.raw()
    }
}

pub(crate) struct WriteGlobal {
    pub key: Key,
    pub strict: bool,
}

impl Op for WriteGlobal {
    const NAME: &'static str = "write global";

    fn specialise(&self, cx: Cx, site: &mut Attach, _: &[Value]) {
        // A site that runs once, as a declaration does, leaves the variable a constant.
        if site.misses() > 0
            && let Some((found, mut assumptions)) = find(cx, self.key)
            && let Some(watch) = found.watch.filter(|_| found.own.writable())
        {
            found.holder.value_changes(cx, self.key);
            assumptions.push(watch.layout);
            site.replace(Variable::<true>(assumptions, found.holder, found.place));
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        match cx.lexicals().ordinary_get_own(cx, self.key) {
            Some(own) if own.value.is_empty() => cx.uninitialised(self.key),
            Some(own) if !own.writable() => cx.type_error("Assignment to constant variable."),
            Some(_) => cx.lexicals().set(cx, self.key, operands[0]).map(|()| operands[0]),
            None if self.strict && !cx.global().has(cx, self.key)? => cx.not_defined(self.key),
            None => {
                super::write::put_value(cx, cx.global().into(), self.key, operands[0], self.strict)
            }
        }
    }

    fn held(&self) -> Value {
        self.key.raw()
    }
}
