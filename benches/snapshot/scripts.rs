//! What it costs a script to be pausable, and a context to start with TypeScript in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use perigord::{Engine, Source};
use perigord_bench::{Clock, Contest, Contestant, Goal, ROOT, Result, install_packages};

use crate::{Options, with_mean};

fn packages() -> PathBuf {
    Path::new(ROOT).join("benches/programs/suite/packages")
}

/// The jobs of the suite's npm packages, from start to end.
pub fn overheads(options: &Options) -> Result<Vec<Goal>> {
    let mut jobs = Vec::new();
    for group in ["tuned", "untuned"] {
        for entry in fs::read_dir(packages().join(group))? {
            jobs.push(format!("{group}/{}", entry?.file_name().display()));
        }
    }
    jobs.retain(|name| name.contains(&options.only));
    jobs.sort();
    let overhead = |name: &String| {
        install_packages(&packages())?;
        crate::overhead(options, name, &packages().join(name), None, 1.03)
    };
    Ok(with_mean(jobs.iter().map(overhead).collect::<Result<_>>()?, "scripts", 1.03))
}

const LIBRARY: &str = "typescript/lib/typescript.js";
const SAVED: &str = "typescript.snapshot";
const FIRST_USE: &str = "ts.transpile('enum Side { Left }; let side: Side = Side.Left')";

/// The body of a contestant: starts some contexts from the library's source or from a snapshot.
pub fn start_contexts(file: &Path, count: usize, code: &str) -> Result<()> {
    let (engine, bytes) = (Engine::new(), fs::read(file)?);
    let source = (!file.ends_with(SAVED)).then(|| Source::new(LIBRARY, bytes.clone()));
    for _ in 0..count {
        let context = engine.context();
        match &source {
            Some(source) => _ = context.eval_source("js", source)?,
            None => context.restore(&bytes[..])?,
        }
        println!("{:?}", context.eval("js", code)?.to::<String>()?);
    }
    Ok(())
}

pub fn starts(options: &Options) -> Result<Vec<Goal>> {
    let library = install_packages(&packages())?.join(LIBRARY);
    let (context, saved) = (Engine::new().context(), options.output.join(SAVED));
    context.eval_source("js", &Source::new(LIBRARY, fs::read(&library)?))?;
    context.save(fs::File::create(&saved)?)?;
    let mut goals = Vec::new();
    for (title, count, code) in [
        ("a context with TypeScript", 1, "ts.version"),
        ("ten contexts with TypeScript", 10, "ts.version"),
        ("a context that compiles a line of TypeScript", 1, FIRST_USE),
    ] {
        let answer = format!("{:?}\n", context.eval("js", code)?.to::<String>()?).repeat(count);
        let program = std::env::current_exe()?;
        let contestants = [("restored", &saved), ("loaded", &library)].map(|(name, file)| {
            let mut command = Command::new(&program);
            command.arg("--start").arg(file).args([&count.to_string(), code]);
            Contestant { name, command, answer: answer.clone() }
        });
        let clock = if options.cpu_time { Clock::ProcessorTime } else { Clock::WholeProcess };
        let contest = Contest { title: title.into(), rounds: options.rounds * 3, clock };
        let timings = contest.run(contestants)?;
        let name = format!("{title}: restored / loaded");
        goals.push(Goal { name, ..Goal::ratio(&timings[0], &timings[1], 1.0) });
    }
    Ok(goals)
}
