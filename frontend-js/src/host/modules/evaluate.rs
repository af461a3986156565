//! Runs a linked graph of modules in the order of the specification's Cyclic Module Records.
//!
//! The modules of a cycle finish together, and the one at which the walk entered it stands for all.

use super::format::Parsed;
use super::record::{Content, Module};
use super::{commonjs, registry};
use crate::builtins::coroutine::Coroutine;
use crate::builtins::promise::{new_promise, promise_then, reject_promise, resolve_promise};
use crate::prelude::*;
use std::path::Path;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Status {
    #[default]
    New,
    Linked,
    /// The walk has reached it, and has not yet left its cycle.
    Evaluating,
    /// It awaits, or waits for a module that does.
    Waiting,
    Evaluated,
}

/// How far a module has got.
#[derive(Default)]
pub(super) struct Progress {
    pub status: Cell<Status>,
    pub body: Slot<Option<Gc<Coroutine>>>,
    /// What it threw, in a buffer of one; or an empty buffer if it was stopped.
    error: Slot<Option<Gc<Buffer>>>,
    /// The lowest place on the walk's stack that it leads back to.
    ancestor: Cell<usize>,
    cycle_root: Slot<Option<Gc<Module>>>,
    /// While it waits, its turn among those that become ready together.
    turn: Cell<Option<u64>>,
    /// How many of its dependencies are waiting.
    pending: Cell<usize>,
    /// The modules that wait for it.
    dependents: RefCell<Vec<Gc<Module>>>,
    /// For those that have imported it and wait for its end.
    promise: Slot<Option<Obj>>,
}

trace_fields!(Progress, [body, error, cycle_root, dependents, promise]);

impl Progress {
    fn check(&self, cx: Cx) -> Res<()> {
        match self.error.get().as_ref().map(|error| error.first()) {
            None => Ok(()),
            Some(Some(error)) => cx.throw(error.get()),
            Some(None) => cx.throw_error(ErrorKind::Error, "The module was stopped while it ran"),
        }
    }

    fn fail(&self, error: Gc<Buffer>) {
        self.error.set(Some(error));
        self.status.set(Status::Evaluated);
        self.turn.set(None);
    }
}

/// The modules that are evaluating, which the registry keeps alive. Any left on it were stopped.
struct Stack(Vec<Gc<Module>>);

impl Drop for Stack {
    fn drop(&mut self) {
        self.0.iter().for_each(|module| module.progress.fail(Buffer::empty()));
    }
}

/// Runs a module after those that it imports. Gives a promise if it has to wait for something.
pub(super) fn evaluate(cx: Cx, module: Gc<Module>) -> Res<Option<Obj>> {
    let mut stack = Stack(Vec::new());
    if let Err(unwind) = visit(cx, module, &mut stack.0) {
        let error = Buffer::from_slice(cx.heap(), &[cx.catch(unwind)?]);
        stack.0.drain(..).for_each(|module| module.progress.fail(error));
        return cx.throw(error[0].get());
    }
    let root = module.progress.cycle_root.get().unwrap_or(module);
    root.progress.check(cx)?;
    if root.progress.turn.get().is_none() {
        return Ok(None);
    }
    let promise = root.progress.promise.get().unwrap_or_else(|| new_promise(cx));
    root.progress.promise.set(Some(promise));
    Ok(Some(promise))
}

/// InnerModuleEvaluation.
fn visit(cx: Cx, module: Gc<Module>, stack: &mut Vec<Gc<Module>>) -> Res<()> {
    cx.thread.check_stack()?;
    let (progress, place) = (&module.progress, stack.len());
    if progress.status.get() != Status::Linked {
        return progress.check(cx);
    }
    progress.status.set(Status::Evaluating);
    progress.ancestor.set(place);
    stack.push(module);
    for mut dependency in module.dependencies() {
        visit(cx, dependency, stack)?;
        if dependency.progress.status.get() == Status::Evaluating {
            progress.ancestor.update(|own| own.min(dependency.progress.ancestor.get()));
        } else {
            dependency = dependency.progress.cycle_root.get().unwrap_or(dependency);
            dependency.progress.check(cx)?;
        }
        if dependency.progress.turn.get().is_some() {
            progress.pending.update(|count| count + 1);
            dependency.progress.dependents.borrow_mut().push(module);
        }
    }
    if progress.pending.get() > 0 || module.awaits {
        let turns = &registry(cx).turns;
        progress.turn.set(Some(turns.replace(turns.get() + 1)));
    }
    if progress.pending.get() == 0 {
        execute(cx, module)?;
    }
    if progress.ancestor.get() == place {
        for member in stack.drain(place..) {
            let waits = member.progress.turn.get().is_some();
            member.progress.status.set(if waits { Status::Waiting } else { Status::Evaluated });
            member.progress.cycle_root.set(Some(module));
        }
    }
    Ok(())
}

/// Runs a module's own code, up to its first `await`.
fn execute(cx: Cx, module: Gc<Module>) -> Res<()> {
    if let Content::CommonJs(unit) = module.content {
        let (path, parsed) = (Path::new(unit.source.name()), || Ok(Parsed::CommonJs(unit)));
        module.publish(cx, commonjs::load(cx, path, Value::UNDEFINED, parsed)?);
    }
    let Some(body) = module.progress.body.get() else { return Ok(()) };
    module.check_late_imports(cx)?;
    if !module.awaits {
        return Coroutine::run(cx, body);
    }
    fn captured(args: &Args) -> Gc<Module> {
        args.captures()[0].get().cast().expect("the capture is a module")
    }
    let handlers: [NativeFn; 2] = [
        |cx, args| finished(cx, captured(args)).map(|()| Value::UNDEFINED),
        |cx, args| failed(cx, captured(args), args.at(0)).map(|()| Value::UNDEFINED),
    ];
    let [fulfilled, rejected] = handlers.map(|body| cx.closure("", 1, &[module.into()], body));
    let promise = new_promise(cx);
    promise_then(cx, promise, fulfilled.into(), rejected.into(), None);
    Coroutine::run_async(cx, body, promise)
}

fn complete(cx: Cx, module: Gc<Module>) -> Res<()> {
    module.progress.turn.set(None);
    module.progress.status.set(Status::Evaluated);
    let promise = module.progress.promise.get();
    promise.map_or(Ok(()), |promise| resolve_promise(cx, promise, Value::UNDEFINED))
}

/// AsyncModuleExecutionFulfilled.
fn finished(cx: Cx, module: Gc<Module>) -> Res<()> {
    if module.progress.status.get() == Status::Evaluated {
        return Ok(());
    }
    complete(cx, module)?;
    let (mut ready, mut done) = (Vec::new(), vec![module]);
    while let Some(module) = done.pop() {
        for &dependent in module.progress.dependents.borrow().iter() {
            let root = dependent.progress.cycle_root.get().unwrap_or(dependent);
            let pending = &dependent.progress.pending;
            if root.progress.error.get().is_none() && pending.replace(pending.get() - 1) == 1 {
                ready.push(dependent);
                done.extend((!dependent.awaits).then_some(dependent));
            }
        }
    }
    ready.sort_by_key(|module| module.progress.turn.get());
    for module in ready.into_iter().filter(|it| it.progress.status.get() != Status::Evaluated) {
        match execute(cx, module) {
            Ok(()) if module.awaits => {}
            Ok(()) => complete(cx, module)?,
            Err(unwind) => failed(cx, module, cx.catch(unwind)?)?,
        }
    }
    Ok(())
}

/// AsyncModuleExecutionRejected.
fn failed(cx: Cx, module: Gc<Module>, error: Value) -> Res<()> {
    cx.thread.check_stack()?;
    if module.progress.status.get() == Status::Evaluated {
        return Ok(());
    }
    module.progress.fail(Buffer::from_slice(cx.heap(), &[error]));
    if let Some(promise) = module.progress.promise.get() {
        reject_promise(cx, promise, error);
    }
    module.progress.dependents.borrow().iter().try_for_each(|&it| failed(cx, it, error))
}
