//! A new context that evaluates a large library, beside the first one that did.

use std::path::Path;
use std::time::Instant;

use perigord::{Engine, Source};
use perigord_bench::{Estimate, Goal, ROOT, Result, install_packages, print_goals};

const ROUNDS: usize = 15;
/// Each is one file that needs no module system.
const LIBRARIES: [&str; 5] = [
    "lodash/lodash.js",
    "handlebars/dist/handlebars.js",
    "rxjs/dist/bundles/rxjs.umd.js",
    "prettier/plugins/babel.js",
    "prettier/plugins/typescript.js",
];

/// The milliseconds of the first context and of the next, on a thread that has parsed nothing.
fn first_and_second(library: &Source) -> Result<[f64; 2]> {
    let run = || {
        let engine = Engine::new();
        let time = |_| {
            let start = Instant::now();
            let context = engine.context();
            let outcome = context.eval_source("js", library).map(|_| start.elapsed());
            outcome.map(|time| time.as_secs_f64() * 1e3).map_err(|error| error.to_string())
        };
        let [first, second] = std::array::from_fn(time);
        Ok::<_, String>([first?, second?])
    };
    Ok(std::thread::scope(|scope| scope.spawn(run).join()).map_err(|_| "a context panicked")??)
}

fn main() -> Result<()> {
    let packages = install_packages(&Path::new(ROOT).join("benches/programs/suite/packages"))?;
    let mut goals = Vec::new();
    for name in LIBRARIES {
        let library = Source::new(name, std::fs::read(packages.join(name))?);
        let rounds = (0..ROUNDS).map(|_| first_and_second(&library)).collect::<Result<Vec<_>>>()?;
        let [first, second] = [0, 1].map(|at| Vec::from_iter(rounds.iter().map(|it| &it[at..=at])));
        let name = format!("{name}, {} KB: second context / first", library.bytes().len() >> 10);
        goals.push(Goal { name, measured: Estimate::ratio(&second, &first), at_most: 0.2 });
    }
    print_goals(&goals);
    Ok(())
}
