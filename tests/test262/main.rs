//! Runs ECMAScript's conformance suite from a checkout of tc39/test262.
//!
//! `cargo test --release --test test262 -- CHECKOUT [FILTER]...`
//!
//! Each test gets a new context. Tests run in worker processes, which are replaced when one crashes.

mod agents;
mod case;
mod worker;

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, ExitCode, Stdio};
use std::sync::Mutex;
use std::{env, fs, thread};

use case::Case;
use clap::Parser;

const OUT_OF_SCOPE: &str = "out of scope";

#[derive(Parser)]
#[command(name = "test262", about = "Runs the tests of tc39/test262")]
struct Arguments {
    /// A checkout of tc39/test262
    checkout: PathBuf,
    /// Run only the tests whose paths contain one of these
    filters: Vec<String>,
    /// Leave out the tests whose paths contain this
    #[arg(long, value_name = "TEXT")]
    skip: Vec<String>,
    /// Also run the tests of proposals and later editions, and those in staging
    #[arg(long)]
    whole: bool,
    /// Run every Nth test
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    sample: u16,
    /// Only interpret
    #[arg(long, conflicts_with = "eager")]
    interp: bool,
    /// Compile each function on its second call, and wait for the compiler
    #[arg(long)]
    eager: bool,
    /// Give each function baseline code on its first call
    #[arg(long, conflicts_with = "interp")]
    baseline: bool,
    /// Collect garbage at every chance
    #[arg(long)]
    gc_stress: bool,
    /// How many tests to run at once
    #[arg(short, long, value_name = "N", default_value_t = 1)]
    jobs: usize,
    /// How long one test may take
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    timeout: u64,
    /// Fail if a smaller percentage of language or built-ins passes
    #[arg(long, value_name = "PERCENT", default_value_t = 99.8)]
    require: f64,
    /// Run the tests that standard input names
    #[arg(long, hide = true)]
    worker: bool,
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    crashed: usize,
}

fn main() -> io::Result<ExitCode> {
    let arguments = Arguments::parse();
    if arguments.worker {
        return worker::serve(&arguments).map(|()| ExitCode::SUCCESS);
    }
    let tallies = Mutex::new(BTreeMap::<String, Tally>::new());
    let queue = Mutex::new(select(&arguments)?.into_iter());
    let work = || {
        let mut worker = None;
        while let Some(name) = next(&queue) {
            let is_in_scope = !name.starts_with("staging")
                && !Case::read(&arguments.checkout, &name)?.is_omitted();
            if !is_in_scope && !arguments.whole {
                continue;
            }
            let group = if is_in_scope { name.split('/').next().unwrap() } else { OUT_OF_SCOPE };
            let verdict = ask(&mut worker, &name)?;
            let mut tallies = tallies.lock().unwrap();
            let tally = tallies.entry(group.to_owned()).or_default();
            let name = if is_in_scope { name.clone() } else { format!("({OUT_OF_SCOPE}) {name}") };
            match verdict {
                Verdict::Passed => tally.passed += 1,
                Verdict::Failed(reason) => {
                    tally.failed += 1;
                    println!("FAIL {name}: {reason}");
                }
                Verdict::Crashed(reason) => {
                    tally.crashed += 1;
                    println!("CRASH {name}: {reason}");
                }
            }
        }
        io::Result::Ok(())
    };
    thread::scope(|scope| {
        let jobs: Vec<_> = (0..arguments.jobs).map(|_| scope.spawn(work)).collect();
        jobs.into_iter().try_for_each(|job| job.join().unwrap())
    })?;
    Ok(report(&tallies.into_inner().unwrap(), arguments.require))
}

fn next<T>(queue: &Mutex<impl Iterator<Item = T>>) -> Option<T> {
    queue.lock().unwrap().next()
}

/// The paths of the chosen tests, from the folder `test`.
fn select(arguments: &Arguments) -> io::Result<Vec<String>> {
    fn list(root: &Path, folder: &str, names: &mut Vec<String>) -> io::Result<()> {
        let explain = |error| io::Error::other(format!("{}: {error}", root.join(folder).display()));
        for entry in fs::read_dir(root.join(folder)).map_err(explain)? {
            let entry = entry?;
            let name = format!("{folder}/{}", entry.file_name().display());
            if entry.file_type()?.is_dir() {
                list(root, &name, names)?;
            } else if name.ends_with(".js") && !name.contains("_FIXTURE") {
                names.push(name);
            }
        }
        Ok(())
    }
    let mut names = Vec::new();
    for folder in ["annexB", "built-ins", "intl402", "language", "staging"] {
        list(&arguments.checkout.join("test"), folder, &mut names)?;
    }
    let matches = |name: &str, parts: &[String]| parts.iter().any(|part| name.contains(part));
    names.retain(|name| arguments.filters.is_empty() || matches(name, &arguments.filters));
    names.retain(|name| !matches(name, &arguments.skip));
    names.sort();
    Ok(names.into_iter().step_by(arguments.sample.into()).collect())
}

enum Verdict {
    Passed,
    Failed(String),
    Crashed(String),
}

/// Has the worker run a test. One is started if there is none, and let go if it dies.
fn ask(worker: &mut Option<(Child, BufReader<ChildStdout>)>, name: &str) -> io::Result<Verdict> {
    let (mut child, mut answers) = match worker.take() {
        Some(running) => running,
        None => {
            let mut command = Command::new(env::current_exe()?);
            command.args(env::args_os().skip(1)).arg("--worker");
            let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
            let answers = BufReader::new(child.stdout.take().unwrap());
            (child, answers)
        }
    };
    writeln!(child.stdin.as_ref().unwrap(), "{name}")?;
    let mut answer = String::new();
    if answers.read_line(&mut answer)? == 0 {
        let status = child.wait()?;
        let hung = status.code() == Some(worker::HUNG);
        return Ok(Verdict::Crashed(if hung { "it hung".into() } else { status.to_string() }));
    }
    *worker = Some((child, answers));
    Ok(match answer.trim_end() {
        "" => Verdict::Passed,
        reason if reason.contains("panicked") => Verdict::Crashed(reason.into()),
        reason => Verdict::Failed(reason.into()),
    })
}

fn report(tallies: &BTreeMap<String, Tally>, required: f64) -> ExitCode {
    let mut is_enough = !tallies.is_empty();
    for (folder, Tally { passed, failed, crashed }) in tallies {
        let total = passed + failed + crashed;
        let percent = 100.0 * *passed as f64 / total as f64;
        println!("{folder}: {passed} of {total} pass ({percent:.2}%), {crashed} crash");
        // `Intl` and Annex B are optional, so they are held only to not crashing.
        is_enough &= folder == OUT_OF_SCOPE
            || (percent >= required || !["language", "built-ins"].contains(&&**folder))
                && *crashed == 0;
    }
    if is_enough { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
