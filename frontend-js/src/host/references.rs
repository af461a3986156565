//! What an embedder finds as it walks a paused program's heap. None of this runs a script.

use crate::builtins::collections::weak::{Reference, WeakMap};
use crate::builtins::collections::{Map, Set};
use crate::builtins::promise::promise_state;
use crate::objects::{intrinsic, proxy, saving};
use crate::prelude::*;
use perigord_engine::snapshot::Variables;

/// Those of some variables that a source could name and read. Of two with one name, the first hides the other.
pub(super) fn shown(variables: impl IntoIterator<Item = (impl Into<String>, Value)>) -> Variables {
    let mut seen = FxHashSet::default();
    let all = variables.into_iter().map(|(name, value)| (name.into(), value));
    let is_shown = |(name, value): &(String, Value)| {
        !name.starts_with(['%', '#', '*']) && seen.insert(name.clone()) && !value.is_empty()
    };
    all.filter(is_shown).collect()
}

fn properties(cx: Cx, object: Obj, wanted: impl Fn(Key, Flags) -> bool) -> Variables {
    let mut all = Variables::new();
    let private = object.shape().properties().into_iter().map(|it| Key::from_raw(it.key));
    let private = private.filter(|key| key.is_private() && key.to_string().starts_with('#'));
    for key in object.ordinary_keys(cx).iter().chain(private) {
        let flags = object.shape().lookup(key.raw()).map_or(Flags::ALL, |it| Flags(it.flags));
        let Some(own) = wanted(key, flags).then(|| object.ordinary_get_own(cx, key)).flatten()
        else {
            continue;
        };
        match own.accessor() {
            Some(pair) => all.extend(
                [(format!("get {key}"), pair.get), (format!("set {key}"), pair.set)]
                    .into_iter()
                    .filter(|it| !it.1.is_undefined()),
            ),
            None => all.extend((!own.value.is_empty()).then(|| (key.to_string(), own.value))),
        }
    }
    all
}

/// The global variables and properties that scripts have made.
pub(super) fn globals(cx: Cx) -> Variables {
    let built_in: FxHashSet<_> = intrinsic::globals(cx).map(|it| it.name().key(cx)).collect();
    let is_own = |key, flags: Flags| flags.has(Flags::ENUMERABLE) && !built_in.contains(&key);
    shown(
        [properties(cx, cx.lexicals(), |_, _| true), properties(cx, cx.global(), is_own)].concat(),
    )
}

/// An object's own properties and private fields, and under names in brackets what else it holds.
pub(super) fn of(cx: Cx, object: Obj) -> Variables {
    let mut all = properties(cx, object, |_, _| true);
    let mut add = |name: &str, value: Value| all.push((format!("[[{name}]]"), value));
    let weak = object.data::<WeakMap>().map(|it| it.0.entries.entries());
    let entries = object.data::<Map>().map(|it| it.0.iter().collect()).or(weak);
    for (index, (key, value)) in entries.into_iter().flatten().enumerate() {
        add(&format!("key {index}"), key);
        add(&format!("value {index}"), value);
    }
    if let Some(set) = object.data::<Set>() {
        set.0.iter().enumerate().for_each(|(index, it)| add(&format!("value {index}"), it.0));
    } else if let Some(code) = object.data::<Code>() {
        let captured = shown(saving::captured_by(&code, object.slot(1).get()));
        captured.into_iter().for_each(|(name, value)| add(&format!("variable {name}"), value));
    } else if let Some(outcome) = promise_state(object) {
        add(if outcome.is_ok() { "value" } else { "reason" }, outcome.unwrap_or_else(|it| it));
    } else if let Some((target, handler)) = object.data::<proxy::Proxy>().and_then(|it| it.0.get())
    {
        add("target", target.into());
        add("handler", handler.into());
    } else if let Some(target) = object.bound_target() {
        add("target", target);
        add("this", object.captures()[1].get());
    } else if let Some(target) = object.data::<Reference>().and_then(|it| it.0.get()) {
        add("target", target);
    }
    object.prototype().inspect(|&prototype| add("prototype", prototype.into()));
    all
}
