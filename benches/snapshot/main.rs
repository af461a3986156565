//! What it costs to be pausable, to move 100 MB through a snapshot, and to start from a saved context.

#[expect(dead_code, reason = "it serves the whole suite")]
#[path = "../suite/builder.rs"]
mod builder;
#[expect(dead_code, reason = "it serves the whole suite")]
#[path = "../suite/catalogue.rs"]
mod catalogue;
#[expect(dead_code, reason = "it serves the whole suite")]
#[path = "../suite/packages.rs"]
mod packages;
mod scripts;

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
    /// Only the programs whose names contain this; `hoard` is the one that is moved, and `restore` the saved context
    #[arg(long, default_value = "")]
    only: String,
    /// How many times each contestant is started
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Compares the user and system time of pausable runs and restored contexts, not the time that passes
    #[arg(long)]
    cpu_time: bool,
    /// The build of Perigord to time
    #[arg(long, default_value = option_env!("CARGO_BIN_EXE_perigord").unwrap_or("perigord"))]
    perigord: PathBuf,
    /// The folder for the builds and the snapshots
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/suite"))]
    output: PathBuf,
    /// Makes this process a contestant that starts contexts: a file, how many, and the code for each.
    #[arg(long, hide = true, num_args = 3)]
    start: Vec<String>,
    /// Cargo passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let [file, count, code] = &options.start[..] {
        return scripts::start_contexts(file.as_ref(), count.parse()?, code);
    }
    let builder = Builder::new(&options.output.join("builds"))?;
    let chosen = PROGRAMS.into_iter().filter(|name| name.contains(&options.only));
    let goals = chosen.map(|name| built_overhead(&options, &builder, name));
    let mut goals = with_mean(goals.collect::<Result<_>>()?, "bitcode and SimpliC", 1.03);
    goals.extend(scripts::overheads(&options)?);
    if "restore".contains(&options.only) {
        goals.extend(scripts::starts(&options)?);
    }
    if "hoard".contains(&options.only) {
        goals.extend(transfer(&options)?);
    }
    print_goals(&goals);
    Ok(())
}

fn with_mean(mut goals: Vec<Goal>, group: &str, at_most: f64) -> Vec<Goal> {
    if !goals.is_empty() {
        let mean =
            goals.iter().map(|goal| goal.measured.value.ln()).sum::<f64>() / goals.len() as f64;
        let name = format!("geometric mean of {group}");
        goals.push(Goal { name, measured: mean.exp().into(), at_most });
    }
    goals
}

fn printed_by(command: &mut Command) -> Result<String> {
    let printed = String::from_utf8(command.output()?.stdout)?;
    Ok(printed.split_inclusive('\n').filter(|line| !line.starts_with("iteration ")).collect())
}

fn built_overhead(options: &Options, builder: &Builder, name: &str) -> Result<Goal> {
    let (program, argument) = match catalogue::PROGRAMS.iter().find(|it| it.name == name) {
        None => (Path::new(ROOT).join("benches/programs").join(name), None),
        Some(program) => {
            builder.compile(program, 2).map(|built| (built.bitcode, built.argument))?
        }
    };
    overhead(options, name, &program, argument, 1.05)
}

fn overhead(
    options: &Options,
    name: &str,
    program: &Path,
    argument: Option<String>,
    at_most: f64,
) -> Result<Goal> {
    let run = |flags: &[&str]| {
        let mut command = Command::new(&options.perigord);
        command
            .args(["run", "--no-cache"])
            .args(flags)
            .arg(program)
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
    let clock = if options.cpu_time { Clock::ProcessorTime } else { Clock::WholeProcess };
    let contest = Contest { title: name.into(), rounds: options.rounds, clock };
    let [pausable, ordinary] = contest.run(contestants)?;
    Ok(Goal { name: format!("pausable {name}"), ..Goal::ratio(&pausable, &ordinary, at_most) })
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
