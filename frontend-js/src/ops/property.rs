//! Finding a property in a way that an inline cache can rely on.

use super::{Machine, Memory, Objects, Step, Val};
use crate::objects::access_table::{MAX_DEPTH, is_ordinary_for};
use crate::objects::array::READ_ONLY;
use crate::objects::convert::primitive_prototype;
use crate::objects::watch::Watch;
use crate::prelude::*;
use perigord_engine::Place;

/// What a case knows its receiver by.
#[derive(Clone, Copy)]
pub(crate) enum Receiver {
    Shape(Gc<Shape>),
    String,
    Number,
}

/// Everything that a look-up depended on.
#[derive(Clone)]
pub(crate) struct Conditions {
    pub receiver: Receiver,
    pub assumptions: Vec<Assumption>,
}

impl Conditions {
    #[inline(always)]
    pub fn guard<M: Machine>(&self, m: &mut M, value: Val) -> Step<()> {
        match self.receiver {
            Receiver::Shape(shape) => _ = m.guard_shape(value, shape)?,
            Receiver::String => m.guard_string(value)?,
            Receiver::Number => drop(m.guard_number(value)?),
        }
        self.assumptions.iter().try_for_each(|assumption| m.assume(assumption))
    }
}

impl Trace for Conditions {
    fn trace(&self, tracer: &mut Tracer) {
        if let Receiver::Shape(shape) = self.receiver {
            shape.trace(tracer);
        }
    }
}

/// A property, and the object that has it.
pub(crate) struct Found {
    pub holder: Obj,
    pub own: Own,
    pub place: Place,
    /// Absent if the holder is the receiver and its shape is shared.
    pub watch: Option<Watch>,
}

impl Found {
    /// The value or accessor, if it may be taken for a constant, which this adds to `assumptions`.
    /// Otherwise it adds that the property stays in its place.
    pub fn constant(&self, assumptions: &mut Vec<Assumption>) -> Option<Value> {
        let watch = self.watch.as_ref()?;
        let is_constant = watch.constant.holds();
        assumptions.push(if is_constant { watch.constant.clone() } else { watch.layout.clone() });
        is_constant.then_some(self.own.value)
    }
}

/// Looks for a named key from `start` upwards, and collects what has to stay absent on the way.
pub(crate) fn search(
    cx: Cx,
    start: Obj,
    key: Key,
    assumptions: &mut Vec<Assumption>,
) -> Option<Option<Found>> {
    let chain = start.chain();
    for (depth, holder) in chain.enumerate() {
        if depth > MAX_DEPTH || key.index().is_some() || !is_ordinary_for(cx, holder, key) {
            return None;
        }
        let own = holder.ordinary_get_own(cx, key);
        let shape = holder.shape();
        let watch = shape.is_unique().then(|| holder.watch(cx, key));
        if let Some(own) = own {
            return Some(Some(Found {
                holder,
                own,
                place: Place::of(shape, shape.lookup(key.raw())?.slot),
                watch,
            }));
        }
        assumptions.extend(watch.map(|watch| watch.layout));
        if key.is_private() {
            break;
        }
    }
    Some(None)
}

/// Looks for a named key on any value. `None` if the answer cannot be cached.
pub(crate) fn look_up(cx: Cx, value: Value, key: Key) -> Option<(Conditions, Option<Found>)> {
    let mut assumptions = Vec::new();
    let start = value.as_object().or_else(|| primitive_prototype(cx, value))?;
    let found = search(cx, start, key, &mut assumptions)?;
    let receiver = match value.unpack() {
        Type::Object(object) => Receiver::Shape(object.shape()),
        Type::String(_) => Receiver::String,
        Type::Number(_) => Receiver::Number,
        _ => return None,
    };
    Some((Conditions { receiver, assumptions }, found))
}

/// The shape of an array or plain object whose elements are in its buffer, and may be added to.
pub(crate) fn dense_shape(value: Value) -> Option<Gc<Shape>> {
    readable_shape(value).filter(|shape| shape.kind() & READ_ONLY == 0)
}

/// The same, for reading only.
pub(crate) fn readable_shape(value: Value) -> Option<Gc<Shape>> {
    let shape = value.as_object()?.shape();
    let is_plain = matches!(Kind::of(shape.kind()), Kind::Array | Kind::Ordinary | Kind::Arguments);
    (is_plain && shape.kind() & !(traits::KIND | READ_ONLY) == 0 && !shape.is_unique())
        .then_some(shape)
}

/// The assumption that an object or a string inherits no elements.
pub(crate) fn plain_chain_of(cx: Cx<'_>, value: Value) -> &Assumption {
    cx.plain_chain(match value.unpack() {
        Type::Object(object) => object.shape().prototype(),
        Type::String(_) => cx.library().string_prototype.get(cx).into(),
        _ => Value::NULL,
    })
}
