//! Interpreters with hints, against their own native builds. Whole processes are timed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::Parser;
use perigord_bench::{
    Clock, Contest, Contestant, ROOT, Result, Summary, Timings, build, build_allocator,
    crate_folder, output_of, print_markdown,
};

const COLD: &str = "cold";
const SECOND: &str = "second run";

/// Each Lua program's argument for a job of several seconds.
const LONG: [(&str, &str); 10] = [
    ("binary_trees", "17"),
    ("fannkuch", "11"),
    ("fasta", "200000"),
    ("fibonacci", "40"),
    ("heapsort", "500000"),
    ("k_nucleotide", "10000000"),
    ("mandelbrot", "3200"),
    ("n_body", "4000000"),
    ("queens", "13"),
    ("spectral_norm", "2500"),
];

/// Prints how many times as fast as its native build each interpreter is under Perigord.
#[derive(Parser)]
struct Options {
    /// Any of lua, lua-long and sprig
    #[arg(default_values = ["lua", "lua-long", "sprig"])]
    parts: Vec<String>,
    /// How many times each contestant is started, taking turns with the others
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// The build of Perigord to time
    #[arg(long, default_value = env!("CARGO_BIN_EXE_perigord"))]
    perigord: PathBuf,
    /// Cargo passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

/// Two builds of one interpreter.
struct Interpreter {
    native: PathBuf,
    hinted: PathBuf,
    /// Its programs' extension, and their folder's name.
    language: &'static str,
}

fn main() -> ExitCode {
    let outcome = run(&Options::parse()).inspect_err(|error| eprintln!("interpreters: {error}"));
    outcome.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(options: &Options) -> Result<()> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("interpreters");
    fs::create_dir_all(&folder)?;
    build_allocator(&folder)?;
    for part in &options.parts {
        let (interpreter, arguments) = match part.as_str() {
            "lua" => (lua(&folder)?, &[][..]),
            "lua-long" => (lua(&folder)?, &LONG[..]),
            "sprig" => (sprig(&folder)?, &[][..]),
            _ => return Err(format!("there is no part `{part}`").into()),
        };
        let programs = Path::new(ROOT).join("benches/programs").join(interpreter.language);
        let mut programs =
            fs::read_dir(programs)?.map(|it| Ok(it?.path())).collect::<Result<Vec<_>>>()?;
        programs.sort();
        let mut results = Vec::new();
        for program in &programs {
            let name = program.file_stem().unwrap_or_default().display().to_string();
            let argument = arguments.iter().find(|it| it.0 == name).map(|it| it.1);
            results.push((name, race(options, &interpreter, program, argument)?));
        }
        println!("\n{part}: times as fast as native");
        print_speeds(&results);
    }
    Ok(())
}

/// The native build is of Lua as its authors wrote it.
fn lua(folder: &Path) -> Result<Interpreter> {
    let example = Path::new(ROOT).join("examples/lua");
    let clang = || {
        let mut clang = Command::new("clang-22");
        clang.arg("-O2").arg(example.join("lua.c")).current_dir(folder);
        clang
    };
    let original = crate_folder("examples/lua", "lua-src")?.join("lua-5.4.7");
    build(clang().arg("-I").arg(original).args(["mimalloc.o", "-lm", "-o", "lua"]))?;
    let patched = output_of(&mut Command::new(example.join("sources")))?;
    let include = format!("-I{ROOT}/frontend-llvm/include");
    let flags = ["-DPERIGORD", "-c", "-emit-llvm", "-o", "lua.bc"];
    build(clang().args(["-I", patched.trim_end(), &include]).args(flags))?;
    Ok(Interpreter { native: folder.join("lua"), hinted: folder.join("lua.bc"), language: "lua" })
}

fn sprig(folder: &Path) -> Result<Interpreter> {
    let rustc = |flags: &str, source: &str| {
        let common = "--edition=2024 -Copt-level=3 -Ccodegen-units=1";
        let flags = common.split(' ').chain(flags.split(' '));
        build(
            Command::new("rustc").args(flags).arg(Path::new(ROOT).join(source)).current_dir(folder),
        )
    };
    let hints = "--crate-type=rlib --crate-name=perigord_hints";
    let uses_hints = "--extern perigord_hints=libperigord_hints.rlib";
    rustc(hints, "hints/src/lib.rs")?;
    rustc(&format!("{uses_hints} -Clink-arg=mimalloc.o -o sprig"), "examples/sprig/main.rs")?;
    rustc(&format!("{hints} --cfg perigord"), "hints/src/lib.rs")?;
    rustc(&format!("{uses_hints} --emit=llvm-bc=sprig.bc"), "examples/sprig/main.rs")?;
    let (native, hinted) = (folder.join("sprig"), folder.join("sprig.bc"));
    Ok(Interpreter { native, hinted, language: "sprig" })
}

/// The native build's timings come first.
fn race(
    options: &Options,
    Interpreter { native, hinted, language }: &Interpreter,
    program: &Path,
    argument: Option<&str>,
) -> Result<Vec<Timings>> {
    let answer = output_of(Command::new(native).arg(program).args(argument))?;
    let perigord = |words: &[&str]| {
        let mut command = Command::new(&options.perigord);
        command.env("PERIGORD_CACHE", native.with_file_name("cache")).args(words);
        command
    };
    let contestant = |name, mut command: Command| {
        command.args([COLD, SECOND].contains(&name).then_some(hinted)).arg(program).args(argument);
        Contestant { name, command, answer: answer.clone() }
    };
    let prepare = |contestant: &mut Contestant| {
        if contestant.name == SECOND {
            build(&mut perigord(&["cache", "clear"]))?;
            build(&mut contestant.command)?;
        }
        build(&mut perigord(&["cache", "wait"]))
    };
    let title = program.file_name().unwrap_or_default().display().to_string();
    let contest = Contest { title, rounds: options.rounds, clock: Clock::WholeProcess };
    let own = contestant("native", Command::new(native));
    let cold = contestant(COLD, perigord(&["run", "--no-cache"]));
    let second = contestant(SECOND, perigord(&["run"]));
    Ok(if *language == "lua" {
        let limit = contestant("LuaJIT", Command::new("luajit"));
        contest.run_with([own, cold, second, limit], prepare)?.into()
    } else {
        contest.run_with([own, cold, second], prepare)?.into()
    })
}

fn print_speeds(results: &[(String, Vec<Timings>)]) {
    let row = |name: &str, cells: Vec<String>| [vec![name.to_owned()], cells].concat();
    let contestants = &results[0].1;
    let mut rows = vec![row("program", contestants.iter().map(|it| it.name.into()).collect())];
    let mut columns = vec![Vec::new(); contestants.len() - 1];
    for (name, timings) in results {
        let mut cells = vec![format!("{:.1} s", timings[0].summary().median() / 1e3)];
        for (column, other) in columns.iter_mut().zip(&timings[1..]) {
            cells.push(format!("{:.2}", column.push_mut(timings[0].ratio_to(other).value)));
        }
        rows.push(row(name, cells));
    }
    let mut add = |name, statistic: fn(&[f64]) -> f64| {
        let cells = columns.iter().map(|column| format!("{:.2}", statistic(column)));
        rows.push(row(name, [String::new()].into_iter().chain(cells).collect()));
    };
    add("geometric mean", |all| all.iter().product::<f64>().powf(1.0 / all.len() as f64));
    add("median", |all| Summary::of(all).median());
    add("worst", |all| Summary::of(all).quartiles[0]);
    print_markdown(&rows);
}
