//! Whole programs beside their native builds, `lli` and node.

mod parts;
mod programs;

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use clap::{Parser, ValueEnum};
use perigord_bench::{
    Clock, Contest, Contestant, Goal, Result, Summary, Timings, print_goals, ratio_plot, write_json,
};

use crate::parts::Part;

/// Times whole processes, taking turns with their peers, and checks that they print the same.
#[derive(Parser)]
struct Options {
    /// The parts to run; by default all, which takes about half an hour
    parts: Vec<Part>,
    /// Only the programs whose names contain this
    #[arg(long, default_value = "")]
    only: String,
    /// How many times each contestant is started
    #[arg(long, default_value_t = 3)]
    rounds: usize,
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

/// Perigord is the first contestant of each, and its peer the second.
type Contests = Vec<(String, Vec<Timings>)>;

struct Suite<'a> {
    options: &'a Options,
    clock: Clock,
    contests: Contests,
    goals: Vec<Goal>,
}

impl Suite<'_> {
    fn race<const N: usize>(
        &mut self,
        title: String,
        rounds: usize,
        commands: [(&'static str, Command); N],
    ) -> Result<()> {
        let Some(baseline) = &self.options.baseline else {
            return self.time(title, rounds, commands);
        };
        let (ours, mut other) =
            (commands.into_iter().next().ok_or("no contestant")?, Command::new(baseline));
        other.args(ours.1.get_args());
        self.time(title, rounds, [ours, ("baseline", other)])
    }

    fn time<const N: usize>(
        &mut self,
        title: String,
        rounds: usize,
        mut commands: [(&'static str, Command); N],
    ) -> Result<()> {
        let printed = String::from_utf8(commands[1].1.output()?.stdout)?;
        let answer: String =
            printed.split_inclusive('\n').filter(|line| !line.starts_with("iteration ")).collect();
        let contestants =
            commands.map(|(name, command)| Contestant { name, command, answer: answer.clone() });
        let timings =
            Contest { title: title.clone(), rounds, clock: self.clock }.run(contestants)?;
        let columns = timings.iter().map(|it| {
            format!("{:>10}{:>9.1} ms{:>5.0} MB", it.name, it.summary().median(), it.peak_megabytes)
        });
        println!(
            "{title:28}{:>6.2}x{}",
            timings[0].ratio_to(&timings[1]),
            columns.collect::<String>()
        );
        self.contests.push((title, timings.into()));
        Ok(())
    }

    /// Sets goals for the contests from `first` on: the geometric mean of their ratios, and the worst.
    fn judge(&mut self, what: &str, first: usize, mean: Option<f64>, worst: Option<f64>) {
        let ratios: Vec<_> =
            self.contests[first..].iter().map(|(_, it)| it[0].ratio_to(&it[1])).collect();
        let geometric = (ratios.iter().map(|it| it.ln()).sum::<f64>() / ratios.len() as f64).exp();
        for (kind, measured, bound) in [
            ("mean", geometric, mean),
            ("worst", ratios.iter().copied().fold(0.0, f64::max), worst),
        ] {
            let bound = bound.filter(|_| !ratios.is_empty());
            self.goals.extend(bound.map(|at_most| Goal {
                name: format!("{what}, {kind}"),
                measured,
                at_most,
            }));
        }
    }

    fn judge_memory(&mut self) {
        let ratios = self.contests.iter().filter_map(|(_, timings)| {
            let peer = timings.iter().find(|it| matches!(it.name, "lli" | "node"))?;
            Some(timings[0].peak_megabytes / peer.peak_megabytes)
        });
        let worst = ratios.reduce(f64::max);
        self.goals.extend(worst.map(|measured| Goal {
            name: "memory / lli or node, worst".into(),
            measured,
            at_most: 1.0,
        }));
    }
}

fn run(options: &Options) -> Result<()> {
    let mut suite =
        Suite { options, clock: Clock::WholeProcess, contests: Vec::new(), goals: Vec::new() };
    std::fs::create_dir_all(&options.output)?;
    for &part in Part::value_variants()
        .iter()
        .filter(|part| options.parts.is_empty() || options.parts.contains(part))
    {
        suite.run(part)?;
    }
    suite.judge_memory();
    if options.baseline.is_some() {
        let ratios: Vec<_> = suite.contests.iter().map(|(_, it)| it[0].ratio_to(&it[1])).collect();
        let [.., median, _, worst] = Summary::of(&ratios).quartiles;
        let goal = |name: &str, measured, at_most| Goal { name: name.into(), measured, at_most };
        suite.goals = vec![
            goal("over baseline, median", median, 1.02),
            goal("over baseline, worst", worst, 1.15),
        ];
    }
    print_goals(&suite.goals);
    let contests: Vec<_> =
        suite.contests.iter().map(|(title, timings)| (title.as_str(), &timings[..])).collect();
    write_json(&options.output.join("results.json"), &contests, &suite.goals)?;
    let ratios: Vec<_> =
        contests.iter().map(|&(title, it)| (title, it[0].ratio_to(&it[1]))).collect();
    ratio_plot(&options.output.join("ratios.svg"), "Perigord's time over its peer's", &ratios)?;
    println!("\nEvery answer was right. JSON and a plot are in {}", options.output.display());
    Ok(())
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
