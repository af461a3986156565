//! Runs a compiler, unless the cache has its output.
//!
//! An entry is named after the command and the compiler's file. It holds the output, and a [`manifest`].

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;
use std::{env, fs, io};

use perigord_bitcode::NEWEST_LLVM;
use perigord_engine::cache::{Folder, Kind, digest};

use super::lookups::{Lookups, PATH_VARIABLES};
use super::{manifest, store, substituted, words_of};

/// One run of a compiler.
pub(super) struct Recipe {
    /// The variable that overrides the compiler, and its usual name.
    pub compiler: (&'static str, &'static str),
    /// `{out}` in an argument stands for the folder to write to: the result is `{out}/output`, and
    /// `{out}/depends` may list, as a rule for make, the files that were read.
    pub arguments: Vec<OsString>,
    /// Files that are read for certain.
    pub inputs: Vec<PathBuf>,
}

/// The entry's output, if nothing that it was made from has changed.
fn current_output(folder: &Folder, key: u128) -> Option<PathBuf> {
    let entry = folder.entry(key, Kind::Built);
    manifest::is_current(&folder.read(&entry.join("manifest"))?).then_some(())?;
    folder.touch(&entry);
    Some(entry.join("output"))
}

impl Recipe {
    /// The folder of whatever else was written beside an output.
    pub fn by_products(output: &Path) -> PathBuf {
        output.with_file_name("work")
    }

    /// Gives the output.
    pub fn run(&self) -> Result<PathBuf, String> {
        self.run_after(0, &|_| Ok(()))
    }

    /// As [`run`](Self::run). If the compiler is needed, `prepare` first writes to `{out}` what depends
    /// only on the inputs and on `text`.
    pub fn run_after(
        &self,
        text: u128,
        prepare: &dyn Fn(&Path) -> io::Result<()>,
    ) -> Result<PathBuf, String> {
        let compiler = Compiler::find(self.compiler)?;
        let key = digest((&compiler, &self.arguments, &self.inputs, text));
        cached(key, &self.inputs, &[&compiler.options[..], &self.arguments].concat(), &|work| {
            prepare(work).map_err(|error| format!("{}: {error}", work.display()))?;
            let place = |argument: &OsString| match argument.to_str() {
                Some(text) if !self.inputs.iter().any(|it| it == argument) => {
                    substituted(text, "{out}", work)
                }
                _ => argument.clone(),
            };
            run(compiler.command().args(self.arguments.iter().map(place))).map(drop)
        })
    }
}

/// A compiler, with all about it that may change its output.
#[derive(Clone, Hash)]
pub(super) struct Compiler {
    file: PathBuf,
    /// What its variable gives after its name.
    options: Vec<OsString>,
    stamp: Option<(u64, i64)>,
}

impl Compiler {
    /// By the variable that overrides it, and its usual name.
    pub fn find(names: (&str, &str)) -> Result<Compiler, String> {
        let (file, options) = find_compiler(names)?;
        let stamp = fs::metadata(&file).map(|it| (it.len(), it.mtime())).ok();
        Ok(Compiler { file, options, stamp })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.file);
        command.args(&self.options).stdin(Stdio::null());
        command
    }

    /// Another program of its toolchain.
    pub fn sibling(&self, name: &str) -> Compiler {
        Compiler { file: self.file.with_file_name(name), options: Vec::new(), stamp: self.stamp }
    }
}

/// Gives what a command prints, or else its errors.
pub(super) fn run(command: &mut Command) -> Result<Vec<u8>, String> {
    let name = command.get_program().display().to_string();
    let ran = command.output().map_err(|error| format!("{name}: {error}"))?;
    match ran.status.success() {
        true => Ok(ran.stdout),
        false => Err(format!("{name} failed\n{}", String::from_utf8_lossy(&ran.stderr).trim_end())),
    }
}

pub(super) fn write(file: &Path, contents: impl AsRef<[u8]>) -> Result<(), String> {
    fs::write(file, contents).map_err(|error| format!("{}: {error}", file.display()))
}

pub(super) fn read(file: &Path) -> Result<Vec<u8>, String> {
    fs::read(file).map_err(|error| format!("cannot read {}: {error}", file.display()))
}

/// The output of the entry that `key` names, which `make` writes to `output` in the folder that it is
/// given. It may list the files that it has read in `depends`, as a rule for make. `inputs` are read
/// for certain, and `arguments` say where headers are looked for.
pub(super) fn cached(
    key: u128,
    inputs: &[PathBuf],
    arguments: &[OsString],
    make: &dyn Fn(&Path) -> Result<(), String>,
) -> Result<PathBuf, String> {
    let settings = (PATH_VARIABLES.map(env::var_os), env::var_os("RUSTUP_TOOLCHAIN"));
    let key = digest((key, env::current_dir().ok(), settings));
    if let Some(output) = store::cache().and_then(|cache| current_output(&cache, key)) {
        return Ok(output);
    }
    let folder = store::writable()?;
    let entry = folder.entry(key, Kind::Built);
    let (output, listed) = (entry.join("output"), entry.join("manifest"));
    let io = |error: io::Error| format!("{}: {error}", entry.display());
    // Others who want this entry wait, and then find it current.
    let _lock = folder.lock(&entry).map_err(io)?;
    if let Some(output) = current_output(&folder, key) {
        return Ok(output);
    }
    let work = Recipe::by_products(&output);
    _ = (fs::remove_file(&listed), fs::remove_dir_all(&work));
    let started = SystemTime::now();
    fs::create_dir(&work).map_err(io)?;
    make(&work).inspect_err(|_| _ = fs::remove_dir_all(&work))?;
    let rules = fs::read(work.join("depends")).unwrap_or_default();
    let mut read = manifest::prerequisites(&rules);
    read.retain(|file| !file.starts_with(&work));
    let lookups = match read.is_empty() {
        true => Lookups::default(),
        false => Lookups::behind(&read, arguments.iter().map(|it| &**it)),
    };
    read.extend(inputs.iter().cloned());
    fs::rename(work.join("output"), &output).map_err(io)?;
    // A file that changed while the compiler ran may have been read before the change.
    let changed = |file: &PathBuf| {
        let modified = fs::metadata(file).and_then(|it| it.modified());
        modified.is_ok_and(|time| time > started && time <= SystemTime::now())
    };
    if !read.iter().any(changed) {
        let outputs = [manifest::files_under(&work, &|_| true), vec![output.clone()]].concat();
        let variables = manifest::variables(&rules);
        _ = folder.write(&listed, &manifest::of(&read, &lookups, &variables, &outputs));
    }
    folder.account_for(&entry);
    Ok(output)
}

/// The compiler, and the options that its variable gives after its name.
pub(super) fn find_compiler(
    (variable, name): (&str, &str),
) -> Result<(PathBuf, Vec<OsString>), String> {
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
