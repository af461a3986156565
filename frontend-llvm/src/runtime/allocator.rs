//! A program's own `malloc`, as that of the libraries which it calls.
//!
//! The runtime uses those libraries too, and must not run guest code to do so. So their calls of the
//! allocator come here. A block is the program's if it is asked for during one of the guest's native
//! calls, and goes back to whichever allocator it came from.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::sync::{LazyLock, OnceLock};

use perigord_bitcode::Module;
use perigord_engine::{FaultKind, Thread, ThreadWord};

use super::substitutes::{Substitute, before_native};
use crate::image::Allocator;
use crate::image::Image;
use crate::native::libraries;
use crate::native::libraries::Library;

/// Each with whether its first argument is a block. None has more than three.
const FUNCTIONS: [(&str, bool); 10] = [
    ("malloc", false),
    ("calloc", false),
    ("realloc", true),
    ("free", true),
    ("memalign", false),
    ("aligned_alloc", false),
    ("posix_memalign", false),
    ("valloc", false),
    ("pvalloc", false),
    ("malloc_usable_size", true),
];
/// The executable overrides these too. The C library's own are built on those above.
const DERIVED: [&str; 3] = ["strdup", "strndup", "reallocarray"];
static DERIVED_IN_LIBC: LazyLock<[Option<usize>; 3]> = LazyLock::new(|| DERIVED.map(in_libc));
/// These are about the C library's allocator, so a program that uses one is given that.
const CONTROLS: [&str; 7] =
    ["mallinfo", "mallinfo2", "mallopt", "malloc_stats", "malloc_info", "malloc_trim", "mtrace"];
/// These give or take blocks; some only if the argument at this index is null.
const EXCHANGING: [(&str, Option<usize>); 17] = [
    ("strdup", None),
    ("strndup", None),
    ("wcsdup", None),
    ("reallocarray", None),
    ("getline", None),
    ("getdelim", None),
    ("__getdelim", None),
    ("asprintf", None),
    ("__asprintf_chk", None),
    ("vasprintf", None),
    ("__vasprintf_chk", None),
    ("open_memstream", None),
    ("scandir", None),
    ("get_current_dir_name", None),
    ("canonicalize_file_name", None),
    ("realpath", Some(1)),
    ("getcwd", Some(0)),
];

type Function = unsafe extern "C-unwind" fn(usize, usize, usize) -> usize;

/// The runtime's and the program's version of each of [`FUNCTIONS`].
static VERSIONS: OnceLock<Vec<[usize; 2]>> = OnceLock::new();

/// Whether a thread is in a guest's call of native code. Only a serving image sets it.
pub(crate) static IS_IN_LIBRARY: LazyLock<ThreadWord> =
    LazyLock::new(|| ThreadWord::reserve().expect("a thread word is free"));

/// Whose `malloc` an image of these modules has.
pub(crate) fn choose<'a>(
    modules: impl Iterator<Item = &'a Module>,
    is_the_process: bool,
) -> Allocator {
    let (mut is_own, mut frees, mut wraps, mut controls) = (false, false, false, false);
    for global in modules.flat_map(Module::globals).filter(|it| !it.linkage.is_local()) {
        match (&*global.name, global.is_declaration()) {
            ("malloc", false) => is_own = true,
            ("free", false) => (is_own, frees) = (true, true),
            ("dlsym" | "__libc_free", true) => wraps = true,
            (name, true) => controls |= CONTROLS.contains(&name),
            _ => {}
        }
    }
    if is_the_process && libraries::executable_has_allocator() && (is_own || controls) {
        Allocator::Serving
    } else if frees && !wraps {
        Allocator::Private
    } else {
        Allocator::Shared
    }
}

/// Whether a program would notice if the libraries did not use its allocator.
pub(crate) fn needs_serving<'a>(mut modules: impl Iterator<Item = &'a Module> + Clone) -> bool {
    let names = || CONTROLS.into_iter().chain(EXCHANGING.map(|it| it.0));
    choose(modules.clone(), true) == Allocator::Serving
        && modules.any(|module| names().any(|name| module.find(name).is_some()))
}

/// Runs the runtime's own work, or guest code, in the middle of a library's.
#[inline(always)]
pub(crate) fn for_runtime<R>(thread: &Thread, body: impl FnOnce() -> R) -> R {
    let outer = VERSIONS.get().map(|_| thread.word(*IS_IN_LIBRARY).replace(0));
    let result = body();
    outer.inspect(|&outer| thread.word(*IS_IN_LIBRARY).set(outer));
    result
}

unsafe extern "C-unwind" fn dispatch<const INDEX: usize>(a: usize, b: usize, c: usize) -> usize {
    let is_programs = match FUNCTIONS[INDEX].1 && a != 0 {
        true => !libraries::is_executables_block(a),
        false => {
            crate::with_current_thread(|it| it.is_some_and(|it| it.word(*IS_IN_LIBRARY).get() != 0))
        }
    };
    let versions = VERSIONS.get().expect("they are set before any call can come here");
    // SAFETY: the caller's promise, as to the C library. Spare arguments are not looked at.
    unsafe {
        std::mem::transmute::<usize, Function>(versions[INDEX][usize::from(is_programs)])(a, b, c)
    }
}

/// What the libraries, and the program itself, call for a name.
fn replacement(name: &str) -> Option<usize> {
    const DISPATCHERS: [Function; FUNCTIONS.len()] = [
        dispatch::<0>,
        dispatch::<1>,
        dispatch::<2>,
        dispatch::<3>,
        dispatch::<4>,
        dispatch::<5>,
        dispatch::<6>,
        dispatch::<7>,
        dispatch::<8>,
        dispatch::<9>,
    ];
    FUNCTIONS.iter().position(|it| it.0 == name).map(|index| DISPATCHERS[index] as usize)
}

fn in_libc(name: &str) -> Option<usize> {
    Library::libc()?.own_symbol(&CString::new(name).ok()?)
}

/// The address of an allocating function that a serving image does not define.
pub(crate) fn import(image: &Image, name: &str) -> Option<usize> {
    match name {
        _ if image.allocator != Allocator::Serving => None,
        _ if DERIVED.contains(&name) || name.starts_with("__libc_") => in_libc(name),
        _ => replacement(name),
    }
}

/// What a guest's own function is to call for a block that is the runtime's, if it takes one.
pub(crate) fn for_runtimes_block(image: &Image, name: &str) -> Option<usize> {
    (image.allocator == Allocator::Serving && FUNCTIONS.contains(&(name, true)))
        .then(|| replacement(name))?
}

pub(crate) fn serve_libraries(image: &Image) -> Result<(), String> {
    let versions = FUNCTIONS.map(|(name, _)| {
        let own = image.find(name).map(|(unit, id)| unit.address(id));
        [crate::native::libraries::system_symbol(name), own.or_else(|| in_libc(name))]
            .map(|it| it.expect("the C library has it"))
    });
    LazyLock::force(&IS_IN_LIBRARY);
    perigord_native::shortcut::forbid();
    VERSIONS
        .set(versions.into())
        .map_err(|_| "another program in this process has its own `malloc`")?;
    // The dynamic linker cannot be asked while it lists the libraries.
    LazyLock::force(&DERIVED_IN_LIBC);
    let find = |name: &str| {
        replacement(name).or_else(|| DERIVED_IN_LIBC[DERIVED.iter().position(|&it| it == name)?])
    };
    // SAFETY: each stands for the function of its name.
    unsafe { libraries::interpose(find) }
        .map_err(|error| format!("cannot give its `malloc` to the libraries: {error}"))
}

/// Stops an image with a private allocator from freeing what the C library has allocated.
pub(crate) fn refusal(image: &Image, name: &str) -> Option<Substitute> {
    fn condition(name: &str) -> Option<Option<usize>> {
        EXCHANGING.iter().find(|it| it.0 == name).map(|it| it.1)
    }
    (image.allocator == Allocator::Private).then(|| condition(name))??;
    Some(|b, unit, name, signature| {
        let (file, buffer) = (unit.path.display(), condition(name).flatten());
        let message = format!(
            "{file}: `{name}` cannot use the bitcode's own `malloc`, which serves the C library only \
             in a main program of the `perigord` command"
        );
        before_native(b, unit, name, signature, move |thread, arguments| {
            match buffer.and_then(|index| arguments.get(index)) {
                Some(1..) => Ok(()),
                _ => Err(thread.fault(FaultKind::Unsupported, &*message)),
            }
        })
    })
}
