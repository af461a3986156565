//! What it costs to be pausable, and to move 100 MB through a snapshot.

#[expect(dead_code, reason = "it serves the whole suite")]
#[path = "suite/builder.rs"]
mod builder;
#[expect(dead_code, reason = "it serves the whole suite")]
#[path = "suite/catalogue.rs"]
mod catalogue;
#[expect(dead_code, reason = "it serves the whole suite")]
#[path = "suite/packages.rs"]
mod packages;

use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Parser;
use perigord_bench::{
    Clock, Contest, Contestant, Goal, ROOT, Result, build, print_goals, print_table,
};

use crate::builder::Builder;

/// The suite's programs that can be paused, and SimpliC's.
const PROGRAMS: [&str; 11] = [
    "queens.c",
    "orbits.c",
    "matrices.c",
    "sieve.c",
    "hashing.c",
    "trees.c",
    "machine.c",
    "lua",
    "zlib",
    "fib.simplic",
    "nested_fib.simplic",
];

/// Times pausable runs beside ordinary ones, and a snapshot beside a plain copy.
#[derive(Parser)]
struct Options {
    /// Only the programs whose names contain this; `hoard` is the one that is moved
    #[arg(long, default_value = "")]
    only: String,
    /// How many times each contestant is started
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// The build of Perigord to time
    #[arg(long, default_value = option_env!("CARGO_BIN_EXE_perigord").unwrap_or("perigord"))]
    perigord: PathBuf,
    /// The folder for the builds and the snapshots
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/suite"))]
    output: PathBuf,
    /// Cargo passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let builder = Builder::new(&options.output.join("builds"))?;
    let chosen = PROGRAMS.into_iter().filter(|name| name.contains(&options.only));
    let mut goals =
        chosen.map(|name| overhead(&options, &builder, name)).collect::<Result<Vec<_>>>()?;
    if !goals.is_empty() {
        let mean =
            goals.iter().map(|goal| goal.measured.value.ln()).sum::<f64>() / goals.len() as f64;
        goals.push(Goal {
            name: "geometric mean".into(),
            measured: mean.exp().into(),
            at_most: 1.05,
        });
    }
    if "hoard".contains(&options.only) {
        goals.extend(transfer(&options)?);
    }
    print_goals(&goals);
    Ok(())
}

fn printed_by(command: &mut Command) -> Result<String> {
    let printed = String::from_utf8(command.output()?.stdout)?;
    Ok(printed.split_inclusive('\n').filter(|line| !line.starts_with("iteration ")).collect())
}

fn overhead(options: &Options, builder: &Builder, name: &str) -> Result<Goal> {
    let (program, argument) = match catalogue::PROGRAMS.iter().find(|it| it.name == name) {
        None => (Path::new(ROOT).join("benches/programs").join(name), None),
        Some(program) => {
            builder.compile(program, 2).map(|built| (built.bitcode, built.argument))?
        }
    };
    let run = |flags: &[&str]| {
        let mut command = Command::new(&options.perigord);
        command
            .args(["run", "--no-cache"])
            .args(flags)
            .arg(&program)
            .args(&argument)
            .current_dir(&options.output);
        command
    };
    // A program that could never pause would be run as an ordinary one.
    if run(&["--snapshot", "saved", "--pause-after-polls", "1000"]).output()?.status.code()
        != Some(75)
    {
        return Err(format!("{name} cannot be paused").into());
    }
    let answer = printed_by(&mut run(&[]))?;
    let contestants = [("pausable", run(&["--snapshot", "saved"])), ("ordinary", run(&[]))];
    let contestants =
        contestants.map(|(name, command)| Contestant { name, command, answer: answer.clone() });
    let contest =
        Contest { title: name.into(), rounds: options.rounds, clock: Clock::WholeProcess };
    let [pausable, ordinary] = contest.run(contestants)?;
    Ok(Goal { name: format!("pausable {name}"), ..Goal::ratio(&pausable, &ordinary, 1.05) })
}

/// The snapshot's time includes ending one process and starting another.
fn transfer(options: &Options) -> Result<[Goal; 2]> {
    let within = |program: &str, words: &[&str]| {
        let mut command = Command::new(program);
        command.args(words).current_dir(&options.output);
        command
    };
    let source = format!("{ROOT}/benches/programs/hoard.c");
    build(&mut within("clang-22", &["-O2", &source, "-o", "hoard"]))?;
    build(&mut within("clang-22", &["-O2", &source, "-c", "-emit-llvm"]))?;
    // No contestant pays for the removal of an earlier file.
    let shell = |line: &str| within("sh", &["-c", &format!("{line} && rm hoarded")]);
    let mut moved = shell(r#""$0" run --snapshot hoarded hoard.bc; "$0" resume hoarded"#);
    moved.arg(std::path::absolute(&options.perigord)?);
    let answer = printed_by(&mut shell("./hoard hoarded"))?;
    let contestants = [
        ("snapshot", moved),
        ("synced copy", shell("./hoard hoarded sync")),
        ("cached copy", shell("./hoard hoarded")),
    ];
    let contestants =
        contestants.map(|(name, command)| Contestant { name, command, answer: answer.clone() });
    let (title, clock) =
        ("100 MB to a file and back", Clock::Iterations { count: 1, discarded: 0 });
    let timings =
        Contest { title: title.into(), rounds: options.rounds, clock }.run(contestants)?;
    print_table(title, &timings);
    Ok([1, 2].map(|peer| Goal::ratio(&timings[0], &timings[peer], 3.0)))
}
