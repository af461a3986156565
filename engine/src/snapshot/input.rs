//! Standard input across a pause. A resumed program reads on in the same input, or is refused.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use perigord_native::{descriptor, pipe, stdio};
use serde::{Deserialize, Serialize};

use super::files::OpenFile;

/// The option that has a resumed program read the new standard input, whatever the old one was.
pub const NEW_INPUT_OPTION: &str = "snapshot.new-stdin";

static HAS_BEEN_READ: AtomicBool = AtomicBool::new(false);

/// The process's standard input.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StandardInput(Input);

/// Snapshots of version 1 have only the first two.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
enum Input {
    /// Anything but a file. Version 1 does not say what, nor whether the program had read from it.
    Unrecorded,
    FileWithoutSum(OpenFile),
    File(OpenFile, u32),
    /// The path of a device that is no terminal, such as `/dev/null`.
    Device(Vec<u8>),
    /// All that is left of a pipe that nothing writes to any more.
    Rest(Vec<u8>),
    Terminal,
    /// A pipe or a socket that has more to come.
    Stream(Identity),
    /// The program has had nothing from it and nothing is waiting, so any other will do.
    #[default]
    Untouched,
}

/// The system's boot, a device and an inode.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Identity(String, u64, u64);

impl Identity {
    fn of(metadata: &fs::Metadata) -> Identity {
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        Identity(boot, metadata.dev(), metadata.ino())
    }
}

impl StandardInput {
    /// Says that the program has read from it other than through the C library's buffer.
    pub fn note_read() {
        HAS_BEEN_READ.store(true, Relaxed);
    }

    /// As it is now.
    pub fn current() -> StandardInput {
        let Ok((metadata, ..)) = descriptor::examine(0) else { return StandardInput::default() };
        let (kind, has_been_read) =
            (metadata.file_type(), HAS_BEEN_READ.load(Relaxed) || stdio::has_read());
        StandardInput(match OpenFile::named_or_not(0) {
            Ok(file) if let Some(sum) = file.sum(0) => Input::File(file, sum),
            Ok(file) => Input::FileWithoutSum(file),
            _ if io::stdin().is_terminal() && has_been_read => Input::Terminal,
            _ if io::stdin().is_terminal() => Input::Untouched,
            _ if (kind.is_char_device() || kind.is_dir())
                && let Ok(path) = fs::read_link("/proc/self/fd/0") =>
            {
                Input::Device(path.into_os_string().into_vec())
            }
            _ if pipe::is_abandoned(0)
                && let Ok(rest) = pipe::peek(0) =>
            {
                Input::Rest(rest)
            }
            _ if has_been_read || pipe::unread(0) > 0 => Input::Stream(Identity::of(&metadata)),
            _ => Input::Untouched,
        })
    }

    /// Makes standard input go on from where it was, or says why it cannot.
    pub fn restore(&self) -> Result<(), String> {
        let replace = |file| descriptor::replace_standard(0, file);
        let is_same =
            |old: &Identity| descriptor::examine(0).is_ok_and(|new| Identity::of(&new.0) == *old);
        if let Input::Terminal | Input::Stream(_) = self.0 {
            StandardInput::note_read();
        }
        let restored = match &self.0 {
            Input::Untouched => Ok(()),
            Input::Unrecorded => {
                warn_of_unrecorded();
                Ok(())
            }
            Input::FileWithoutSum(old) => return find_file(old, None),
            Input::File(old, sum) => return find_file(old, Some(*sum)),
            Input::Device(path) => {
                File::open(OsStr::from_bytes(path)).and_then(|it| replace(it.into()))
            }
            Input::Rest(bytes) => pipe::holding(bytes).and_then(replace),
            Input::Terminal if io::stdin().is_terminal() => Ok(()),
            Input::Stream(old) if is_same(old) => Ok(()),
            Input::Terminal | Input::Stream(_) => {
                let old =
                    if matches!(self.0, Input::Terminal) { "a terminal" } else { "another pipe" };
                return Err(format!(
                    "the program's standard input was {old}, which had not ended. \
                     Resume it there, or give the rest of its input with --new-stdin"
                ));
            }
        };
        restored.map_err(cannot_restore)
    }
}

/// Such a snapshot has to resume, and did so in the new input. A device has nothing to misread.
fn warn_of_unrecorded() {
    let is_device = descriptor::examine(0).is_ok_and(|it| it.0.file_type().is_char_device());
    if !is_device || io::stdin().is_terminal() {
        _ = writeln!(
            io::stderr(),
            "warning: the snapshot is too old to say what its standard input was, so the program reads on \
             in this one. --new-stdin says that this is meant"
        );
    }
}

fn cannot_restore(error: io::Error) -> String {
    format!("cannot restore standard input: {error}")
}

/// Goes to the old position: in the new standard input if that has the same bytes, or else in the
/// old file.
fn find_file(old: &OpenFile, sum: Option<u32>) -> Result<(), String> {
    let has_same_size = OpenFile::named_or_not(0).is_ok_and(|new| new.size == old.size);
    if has_same_size && sum.is_some() && old.sum(0) == sum {
        return descriptor::seek(0, old.position).map_err(cannot_restore);
    }
    match old.reopen_unchanged(sum) {
        Ok(file) => descriptor::replace_standard(0, file),
        Err(_) if has_same_size && sum.is_none() => {
            let doubt =
                "the snapshot has only the size of its standard input, which this file has too";
            _ = writeln!(io::stderr(), "warning: {doubt}. The program reads on in it");
            descriptor::seek(0, old.position)
        }
        Err(problem) => return Err(format!("{problem}, or give it as standard input")),
    }
    .map_err(cannot_restore)
}

/// What a context has yet to read from the process's standard input.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PendingInput {
    pub(crate) source: StandardInput,
    pub(crate) read_ahead: Vec<u8>,
}
