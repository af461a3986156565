//! What comes of building a header, a library for scripts, or a project.

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) struct Project<Interface> {
    /// Each file of bitcode, after the file that it is shown as.
    pub bitcode: Vec<(PathBuf, PathBuf)>,
    /// Further files to link with.
    pub libraries: Vec<PathBuf>,
    /// What its sources say beyond its bitcode, and the means to compile against them.
    pub interface: Option<Interface>,
}

impl<I> Default for Project<I> {
    fn default() -> Self {
        Project { bitcode: Vec::new(), libraries: Vec::new(), interface: None }
    }
}

impl<I> Project<I> {
    pub(super) fn of(source: &Path, bitcode: PathBuf, interface: I) -> Self {
        Project {
            bitcode: vec![(source.into(), bitcode)],
            libraries: Vec::new(),
            interface: Some(interface),
        }
    }

    pub(super) fn shared_as<J>(self, wrap: fn(Arc<I>) -> J) -> Project<J> {
        let interface = self.interface.map(Arc::new).map(wrap);
        Project { bitcode: self.bitcode, libraries: self.libraries, interface }
    }
}
