//! `new`. A function has a second tree for it, which takes the new target in place of `this` and
//! makes the object itself.

use super::call::{Closure, Known, Target, call_native};
use super::memory::LENGTHS;
use super::property::search;
use super::{Attach, Case, Effects, Machine, Memory, Objects, Op, Step, Val, cases, foreign_cases};
use crate::objects::code::CodeHandle;
use crate::objects::function;
use crate::objects::object::DEFAULT_SLOTS;
use crate::prelude::*;
use perigord_engine::Region;

cases! {
    BuiltIn(Value, NativeFn) |self, m| {
        m.guard_eq(m.operand(0), self.0, "another constructor")?;
        let operands = m.operands();
        call_native::<_, true>(m, "built-in", Effects::ANY, self.1, &operands)
    }
}

/// `new Array` of its elements, or with a length that is small enough to be sure of.
struct NewArray(Value, Gc<Shape>);

impl NewArray {
    const LONGEST: i32 = 1 << 16;

    fn suits(cx: Cx, operands: &[Value]) -> bool {
        let is_length = |it: &Value| it.as_int().is_some_and(|n| (0..Self::LONGEST).contains(&n));
        cx.library().array.peek(cx).map(Value::from) == Some(operands[0])
            && operands[1] == operands[0]
            && (operands.len() != 3 || is_length(&operands[2]))
    }
}

impl Case for NewArray {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        m.guard_eq(m.operand(0), self.0, "another constructor")?;
        m.guard_eq(m.operand(1), self.0, "a subclass")?;
        if m.operand_count() != 3 {
            let (elements, length) = (
                m.new_buffer(&m.operands()[2..], |_| Region::ITEMS),
                m.value(m.operand_count() - 2),
            );
            return Ok(m.new_object(self.1, Some(elements), &[length], LENGTHS));
        }
        let length = m.guard_int(m.operand(2))?;
        let is_small = m.lt_unsigned(length, Self::LONGEST);
        m.guard(is_small, "a long array")?;
        let holes =
            m.builtin("holes", Effects::PURE.allocating(), (length,), |thread, (length,)| {
                Ok(Value::from(Buffer::new(thread.heap(), length as usize, Value::EMPTY)))
            })?;
        Ok(m.new_object(self.1, Some(holes), &[m.operand(2)], LENGTHS))
    }
}

/// The operands are the constructor, the new target and the arguments.
pub(crate) struct Construct {
    /// The constructor as it is written, for an error message.
    pub text: Box<str>,
}

impl Op for Construct {
    const NAME: &'static str = "new";

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        let callee = operands[0];
        if foreign::is_foreign(callee) {
            return foreign_cases::specialise_construct(cx, site, operands);
        } else if !crate::objects::realm::is_at_hand(cx, callee) {
            return site.give_up();
        }
        let Some(constructor) =
            callee.as_object().filter(|callee| callee.has_trait(traits::CONSTRUCTOR))
        else {
            return;
        };
        if let Some(code) = constructor.data::<Code>() {
            let target = Target::Tree(code, code.constructor(cx).clone(), code.arity());
            if site.misses() == 0 {
                site.add(Known(callee, target))
            } else {
                site.add(Closure::<0>(code, target))
            }
        } else if NewArray::suits(cx, operands) {
            site.add(NewArray(callee, cx.array_shape()));
        } else if let Some(Body::Rust(body)) =
            constructor.data::<Native>().map(|native| native.body)
        {
            site.add(BuiltIn(callee, body));
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        if !operands[0].is_constructor() && !foreign::is_foreign(operands[0]) {
            let hint = foreign::hint(cx, operands[0], &self.text)?;
            return cx.type_error(format!("{} is not a constructor{hint}", self.text));
        }
        function::construct_through(cx, operands[0], &operands[2..], operands[1])
    }
}

cases! {
    Allocate(Value, Assumption, Gc<Shape>) |self, m| {
        m.guard_eq(m.operand(0), self.0, "another constructor")?;
        m.assume(&self.1)?;
        Ok(m.new_object(self.2, None, &[], Region::SLOTS))
    }
}

/// Makes the `this` of a base constructor from the new target.
pub(crate) struct NewThis;

/// The shape to start with, with room for what the constructors are seen to assign.
fn instance_shape(cx: Cx, new_target: Value, prototype: Obj) -> Gc<Shape> {
    function::note_maker(cx, prototype, new_target);
    let constructors =
        std::iter::successors(new_target.as_object(), |constructor| constructor.prototype());
    let expected: u32 = constructors
        .take(16)
        .filter_map(|f| f.data::<Code>())
        .map(|code| code.expected_properties())
        .sum();
    cx.initial_shape(Some(prototype), 0, if expected == 0 { DEFAULT_SLOTS + 2 } else { expected })
}

impl Op for NewThis {
    const NAME: &'static str = "new this";
    const LIMIT: usize = 16;

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        if let Some((valid, shape)) = lasting_shape(cx, operands[0]) {
            site.add(Allocate(operands[0], valid, shape));
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        let noted = operands[0].as_object().and_then(|it| it.instance_shape());
        let shape = match noted.or_else(|| lasting_shape(cx, operands[0]).map(|it| it.1)) {
            Some(shape) => shape,
            None => instance_shape(
                cx,
                operands[0],
                cx.prototype_for(operands[0], cx.library().object_prototype)?,
            ),
        };
        Ok(JsObject::with_shape(cx.heap(), shape).into())
    }
}

/// The [`instance_shape`] of a function, and the assumption that its `prototype` stays.
fn lasting_shape(cx: Cx, new_target: Value) -> Option<(Assumption, Gc<Shape>)> {
    let constructor = new_target.as_object().filter(|it| it.kind() == Kind::Function)?;
    constructor.materialise(cx);
    constructor.make_unique(cx.heap());
    let found = search(cx, constructor, names::PROTOTYPE.key(cx), &mut Vec::new())??;
    let prototype = found.own.value.as_object().filter(|_| found.holder == constructor)?;
    let (valid, shape) = (
        found.watch.filter(|it| it.constant.holds())?.constant,
        instance_shape(cx, new_target, prototype),
    );
    constructor.note_instance_shape(cx, shape, valid.clone());
    Some((valid, shape))
}

cases! {
    Parent(Value, Assumption, Value) |self, m| {
        m.guard_eq(m.operand(0), self.0, "another class")?;
        m.assume(&self.1)?;
        Ok(m.value(self.2))
    }
}

/// What `super(...)` constructs: the prototype of the running constructor.
pub(crate) struct SuperConstructor;

impl Op for SuperConstructor {
    const NAME: &'static str = "super";

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        if let Some(class) = operands[0].as_object() {
            let layout = class.watch(cx, names::EMPTY.key(cx)).layout;
            site.add(Parent(operands[0], layout, class.shape().prototype()));
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        Ok(operands[0].to_object(cx)?.shape().prototype())
    }
}
