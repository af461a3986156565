//! Function objects, and calling them from Rust.

use super::code::{self};
use crate::prelude::*;

/// A built-in function.
pub(crate) type NativeFn = fn(Cx, &Args) -> Res;
/// Advances the built-in iterator `this`, and gives `None` when it is done.
pub(crate) type StepFn = fn(Cx, Value) -> Res<Option<Value>>;

/// What a built-in function is called with.
pub(crate) struct Args<'a> {
    pub callee: Obj,
    pub this: Value,
    /// Undefined, unless the function is being constructed.
    pub new_target: Value,
    pub values: &'a [Value],
}

impl<'a> Args<'a> {
    /// An argument, or undefined.
    #[inline]
    pub fn at(&self, index: usize) -> Value {
        self.values.get(index).copied().unwrap_or_default()
    }

    /// The arguments from `index` on.
    pub fn from(&self, index: usize) -> &'a [Value] {
        self.values.get(index..).unwrap_or_default()
    }

    /// The values given to [`Cx::closure`].
    pub fn captures(&self) -> Gc<Buffer> {
        self.callee.captures()
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Body {
    Rust(NativeFn),
    Step(StepFn),
    /// A `next` that takes an argument, and what it does without one.
    Resume(NativeFn, StepFn),
    Script(&'static str),
    /// The captures are the target, its `this` and its first arguments.
    Bound,
}

/// Slot 0 of a built-in function.
pub(crate) struct Native {
    pub body: Body,
    pub name: Value,
    pub(super) length: u32,
    /// The intrinsic that it was made for, and its name there.
    pub member: Cell<Option<(Obj, &'static str)>>,
    /// The code of a [`Body::Script`].
    pub code: OnceCell<Gc<Code>>,
    pub realm: super::realm::RealmRef,
}

heap_type!(
    #[write_barriers]
    Native,
    "native function"
);

impl Trace for Native {
    fn trace(&self, tracer: &mut Tracer) {
        (self.name, self.member.get().map(|member| member.0)).trace(tracer);
        self.code.trace(tracer);
        self.realm.trace(tracer);
    }
}

impl Cx<'_> {
    /// A new built-in function.
    pub fn function(self, name: &str, length: u32, body: NativeFn) -> Obj {
        self.closure(name, length, &[], body)
    }

    /// A new built-in function that finds `captures` in [`Args::captures`].
    pub fn closure(self, name: &str, length: u32, captures: &[Value], body: NativeFn) -> Obj {
        let name = if name.is_empty() { names::EMPTY.value(self) } else { self.string(name) };
        self.native(
            self.library().function_prototype.get(self),
            false,
            name,
            length,
            Body::Rust(body),
            captures,
        )
    }

    /// BoundFunctionCreate, with the target's `name`.
    pub fn bound_function(
        self,
        prototype: Option<Obj>,
        name: Value,
        length: u32,
        captures: &[Value],
    ) -> Obj {
        self.native(prototype, captures[0].is_constructor(), name, length, Body::Bound, captures)
    }

    pub fn native(
        self,
        prototype: impl Into<Option<Obj>>,
        constructs: bool,
        name: Value,
        length: u32,
        body: Body,
        captures: &[Value],
    ) -> Obj {
        let kind = Kind::Function as u32
            | traits::CALLABLE
            | traits::LAZY
            | if matches!(body, Body::Bound) { traits::BOUND } else { 0 }
            | if constructs { traits::CONSTRUCTOR } else { 0 };
        let (member, code) = (Cell::new(None), OnceCell::new());
        let native = self.alloc(Native { body, name, length, member, code, realm: self.realm() });
        let captures = if captures.is_empty() {
            Value::UNDEFINED
        } else {
            Buffer::from_slice(self.heap(), captures).into()
        };
        let shape = self.initial_shape(prototype.into(), kind, 0);
        JsObject::with_contents(self.heap(), shape, [native.into(), captures], Buffer::empty())
    }
}

/// Whether a function that is still [`traits::LAZY`] may turn out to have this key.
pub(crate) fn is_lazy_key(cx: Cx, key: Key) -> bool {
    [&names::PROTOTYPE, &names::LENGTH, &names::NAME].iter().any(|name| name.key(cx) == key)
}

impl JsObject {
    /// Gives a function the properties that it has pretended to have so far.
    #[inline]
    pub fn materialise(&self, cx: Cx) {
        if self.has_trait(traits::LAZY) {
            self.add_function_properties(cx);
        }
    }

    #[cold]
    fn add_function_properties(&self, cx: Cx) {
        let _visit = cx.visit(super::realm::own_realm(self.value()).unwrap_or(cx.realm()));
        self.set_trait(cx, traits::LAZY, false);
        if let Some(native) = self.data::<Native>() {
            self.put(cx, &names::LENGTH, native.length, Flags::CONFIGURABLE);
            let prefixed = |name| Str::concat(cx.heap(), Str::intern(cx.heap(), "bound "), name);
            let name = native.name.as_string().filter(|_| self.has_trait(traits::BOUND));
            let name = name.and_then(prefixed).map_or(native.name, Value::from);
            self.put(cx, &names::NAME, name, Flags::CONFIGURABLE);
        } else if let Some(code) = self.data::<Code>() {
            code.add_properties(cx, self);
        }
    }

    pub fn captures(&self) -> Gc<Buffer> {
        self.slot(1).get().cast().unwrap_or_else(Buffer::empty)
    }

    /// The target, if this is a bound function.
    pub fn bound_target(&self) -> Option<Value> {
        self.has_trait(traits::BOUND).then(|| self.captures()[0].get())
    }
}

#[inline]
pub(crate) fn call(cx: Cx, callee: Value, this: Value, values: &[Value]) -> Res {
    let _opaque = cx.opaque();
    call_through(cx, callee, this, values)
}

/// A call that a pause may unwind: the caller gives its outcome as it is, or has a [sequel](super::sequel).
pub(crate) fn call_through(cx: Cx, callee: Value, this: Value, values: &[Value]) -> Res {
    match callee.as_object().filter(|callee| callee.is_callable()) {
        Some(callee) => dispatch(cx, &Args { callee, this, new_target: Value::UNDEFINED, values }),
        None if callee.is_callable() => {
            let _opaque = cx.opaque();
            interop::execute(cx.thread, callee, values)
        }
        None => callee.require_callable(cx),
    }
}

#[inline]
pub(crate) fn construct(cx: Cx, callee: Value, values: &[Value], new_target: Value) -> Res {
    let _opaque = cx.opaque();
    construct_through(cx, callee, values, new_target)
}

/// As [`call_through`].
pub(crate) fn construct_through(cx: Cx, callee: Value, values: &[Value], new_target: Value) -> Res {
    match callee.as_object().filter(|callee| callee.has_trait(traits::CONSTRUCTOR)) {
        Some(callee) => dispatch(cx, &Args { callee, this: Value::UNDEFINED, new_target, values }),
        None if callee.is_constructor() => {
            let _opaque = cx.opaque();
            interop::instantiate(cx.thread, callee, values)
        }
        None => cx.type_error(format!("{} is not a constructor", callee.describe(cx))),
    }
}

pub(crate) fn dispatch(cx: Cx, args: &Args) -> Res {
    if let Some(code) = args.callee.data::<Code>() {
        return code::call(cx, code, args);
    }
    cx.safepoint()?;
    let Some(native) = args.callee.data::<Native>() else {
        return args.callee.exotic(cx).expect("any other function is a proxy").call(cx, args);
    };
    let _visit =
        cx.visit(if matches!(native.body, Body::Bound) { cx.realm() } else { native.realm });
    match native.body {
        Body::Rust(body) | Body::Resume(body, _) => body(cx, args),
        Body::Step(step) => step(cx, args.this)
            .map(|item| cx.iterator_result(item.unwrap_or_default(), item.is_none())),
        Body::Bound => call_bound(cx, args),
        Body::Script(_) => code::call(cx, Code::of_builtin(cx, native), args),
    }
}

fn call_bound(cx: Cx, args: &Args) -> Res {
    let (captures, mut values) = (args.captures(), cx.list());
    captures[2..].iter().for_each(|bound| values.push(bound.get()));
    values.extend_from_slice(args.values);
    let target = captures[0].get();
    match args.new_target {
        Value::UNDEFINED => call_through(cx, target, captures[1].get(), &values),
        new_target => construct_through(
            cx,
            target,
            &values,
            if new_target == args.callee.value() { target } else { new_target },
        ),
    }
}

/// The `instanceof` operator.
pub(crate) fn instance_of(cx: Cx, value: Value, constructor: Value) -> Res<bool> {
    if let Some(answer) = foreign::is_foreign(constructor)
        .then(|| interop::is_instance(cx.thread, constructor, foreign::unwrap(value)))
        .flatten()
    {
        return Ok(answer);
    } else if !constructor.is_object() {
        return cx.type_error("Right-hand side of 'instanceof' is not an object");
    }
    match constructor.get_method(cx, &symbols::HAS_INSTANCE)? {
        Some(method) => Ok(method.call(cx, constructor, &[value])?.to_boolean()),
        None if constructor.is_callable() => ordinary_has_instance(cx, constructor, value),
        None => cx.type_error("Right-hand side of 'instanceof' is not callable"),
    }
}

pub(crate) fn ordinary_has_instance(cx: Cx, constructor: Value, value: Value) -> Res<bool> {
    let Some(constructor) = constructor.as_object().filter(|object| object.is_callable()) else {
        return Ok(false);
    };
    if let Some(target) = constructor.bound_target() {
        return instance_of(cx, value, target);
    }
    let Some(object) = value.as_object() else { return Ok(false) };
    let prototype = constructor.get(cx, &names::PROTOTYPE)?;
    if !prototype.is_object() {
        let shown = prototype.describe(cx);
        return cx.type_error(format!(
            "Function has non-object prototype '{shown}' in instanceof check"
        ));
    }
    inherits_from(cx, object, prototype)
}

pub(crate) fn inherits_from(cx: Cx, mut object: Obj, prototype: Value) -> Res<bool> {
    while let Some(parent) = object.get_prototype_of(cx)? {
        if parent.value() == prototype {
            return Ok(true);
        }
        cx.safepoint()?;
        object = parent;
    }
    Ok(false)
}

/// Whether a function is the one that `owner` was made with under this name.
pub(crate) fn is_original(cx: Cx, function: Value, owner: &Intrinsic, name: &str) -> bool {
    let member = function.data::<Native>().and_then(|native| native.member.get());
    member.is_some_and(|member| Some(member.0) == owner.peek(cx) && member.1 == name)
}

static MAKER: Name = Name::symbol("%maker");

/// Remembers the first constructor to use a prototype that inherits none, since node shows its name.
pub(crate) fn note_maker(cx: Cx, prototype: Obj, constructor: Value) {
    if prototype.prototype().is_none()
        && prototype.kind() == Kind::Ordinary
        && prototype.ordinary_get_own(cx, names::CONSTRUCTOR.key(cx)).is_none()
        && maker(cx, prototype).is_none()
    {
        prototype.put(cx, &MAKER, constructor, Flags::HIDDEN);
    }
}

/// See [`note_maker`].
pub(crate) fn maker(cx: Cx, prototype: Obj) -> Option<Value> {
    Some(prototype.ordinary_get_own(cx, MAKER.key(cx))?.value)
}
