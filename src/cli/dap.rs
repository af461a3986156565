//! `perigord dap`.

use clap::Parser;
use perigord_instruments::{Debugger, Launch};

use super::arguments::{Action, Command, Run};
use super::run;
use crate::Engine;

pub(super) fn serve(extend: impl FnOnce(Engine) -> Engine) -> ! {
    let (debugger, launch) = Debugger::start(|launch| parse(launch).map(drop))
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
