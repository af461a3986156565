//! Recursive Fibonacci in SimpliC beside gcc, Twig's in both tiers, and Bough's objects beside node.
//! Whole processes are timed, so starting and compiling count.

#[path = "../examples/bough/bough/mod.rs"]
mod bough;
#[path = "../examples/twig/twig/mod.rs"]
mod twig;

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use perigord_bench::{
    Clock, Contest, Contestant, Goal, Result, Timings, build, print_goals, print_table,
};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/programs");
const ROUNDS: usize = 5;
const AS_C: &str = "#include <stdio.h>\nstatic void print(int n) { printf(\"%d\\n\", n); }\n";

fn main() -> Result<()> {
    // This program is also the `perigord` that it times, so that it has the tutorial's languages.
    if env::args().nth(1).is_some_and(|word| word == "run") {
        perigord::cli::main(|engine| engine.with_language(twig::Twig).with_language(bough::Bough));
    }
    let plain = beside_gcc("fib.simplic", format!("{}\n", fibonacci(42)))?;
    let calls = 2 * fibonacci(43) - 1;
    let nested = beside_gcc("nested_fib.simplic", format!("{}\n{calls}\n", fibonacci(42)))?;
    let answer = format!("{}\n", fibonacci(37));
    let tiers =
        [perigord("--jit", "fib.twig", &answer)?, perigord("--interp", "fib.twig", &answer)?];
    let [compiled, interpreted] = race("fib.twig", tiers)?;
    let (mut node, answer) = (Command::new("node"), format!("{}\n", 6 * 300_000_000));
    node.arg(Path::new(PROGRAMS).join("vectors.js"));
    let bough = perigord("--jit", "vectors.bough", &answer)?;
    let [bough, node] =
        race("vectors.bough", [bough, Contestant { name: "node", command: node, answer }])?;
    let goal = |name: &str, timings, peer, at_most| Goal {
        name: name.into(),
        ..Goal::ratio(timings, peer, at_most)
    };
    print_goals(&[
        goal("SimpliC / gcc -O2", &plain[0], &plain[2], 1.3),
        goal("SimpliC / gcc no-inline", &plain[0], &plain[1], 1.3),
        goal("nested / gcc no-inline", &nested[0], &nested[1], 1.3),
        goal("Twig --jit / --interp", &compiled, &interpreted, 1.0 / 8.0),
        goal("Bough / node", &bough, &node, 1.0),
    ]);
    Ok(())
}

fn fibonacci(n: u32) -> u64 {
    (0..n).fold((0, 1), |(this, next), _| (next, this + next)).0
}

fn perigord(name: &'static str, program: &str, answer: &str) -> Result<Contestant> {
    let mut command = Command::new(env::current_exe()?);
    command.args(["run", name]).arg(Path::new(PROGRAMS).join(program));
    Ok(Contestant { name, command, answer: answer.into() })
}

fn beside_gcc(program: &str, answer: String) -> Result<[Timings; 3]> {
    let source = Path::new(env!("CARGO_TARGET_TMPDIR")).join(program).with_extension("c");
    fs::write(&source, AS_C.to_owned() + &fs::read_to_string(Path::new(PROGRAMS).join(program))?)?;
    let gcc = |name: &'static str, flags: &[&str]| -> Result<Contestant> {
        let built = source.with_extension(name);
        build(Command::new("gcc").arg("-O2").args(flags).arg(&source).arg("-o").arg(&built))?;
        Ok(Contestant { name, command: Command::new(built), answer: answer.clone() })
    };
    let without_inlining = gcc("gcc no-inline", &["-fno-inline", "-fno-optimize-sibling-calls"])?;
    race(program, [perigord("--jit", program, &answer)?, without_inlining, gcc("gcc -O2", &[])?])
}

fn race<const N: usize>(title: &str, contestants: [Contestant; N]) -> Result<[Timings; N]> {
    let timings = Contest { title: title.into(), rounds: ROUNDS, clock: Clock::WholeProcess }
        .run(contestants)?;
    print_table(title, &timings);
    Ok(timings)
}
