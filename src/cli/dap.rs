//! `perigord dap`.

use clap::Parser;
use perigord_engine::{Env, Thread, Unwind, Value};
use perigord_instruments::{Debugger, Launch};

use super::arguments::{Action, Command, Run};
use super::run;
use crate::{Engine, Source};

pub(super) fn serve(extend: impl FnOnce(Engine) -> Engine) -> ! {
    let (debugger, launch) = Debugger::start(|launch| parse(launch).map(drop), compile)
        .unwrap_or_else(|error| run::fail(&format!("cannot start the debugger: {error}")));
    let arguments = parse(&launch).expect("the launch was checked");
    run::run(&arguments, extend, Some(debugger))
}

fn parse(launch: &Launch) -> Result<Box<Run>, String> {
    let words = ["perigord", "run"].into_iter().chain(launch.words.iter().map(String::as_str));
    match Command::try_parse_from(words).map_err(|error| error.to_string())?.action {
        Action::Run(arguments) => Ok(arguments),
        _ => unreachable!("the second word is `run`"),
    }
}

/// Expressions are JavaScript, whatever the language of the frame.
fn compile(thread: &Thread, expression: &str) -> Result<Value, Unwind> {
    let function = format!("function () {{ with (arguments[0]) return ({expression}\n) }}");
    let source =
        Source::new("<expression>", format!("(scope) => ({function}).call(scope.this, scope)"));
    Env::of(thread).eval(thread, "js", &source)
}
