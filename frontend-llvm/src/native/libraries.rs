//! Native libraries. They are never closed, since guest code keeps their addresses.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, c_void};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use perigord_native::interposing::{self, OWNS_BLOCK};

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
    pub const EVERYTHING: Library = Library(0);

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
    [Library::EVERYTHING].into_iter().chain(system_libraries()).find_map(|it| it.symbol(&name))
}

/// The shared library that an address lies in.
pub(crate) fn file_of(address: usize) -> Option<PathBuf> {
    // SAFETY: `dladdr` takes any address, and gives a string if it succeeds.
    unsafe {
        let mut found = std::mem::zeroed::<libc::Dl_info>();
        (libc::dladdr(address as _, &mut found) != 0 && !found.dli_fname.is_null())
            .then(|| OsStr::from_bytes(CStr::from_ptr(found.dli_fname).to_bytes()).into())
    }
}

/// The exported symbol that an address lies in, and where that starts.
pub(crate) fn symbol_at(address: usize) -> Option<(String, usize)> {
    // SAFETY: `dladdr` takes any address, and leaves the name null or a string.
    unsafe {
        let mut found = std::mem::zeroed::<libc::Dl_info>();
        libc::dladdr(address as _, &mut found);
        let name = CStr::from_ptr(found.dli_sname.as_ref()?).to_string_lossy();
        Some((name.into(), found.dli_saddr as usize))
    }
}

/// The C library, and those that a compiler's driver adds.
pub(crate) fn system_libraries() -> impl Iterator<Item = Library> {
    let open = |(file, slot): &(&str, OnceLock<_>)| {
        *slot.get_or_init(|| Library::open(file.as_ref()).ok())
    };
    Library::libc().into_iter().chain(SYSTEM.iter().filter_map(open))
}

/// Gives the function that libraries are to call in place of the one of a name, if there is one.
pub(crate) type Replacement = fn(&str) -> Option<usize>;

/// The replacements in force, and how many libraries had been loaded when they were last applied.
static INTERPOSED: Mutex<(Vec<Replacement>, u64)> = Mutex::new((Vec::new(), 0));

/// Has the libraries that are loaded call these replacements, and all earlier ones. The latest to be given wins.
///
/// # Safety
/// Each can be called as the function of its name, for good.
pub(crate) unsafe fn interpose(replacement: Replacement) -> io::Result<()> {
    let mut interposed = INTERPOSED.lock().unwrap_or_else(PoisonError::into_inner);
    if !interposed.0.iter().any(|&it| std::ptr::fn_addr_eq(it, replacement)) {
        interposed.0.insert(0, replacement);
        interposed.1 = 0;
    }
    let (all, applied) = &mut *interposed;
    let loads = interposing::loads();
    if *applied != loads {
        // SAFETY: the promise of those who gave them.
        unsafe {
            interposing::rebind(&|_, name| all.iter().find_map(|find| find(name.to_str().ok()?)))
        }?;
        *applied = loads;
    }
    Ok(())
}

/// Has the one library whose file has this in its name call the replacements.
///
/// # Safety
/// As for [`interpose`].
pub(crate) unsafe fn interpose_in(file: &str, replacement: Replacement) -> io::Result<()> {
    let _alone = INTERPOSED.lock().unwrap_or_else(PoisonError::into_inner);
    let is_wanted =
        |path: &CStr| path.to_string_lossy().rsplit('/').next().is_some_and(|it| it.contains(file));
    // SAFETY: the caller's promise.
    unsafe {
        interposing::rebind(&|path, name| {
            replacement(name.to_str().ok()?).filter(|_| is_wanted(path))
        })
    }
}

/// Whether the executable has a `malloc` of its own, which tells its blocks from others.
pub(crate) fn executable_has_allocator() -> bool {
    OWNS_BLOCK.get().is_some()
}

/// Whether a block is from that.
pub(crate) fn is_executables_block(block: usize) -> bool {
    // SAFETY: it can be asked about any address.
    block != 0 && OWNS_BLOCK.get().is_some_and(|owns| unsafe { owns(block as _) })
}
