//! `WeakMap`, `WeakSet`, `WeakRef` and `FinalizationRegistry`.

use super::weak_table::WeakTable;
use super::{construct, fill_entries, fill_items};
use crate::builtins::support::{callee_name, require_new, this_data};
use crate::prelude::*;
use perigord_engine::WeakRef;

pub(crate) struct WeakMap(pub WeakTable);
pub(crate) struct WeakSet(pub WeakTable);
pub(crate) struct Reference(pub Gc<WeakRef>);

heap_type!(
    #[write_barriers]
    WeakMap,
    "weak map",
    [0]
);
heap_type!(
    #[write_barriers]
    WeakSet,
    "weak set",
    [0]
);
heap_type!(
    #[write_barriers]
    Reference,
    "weak reference",
    [0]
);
saved!(WeakMap, "weak map", { 0 });
saved!(WeakSet, "weak set", { 0 });
saved!(Reference, "weak reference", { 0 });

pub(crate) static WEAK_MAP: Intrinsic =
    Intrinsic::class("WeakMap", 0, &WEAK_MAP_PROTOTYPE, |cx, args| {
        let data = WeakMap(WeakTable::new(cx));
        fill_entries(cx, args, construct(cx, args, &WEAK_MAP_PROTOTYPE, data)?)
    });

pub(crate) static WEAK_MAP_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&WEAK_MAP).with(&[
    Member::method("delete", 1, |cx, args| Ok(map(cx, args)?.0.remove(cx, args.at(0)).into())),
    Member::method("get", 1, |cx, args| {
        Ok(map(cx, args)?.0.get(cx, args.at(0)).unwrap_or_default())
    }),
    Member::method("set", 2, |cx, args| {
        map(cx, args)?.0.insert(cx, weak_argument(cx, args, 0)?, args.at(1))?;
        Ok(args.this)
    }),
    Member::method("has", 1, |cx, args| Ok(map(cx, args)?.0.get(cx, args.at(0)).is_some().into())),
    Member::tag("WeakMap"),
]);

pub(crate) static WEAK_SET: Intrinsic =
    Intrinsic::class("WeakSet", 0, &WEAK_SET_PROTOTYPE, |cx, args| {
        let data = WeakSet(WeakTable::new(cx));
        fill_items(cx, args, construct(cx, args, &WEAK_SET_PROTOTYPE, data)?)
    });

pub(crate) static WEAK_SET_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&WEAK_SET).with(&[
    Member::method("delete", 1, |cx, args| Ok(set(cx, args)?.0.remove(cx, args.at(0)).into())),
    Member::method("has", 1, |cx, args| Ok(set(cx, args)?.0.get(cx, args.at(0)).is_some().into())),
    Member::method("add", 1, |cx, args| {
        set(cx, args)?.0.insert(cx, weak_argument(cx, args, 0)?, Value::TRUE)?;
        Ok(args.this)
    }),
    Member::tag("WeakSet"),
]);

pub(crate) static WEAK_REF: Intrinsic =
    Intrinsic::class("WeakRef", 1, &WEAK_REF_PROTOTYPE, |cx, args| {
        require_new(cx, args)?;
        let target = keep(cx, weak_argument(cx, args, 0)?);
        let data = Reference(WeakRef::new(cx.heap(), target));
        Ok(construct(cx, args, &WEAK_REF_PROTOTYPE, data)?.into())
    });

static WEAK_REF_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&WEAK_REF).with(&[
    Member::method("deref", 0, |cx, args| {
        Ok(this_data::<Reference>(cx, args)?.0.get().map_or(Value::UNDEFINED, |it| keep(cx, it)))
    }),
    Member::tag("WeakRef"),
]);

pub(crate) static FINALIZATION_REGISTRY: Intrinsic =
    Intrinsic::class("FinalizationRegistry", 1, &REGISTRY_PROTOTYPE, |cx, args| {
        require_new(cx, args)?;
        let callback = args.at(0).require_callable(cx)?;
        let data = Registry { callback, entries: RefCell::default(), index: RefCell::default() };
        let registry = construct(cx, args, &REGISTRY_PROTOTYPE, data)?;
        state(cx).registries.borrow_mut().push(WeakRef::new(cx.heap(), registry.into()));
        Ok(registry.into())
    });

static REGISTRY_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&FINALIZATION_REGISTRY).with(&[
    Member::method("register", 2, register),
    Member::method("unregister", 1, |cx, args| {
        let (registry, token) = (this_data::<Registry>(cx, args)?, weak_argument(cx, args, 0)?);
        Ok(registry.unregister(token).into())
    }),
    Member::tag("FinalizationRegistry"),
]);

/// What a map has for a key, if they are a `WeakMap` and an object.
#[inline]
pub(crate) fn entry_of_object(map: Value, key: Value) -> Option<Option<Value>> {
    let map = map.data::<WeakMap>()?;
    key.is_object().then(|| map.0.entries.get(key))
}

/// Whether a set has a key, if they are a `WeakSet` and an object.
#[inline]
pub(crate) fn holds_object(set: Value, key: Value) -> Option<bool> {
    let set = set.data::<WeakSet>()?;
    key.is_object().then(|| set.0.entries.get(key).is_some())
}

fn map(cx: Cx, args: &Args) -> Res<Gc<WeakMap>> {
    this_data::<WeakMap>(cx, args)
}

fn set(cx: Cx, args: &Args) -> Res<Gc<WeakSet>> {
    this_data::<WeakSet>(cx, args)
}

/// An argument that can be held weakly.
fn weak_argument(cx: Cx, args: &Args, index: usize) -> Res {
    match args.at(index).unpack() {
        Type::Object(_) | Type::Foreign => Ok(args.at(index)),
        Type::Symbol(symbol) if !symbol.registered => Ok(symbol.into()),
        _ => {
            let (name, value) = (callee_name(args), args.at(index).describe(cx));
            cx.type_error(format!("Invalid value used with {name}: {value} cannot be held weakly"))
        }
    }
}

struct Registry {
    callback: Value,
    /// One that is unregistered leaves a gap until the next compaction.
    entries: RefCell<Vec<Option<Registration>>>,
    index: RefCell<TokenIndex>,
}

/// The positions of entries by their tokens' addresses, which a later token may have taken over.
#[derive(Default)]
struct TokenIndex {
    positions: FxHashMap<u64, smallvec::SmallVec<[u32; 2]>>,
    /// How many entries it covers, and how many of those are gaps.
    covered: usize,
    gaps: usize,
}

impl Registry {
    /// Says whether anything was registered with this token.
    fn unregister(&self, token: Value) -> bool {
        let (entries, index) = (&mut *self.entries.borrow_mut(), &mut *self.index.borrow_mut());
        if 2 * index.gaps > entries.len() {
            entries.retain(Option::is_some);
            *index = TokenIndex::default();
        }
        for (at, entry) in entries.iter().enumerate().skip(index.covered) {
            if let Some(token) = entry.as_ref().and_then(|entry| entry.token.get()) {
                index.positions.entry(token.to_bits()).or_default().push(at as u32);
            }
        }
        index.covered = entries.len();
        let positions = index.positions.remove(&token.to_bits()).unwrap_or_default();
        let take = |&at: &u32| entries[at as usize].take_if(|it| it.token.get() == Some(token));
        let removed = positions.iter().filter_map(take).count();
        index.gaps += removed;
        removed > 0
    }
}

struct Registration {
    target: Gc<WeakRef>,
    held: Value,
    token: Gc<WeakRef>,
}

heap_type!(Registry, "finalization registry", [callback, entries]);
trace_fields!(Registration, [target, held, token]);
fields!(Registration { target, held, token });
saved!(Registry, "finalization registry", { callback, entries }, { index: RefCell::default() });

fn register(cx: Cx, args: &Args) -> Res {
    let (registry, target) = (this_data::<Registry>(cx, args)?, weak_argument(cx, args, 0)?);
    if target == args.at(1) {
        return cx.type_error(
            "FinalizationRegistry.prototype.register: target and holdings must not be same",
        );
    }
    let token = if args.at(2).is_undefined() { args.at(2) } else { weak_argument(cx, args, 2)? };
    let [target, token] = [target, token].map(|value| WeakRef::new(cx.heap(), value));
    let mut entries = registry.entries.borrow_mut();
    cx.heap().before_push::<Registration>(entries.len(), entries.capacity());
    entries.push(Some(Registration { target, held: args.at(1), token }));
    Ok(Value::UNDEFINED)
}

#[derive(Default)]
struct State {
    /// The targets that the running task has seen. They must not vanish under it.
    kept: RefCell<FxHashMap<Value, ()>>,
    registries: RefCell<Vec<Gc<WeakRef>>>,
    collections_seen: Cell<u64>,
}

heap_type!(State, "weak references", [kept, registries]);

static STATE: CacheId = CacheId::shared();

saved!(State, "weak references", { kept, registries }, { collections_seen: Cell::new(u64::MAX) });
saved_state!("weak references", STATE);

fn state(cx: Cx) -> Gc<State> {
    cx.agent.has_chores.set(true);
    cx.cached_cell(&STATE, || cx.alloc(State::default()))
}

/// Whether [`end_task`] may have something to do after any collection.
pub(crate) fn is_in_use(cx: Cx) -> bool {
    cx.peek_cached(&STATE).is_some()
}

fn keep(cx: Cx, target: Value) -> Value {
    state(cx).kept.borrow_mut().insert(target, ());
    target
}

/// Between tasks: lets go of weak targets, and queues the callbacks for those that were collected.
/// Says whether there were any.
pub(crate) fn end_task(cx: Cx) -> bool {
    let Some(state) = cx.peek_cached(&STATE).and_then(Value::cast::<State>) else { return false };
    state.kept.take();
    if state.collections_seen.replace(cx.heap().collections()) == cx.heap().collections() {
        return false;
    }
    let mut queued = false;
    state.registries.borrow_mut().retain(|registry| {
        let Some(registry) = registry.get().and_then(Value::data::<Registry>) else { return false };
        let is_over =
            |it: &mut Option<Registration>| it.as_ref().is_none_or(|it| it.target.get().is_none());
        registry.index.take();
        for entry in registry.entries.borrow_mut().extract_if(.., is_over).flatten() {
            cx.enqueue_call(registry.callback, &[entry.held]);
            queued = true;
        }
        true
    });
    queued
}
