//! Native libraries. They are never closed, since guest code keeps their addresses.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;

use super::inputs::Wanted;
use crate::sources;

/// What a compiler's driver links without being asked, in the order of search.
static SYSTEM: [(&str, OnceLock<Option<Library>>); 5] = [
    ("libm.so.6", OnceLock::new()),
    ("libgcc_s.so.1", OnceLock::new()),
    ("libstdc++.so.6", OnceLock::new()),
    ("libatomic.so.1", OnceLock::new()),
    ("libc++.so.1", OnceLock::new()),
];

/// A handle from `dlopen`.
#[derive(Clone, Copy)]
pub(crate) struct Library(pub usize);

impl Library {
    /// All that is loaded with global scope.
    const EVERYTHING: Library = Library(0);

    pub fn open(file: &Path) -> Result<Library, String> {
        let name = CString::new(file.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: a library's initialisers are as trusted as the bitcode that asks for it, and
        // `dlerror` gives a string after a failure.
        unsafe {
            match libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL) as usize {
                0 => Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned()),
                handle => Ok(Library(handle)),
            }
        }
    }

    /// The address of a symbol. For a thread-local it is the calling thread's.
    pub fn symbol(self, name: &CStr) -> Option<usize> {
        let address = self.own_symbol(name)?;
        // Every library leads to libc's `malloc`, but the process may be using another.
        match self.0 != Library::EVERYTHING.0 && Library::libc()?.own_symbol(name) == Some(address)
        {
            true => Library::EVERYTHING.own_symbol(name),
            false => Some(address),
        }
    }

    pub fn libc() -> Option<Library> {
        static LIBC: OnceLock<Option<Library>> = OnceLock::new();
        *LIBC.get_or_init(|| Library::open("libc.so.6".as_ref()).ok())
    }

    /// The address of a symbol in the library or its dependencies, whatever overrides it.
    pub fn own_symbol(self, name: &CStr) -> Option<usize> {
        // SAFETY: the handle is open for good. The guest must not see our failure in `dlerror`.
        unsafe {
            let address = libc::dlsym(self.0 as *mut c_void, name.as_ptr()) as usize;
            if address == 0 {
                libc::dlerror();
            }
            (address != 0).then_some(address)
        }
    }
}

/// Finds a symbol in what is loaded, or else in the system's libraries, opening them as needed.
pub(crate) fn system_symbol(name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    Library::EVERYTHING.symbol(&name).or_else(|| {
        let open = |file: &str| Library::open(file.as_ref()).ok();
        SYSTEM
            .iter()
            .find_map(|(file, slot)| slot.get_or_init(|| open(file)).as_ref()?.symbol(&name))
    })
}

/// The libraries of one image, which are searched before the system's.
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
        let file = sources::rust_standard_library(producer, folders);
        self.rust = file.and_then(|file| Library::open(&file).ok());
        self.named.extend(self.rust);
    }

    /// Whether the symbol is one of the C, C++ or Rust library's, whose ways are known.
    pub fn is_standard(&self, name: &str) -> bool {
        let Ok(name) = CString::new(name) else { return false };
        let opened = SYSTEM
            .iter()
            .filter_map(|(file, slot)| *slot.get_or_init(|| Library::open(file.as_ref()).ok()));
        Library::libc()
            .into_iter()
            .chain(self.rust)
            .chain(opened)
            .any(|it| it.own_symbol(&name).is_some())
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
