//! `--snapshot`: when to pause, and how the file is written.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::{Args, ValueHint};
use perigord_native::{descriptor, on_termination, pipe, spawn_helper};

use crate::{Context, PauseError, Snapshot};

/// Above the numbers that a guest is likely to have had for its own files.
pub(super) const OWN_DESCRIPTORS: i32 = 200;

#[derive(Args)]
#[command(next_help_heading = "Snapshots")]
pub(super) struct PauseFlags {
    /// On SIGTERM, pause into this file (- for standard output) and exit with status 75
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    snapshot: Option<PathBuf>,
    /// Also pause after this long, such as 30s
    #[arg(long, value_name = "TIME", requires = "snapshot", value_parser = humantime::parse_duration)]
    pause_after: Option<Duration>,
    /// For tests: pause after this many calls and loop iterations
    #[arg(long, value_name = "N", requires = "snapshot")]
    pause_after_polls: Option<u64>,
}

enum Destination {
    /// What was standard output.
    Output(File),
    /// A named pipe or a device, which cannot be replaced.
    Special(PathBuf),
    /// Absolute, and past any links.
    Regular(PathBuf),
}

impl PauseFlags {
    /// Fails at once if the snapshot could not be written, so that no run is wasted.
    pub fn start(&self, context: &Context, program: Option<&Path>) -> Result<(), String> {
        let Some(path) = self.snapshot.clone() else { return Ok(()) };
        let cannot_write =
            move |path: &Path, error| format!("cannot write {}: {error}", path.display());
        let destination = Destination::of(&path, program).map_err(|it| cannot_write(&path, it))?;
        let (pauser, destination) = (context.pauser(), Arc::new(destination));
        let request = move |polls| {
            let (destination, path) = (destination.clone(), path.clone());
            let answer = move |outcome| {
                let problem = match outcome {
                    Ok(()) | Err(PauseError::Ended) => return,
                    Err(PauseError::Io(error)) => cannot_write(&path, error),
                    Err(refusal) => refusal.to_string(),
                };
                _ = writeln!(io::stderr(), "warning: {problem}. The program runs on");
            };
            pauser.request(polls, move |snapshot| destination.write(snapshot), answer);
        };
        self.pause_after_polls.into_iter().for_each(&request);
        let no_thread = |error| format!("--snapshot needs a thread, which cannot start: {error}");
        if let Some(time) = self.pause_after {
            let request = request.clone();
            spawn_helper("perigord-pause", move || {
                std::thread::sleep(time);
                request(0);
            })
            .map_err(no_thread)?;
        }
        on_termination(move || request(0)).map_err(no_thread)
    }
}

impl Destination {
    fn of(path: &Path, program: Option<&Path>) -> io::Result<Destination> {
        if path == "-" {
            // The program's own output must stay out of the snapshot.
            let output = descriptor::duplicate(1, OWN_DESCRIPTORS)?;
            descriptor::replace_standard(1, descriptor::duplicate(2, 3)?)?;
            return Ok(Destination::Output(output.into()));
        } else if path.is_dir() {
            return Err(io::Error::other("it is a folder. Name a file"));
        } else if path.exists() && !path.is_file() {
            return Ok(Destination::Special(path.into()));
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        if program.and_then(|program| program.canonicalize().ok()).as_ref() == Some(&path) {
            return Err(io::Error::other("it is the program. Name another file"));
        }
        beside(&path).map(|_| Destination::Regular(path.clone()))
    }

    fn write(&self, snapshot: &Snapshot) -> io::Result<()> {
        match self {
            Destination::Output(output) => send(snapshot, output),
            Destination::Special(path) => send(snapshot, &File::options().write(true).open(path)?),
            Destination::Regular(path) => {
                let partial = beside(path)?;
                snapshot.write_to(partial.as_file())?;
                partial.as_file().sync_all()?;
                partial.persist(path)?;
                // Not every file system can do this, and the file is whole either way.
                _ = File::open(folder_of(path)).and_then(|folder| folder.sync_all());
                Ok(())
            }
        }
    }
}

/// A pipe takes the last bytes whether or not anything will read them. So this waits a little for
/// its reader to do that, or to leave.
fn send(snapshot: &Snapshot, to: &File) -> io::Result<()> {
    const PATIENCE: Duration = Duration::from_secs(1);
    snapshot.write_to(to)?;
    let (number, start) = (to.as_raw_fd(), Instant::now());
    while to.metadata()?.file_type().is_fifo() && start.elapsed() < PATIENCE {
        match (pipe::is_abandoned(number), pipe::unread(number)) {
            (_, 0) => break,
            (true, _) => return Err(io::ErrorKind::BrokenPipe.into()),
            (false, _) => std::thread::sleep(Duration::from_millis(1)),
        }
    }
    Ok(())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn beside(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    let made = tempfile::Builder::new().prefix(".partial-snapshot-").tempfile_in(folder_of(path));
    // Its own message would name the temporary file.
    made.map_err(|error| error.kind().into())
}
