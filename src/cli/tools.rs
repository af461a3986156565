//! The profiler and coverage: their flags, and where their reports go.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use perigord_engine::Thread;
use perigord_instruments::{Coverage, Format, Profiler};

#[derive(Args)]
#[command(next_help_heading = "Tools")]
pub(super) struct ToolFlags {
    /// Print the hottest functions and lines, or write FILE.folded, FILE.svg or FILE.json
    #[arg(long, visible_alias = "cpusampler", value_name = "FILE", require_equals = true, value_parser = profile_path)]
    profile: Option<Option<PathBuf>>,
    /// Print how many lines ran, or write their counts to FILE as lcov
    #[arg(long, value_name = "FILE", require_equals = true)]
    coverage: Option<Option<PathBuf>>,
}

fn profile_path(text: &str) -> Result<PathBuf, &'static str> {
    Format::of(Path::new(text))
        .map(|_| text.into())
        .ok_or("the name must end in .folded, .svg or .json")
}

/// Tools that are watching a run.
pub(super) struct Running {
    profiler: Option<Profiler>,
    counts: Option<&'static Coverage>,
    process: u32,
    /// Absolute, since the guest may change the working directory.
    profile: Option<PathBuf>,
    coverage: Option<PathBuf>,
}

impl ToolFlags {
    /// Fails at once if a report could not be written, so that no run is wasted.
    pub fn start(&self, program: Option<&Path>) -> Result<Running, String> {
        let program = program.and_then(|path| path.canonicalize().ok());
        let check = |flag: &Option<Option<PathBuf>>| {
            let Some(Some(path)) = flag else { return Ok(None) };
            let opened = File::options().append(true).create(true).open(path);
            let absolute =
                opened.and_then(|_| std::path::absolute(path)).map_err(cannot_write(path))?;
            if program.is_some() && absolute.canonicalize().ok() == program {
                return Err(format!("a report to {} would overwrite the program", path.display()));
            }
            Ok(Some(absolute))
        };
        let (profile, coverage) = (check(&self.profile)?, check(&self.coverage)?);
        let profiler = self.profile.is_some().then(Profiler::start).transpose();
        let profiler = profiler.map_err(|error| format!("cannot start the profiler: {error}"))?;
        let counts = self.coverage.is_some().then(Coverage::start);
        Ok(Running { profiler, counts, process: std::process::id(), profile, coverage })
    }
}

impl Running {
    pub fn has_any(&self) -> bool {
        self.profiler.is_some() || self.counts.is_some()
    }

    pub fn report(self, thread: Option<&Thread>) -> Result<(), String> {
        // A child that the guest has forked leaves the reports to its parent.
        if std::process::id() != self.process {
            return Ok(());
        }
        if let Some(profiler) = self.profiler {
            let (profile, path) = (profiler.finish(), self.profile.as_deref());
            write(path, |out| {
                profile.write(path.and_then(Format::of).unwrap_or(Format::Summary), out)
            })?;
        }
        if let Some(coverage) = self.counts {
            thread.inspect(|thread| coverage.include_unused(thread));
            match self.coverage.as_deref() {
                Some(path) => write(Some(path), |out| coverage.write_lcov(out))?,
                None => write(None, |out| coverage.write_summary(out))?,
            }
        }
        Ok(())
    }
}

fn write(
    path: Option<&Path>,
    report: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), String> {
    let Some(path) = path else {
        return report(&mut io::stderr()).map_err(|error| error.to_string());
    };
    let written = File::create(path)
        .map(BufWriter::new)
        .and_then(|mut out| report(&mut out).and(out.flush()));
    written.map_err(cannot_write(path))
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("cannot write {}: {error}", path.display())
}
