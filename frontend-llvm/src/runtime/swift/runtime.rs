//! Chooses the process's one Swift runtime, opens its libraries and tells it about guest modules.
#![allow(unsafe_code)]

use std::env;
use std::ffi::{CString, c_char, c_int, c_void};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use perigord_bitcode::{ConstantKind, GlobalKind, Module, Value};

use super::{embedded, main_queue, traps};
use crate::basics::names::is_swift;
use crate::native::libraries::Library;

const CHOICE: &str = "PERIGORD_SWIFT_RUNTIME";
const CORE: &str = "libswiftCore.so";
const SYSTEM_FOLDERS: [&str; 2] = ["/usr/lib/swift/linux", "/usr/libexec/swift/lib/swift/linux"];

enum Runtime {
    Installed { folder: PathBuf, core: Library },
    Embedded { chosen: bool },
}

static RUNTIME: OnceLock<Runtime> = OnceLock::new();

/// Opens the Swift libraries that a module names, and returns the names of the others.
pub(crate) fn open_libraries(module: &Module, folders: &[PathBuf]) -> Result<Vec<String>, String> {
    let mut names = named_libraries(module);
    if !is_swift(module) {
        return Ok(names);
    }
    if RUNTIME.get().is_none() {
        _ = RUNTIME.set(choose(folders)?);
    }
    let Some(Runtime::Installed { folder, .. }) = RUNTIME.get() else {
        names.retain(|name| !comes_with_swift(name));
        return Ok(names);
    };
    let file = |name: &String| folder.join(format!("lib{name}.so"));
    for name in names.extract_if(.., |name| file(name).exists()) {
        open(&file(&name))?;
    }
    // What is left of Swift's own is built into the libraries above.
    names.retain(|name| !comes_with_swift(name));
    Ok(names)
}

fn comes_with_swift(library: &str) -> bool {
    ["swift", "Foundation", "_Foundation"].iter().any(|prefix| library.starts_with(prefix))
        || ["dispatch", "BlocksRuntime"].contains(&library)
}

/// Whether a file that an executable needs is one of Swift's, which [`open_libraries`] finds.
pub(crate) fn owns_library(file: &str) -> bool {
    let name = file.strip_prefix("lib").and_then(|file| file.strip_suffix(".so"));
    name.is_some_and(comes_with_swift)
}

/// swiftc lists them in a section, or with `-lto` in metadata.
pub(crate) fn named_libraries(module: &Module) -> Vec<String> {
    let mut names = module.metadata().named_strings("llvm.dependent-libraries").unwrap_or_default();
    for global in module.globals() {
        if global.section.as_deref() == Some(".swift1_autolink_entries")
            && let GlobalKind::Variable { initializer: Some(list), .. } = global.kind
            && let Value::Constant(list) = module.value(list)
            && let ConstantKind::Data(bytes) = &list.kind
        {
            let flags = String::from_utf8_lossy(bytes);
            let libraries = flags.split('\0').filter_map(|flag| flag.strip_prefix("-l"));
            names.extend(libraries.map(str::to_owned));
        }
    }
    names
}

fn choose(folders: &[PathBuf]) -> Result<Runtime, String> {
    let folder = match env::var_os(CHOICE).filter(|choice| !choice.is_empty()) {
        Some(choice) if choice == "embedded" => return Ok(Runtime::Embedded { chosen: true }),
        Some(choice) if Path::new(&choice).join(CORE).exists() => PathBuf::from(choice),
        Some(choice) => {
            return Err(format!(
                "{CHOICE} names {}, which holds no {CORE}. \
                 Set it to the folder of Swift's libraries, or to `embedded`.",
                choice.display()
            ));
        }
        None => match find_installed(folders) {
            Some(folder) => folder,
            None => return Ok(Runtime::Embedded { chosen: false }),
        },
    };
    let core = open(&folder.join(CORE))?;
    traps::intercept(find(&core, "swift_reportError"));
    Ok(Runtime::Installed { core, folder })
}

fn find_installed(folders: &[PathBuf]) -> Option<PathBuf> {
    let listed =
        |variable| Vec::from_iter(env::split_paths(&env::var_os(variable).unwrap_or_default()));
    let compiler = listed("PATH").iter().find_map(|bin| bin.join("swiftc").canonicalize().ok());
    let toolchain = compiler.as_ref().and_then(|compiler| compiler.ancestors().nth(2));
    (folders.iter().cloned())
        .chain(listed("LD_LIBRARY_PATH"))
        .chain(toolchain.map(|toolchain| toolchain.join("lib/swift/linux")))
        .chain(compiler.iter().filter_map(|compiler| ask_compiler(compiler)))
        .chain(SYSTEM_FOLDERS.map(PathBuf::from))
        .find(|folder| !folder.as_os_str().is_empty() && folder.join(CORE).exists())
}

/// Slow, and only reached when `swiftc` is a version manager's stand-in.
fn ask_compiler(compiler: &Path) -> Option<PathBuf> {
    let output = Command::new(compiler).arg("-print-target-info").output().ok()?;
    let info = String::from_utf8(output.stdout).ok()?;
    info.split_once("\"runtimeLibraryPaths\"")?.1.split('"').nth(1).map(PathBuf::from)
}

fn open(file: &Path) -> Result<Library, String> {
    Library::open(file).map_err(|error| {
        format!("{} cannot be loaded: {error}. Reinstall Swift, or set {CHOICE}.", file.display())
    })
}

/// The address of a symbol of the runtime's core library, or of its embedded stand-in.
pub(crate) fn symbol(name: &str) -> Option<usize> {
    match RUNTIME.get()? {
        Runtime::Embedded { .. } => embedded::symbol(name),
        Runtime::Installed { .. } if let Some(own) = main_queue::substitute(name) => Some(own),
        Runtime::Installed { core, .. } if is_swift_symbol(name) => find(core, name),
        Runtime::Installed { .. } => None,
    }
}

fn find(library: &Library, name: &str) -> Option<usize> {
    library.symbol(&CString::new(name).ok()?)
}

/// What `dlopen` gave for the core library. `None` on the embedded runtime.
pub(crate) fn core_handle() -> Option<*mut c_void> {
    match RUNTIME.get()? {
        Runtime::Installed { core, .. } => Some(core.0 as *mut c_void),
        Runtime::Embedded { .. } => None,
    }
}

pub(crate) fn is_embedded() -> bool {
    matches!(RUNTIME.get(), Some(Runtime::Embedded { .. }))
}

fn is_swift_symbol(name: &str) -> bool {
    ["$s", "swift_", "_swift"].iter().any(|prefix| name.starts_with(prefix))
}

/// What to do about a symbol that nothing defines.
pub(crate) fn advice_for_missing(name: &str) -> Option<String> {
    let advice = match RUNTIME.get().filter(|_| is_swift_symbol(name))? {
        Runtime::Installed { .. } => "Give the module that defines it with --lib, \
             and use the Swift version that compiled the program."
            .to_owned(),
        Runtime::Embedded { chosen: true } => format!(
            "The embedded Swift runtime only allocates objects and counts references. \
             Install Swift 6 and unset {CHOICE}."
        ),
        Runtime::Embedded { chosen: false } => format!(
            "It needs {CORE}, which was not found. \
             Install Swift 6 (Debian's package is swiftlang), or give its folder with -L."
        ),
    };
    Some(advice)
}

/// Makes a module's protocols, conformances and types known to casts and to look-ups by name.
/// `section` gives the addresses of a section, which must stay valid for good.
pub(crate) fn register(section: impl Fn(&str) -> Option<Range<usize>>) {
    for (name, registrar) in [
        ("swift5_protocols", "swift_registerProtocols"),
        ("swift5_protocol_conformances", "swift_registerProtocolConformances"),
        ("swift5_type_metadata", "swift_registerTypeMetadataRecords"),
    ] {
        if let Some(records) = section(name)
            && let Some(address) = symbol(registrar)
        {
            // SAFETY: each of these functions takes the two ends of its section's records.
            unsafe {
                let registrar: extern "C" fn(usize, usize) = std::mem::transmute(address);
                registrar(records.start, records.end);
            }
        }
    }
}

/// Makes `CommandLine.arguments` the guest's. `argv` must stay valid for good.
pub(crate) fn before_main(argc: c_int, argv: *const *const c_char) {
    if let Some(address) = symbol("_swift_stdlib_overrideUnsafeArgvArgc") {
        // SAFETY: the function has this type, and only stores its arguments.
        let set: extern "C" fn(*const *const c_char, c_int) =
            unsafe { std::mem::transmute(address) };
        set(argv, argc);
    }
}
