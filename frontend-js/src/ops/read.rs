//! Reading a property by name, and asking whether it is there.

use super::call::Target;
use super::memory::VARIABLES;
use super::property::{Conditions, Found, Receiver, look_up, search};
use super::trap::{self, Access};
use super::{
    Attach, Case, Effects, Machine, Memory, Objects, Op, Step, Val, cases, foreign_cases,
    megamorphic, traces,
};
use crate::objects::descriptor::Accessor;
use crate::objects::function::{instance_of, is_original};
use crate::objects::hooks::Binding;
use crate::objects::proxy::Proxy;
use crate::prelude::*;
use perigord_engine::{Place, Reg, Region, layout};

/// A data property of the receiver itself.
struct OwnSlot {
    shape: Gc<Shape>,
    place: Place,
}

impl Case for OwnSlot {
    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        m.guard_shape(m.operand(0), self.shape)?;
        Ok(m.read_slot(m.operand(0), self.place))
    }

    traces!(shape);
}

cases! {
    /// An answer that the conditions settle: a method, the absence of a property, a test's result.
    Known(Conditions, Value) keeps(0) |self, m| {
        self.0.guard(m, m.operand(0))?;
        Ok(m.value(self.1))
    }

    /// A property of a prototype or a dictionary, whose value has been seen to change.
    HeldSlot(Conditions, Obj, Place) keeps(0) |self, m| {
        self.0.guard(m, m.operand(0))?;
        let holder = m.value(self.1);
        Ok(m.read_slot(holder, self.2))
    }
}

/// A getter or a setter, with what has to be checked to know that it is still the one.
pub(crate) struct Accessed {
    conditions: Conditions,
    /// The receiver's own slot, and the accessor that it must hold.
    own: Option<(Place, Gc<Accessor>)>,
    function: Value,
    target: Target,
}

impl Accessed {
    pub fn new(
        cx: Cx,
        mut conditions: Conditions,
        found: &Found,
        function: Value,
    ) -> Option<Accessed> {
        let own = match found.watch {
            Some(_) => found.constant(&mut conditions.assumptions).map(|_| None)?,
            None => Some((found.place, found.own.accessor()?)),
        };
        Some(Accessed { conditions, own, function, target: Target::of(cx, function)? })
    }

    #[inline(always)]
    pub fn call<M: Machine>(&self, m: &mut M, assigned: Option<Val>) -> Step<Val> {
        let receiver = m.operand(0);
        self.conditions.guard(m, receiver)?;
        if let Some((place, accessor)) = self.own {
            let held = m.read_slot(receiver, place);
            m.guard_eq(held, Value::from(accessor), "another accessor")?;
        }
        let callee = m.value(self.function);
        let cells = [callee, receiver, assigned.unwrap_or(receiver)];
        self.target.call(m, &cells[..2 + usize::from(assigned.is_some())])
    }
}

impl Case for Accessed {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        self.call(m, None)
    }

    traces!(conditions, target);
}

cases! {
    ArrayLength(Gc<Shape>) keeps(0) |self, m| {
        m.guard_shape(m.operand(0), self.0)?;
        Ok(m.array_length(m.operand(0)))
    }

    TypedLength(Conditions) keeps(0) |self, m| {
        self.0.guard(m, m.operand(0))?;
        Ok(m.internal_slot(m.operand(0), 3))
    }

    StringLength |self, m| {
        m.guard_string(m.operand(0))?;
        let length = m.string_length(m.operand(0));
        Ok(m.box_int(length))
    }
}

/// What a module exports, read through its namespace.
struct Exported(Obj, Binding);

impl Case for Exported {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        m.guard_eq(m.operand(0), self.0.value(), "another namespace")?;
        let (buffer, slot) = match self.1 {
            Binding::Constant(value) => return Ok(m.value(value)),
            Binding::Variable { buffer, slot, .. } => (m.value(buffer), slot),
            Binding::Late(cell) => (m.value(cell), 0),
        };
        let value = m.read_variable(VARIABLES, buffer, slot);
        let is_hole = m.eq(value, Value::EMPTY);
        m.guard_not(is_hole, "not initialised")?;
        Ok(value)
    }
}

/// Receives the case that suits an access, and attaches it as it is or inside another.
pub(crate) trait Sink {
    fn take(&mut self, case: impl Case);
}

impl Sink for Attach {
    fn take(&mut self, case: impl Case) {
        self.add(case);
    }
}

/// Offers a case for reading `key` of operand 0.
pub(crate) fn specialise_read(cx: Cx, sink: &mut impl Sink, value: Value, key: Key) -> Option<()> {
    let is_length = key == names::LENGTH.key(cx);
    match value.unpack() {
        Type::String(_) if is_length => {
            sink.take(StringLength);
            return Some(());
        }
        Type::Object(namespace) if namespace.kind() == Kind::Namespace && !key.is_private() => {
            return (cx.host().known_binding)(namespace, key)
                .map(|it| sink.take(Exported(namespace, it)));
        }
        Type::Object(array) if array.is_array_length(cx, key) => {
            sink.take(ArrayLength(array.shape()));
            return Some(());
        }
        _ => {}
    }
    let (mut conditions, found) = look_up(cx, value, key)?;
    let Some(found) = found else {
        return (!key.is_private()).then(|| sink.take(Known(conditions, Value::UNDEFINED)));
    };
    if let Some(accessor) = found.own.accessor() {
        let is_typed = value.as_object().is_some_and(|object| {
            object.kind() == Kind::TypedArray && !object.has_trait(traits::RESIZABLE)
        });
        if is_length
            && is_typed
            && is_original(cx, accessor.get, cx.library().typed_array_prototype, "length")
            && cx.agent.never_detached.holds()
        {
            found.constant(&mut conditions.assumptions)?;
            conditions.assumptions.push(cx.agent.never_detached.clone());
            sink.take(TypedLength(conditions));
        } else {
            sink.take(Accessed::new(cx, conditions, &found, accessor.get)?);
        }
    } else if found.watch.is_none() {
        sink.take(OwnSlot { shape: found.holder.shape(), place: found.place });
    } else if let Some(constant) = found.constant(&mut conditions.assumptions) {
        sink.take(Known(conditions, constant));
    } else {
        sink.take(HeldSlot(conditions, found.holder, found.place));
    }
    Some(())
}

/// `object.key`.
pub(crate) struct Read {
    pub key: Key,
    pub purpose: Purpose,
}

/// What a property is read for, which matters if the object is foreign.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Any,
    /// The result is only called. It is then `EMPTY`, and the call sends one message.
    Call,
    /// The result is not put in a variable, so a change to a copy would be lost.
    Temporary(perigord_engine::interop::Use),
}

impl Op for Read {
    const NAME: &'static str = "read";
    const LIMIT: usize = 6;

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        if foreign::is_foreign(operands[0]) {
            foreign_cases::specialise_read(cx, site, operands[0], self);
        } else if operands[0].data::<Proxy>().is_some() {
            trap::specialise(cx, site, operands[0], self.key, Access::Read);
        } else if !megamorphic::probes::<false>(cx, site, operands[0], self.key) {
            specialise_read(cx, site, operands[0], self.key);
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        match operands[0].as_object() {
            Some(object) => object.get_named(cx, self.key, operands[0], false),
            None if !foreign::is_foreign(operands[0]) => operands[0].get(cx, self.key),
            None => match self.purpose {
                Purpose::Any => foreign::get(cx, operands[0], self.key),
                Purpose::Call => Ok(Value::EMPTY),
                Purpose::Temporary(it) => foreign::get_for(cx, operands[0], self.key, it),
            },
        }
    }

    fn held(&self) -> Value {
        self.key.raw()
    }
}

/// A case for one value of operand 1, such as a key.
pub(crate) struct Keyed<C>(pub Value, pub C);

impl<C: Case> Case for Keyed<C> {
    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        m.guard_eq(m.operand(1), self.0, "another key")?;
        self.1.run(m)
    }

    traces!(1);
}

/// Attaches cases inside [`Keyed`].
pub(crate) struct ForKey<'a>(pub &'a mut Attach, pub Value);

impl Sink for ForKey<'_> {
    fn take(&mut self, case: impl Case) {
        self.0.add(Keyed(self.1, case));
    }
}

/// The own property behind a private name, or the error for an object that lacks it.
pub(crate) fn private_member(cx: Cx, object: Value, name: Value, action: &str) -> Res<(Obj, Own)> {
    let key = Key::from_raw(name);
    match object.as_object().and_then(|object| Some((object, object.ordinary_get_own(cx, key)?))) {
        Some(member) => Ok(member),
        None => {
            let link = if action == "read" { "from" } else { "to" };
            cx.type_error(format!("Cannot {action} private member {key} {link} an object whose class did not declare it"))
        }
    }
}

/// `object.#name`. The operands are the object and the name's symbol.
pub(crate) struct ReadPrivate;

impl Op for ReadPrivate {
    const NAME: &'static str = "read private";

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        if operands[0].is_object() {
            specialise_read(
                cx,
                &mut ForKey(site, operands[1]),
                operands[0],
                Key::from_raw(operands[1]),
            );
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        let (_, own) = private_member(cx, operands[0], operands[1], "read")?;
        if own.accessor().is_some_and(|accessor| accessor.get.is_undefined()) {
            return cx.type_error(format!(
                "'{}' was defined without a getter",
                Key::from_raw(operands[1])
            ));
        }
        own.read(cx, operands[0])
    }
}

cases! {
    SuperGetter(Conditions, Value, Target) keeps(0, 2) |self, m| {
        self.0.guard(m, m.operand(0))?;
        let cells = [m.value(self.1), m.operand(2)];
        self.2.call(m, &cells)
    }
}

/// The method of a `super.key(...)` call, or any other `super` property. The operands are the home
/// object, the key and `this`.
pub(crate) struct ReadSuper;

impl Op for ReadSuper {
    const NAME: &'static str = "read super";

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        let Some(home) = operands[0].as_object().filter(|home| home.shape().is_unique()) else {
            return;
        };
        let (Some(parent), Some(name)) = (home.prototype(), operands[1].as_string()) else {
            return;
        };
        let mut assumptions = vec![home.watch(cx, name.key(cx)).layout];
        let Some(Some(found)) = search(cx, parent, name.key(cx), &mut assumptions) else { return };
        let Some(value) = found.constant(&mut assumptions) else { return };
        let conditions = Conditions { receiver: Receiver::Shape(home.shape()), assumptions };
        match found.own.accessor().map(|it| (it.get, Target::of(cx, it.get))) {
            None => site.add(Keyed(operands[1], Known(conditions, value))),
            Some((getter, Some(target))) => {
                site.add(Keyed(operands[1], SuperGetter(conditions, getter, target)))
            }
            Some((_, None)) => {}
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        let parent = operands[0].as_object().and_then(|home| home.prototype());
        match (operands[1].to_key(cx)?, parent) {
            (key, Some(parent)) => parent.get_for(cx, key, operands[2]),
            (key, None) => Value::NULL.get(cx, key),
        }
    }
}

/// Whether iterating over operand 0 would just read its elements in order.
pub(crate) struct IsPlainArray;

impl IsPlainArray {
    fn conditions(cx: Cx, value: Value) -> Option<Conditions> {
        value.as_object().filter(|object| object.kind() == Kind::Array)?;
        let (mut conditions, found) = look_up(cx, value, symbols::ITERATOR.key(cx))?;
        let assumptions = &mut conditions.assumptions;
        found?
            .constant(assumptions)
            .filter(|&method| method == cx.library().array_values.get(cx).value())?;
        let prototype = cx.library().array_iterator_prototype.get(cx);
        let next = search(cx, prototype, names::NEXT.key(cx), assumptions)??;
        let is_original = is_original(
            cx,
            next.constant(assumptions)?,
            cx.library().array_iterator_prototype,
            "next",
        );
        let has_return = search(cx, prototype, names::RETURN.key(cx), assumptions)?.is_some();
        (is_original && !has_return).then_some(conditions)
    }
}

cases! {
    NotAnArray |self, m| {
        let is_object = m.is_a::<JsObject>(m.operand(0))?;
        let kind = m.if_else(is_object, |m| Ok(m.kind_bits(m.operand(0), traits::KIND)), |m| Ok(m.constant(0)))?;
        let is_array = m.eq(kind, Kind::Array as i32);
        m.guard_not(is_array, "an array")?;
        Ok(m.value(false))
    }
}

impl Op for IsPlainArray {
    const NAME: &'static str = "is a plain array";

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        if let Some(conditions) = IsPlainArray::conditions(cx, operands[0]) {
            site.add(Known(conditions, Value::TRUE));
        } else if operands[0].as_object().is_none_or(|object| object.kind() != Kind::Array) {
            site.add(NotAnArray);
        }
    }

    /// Saying no is always right: the caller then follows the whole protocol.
    fn fallback(&self, _: Cx, _: &[Value]) -> Res {
        Ok(Value::FALSE)
    }
}

/// `value instanceof constructor`.
pub(crate) struct InstanceOf;

impl InstanceOf {
    /// The constructor's `prototype`, if it has the standard `Symbol.hasInstance`.
    fn prototype(cx: Cx, constructor: Value) -> Option<(Obj, Vec<Assumption>)> {
        let function = constructor
            .as_object()
            .filter(|f| f.kind() == Kind::Function && f.bound_target().is_none())?;
        function.materialise(cx);
        function.make_unique(cx.heap());
        let (mut conditions, found) = look_up(cx, constructor, symbols::HAS_INSTANCE.key(cx))?;
        found.filter(|found| found.holder == cx.library().function_prototype.get(cx))?;
        let found = search(cx, function, names::PROTOTYPE.key(cx), &mut conditions.assumptions)??;
        Some((found.constant(&mut conditions.assumptions)?.as_object()?, conditions.assumptions))
    }
}

cases! {
    /// Walks the prototypes of any value that has no proxy among them, unless its shape's ancestry says no.
    Inherits(Obj, Vec<Assumption>, Assumption) |self, m| {
        self.1.iter().try_for_each(|assumption| m.assume(assumption))?;
        let (value, prototype) = (m.operand(0), m.value(self.0));
        let is_object = m.is_a::<JsObject>(value)?;
        let may_inherit = m.if_else(is_object, |m| {
            let shape: Reg<i64> = m.read_field(Region::HEADER, value, 0);
            let ancestry: Reg<i64> = m.read_field(Region::HEADER, shape, layout::SHAPE_ANCESTRY);
            let is_right = m.holds(&self.2);
            let ancestry = m.select(is_right, ancestry, -1);
            let bit = m.and(ancestry, Shape::ancestor_bit(self.0.into()) as i64);
            Ok(m.ne(bit, 0))
        }, |m| Ok(m.constant(false)))?;
        let walk = |m: &mut M| m.builtin("instanceof", Effects::PURE.reading(Region::HEADER), (value, prototype), |_, (value, prototype)| {
            let mut chain = std::iter::successors(value.as_object(), |object| object.prototype());
            let last = chain.find(|it| it.kind() == Kind::Proxy || it.shape().prototype() == prototype);
            Ok(last.map_or(0, |object| if object.kind() == Kind::Proxy { -1 } else { 1 }))
        });
        let answer = m.if_else(may_inherit, walk, |m| Ok(m.constant(0)))?;
        let is_known = m.ge(answer, 0);
        m.guard(is_known, "a proxy")?;
        let holds = m.ne(answer, 0);
        Ok(m.box_bool(holds))
    }
}

impl Op for InstanceOf {
    const NAME: &'static str = "instanceof";

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        let Some((prototype, mut assumptions)) = InstanceOf::prototype(cx, operands[1]) else {
            return;
        };
        let chain: Vec<Obj> =
            std::iter::successors(operands[0].as_object(), |object| object.prototype())
                .take(17)
                .collect();
        if chain.iter().any(|object| object.kind() == Kind::Proxy) {
            return;
        }
        if site.cases() >= 2
            || chain.len() > 16
            || chain.first().is_none_or(|object| object.shape().is_unique())
        {
            return site.add(Keyed(
                operands[1],
                Inherits(prototype, assumptions, cx.agent.fixed_ancestry.clone()),
            ));
        }
        // A watch on any key ends when the object's prototype changes.
        assumptions
            .extend(chain[1..].iter().map(|object| object.watch(cx, names::EMPTY.key(cx)).layout));
        let conditions = Conditions { receiver: Receiver::Shape(chain[0].shape()), assumptions };
        site.add(Keyed(operands[1], Known(conditions, chain[1..].contains(&prototype).into())));
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        let find = || InstanceOf::prototype(cx, operands[1]);
        let sought = operands[1].as_object().and_then(|it| it.sought_prototype(cx, find));
        Ok(match (operands[0].as_object(), sought) {
            (Some(object), Some(prototype)) => {
                crate::objects::function::inherits_from(cx, object, prototype.into())?
            }
            _ => instance_of(cx, operands[0], operands[1])?,
        }
        .into())
    }
}
