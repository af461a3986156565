//! Each kind of crossing into a C library, beside other runtimes' ways to make it.

use std::path::Path;
use std::process::{Command, ExitCode};

use clap::Parser;
use perigord_bench::{
    Clock, Contest, Contestant, Goal, Result, build, install_packages, print_goals, print_markdown,
};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/programs/ffi");
const ITERATIONS: usize = 6;
const STEPS: u64 = 1_000_000;
/// Perigord's two, and then the peers.
const BINDINGS: [&str; 5] = ["source", "header", "koffi", "addon", "bun"];
/// Each with its result, which follows from the library's source.
const TASKS: [(&str, u64); 7] = [
    ("scalars", (3 * STEPS) & 0xFFFFF),
    ("string in", STEPS / 4 * (2 + 8 + 2 + 7)),
    ("new string in", STEPS / 4 * (2 + 8 + 2 + 7)),
    ("string out", STEPS / 4 * (6 + 7 + 9 + 8)),
    ("buffer", STEPS % 256),
    ("struct", STEPS * STEPS / 2),
    ("callback", (3 * STEPS) & 0xFFFFF),
];

/// Times calls of one C library from Perigord, from node with koffi and with an addon, and from Bun.
#[derive(Parser)]
struct Options {
    /// How many times each contestant is started, taking turns with the others
    #[arg(long, default_value_t = 5)]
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
            eprintln!("ffi: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(options: &Options) -> Result<()> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ffi");
    std::fs::create_dir_all(&folder)?;
    let packages = install_packages(PROGRAMS.as_ref())?;
    for (output, sources) in [("library.so", &[][..]), ("addon.node", &["addon.c"])] {
        let mut cc = Command::new("cc");
        cc.args(["-O2", "-shared", "-fPIC", "-fno-semantic-interposition", "library.c"]);
        cc.args(sources).arg("-I").arg(packages.join("node-api-headers/include"));
        build(cc.arg("-o").arg(folder.join(output)).current_dir(PROGRAMS))?;
    }

    let heading = ["ns for a call"].into_iter().chain(BINDINGS).map(String::from);
    let (mut rows, mut goals) = (vec![heading.collect()], Vec::new());
    for (task, state) in TASKS {
        let contestant = |name| {
            let mut command = match name {
                "bun" => Command::new(packages.join(".bin/bun")),
                "koffi" | "addon" => Command::new("node"),
                _ => Command::new(&options.perigord),
            };
            command.current_dir(PROGRAMS).args(["main.js", name]).arg(&folder).arg(task);
            command.args([STEPS.to_string(), ITERATIONS.to_string()]);
            Contestant { name, command, answer: format!("state {state}\n") }
        };
        let clock = Clock::Iterations { count: ITERATIONS, discarded: 2 };
        let contest = Contest { title: task.into(), rounds: options.rounds, clock };
        let timings = contest.run(BINDINGS.map(contestant))?;
        let each = timings.iter().map(|it| it.summary().median() * 1e6 / STEPS as f64);
        rows.push([task.into()].into_iter().chain(each.map(|it| format!("{it:.1}"))).collect());
        let (ours, peers) = timings.split_at(2);
        let best =
            peers.iter().min_by(|a, b| a.summary().median().total_cmp(&b.summary().median()));
        for subject in ours {
            let goal = Goal::ratio(subject, best.expect("there are three"), 1.0);
            goals.push(Goal { name: format!("{task}: {}", goal.name), ..goal });
        }
    }
    print_markdown(&rows);
    print_goals(&goals);
    Ok(())
}
