//! Saves built-in objects as their paths, and what scripts have changed in them. So a later release
//! supplies its own.

use super::descriptor::Accessor;
use super::intrinsic::{globals, original_member};
use super::realm::Realm;
use super::saved_names::{FUNCTIONS, ROOTS, STATES};
use super::saved_objects::{Traits, checked, read_elements, write_elements};
use crate::prelude::*;

/// The intrinsics that a context has made, each with its path and its twin in an untouched realm.
pub(super) struct Builtins {
    order: Vec<Obj>,
    all: FxHashMap<Obj, (String, Obj)>,
}

fn roots(cx: Cx) -> impl Iterator<Item = (&'static str, &'static Intrinsic)> {
    globals(cx).filter_map(Member::as_intrinsic).chain(ROOTS.iter().copied())
}

/// Every intrinsic, with one of its shortest paths.
fn paths(cx: Cx) -> Vec<(String, &'static Intrinsic)> {
    let mut all = Vec::from_iter(roots(cx).map(|(name, it)| (name.to_owned(), it)));
    let (mut seen, mut next) = (FxHashSet::default(), 0);
    let mut is_new = |it: &'static Intrinsic| seen.insert(std::ptr::from_ref(it));
    all.retain(|it| is_new(it.1));
    while let Some((path, intrinsic)) = all.get(next).cloned() {
        let further = intrinsic.neighbours().filter(|it| is_new(it.1));
        all.extend(further.map(|(step, it)| (format!("{path}.{step}"), it)));
        next += 1;
    }
    all
}

impl Builtins {
    pub fn of(cx: Cx) -> Saving<Builtins> {
        let made = paths(cx).into_iter().filter_map(|(path, it)| Some((it.peek(cx)?, path, it)));
        let made = Vec::from_iter(made);
        let order = Vec::from_iter(made.iter().map(|it| it.0));
        let kept = Vec::from_iter(STATES.iter().filter_map(|it| cx.peek_cached(it.1)));
        let is_unnamed = |it: &Obj| !order.contains(it) && !kept.contains(&it.value());
        let unnamed = cx.agent.caches.of_realm().filter_map(|it| it.as_object()).find(is_unnamed);
        if let Some(it) = unnamed {
            return Err(format!(
                "it uses a built-in that has no name, {}",
                it.value().describe(cx)
            ));
        }
        let _visit = cx.visit(Some(cx.alloc(Realm::default())));
        let twins = made.into_iter().map(|(object, path, it)| (object, (path, it.get(cx))));
        let all: FxHashMap<_, _> = twins.collect();
        all.values().for_each(|it| it.1.materialise(cx));
        Ok(Builtins { order, all })
    }

    pub fn made(&self) -> impl Iterator<Item = Obj> {
        self.order.iter().copied()
    }

    /// Whether an object is an intrinsic, or a function from the table of one.
    pub fn has(&self, object: &JsObject) -> bool {
        (object.shape().is_unique() && self.all.contains_key(&object.handle()))
            || self.holder_of(object).is_some()
    }

    fn holder_of(&self, function: &JsObject) -> Option<Obj> {
        let (holder, _) = function.data::<Native>()?.member.get()?;
        self.all.contains_key(&holder).then_some(holder)
    }
}

fn name_of(function: &JsObject) -> Value {
    function.data::<Native>().map_or(Value::UNDEFINED, |native| native.name)
}

pub(super) fn write_name(object: &JsObject, out: &mut Saver) -> Saving {
    let builtins = out.builtins.clone();
    let member = builtins.holder_of(object).map(|holder| (holder, name_of(object)));
    member.save(out)?;
    if member.is_none() {
        builtins.all[&object.handle()].0.save(out)?;
    }
    Ok(())
}

pub(super) fn find(input: &mut Loader) -> Loading<Obj> {
    let cx = input.cx;
    if let Some((holder, name)) = input.take::<Option<(Obj, Gc<Str>)>>()? {
        return original_member(cx, holder, name).ok_or_else(|| Flaw::unknown(&name.to_string()));
    }
    let path: &str = input.data()?;
    let mut steps = path.split('.');
    let root = steps.next().and_then(|name| roots(cx).find(|it| it.0 == name));
    let found = root.and_then(|root| {
        steps.try_fold(root, |at, name| at.1.neighbours().find(|it| it.0 == name))
    });
    Ok(found.ok_or_else(|| Flaw::unknown(path))?.1.get(cx))
}

fn is_untouched(cx: Cx, function: &JsObject) -> bool {
    function.has_trait(traits::LAZY)
        && function.elements().is_empty()
        && !function.has_trait(traits::SPARSE)
        && function.prototype() == cx.library().function_prototype.peek(cx)
}

/// Whether a property of `holder` has what an untouched realm has there.
fn is_original(cx: Cx, holder: &JsObject, value: Value, original: Value) -> bool {
    match (value.cast::<Accessor>(), original.cast::<Accessor>(), value.as_object()) {
        (Some(own), Some(twin), _) => {
            is_original(cx, holder, own.get, twin.get) && is_original(cx, holder, own.set, twin.set)
        }
        (_, _, Some(function)) => {
            let member = function.data::<Native>().and_then(|native| native.member.get());
            member.is_some_and(|member| member.0 == holder.handle())
                && is_untouched(cx, &function)
                && original
                    .as_object()
                    .is_some_and(|it| name_of(&it).strict_equals(name_of(&function)))
        }
        _ => (!value.is_cell() || value.is::<Str>()) && value.same_value(original),
    }
}

/// Reads a property as it is stored, so that one which is not made yet stays so.
fn stored(object: &JsObject, key: Value) -> Option<Own> {
    object.shape().lookup(key).map(|it| Own::new(object.slot(it.slot).get(), Flags(it.flags)))
}

pub(super) fn write_changes(object: &JsObject, out: &mut Saver) -> Saving {
    let cx = out.cx;
    let is_changed = !is_untouched(cx, object);
    is_changed.save(out)?;
    if !is_changed {
        return Ok(());
    }
    object.materialise(cx);
    let twin = out.builtins.all.get(&object.handle()).map(|it| it.1);
    let originals = match twin {
        Some(twin) => Vec::from_iter(twin.shape().properties().iter().map(|it| it.key)),
        None => vec![names::LENGTH.value(cx), names::NAME.value(cx)],
    };
    let removed =
        Vec::from_iter(originals.into_iter().filter(|&key| stored(object, key).is_none()));
    (Traits(object.shape().kind()), object.prototype(), removed).save(out)?;
    write_elements(object, out)?;
    out.each(object.shape().properties(), |out, property| {
        let (value, original) =
            (object.slot(property.slot).get(), twin.and_then(|it| stored(&it, property.key)));
        let is_same = original.is_some_and(|it| {
            it.flags.0 == property.flags && is_original(cx, object, value, it.value)
        });
        (property.key, (!is_same).then_some((property.flags, value))).save(out)
    })
}

fn remove(cx: Cx, object: &JsObject, key: Key) {
    object.layout_changes(cx, key);
    object.remove(cx.heap(), key.raw());
}

pub(super) fn apply_changes(object: &JsObject, input: &mut Loader) -> Loading<()> {
    let cx = input.cx;
    if !input.take::<bool>()? {
        return Ok(());
    }
    object.materialise(cx);
    let (bits, prototype, removed): (Traits, Option<Obj>, Vec<Key>) = input.take()?;
    let is_array = object.kind() == Kind::Array;
    let open =
        traits::NOT_EXTENSIBLE | traits::SPARSE | if is_array { traits::FIXED_LENGTH } else { 0 };
    object.set_trait(cx, bits.0 & open, true);
    if prototype != object.prototype() {
        change_prototype(object.handle(), prototype, input);
    }
    removed.into_iter().for_each(|key| remove(cx, object, key));
    read_elements(object, input)?;
    // Properties stay where they are for as long as they come in their order here.
    let places: FxHashMap<_, _> =
        object.shape().properties().iter().zip(0..).map(|(it, at)| (it.key, at)).collect();
    let mut next = Some(0);
    for _ in 0..input.count()? {
        let (key, changed): (Key, Option<(Flags, Value)>) = input.take()?;
        let changed = changed.map(|(flags, value)| checked(Own::new(value, flags))).transpose()?;
        let Some(own) = changed.or_else(|| stored(object, key.raw())) else { continue };
        next = places
            .get(&key.raw())
            .filter(|&&at| next.is_some_and(|next| at >= next))
            .map(|at| at + 1);
        if next.is_none() {
            remove(cx, object, key);
            object.add(cx.heap(), key.raw(), own.flags.0, own.value);
        } else if changed.is_some() {
            object.put(cx, key, own.value, own.flags);
        }
    }
    Ok(())
}

/// Others may yet change theirs, so a circle is looked for only at the end.
fn change_prototype(object: Obj, prototype: Option<Obj>, input: &mut Loader) {
    let cx = input.cx;
    prototype.inspect(|it| _ = it.become_prototype(cx));
    object.everything_changes(cx);
    object.may_pass_on_elements(cx, false);
    cx.agent.fixed_ancestry.invalidate();
    (**object).set_prototype(cx.heap(), prototype.map_or(Value::NULL, Value::from), None);
    input.later(move |_| {
        let mut seen = FxHashSet::default();
        Flaw::unless(object.chain().all(|it| seen.insert(it)))
    });
}

saved!(Native, "native function");

/// One that is in no table: a bound function, or one whose body is [`named`].
impl Saved for Native {
    fn write(&self, out: &mut Saver) -> Saving {
        self.realm.save(out)?;
        let is_this = |it: &&(_, NativeFn)| matches!(self.body, Body::Rust(body) if std::ptr::fn_addr_eq(body, it.1));
        let name = match FUNCTIONS.iter().find(is_this) {
            Some(found) => found.0,
            None if matches!(self.body, Body::Bound) => BOUND,
            None => {
                return Err(format!(
                    "it holds the built-in function {}, which has no name",
                    self.name.describe(out.cx)
                ));
            }
        };
        out.word(name);
        (self.name, self.length).save(out)
    }

    fn make(input: &mut Loader) -> Loading {
        let realm = input.take()?;
        let body = match input.word()? {
            BOUND => Body::Bound,
            name => Body::Rust(
                FUNCTIONS.iter().find(|it| it.0 == name).ok_or_else(|| Flaw::unknown(name))?.1,
            ),
        };
        let ((name, length), (member, code)) = (input.take::<(Gc<Str>, _)>()?, Default::default());
        Ok(input.cx.alloc(Native { body, name: name.into(), length, member, code, realm }).into())
    }
}

const BOUND: &str = "bound";
