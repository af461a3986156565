//! Records a case for the compiler, and attaches it to a site for the interpreter.
#![allow(unsafe_code)]

use std::any::{TypeId, type_name};
use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;
use perigord_heap::{Tracer, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Builder, Progress};
use crate::call::{Pair, RETURNED, UNWOUND, pair};
use crate::machine::{Direct, Survey, digest_of_steps};
use crate::tree::site::{Attached, Head, Kept, MISSED, Need, PreparedCase};
use crate::tree::{Reference, Tree};
use crate::{Attach, Case, Reg, Step, Thread, Type};

/// What recorded steps give when a guard misses. No value has these bits.
const MISS: u64 = 0x22;

impl Attach {
    /// Adds a case after the others. A full site gives up instead.
    pub fn add<C: Case>(&mut self, case: C) {
        let operands = self.operands;
        self.push(|| {
            let recipe = known_recipe(&case, operands)?;
            let mut survey = Survey { operands, needs: SmallVec::new() };
            _ = case.run(&mut survey);
            let assumes = survey.needs.iter().any(|need| matches!(need, Need::Assumption(_)));
            let run = if assumes { run_assuming::<C> } else { run_direct::<C> };
            Ok((Attached::boxed(run, survey.needs.into_boxed_slice(), case), recipe))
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
            let needs = recipe.references.iter().filter_map(|reference| match reference {
                Reference::Value(value) => Some(Need::Value(*value)),
                Reference::Function(function) => Some(Need::Value(function.keeper())),
                Reference::Site(_) => None,
            });
            let needs = needs.chain(recipe.assumed.iter().cloned().map(Need::Assumption)).collect();
            Ok((Attached::boxed(run_recorded, needs, steps), Some(recipe)))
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

/// The first case of each type is recorded at once, which checks it. If it has no fields, its recipe
/// serves for all.
fn known_recipe<C: Case>(case: &C, operands: usize) -> Result<Option<Arc<Tree>>, String> {
    type Recipes = FxHashMap<(TypeId, usize), Option<Arc<Tree>>>;
    static CHECKED: LazyLock<RwLock<Recipes>> = LazyLock::new(RwLock::default);
    let key = (TypeId::of::<C>(), operands);
    if let Some(known) = CHECKED.read().get(&key) {
        return Ok(known.clone());
    }
    let recipe = Kept::record(case, operands)?;
    let is_common = size_of::<C>() == 0 && recipe.references.is_empty();
    CHECKED.write().insert(key, is_common.then(|| recipe.clone()));
    Ok(Some(recipe))
}

/// A type's name without its path and parameters.
fn short(path: &str) -> Arc<str> {
    path[..path.find('<').unwrap_or(path.len())].rsplit("::").next().unwrap_or(path).into()
}

impl Kept for Box<dyn PreparedCase> {
    fn trace(&self, _: &mut Tracer) {}

    fn digest(&self, _: usize) -> Option<u128> {
        None
    }

    fn record(&self, _: usize) -> Result<Arc<Tree>, String> {
        unreachable!("it was recorded when it was attached")
    }
}

impl<C: Case> Kept for C {
    fn trace(&self, tracer: &mut Tracer) {
        Case::trace(self, tracer);
    }

    fn digest(&self, operands: usize) -> Option<u128> {
        digest_of_steps(self, operands)
    }

    fn record(&self, operands: usize) -> Result<Arc<Tree>, String> {
        record(type_name::<C>(), operands, |b| self.run(b))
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
