//! `perigord run` and `perigord resume`.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use clap::error::ErrorKind::InvalidValue;
use perigord_engine::Env;
use perigord_engine::host::resume_main;
use perigord_engine::snapshot::NEW_INPUT_OPTION;
use perigord_instruments::Debugger;
use perigord_native::{descriptor, fault, huge_pages, spawn_helper, stack, stdio};

use super::arguments::{Manner, Resume, Run};
use super::pausing::OWN_DESCRIPTORS;
use crate::{Context, ContextBuilder, Engine, ErrorKind, Result, Source};

pub(super) const FAILED: i32 = 1;
const OVER_LIMIT: i32 = 3;
/// `EX_TEMPFAIL`, which tells a scheduler to try again.
const PAUSED: i32 = 75;
/// Interpreted frames are several times the size of native ones, which get 8 MB.
pub(super) const STACK: usize = 256 << 20;

pub(super) fn run(
    arguments: &Run,
    extend: impl FnOnce(Engine) -> Engine,
    debugger: Option<&'static Debugger>,
) -> ! {
    let engine = extend(Engine::with_options(arguments.manner.options()));
    if let Some(id) = &arguments.language
        && !engine.languages().any(|known| known == id)
    {
        let known: Vec<_> = engine.languages().collect();
        wrong_usage(format!("there is no language `{id}`; choose from {}", known.join(", ")));
    }
    let words = arguments.words.iter().skip(usize::from(arguments.eval.is_none()));
    let builder = arguments.linking.apply(engine.context_builder().arguments_os(words));
    let program = arguments.words.first().map(Path::new);
    supervise(&engine, builder, &arguments.manner, program, debugger, |it| start(it, arguments))
}

pub(super) fn resume(arguments: &Resume, extend: impl FnOnce(Engine) -> Engine) -> ! {
    let Resume { file, new_stdin, manner } = arguments;
    let (name, opened) = match file.to_string_lossy() {
        name if name == "-" => ("standard input".into(), descriptor::duplicate(0, OWN_DESCRIPTORS)),
        name => {
            let moved = |file: File| descriptor::duplicate(file.as_raw_fd(), OWN_DESCRIPTORS);
            (name, File::open(file).and_then(moved))
        }
    };
    let opened = opened.unwrap_or_else(|error| fail(&format!("cannot read {name}: {error}")));
    let engine = extend(Engine::with_options(manner.options()));
    let builder = engine.context_builder().option(NEW_INPUT_OPTION, new_stdin.to_string());
    supervise(&engine, builder, manner, None, None, |context| {
        context.0.enter(|thread| resume_main(thread, &name, &mut File::from(opened)))
    })
}

/// Runs `start` under the limits and tools, and exits as it says.
fn supervise(
    engine: &Engine,
    builder: ContextBuilder,
    manner: &Manner,
    program: Option<&Path>,
    debugger: Option<&'static Debugger>,
    start: impl FnOnce(&Context) -> Result<i32>,
) -> ! {
    fault::report_with(super::faults::report);
    super::cache::attend(engine, manner.tiers.no_cache);
    // Exit handlers may be guest code, so they get the large stack too.
    let bytes = manner.limits.max_stack.map_or(STACK, |limit| limit.saturating_add(STACK));
    stack::with_stack(bytes, || {
        let tools = manner.tools.start(program).unwrap_or_else(|problem| fail(&problem));
        super::faults::watch(tools, debugger);
        let context = context(builder, manner, debugger.is_some());
        manner.pausing.start(&context, program).unwrap_or_else(|problem| fail(&problem));
        let running = manner.limits.timeout.map(abandon_after);
        let result = start(&context);
        drop(running);
        if let (Some(debugger), Err(error)) = (debugger, &result)
            && matches!(error.kind(), ErrorKind::Exception | ErrorKind::Fatal)
        {
            debugger.uncaught(context.thread(), error.message(), error.stack_trace());
        }
        let status = status_of(result);
        super::faults::report_tools(Some(context.thread()))
            .unwrap_or_else(|problem| fail(&problem));
        if manner.tiers.stats {
            eprintln!("{}", engine.stats());
        }
        context.0.abandon();
        std::process::exit(status)
    })
}

pub(super) fn fail(problem: &str) -> ! {
    eprintln!("error: {problem}");
    std::process::exit(FAILED)
}

/// A guest that is inside native code, or waiting for input, does not see the time limit. So the
/// process ends soon after it, unless the result of this has been dropped.
fn abandon_after(time: Duration) -> Sender<()> {
    const GRACE: Duration = Duration::from_millis(70);
    let (running, finished) = mpsc::channel();
    let watching = spawn_helper("perigord-limit", move || {
        if finished.recv_timeout(time.saturating_add(GRACE)) == Err(RecvTimeoutError::Timeout) {
            // Flushing waits for ever if the guest is stuck holding the stream.
            let (flushing, flushed) = mpsc::channel();
            _ = spawn_helper("perigord-flush", move || flushing.send(stdio::flush().is_ok()));
            _ = flushed.recv_timeout(GRACE / 4);
            eprintln!("error: time limit of {} exceeded", humantime::format_duration(time));
            stdio::abandon(OVER_LIMIT);
        }
    });
    if let Err(error) = watching {
        fail(&format!("--timeout needs a thread, which cannot start: {error}"));
    }
    running
}

fn wrong_usage(message: String) -> ! {
    clap::Error::raw(InvalidValue, message + "\n").exit()
}

pub(super) fn owning_process(builder: ContextBuilder, is_stoppable: bool) -> ContextBuilder {
    let builder = builder.allow_all().option("llvm.OwnsProcess", "true");
    builder.option("llvm.Stoppable", is_stoppable.to_string())
}

fn context(builder: ContextBuilder, manner: &Manner, debugging: bool) -> Context {
    let builder = builder.option("js.ReportUncaught", (!debugging).to_string());
    let mut builder = owning_process(builder, debugging || manner.limits.timeout.is_some());
    let limits = &mut builder.settings.limits;
    limits.time = manner.limits.timeout;
    limits.fuel = manner.limits.fuel;
    limits.heap = manner.limits.max_heap;
    limits.stack = manner.limits.max_stack;
    builder.build()
}

fn start(context: &Context, arguments: &Run) -> Result<i32> {
    let language = arguments.language.as_deref();
    if let Some(code) = &arguments.eval {
        return context.run(language.unwrap_or("js"), &Source::new("<eval>", &**code));
    }
    let path = Path::new(&arguments.words[0]);
    // Bitcode's `malloc` stays as a native build's would be, and a limit counts every page.
    if arguments.manner.limits.max_heap.is_none()
        && language.map_or_else(|| is_script(context, path), |it| it == "js")
    {
        huge_pages::advise();
    }
    match language {
        Some(language) => {
            context.run(language, &context.0.enter(|thread| Env::read(thread, path))?)
        }
        None => context.run_file(path),
    }
}

fn is_script(context: &Context, path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    let is_among = |extensions: &[&str]| extensions.iter().any(|it| extension == *it);
    context
        .0
        .enter(|thread| Ok(is_among(Env::of(thread).language(thread, "js")?.extensions())))
        .unwrap_or(false)
}

pub(super) fn status_of(result: Result<i32>) -> i32 {
    let flushed = stdio::flush();
    match (result, flushed) {
        (Err(error), _) => {
            let status = match error.kind() {
                ErrorKind::Exit(status) => return status,
                ErrorKind::Paused => return PAUSED,
                ErrorKind::Limit => OVER_LIMIT,
                _ => FAILED,
            };
            eprintln!("error: {error:#}");
            status
        }
        (Ok(0), Err(error)) => {
            eprintln!("error: cannot write to standard output: {error}");
            FAILED
        }
        (Ok(status), _) => status,
    }
}
