//! The container of a snapshot: a signature, a version, and checksummed parts.
//! `docs/snapshots.md` defines it.

use std::fmt::Display;
use std::io::{self, Read, Write};

use crc32fast::Hasher;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::interop::{FailureKind, fail};
use crate::{PausePoint, PausedFrame, Position, Thread, Unwind};

const SIGNATURE: [u8; 8] = *b"\x89Prgd\r\n\x1a";
const VERSION: u32 = 2;
/// Small enough to be still in the cache when it is summed.
const CHUNK: usize = 256 << 10;

#[derive(Serialize, Deserialize)]
struct Header {
    language: String,
    release: String,
}

#[derive(Serialize, Deserialize)]
struct Frame {
    function: u64,
    layout: u32,
    point: Point,
    values: Vec<(u64, u64)>,
}

#[derive(Serialize, Deserialize)]
enum Point {
    Entry,
    Loop(u32),
    Call(u32),
}

/// Writes a snapshot's parts.
pub struct Writer<'a> {
    out: io::BufWriter<&'a mut dyn Write>,
    sum: Hasher,
}

impl<'a> Writer<'a> {
    pub(crate) fn start(out: &'a mut dyn Write, language: &str) -> io::Result<Writer<'a>> {
        let mut writer = Writer { out: io::BufWriter::new(out), sum: Hasher::new() };
        writer.put(&SIGNATURE)?;
        writer.put(&VERSION.to_le_bytes())?;
        let release = env!("CARGO_PKG_VERSION").into();
        writer.record(&Header { language: language.into(), release }).map(|()| writer)
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.out.flush()
    }

    fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        bytes.chunks(CHUNK).try_for_each(|chunk| {
            self.sum.update(chunk);
            self.out.write_all(chunk)
        })
    }

    fn put_sum(&mut self) -> io::Result<()> {
        self.out.write_all(&self.sum.clone().finalize().to_le_bytes())
    }

    /// Adds a part that holds these bytes.
    pub fn bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.put(&(bytes.len() as u64).to_le_bytes())?;
        self.put_sum()?;
        self.put(bytes)?;
        self.put_sum()
    }

    /// Adds a part that holds a value in the Postcard format.
    pub fn record(&mut self, value: &impl Serialize) -> io::Result<()> {
        self.bytes(&postcard::to_extend(value, Vec::new()).map_err(io::Error::other)?)
    }

    /// Adds a part that holds frames.
    pub fn frames(&mut self, frames: &[PausedFrame]) -> io::Result<()> {
        let stored = |frame: &PausedFrame| Frame {
            function: frame.function,
            layout: frame.layout,
            point: match frame.point {
                PausePoint::Loop(position) => Point::Loop(position.0),
                PausePoint::Call(position) => Point::Call(position.0),
                _ => Point::Entry,
            },
            values: frame.values.clone(),
        };
        self.record(&Vec::from_iter(frames.iter().map(stored)))
    }
}

/// Reads a snapshot's parts, and no byte past them. Each is checked before it is handed over.
pub struct Reader<'a> {
    thread: &'a Thread,
    name: &'a str,
    input: &'a mut dyn Read,
    sum: Hasher,
    version: u32,
    release: String,
    /// What is being done with it, for errors.
    purpose: &'static str,
}

impl<'a> Reader<'a> {
    /// Reads the header, and gives the program's language too.
    pub(crate) fn start(
        thread: &'a Thread,
        (purpose, name): (&'static str, &'a str),
        input: &'a mut dyn Read,
    ) -> Result<(Reader<'a>, String), Unwind> {
        let (sum, version, release) = Default::default();
        let mut reader = Reader { thread, name, input, sum, version, release, purpose };
        let signature = reader.up_to(SIGNATURE.len() as u64)?;
        if signature.is_empty() {
            return Err(reader.reject("it is empty. The program may have ended before its pause"));
        } else if !SIGNATURE.starts_with(&signature) {
            return Err(reader.reject("it is not a snapshot. One is written by `run --snapshot`"));
        }
        let mut version = [0; 4];
        reader.fill(&mut version)?;
        let version = u32::from_le_bytes(version);
        if version > VERSION {
            return Err(reader.reject(format_args!(
                "its format is version {version}, and this release reads up to {VERSION}. \
                 Use a later Perigord"
            )));
        }
        let Header { language, release } = reader.record()?;
        (reader.version, reader.release) = (version, release);
        Ok((reader, language))
    }

    /// The version of the format that it was written in.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Throws an error that names the snapshot and this cause.
    pub fn reject(&self, cause: impl Display) -> Unwind {
        fail(
            self.thread,
            FailureKind::Load,
            format!("cannot {} {}: {cause}", self.purpose, self.name),
        )
    }

    /// Throws the error for contents that make no sense.
    pub fn damaged(&self) -> Unwind {
        self.reject("it is damaged. Use another copy, or an earlier snapshot")
    }

    /// Throws the error for something that this release would not lay out as it was saved.
    pub fn mismatch(&self, what: &str) -> Unwind {
        let release = self.release.escape_debug();
        self.reject(format_args!("{what} does not fit here. Perigord {release} wrote it; use that"))
    }

    fn failed(&self, error: &io::Error) -> Unwind {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => self.reject("it is cut off. Copy it again, whole"),
            _ => self.reject(error),
        }
    }

    /// Takes memory only for what is really there.
    fn up_to(&mut self, length: u64) -> Result<Vec<u8>, Unwind> {
        let mut bytes = Vec::new();
        (&mut *self.input).take(length).read_to_end(&mut bytes).map_err(|it| self.failed(&it))?;
        self.sum.update(&bytes);
        Ok(bytes)
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<(), Unwind> {
        for chunk in bytes.chunks_mut(CHUNK) {
            self.input.read_exact(chunk).map_err(|error| self.failed(&error))?;
            self.sum.update(chunk);
        }
        Ok(())
    }

    fn check_sum(&mut self) -> Result<(), Unwind> {
        let mut stored = [0; 4];
        self.input.read_exact(&mut stored).map_err(|error| self.failed(&error))?;
        let is_right = u32::from_le_bytes(stored) == self.sum.clone().finalize();
        if is_right { Ok(()) } else { Err(self.damaged()) }
    }

    fn length(&mut self) -> Result<u64, Unwind> {
        let mut length = [0; 8];
        self.fill(&mut length)?;
        self.check_sum().map(|()| u64::from_le_bytes(length))
    }

    /// The bytes of the next part.
    pub fn bytes(&mut self) -> Result<Vec<u8>, Unwind> {
        let length = self.length()?;
        let bytes = self.up_to(length)?;
        self.check_sum().map(|()| bytes)
    }

    /// Reads the next part straight into memory of its exact size.
    pub fn bytes_into(&mut self, bytes: &mut [u8]) -> Result<(), Unwind> {
        if self.length()? != bytes.len() as u64 {
            return Err(self.damaged());
        }
        self.fill(bytes)?;
        self.check_sum()
    }

    /// The value in the next part.
    pub fn record<T: DeserializeOwned>(&mut self) -> Result<T, Unwind> {
        postcard::from_bytes(&self.bytes()?).map_err(|_| self.damaged())
    }

    /// The frames in the next part.
    pub fn frames(&mut self) -> Result<Vec<PausedFrame>, Unwind> {
        let paused = |Frame { function, layout, point, values }| {
            let point = match point {
                Point::Entry => PausePoint::Entry,
                Point::Loop(position) => PausePoint::Loop(Position(position)),
                Point::Call(position) => PausePoint::Call(Position(position)),
            };
            PausedFrame::new(function, layout, point, values)
        };
        Ok(self.record::<Vec<Frame>>()?.into_iter().map(paused).collect())
    }
}
