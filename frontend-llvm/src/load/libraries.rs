//! The native libraries of one image.

use std::ffi::CString;

use super::inputs::Wanted;
use crate::native::libraries::{Library, system_libraries, system_symbol};
use crate::toolchain;

/// They are searched before the system's.
pub(super) struct Libraries {
    named: Vec<Library>,
    rust: Option<Library>,
}

impl Libraries {
    /// The last `made` are part of the program, and are searched first.
    pub fn open(wanted: &[Wanted], made: usize) -> Result<Libraries, String> {
        let mut opened: Vec<_> = wanted.iter().map(|it| Library::open(&it.file)).collect();
        // One may need a variable of another that comes after it.
        let failures = |all: &[Result<_, _>]| all.iter().filter(|it| it.is_err()).count();
        let mut before = wanted.len();
        while failures(&opened) < std::mem::replace(&mut before, failures(&opened)) {
            let failed = opened.iter_mut().zip(wanted).filter(|it| it.0.is_err());
            failed.for_each(|(outcome, it)| *outcome = Library::open(&it.file));
        }
        for (outcome, Wanted { file, by }) in opened.iter().zip(wanted) {
            if let (Err(error), Some(by)) = (outcome, by) {
                return Err(format!(
                    "{} needs {}, which cannot be loaded ({error}). \
                     Install it, or give its folder with -L",
                    by.display(),
                    file.display()
                ));
            }
        }
        opened.rotate_right(made);
        Ok(Libraries { named: opened.into_iter().flatten().collect(), rust: None })
    }

    /// Opens the standard library of the rustc that wrote a module, if it is to be found.
    pub fn open_rust(&mut self, producer: &str, folders: &[std::path::PathBuf]) {
        let file = toolchain::rust_standard_library(producer, folders);
        self.rust = file.and_then(|file| Library::open(&file).ok());
        self.named.extend(self.rust);
    }

    /// Whether the symbol is one of the C, C++ or Rust library's, whose ways are known.
    pub fn is_standard(&self, name: &str) -> bool {
        let Ok(name) = CString::new(name) else { return false };
        system_libraries().chain(self.rust).any(|it| it.own_symbol(&name).is_some())
    }

    /// Finds a symbol without opening anything more.
    pub fn loaded_symbol(&self, name: &str) -> Option<usize> {
        let name = CString::new(name).ok()?;
        self.named.iter().chain([&Library::EVERYTHING]).find_map(|library| library.symbol(&name))
    }

    pub fn symbol(&self, name: &str) -> Option<usize> {
        let c_name = CString::new(name).ok()?;
        self.named
            .iter()
            .find_map(|library| library.symbol(&c_name))
            .or_else(|| system_symbol(name))
    }
}
