//! Records a case for the compiler, and attaches it to a site for the interpreter.
#![allow(unsafe_code)]

use std::any::{TypeId, type_name};
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;
use perigord_heap::{Tracer, Value};

use super::{Builder, Progress};
use crate::call::{Pair, RETURNED, UNWOUND, pair};
use crate::machine::Direct;
use crate::tree::Tree;
use crate::tree::site::{Attached, Head, Kept, MISSED, PreparedCase};
use crate::{Attach, Case, Reg, Step, Thread, Type};

/// What recorded steps give when a guard misses. No value has these bits.
const MISS: u64 = 0x22;

impl Attach {
    /// Adds a case after the others. A full site gives up instead.
    pub fn add<C: Case>(&mut self, case: C) {
        let operands = self.operands;
        self.push(|| {
            let recipe = recipe(&case, operands)?;
            let run = if recipe.assumed.is_empty() { run_direct::<C> } else { run_assuming::<C> };
            Ok(Attached::boxed(run, recipe, case))
        });
    }

    /// As [`add`](Self::add), for a case whose Rust code runs only once, here. The interpreter then
    /// takes the recorded steps, which is slower, but cannot differ from what is compiled.
    pub fn add_recorded(
        &mut self,
        thread: &Thread,
        name: &str,
        case: impl FnOnce(&mut Builder) -> Step<Reg<Value>>,
    ) {
        let operands = self.operands;
        self.push(|| {
            let recipe = record(name, operands, case)?;
            let steps = thread.runtime().prepare_case(recipe.with_guards_as_branches(MISS));
            Ok(Attached::boxed(run_recorded, recipe, steps))
        });
    }

    /// Puts one case, more general, in place of all the others.
    pub fn replace(&mut self, case: impl Case) {
        self.clear();
        self.add(case);
    }
}

/// What a case does with this many operands, or its mistake.
fn record(
    name: &str,
    operands: usize,
    case: impl FnOnce(&mut Builder) -> Step<Reg<Value>>,
) -> Result<Arc<Tree>, String> {
    let mut builder = Builder::new(short(name), &vec![Type::Value; operands], &[Type::Value], true);
    builder.progress = Some(Progress::default());
    match case(&mut builder) {
        Ok(result) => {
            builder.check_call_is_result(result.into());
            builder.progress = None;
            builder.ret(&[result.into()]);
        }
        Err(_) => builder.report("the case stopped while it was being recorded"),
    }
    builder.finish().map(Arc::new).map_err(|misuse| misuse.to_string())
}

fn recipe<C: Case>(case: &C, operands: usize) -> Result<Arc<Tree>, String> {
    type Recipes = HashMap<(TypeId, usize), Arc<Tree>>;
    static WITHOUT_FIELDS: LazyLock<RwLock<Recipes>> = LazyLock::new(RwLock::default);
    let key = (size_of::<C>() == 0).then(|| (TypeId::of::<C>(), operands));
    if let Some(known) = key.and_then(|key| WITHOUT_FIELDS.read().get(&key).cloned()) {
        return Ok(known);
    }
    let recipe = record(type_name::<C>(), operands, |b| case.run(b))?;
    if let Some(key) = key.filter(|_| recipe.references.is_empty()) {
        WITHOUT_FIELDS.write().insert(key, recipe.clone());
    }
    Ok(recipe)
}

/// A type's name without its path and parameters.
fn short(path: &str) -> Arc<str> {
    path[..path.find('<').unwrap_or(path.len())].rsplit("::").next().unwrap_or(path).into()
}

impl Kept for Box<dyn PreparedCase> {
    /// The recipe has the same references.
    fn trace(&self, _: &mut Tracer) {}
}

impl<C: Case> Kept for C {
    fn trace(&self, tracer: &mut Tracer) {
        Case::trace(self, tracer);
    }
}

unsafe fn run_recorded(head: *const Head, thread: &Thread, operands: &[Value]) -> Pair {
    // SAFETY: this function is only ever in the head of such a case, recorded for these operands.
    match unsafe { (*head.cast::<Attached<Box<dyn PreparedCase>>>()).case.run(thread, operands) } {
        Pair { value: MISS, status: RETURNED } => pair(0, MISSED),
        done => done,
    }
}

unsafe fn run_assuming<C: Case>(head: *const Head, thread: &Thread, operands: &[Value]) -> Pair {
    // SAFETY: this function is only ever in the head of an `Attached<C>`.
    unsafe {
        match (*head.cast::<Attached<C>>()).is_valid() {
            true => run_direct::<C>(head, thread, operands),
            false => pair(0, MISSED),
        }
    }
}

#[inline(never)]
unsafe fn run_direct<C: Case>(head: *const Head, thread: &Thread, operands: &[Value]) -> Pair {
    // SAFETY: this function is only ever in the head of an `Attached<C>`.
    let case = unsafe { &(*head.cast::<Attached<C>>()).case };
    let run = || Ok(case.run(&mut Direct { thread, operands }));
    match thread.catching_panics(run) {
        Ok(Ok(result)) => pair(result.untyped().0, RETURNED),
        Ok(Err(stop)) if stop.missed => pair(0, MISSED),
        _ => pair(0, UNWOUND),
    }
}
