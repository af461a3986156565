//! Which programs race against which peers, and the goals that they are held to.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use clap::ValueEnum;
use perigord_bench::{Clock, Result};

use crate::Suite;
use crate::builder::{Built, source};
use crate::cached;
use crate::catalogue::{PROGRAMS, Program, SQLITE};
use crate::generated::{CLIFFS, cliff, copies, repeating, shortened};
use crate::javascript::Running;
use crate::packages::node_modules;

/// Unoptimised C++, Rust and Swift take minutes.
const UNOPTIMISED: &[&str] =
    &["queens.c", "orbits.c", "sieve.c", "hashing.c", "trees.c", "expressions.cpp", "lua"];
const SCRIPTS: &[&str] = &[
    "trees.js",
    "orbits.js",
    "arrays.js",
    "closures.js",
    "strings.js",
    "expressions.js",
    "real/acorn.js",
    "real/marked.mjs",
];

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Part {
    /// -O2 bitcode beside the native build: with no cache, in its first run and in its second
    Optimised,
    /// The same for jobs of about 50 ms, and for SQLite's `select 1`
    Short,
    /// -O0 bitcode beside the native -O0 build
    Unoptimised,
    /// npm packages beside node: with no cache, in their first run and in their second
    Packages,
    /// The same in runs of ten seconds, once they are warm
    PackagesWarm,
    /// The same under --interp, beside node --jitless
    PackagesInterpreted,
    /// The same beside QuickJS, whose qjs must be on the PATH
    PackagesQuickjs,
    /// JavaScript's built-ins in hot loops, beside node
    BuiltIns,
    /// Large collections beside small ones, and allocation beside a large heap
    Sizes,
    /// Small scripts beside node
    Scripts,
    /// C, C++ and scripts once they have run in the same process, beside their peers
    Warm,
    /// --interp beside the native build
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
    /// Builds those of the wanted programs that the options select.
    fn build(
        &mut self,
        level: u8,
        wanted: impl Fn(&Program) -> bool,
    ) -> Vec<(&'static Program, Built)> {
        let (only, groups) = (&self.options.only, &self.options.groups);
        let programs = PROGRAMS.iter().filter(|it| {
            wanted(it)
                && it.name.contains(only)
                && (groups.is_empty() || groups.contains(&it.group))
        });
        let built = programs.filter_map(|program| {
            let built = self.builder.compile(program, level);
            Some((program, self.results.unless_failed(program.name, built)?))
        });
        built.collect()
    }

    pub fn run(&mut self, part: Part) -> Result<()> {
        let (options, first) = (self.options, self.results.outcomes.len());
        let (rounds, builder) = (options.rounds, self.builder);
        let chosen = |names: &'static [&'static str]| {
            names.iter().filter(|name| name.contains(&options.only))
        };
        let select_one = Some("select 1".to_owned());
        let ours = |tier: &str, file: &Path, argument: &_| {
            (
                "perigord",
                command(&options.perigord, &["run", "--no-cache", tier], Some(file), argument),
            )
        };
        let native = |built: &Built| ("native", command(&built.native, &[], None, &built.argument));
        let lli =
            |built: &Built| ("lli", command("lli-22", &[], Some(&built.bitcode), &built.argument));
        let four_ways = |built: &Built| {
            let [first, second] = cached::contestants(options, &built.bitcode, &built.argument);
            [ours("--jit", &built.bitcode, &built.argument), native(built), first, second]
        };
        self.clock = match part {
            Part::Warm => Clock::Iterations { count: 3, discarded: 1 },
            _ => Clock::WholeProcess,
        };
        match part {
            Part::Optimised => {
                for (program, built) in self.build(2, |_| true) {
                    let title = format!("{} -O2", program.name);
                    let [cold, native, first, second] = four_ways(&built);
                    // lli cannot find the libraries of Rust and Swift.
                    let outcome = match options.lli && program.is_clangs() {
                        false => self.race(title, rounds, [cold, native, first, second]),
                        true => {
                            self.race(title, rounds, [cold, native, first, second, lli(&built)])
                        }
                    };
                    if let Some(outcome) = outcome {
                        outcome.program = Some(program);
                    }
                }
                self.results.judge_headline(first);
            }
            Part::Short => {
                for program in PROGRAMS.iter().filter(|it| it.name.contains(&options.only)) {
                    let built =
                        self.results.unless_failed(program.name, shortened(program, builder));
                    if let Some(built) = built.flatten() {
                        self.race(format!("{} short", program.name), rounds, four_ways(&built));
                    }
                }
                self.results.judge_cache("short", first, "native", 1.5);
                let built = Built { argument: select_one, ..builder.compile(&SQLITE, 2)? };
                self.race("sqlite select 1".into(), 5 * rounds, four_ways(&built));
            }
            Part::Unoptimised => {
                for (program, built) in self.build(0, |it| UNOPTIMISED.contains(&it.name)) {
                    self.race(
                        format!("{} -O0", program.name),
                        rounds,
                        [ours("--jit", &built.bitcode, &built.argument), native(&built)],
                    );
                }
                self.results.judge("-O0 / native", first, Some(0.7), None);
            }
            Part::Packages => self.race_packages(Running::Once)?,
            Part::PackagesWarm => self.race_packages(Running::Warm)?,
            Part::PackagesInterpreted => self.race_packages(Running::Interpreted)?,
            Part::PackagesQuickjs => self.race_packages(Running::BesideQuickjs)?,
            Part::BuiltIns => self.race_built_ins()?,
            Part::Sizes => self.race_sizes()?,
            Part::Scripts => {
                let packages = Some(node_modules()?.to_string_lossy().into_owned());
                for name in chosen(SCRIPTS) {
                    let node = ("node", command("node", &[], Some(&source(name)), &packages));
                    self.race(
                        name.to_string(),
                        rounds,
                        [ours("--jit", &source(name), &packages), node],
                    );
                }
                self.results.judge("JavaScript / node", first, Some(2.0), Some(4.0));
            }
            Part::Warm => {
                for (Program { name, .. }, once) in self.build(2, Program::is_clangs) {
                    let built = repeating(once, builder)?;
                    let ours = ours("--jit", &built.bitcode, &built.argument);
                    self.race(format!("{name} warm"), 1, [ours, native(&built)]);
                }
                let (driver, packages) =
                    (source("repeat.js"), Some(node_modules()?.display().to_string()));
                for name in chosen(SCRIPTS).filter(|name| name.ends_with(".js")) {
                    let node = ("node", command("node", &[], Some(&driver), &packages));
                    let mut pair = [ours("--jit", &driver, &packages), node];
                    pair.iter_mut().for_each(|(_, command)| _ = command.arg(source(name)));
                    self.race(format!("{name} warm"), 1, pair);
                }
            }
            Part::Interpreter => {
                let interpreted = |it: &Program| ["queens.c", "trees.c", "lua"].contains(&it.name);
                for (Program { name, .. }, built) in self.build(2, interpreted) {
                    let pair = [ours("--interp", &built.bitcode, &built.argument), native(&built)];
                    let outcome = self.race(format!("{name} --interp"), rounds, pair);
                    let goal = outcome.map(|it| it.goal(10.0));
                    self.results.goals.extend(goal);
                }
            }
            Part::Start => {
                let (built, script) =
                    (builder.compile(&Program::own("hello.c"), 2)?, source("hello.js"));
                self.race(
                    "hello.c".into(),
                    10 * rounds,
                    [ours("--jit", &built.bitcode, &None), lli(&built)],
                );
                let node = ("node", command("node", &[], Some(&script), &None));
                self.race("hello.js".into(), 10 * rounds, [ours("--jit", &script, &None), node]);
                self.results.judge("hello / lli or node", first, None, Some(0.25));
                let first = self.results.outcomes.len();
                let built = Built { argument: select_one, ..builder.compile(&SQLITE, 2)? };
                let ours = ours("--jit", &built.bitcode, &built.argument);
                self.race("sqlite select 1".into(), rounds, [ours, lli(&built)]);
                self.results.judge("select 1 / lli", first, None, Some(0.1));
            }
            Part::Cliffs => {
                let files = chosen(CLIFFS).map(|name| Ok((*name, cliff(name, builder)?.bitcode)));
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
                    );
                }
                self.results.judge("cliffs / --interp", first, None, Some(1.0));
            }
            Part::Growth => {
                let sqlite = builder.compile(&SQLITE, 2)?;
                let (one, ten) = (copies(&sqlite, 1)?, copies(&sqlite, 10)?);
                let eager = ["run", "--no-cache", "--jit-sync", "--jit-threshold", "2"];
                for (title, flags) in
                    [("loading", &["run", "--no-cache", "--interp"][..]), ("compiling", &eager)]
                {
                    let run = |file| command(&options.perigord, flags, Some(file), &select_one);
                    let pair = [("ten copies", run(&ten)), ("one copy", run(&one))];
                    self.race(format!("{title} sqlite"), rounds, pair);
                }
                self.results.judge("ten copies / one", first, None, Some(12.0));
            }
            Part::Profiled => {
                let profile = format!("--profile={}", options.output.join("run.folded").display());
                let compiled = self
                    .build(2, |it| ["queens.c", "search_tree.swift", "lua"].contains(&it.name))
                    .into_iter()
                    .map(|(program, built)| (program.name, built.bitcode, built.argument));
                let scripts =
                    chosen(&["trees.js", "closures.js"]).map(|&it| (it, source(it), None));
                for (name, file, argument) in compiled.chain(scripts) {
                    let profiled = ("profiled", ours(&profile, &file, &argument).1);
                    let pair = [profiled, ours("--jit", &file, &argument)];
                    self.race(format!("{name} --profile"), rounds, pair);
                }
                self.results.judge("--profile / without", first, None, Some(1.1));
            }
        }
        Ok(())
    }
}
