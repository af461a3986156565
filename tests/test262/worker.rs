//! Runs the tests that standard input names, and answers each with a line: empty if it passed.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fs, io, process, thread};

use perigord::{Captured, Context, Engine, Error, ErrorKind, Options, Source};

use crate::Arguments;
use crate::agents::Agents;
use crate::case::Case;

/// The exit status of a worker whose test did not stop when its time was up.
pub const HUNG: i32 = 124;

/// What the suite asks of a host. It is a function of its own text, for further realms.
const HOST: &str = "(function install(text) {
    const { eval: evaluate } = Polyglot, clone = structuredClone, makeRealm = newGlobal;
    return globalThis.$262 = {
        global: globalThis,
        evalScript: (script) => evaluate('js', script),
        detachArrayBuffer(buffer) { clone(null, { transfer: [buffer] }); },
        createRealm: () => makeRealm().Polyglot.eval('js', text)(text),
    };
})";

pub fn serve(arguments: &Arguments) -> io::Result<()> {
    let (heartbeat, heartbeats) = mpsc::channel();
    let patience = Duration::from_secs(2 * arguments.timeout + 5);
    thread::spawn(move || {
        let silence =
            std::iter::repeat_with(|| heartbeats.recv_timeout(patience)).find_map(Result::err);
        if silence == Some(RecvTimeoutError::Timeout) {
            process::exit(HUNG);
        }
    });
    let mut options = Options::default();
    (options.jit, options.strict, options.sync) = (!arguments.interp, true, arguments.eager);
    options.threshold = arguments.eager.then_some(2);
    options.baseline_threshold = arguments.baseline.then_some(1);
    options.gc_stress = arguments.gc_stress;
    let engine = Engine::with_options(options);
    let work = || {
        io::stdin().lines().try_for_each(|name| {
            _ = heartbeat.send(());
            let case = Case::read(&arguments.checkout, &name?)?;
            let reason = run_in_each_mode(&engine, arguments, &case).err().unwrap_or_default();
            println!("{:.300}", reason.replace(['\r', '\n'], " "));
            Ok(())
        })
    };
    thread::scope(|scope| {
        thread::Builder::new().stack_size(64 << 20).spawn_scoped(scope, work)?.join().unwrap()
    })
}

fn run_in_each_mode(engine: &Engine, arguments: &Arguments, case: &Case) -> Result<(), String> {
    if !case.has_flag("onlyStrict") {
        run(engine, arguments, case, "")?;
    }
    if !["noStrict", "raw", "module"].iter().any(|flag| case.has_flag(flag)) {
        run(engine, arguments, case, "'use strict';").map_err(|why| format!("(strict) {why}"))?;
    }
    Ok(())
}

fn run(engine: &Engine, arguments: &Arguments, case: &Case, prologue: &str) -> Result<(), String> {
    let output = Captured::default();
    let context = (engine.context_builder().allow_all().stdout(output.clone()))
        .stderr(std::io::sink())
        .timeout(Duration::from_secs(arguments.timeout))
        .option("js.esm", "true")
        .option("js.unhandled-rejections", "none")
        .build();
    let _agents =
        install(engine, &context, case).map_err(|error| format!("in the host: {error}"))?;
    if !case.has_flag("raw") {
        let asynchronous = case.has_flag("async").then_some("doneprintHandle.js");
        let mut harness = String::new();
        for name in
            ["assert.js", "sta.js"].into_iter().chain(asynchronous).chain(case.words("includes"))
        {
            let text = fs::read_to_string(arguments.checkout.join("harness").join(name));
            harness += &text.map_err(|error| format!("cannot read {name}: {error}"))?;
        }
        context.eval("js", &harness).map_err(|error| format!("in the harness: {error}"))?;
    }
    let source = match case.has_flag("module") {
        true => Source::from_file(&case.path).map_err(|error| error.to_string())?,
        false => Source::new(case.path.to_string_lossy(), [prologue, &case.text].concat()),
    };
    let wait = |_| if case.has_flag("async") { context.run_event_loop() } else { Ok(()) };
    match (context.eval_source("js", &source).and_then(wait), case.expected_error()) {
        (Err(error), Some(class)) if class_of(&context, &error).as_deref() == Some(class) => Ok(()),
        (_, Some("SyntaxError")) if !case.has_flag("module") && is_module(&context, case) => Ok(()),
        (Ok(_), Some(class)) => Err(format!("no {class} was thrown")),
        (Err(error), _) => Err(error.to_string()),
        (Ok(_), None) => match output.take() {
            text if !case.has_flag("async") || text.trim_end() == "Test262:AsyncTestComplete" => {
                Ok(())
            }
            text => Err(format!("it did not complete: {text}")),
        },
    }
}

fn install(engine: &Engine, context: &Context, case: &Case) -> perigord::Result<Option<Agents>> {
    let host = context.eval("js", HOST)?.call((HOST,))?;
    host.set("gc", context.variadic(|context, _| context.value(context.collect_garbage())))?;
    let has_agents = case.words("includes").contains(&"atomicsHelper.js");
    has_agents.then(|| Agents::offer(engine, context, &host)).transpose()
}

/// A context runs a source as a module if it is no script. `load` runs only scripts.
fn is_module(context: &Context, case: &Case) -> bool {
    let has_syntax =
        case.text.lines().any(|it| it.starts_with("import ") || it.starts_with("export "));
    let load = || context.eval("js", &format!("load({:?})", case.path)).err();
    has_syntax
        && load().and_then(|error| class_of(context, &error)).as_deref() == Some("SyntaxError")
}

fn class_of(context: &Context, error: &Error) -> Option<String> {
    if error.kind() == ErrorKind::Syntax {
        return Some("SyntaxError".into());
    }
    context.thrown(error)?.get("constructor").ok()?.get("name").ok()?.to().ok()
}
