//! The contestants that use the cache: a program's first run, and the one after that.

use std::path::Path;
use std::process::Command;

use perigord_bench::{Contestant, Result, output_of};

use crate::Options;

pub const FIRST: &str = "first run";
pub const SECOND: &str = "second run";

fn with_cache(perigord: &Path, options: &Options) -> Command {
    let mut command = Command::new(perigord);
    command.env("PERIGORD_CACHE", options.output.join("cache"));
    command
}

pub fn contestants(
    options: &Options,
    file: &Path,
    argument: &Option<String>,
) -> [(&'static str, Command); 2] {
    [FIRST, SECOND].map(|name| {
        let mut command = with_cache(&options.perigord, options);
        command.arg("run").arg(file).args(argument);
        (name, command)
    })
}

/// Gives what puts the cache in the state that a contestant's name says. What a run leaves to idle time
/// is done before the next is timed.
pub fn preparation(options: &Options) -> impl FnMut(&mut Contestant) -> Result<()> {
    let tend = |chore| output_of(with_cache(&options.perigord, options).args(["cache", chore]));
    let mut has_run_once = false;
    move |contestant| {
        if contestant.name == FIRST || contestant.name == SECOND && !has_run_once {
            tend("clear")?;
        }
        if contestant.name == SECOND && !has_run_once {
            output_of(&mut contestant.command)?;
        }
        has_run_once = contestant.name == FIRST || has_run_once && contestant.name != SECOND;
        tend("wait").map(drop)
    }
}
