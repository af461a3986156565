//! Saves scopes by where they start, and captured variables by their names.

use super::unit::{Goal, Unit};
use crate::prelude::*;
use crate::syntax::scope::{Scope, ScopeKind, Syntax};

/// Stands for a scope.
pub(super) struct Place {
    pub unit: Gc<Unit>,
    pub scope: Rc<Scope>,
}

heap_type!(Place, "place", [unit]);
saved!(Place, "scope");

/// The scope around one, which for an `eval` is in another unit.
fn parent(unit: Gc<Unit>, scope: &Scope) -> Option<(Gc<Unit>, Rc<Scope>)> {
    match (scope.kind, &unit.goal) {
        (ScopeKind::Eval, Goal::Eval(Some((parent, caller)))) => Some((*caller, parent.clone())),
        _ => Some((unit, scope.parent.clone()?)),
    }
}

/// The nearest scope around one that has a buffer.
fn holder(unit: Gc<Unit>, scope: &Scope) -> Option<(Gc<Unit>, Rc<Scope>)> {
    std::iter::successors(parent(unit, scope), |it| parent(it.0, &it.1))
        .find(|it| it.1.slots.get() > 0)
}

impl Place {
    pub fn of(out: &mut Saver, unit: Gc<Unit>, scope: &Rc<Scope>) -> Gc<Place> {
        out.stand_in(Rc::as_ptr(scope).addr(), || Place { unit, scope: scope.clone() })
    }

    /// Parses the body of its function, if that has been put off.
    pub fn complete(&self) {
        if let Some(Syntax::Function(function)) = self.scope.syntax {
            self.unit.parsed.body(function, &self.scope);
        }
    }
}

impl Saved for Place {
    fn write(&self, out: &mut Saver) -> Saving {
        let (unit, scope) = (self.unit, &self.scope);
        let outer = scope.parent.as_ref().filter(|_| scope.kind != ScopeKind::Eval);
        let outer = outer.map_or(unit.into(), |outer| Value::from(Place::of(out, unit, outer)));
        (outer, scope.start.get(), scope.kind.number()).save(out)
    }

    fn make(input: &mut Loader) -> Loading {
        let (outer, start, kind): (Value, u32, usize) = input.take()?;
        let place = outer.cast::<Place>().inspect(|outer| outer.complete());
        let unit = place.map(|it| it.unit).or(outer.cast()).ok_or(Flaw::Damaged)?;
        let scope = unit.scope(start, *ScopeKind::ALL.get(kind).ok_or(Flaw::Damaged)?);
        let scope = scope.ok_or_else(|| misfit(unit, start))?;
        // Only then are all the functions around it complete.
        let is_inside = match (place, &scope.parent) {
            (Some(place), Some(parent)) => Rc::ptr_eq(&place.scope, parent),
            (None, parent) => parent.is_none() || scope.kind == ScopeKind::Eval,
            _ => false,
        };
        is_inside
            .then(|| input.cx.alloc(Place { unit, scope }).into())
            .ok_or_else(|| misfit(unit, start))
    }
}

fn misfit(unit: Gc<Unit>, start: u32) -> Flaw {
    Flaw::Misfit(format!("the scope at byte {start} of {}", unit.source.name().escape_debug()))
}

/// Stands for the captured variables of one run of a scope.
pub(crate) struct Instance {
    place: Gc<Place>,
    buffer: Gc<Buffer>,
}

heap_type!(Instance, "instance of a scope", [place, buffer]);
saved!(Instance, "variables");

impl Instance {
    pub fn of(
        out: &mut Saver,
        unit: Gc<Unit>,
        scope: &Rc<Scope>,
        buffer: Gc<Buffer>,
    ) -> Gc<Instance> {
        let place = Place::of(out, unit, scope);
        out.stand_in(buffer.address(), || Instance { place, buffer })
    }

    /// That of the nearest scope with a buffer around this one.
    pub(super) fn around(
        out: &mut Saver,
        unit: Gc<Unit>,
        scope: &Scope,
        buffer: Value,
    ) -> Option<Gc<Instance>> {
        let (unit, outer) = holder(unit, scope)?;
        Some(Instance::of(out, unit, &outer, buffer.cast()?))
    }

    pub fn buffer_for(&self, scope: &Rc<Scope>) -> Loading<Gc<Buffer>> {
        Flaw::unless(Rc::ptr_eq(&self.place.scope, scope)).and(Ok(self.buffer))
    }

    /// The inverse of [`around`](Self::around).
    pub(super) fn buffer_around(outer: Option<Gc<Instance>>, scope: &Rc<Scope>) -> Loading {
        match (outer, scope.chain().skip(1).find(|it| it.slots.get() > 0)) {
            (Some(outer), Some(holder)) => outer.buffer_for(holder).map(Value::from),
            (None, None) => Ok(Value::UNDEFINED),
            _ => Err(Flaw::Misfit("the scope of a closure".into())),
        }
    }
}

/// In the order of their slots.
fn slots_of(scope: &Scope) -> Vec<(usize, &'static str)> {
    let variables = scope.variables.borrow();
    let mut slots =
        Vec::from_iter(variables.iter().filter_map(|(&name, it)| Some((it.slot? as usize, name))));
    slots.sort_unstable();
    slots
}

impl Saved for Instance {
    fn write(&self, out: &mut Saver) -> Saving {
        let outer = Instance::around(out, self.place.unit, &self.place.scope, self.buffer[0].get());
        (self.place, outer).save(out)
    }

    fn make(input: &mut Loader) -> Loading {
        let (cx, (place, outer)) = (input.cx, input.take::<(Gc<Place>, _)>()?);
        place.complete();
        let buffer = Buffer::new(cx.heap(), place.scope.slots.get() as usize + 1, Value::UNDEFINED);
        buffer[0].set(Instance::buffer_around(outer, &place.scope)?);
        if place.scope.may_be_single() {
            place.unit.note_instance(&place.scope, buffer.into());
        }
        Ok(cx.alloc(Instance { place, buffer }).into())
    }

    fn write_rest(&self, out: &mut Saver) -> Saving {
        out.each(slots_of(&self.place.scope), |out, (slot, name)| {
            out.word(name);
            self.buffer[slot].save(out)
        })
    }

    fn fill(&self, input: &mut Loader) -> Loading<()> {
        let (scope, count) = (&self.place.scope, input.count()?);
        let unfit = || misfit(self.place.unit, scope.start.get());
        (count == scope.variables.borrow().values().filter(|it| it.slot.is_some()).count())
            .then_some(())
            .ok_or_else(unfit)?;
        for _ in 0..count {
            let slot = scope.get(input.word()?).and_then(|it| it.slot).ok_or_else(unfit)?;
            self.buffer[slot as usize].set(input.take()?);
        }
        Ok(())
    }
}

/// The captured variables of one run of a scope.
pub(super) fn variables_in(
    scope: &Scope,
    buffer: Value,
) -> impl Iterator<Item = (&'static str, Value)> + use<> {
    let buffer = buffer.cast::<Buffer>();
    slots_of(scope)
        .into_iter()
        .filter_map(move |(slot, name)| Some((name, buffer?.get(slot)?.get())))
}

/// The variables that a closure with this buffer shares with the scopes around it, the innermost first.
pub(crate) fn captured_by(code: &Code, mut buffer: Value) -> Vec<(&'static str, Value)> {
    let mut all = Vec::new();
    for scope in code.scope.chain().skip(1).filter(|it| it.slots.get() > 0) {
        all.extend(variables_in(scope, buffer));
        buffer = buffer.cast::<Buffer>().map_or(Value::UNDEFINED, |it| it[0].get());
    }
    all
}
