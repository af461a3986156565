//! Calls. The operands are the callee, `this` and the arguments.

use super::{
    Attach, Case, Effects, Machine, Memory, Objects, Op, Reg, Step, Val, cases, foreign_cases,
    traces,
};
use crate::objects::code::MAX_ARITY;
use crate::objects::function;
use crate::objects::realm::is_at_hand;
use crate::prelude::*;
use perigord_engine::{Function, Operand, Region};
use smallvec::SmallVec;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A call of an unknown function passes at least this many cells, which all go in registers.
const PADDED_CELLS: usize = 6;

pub(crate) type Cells = SmallVec<[Val; 8]>;

/// The code behind a call whose callee is known.
pub(crate) enum Target {
    /// A tree, with the number of arguments that it takes, or `None` if it takes a buffer of them.
    Tree(Gc<Code>, Function, Option<usize>),
    Native(NativeFn),
}

impl Trace for Target {
    fn trace(&self, tracer: &mut Tracer) {
        if let Target::Tree(code, ..) = self {
            code.trace(tracer);
        }
    }
}

impl Target {
    pub fn of(cx: Cx, callee: Value) -> Option<Target> {
        is_at_hand(cx, callee).then_some(())?;
        let code = match callee.data::<Native>().map(|native| native.body) {
            Some(Body::Rust(body) | Body::Resume(body, _)) => return Some(Target::Native(body)),
            // A copy for each site, so that each has its own profile of callbacks.
            Some(Body::Script(_)) => Code::of_builtin(cx, callee.data()?).copy(cx),
            Some(_) => return Some(Target::Native(function::dispatch)),
            None => callee.data::<Code>()?,
        };
        Some(Target::Tree(code, code.function.clone(), code.arity()))
    }

    /// The cells are the callee, then `this` or for a tree that constructs the new target, then the arguments.
    #[inline(always)]
    pub fn call<M: Machine>(&self, m: &mut M, cells: &[Val]) -> Step<Val> {
        let result = match self {
            Target::Tree(_, function, Some(arity)) => match cells.get(..arity + 2) {
                Some(cells) => m.call(function, Reg::all_untyped(cells)),
                None if arity + 2 > PADDED_CELLS => {
                    call_widely_padded(m, function, cells, arity + 2)
                }
                None => {
                    let cells: [_; PADDED_CELLS] = padded(m, cells);
                    m.call(function, Reg::all_untyped(&cells[..arity + 2]))
                }
            },
            Target::Tree(_, function, None) => {
                let buffer = m.new_buffer(&cells[2..], |_| Region::ITEMS);
                m.call(function, Reg::all_untyped(&[cells[0], cells[1], buffer]))
            }
            &Target::Native(body) => {
                return call_native::<_, false>(m, "built-in", Effects::ANY, body, cells);
            }
        };
        Ok(result?.typed())
    }
}

/// The cells, and then undefined.
#[inline(always)]
fn padded<M: Machine, const COUNT: usize>(m: &mut M, cells: &[Val]) -> [Val; COUNT] {
    let undefined = m.value(Value::UNDEFINED);
    std::array::from_fn(|index| cells.get(index).copied().unwrap_or(undefined))
}

/// Not inlined, so that its cells are not on the stack of every interpreted call.
#[inline(never)]
fn call_widely_padded<M: Machine>(
    m: &mut M,
    function: &Function,
    cells: &[Val],
    count: usize,
) -> Step<Operand> {
    let cells: [_; MAX_ARITY + 2] = padded(m, cells);
    m.call(function, Reg::all_untyped(&cells[..count]))
}

/// The cells are the callee, then `this` or with `NEW` the new target, then the arguments.
#[inline(always)]
pub(crate) fn call_native<M: Machine, const NEW: bool>(
    m: &mut M,
    name: &'static str,
    effects: Effects,
    body: NativeFn,
    cells: &[Val],
) -> Step<Val> {
    m.builtin_variadic(name, effects, cells, move |thread, cells| {
        let callee = cells[0].as_object().expect("a built-in is a function");
        let (this, new_target) =
            if NEW { (Value::UNDEFINED, cells[1]) } else { (cells[1], Value::UNDEFINED) };
        body(Cx::of(thread), &Args { callee, this, new_target, values: &cells[2..] })
    })
}

cases! {
    /// One function.
    Known(Value, Target) keeps(1) |self, m| {
        m.guard_eq(m.operand(0), self.0, "another function")?;
        self.1.call(m, &m.operands())
    }

    /// Any closure of one function. With `SKIP` 1, the callee is `Function.prototype.call`.
    Closure<SKIP: usize>(Gc<Code>, Target) keeps(1) |self, m| {
        let code = m.guard_code(m.operand(SKIP))?;
        m.guard_eq(code, Value::from(self.0), "another function")?;
        self.1.call(m, &m.operands()[SKIP..])
    }

    /// Any function that is written in JavaScript and has few enough parameters.
    Indirect<SKIP: usize> |self, m| {
        let code = m.guard_code(m.operand(SKIP))?;
        call_padded(m, code, &m.operands()[SKIP..])
    }

    /// A built-in, called through `Function.prototype.call`.
    Borrowed(Value, Target) keeps(1) |self, m| {
        m.guard_eq(m.operand(1), self.0, "another function")?;
        self.1.call(m, &m.operands()[1..])
    }
}

/// A case for one built-in callee.
pub(crate) struct For<C>(pub Value, pub C);

impl<C: Case> Case for For<C> {
    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        m.guard_eq(m.operand(0), self.0, "another function")?;
        self.1.run(m)
    }

    traces!(1);
}

/// `function.call(this, ...)`.
pub(crate) fn specialise_borrowed(cx: Cx, site: &mut Attach, operands: &[Value]) -> Option<()> {
    let (call, callee) = (operands[0], operands[1]);
    match callee.data::<Code>() {
        Some(code) if site.cases() < 3 || code.arity().is_none() => {
            site.add(For(call, Closure::<1>(code, Target::of(cx, callee)?)))
        }
        Some(_) => site.add(For(call, Indirect::<1>)),
        None => site.add(For(call, Borrowed(callee, Target::of(cx, callee)?))),
    }
    Some(())
}

/// A bound function.
struct Bound {
    callee: Value,
    /// The target, its `this` and its first arguments.
    captures: Vec<Value>,
    target: Target,
}

impl Case for Bound {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        m.guard_eq(m.operand(0), self.callee, "another function")?;
        let mut cells: Cells = self.captures.iter().map(|&value| m.value(value)).collect();
        cells.extend_from_slice(&m.operands()[2..]);
        self.target.call(m, &cells)
    }

    traces!(target);
}

cases! {
    /// Any function that binds this many values to a closure of some code, or with none given of any.
    AnyBound(u32, Option<(Gc<Code>, Target)>) keeps(1) |self, m| {
        m.guard_js_object(m.operand(0))?;
        let is_bound = m.kind_bits(m.operand(0), traits::BOUND);
        m.guard_eq(is_bound, traits::BOUND as i32, "not a bound function")?;
        let captures = m.internal_slot(m.operand(0), 1);
        let count = m.capacity(captures);
        m.guard_eq(count, self.0 as i32, "other bound arguments")?;
        let mut cells: Cells = (0..self.0).map(|at| m.read_variable(Region::FIXED, captures, at)).collect();
        cells.extend_from_slice(&m.operands()[2..]);
        let code = m.guard_code(cells[0])?;
        let Some((known, target)) = &self.1 else { return call_padded(m, code, &cells) };
        m.guard_eq(code, Value::from(*known), "another function")?;
        target.call(m, &cells)
    }
}

#[inline(always)]
fn call_padded<M: Machine>(m: &mut M, code: Val, cells: &[Val]) -> Step<Val> {
    if cells.len() >= PADDED_CELLS {
        return m.call_code(code, cells);
    }
    let cells: [_; PADDED_CELLS] = padded(m, cells);
    m.call_code(code, &cells)
}

fn specialise_bound(cx: Cx, site: &mut Attach, bound: Obj, operands: usize) -> Option<()> {
    let captures: Vec<Value> = bound.captures().iter().map(Slot::get).collect();
    if let [call, function] = captures[..]
        && function::is_original(cx, call, cx.library().function_prototype, "call")
        && operands > 2
        && site.cases() < 2
        && let Some(target) = Target::of(cx, function)
    {
        site.add(Bound { callee: bound.into(), captures: vec![function], target });
        return Some(());
    }
    let (count, target) =
        (captures.len() as u32, Target::of(cx, captures[0]).filter(|_| captures.len() < 16)?);
    match captures[0].data::<Code>().filter(|_| site.misses() > 0) {
        Some(code) if site.cases() < 3 => site.add(AnyBound(count, Some((code, target)))),
        Some(code) if code.arity().is_some_and(|arity| arity + 2 <= PADDED_CELLS) => {
            site.add(AnyBound(count, None))
        }
        None if site.cases() < 2 => site.add(Bound { callee: bound.into(), captures, target }),
        _ => {}
    }
    Some(())
}

#[derive(Default)]
pub(crate) struct Call {
    /// The callee as it is written, for an error message.
    pub text: Box<str>,
    /// The name of the method, for a foreign receiver.
    pub method: Option<Key>,
    /// The addresses of the code of the site's first callees.
    pub known: [AtomicUsize; 4],
}

impl Op for Call {
    const NAME: &'static str = "call";
    const LIMIT: usize = 6;

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        let callee = operands[0];
        if site.is_full() || !is_at_hand(cx, callee) {
            return site.give_up();
        }
        if let Some(code) = callee.data::<Code>() {
            let fits =
                code.arity().is_some_and(|arity| arity + 2 <= operands.len().max(PADDED_CELLS));
            let Some(target) = Target::of(cx, callee) else { return };
            let is_known = self.known.iter().any(|it| it.load(Relaxed) == code.address());
            match self.known.iter().find(|it| it.load(Relaxed) == 0) {
                // Its functions are made again and again, and each would take a case.
                _ if is_known => {
                    self.known.iter().for_each(|it| it.store(usize::MAX, Relaxed));
                    site.replace(Closure::<0>(code, target))
                }
                Some(free) => {
                    free.store(code.address(), Relaxed);
                    site.add(Known(callee, target));
                }
                None if site.cases() >= 3 && fits => site.add(Indirect::<0>),
                None => site.add(Closure::<0>(code, target)),
            }
        } else if callee.is_empty() || foreign::is_foreign(callee) {
            foreign_cases::specialise_call(cx, site, operands, self.method);
        } else if (cx.library().specialise_call)(cx, site, operands).is_some() {
        } else if let Some(bound) =
            callee.as_object().filter(|callee| callee.bound_target().is_some())
        {
            specialise_bound(cx, site, bound, operands.len());
        } else if let Some(target) = Target::of(cx, callee)
            && (site.cases() == 0
                || callee.as_object().is_some_and(|callee| callee.captures().is_empty()))
        {
            site.add(Known(callee, target));
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        match (operands[0], self.method) {
            (Value::EMPTY, Some(key)) => foreign::invoke(cx, operands[1], key, &operands[2..]),
            (callee, _) if callee.is_callable() => {
                callee.call_through(cx, operands[1], &operands[2..])
            }
            (callee, _) => {
                let hint = foreign::hint(cx, callee, &self.text)?;
                cx.type_error(format!("{} is not a function{hint}", self.text))
            }
        }
    }

    fn held(&self) -> Value {
        self.method.map_or(Value::UNDEFINED, Key::raw)
    }
}

cases! {
    AlreadyObject |self, m| {
        m.guard_js_object(m.operand(0))?;
        Ok(m.operand(0))
    }

    GlobalThis(Obj) |self, m| {
        m.guard_eq(m.operand(0), Value::UNDEFINED, "a receiver")?;
        Ok(m.value(self.0))
    }
}

/// ToObject. For the `this` of a sloppy function, null and undefined become the global object.
pub(crate) struct ToObject {
    pub is_this: bool,
}

impl Op for ToObject {
    const NAME: &'static str = "ToObject";

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        if operands[0].is_object() {
            site.add(AlreadyObject);
        } else if operands[0].is_undefined() && self.is_this {
            site.add(GlobalThis(cx.global()));
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        match operands[0] {
            value if self.is_this && value.is_nullish() => Ok(cx.global().into()),
            value if self.is_this && foreign::is_foreign(value) => Ok(value),
            value => Ok(value.to_object(cx)?.into()),
        }
    }
}
