//! The pi case study: the three scenarios of `examples/pi` beside native Swift and node.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::Parser;
use num_bigint::BigInt;
use perigord_bench::{
    Clock, Contest, Contestant, Goal, ROOT, Result, Timings, box_plot, build, build_allocator,
    print_goals, print_table, warm_up_plot, write_json,
};

const INTERPRETED_DIGITS: usize = 500;
const CALLS: u64 = 200_000_000;
/// For the side contests, whose size is fixed.
const SHORT_RUN: Clock = Clock::Iterations { count: SHORT_ITERATIONS, discarded: 1 };
const SHORT_ITERATIONS: usize = 4;

/// Times the pi case study.
///
/// The method is the thesis's: 100 iterations, the first 30 discarded. It takes about a quarter of
/// an hour, or four minutes with --digits 1000. The thesis's --digits 10000 takes hours.
#[derive(Parser)]
struct Options {
    /// Hexadecimal digits of pi in one iteration
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    digits: u16,
    /// Iterations in one process
    #[arg(long, default_value_t = 100)]
    iterations: usize,
    /// How many of a process's first iterations count as warm-up
    #[arg(long, default_value_t = 30)]
    discard: usize,
    /// How many times each contestant is started, taking turns with the others
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// The build of Perigord to time
    #[arg(long, default_value = option_env!("CARGO_BIN_EXE_perigord").unwrap_or("perigord"))]
    perigord: PathBuf,
    /// The folder for the builds, the JSON and the plots
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/case_study"))]
    output: PathBuf,
    /// Cargo passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("case_study: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    let built = std::path::absolute(options.output.join("build"))?;
    std::fs::create_dir_all(&built)?;
    compile_swift(&built)?;

    let title = format!("{} digits of pi", options.digits);
    let scenarios = time_scenarios(options, &title, &built)?;
    print_table(&title, &scenarios);
    let calls_title = format!("{CALLS} calls of a one-line method");
    let calls = time_calls(options, &calls_title, &built)?;
    print_table(&calls_title, &calls);
    let interpreter_title = format!("{INTERPRETED_DIGITS} digits without the compiler");
    let interpreter = time_interpreter(options, &interpreter_title, &built)?;
    print_table(&interpreter_title, &interpreter);

    let [native, swift, mixed, js, node] = &scenarios;
    let peak = swift.peak_megabytes.max(mixed.peak_megabytes).max(js.peak_megabytes);
    let goals = [
        Goal::ratio(swift, native, 0.65),
        Goal::ratio(mixed, native, 0.9),
        Goal::ratio(mixed, swift, 1.02),
        Goal::ratio(js, swift, 1.05),
        Goal::ratio(js, node, 0.6),
        Goal::ratio(&calls[1], &calls[0], 1.2),
        Goal::ratio(&interpreter[1], &interpreter[0], 20.0),
        Goal { name: "peak memory, MB".into(), measured: peak.into(), at_most: 40.0 },
    ];
    print_goals(&goals);

    let contests: [(&str, &[Timings]); 3] =
        [(&title, &scenarios), (&calls_title, &calls), (&interpreter_title, &interpreter)];
    write_json(&options.output.join("results.json"), &contests, &goals)?;
    box_plot(&options.output.join("box.svg"), &title, &scenarios)?;
    warm_up_plot(&options.output.join("warm-up.svg"), &title, &scenarios)?;
    println!("\nEvery answer was right. JSON and plots are in {}", options.output.display());
    Ok(())
}

/// The native class is in a library of its own, so that its caller can no more specialise it
/// ahead of time than a script can.
fn compile_swift(folder: &Path) -> Result<()> {
    let swiftc = |source: &str, flags: &str| {
        let mut command = Command::new("swiftc");
        command.current_dir(folder).arg("-O").arg(Path::new(ROOT).join(source));
        build(command.args(flags.split(' ')))
    };
    swiftc("examples/pi/pi.swift", "-emit-library -emit-module -module-name Pi")?;
    build_allocator(folder)?;
    let link = "-I . -L . -lPi mimalloc.o -Xlinker -rpath=$ORIGIN -o native";
    swiftc("benches/programs/pi_main.swift", link)?;
    swiftc("benches/programs/call.swift", "-g -parse-as-library -emit-bc -lto=llvm-full -o call.bc")
}

fn time_scenarios(options: &Options, title: &str, built: &Path) -> Result<[Timings; 5]> {
    let pi = PiTask::new(options.digits.into(), options.iterations);
    let mut node = Command::new("node");
    node.arg(Path::new(ROOT).join("examples/pi/js.js"));
    let clock = Clock::Iterations { count: options.iterations, discarded: options.discard };
    Contest { title: title.into(), rounds: options.rounds, clock }.run([
        pi.for_checksum("native", Command::new(built.join("native"))),
        pi.for_checksum("swift", perigord(options, "--jit", "examples/pi/swift.js")),
        pi.for_digits("mixed", perigord(options, "--jit", "examples/pi/mixed.js")),
        pi.for_digits("js", perigord(options, "--jit", "examples/pi/js.js")),
        pi.for_digits("node", node),
    ])
}

fn time_calls(options: &Options, title: &str, built: &Path) -> Result<[Timings; 2]> {
    let contestant = |name, bitcode: Option<PathBuf>| {
        let mut command = perigord(options, "--jit", "benches/programs/call.js");
        command.args([CALLS.to_string(), SHORT_ITERATIONS.to_string()]).args(bitcode);
        let answer = format!("state {}\n", (CALLS * (CALLS - 1) / 2) & 0xFFFFF);
        Contestant { name, command, answer }
    };
    Contest { title: title.into(), rounds: options.rounds, clock: SHORT_RUN }.run([
        contestant("js method", None),
        contestant("swift method", Some(built.join("call.bc"))),
    ])
}

fn time_interpreter(options: &Options, title: &str, built: &Path) -> Result<[Timings; 2]> {
    let pi = PiTask::new(INTERPRETED_DIGITS, SHORT_ITERATIONS);
    Contest { title: title.into(), rounds: options.rounds, clock: SHORT_RUN }.run([
        pi.for_checksum("native", Command::new(built.join("native"))),
        pi.for_checksum("--interp", perigord(options, "--interp", "examples/pi/swift.js")),
    ])
}

fn perigord(options: &Options, tier: &str, script: &str) -> Command {
    let mut command = Command::new(&options.perigord);
    command.args(["run", "--no-cache", tier]).arg(Path::new(ROOT).join(script));
    command
}

/// The arguments that the programs of the case study take, and what they must print for them.
struct PiTask {
    arguments: [String; 2],
    digits: String,
    checksum: String,
}

impl PiTask {
    fn new(count: usize, iterations: usize) -> Self {
        let digits = hexadecimal_digits_of_pi(count);
        let values = digits.chars().filter_map(|digit| digit.to_digit(16));
        let checksum = values.fold(0, |folded, digit| (folded * 16 + digit) % 1_000_003);
        Self {
            arguments: [count.to_string(), iterations.to_string()],
            digits: format!("pi 3.{digits}\n"),
            checksum: format!("checksum {checksum}\n"),
        }
    }

    fn for_checksum(&self, name: &'static str, mut command: Command) -> Contestant {
        command.args(&self.arguments);
        Contestant { name, command, answer: self.checksum.clone() }
    }

    fn for_digits(&self, name: &'static str, command: Command) -> Contestant {
        let answer = format!("{}{}", self.digits, self.checksum);
        Contestant { answer, ..self.for_checksum(name, command) }
    }
}

/// The digits after the point by Machin's formula in exact integers, which has nothing in common
/// with the contestants' method.
fn hexadecimal_digits_of_pi(count: usize) -> String {
    const SPARE_DIGITS: usize = 16;
    let one = BigInt::from(1) << (4 * (count + SPARE_DIGITS));
    let arctangent_of_inverse = |x: i32| {
        let (mut sum, mut power, mut odd) = (BigInt::ZERO, &one / x, 1);
        while power != BigInt::ZERO {
            sum += &power / odd;
            power /= -x * x;
            odd += 2;
        }
        sum
    };
    let pi: BigInt = 16 * arctangent_of_inverse(5) - 4 * arctangent_of_inverse(239);
    pi.to_str_radix(16)[1..=count].to_owned()
}
