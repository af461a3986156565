//! Which programs race against which peers, and the goals that they are held to.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use clap::ValueEnum;
use perigord_bench::{Clock, Result};

use crate::Suite;
use crate::programs::{
    Built, CLIFFS, COMPILED, SCRIPTS, UNOPTIMISED, compile, copies, is_clangs, packages, repeating,
    source,
};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Part {
    /// -O2 bitcode beside the native build and lli
    Optimised,
    /// -O0 bitcode beside the native -O0 build
    Unoptimised,
    /// JavaScript beside node
    Scripts,
    /// C, C++ and scripts once they have run in the same process, beside their peers
    Warm,
    /// --interp beside the native build and node --jitless
    Interpreter,
    /// Hello world and SQLite's `select 1`, beside lli and node
    Start,
    /// Programs that are hard on a compiler, beside --interp
    Cliffs,
    /// Loading and compiling ten copies of SQLite, beside one
    Growth,
    /// --profile beside an ordinary run
    Profiled,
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
    pub fn run(&mut self, part: Part) -> Result<()> {
        let (options, first) = (self.options, self.contests.len());
        let (rounds, builds) = (options.rounds, options.output.join("builds"));
        let chosen = |names: &'static [&'static str]| {
            names.iter().filter(|name| name.contains(&options.only))
        };
        let select_one = Some("select 1".to_owned());
        let ours = |tier: &str, file: &Path, argument: &_| {
            ("perigord", command(&options.perigord, &["run", tier], Some(file), argument))
        };
        let native = |built: &Built| ("native", command(&built.native, &[], None, &built.argument));
        let lli =
            |built: &Built| ("lli", command("lli-22", &[], Some(&built.bitcode), &built.argument));
        self.clock = match part {
            Part::Warm => Clock::Iterations { count: 3, discarded: 1 },
            _ => Clock::WholeProcess,
        };
        match part {
            Part::Optimised => {
                for name in chosen(COMPILED) {
                    let (built, title) = (compile(name, 2, &builds)?, format!("{name} -O2"));
                    let ours = ours("--jit", &built.bitcode, &built.argument);
                    // lli cannot find these languages' libraries.
                    match is_clangs(name) {
                        false => self.race(title, rounds, [ours, native(&built)])?,
                        true => self.race(title, rounds, [ours, native(&built), lli(&built)])?,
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
            Part::Warm => {
                for name in chosen(COMPILED).filter(|name| is_clangs(name)) {
                    let built = repeating(compile(name, 2, &builds)?)?;
                    let ours = ours("--jit", &built.bitcode, &built.argument);
                    self.race(format!("{name} warm"), 1, [ours, native(&built)])?;
                }
                let (driver, packages) =
                    (source("repeat.js"), Some(packages()?.display().to_string()));
                for name in chosen(SCRIPTS).filter(|name| name.ends_with(".js")) {
                    let node = ("node", command("node", &[], Some(&driver), &packages));
                    let mut pair = [ours("--jit", &driver, &packages), node];
                    pair.iter_mut().for_each(|(_, command)| _ = command.arg(source(name)));
                    self.race(format!("{name} warm"), 1, pair)?;
                }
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
                let first = self.contests.len();
                let built = Built { argument: select_one, ..compile("sqlite", 2, &builds)? };
                let ours = ours("--jit", &built.bitcode, &built.argument);
                self.race("sqlite select 1".into(), rounds, [ours, lli(&built)])?;
                self.judge("select 1 / lli", first, None, Some(0.1));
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
            Part::Growth => {
                let sqlite = compile("sqlite", 2, &builds)?;
                let (one, ten) = (copies(&sqlite, 1)?, copies(&sqlite, 10)?);
                let eager = ["run", "--jit-sync", "--jit-threshold", "2"];
                for (title, flags) in [("loading", &["run", "--interp"][..]), ("compiling", &eager)]
                {
                    let run = |file| command(&options.perigord, flags, Some(file), &select_one);
                    let pair = [("ten copies", run(&ten)), ("one copy", run(&one))];
                    self.race(format!("{title} sqlite"), rounds, pair)?;
                }
                self.judge("ten copies / one", first, None, Some(12.0));
            }
            Part::Profiled => {
                let profile = format!("--profile={}", options.output.join("run.folded").display());
                for name in
                    chosen(&["queens.c", "search_tree.swift", "lua", "trees.js", "closures.js"])
                {
                    let (file, argument) = match name.ends_with(".js") {
                        true => (source(name), None),
                        false => compile(name, 2, &builds).map(|it| (it.bitcode, it.argument))?,
                    };
                    let profiled = ("profiled", ours(&profile, &file, &argument).1);
                    let pair = [profiled, ours("--jit", &file, &argument)];
                    self.race(format!("{name} --profile"), rounds, pair)?;
                }
                self.judge("--profile / without", first, None, Some(1.1));
            }
        }
        Ok(())
    }
}
