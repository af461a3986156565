//! Times programs against each other.
//!
//! A machine's speed drifts, so contestants take turns and only their ratios mean anything.
//! A contestant is a process that prints `iteration N TIME ms` after each iteration. Whatever else
//! it prints is its answer, which must be the expected one.

mod contest;
mod plots;
mod report;
mod statistics;

use std::process::Command;

pub use contest::{Clock, Contest, Contestant, Timings};
pub use plots::{box_plot, ratio_plot, warm_up_plot};
pub use report::{Goal, print_goals, print_table, write_json};
pub use statistics::Summary;

/// A benchmark's result; the error is only ever printed.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Runs a build step, which must succeed.
pub fn build(command: &mut Command) -> Result<()> {
    let output = command.output().map_err(|cause| not_started(command, &cause))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{command:?} failed:\n{complaint}").into());
    }
    Ok(())
}

fn not_started(command: &Command, cause: &std::io::Error) -> String {
    format!(
        "cannot start {}: {cause}. `source tools/setup.sh` installs what the benchmarks need.",
        command.get_program().display()
    )
}
