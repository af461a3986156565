//! Turns source files into bitcode with the compilers on `PATH`, and keeps the result.

pub(crate) mod clang;
mod headers;
mod hints;
mod loading;
mod lookups;
mod manifest;
mod project;
mod recipe;
pub(crate) mod rust;
mod sieve;
mod store;
pub(crate) mod swift;
mod thunks;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use perigord_engine::cache::{Kind, digest};

pub use self::headers::include_folder;
pub(crate) use self::loading::{Interface, PROJECT_FILES};
pub(crate) use self::project::Project;
use self::recipe::{Recipe, find_compiler};
pub use self::store::forgo_cache;
pub(crate) use self::store::remove_scratch;
use crate::native::libraries::Library;

pub(crate) const EXTENSIONS: [&str; 12] =
    ["bc", "ll", "c", "cpp", "cc", "cxx", "rs", "swift", "h", "hpp", "hh", "hxx"];

/// Optimised, but a null dereference and endless recursion stay what they are, and so get their
/// stack traces.
const CLANG: &str = "-O2 -g -fstandalone-debug -fPIC -fno-delete-null-pointer-checks -fno-optimize-sibling-calls \
     -DPERIGORD";
const BITCODE: &str = "-c -emit-llvm -MD -MF {out}/depends -o {out}/output";
const RUSTC: &str = "--emit=llvm-bc={out}/output,dep-info={out}/depends --out-dir {out} -Copt-level=3 \
                     -Cdebuginfo=line-tables-only -Ccodegen-units=1 -Cprefer-dynamic";

/// The files that are loaded together, which matter to how each is compiled.
pub(crate) struct Build<'a> {
    pub main: &'a Path,
    pub libraries: &'a [PathBuf],
    /// Whether the main file is run, rather than loaded as a library.
    pub is_program: bool,
    /// Whether the user has named any library, even one that an earlier file has loaded.
    pub has_libraries: bool,
    /// The script's options for the compiler.
    pub flags: &'a [OsString],
}

impl<'a> Build<'a> {
    pub fn of(main: &'a Path) -> Build<'a> {
        Build { main, libraries: &[], is_program: false, has_libraries: false, flags: &[] }
    }

    /// The options in a variable of the environment, and then those that the script has given.
    fn flags_after(&self, variable: &str) -> Vec<OsString> {
        [words_of(variable), self.flags.to_vec()].concat()
    }

    /// The bitcode of a source file, or `None` for a file of no known language.
    pub fn compile(&self, path: &Path) -> Result<Option<PathBuf>, String> {
        // A name that starts with a dash is not an option.
        let file = if path.as_os_str().as_bytes().starts_with(b"-") {
            Path::new(".").join(path)
        } else {
            path.into()
        };
        let recipe = |compiler, flags: &str, variable| {
            let flags = split_flags(flags).map(OsString::from).chain(self.flags_after(variable));
            let arguments = flags.chain([file.clone().into()]).collect();
            Recipe { compiler, arguments, inputs: vec![path.into()] }
        };
        let with_headers = |mut recipe: Recipe| {
            recipe.arguments.extend(["-idirafter".into(), headers::folder_for_this_run()?.into()]);
            // A script may name a type that the library's own code never does.
            recipe
                .arguments
                .extend((!self.is_program).then(|| "-fno-eliminate-unused-debug-types".into()));
            Ok::<_, String>(recipe)
        };
        let failure = |error| format!("cannot compile {}: {error}", path.display());
        let recipe = match path.extension().and_then(OsStr::to_str).unwrap_or("") {
            "c" => with_headers(recipe(("CC", "clang"), &format!("{BITCODE} {CLANG}"), "CFLAGS"))?,
            "cpp" | "cc" | "cxx" | "C" => {
                with_headers(recipe(("CXX", "clang++"), &format!("{BITCODE} {CLANG}"), "CXXFLAGS"))?
            }
            "h" | "hpp" | "hh" | "hxx" => {
                return Err(failure("a header can only be loaded by a script".into()));
            }
            "ll" => {
                let flags = "-c -emit-llvm -Wno-override-module -Xclang -disable-llvm-passes -o {out}/output";
                recipe(("CC", "clang"), flags, "CFLAGS")
            }
            "rs" => {
                let kind = if path == self.main && self.is_program { "bin" } else { "cdylib" };
                let name = crate_name(path);
                let hints =
                    hints::are_used_by(path).then(hints::options).transpose().map_err(failure)?;
                let run = |edition: &str| {
                    let flags =
                        format!("{RUSTC} --crate-type {kind} --crate-name {name} {edition}");
                    let mut recipe = recipe(("RUSTC", "rustc"), &flags, "RUSTFLAGS");
                    if !recipe
                        .arguments
                        .iter()
                        .any(|it| it.to_string_lossy().contains("perigord_hints="))
                    {
                        recipe.arguments.extend(hints.iter().flatten().cloned());
                    }
                    recipe.run()
                };
                // A file does not state its edition, and 2021 accepts the most.
                let output = match env::var("RUSTFLAGS").is_ok_and(|it| it.contains("--edition")) {
                    true => run(""),
                    false => {
                        run("--edition=2021").or_else(|error| run("--edition=2024").or(Err(error)))
                    }
                };
                return output.map(Some).map_err(failure);
            }
            "swift" => return swift::compile(path, self).map(Some).map_err(failure),
            other if EXTENSIONS[1..].contains(&&*other.to_ascii_lowercase()) => {
                return Err(failure(format!("write its extension, .{other}, in lower case")));
            }
            _ => return Ok(None),
        };
        recipe.run().map(Some).map_err(failure)
    }
}

fn crate_name(file: &Path) -> String {
    file.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .replace(|it: char| !it.is_ascii_alphanumeric(), "_")
}

/// The words of an environment variable.
pub(crate) fn words_of(variable: &str) -> Vec<OsString> {
    let text = env::var_os(variable).unwrap_or_default();
    let words = text.as_bytes().split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    words.map(|word| OsStr::from_bytes(word).into()).collect()
}

/// A text with a path in place of each `mark`.
pub(crate) fn substituted(text: &str, mark: &str, path: &Path) -> OsString {
    Vec::from_iter(text.split(mark).map(OsStr::new)).join(path.as_os_str())
}

/// A compiler's flags. Code whose lines a tool follows is not optimised, and has all its debug info.
pub(crate) fn split_flags(flags: &str) -> impl Iterator<Item = &str> {
    let is_swift = flags.contains("-wmo");
    flags.split_whitespace().map(move |flag| match flag {
        _ if !perigord_engine::lines_are_watched() => flag,
        "-O2" => "-O0",
        "-O" if is_swift => "-Onone",
        "-O" => "-Copt-level=0",
        "debuginfo=line-tables-only" => "debuginfo=full",
        _ => flag,
    })
}

/// Links object files or an archive of machine code as a shared library. It binds its own names to
/// itself, except for those that are `yielded` to the program.
pub(crate) fn shared_library(files: &[PathBuf], yielded: &[String]) -> Result<PathBuf, String> {
    let flags = |list: &'static str| list.split(' ').map(OsString::from);
    let arguments = flags("-shared -o {out}/output -Wl,-Bsymbolic,--whole-archive")
        .chain(files.iter().map(OsString::from))
        .chain(flags("-Wl,--no-whole-archive,--as-needed -lm -l:libstdc++.so.6"))
        .chain(yielded.iter().map(|name| format!("-Wl,--export-dynamic-symbol={name}").into()))
        .collect();
    Recipe { compiler: ("CC", "cc"), arguments, inputs: files.to_vec() }.run().map_err(|error| {
        let names = Vec::from_iter(files.iter().map(|file| file.to_string_lossy())).join(", ");
        format!("cannot link the machine code of {names}: {error}")
    })
}

/// Builds the processor's assembly as a shared library.
pub(crate) fn assembled_library(assembly: &str) -> Result<PathBuf, String> {
    library_of(assembly, "input.s", "-nostdlib -Wl,-Bsymbolic,-z,noexecstack")
}

/// Builds LLVM assembly as a shared library for this processor, and gives one of its functions.
pub(crate) fn native_function(assembly: &str, name: &std::ffi::CStr) -> Result<usize, String> {
    let flags =
        format!("-fPIC -O1 {} -nostdlib -Wno-override-module", crate::processor::clang_option());
    let library = library_of(assembly, "input.ll", &flags)?;
    Library::open(&library)?.symbol(name).ok_or_else(|| format!("{} is damaged", library.display()))
}

fn library_of(text: &str, name: &str, flags: &str) -> Result<PathBuf, String> {
    let flags = format!("-shared {flags} -o {{out}}/output {{out}}/{name}");
    let arguments = flags.split(' ').map(OsString::from).collect();
    Recipe { compiler: ("CC", "clang"), arguments, inputs: Vec::new() }
        .run_after(digest(text), &|work| fs::write(work.join(name), text))
}

/// Finds `libstd-*.so`. Asking rustc is slow, so its answer is kept for each producer of bitcode.
pub(crate) fn rust_standard_library(producer: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    let search = |folder: &Path| {
        let mut files = fs::read_dir(folder).ok()?.filter_map(|entry| Some(entry.ok()?.path()));
        files.find(|file| {
            let name = file.file_name().unwrap_or_default().as_bytes();
            name.starts_with(b"libstd-") && name.ends_with(b".so")
        })
    };
    if let Some(file) = folders.iter().find_map(|folder| search(folder)) {
        return Some(file);
    }
    let (rustc, options) = find_compiler(("RUSTC", "rustc")).ok()?;
    let key = digest((producer, &rustc, &options, env::var_os("RUSTUP_TOOLCHAIN")));
    let entry = store::cache().map(|cache| (cache.entry(key, Kind::Built), cache));
    let known = entry.as_ref().and_then(|(entry, cache)| cache.read(entry));
    if let Some(file) =
        known.map(|it| PathBuf::from(OsStr::from_bytes(&it))).filter(|it| it.exists())
    {
        return Some(file);
    }
    let answer =
        Command::new(rustc).args(options).args(["--print", "target-libdir"]).output().ok()?;
    let file = search(OsStr::from_bytes(answer.stdout.trim_ascii_end()).as_ref())?;
    _ = entry.map(|(entry, cache)| cache.write(&entry, file.as_os_str().as_bytes()));
    Some(file)
}
