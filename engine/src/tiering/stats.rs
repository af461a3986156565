//! What the compiler has done, for people and for `perf`.

use std::fmt;
use std::io::Write;
use std::ops::Range;
use std::time::Duration;

/// What an engine's compiler has done.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
    /// Compilations that gave code.
    pub compilations: u64,
    /// Those of them that are entered at a running loop, by on-stack replacement.
    pub loop_compilations: u64,
    /// Compilations that gave none.
    pub failed_compilations: u64,
    /// Functions that were given baseline code, which the other counts leave out.
    pub baseline_compilations: u64,
    /// Compilations that were taken from the cache, which the other counts leave out.
    pub restored_compilations: u64,
    /// Calls that were inlined.
    pub inlined_calls: u64,
    /// Deoptimisations: times that compiled code left for the interpreter.
    pub exits: u64,
    /// Times that code was withdrawn because an assumption failed.
    pub invalidations: u64,
    /// Machine code made.
    pub code_bytes: u64,
    /// Time spent compiling.
    pub compile_time: Duration,
}

impl Stats {
    pub(super) fn count_compilation(&mut self, at_loop: bool, inlined: usize, bytes: usize) {
        self.compilations += 1;
        self.loop_compilations += u64::from(at_loop);
        self.inlined_calls += inlined as u64;
        self.code_bytes += bytes as u64;
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "compilations: {}", self.compilations)?;
        writeln!(f, "compilations at loops: {}", self.loop_compilations)?;
        writeln!(f, "failed compilations: {}", self.failed_compilations)?;
        writeln!(f, "baseline compilations: {}", self.baseline_compilations)?;
        writeln!(f, "restored from the cache: {}", self.restored_compilations)?;
        writeln!(f, "inlined calls: {}", self.inlined_calls)?;
        writeln!(f, "exits: {}", self.exits)?;
        writeln!(f, "invalidations: {}", self.invalidations)?;
        writeln!(f, "machine code: {} bytes", self.code_bytes)?;
        write!(f, "compile time: {:.1} ms", self.compile_time.as_secs_f64() * 1e3)
    }
}

/// Adds a line to the file in which `perf` looks up a process's generated code.
pub(super) fn name_for_perf(code: &Range<usize>, name: &dyn fmt::Display) {
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let name = name.to_string().replace(char::is_control, " ");
    let line = format!("{:x} {:x} {name}\n", code.start, code.len());
    let file = std::fs::File::options().create(true).append(true).open(&path);
    if let Err(error) = file.and_then(|mut file| file.write_all(line.as_bytes())) {
        eprintln!("perigord: cannot write {path}: {error}");
    }
}
