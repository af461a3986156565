//! The profiler, coverage and the debugger. Each is a client of [`perigord_engine::instrument`],
//! so it knows no language. They watch the whole process.

mod coverage;
mod debugger;
mod profile;

pub use coverage::Coverage;
pub use debugger::{Compile, Debugger, Launch};
pub use profile::{Format, Profile, Profiler};

/// A guest's name with its control characters spelt out, so that it cannot start a line of its own.
fn one_line(name: &str) -> String {
    let spell = |c: char| {
        let unprintable = c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
        if unprintable { c.escape_default().collect() } else { String::from(c) }
    };
    name.chars().map(spell).collect()
}
