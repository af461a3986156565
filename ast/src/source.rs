//! Source positions and stack traces.

use std::fmt;
use std::sync::Arc;

/// A place in a function's source. Only that function's [`SourceMap`] knows what it means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position(pub u32);

/// A position in terms that a person reads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Location {
    /// The function's name, where it is not the one that the tree has.
    pub function: Option<Arc<str>>,
    /// The file.
    pub file: Arc<str>,
    /// From 1, or 0 if unknown.
    pub line: u32,
    /// From 1, or 0 if unknown.
    pub column: u32,
}

impl Location {
    /// A place in a file.
    pub fn new(file: impl Into<Arc<str>>, line: u32, column: u32) -> Location {
        Location { function: None, file: file.into(), line, column }
    }

    /// The same place, within a function of this name.
    pub fn in_function(self, name: impl Into<Arc<str>>) -> Location {
        Location { function: Some(name.into()), ..self }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.line, self.column) {
            (0, _) => write!(f, "{}", self.file),
            (line, 0) => write!(f, "{}:{line}", self.file),
            (line, column) => write!(f, "{}:{line}:{column}", self.file),
        }
    }
}

/// Gives meaning to the positions of a tree.
pub trait SourceMap: std::any::Any + Send + Sync {
    /// Where a position is. Code that the guest's own compiler inlined has several locations,
    /// innermost first.
    fn locate(&self, position: Position) -> Vec<Location>;
}

/// One line of a stack trace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct StackFrame {
    /// The function's name.
    pub function: Arc<str>,
    /// Where it was, if its tree has a source map.
    pub location: Option<Location>,
    /// Whether it was running as machine code.
    pub compiled: bool,
}

impl fmt::Display for StackFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            Some(location) => write!(f, "{} ({location})", self.function),
            None => write!(f, "{}", self.function),
        }
    }
}

#[derive(Clone)]
pub(crate) struct RawFrame {
    pub name: Arc<str>,
    pub source_map: Option<Arc<dyn SourceMap>>,
    pub position: Position,
    pub compiled: bool,
}

/// The guest frames of a thread at one moment. Positions are looked up only when it is read.
#[derive(Clone, Default)]
pub struct StackTrace(pub(crate) Vec<RawFrame>);

impl perigord_heap::Trace for StackTrace {
    fn trace(&self, tracer: &mut perigord_heap::Tracer) {
        tracer.external(self.bytes());
    }
}

/// The map of a frame whose tree is gone.
struct Located(Location);

impl SourceMap for Located {
    fn locate(&self, _: Position) -> Vec<Location> {
        vec![self.0.clone()]
    }
}

impl StackTrace {
    /// A trace of functions with these names at these places, innermost first.
    pub fn of(frames: impl IntoIterator<Item = (Arc<str>, Option<Location>)>) -> StackTrace {
        let raw = |(name, location): (_, Option<_>)| RawFrame {
            name,
            source_map: location.map(|it| Arc::new(Located(it)) as _),
            position: Position::default(),
            compiled: false,
        };
        StackTrace(frames.into_iter().map(raw).collect())
    }

    /// Only this many of its innermost frames.
    pub fn innermost(mut self, depth: usize) -> StackTrace {
        self.0.truncate(depth);
        self
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        self.0.capacity() * size_of::<RawFrame>()
    }

    /// The frames, innermost first.
    pub fn frames(&self) -> Vec<StackFrame> {
        let mut frames = Vec::new();
        for raw in &self.0 {
            let locations = raw.source_map.as_ref().map(|map| map.locate(raw.position));
            let frame = |location: Option<Location>| {
                let name = location.as_ref().and_then(|location| location.function.clone());
                let function = name.unwrap_or_else(|| raw.name.clone());
                StackFrame { function, location, compiled: raw.compiled }
            };
            match locations {
                Some(found) if !found.is_empty() => {
                    frames.extend(found.into_iter().map(Some).map(frame));
                }
                _ => frames.push(frame(None)),
            }
        }
        frames
    }
}

/// One line for each frame, each starting with a line break.
impl fmt::Display for StackTrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.frames().iter().try_for_each(|frame| write!(f, "\n    at {frame}"))
    }
}

impl fmt::Debug for StackTrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.frames().fmt(f)
    }
}
