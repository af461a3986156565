//! The profiler, coverage and the debugger. Each is built on the source positions of trees, so it
//! knows no language. They watch the whole process, which can start them once.

mod coverage;
mod debugger;
mod profile;

use std::io;

use perigord_ast::tier::{Instrument, Probe, install_instrument};
use perigord_engine::{Builder, Function};

pub use coverage::Coverage;
pub use debugger::{Debugger, Launch};
pub use profile::{Format, Profile, Profiler};

/// The tools that watch a run, other than the debugger.
#[derive(Default)]
#[non_exhaustive]
pub struct Tools {
    /// Present if it was asked for.
    pub profiler: Option<Profiler>,
    /// Present if it was asked for.
    pub coverage: Option<Coverage>,
}

impl Tools {
    /// Starts the tools that are asked for, on the thread that will run guests and before it does.
    pub fn start(profile: bool, coverage: bool) -> io::Result<&'static Tools> {
        let profiler = profile.then(Profiler::start).transpose()?;
        let tools =
            Box::leak(Box::new(Tools { profiler, coverage: coverage.then(Coverage::default) }));
        if profile || coverage {
            install(tools)?;
        }
        Ok(tools)
    }
}

impl Instrument for Tools {
    fn declared(&self, function: &Function) {
        self.profiler.iter().for_each(|profiler| profiler.declared(function));
        self.coverage.iter().for_each(|coverage| coverage.declared(function));
    }

    fn watches_lines(&self) -> bool {
        self.coverage.is_some()
    }

    fn line(&self, b: &mut Builder, probe: &Probe<'_>) {
        self.coverage.iter().for_each(|coverage| coverage.count(b, probe));
    }
}

fn install(instrument: &'static dyn Instrument) -> io::Result<()> {
    let installed = install_instrument(instrument).then_some(());
    installed.ok_or_else(|| io::Error::other("another tool is already watching this process"))
}

/// A guest's name with its control characters spelt out, so that it cannot start a line of its own.
fn one_line(name: &str) -> String {
    let spell = |c: char| {
        let unprintable = c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
        if unprintable { c.escape_default().collect() } else { String::from(c) }
    };
    name.chars().map(spell).collect()
}
