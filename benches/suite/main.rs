//! Whole programs beside their native builds, `lli` and node.

mod programs;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::{Parser, ValueEnum};
use perigord_bench::{
    Clock, Contest, Contestant, Goal, Result, Timings, print_goals, ratio_plot, write_json,
};

use crate::programs::{CLIFFS, COMPILED, SCRIPTS, UNOPTIMISED, compile, packages, source};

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
    /// The folder for the builds, the JSON and the plot
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/suite"))]
    output: PathBuf,
    /// Cargo passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// -O2 bitcode beside the native build and lli
    Optimised,
    /// -O0 bitcode beside the native -O0 build
    Unoptimised,
    /// JavaScript beside node
    Scripts,
    /// --interp beside the native build and node --jitless
    Interpreter,
    /// Hello world beside lli and node
    Start,
    /// Programs that are hard on a compiler, beside --interp
    Cliffs,
}

/// Perigord is the first contestant of each, and its peer the second.
type Contests = Vec<(String, Vec<Timings>)>;

struct Suite<'a> {
    options: &'a Options,
    contests: Contests,
    goals: Vec<Goal>,
}

fn command(
    program: impl AsRef<OsStr>,
    flags: &[&str],
    file: Option<&Path>,
    argument: &Option<String>,
) -> Command {
    let mut command = Command::new(program);
    command.args(flags).args(file).args(argument);
    command
}

impl Suite<'_> {
    fn race<const N: usize>(
        &mut self,
        title: String,
        rounds: usize,
        mut commands: [(&'static str, Command); N],
    ) -> Result<()> {
        let answer = String::from_utf8(commands[1].1.output()?.stdout)?;
        let contestants =
            commands.map(|(name, command)| Contestant { name, command, answer: answer.clone() });
        let timings = Contest { title: title.clone(), rounds, clock: Clock::WholeProcess }
            .run(contestants)?;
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

    fn run(&mut self, part: Part) -> Result<()> {
        let (options, first) = (self.options, self.contests.len());
        let (rounds, builds) = (options.rounds, options.output.join("builds"));
        let chosen = |names: &'static [&'static str]| {
            names.iter().filter(|name| name.contains(&options.only))
        };
        let ours = |tier, file: &Path, argument: &_| {
            ("perigord", command(&options.perigord, &["run", tier], Some(file), argument))
        };
        let native = |built: &programs::Built| {
            ("native", command(&built.native, &[], None, &built.argument))
        };
        let lli = |built: &programs::Built| {
            ("lli", command("lli-22", &[], Some(&built.bitcode), &built.argument))
        };
        match part {
            Part::Optimised => {
                for name in chosen(COMPILED) {
                    let (built, title) = (compile(name, 2, &builds)?, format!("{name} -O2"));
                    let ours = ours("--jit", &built.bitcode, &built.argument);
                    // lli cannot find these languages' libraries.
                    match name.ends_with(".rs") || name.ends_with(".swift") {
                        true => self.race(title, rounds, [ours, native(&built)])?,
                        false => self.race(title, rounds, [ours, native(&built), lli(&built)])?,
                    }
                }
                self.judge("-O2 / native", first, Some(1.3), Some(2.0));
            }
            Part::Unoptimised => {
                for name in chosen(UNOPTIMISED) {
                    let built = compile(name, 0, &builds)?;
                    self.race(
                        format!("{name} -O0"),
                        rounds,
                        [ours("--jit", &built.bitcode, &built.argument), native(&built)],
                    )?;
                }
                self.judge("-O0 / native", first, Some(0.7), None);
            }
            Part::Scripts => {
                let packages = Some(packages()?.to_string_lossy().into_owned());
                for name in chosen(SCRIPTS) {
                    let node = ("node", command("node", &[], Some(&source(name)), &packages));
                    self.race(
                        name.to_string(),
                        rounds,
                        [ours("--jit", &source(name), &packages), node],
                    )?;
                }
                self.judge("JavaScript / node", first, Some(2.0), Some(4.0));
            }
            Part::Interpreter => {
                for name in chosen(&["queens.c", "trees.c", "lua"]) {
                    let built = compile(name, 2, &builds)?;
                    self.race(
                        format!("{name} --interp"),
                        1,
                        [ours("--interp", &built.bitcode, &built.argument), native(&built)],
                    )?;
                }
                self.judge("--interp / native", first, Some(20.0), None);
                let first = self.contests.len();
                for name in chosen(&["trees.js", "strings.js", "expressions.js"]) {
                    let node = (
                        "jitless",
                        command(
                            "node",
                            &["--jitless", "--no-expose-wasm"],
                            Some(&source(name)),
                            &None,
                        ),
                    );
                    self.race(
                        format!("{name} --interp"),
                        1,
                        [ours("--interp", &source(name), &None), node],
                    )?;
                }
                self.judge("--interp / node --jitless", first, Some(2.0), None);
            }
            Part::Start => {
                let (built, script) = (compile("hello.c", 2, &builds)?, source("hello.js"));
                self.race(
                    "hello.c".into(),
                    10 * rounds,
                    [ours("--jit", &built.bitcode, &None), lli(&built)],
                )?;
                let node = ("node", command("node", &[], Some(&script), &None));
                self.race("hello.js".into(), 10 * rounds, [ours("--jit", &script, &None), node])?;
                self.judge("hello / lli or node", first, None, Some(0.25));
            }
            Part::Cliffs => {
                let files =
                    chosen(CLIFFS).map(|name| Ok((*name, compile(name, 1, &builds)?.bitcode)));
                for file in
                    files.chain([Result::Ok(("megamorphic", source("cliffs/megamorphic.js")))])
                {
                    let (name, file) = file?;
                    self.race(
                        name.into(),
                        rounds,
                        [
                            ours("--jit", &file, &None),
                            ("--interp", ours("--interp", &file, &None).1),
                        ],
                    )?;
                }
                self.judge("cliffs / --interp", first, None, Some(1.0));
            }
        }
        Ok(())
    }
}

fn run(options: &Options) -> Result<()> {
    let mut suite = Suite { options, contests: Vec::new(), goals: Vec::new() };
    std::fs::create_dir_all(&options.output)?;
    for &part in Part::value_variants()
        .iter()
        .filter(|part| options.parts.is_empty() || options.parts.contains(part))
    {
        suite.run(part)?;
    }
    suite.judge_memory();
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
