//! The contests of npm packages, of built-ins and of the collector.

use std::path::{Path, PathBuf};
use std::process::Command;

use perigord_bench::{Clock, Result, install_packages, output_of};

use crate::Suite;
use crate::builder::source;
use crate::cached;

const HALVES: [&str; 2] = ["tuned", "untuned"];
const SECOND_RUN: f64 = 0.8;
const THREE_ITERATIONS: Clock = Clock::Iterations { count: 3, discarded: 1 };

/// How the packages' jobs are run.
#[derive(Clone, Copy, PartialEq)]
pub enum Running {
    Once,
    Warm,
    Interpreted,
    BesideQuickjs,
}

fn command(program: impl AsRef<Path>, flags: &[&str], file: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(program.as_ref());
    command.args(flags).arg(file).args(arguments);
    command
}

fn node(file: &Path, arguments: &[&str]) -> (&'static str, Command) {
    ("node", command("node", &[], file, arguments))
}

impl Suite<'_> {
    fn script(&self, file: &Path, arguments: &[&str]) -> (&'static str, Command) {
        ("perigord", command(&self.options.perigord, &["run", "--no-cache"], file, arguments))
    }

    /// The chosen ones of the names that a script prints when it has no argument.
    fn names_in(&self, file: &Path) -> Result<Vec<String>> {
        let names = output_of(&mut node(file, &[]).1)?;
        Ok(names.lines().filter(|it| it.contains(&self.options.only)).map(String::from).collect())
    }

    pub fn race_packages(&mut self, running: Running) -> Result<()> {
        let (folder, start) = (source("packages"), self.results.outcomes.len());
        install_packages(&folder)?;
        let (what, median, worst) = match running {
            Running::Once => ("packages / node", Some(1.0), Some(1.7)),
            Running::Warm => ("warm packages / node", Some(1.2), None),
            Running::Interpreted => ("--interp packages / node --jitless", Some(1.0), None),
            Running::BesideQuickjs => ("packages / QuickJS", None, Some(1.0)),
        };
        for half in HALVES {
            let first = self.results.outcomes.len();
            let entries = std::fs::read_dir(folder.join(half))?.map(|it| Ok(it?.path()));
            let mut jobs = entries.collect::<Result<Vec<PathBuf>>>()?;
            jobs.sort();
            for job in jobs {
                let stem = job.file_stem().unwrap_or_default().display();
                let name = format!("{half}/{stem}");
                if format!("/{name}").contains(&self.options.only) {
                    self.race_job(name, &job, running);
                }
            }
            self.results.judge(&format!("{half} {what}"), first, median, worst);
            self.results.judge_cache(&format!("{half} packages"), first, "node", SECOND_RUN);
        }
        self.results.judge(what, start, median, worst);
        self.results.judge_cache("packages", start, "node", SECOND_RUN);
        Ok(())
    }

    fn race_job(&mut self, name: String, job: &Path, running: Running) {
        match running {
            Running::Once => {
                let [first, second] = cached::contestants(self.options, job, &None);
                let four = [self.script(job, &[]), node(job, &[]), first, second];
                self.race(name, self.options.rounds, four)
            }
            Running::Warm => {
                self.clock = Clock::Iterations { count: 5, discarded: 2 };
                let pair = [self.script(job, &["warm"]), node(job, &["warm"])];
                self.race_for(format!("{name} warm"), 1, node(job, &[]).1, pair)
            }
            Running::Interpreted => {
                let flags = ["run", "--no-cache", "--interp"];
                let ours = command(&self.options.perigord, &flags, job, &[]);
                let jitless = command("node", &["--jitless", "--no-expose-wasm"], job, &[]);
                let pair = [("perigord", ours), ("jitless", jitless)];
                self.race_for(format!("{name} --interp"), 1, node(job, &[]).1, pair)
            }
            Running::BesideQuickjs => {
                let loader = source("packages/quickjs.mjs");
                let mut qjs = command("qjs", &["--stack-size", "7M"], &loader, &[]);
                qjs.arg(job);
                let pair = [self.script(job, &[]), ("QuickJS", qjs)];
                self.race_for(format!("{name}, QuickJS"), 1, node(job, &[]).1, pair)
            }
        };
    }

    pub fn race_built_ins(&mut self) -> Result<()> {
        let (file, first) = (source("builtins.js"), self.results.outcomes.len());
        self.clock = THREE_ITERATIONS;
        for name in self.names_in(&file)? {
            let pair = [self.script(&file, &[&name]), node(&file, &[&name])];
            self.race(name, 1, pair);
        }
        self.results.judge("built-ins / node", first, Some(2.0), Some(2.0));
        Ok(())
    }

    /// Ten times the work takes about ten times as long, or about a hundred if it is quadratic.
    pub fn race_sizes(&mut self) -> Result<()> {
        let (file, first) = (source("growth.js"), self.results.outcomes.len());
        self.clock = THREE_ITERATIONS;
        for name in self.names_in(&file)? {
            let of_size = |size| (size, self.script(&file, &[&name, size]).1);
            let pair = [of_size("1000000"), of_size("100000")];
            self.race_for(name.clone(), 1, node(&file, &[&name, "10"]).1, pair);
        }
        self.results.judge("ten times the size / once", first, None, Some(30.0));
        let (file, first) = (source("live_heap.js"), self.results.outcomes.len());
        let beside = |name, megabytes| (name, self.script(&file, &[megabytes]).1);
        let pair = [beside("500 MB live", "500"), beside("none live", "0")];
        self.race_for("allocation".into(), self.options.rounds, node(&file, &["0"]).1, pair);
        self.results.judge("beside 500 MB / beside none", first, None, Some(1.5));
        Ok(())
    }
}
