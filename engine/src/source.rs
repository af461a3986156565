//! Programs, as bytes with a name.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

use crate::interop::{FailureKind, fail};
use crate::{Location, Position, SourceMap, Thread, Unwind};

/// A program's text or binary. Clones share it.
#[derive(Clone)]
pub struct Source(Arc<Content>, Vec<(String, Vec<String>)>);

struct Content {
    name: Arc<str>,
    path: Option<PathBuf>,
    bytes: Vec<u8>,
    line_starts: OnceLock<Vec<usize>>,
    /// If so, a column needs no counting, which in a minified file is most of a stack trace's time.
    is_ascii: OnceLock<bool>,
}

impl Source {
    /// A source that is not a file. The name appears in errors.
    pub fn new(name: impl Into<Arc<str>>, content: impl Into<Vec<u8>>) -> Source {
        Source::of(name.into(), None, content.into())
    }

    /// Reads a file.
    pub fn from_file(path: impl AsRef<Path>) -> io::Result<Source> {
        let path = path.as_ref();
        Ok(Source::of_file(path, std::fs::read(path)?))
    }

    /// What was once read from a file, which need not be there now.
    pub fn of_file(path: &Path, bytes: Vec<u8>) -> Source {
        Source::of(path.to_string_lossy().into(), Some(path.into()), bytes)
    }

    fn of(name: Arc<str>, path: Option<PathBuf>, bytes: Vec<u8>) -> Source {
        let (line_starts, is_ascii) = Default::default();
        Source(Arc::new(Content { name, path, bytes, line_starts, is_ascii }), Vec::new())
    }

    /// The same, with an option for its language. A language refuses one that it does not have.
    #[must_use]
    pub fn with_option<T: Into<String>>(
        mut self,
        name: &str,
        values: impl IntoIterator<Item = T>,
    ) -> Source {
        self.1.push((name.into(), values.into_iter().map(Into::into).collect()));
        self
    }

    /// The values that an option was given.
    pub fn option(&self, name: &str) -> impl Iterator<Item = &str> {
        self.1.iter().filter(move |it| it.0 == name).flat_map(|it| &it.1).map(String::as_str)
    }

    /// The names of the options that it was given.
    pub fn option_names(&self) -> impl Iterator<Item = &str> {
        self.1.iter().map(|it| it.0.as_str())
    }

    /// Its name; for a file, the path as it was given.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The file that it came from.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// Its content.
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// Its content as UTF-8, without a byte-order mark. Throws if it is not UTF-8.
    pub fn text(&self, thread: &impl AsThread) -> Result<&str, Unwind> {
        let (thread, bytes) = (thread.as_thread(Inside(())), self.0.text_bytes());
        if u32::try_from(bytes.len()).is_err() {
            return Err(fail(thread, FailureKind::Load, format!("{} is over 4 GB", self.name())));
        }
        str::from_utf8(bytes).map_err(|error| {
            let place = self.0.location(error.valid_up_to());
            fail(
                thread,
                FailureKind::Load,
                format!("{place}: this is not UTF-8; save the file as UTF-8"),
            )
        })
    }

    /// The map for trees whose positions are byte offsets into [`text`](Self::text).
    pub fn map(&self) -> Arc<dyn SourceMap> {
        self.0.clone()
    }

    /// The line, from 1, that holds an offset into the text, and its bytes without the line ending.
    pub(crate) fn line_at(&self, offset: usize) -> (usize, Range<usize>, &[u8]) {
        let (line, start) = self.0.line_at(offset);
        let text = self.0.text_bytes();
        let end = self.0.line_starts().get(line).copied().unwrap_or(text.len());
        let end = start + text[start..end].trim_ascii_end().len().max(offset.min(end) - start);
        (line, start..end, &text[start..end])
    }
}

impl Content {
    fn text_bytes(&self) -> &[u8] {
        self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.bytes)
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let text = self.text_bytes();
            let ends_line = |&at: &usize| match text[at] {
                b'\r' => text.get(at + 1) != Some(&b'\n'),
                byte => byte == b'\n',
            };
            [0].into_iter().chain((0..text.len()).filter(ends_line).map(|at| at + 1)).collect()
        })
    }

    fn line_at(&self, offset: usize) -> (usize, usize) {
        let line = self.line_starts().partition_point(|&start| start <= offset);
        (line, self.line_starts()[line - 1])
    }

    fn location(&self, offset: usize) -> Location {
        let text = self.text_bytes();
        let (line, start) = self.line_at(offset);
        let before = &text[start..offset.min(text.len())];
        let column = match self.is_ascii.get_or_init(|| text.is_ascii()) {
            true => before.len(),
            false => String::from_utf8_lossy(before).chars().count(),
        };
        Location::new(self.name.clone(), line as u32, column as u32 + 1)
    }
}

impl SourceMap for Content {
    fn locate(&self, position: Position) -> Vec<Location> {
        vec![self.location(position.0 as usize)]
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name()).finish()
    }
}

/// A thread, as this crate or its safe wrapper gives it.
///
/// # Safety
/// The argument of `as_thread` goes nowhere.
#[allow(unsafe_code)]
pub unsafe trait AsThread {
    #[doc(hidden)]
    fn as_thread(&self, _: Inside) -> &Thread;
}

/// Only this crate can make one, so [`AsThread`] gives nobody else a thread.
#[doc(hidden)]
pub struct Inside(pub(crate) ());

// SAFETY: it drops the argument.
#[allow(unsafe_code)]
unsafe impl AsThread for Thread {
    fn as_thread(&self, _: Inside) -> &Thread {
        self
    }
}
