//! What surrounds the language: the engine's view of it, modules, the event loop and node's library.

mod event_loop;
mod globals;
mod inspect;
mod maker;
mod modules;
mod node;
mod pausing;
mod receiver;
mod references;
mod uncaught;

use crate::builtins::binary::{ArrayBuffer, SharedMemory, buffer_of};
use crate::lower::eval;
use crate::objects::hooks::Host;
use crate::objects::saving;
use crate::objects::unit::{Goal, Unit};
use crate::prelude::*;
use globals::{process, timers};
use modules::{Format, commonjs};
use perigord_engine::dynamic_program;
use perigord_engine::snapshot::{Reader, Variables};
use perigord_engine::{Event, Language};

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
        modules::EXTENSIONS
    }

    /// A package's commands have no extension.
    fn recognises(&self, content: &[u8]) -> bool {
        let mut line = content.strip_prefix(b"#!").unwrap_or_default().split(|&it| it == b'\n');
        let mut words = line.next().unwrap_or_default().split(|it| b" /\t\r".contains(it));
        words.any(|word| word == b"node")
    }

    /// Gives a script's completion value, or a module's exports.
    fn eval(&self, thread: &Thread, source: &Source) -> Res {
        let cx = enter(thread);
        let _opaque = cx.opaque();
        let (value, pending) = start(cx, source, false)?;
        if let Some(promise) = pending {
            event_loop::finish(cx, promise)?;
        }
        Ok(value)
    }

    fn run(&self, thread: &Thread, source: &Source) -> Res<i32> {
        let cx = enter(thread);
        let _opaque = cx.opaque();
        end_main(cx, run_main(cx, source))
    }

    fn run_pausable(&self, thread: &Thread, source: &Source) -> Res<i32> {
        let cx = enter(thread);
        // What the program finds in its environment must not depend on when it was paused.
        let start = || process::environment(cx).and_then(|_| run_main(cx, source));
        end_main(cx, dynamic_program::run(thread, Rc::new(pausing::Program), start))
    }

    fn resume(&self, thread: &Thread, snapshot: &mut Reader) -> Res<i32> {
        let cx = enter(thread);
        let load = |bytes: &[u8], snapshot: &Reader| {
            cx.agent.is_resumed.set(true);
            saving::load(cx, bytes, snapshot)
        };
        end_main(cx, dynamic_program::resume(thread, Rc::new(pausing::Program), snapshot, load))
    }

    fn save_context(&self, thread: &Thread) -> Result<Vec<u8>, String> {
        saving::save(enter(thread), &[])
    }

    fn restore_context(&self, thread: &Thread, bytes: &[u8], snapshot: &Reader) -> Res<()> {
        saving::load(enter(thread), bytes, snapshot).map(drop)
    }

    fn references(&self, thread: &Thread, value: Value) -> Option<Variables> {
        value.as_object().map(|object| references::of(enter(thread), object))
    }

    fn global_variables(&self, thread: &Thread) -> Variables {
        references::globals(enter(thread))
    }

    fn globals(&self, thread: &Thread) -> Res<Option<Value>> {
        Ok(Some(enter(thread).global().into()))
    }

    fn run_jobs(&self, thread: &Thread) -> Res<()> {
        event_loop::drain(enter(thread))
    }

    fn run_event(&self, thread: &Thread) -> Res<Event> {
        let cx = enter(thread);
        let _opaque = cx.opaque();
        event_loop::run_timer(cx, false)
    }

    fn can_move(&self) -> bool {
        true
    }

    fn discard_jobs(&self, thread: &Thread) {
        event_loop::discard(enter(thread));
    }

    fn dispose(&self, thread: &Thread) {
        let cx = enter(thread);
        node::close_files(cx);
        timers::report_unfired(cx);
    }
}

impl SharedMemory {
    /// That of a `SharedArrayBuffer`, or of a view of one.
    #[doc(hidden)]
    pub fn of(value: Value) -> Option<SharedMemory> {
        buffer_of(value)?.shared.clone()
    }

    /// A `SharedArrayBuffer` of this memory.
    ///
    /// # Safety
    /// Contexts on different threads order their uses of the same bytes by `Atomics`.
    #[doc(hidden)]
    #[allow(unsafe_code)]
    pub unsafe fn to_buffer(&self, thread: &Thread) -> Value {
        let cx = enter(thread);
        ArrayBuffer::sharing(cx, self.clone()).into_object(cx).into()
    }
}

static HOST: Host = Host {
    globals: globals::GLOBALS,
    offers_global: globals::is_offered,
    namespace_methods: &modules::NamespaceMethods,
    known_binding: modules::known_binding,
    module_variables: modules::variables,
    imported: modules::imported,
    import_meta: modules::meta,
    dynamic_import: modules::import,
    node_module: node::node_module,
    rejection_handled: process::announce_late_handler,
};

#[inline]
fn enter(thread: &Thread) -> Cx<'_> {
    let cx = Cx::of(thread);
    cx.agent.hooks.get_or_init(|| {
        interop::register::<JsObject>();
        interop::offer_maker(thread, &maker::MAKER);
        (&crate::builtins::LIBRARY, &HOST)
    });
    cx
}

/// Gives the program's exit status.
fn run_main(cx: Cx, source: &Source) -> Res {
    let path = source.path().and_then(modules::absolute);
    let program = std::env::current_exe().ok().into_iter().chain(path);
    let program = program.map(|path| path.to_string_lossy().into_owned());
    let arguments = Env::of(cx.thread).arguments().iter().cloned();
    process::set_argv(cx, &Vec::from_iter(program.chain(arguments)));
    let pending = start(cx, source, true).map(|it| it.1.map_or(Value::UNDEFINED, Value::from));
    event_loop::run_to_exit(cx, pending)
}

fn end_main(cx: Cx, status: Res) -> Res<i32> {
    event_loop::discard(cx);
    status.map(|status| status.as_int().unwrap_or(0))
}

/// Runs a source as what its extension, its package or else its syntax says that it is. Also gives a
/// promise, if it is a module that awaits.
fn start(cx: Cx, source: &Source, is_main: bool) -> Res<(Value, Option<Obj>)> {
    let run_module = |unit| {
        if is_main {
            event_loop::enter_module(cx);
        }
        modules::run(cx, unit).map(|(namespace, pending)| (namespace.into(), pending))
    };
    let run_commonjs = |unit| commonjs::run(cx, unit, is_main).map(|exports| (exports, None));
    match modules::declared_format(cx, source)? {
        Some(Format::Module) => {
            return run_module(Unit::parse_file(cx, source, ("", ""), Goal::Module)?);
        }
        Some(Format::CommonJs) => return run_commonjs(modules::parse_commonjs(cx, source)?),
        None => {}
    }
    let as_script = match Unit::parse(cx, source, ("", ""), Goal::Script)? {
        Ok(unit) => {
            let run = || eval::run_unit(cx, unit, Value::UNDEFINED);
            let result = if is_main { commonjs::expose(cx, source, run) } else { run() };
            return Ok((result?, None));
        }
        Err(error) => error,
    };
    let as_module = match Unit::parse(cx, source, ("", ""), Goal::Module)? {
        Ok(unit) => return run_module(unit),
        Err(error) => error,
    };
    // A `return` at the top level is allowed under node.
    if is_main && let Ok(unit) = Unit::parse(cx, source, commonjs::WRAPPER, Goal::Script)? {
        return run_commonjs(unit);
    }
    Err(modules::reject_both(cx, source, as_script, as_module))
}
