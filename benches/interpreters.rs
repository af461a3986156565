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

/// What makes clang give bitcode with hints, in the file that follows.
const HINTED_C: [&str; 5] = [
    concat!("-I", env!("CARGO_MANIFEST_DIR"), "/frontend-llvm/include"),
    "-DPERIGORD",
    "-c",
    "-emit-llvm",
    "-o",
];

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
    /// Any of lua, lua-long, sprig and wren
    #[arg(default_values = ["lua", "lua-long", "sprig", "wren"])]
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
    programs: Vec<PathBuf>,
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
            "wren" => (wren(&folder)?, &[][..]),
            _ => return Err(format!("there is no part `{part}`").into()),
        };
        let mut results = Vec::new();
        for program in &interpreter.programs {
            let name = program.file_stem().unwrap_or_default().display().to_string();
            let argument = arguments.iter().find(|it| it.0 == name).map(|it| it.1);
            results.push((name, race(options, &interpreter, program, argument)?));
        }
        println!("\n{part}: times as fast as native");
        print_speeds(&results);
    }
    Ok(())
}

/// The files of a folder that have this extension, in order.
fn programs_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut programs =
        fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect::<Result<Vec<_>>>()?;
    programs.retain(|it| it.extension().is_some_and(|it| it == extension));
    programs.sort();
    Ok(programs)
}

fn own_programs(language: &str) -> Result<Vec<PathBuf>> {
    programs_in(&Path::new(ROOT).join("benches/programs").join(language), language)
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
    build(clang().args(["-I", patched.trim_end()]).args(HINTED_C).arg("lua.bc"))?;
    Ok(Interpreter {
        native: folder.join("lua"),
        hinted: folder.join("lua.bc"),
        programs: own_programs("lua")?,
    })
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
    Ok(Interpreter { native, hinted, programs: own_programs("sprig")? })
}

/// The native build is of Wren as its authors wrote it, and the programs are theirs.
fn wren(folder: &Path) -> Result<Interpreter> {
    let ours = Path::new(ROOT).join("benches/programs/wren");
    let theirs = crate_folder("benches/programs/suite/libraries/sources", "wren-sys")?.join("wren");
    let (original, patched) = (theirs.join("src"), folder.join("hinted-wren"));
    build(Command::new("cp").arg("-RT").args([&original, &patched]))?;
    build(
        Command::new("patch")
            .args(["-p1", "-i"])
            .arg(ours.join("hints.patch"))
            .current_dir(&patched),
    )?;
    let clang = |sources: &Path| {
        let mut clang = Command::new("clang-22");
        clang.arg("-O2").arg(ours.join("wren.c")).current_dir(folder);
        for part in ["", "include", "optional", "vm"] {
            clang.arg("-I").arg(sources.join(part));
        }
        clang
    };
    build(clang(&original).args(["mimalloc.o", "-lm", "-o", "wren"]))?;
    build(clang(&patched).args(HINTED_C).arg("wren.bc"))?;
    let mut programs = programs_in(&theirs.join("test/benchmark"), "wren")?;
    // Two time Wren's C interface, and need a host of their own.
    programs
        .retain(|it| !it.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"api_"));
    Ok(Interpreter { native: folder.join("wren"), hinted: folder.join("wren.bc"), programs })
}

/// The native build's timings come first.
fn race(
    options: &Options,
    Interpreter { native, hinted, .. }: &Interpreter,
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
    Ok(if program.extension().is_some_and(|it| it == "lua") {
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
