//! `new`. A function has a second tree for it, which takes the new target in place of `this` and
//! makes the object itself.

use super::call::{Closure, Known, Target};
use super::memory::SLOTS;
use super::property::search;
use super::{Assumption, Attach, Case, Effects, Machine, Memory, Op, Step, Val};
use crate::code::{Code, CodeHandle};
use crate::function::{Body, Native};
use crate::object::{DEFAULT_SLOTS, traits};
use crate::prelude::*;
use crate::{builtins, foreign, function};
use perigord_engine::Shape;

struct BuiltIn(Value, NativeFn);

impl Case for BuiltIn {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        m.guard_eq(m.operand(0), self.0, "another constructor")?;
        let (body, operands) = (self.1, m.operands());
        m.builtin_variadic("built-in", Effects::ANY, &operands, move |thread, cells| {
            let callee = cells[0].as_object().expect("a constructor is a function");
            body(
                Cx::of(thread),
                &Args { callee, this: Value::UNDEFINED, new_target: cells[1], values: &cells[2..] },
            )
        })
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
            return foreign::specialise_construct(cx, site, operands);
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
        } else if let Some(Body::Rust(body)) =
            constructor.data::<Native>().map(|native| native.body)
        {
            site.add(BuiltIn(callee, body));
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        if !operands[0].is_constructor() && !foreign::is_foreign(operands[0]) {
            return cx.type_error(format!("{} is not a constructor", self.text));
        }
        function::construct(cx, operands[0], &operands[2..], operands[1])
    }
}

struct Allocate(Value, Assumption, Gc<Shape>);

impl Case for Allocate {
    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        m.guard_eq(m.operand(0), self.0, "another constructor")?;
        m.assume(&self.1)?;
        Ok(m.new_object(self.2, None, &[], SLOTS))
    }
}

/// Makes the `this` of a base constructor from the new target.
pub(crate) struct NewThis;

/// The shape to start with, with room for what the constructors are seen to assign.
fn instance_shape(cx: Cx, new_target: Value, prototype: Obj) -> Gc<Shape> {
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
    const LIMIT: usize = 8;

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        let Some(constructor) = operands[0].as_object().filter(|f| f.kind() == Kind::Function)
        else {
            return;
        };
        constructor.materialise(cx);
        constructor.make_unique(cx.heap());
        if let Some(Some(found)) =
            search(cx, constructor, names::PROTOTYPE.key(cx), &mut Vec::new())
            && let Some(prototype) =
                found.own.value.as_object().filter(|_| found.holder == constructor)
            && let Some(watch) = found.watch.filter(|watch| watch.constant.holds())
        {
            site.add(Allocate(
                operands[0],
                watch.constant,
                instance_shape(cx, operands[0], prototype),
            ));
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        let prototype = cx.prototype_for(operands[0], &builtins::OBJECT_PROTOTYPE)?;
        Ok(JsObject::with_shape(cx.heap(), instance_shape(cx, operands[0], prototype)).into())
    }
}

struct Parent(Value, Assumption, Value);

impl Case for Parent {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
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
            site.add(Parent(
                operands[0],
                class.watch(cx, names::EMPTY.key(cx)).layout,
                class.shape().prototype(),
            ));
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        Ok(operands[0].to_object(cx)?.shape().prototype())
    }
}
