//! Turns source files into bitcode with the compilers on `PATH`, and keeps the result.
//!
//! An entry of the cache is named after the command and the compiler's file. It holds the bitcode
//! and a digest of every file that the compiler read.

mod cxx;
mod headers;
pub(crate) mod swift;

use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};
use std::{env, fs};

use perigord_bitcode::NEWEST_LLVM;

use crate::native::libraries::Library;

pub use self::headers::include_folder;

pub(crate) const EXTENSIONS: [&str; 8] = ["bc", "ll", "c", "cpp", "cc", "cxx", "rs", "swift"];

/// Optimised, but a null dereference and endless recursion stay what they are, and so get their
/// stack traces.
const CLANG: &str = "-c -emit-llvm -O2 -g -fstandalone-debug -fPIC -fno-delete-null-pointer-checks \
                     -fno-optimize-sibling-calls -MD -MF {out}/depends -o {out}/output";
const RUSTC: &str = "--emit=llvm-bc={out}/output,dep-info={out}/depends --out-dir {out} -Copt-level=3 \
                     -Cdebuginfo=line-tables-only -Ccodegen-units=1 -Cprefer-dynamic";

/// The files that are loaded together, which matter to how each is compiled.
pub(crate) struct Build<'a> {
    pub main: &'a Path,
    pub libraries: &'a [PathBuf],
    /// Whether the main file is run, rather than loaded as a library.
    pub is_program: bool,
}

/// One run of a compiler.
pub(crate) struct Recipe {
    /// The variable that overrides the compiler, and its usual name.
    pub compiler: (&'static str, &'static str),
    /// `{out}` in an argument stands for the folder to write to: the result is `{out}/output`, and
    /// `{out}/depends` may list, as a rule for make, the files that were read.
    pub arguments: Vec<OsString>,
    /// Files that are read for certain.
    pub inputs: Vec<PathBuf>,
}

impl<'a> Build<'a> {
    pub fn of(main: &'a Path) -> Build<'a> {
        Build { main, libraries: &[], is_program: false }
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
            let flags = split_flags(flags).map(OsString::from).chain(words_of(variable));
            let arguments = flags.chain([file.clone().into()]).collect();
            Recipe { compiler, arguments, inputs: vec![path.into()] }
        };
        let with_headers = |mut recipe: Recipe| {
            recipe.arguments.extend(["-idirafter".into(), include_folder()?.into()]);
            // A script may name a type that the library's own code never does.
            recipe
                .arguments
                .extend((!self.is_program).then(|| "-fno-eliminate-unused-debug-types".into()));
            Ok::<_, String>(recipe)
        };
        let failure = |error| format!("cannot compile {}: {error}", path.display());
        let recipe = match path.extension().and_then(OsStr::to_str).unwrap_or("") {
            "c" => with_headers(recipe(("CC", "clang"), CLANG, "CFLAGS"))?,
            "cpp" | "cc" | "cxx" | "C" => {
                let recipe = with_headers(recipe(("CXX", "clang++"), CLANG, "CXXFLAGS"))?;
                if !self.is_program && path == self.main {
                    return cxx::compile_library(&recipe).map(Some).map_err(failure);
                }
                recipe
            }
            "ll" => {
                let flags = "-c -emit-llvm -Wno-override-module -Xclang -disable-llvm-passes -o {out}/output";
                recipe(("CC", "clang"), flags, "CFLAGS")
            }
            "rs" => {
                let kind = if path == self.main && self.is_program { "bin" } else { "cdylib" };
                let name = path.file_stem().unwrap_or_default().to_string_lossy();
                let name = name.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
                let run = |edition: &str| {
                    let flags =
                        format!("{RUSTC} --crate-type {kind} --crate-name {name} {edition}");
                    recipe(("RUSTC", "rustc"), &flags, "RUSTFLAGS").run()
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
    let file = cached_source(assembly, "s")?;
    let flags = "-shared -nostdlib -Wl,-Bsymbolic,-z,noexecstack -o {out}/output";
    let arguments = flags.split(' ').map(OsString::from).chain([file.clone().into()]).collect();
    Recipe { compiler: ("CC", "clang"), arguments, inputs: vec![file] }.run()
}

fn cached_source(text: &str, extension: &str) -> Result<PathBuf, String> {
    let file = cache_folder()?.join(format!("{}.{extension}", digest(text)));
    if !file.exists() {
        let draft = file.with_extension(format!(
            "{}-{:?}",
            std::process::id(),
            std::thread::current().id()
        ));
        let written = fs::write(&draft, text).and_then(|()| fs::rename(&draft, &file));
        written.map_err(|error| format!("{}: {error}", file.display()))?;
    }
    Ok(file)
}

/// Builds LLVM assembly as a shared library for this processor, and gives one of its functions.
pub(crate) fn native_function(assembly: &str, name: &std::ffi::CStr) -> Result<usize, String> {
    let file = cached_source(assembly, "ll")?;
    let flags = "-shared -fPIC -O1 -march=native -nostdlib -Wno-override-module -o {out}/output";
    let arguments = flags.split(' ').map(OsString::from).chain([file.clone().into()]).collect();
    let library = Recipe { compiler: ("CC", "clang"), arguments, inputs: vec![file] }.run()?;
    Library::open(&library)?.symbol(name).ok_or_else(|| format!("{} is damaged", library.display()))
}

impl Recipe {
    /// The folder of whatever else was written beside an output.
    pub fn by_products(output: &Path) -> PathBuf {
        output.with_file_name("work")
    }

    /// The output, from the cache if nothing that it was made from has changed.
    pub fn run(&self) -> Result<PathBuf, String> {
        let (compiler, options) = find_compiler(self.compiler)?;
        let stamp = fs::metadata(&compiler).map(|it| (it.len(), it.mtime())).ok();
        let settings =
            ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "RUSTUP_TOOLCHAIN"].map(env::var_os);
        let key = digest((
            &compiler,
            stamp,
            &options,
            &self.arguments,
            env::current_dir().ok(),
            settings,
        ));
        let entry = cache_folder()?.join(&key);
        let (output, manifest) = (entry.join("output"), entry.join("manifest"));
        if output.exists() && fs::read(&manifest).is_ok_and(|listed| is_current(&listed)) {
            return Ok(output);
        }
        let io = |error: std::io::Error| format!("{}: {error}", entry.display());
        fs::create_dir_all(&entry).map_err(io)?;
        // Others who want this entry wait, and then find it current.
        let lock = fs::File::create(entry.join("lock")).map_err(io)?;
        lock.lock().map_err(io)?;
        if output.exists() && fs::read(&manifest).is_ok_and(|listed| is_current(&listed)) {
            return Ok(output);
        }
        _ = fs::remove_file(&manifest);
        let work = Recipe::by_products(&output);
        fs::create_dir_all(&work).map_err(io)?;
        let place = |argument: &OsString| match argument.to_str() {
            Some(text) if !self.inputs.iter().any(|it| it == argument) => {
                substituted(text, "{out}", &work)
            }
            _ => argument.clone(),
        };
        let started = SystemTime::now();
        let mut command = Command::new(&compiler);
        command.args(options).args(self.arguments.iter().map(place)).stdin(Stdio::null());
        let ran = command.output().map_err(|error| format!("{}: {error}", compiler.display()))?;
        if !ran.status.success() {
            let errors = String::from_utf8_lossy(&ran.stderr);
            return Err(format!("{} failed\n{}", compiler.display(), errors.trim_end()));
        }
        let mut inputs = prerequisites(&fs::read(work.join("depends")).unwrap_or_default());
        inputs.extend(self.inputs.iter().cloned());
        fs::rename(work.join("output"), &output).map_err(io)?;
        // A file that changed while the compiler ran may have been read before the change.
        let changed = |file: &PathBuf| {
            let modified = fs::metadata(file).and_then(|it| it.modified());
            modified.is_ok_and(|time| time > started && time <= SystemTime::now())
        };
        if !inputs.iter().any(changed) {
            let line = |file: &PathBuf| {
                [fingerprint(file).as_bytes(), b"\0", file.as_os_str().as_bytes(), b"\0"].concat()
            };
            let lines: Vec<_> = inputs.iter().flat_map(line).collect();
            fs::write(work.join("manifest"), lines).map_err(io)?;
            fs::rename(work.join("manifest"), &manifest).map_err(io)?;
        }
        Ok(output)
    }
}

pub(crate) fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// A file's change time vouches for it only once the clock has moved on; until then its contents do.
fn fingerprint(file: &Path) -> String {
    let Ok(metadata) = fs::metadata(file) else { return String::new() };
    let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(metadata.ctime().unsigned_abs());
    let is_settled = changed.elapsed().is_ok_and(|age| age > Duration::from_secs(3));
    let stamp = if is_settled { stamp(&metadata) } else { String::new() };
    format!("{stamp}:{}", digest(fs::read(file).ok()))
}

fn stamp(metadata: &fs::Metadata) -> String {
    digest((metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec()))
}

fn is_current(manifest: &[u8]) -> bool {
    let fields: Vec<_> = manifest.split(|&byte| byte == 0).collect();
    fields.chunks_exact(2).all(|pair| {
        let (recorded, file) = (String::from_utf8_lossy(pair[0]), OsStr::from_bytes(pair[1]));
        recorded.split_once(':').is_some_and(|(old_stamp, contents)| {
            fs::metadata(file).is_ok_and(|it| stamp(&it) == old_stamp)
                || digest(fs::read(file).ok()) == contents
        })
    })
}

/// The prerequisites of the first rule for make.
fn prerequisites(rules: &[u8]) -> Vec<PathBuf> {
    let start = rules.windows(2).position(|pair| pair == b": ").map_or(rules.len(), |at| at + 2);
    let mut words = vec![Vec::new()];
    let mut bytes = rules[start..].iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        let literal = match (byte, bytes.peek()) {
            (b'\n', _) => break,
            (b'\\', Some(b' ' | b'#')) | (b'$', Some(b'$')) => bytes.next(),
            (b'\\', Some(b'\n')) => bytes.next().and(None),
            (b' ', _) => None,
            _ => Some(byte),
        };
        match literal {
            Some(byte) => words.last_mut().into_iter().for_each(|word| word.push(byte)),
            None => words.push(Vec::new()),
        }
    }
    words
        .iter()
        .filter(|word| !word.is_empty())
        .map(|word| OsStr::from_bytes(word).into())
        .collect()
}

/// The compiler, and the options that its variable gives after its name.
fn find_compiler((variable, name): (&str, &str)) -> Result<(PathBuf, Vec<OsString>), String> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let find = |name: &OsStr| {
        if name.as_bytes().contains(&b'/') {
            return Some(PathBuf::from(name)).filter(|file| file.is_file());
        }
        folders.iter().map(|folder| folder.join(name)).find(|file| file.is_file())
    };
    if let Some(file) = env::var_os(variable).and_then(|chosen| find(&chosen)) {
        return Ok((file, Vec::new()));
    }
    if let [first, options @ ..] = &words_of(variable)[..] {
        let absent = || format!("{variable} names {}, which was not found", first.display());
        return Ok((find(first).ok_or_else(absent)?, options.to_vec()));
    }
    let versioned =
        || (12..=NEWEST_LLVM).rev().find_map(|version| find(format!("{name}-{version}").as_ref()));
    let file = find(name.as_ref()).or_else(versioned);
    Ok((
        file.ok_or(format!("{name} is not on PATH. Install it, or name it in {variable}"))?,
        Vec::new(),
    ))
}

/// The folder of everything that Perigord keeps between runs.
pub(crate) fn cache_folder() -> Result<PathBuf, String> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let folder = variable("PERIGORD_CACHE")
        .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("perigord/bitcode")))
        .or_else(|| Some(env::home_dir()?.join(".cache/perigord/bitcode")))
        .ok_or("there is no home folder for the cache. Name a folder in PERIGORD_CACHE")?;
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder).map_err(|error| {
        format!("cannot make {}: {error}. Name another folder in PERIGORD_CACHE", folder.display())
    })?;
    std::path::absolute(&folder).map_err(|error| error.to_string())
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
    let link = cache_folder().ok().map(|folder| folder.join(format!("rust-std-{key}")));
    if let Some(file) = link.as_ref().and_then(|link| link.canonicalize().ok()) {
        return Some(file);
    }
    let answer =
        Command::new(rustc).args(options).args(["--print", "target-libdir"]).output().ok()?;
    let file = search(OsStr::from_bytes(answer.stdout.trim_ascii_end()).as_ref())?;
    if let Some(link) = link {
        _ = fs::remove_file(&link);
        _ = std::os::unix::fs::symlink(&file, link);
    }
    Some(file)
}
