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

variants!(Status { New, Linked, Evaluating, Waiting, Evaluated });

impl Progress {
    pub fn write(&self, out: &mut Saver) -> Saving {
        (self.status.get(), self.body.get(), self.error.get(), self.ancestor.get()).save(out)?;
        (self.cycle_root.get(), self.turn.get(), self.pending.get(), self.promise.get())
            .save(out)?;
        self.dependents.save(out)
    }

    pub fn read(&self, input: &mut Loader) -> Loading<()> {
        self.status.set(input.take()?);
        self.body.set(input.take()?);
        self.error.set(input.take()?);
        self.ancestor.set(input.take()?);
        self.cycle_root.set(input.take()?);
        self.turn.set(input.take()?);
        self.pending.set(input.take()?);
        self.promise.set(input.take()?);
        input.take().map(|dependents| _ = self.dependents.replace(dependents))
    }
}

/// The modules that are evaluating.
#[derive(Default)]
struct Stack(RefCell<Vec<Gc<Module>>>);

heap_type!(Stack, "evaluating modules", [0]);
saved!(Stack, "evaluating modules", { 0 });

/// Any modules that are left on a stack were stopped, unless that was for a pause.
struct Walk<'a>(Cx<'a>, Gc<Stack>);

impl Drop for Walk<'_> {
    fn drop(&mut self) {
        if !self.0.thread.is_stopping() {
            self.1.0.take().iter().for_each(|module| module.progress.fail(Buffer::empty()));
        }
    }
}

/// Runs a module after those that it imports. Gives a promise if it has to wait for something, or else undefined.
pub(super) fn evaluate(cx: Cx, module: Gc<Module>) -> Res {
    let walk = Walk(cx, cx.alloc(Stack::default()));
    let outcome = sequel!(
        cx,
        visit(cx, module, walk.1),
        "module graph",
        [module, walk.1],
        |cx, it, outcome| { after_walk(cx, cx.part(it[0])?, &Walk(cx, cx.part(it[1])?), outcome) }
    );
    after_walk(cx, module, &walk, outcome)
}

fn after_walk(cx: Cx, module: Gc<Module>, walk: &Walk, outcome: Res) -> Res {
    if let Err(unwind) = outcome {
        let error = Buffer::from_slice(cx.heap(), &[cx.catch(unwind)?]);
        walk.1.0.take().iter().for_each(|module| module.progress.fail(error));
        return cx.throw(error[0].get());
    }
    let root = module.progress.cycle_root.get().unwrap_or(module);
    root.progress.check(cx)?;
    if root.progress.turn.get().is_none() {
        return Ok(Value::UNDEFINED);
    }
    let promise = root.progress.promise.get().unwrap_or_else(|| new_promise(cx));
    root.progress.promise.set(Some(promise));
    Ok(promise.into())
}

/// InnerModuleEvaluation.
fn visit(cx: Cx, module: Gc<Module>, stack: Gc<Stack>) -> Res {
    cx.thread.check_stack()?;
    let (progress, place) = (&module.progress, stack.0.borrow().len());
    if progress.status.get() != Status::Linked {
        return progress.check(cx).map(|()| Value::UNDEFINED);
    }
    progress.status.set(Status::Evaluating);
    progress.ancestor.set(place);
    stack.0.borrow_mut().push(module);
    visit_from(cx, (module, stack, place), 0)
}

/// A module, the stack, and its place on that.
type Visit = (Gc<Module>, Gc<Stack>, usize);

fn visit_of(cx: Cx, it: &[Value]) -> Res<Visit> {
    Ok((cx.part(it[0])?, cx.part(it[1])?, it[2].to_length(cx)? as usize))
}

/// Goes on with the dependency that has this index.
fn visit_from(cx: Cx, (module, stack, place): Visit, first: usize) -> Res {
    for (index, dependency) in module.dependencies().enumerate().skip(first) {
        let visited = visit(cx, dependency, stack);
        sequel!(
            cx,
            visited,
            "dependency",
            [module, stack, place, dependency, index],
            |cx, it, visited| {
                let visit = visited.and_then(|_| visit_of(cx, it))?;
                note_dependency(cx, visit.0, cx.part(it[3])?)?;
                visit_from(cx, visit, it[4].to_length(cx)? as usize + 1)
            }
        )?;
        note_dependency(cx, module, dependency)?;
    }
    let progress = &module.progress;
    if progress.pending.get() > 0 || module.awaits {
        let turns = &registry(cx).turns;
        progress.turn.set(Some(turns.replace(turns.get() + 1)));
    }
    if progress.pending.get() == 0 {
        sequel!(cx, execute(cx, module), "module", [module, stack, place], |cx, it, executed| {
            Ok(leave(executed.and_then(|_| visit_of(cx, it))?))
        })?;
    }
    Ok(leave((module, stack, place)))
}

fn note_dependency(cx: Cx, module: Gc<Module>, mut dependency: Gc<Module>) -> Res<()> {
    if dependency.progress.status.get() == Status::Evaluating {
        module.progress.ancestor.update(|own| own.min(dependency.progress.ancestor.get()));
    } else {
        dependency = dependency.progress.cycle_root.get().unwrap_or(dependency);
        dependency.progress.check(cx)?;
    }
    if dependency.progress.turn.get().is_some() {
        module.progress.pending.update(|count| count + 1);
        dependency.progress.dependents.borrow_mut().push(module);
    }
    Ok(())
}

/// Ends a cycle, if the walk entered it at this module.
fn leave((module, stack, place): Visit) -> Value {
    if module.progress.ancestor.get() == place {
        for member in stack.0.borrow_mut().drain(place..) {
            let waits = member.progress.turn.get().is_some();
            member.progress.status.set(if waits { Status::Waiting } else { Status::Evaluated });
            member.progress.cycle_root.set(Some(module));
        }
    }
    Value::UNDEFINED
}

/// Runs a module's own code, up to its first `await`.
fn execute(cx: Cx, module: Gc<Module>) -> Res<()> {
    if let Content::CommonJs(unit) = module.content {
        let (path, parsed) = (Path::new(unit.source.name()), || Ok(Parsed::CommonJs(unit)));
        let exports = commonjs::load(cx, path, Value::UNDEFINED, parsed);
        let exports =
            sequel!(cx, exports, "imported CommonJS module", [module], |cx, it, exports| {
                let exports = exports?;
                cx.part::<Module>(it[0])?.publish(cx, exports);
                Ok(exports)
            })?;
        module.publish(cx, exports);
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
        named!("module finished", |cx, args| finished(cx, captured(args))),
        named!("module failed", |cx, args| {
            failed(cx, captured(args), args.at(0)).map(|()| Value::UNDEFINED)
        }),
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
fn finished(cx: Cx, module: Gc<Module>) -> Res {
    if module.progress.status.get() == Status::Evaluated {
        return Ok(Value::UNDEFINED);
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
    // The registry keeps these alive.
    execute_all(cx, &Vec::from_iter(ready.into_iter().map(Value::from)))
}

/// Runs modules that have nothing left to wait for.
fn execute_all(cx: Cx, mut ready: &[Value]) -> Res {
    while let [first, rest @ ..] = ready {
        let module: Gc<Module> = cx.part(*first)?;
        if module.progress.status.get() != Status::Evaluated {
            let executed = sequel!(
                cx,
                execute(cx, module),
                "ready modules",
                [module; rest],
                |cx, it, executed| {
                    after_execution(cx, cx.part(it[0])?, executed.map(drop))?;
                    execute_all(cx, &it[1..])
                }
            );
            after_execution(cx, module, executed)?;
        }
        ready = rest;
    }
    Ok(Value::UNDEFINED)
}

fn after_execution(cx: Cx, module: Gc<Module>, executed: Res<()>) -> Res<()> {
    match executed {
        Ok(()) if module.awaits => Ok(()),
        Ok(()) => complete(cx, module),
        Err(unwind) => failed(cx, module, cx.catch(unwind)?),
    }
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
