//! Reading and assigning a proxy's property by name, as a call of its trap that the compiler can inline.

use super::call::{Cells, Target};
use super::memory::TABLES;
use super::property::{Conditions, look_up};
use super::{Attach, Case, Effects, Machine, Memory, Objects, Step, Val, traces};
use crate::objects::intrinsic::private_member;
use crate::objects::proxy::Proxy;
use crate::prelude::*;
use perigord_engine::Place;

#[derive(Clone, Copy)]
pub(crate) enum Access {
    Read,
    Write { strict: bool },
}

enum Held {
    Own(Place),
    Constant(Value),
}

struct Trapped {
    strict: bool,
    key: Value,
    proxy: Gc<Shape>,
    handler: Conditions,
    held: Held,
    /// The built-in that calls the trap and checks its answer.
    caller: Value,
    call: Target,
}

/// The proxy's target or handler, or `EMPTY` if it has been revoked.
fn part<M: Machine>(m: &mut M, choose: fn((Obj, Obj)) -> Obj) -> Step<Val> {
    m.builtin("part of a proxy", Effects::PURE.reading(TABLES), (m.operand(0),), move |_, (it,)| {
        Ok(it
            .data::<Proxy>()
            .and_then(|it| it.0.get())
            .map_or(Value::EMPTY, |it| choose(it).into()))
    })
}

impl Case for Trapped {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        let (proxy, key) = (m.operand(0), m.value(self.key));
        m.guard_shape(proxy, self.proxy)?;
        let (target, handler) = (part(m, |it| it.0)?, part(m, |it| it.1)?);
        let is_revoked = m.eq(handler, Value::EMPTY);
        m.guard_not(is_revoked, "a revoked proxy")?;
        self.handler.guard(m, handler)?;
        let trap = match self.held {
            Held::Own(place) => m.read_slot(handler, place),
            Held::Constant(trap) => m.value(trap),
        };
        m.guard_code(trap)?;
        let (caller, strict) = (m.value(self.caller), m.value(self.strict));
        let mut cells = Cells::from_slice(&[caller, proxy, trap, handler, target, key]);
        cells.extend(m.operands().get(1).into_iter().flat_map(|&value| [value, strict]));
        self.call.call(m, &cells)
    }

    traces!(proxy, handler, call);
}

/// Attaches a case if the value is a proxy whose trap is written in JavaScript.
pub(crate) fn specialise(
    cx: Cx,
    site: &mut Attach,
    value: Value,
    key: Key,
    access: Access,
) -> Option<()> {
    let (_, handler) = value.data::<Proxy>()?.0.get()?;
    key.index().is_none().then_some(())?;
    let (name, caller, strict) = match access {
        Access::Read => (&names::GET, "$callGetTrap", false),
        Access::Write { strict } => (&names::SET, "$callSetTrap", strict),
    };
    let (mut handler, found) = look_up(cx, handler.into(), name.key(cx))?;
    let found = found.filter(|it| it.own.value.data::<Code>().is_some())?;
    let held = match found.watch {
        Some(_) => Held::Constant(found.constant(&mut handler.assumptions)?),
        None => Held::Own(found.place),
    };
    let (proxy, caller) = (value.as_object()?.shape(), private_member(cx, caller));
    let call = Target::of(cx, caller)?;
    site.add(Trapped { strict, key: key.raw(), proxy, handler, held, caller, call });
    Some(())
}
