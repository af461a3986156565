//! `Proxy`: each internal method asks the handler, and checks the answer against the target.

use super::function::{FUNCTION_PROTOTYPE, array_like};
use super::object::{from_descriptor, to_descriptor};
use super::support::{record, require_new};
use crate::objects::proxy::{Proxy, parts};
use crate::prelude::*;

pub(crate) static PROXY: Intrinsic = Intrinsic::custom(|cx| {
    let body = Body::Rust(|cx, args| require_new(cx, args).and_then(|()| create(cx, args)));
    cx.native(FUNCTION_PROTOTYPE.get(cx), true, cx.string("Proxy"), 2, body, &[])
})
.with(&[Member::method("revocable", 2, |cx, args| {
    let proxy = create(cx, args)?;
    let revoke = cx.closure(
        "",
        0,
        &[proxy],
        named!("revoke proxy", |_, args| {
            args.captures()[0].get().data::<Proxy>().inspect(|proxy| proxy.0.set(None));
            Ok(Value::UNDEFINED)
        }),
    );
    Ok(record(cx, &[("proxy", proxy), ("revoke", revoke.into())]).into())
})]);

fn create(cx: Cx, args: &Args) -> Res {
    match args.at(0).as_object().zip(args.at(1).as_object()) {
        Some(parts) => Ok(cx.proxy_object(parts.0, Proxy(Slot::new(Some(parts)))).into()),
        None => cx.type_error("Cannot create proxy with a non-object as target or handler"),
    }
}

/// One use of a trap, which the handler may not have.
struct Trap {
    name: &'static str,
    target: Obj,
    handler: Obj,
    function: Option<Value>,
}

macro_rules! find_trap {
    ($cx:expr, $proxy:expr, $name:literal) => {{
        static NAME: Name = Name::new($name);
        Trap::find($cx, $proxy, &NAME)
    }};
}

impl Trap {
    fn find(cx: Cx, proxy: Obj, key: &'static Name) -> Res<Trap> {
        cx.safepoint()?;
        let name = key.text();
        let (target, handler) = parts(cx, proxy, name)?;
        Ok(Trap { name, target, handler, function: handler.value().get_method(cx, key)? })
    }

    /// The trap's answer, if there is a trap. The target is its first argument.
    fn call(&self, cx: Cx, rest: &[Value]) -> Res<Option<Value>> {
        let mut arguments = [self.target.value(); 4];
        arguments[1..=rest.len()].copy_from_slice(rest);
        let call =
            |function: Value| function.call(cx, self.handler.into(), &arguments[..=rest.len()]);
        self.function.map(call).transpose()
    }

    fn ask(&self, cx: Cx, rest: &[Value]) -> Res<Option<bool>> {
        Ok(self.call(cx, rest)?.map(Value::to_boolean))
    }

    fn require(&self, cx: Cx, holds: bool, complaint: &str) -> Res<()> {
        if holds {
            Ok(())
        } else {
            cx.type_error(format!("'{}' on proxy: trap {complaint}", self.name))
        }
    }

    /// Checks that the trap may say that the target does not have a property.
    fn require_hideable(&self, cx: Cx, own: Option<Own>) -> Res<()> {
        let Some(own) = own else { return Ok(()) };
        self.require(cx, own.configurable(), "hid a non-configurable property of the target")?;
        let is_extensible = self.target.is_extensible(cx)?;
        self.require(cx, is_extensible, "hid a property of a non-extensible target")
    }

    /// Checks that the trap may say that the target has a property like this.
    fn require_compatible(
        &self,
        cx: Cx,
        claim: Descriptor,
        own: Option<Own>,
        extensible: bool,
    ) -> Res<()> {
        let is_compatible = own.map_or(extensible, |own| claim.is_compatible(own));
        self.require(cx, is_compatible, "gave a descriptor that is incompatible with the target")?;
        let is_fixed = own.is_some_and(|own| !own.configurable());
        let complaint = "called a property non-configurable that is not so in the target";
        self.require(cx, is_fixed || claim.configurable != Some(false), complaint)?;
        let lies = is_fixed && claim.writable == Some(false) && own.is_some_and(Own::writable);
        self.require(cx, !lies, "called a property read-only that is writable in the target")
    }

    fn require_prototype(&self, cx: Cx, prototype: Option<Obj>) -> Res<()> {
        let holds =
            self.target.is_extensible(cx)? || self.target.get_prototype_of(cx)? == prototype;
        self.require(cx, holds, "contradicted the prototype of a non-extensible target")
    }
}

/// Checks a value that a trap has read or written, against a property of the target that cannot change.
#[inline]
fn require_unchanged(cx: Cx, target: Obj, key: Key, value: Value, writes: bool) -> Res<()> {
    let holds = match target.get_own(cx, key)?.filter(|own| !own.configurable()) {
        None => true,
        Some(own) => match own.accessor() {
            None => own.writable() || own.value.same_value(value),
            Some(accessor) if writes => !accessor.set.is_undefined(),
            Some(accessor) => !accessor.get.is_undefined() || value.is_undefined(),
        },
    };
    if holds {
        return Ok(());
    }
    let trap = if writes { "set" } else { "get" };
    cx.type_error(format!(
        "'{trap}' on proxy: trap contradicted a non-configurable property of the target"
    ))
}

/// `$checkRead(target, key, value)` and `$checkWritten`, which give the value.
pub(super) fn check_trap<const WRITES: bool>(cx: Cx, args: &Args) -> Res {
    let (target, key) = (args.at(0).to_object(cx)?, Key::from_raw(args.at(1)));
    require_unchanged(cx, target, key, args.at(2), WRITES).map(|()| args.at(2))
}

pub(crate) struct ProxyMethods;

impl Exotic for ProxyMethods {
    fn get_prototype(&self, cx: Cx, proxy: Obj) -> Res<Option<Obj>> {
        let trap = find_trap!(cx, proxy, "getPrototypeOf")?;
        let Some(answer) = trap.call(cx, &[])? else { return trap.target.get_prototype_of(cx) };
        let is_valid = answer.is_object() || answer.is_null();
        trap.require(cx, is_valid, "returned neither object nor null")?;
        trap.require_prototype(cx, answer.as_object()).map(|()| answer.as_object())
    }

    fn set_prototype(&self, cx: Cx, proxy: Obj, prototype: Option<Obj>) -> Res<bool> {
        let trap = find_trap!(cx, proxy, "setPrototypeOf")?;
        match trap.ask(cx, &[prototype.map_or(Value::NULL, Value::from)])? {
            None => trap.target.set_prototype_of(cx, prototype),
            Some(false) => Ok(false),
            Some(true) => trap.require_prototype(cx, prototype).map(|()| true),
        }
    }

    fn is_extensible(&self, cx: Cx, proxy: Obj) -> Res<bool> {
        let trap = find_trap!(cx, proxy, "isExtensible")?;
        let (answer, truth) = (trap.ask(cx, &[])?, trap.target.is_extensible(cx)?);
        trap.require(cx, answer != Some(!truth), "contradicted the target").map(|()| truth)
    }

    fn prevent_extensions(&self, cx: Cx, proxy: Obj) -> Res<bool> {
        let trap = find_trap!(cx, proxy, "preventExtensions")?;
        let Some(answer) = trap.ask(cx, &[])? else { return trap.target.prevent_extensions(cx) };
        let lies = answer && trap.target.is_extensible(cx)?;
        trap.require(cx, !lies, "returned truish but the target is extensible").map(|()| answer)
    }

    fn get_own(&self, cx: Cx, proxy: Obj, key: Key) -> Res<Option<Own>> {
        let trap = find_trap!(cx, proxy, "getOwnPropertyDescriptor")?;
        let Some(answer) = trap.call(cx, &[key.to_value(cx)])? else {
            return trap.target.get_own(cx, key);
        };
        let is_valid = answer.is_object() || answer.is_undefined();
        trap.require(cx, is_valid, "returned neither object nor undefined")?;
        let own = trap.target.get_own(cx, key)?;
        if answer.is_undefined() {
            return trap.require_hideable(cx, own).map(|()| None);
        }
        let extensible = trap.target.is_extensible(cx)?;
        let claim = to_descriptor(cx, answer)?.apply(cx, None);
        trap.require_compatible(cx, claim.into(), own, extensible).map(|()| Some(claim))
    }

    fn define(&self, cx: Cx, proxy: Obj, key: Key, descriptor: Descriptor) -> Res<bool> {
        let trap = find_trap!(cx, proxy, "defineProperty")?;
        match trap.ask(cx, &[key.to_value(cx), from_descriptor(cx, descriptor)])? {
            None => trap.target.define(cx, key, descriptor),
            Some(false) => Ok(false),
            Some(true) => {
                let (own, extensible) =
                    (trap.target.get_own(cx, key)?, trap.target.is_extensible(cx)?);
                trap.require_compatible(cx, descriptor, own, extensible).map(|()| true)
            }
        }
    }

    fn has(&self, cx: Cx, proxy: Obj, key: Key) -> Res<bool> {
        let trap = find_trap!(cx, proxy, "has")?;
        match trap.ask(cx, &[key.to_value(cx)])? {
            None => trap.target.has(cx, key),
            Some(false) => trap.require_hideable(cx, trap.target.get_own(cx, key)?).map(|()| false),
            Some(true) => Ok(true),
        }
    }

    fn get(&self, cx: Cx, proxy: Obj, key: Key, receiver: Value) -> Res {
        let trap = find_trap!(cx, proxy, "get")?;
        match trap.call(cx, &[key.to_value(cx), receiver])? {
            None => trap.target.get_for(cx, key, receiver),
            Some(value) => require_unchanged(cx, trap.target, key, value, false).map(|()| value),
        }
    }

    fn set(&self, cx: Cx, proxy: Obj, key: Key, value: Value, receiver: Value) -> Res<bool> {
        let trap = find_trap!(cx, proxy, "set")?;
        match trap.ask(cx, &[key.to_value(cx), value, receiver])? {
            None => trap.target.set_for(cx, key, value, receiver),
            Some(false) => Ok(false),
            Some(true) => require_unchanged(cx, trap.target, key, value, true).map(|()| true),
        }
    }

    fn delete(&self, cx: Cx, proxy: Obj, key: Key) -> Res<bool> {
        let trap = find_trap!(cx, proxy, "deleteProperty")?;
        match trap.ask(cx, &[key.to_value(cx)])? {
            None => trap.target.delete(cx, key),
            Some(false) => Ok(false),
            Some(true) => trap.require_hideable(cx, trap.target.get_own(cx, key)?).map(|()| true),
        }
    }

    fn keys(&self, cx: Cx, proxy: Obj) -> Res<Keys> {
        let trap = find_trap!(cx, proxy, "ownKeys")?;
        let Some(answer) = trap.call(cx, &[])? else { return trap.target.keys(cx) };
        let mut keys = Keys::new(cx);
        for &key in array_like(cx, answer)?.to_list(cx)?.iter() {
            let is_valid = key.is::<Str>() || key.is::<Symbol>();
            trap.require(cx, is_valid, "gave an invalid property name")?;
            keys.push(key.to_key(cx)?);
        }
        let listed: FxHashSet<Key> = keys.iter().collect();
        trap.require(cx, listed.len() == keys.len(), "returned duplicate entries")?;
        let (extensible, actual) = (trap.target.is_extensible(cx)?, trap.target.keys(cx)?);
        let mut is_complete = true;
        for key in actual.iter() {
            let is_fixed = trap.target.get_own(cx, key)?.is_some_and(|own| !own.configurable());
            is_complete &= listed.contains(&key) || (extensible && !is_fixed);
        }
        trap.require(cx, is_complete, "left out a key that the target cannot lose")?;
        let complaint = "returned extra keys but the target is non-extensible";
        trap.require(cx, extensible || actual.len() == keys.len(), complaint).map(|()| keys)
    }

    fn call(&self, cx: Cx, args: &Args) -> Res {
        let arguments = cx.array(args.values).into();
        if args.new_target.is_undefined() {
            let trap = find_trap!(cx, args.callee, "apply")?;
            let answer = trap.call(cx, &[args.this, arguments])?;
            return answer.map_or_else(|| trap.target.value().call(cx, args.this, args.values), Ok);
        }
        let trap = find_trap!(cx, args.callee, "construct")?;
        match trap.call(cx, &[arguments, args.new_target])? {
            None => Ok(trap.target.value().construct(cx, args.values, args.new_target)?.into()),
            Some(made) => {
                trap.require(cx, made.is_object(), "did not return an object").map(|()| made)
            }
        }
    }
}
