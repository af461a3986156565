//! What it costs to cross boundaries: starting Swift, calling its runtime, and between languages.

use std::path::Path;
use std::process::{Command, ExitCode};

use clap::Parser;
use perigord_bench::{
    Clock, Contest, Contestant, Goal, Result, Timings, build, build_allocator, print_goals,
    print_table, write_json,
};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/programs");
const ITERATIONS: usize = 4;
const WARM: Clock = Clock::Iterations { count: ITERATIONS, discarded: 1 };
const STEPS: u64 = 50_000_000;

/// Times Swift's start and runtime calls against native, and crossings against one language.
#[derive(Parser)]
struct Options {
    /// How many times each contestant is started, taking turns with the others
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// The build of Perigord to time
    #[arg(long, default_value = env!("CARGO_BIN_EXE_perigord"))]
    perigord: String,
    /// Cargo passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    run(&Options::parse()).map_or_else(
        |error| {
            eprintln!("boundary: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(options: &Options) -> Result<()> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("boundary");
    std::fs::create_dir_all(&folder)?;
    build_allocator(&folder)?;
    let iterations = ITERATIONS.to_string();
    // Each of 2,000 rounds adds 0 to 999, twice.
    let total = format!("total {}\n", 2000 * 999 * 1000);
    let mut contests = vec![
        against_native(options, &folder, "hello", Clock::WholeProcess, "hello\n")?,
        against_native(options, &folder, "runtime_calls", WARM, &total)?,
        against_native(options, &folder, "short_lives", WARM, &total)?,
    ];
    for library in ["crossing.swift", "crossing.cpp"] {
        for task in ["field", "method", "callback"] {
            let contestant = |name| {
                let mut command = Command::new(&options.perigord);
                command.current_dir(PROGRAMS).args([
                    "run",
                    "crossing.js",
                    library,
                    task,
                    name,
                    &STEPS.to_string(),
                    &iterations,
                ]);
                Contestant { name, command, answer: format!("state {}\n", (3 * STEPS) & 0xFFFFF) }
            };
            let contest = Contest {
                title: format!("{task}, {library}"),
                rounds: options.rounds,
                clock: WARM,
            };
            contests
                .push((contest.title.clone(), contest.run(["within", "across"].map(contestant))?));
        }
    }

    let mut goals = Vec::new();
    for (title, timings @ [peer, ours]) in &contests {
        print_table(title, timings);
        let (measured, at_most) = match title.as_str() {
            "hello" => ((ours.summary().median() - peer.summary().median()).into(), 10.0),
            "runtime_calls" | "short_lives" => (ours.ratio_to(peer), 1.3),
            _ => (ours.ratio_to(peer), 1.2),
        };
        let unit = if title == "hello" { "ms more than" } else { "over" };
        goals.push(Goal {
            name: format!("{title}: {} {unit} {}", ours.name, peer.name),
            measured,
            at_most,
        });
    }
    print_goals(&goals);
    let contests: Vec<(&str, &[Timings])> =
        contests.iter().map(|it| (it.0.as_str(), &it.1[..])).collect();
    write_json(&folder.join("results.json"), &contests, &goals)
}

fn against_native(
    options: &Options,
    folder: &Path,
    name: &str,
    clock: Clock,
    answer: &str,
) -> Result<(String, [Timings; 2])> {
    let (executable, bitcode) = (folder.join(name), folder.join(name).with_extension("bc"));
    for (output, flags) in
        [(&executable, &["mimalloc.o"][..]), (&bitcode, &["-emit-bc", "-lto=llvm-full"])]
    {
        build(
            Command::new("swiftc")
                .current_dir(folder)
                .arg("-O")
                .args(flags)
                .arg(format!("{PROGRAMS}/{name}.swift"))
                .arg("-o")
                .arg(output),
        )?;
    }
    let mut perigord = Command::new(&options.perigord);
    perigord.args(["run", "--no-cache"]).arg(bitcode);
    let contestants = [("native", Command::new(executable)), ("perigord", perigord)].map(
        |(name, mut command)| {
            command.arg(ITERATIONS.to_string());
            Contestant { name, command, answer: answer.into() }
        },
    );
    let rounds = options.rounds * if matches!(clock, Clock::WholeProcess) { 15 } else { 1 };
    Ok((name.into(), Contest { title: name.into(), rounds, clock }.run(contestants)?))
}
