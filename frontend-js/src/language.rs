//! JavaScript as the engine sees it, and the event loop.

use crate::modules::{self, commonjs};
use crate::prelude::*;
use crate::syntax::{Goal, Unit};
use crate::{builtins, errors, script};
use perigord_engine::{Env, Language, Source, Thread, interop};

/// The JavaScript front end.
#[derive(Clone, Copy, Debug, Default)]
pub struct JavaScript;

// SAFETY: lists of values are `RootedVec`s, cases are functions of their fields, and builtins
// declare what they touch. The tests run with constant collection and failing guards.
#[allow(unsafe_code)]
unsafe impl Language for JavaScript {
    fn id(&self) -> &str {
        "js"
    }

    fn extensions(&self) -> &[&str] {
        &["js", "mjs", "cjs"]
    }

    /// Gives a script's completion value, or a module's exports.
    fn eval(&self, thread: &Thread, source: &Source) -> Res {
        let cx = enter(thread);
        let (value, pending) = start(cx, source, false)?;
        if let Some(promise) = pending {
            finish(cx, promise)?;
        }
        Ok(value)
    }

    fn run(&self, thread: &Thread, source: &Source) -> Res<i32> {
        let cx = enter(thread);
        let path = source.path().and_then(|path| std::path::absolute(path).ok());
        let program = std::env::current_exe()
            .ok()
            .into_iter()
            .chain(path)
            .map(|path| path.to_string_lossy().into_owned());
        builtins::set_argv(
            cx,
            &program.chain(Env::of(thread).arguments().iter().cloned()).collect::<Vec<_>>(),
        );
        let mut outcome = start(cx, source, true)
            .and_then(|(_, pending)| pending.map_or(Ok(()), |promise| finish(cx, promise)))
            .map(|()| true);
        loop {
            match outcome {
                Ok(true) => {}
                Ok(false) => return builtins::exit_code(cx),
                Err(unwind) => {
                    let thrown = cx.catch(unwind)?;
                    if !builtins::emit(cx, "uncaughtException".key(cx), &[thrown])? {
                        // The command shows the error as node does. Other hosts want it thrown.
                        return match Env::of(thread).option("js.ReportUncaught") {
                            Some("true") => errors::report_uncaught(cx, thrown).map(|()| 1),
                            _ => Err(thread.throw_value(thrown)),
                        };
                    }
                }
            }
            outcome = turn(cx);
        }
    }

    fn globals(&self, thread: &Thread) -> Res<Option<Value>> {
        Ok(Some(enter(thread).global().into()))
    }

    fn run_jobs(&self, thread: &Thread) -> Res<()> {
        run_microtasks(Cx::of(thread))
    }
}

fn enter(thread: &Thread) -> Cx<'_> {
    interop::register::<JsObject>();
    Cx::of(thread)
}

/// Runs a source as what its extension or else its syntax says that it is. Also gives a promise, if
/// it is a module that awaits.
fn start(cx: Cx, source: &Source, is_main: bool) -> Res<(Value, Option<Obj>)> {
    let run_module =
        |unit| modules::run(cx, unit).map(|(namespace, pending)| (namespace.into(), pending));
    let extension = std::path::Path::new(source.name()).extension().unwrap_or_default();
    if extension == "mjs" || (source.path().is_some() && only_modules(cx)) {
        return run_module(Unit::parse_file(cx, source, ("", ""), Goal::Module)?);
    } else if extension == "cjs"
        && let Some(exports) = commonjs::run_source(cx, source, is_main)?
    {
        return Ok((exports, None));
    }
    let as_script = match Unit::parse(cx, source, ("", ""), Goal::Script)? {
        Ok(unit) => {
            if is_main {
                commonjs::expose(cx, source);
            }
            return Ok((script::run_unit(cx, unit, Value::UNDEFINED)?, None));
        }
        Err(error) => error,
    };
    let as_module = match Unit::parse(cx, source, ("", ""), Goal::Module)? {
        Ok(unit) => return run_module(unit),
        Err(error) => error,
    };
    // A `return` at the top level is allowed under node.
    if is_main && let Some(exports) = commonjs::run_source(cx, source, true)? {
        return Ok((exports, None));
    }
    // Whichever reading got further is the one that was meant.
    Err(source.reject(
        cx.thread,
        [if as_module.span().start > as_script.span().start { as_module } else { as_script }],
    ))
}

/// Whether every `.js` file is to be an ES module.
pub(crate) fn only_modules(cx: Cx) -> bool {
    Env::of(cx.thread).option("js.esm") == Some("true")
}

pub(crate) fn run_microtasks(cx: Cx) -> Res<()> {
    builtins::run_ticks(cx)?;
    loop {
        let job = cx.realm.jobs.borrow_mut().pop_front();
        match job {
            Some((function, arguments)) => drop(function.call(cx, Value::UNDEFINED, &arguments)?),
            None if builtins::run_ticks(cx)? => {}
            None => return Ok(()),
        }
    }
}

/// One turn of the event loop. False if there was no timer left to run.
fn turn(cx: Cx) -> Res<bool> {
    run_microtasks(cx)?;
    match builtins::take_unhandled_rejection(cx) {
        Some(reason) if Env::of(cx.thread).option("js.unhandled-rejections") != Some("none") => {
            if builtins::emit(cx, "unhandledRejection".key(cx), &[reason])? {
                Ok(true)
            } else {
                cx.throw(reason)
            }
        }
        _ => builtins::run_next_timer(cx),
    }
}

/// Runs the event loop until a module's promise has settled.
fn finish(cx: Cx, promise: Obj) -> Res<()> {
    let ignore = cx.function("", 1, |_, _| Ok(Value::UNDEFINED)).into();
    builtins::promise_then(cx, promise, ignore, ignore, None);
    loop {
        run_microtasks(cx)?;
        match builtins::promise_state(promise) {
            Some(outcome) => return outcome.map(drop).or_else(|reason| cx.throw(reason)),
            None if turn(cx)? => {}
            None => {
                return cx.throw_error(
                    ErrorKind::Error,
                    "A top-level await never settled: nothing is left that could settle it",
                );
            }
        }
    }
}
