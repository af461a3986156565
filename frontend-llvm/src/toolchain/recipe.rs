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
        let (compiler, options) = find_compiler(self.compiler)?;
        let stamp = fs::metadata(&compiler).map(|it| (it.len(), it.mtime())).ok();
        let settings = (PATH_VARIABLES.map(env::var_os), env::var_os("RUSTUP_TOOLCHAIN"));
        let command = (&compiler, stamp, &options, &self.arguments, &self.inputs);
        let key = digest((command, text, env::current_dir().ok(), settings));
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
        fs::create_dir(&work).and_then(|()| prepare(&work)).map_err(io)?;
        let place = |argument: &OsString| match argument.to_str() {
            Some(text) if !self.inputs.iter().any(|it| it == argument) => {
                substituted(text, "{out}", &work)
            }
            _ => argument.clone(),
        };
        let mut command = Command::new(&compiler);
        command.args(options).args(self.arguments.iter().map(place)).stdin(Stdio::null());
        let ran = command.output().map_err(|error| format!("{}: {error}", compiler.display()))?;
        if !ran.status.success() {
            let errors = String::from_utf8_lossy(&ran.stderr);
            return Err(format!("{} failed\n{}", compiler.display(), errors.trim_end()));
        }
        let rules = fs::read(work.join("depends")).unwrap_or_default();
        let mut inputs = manifest::prerequisites(&rules);
        let lookups = match inputs.is_empty() {
            true => Lookups::default(),
            false => Lookups::behind(&inputs, command.get_args()),
        };
        inputs.extend(self.inputs.iter().cloned());
        fs::rename(work.join("output"), &output).map_err(io)?;
        // A file that changed while the compiler ran may have been read before the change.
        let changed = |file: &PathBuf| {
            let modified = fs::metadata(file).and_then(|it| it.modified());
            modified.is_ok_and(|time| time > started && time <= SystemTime::now())
        };
        if !inputs.iter().any(changed) {
            let by_products = fs::read_dir(&work).map_err(io)?.flatten().map(|it| it.path());
            let outputs = Vec::from_iter(by_products.chain([output.clone()]));
            let variables = manifest::variables(&rules);
            _ = folder.write(&listed, &manifest::of(&inputs, &lookups, &variables, &outputs));
        }
        folder.account_for(&entry);
        Ok(output)
    }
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
