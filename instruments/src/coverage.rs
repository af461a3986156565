//! Counts how often each source line is entered.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use perigord_engine::instrument::{self, Instrument, Probe};
use perigord_engine::{Builder, Effects, Function, Machine, Region, Thread};

use crate::one_line;

/// A write that no load can see, so that counting hinders no optimisation.
const COUNTING: Effects = Effects::PURE.writing(Region::FIXED);

type Lines = BTreeMap<u32, Arc<AtomicU64>>;

/// The counts of all lines that have code.
#[derive(Default)]
pub struct Coverage {
    files: Mutex<BTreeMap<Arc<str>, Lines>>,
    functions: Mutex<Vec<Function>>,
}

// SAFETY: its one builtin touches only a counter.
#[allow(unsafe_code)]
unsafe impl Instrument for Coverage {
    fn declared(&self, thread: Option<&Thread>, function: &Function) {
        thread.inspect(|thread| function.pin(thread));
        self.functions.lock().push(function.clone());
    }

    fn watches_lines(&self) -> bool {
        true
    }

    fn line(&self, b: &mut Builder, probe: &Probe<'_>) {
        let mut files = self.files.lock();
        let lines = files.entry(probe.location.file.clone()).or_default();
        let counter = lines.entry(probe.location.line).or_default().clone();
        _ = b.builtin("count line", COUNTING, (probe.entered,), move |_, (entered,)| {
            if entered {
                counter.fetch_add(1, Relaxed);
            }
            Ok(())
        });
    }
}

impl Coverage {
    /// Counts the lines of all functions that are declared from now on.
    pub fn start() -> &'static Coverage {
        let coverage: &Coverage = Box::leak(Box::default());
        instrument::install(coverage);
        coverage
    }

    /// Builds the functions that never ran, so that their lines are known. Call it at the end.
    pub fn include_unused(&self, thread: &Thread) {
        let next = || self.functions.lock().pop();
        while let Some(function) = next() {
            if thread.enter(|| function.prepare_ahead(thread, 1)).is_err() {
                thread.take_exception();
            }
        }
    }

    /// The counts by absolute path. Code that is in no file is left out.
    fn counts(&self) -> BTreeMap<String, BTreeMap<u32, u64>> {
        let mut counts = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (file, lines) in &*self.files.lock() {
            let Ok(path) = Path::new(&**file).canonicalize() else { continue };
            let merged = counts.entry(one_line(&path.to_string_lossy())).or_default();
            lines
                .iter()
                .for_each(|(&line, count)| *merged.entry(line).or_default() += count.load(Relaxed));
        }
        counts
    }

    /// Writes a table of the share of each file's lines that ran.
    pub fn write_summary(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{:>8} {:>7} {:>7}  file", "covered", "ran", "lines")?;
        for (path, lines) in self.counts() {
            let (ran, all) = (ran(&lines), lines.len());
            writeln!(out, "{:>7.1}% {ran:>7} {all:>7}  {path}", 100.0 * ran as f64 / all as f64)?;
        }
        Ok(())
    }

    /// Writes the counts as an lcov trace file.
    pub fn write_lcov(&self, out: &mut dyn Write) -> io::Result<()> {
        for (path, lines) in self.counts() {
            writeln!(out, "TN:\nSF:{path}")?;
            lines.iter().try_for_each(|(line, count)| writeln!(out, "DA:{line},{count}"))?;
            writeln!(out, "LF:{}\nLH:{}\nend_of_record", lines.len(), ran(&lines))?;
        }
        Ok(())
    }
}

fn ran(lines: &BTreeMap<u32, u64>) -> usize {
    lines.values().filter(|&&count| count > 0).count()
}
