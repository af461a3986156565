//! How swiftc is run on source files.
//!
//! A Swift file given with `--lib` is a module of its own if another file imports it, and otherwise
//! part of the main file's module. A header given with `--lib` is that module's bridging header.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::{FLAGS, Modules, SWIFTC};
use crate::toolchain::project::Project;
use crate::toolchain::{Build, Recipe, split_flags};

const OUTPUTS: &str = "-o {out}/output -Xfrontend -emit-dependencies-path -Xfrontend {out}/depends";

/// Keeps each `defer` block a function of its own, and its variables up to date in memory, so that
/// it can be run when a script throws.
const KEEP_DEFER: &str = "-Xllvm -sil-inline-never-functions=$defer -Xfrontend -disable-llvm-optzns \
                          -Xllvm -sil-disable-pass=dead-store-elimination,licm,high-level-licm";
/// And keeps a deinitialiser from being merged into the function that makes the last release.
const KEEP_DEINIT: &str = "-Xllvm -sil-disable-pass=release-devirtualizer";

/// Whether a file given with `--lib` is compiled together with the main file, not by itself.
pub(crate) fn is_part_of_main(file: &Path, build: &Build) -> bool {
    let is_imported = || swift_files(build).any(|other| imports(other, file));
    has_extension(build.main, "swift")
        && (has_extension(file, "h") || has_extension(file, "swift") && !is_imported())
}

/// The bitcode of a Swift file.
pub(crate) fn compile(file: &Path, build: &Build) -> Result<PathBuf, String> {
    compile_below(file, build, &[])
}

/// The main file as a library for scripts, with the modules that its thunks import.
pub(crate) fn build_library(file: &Path, build: &Build) -> Result<Project<Modules>, String> {
    let (mut names, mut flags, mut files) = (Vec::new(), Vec::new(), Vec::new());
    for module in swift_files(build).filter(|&it| it == file || !is_part_of_main(it, build)) {
        let (name, folder) =
            (module_name(module), Recipe::by_products(&compile_below(module, build, &[])?));
        files.push(folder.join(&name).with_extension("swiftmodule"));
        flags.extend(["-I".into(), folder.into()]);
        names.push(name);
    }
    let headers = build.libraries.iter().filter(|it| has_extension(it, "h"));
    flags.extend(headers.flat_map(|it| ["-import-objc-header".into(), it.into()]));
    flags.extend(build.flags_after("SWIFTFLAGS"));
    let modules = Modules::new(names, flags, &files, false)?;
    Ok(Project::of(file, compile(file, build)?, modules))
}

/// `importers` are the files that wait for this one.
fn compile_below(file: &Path, build: &Build, importers: &[&Path]) -> Result<PathBuf, String> {
    if importers.contains(&file) {
        return Err(format!("{} imports itself, through another file", file.display()));
    }
    let is_main = file == build.main;
    let companions = build.libraries.iter().filter(|it| is_main && is_part_of_main(it, build));
    let (headers, mut sources): (Vec<_>, Vec<_>) =
        companions.cloned().partition(|it| has_extension(it, "h"));
    sources.retain(|source| source != file);
    sources.insert(0, file.into());
    if headers.len() > 1 {
        return Err("Swift takes one bridging header. Include the others from it".into());
    }

    let name = module_name(file);
    let mut arguments: Vec<OsString> =
        split_flags(FLAGS).chain(OUTPUTS.split(' ')).map(OsString::from).collect();
    arguments.extend(["-module-name".into(), (&name).into()]);
    arguments.extend(headers.iter().flat_map(|it| ["-import-objc-header".into(), it.into()]));
    for library in swift_files(build).filter(|it| sources.iter().any(|by| imports(by, it))) {
        let bitcode = compile_below(library, build, &[importers, &[file]].concat())?;
        arguments.extend(["-I".into(), Recipe::by_products(&bitcode).into()]);
    }
    if !is_main || !build.is_program {
        arguments
            .extend(["-emit-module-path".into(), format!("{{out}}/{name}.swiftmodule").into()]);
        // Or its internal declarations would be made public.
        arguments.extend(is_main.then(|| "-disable-cmo".into()));
    }
    let text = fs::read_to_string(file).unwrap_or_default();
    if !build.is_program && text.contains("public protocol ") {
        // Only then does the bitcode name a protocol's requirements, which a script may implement.
        arguments.push("-enable-library-evolution".into());
    }
    for (keyword, flags) in [("defer", KEEP_DEFER), ("deinit", KEEP_DEINIT)] {
        let opens_block = |rest: &str| rest.trim_start().starts_with('{');
        let has_block = |file: &PathBuf| {
            fs::read_to_string(file).is_ok_and(|it| it.split(keyword).skip(1).any(opens_block))
        };
        if !build.is_program && sources.iter().any(has_block) {
            arguments.extend(flags.split_whitespace().map(OsString::from));
        }
    }
    arguments.extend(build.flags_after("SWIFTFLAGS"));
    // Joined to `.`, a name that starts with a dash is not an option.
    let as_operand = |it: &PathBuf| match it.as_os_str().as_encoded_bytes() {
        [b'-', ..] => Path::new(".").join(it).into(),
        _ => OsString::from(it),
    };
    arguments.extend(sources.iter().map(as_operand));

    let run = |as_library: bool| {
        let mut arguments = arguments.clone();
        arguments.extend(as_library.then(|| "-parse-as-library".into()));
        Recipe { compiler: SWIFTC, arguments, inputs: sources.clone() }.run()
    };
    if is_main && build.is_program {
        run(text.lines().any(|line| line.split_whitespace().next() == Some("@main")))
    } else {
        // A script may also load a file that has top-level code.
        run(true).or_else(|error| if is_main { run(false) } else { Err(error) })
    }
}

fn swift_files<'a>(build: &Build<'a>) -> impl Iterator<Item = &'a Path> {
    let libraries = build.libraries.iter().map(PathBuf::as_path);
    libraries.chain([build.main]).filter(|file| has_extension(file, "swift"))
}

fn has_extension(file: &Path, extension: &str) -> bool {
    file.extension().is_some_and(|found| found == extension)
}

fn imports(file: &Path, library: &Path) -> bool {
    let name = module_name(library);
    let names_it = |line: &str| {
        let words = line.trim_start_matches('\u{feff}').split([' ', '\t', ';']);
        let mut words = words.filter(|word| !word.is_empty() && !word.starts_with('@'));
        words.next() == Some("import") && words.next() == Some(&name)
    };
    file != library && fs::read_to_string(file).is_ok_and(|text| text.lines().any(names_it))
}

fn module_name(file: &Path) -> String {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let name = stem.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    let is_allowed = name.starts_with(|it: char| it.is_ascii_alphabetic()) && name != "Swift";
    if is_allowed { name } else { format!("_{name}") }
}
