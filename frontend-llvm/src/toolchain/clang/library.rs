//! Builds a header, or a source of C++, as a library for scripts.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use perigord_engine::cache::digest;
use perigord_native::executable::EXECUTABLE;

use super::prelude::Setup;
use super::{Entry, GENERATED, Prelude, What, database, marking};
use crate::toolchain::project::Project;
use crate::toolchain::recipe::{Recipe, cached, read, write};
use crate::toolchain::sieve::sieve;
use crate::toolchain::{Build, CLANG, split_flags};

const CXX_SOURCES: [&str; 4] = ["cpp", "cc", "cxx", "C"];
/// What errors call the lines that are generated.
const LISTING: &str = "<declarations>";

pub(super) fn is_cxx_source(file: &Path) -> bool {
    file.extension().is_some_and(|it| CXX_SOURCES.iter().any(|known| it == *known))
}

/// A line that includes a file.
pub(super) fn inclusion(file: &Path) -> Result<String, String> {
    let path = std::path::absolute(file).map_err(|error| error.to_string())?;
    match path.to_str().filter(|it| !it.contains(['"', '\n', '\r'])) {
        Some(path) => Ok(format!("#include \"{path}\"\n")),
        None => Err("C cannot include a file whose path has a quotation mark or a line break, or is not UTF-8".into()),
    }
}

pub(crate) fn build_source(file: &Path, build: &Build) -> Result<Project<Prelude>, String> {
    let setup =
        Setup { is_cxx: true, flags: build.flags_after("CXXFLAGS"), includes: inclusion(file)? };
    let key = digest((Setup::compiler(true)?, &setup, file));
    entry(file, key, &setup.flags, &|work| {
        // A name that starts with a dash is not an option.
        let source = if file.to_string_lossy().starts_with('-') {
            Path::new(".").join(file)
        } else {
            file.into()
        };
        let (prelude, assembly) = std::thread::scope(|threads| {
            let prelude = threads.spawn(|| Prelude::read(setup.clone(), work));
            let assembly =
                with_all_inline_functions(&setup, work, |command| Setup::emit(command, &source));
            (prelude.join().expect("it does not panic"), assembly)
        });
        finish(&assembly?, prelude?, work)
    })
}

/// With no library named, its code is in a source beside it, or else in itself behind a macro.
pub(crate) fn build_header(file: &Path, build: &Build) -> Result<Project<Prelude>, String> {
    let beside = ["c", "cpp", "cc", "cxx"]
        .map(|it| file.with_extension(it))
        .into_iter()
        .find(|it| it.is_file());
    let libraries = Vec::from_iter(beside.filter(|_| !build.has_libraries));
    let switches = match libraries.is_empty() && !build.has_libraries {
        true => switches(&String::from_utf8_lossy(&read(file)?)),
        false => Vec::new(),
    };
    let project = build
        .libraries
        .iter()
        .find(|it| it.ends_with(database::DATABASE))
        .map(|it| database::common_flags(it));
    let (has_cxx_project, project_flags) = project.transpose()?.unwrap_or_default();
    let is_for_cxx = |flag: &OsString| flag.to_string_lossy().contains("++");
    let is_cxx = file.extension().is_none_or(|it| it != "h")
        || has_cxx_project
        || build.flags.iter().any(|it| is_for_cxx(it) && !it.to_string_lossy().starts_with("-I"))
        || libraries.iter().chain(build.libraries).any(|it| is_cxx_source(it));
    let includes = inclusion(file)?;
    let setup = |(is_cxx, switches): (bool, &[OsString])| {
        let own = build.flags_after(if is_cxx { "CXXFLAGS" } else { "CFLAGS" });
        Setup {
            is_cxx,
            flags: [switches, &project_flags, &own].concat(),
            includes: includes.clone(),
        }
    };
    let choices = [&switches[..], &[]].into_iter().take(1 + usize::from(!switches.is_empty()));
    let ways = choices.flat_map(|it| [(false, it), (true, it)]).filter(|it| it.0 || !is_cxx);
    Ok(Project { libraries, ..build_declarations(file, &Vec::from_iter(ways.map(setup)))? })
}

/// Compiles the first of the setups that parses.
pub(super) fn build_declarations(
    file: &Path,
    setups: &[Setup],
) -> Result<Project<Prelude>, String> {
    let compilers = Vec::from_iter(setups.iter().map(|it| Setup::compiler(it.is_cxx).ok()));
    let flags = Vec::from_iter(setups.iter().flat_map(|it| it.flags.clone()));
    entry(file, digest((compilers, setups)), &flags, &|work| {
        let mut errors = Vec::new();
        let parsed = setups.iter().find_map(|setup| {
            Prelude::read(setup.clone(), work).map_err(|error| errors.push(error)).ok()
        });
        // The language with fewer errors is likelier to be the header's.
        let prelude = parsed.ok_or_else(|| {
            errors
                .into_iter()
                .rev()
                .min_by_key(|it| it.matches("error: ").count())
                .unwrap_or_default()
        })?;
        let (setup, source) = (&prelude.setup, work.join("declarations"));
        let entries = prelude.outline.entries.iter().enumerate();
        let lines =
            Vec::from_iter(entries.filter_map(|(index, it)| declaration(&prelude, index, it)));
        let assembly = with_all_inline_functions(setup, work, |command| {
            let (base, mut assembly) =
                (Vec::from_iter(command.get_args().map(OsString::from)), String::new());
            sieve(&lines, LISTING, |text| {
                write(&source, format!("{}#line 1 \"{LISTING}\"\n{text}", setup.includes))?;
                Setup::emit(std::process::Command::new(command.get_program()).args(&base), &source)
                    .map(|it| assembly = it)
            })?;
            Ok(assembly)
        })?;
        _ = fs::remove_file(source);
        finish(&assembly, prelude, work)
    })
}

fn entry(
    file: &Path,
    key: u128,
    flags: &[OsString],
    make: &dyn Fn(&Path) -> Result<(), String>,
) -> Result<Project<Prelude>, String> {
    let bitcode = cached(
        digest((key, EXECUTABLE.identity, Vec::from_iter(split_flags(CLANG)))),
        &[file.into()],
        flags,
        make,
    )?;
    let prelude = serde_json::from_slice(&read(&Recipe::by_products(&bitcode).join("prelude"))?);
    let prelude =
        prelude.map_err(|error| format!("the cache has changed while it was read: {error}"))?;
    Ok(Project::of(file, bitcode, prelude))
}

/// clang emits an inline function only where it is used. One that nothing uses may have an error, and
/// then all are left to thunks.
fn with_all_inline_functions(
    setup: &Setup,
    work: &Path,
    emit: impl Fn(&mut std::process::Command) -> Result<String, String>,
) -> Result<String, String> {
    let attempt = |has_all: bool| {
        let mut command = setup.clang("")?;
        // A script may name a type that the library's own code never does.
        command.args(["-fno-eliminate-unused-debug-types", "-MD", "-MF"]).arg(work.join("depends"));
        emit(command.args(has_all.then_some("-femit-all-decls")))
    };
    attempt(setup.is_cxx).or_else(|error| if setup.is_cxx { attempt(false) } else { Err(error) })
}

fn finish(assembly: &str, prelude: Prelude, work: &Path) -> Result<(), String> {
    let symbols = prelude.outline.entries.iter().filter(|it| !is_private(&it.scope)).filter_map(
        |it| match &it.what {
            // A constructor or destructor is often emitted only in the form for a base.
            What::Function(it) => Some([
                it.symbol.clone(),
                it.symbol.replacen("C1E", "C2E", 1).replacen("D1E", "D2E", 1),
            ]),
            _ => None,
        },
    );
    let (marked, kept) =
        marking::library(assembly, &HashSet::from_iter(symbols.flatten()), prelude.setup.tag());
    prelude.setup.optimise(&marked, work)?;
    write(
        &work.join("prelude"),
        serde_json::to_vec(&Prelude { kept, ..prelude }).map_err(|error| error.to_string())?,
    )
}

fn is_private(scope: &str) -> bool {
    scope.split("::").any(|it| {
        ["detail", "details", "internal", "impl", "std"].contains(&it) || it.starts_with("__")
    })
}

/// A constant for an entry, whose debug info then has its type: a macro's value, or else an address.
fn declaration(
    prelude: &Prelude,
    index: usize,
    Entry { scope, name, what }: &Entry,
) -> Option<String> {
    let is_namespace = |path: &str| {
        let (outer, own) = path.rsplit_once("::").unwrap_or(("", path));
        prelude.outline.find(outer, own).any(|it| matches!(it, What::Namespace { .. }))
    };
    (scope.is_empty() || is_namespace(scope) && !is_private(scope)).then_some(())?;
    (!name.starts_with("__") && !name.starts_with("operator")).then_some(())?;
    let own = format!("{GENERATED}{index}");
    let line = match (what, prelude.is_cxx()) {
        (What::Macro, false) => format!("const __typeof__(((void)0, {name})) {own} = {name};"),
        (What::Macro, true) => format!("extern constexpr auto {own} = ({name});"),
        (What::Function(_) | What::Variable, false) => {
            format!("__typeof__({name}) *const {own} = &{name};")
        }
        (What::Function(function), true) => {
            format!("extern __typeof__({}) *const {own} = &{name};", function.ty)
        }
        (What::Variable, true) => format!("extern constexpr auto *{own} = &{name};"),
        _ => return None,
    };
    let namespaces = || scope.split("::").filter(|it| !it.is_empty());
    let (open, close) = (
        String::from_iter(namespaces().map(|it| format!("namespace {it} {{ "))),
        " }".repeat(namespaces().count()),
    );
    Some(format!("{open}{line}{close}")).filter(|it| !it.contains('\n'))
}

/// The options that turn on the code of a library that is one header.
fn switches(header: &str) -> Vec<OsString> {
    let conditions = header.lines().filter(|it| {
        it.trim_start().strip_prefix('#').is_some_and(|it| it.trim_start().starts_with("if"))
    });
    let words =
        conditions.flat_map(|it| it.split(|it: char| !it.is_ascii_alphanumeric() && it != '_'));
    let is_switch = |word: &&str| {
        (word.ends_with("_IMPLEMENTATION") || word.ends_with("_HEADER_ONLY"))
            && !word.split('_').any(|it| ["NO", "DISABLE", "HAS", "HAVE"].contains(&it))
    };
    let names = std::collections::BTreeSet::from_iter(words.filter(is_switch));
    names.into_iter().map(|name| format!("-D{name}").into()).collect()
}

pub(super) fn is_header(file: &Path) -> bool {
    file.extension().is_some_and(|it| ["h", "hpp", "hh", "hxx"].iter().any(|known| it == *known))
}
