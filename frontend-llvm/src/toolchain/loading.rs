//! Builds what is more than one run of a compiler: a header, a library for scripts, a project.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use super::project::Project;
use super::{Build, clang, rust, swift};

/// The files that describe a project.
pub(crate) const PROJECT_FILES: [&str; 3] = [swift::MANIFEST, rust::MANIFEST, clang::DATABASE];

/// That of a [`Project`] in any language.
#[derive(Clone)]
pub(crate) enum Interface {
    Clang(Arc<clang::Prelude>),
    Rust(Arc<rust::Api>),
    Swift(Arc<swift::Modules>),
}

impl Build<'_> {
    /// `None` if the file is to be [compiled](Self::compile) by itself.
    pub fn project(&self, path: &Path) -> Result<Option<Project<Interface>>, String> {
        let is_library = path == self.main && !self.is_program;
        let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
        let of_clang = |it: Project<_>| it.shared_as(Interface::Clang);
        let of_rust = |it: Project<_>| it.shared_as(Interface::Rust);
        let of_swift = |it: Project<_>| it.shared_as(Interface::Swift);
        let built = match path.extension().and_then(OsStr::to_str).unwrap_or_default() {
            _ if name == clang::DATABASE => clang::build_database(path, self).map(of_clang),
            "h" | "hpp" | "hh" | "hxx" if is_library => {
                clang::build_header(path, self).map(of_clang)
            }
            // As C++'s own headers are named, and Eigen's.
            "" if is_library
                && fs::read_to_string(path).is_ok_and(|it| it.contains("#include")) =>
            {
                clang::build_header(path, self).map(of_clang)
            }
            "cpp" | "cc" | "cxx" | "C" if is_library => {
                clang::build_source(path, self).map(of_clang)
            }
            _ if name == rust::MANIFEST && is_library => {
                rust::build_package(path, self).map(of_rust)
            }
            "rs" if is_library => rust::build_file(path, self).map(of_rust),
            _ if name == swift::MANIFEST && path == self.main => {
                swift::build_package(path, self).map(of_swift)
            }
            "swift" if is_library => swift::build_library(path, self).map(of_swift),
            _ => return Ok(None),
        };
        built.map(Some).map_err(|error| format!("cannot compile {}: {error}", path.display()))
    }
}
