//! Whole programs beside their native builds, `lli` and node.

mod builder;
mod cached;
mod catalogue;
mod generated;
mod javascript;
mod packages;
mod parts;
mod results;

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use clap::{Parser, ValueEnum};
use perigord_bench::{Clock, Contest, Contestant, Result, Timings, output_of};

use crate::builder::Builder;
use crate::catalogue::Group;
use crate::parts::Part;
use crate::results::{Outcome, Results};

/// Times whole processes, taking turns with their peers, and checks that they print the same.
#[derive(Parser)]
struct Options {
    /// The parts to run; by default all, which takes over an hour
    parts: Vec<Part>,
    /// Only the programs whose names contain this
    #[arg(long, default_value = "")]
    only: String,
    /// Only the compiled programs of these groups
    #[arg(long = "group", value_delimiter = ',')]
    groups: Vec<Group>,
    /// How many times each contestant is started
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Race the -O2 programs in C and C++ against lli too
    #[arg(long)]
    lli: bool,
    /// Build the programs, and time nothing
    #[arg(long)]
    build_only: bool,
    /// The build of Perigord to time
    #[arg(long, default_value = option_env!("CARGO_BIN_EXE_perigord").unwrap_or("perigord"))]
    perigord: PathBuf,
    /// Another build of Perigord, to race against in place of the peers
    #[arg(long)]
    baseline: Option<PathBuf>,
    /// The folder for the builds, the JSON and the plot
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/suite"))]
    output: PathBuf,
    /// Cargo passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

struct Suite<'a> {
    options: &'a Options,
    builder: &'a Builder,
    clock: Clock,
    results: Results,
}

impl Suite<'_> {
    /// Perigord is the first contestant. Its peer is the second, and gives the right answer.
    fn race<const N: usize>(
        &mut self,
        title: String,
        rounds: usize,
        commands: [(&'static str, Command); N],
    ) -> Option<&mut Outcome> {
        let mut peer = Command::new(commands[1].1.get_program());
        peer.args(commands[1].1.get_args());
        self.race_for(title, rounds, peer, commands)
    }

    /// Each contestant must print what `oracle` does. A failure is kept for the end.
    fn race_for<const N: usize>(
        &mut self,
        title: String,
        rounds: usize,
        oracle: Command,
        commands: [(&'static str, Command); N],
    ) -> Option<&mut Outcome> {
        if self.options.build_only {
            return None;
        }
        let contest = Contest { title, rounds, clock: self.clock };
        let timings = match &self.options.baseline {
            None => time(self.options, &contest, oracle, commands),
            Some(baseline) => {
                let (ours, mut other) = (commands.into_iter().next()?, Command::new(baseline));
                other.args(ours.1.get_args());
                time(self.options, &contest, oracle, [ours, ("baseline", other)])
            }
        };
        let timings = self.results.unless_failed(&contest.title, timings)?;
        Some(self.results.add(contest.title, timings))
    }
}

fn time<const N: usize>(
    options: &Options,
    contest: &Contest,
    mut oracle: Command,
    commands: [(&'static str, Command); N],
) -> Result<Vec<Timings>> {
    let printed = output_of(&mut oracle)?;
    let answer: String =
        printed.split_inclusive('\n').filter(|line| !line.starts_with("iteration ")).collect();
    let contestants =
        commands.map(|(name, command)| Contestant { name, command, answer: answer.clone() });
    Ok(contest.run_with(contestants, cached::preparation(options))?.into())
}

fn run(options: &Options) -> Result<()> {
    let builder = &Builder::new(&options.output.join("builds"))?;
    let mut suite =
        Suite { options, builder, clock: Clock::WholeProcess, results: Results::default() };
    for &part in Part::value_variants()
        .iter()
        .filter(|part| options.parts.is_empty() || options.parts.contains(part))
    {
        let ended = suite.run(part);
        suite.results.unless_failed(&format!("{part:?}"), ended);
    }
    let mut results = suite.results;
    results.judge_memory();
    if options.baseline.is_some() {
        results.goals.clear();
        results.judge("over baseline", 0, Some(1.02), Some(1.15));
    }
    results.report(&options.output)
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("suite: {error}");
            ExitCode::FAILURE
        }
    }
}
