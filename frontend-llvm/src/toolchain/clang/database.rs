//! Builds a project by the commands in its `compile_commands.json`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use perigord_engine::cache::digest;
use serde::Deserialize;

use super::library::{build_declarations, inclusion, is_cxx_source, is_header};
use super::prelude::{Prelude, Setup};
use crate::toolchain::project::Project;
use crate::toolchain::recipe::{Recipe, cached, read, run, write};
use crate::toolchain::sieve::sieve;
use crate::toolchain::{Build, CLANG, manifest, split_flags};

pub(crate) const DATABASE: &str = "compile_commands.json";

/// Where the headers of the system, of its compilers and of installed libraries are.
const SYSTEM: [&str; 3] = ["/usr/include", "/usr/lib", "/usr/local/include"];
/// The options whose operand is a path, and those that only say what to write, with and without an operand.
const WITH_PATH: [&str; 6] = ["-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"];
const OF_OUTPUT: [&str; 5] = ["-o", "-MF", "-MT", "-MQ", "-x"];
const OF_OUTPUT_ALONE: [&str; 9] =
    ["-c", "-M", "-g", "-O", "-W", "-flto", "-fno-fat-lto", "-fdiagnostics", "-pedantic"];

#[derive(Deserialize)]
struct Listed {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// One source, with its options as they hold in any directory.
struct Unit {
    file: PathBuf,
    is_cxx: bool,
    flags: Vec<OsString>,
}

fn units(database: &Path) -> Result<Vec<Unit>, String> {
    let text = read(database)?;
    let listed: Vec<Listed> =
        serde_json::from_slice(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text))
            .map_err(|error| format!("it is not a compilation database: {error}"))?;
    let home = std::path::absolute(database).map_err(|error| error.to_string())?.with_file_name("");
    let mut units: Vec<Unit> = Vec::new();
    for Listed { directory, file, arguments, command } in listed {
        let (directory, words) =
            (home.join(directory), arguments.or_else(|| shlex::split(&command?)));
        let file = directory.join(file);
        let words = words.ok_or_else(|| format!("it has no command for {}", file.display()))?;
        if !is_cxx_source(&file) && file.extension().is_none_or(|it| it != "c") {
            return Err(format!(
                "{} is neither C nor C++. Give its object file as a library, and leave it out",
                file.display()
            ));
        }
        let is_cxx = is_cxx_source(&file)
            || words.iter().take_while(|it| !it.starts_with('-')).any(|it| it.contains("++"));
        let (mut words, mut flags) =
            (words.into_iter().skip_while(|it| !it.starts_with('-')), Vec::new());
        while let Some(word) = words.next() {
            if let Some(option) = WITH_PATH.into_iter().find(|it| word.starts_with(it)) {
                let operand = Some(word[option.len()..].to_owned())
                    .filter(|it| !it.is_empty())
                    .or_else(|| words.next());
                flags.extend([option.into(), directory.join(operand.unwrap_or_default()).into()]);
            } else if let Some(option) = OF_OUTPUT.into_iter().find(|it| word.starts_with(it)) {
                _ = (word == option).then(|| words.next());
            } else if !OF_OUTPUT_ALONE.iter().any(|it| word.starts_with(it))
                && directory.join(&word) != file
                && word != "--"
            {
                flags.push(word.into());
            }
        }
        // A source is often built for a static and for a shared library.
        if units.iter().all(|it| it.file != file) {
            units.push(Unit { file, is_cxx, flags });
        }
    }
    if units.is_empty() { Err("it lists no sources".into()) } else { Ok(units) }
}

/// Whether a project has C++, and the options for its headers: those of its first source in that language,
/// with the folders of all.
pub(super) fn common_flags(database: &Path) -> Result<(bool, Vec<OsString>), String> {
    let units = units(database)?;
    let first = units.iter().find(|it| it.is_cxx).unwrap_or(&units[0]);
    let mut flags = first.flags.clone();
    for pair in units
        .iter()
        .flat_map(|it| it.flags.windows(2))
        .filter(|it| it[0] == "-I" || it[0] == "-isystem")
    {
        if !flags.contains(&pair[1]) {
            flags.extend_from_slice(pair);
        }
    }
    Ok((first.is_cxx, flags))
}

pub(crate) fn build_database(database: &Path, build: &Build) -> Result<Project<Prelude>, String> {
    let (units, next) = (units(database)?, AtomicUsize::new(0));
    let work = || {
        let taken = std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
            .take_while(|&it| it < units.len());
        Vec::from_iter(taken.map(|index| (index, compile(&units[index], build))))
    };
    let mut compiled = std::thread::scope(|threads| {
        let cores = std::thread::available_parallelism().map_or(1, Into::into).min(units.len());
        let workers = Vec::from_iter((0..cores).map(|_| threads.spawn(work)));
        Vec::from_iter(workers.into_iter().flat_map(|it| it.join().expect("it does not panic")))
    });
    compiled.sort_by_key(|it| it.0);
    let named =
        compiled.into_iter().map(|(index, bitcode)| Ok((units[index].file.clone(), bitcode?)));
    let bitcode: Vec<_> = named.collect::<Result<_, String>>()?;
    let mut project = match database == build.main && !build.is_program {
        true => headers(database, build, &bitcode)?,
        false => Project::default(),
    };
    project.bitcode.extend(bitcode);
    Ok(project)
}

fn compile(unit: &Unit, build: &Build) -> Result<PathBuf, String> {
    let flags =
        [unit.flags.clone(), build.flags_after(if unit.is_cxx { "CXXFLAGS" } else { "CFLAGS" })]
            .concat();
    let setup = Setup { is_cxx: unit.is_cxx, flags, includes: String::new() };
    let key = digest((
        Setup::compiler(unit.is_cxx)?,
        &setup,
        &unit.file,
        Vec::from_iter(split_flags(CLANG)),
    ));
    cached(key, std::slice::from_ref(&unit.file), &setup.flags, &|work| {
        let mut command = setup.clang("")?;
        command
            .args(["-c", "-emit-llvm", "-MD", "-MF"])
            .arg(work.join("depends"))
            .arg("-o")
            .arg(work.join("output"));
        run(command.arg(&unit.file)).map(drop)
    })
}

/// The declarations of those headers that the sources read, that are not the system's, and that can be included together.
fn headers(
    database: &Path,
    build: &Build,
    bitcode: &[(PathBuf, PathBuf)],
) -> Result<Project<Prelude>, String> {
    let (is_cxx, common) = common_flags(database)?;
    let mut files = Vec::new();
    for (_, output) in bitcode {
        let read = manifest::prerequisites(&read(&Recipe::by_products(output).join("depends"))?);
        let read = read.into_iter().filter_map(|it| it.canonicalize().ok());
        for file in
            read.filter(|it| is_header(it) && !SYSTEM.iter().any(|folder| it.starts_with(folder)))
        {
            if !files.contains(&file) {
                files.push(file);
            }
        }
    }
    let flags = [common, build.flags_after(if is_cxx { "CXXFLAGS" } else { "CFLAGS" })].concat();
    let mut setup = Setup { is_cxx, flags, includes: String::new() };
    let lines = Vec::from_iter(
        files.iter().filter_map(|it| Some(inclusion(it).ok()?.trim_end().to_owned())),
    );
    let includes = cached(
        digest((Setup::compiler(is_cxx)?, &setup, &lines)),
        &files,
        &setup.flags,
        &|work| {
            let source = work.join("output");
            let refused = sieve(&lines, "<headers>", |text| {
                write(&source, format!("#line 1 \"<headers>\"\n{text}"))?;
                run(setup.clang("")?.arg("-fsyntax-only").arg(&source)).map(drop)
            })?;
            let kept = lines.iter().enumerate().filter(|it| !refused.contains_key(&it.0));
            write(&source, String::from_iter(kept.map(|it| format!("{}\n", it.1))))
        },
    )?;
    setup.includes = String::from_utf8_lossy(&read(&includes)?).into();
    build_declarations(database, &[setup])
}
