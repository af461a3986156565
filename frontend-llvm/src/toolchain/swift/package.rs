//! Has SwiftPM build a package as bitcode.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use perigord_engine::cache::digest;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Modules, SWIFTC};
use crate::toolchain::project::Project;
use crate::toolchain::recipe::{Compiler, Recipe, cached, read, run, write};
use crate::toolchain::{Build, manifest};

pub(crate) const MANIFEST: &str = "Package.swift";

/// What a build has left.
#[derive(Default, Serialize, Deserialize)]
struct Built {
    /// Each source, with its bitcode.
    bitcode: Vec<(PathBuf, PathBuf)>,
    /// The modules that the package's libraries have.
    names: Vec<String>,
    modules: Vec<PathBuf>,
    flags: Vec<String>,
}

fn list(value: &Json) -> impl Iterator<Item = &Json> {
    value.as_array().into_iter().flatten()
}

fn texts(value: &Json) -> impl Iterator<Item = &str> {
    list(value).filter_map(Json::as_str)
}

/// Its libraries for a script, or its one executable for the command.
pub(crate) fn build_package(file: &Path, build: &Build) -> Result<Project<Modules>, String> {
    let swift = Compiler::find(SWIFTC)?.sibling("swift");
    let file = &std::path::absolute(file).map_err(|error| error.to_string())?;
    let folder = file.parent().unwrap_or(file);
    let is_wanted = |path: &Path| {
        !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".")
            && path != folder.join("Tests")
            && !path.ends_with("node_modules")
    };
    let is_source = |file: &PathBuf| {
        file.extension().is_some_and(|it| {
            ["swift", "c", "h", "cpp", "cc", "hpp", "modulemap"].iter().any(|known| it == *known)
        })
    };
    // A file that appears is built too, so their names are part of the key.
    let sources =
        Vec::from_iter(manifest::files_under(folder, &is_wanted).into_iter().filter(is_source));
    let flags = Vec::from_iter(
        build.flags_after("SWIFTFLAGS").into_iter().flat_map(|it| [OsString::from("-Xswiftc"), it]),
    );
    let output =
        cached(digest((&swift, &sources, &flags, build.is_program)), &sources, &[], &|work| {
            let scratch = work.join("build");
            let command = |verb: &str| {
                let mut command = swift.command();
                command
                    .arg(verb)
                    .arg("--package-path")
                    .arg(folder)
                    .arg("--scratch-path")
                    .arg(&scratch);
                command
            };
            let package = serde_json::from_slice(&run(command("package").arg("dump-package"))?)
                .map_err(|error| error.to_string())?;
            let targets = targets(&package, build.is_program)?;
            for target in &targets {
                // Its errors go to either stream.
                let mut command = command("build");
                command
                    .args([
                        "--configuration",
                        "release",
                        "--experimental-lto-mode=full",
                        "--target",
                        target,
                    ])
                    .args(&flags);
                let log = fs::File::create(work.join("log")).map_err(|error| error.to_string())?;
                run(command.stdout(log)).map_err(|errors| {
                    format!(
                        "{errors}\n{}",
                        String::from_utf8_lossy(&read(&work.join("log")).unwrap_or_default())
                            .trim_end()
                    )
                })?;
            }
            let release =
                scratch.join("release").canonicalize().map_err(|error| error.to_string())?;
            let (built, mut read) = survey(&release, &targets)?;
            read.extend(
                [folder.join("Package.resolved")]
                    .into_iter()
                    .filter(|it| it.exists() && !work.starts_with(folder)),
            );
            write(&work.join("depends"), manifest::rule(&read))?;
            let is_needed = |file: &PathBuf| {
                built.bitcode.iter().any(|it| it.1 == *file)
                    || built.modules.contains(file)
                    || file.extension().is_some_and(|it| it == "modulemap" || it == "h")
            };
            for unneeded in manifest::files_under(&scratch, &|_| true)
                .into_iter()
                .filter(|it| !is_needed(&it.canonicalize().unwrap_or_default()))
            {
                _ = fs::remove_file(unneeded);
            }
            write(
                &work.join("output"),
                serde_json::to_vec(&built).map_err(|error| error.to_string())?,
            )
        })?;
    let Built { bitcode, names, modules, flags } = serde_json::from_slice(&read(&output)?)
        .map_err(|error| {
            format!(
                "{} has changed while it was read: {error}",
                Recipe::by_products(&output).display()
            )
        })?;
    let modules = Modules::new(names, flags.into_iter().map(Into::into).collect(), &modules, true)?;
    Ok(Project {
        bitcode,
        libraries: Vec::new(),
        interface: (!build.is_program).then_some(modules),
    })
}

fn targets(package: &Json, is_program: bool) -> Result<Vec<String>, String> {
    let of_type = |kind: &'static str| {
        list(&package["targets"])
            .filter(move |it| it["type"] == kind)
            .filter_map(|it| it["name"].as_str())
    };
    let products = list(&package["products"]).filter(|it| it["type"].get("library").is_some());
    let mut names = Vec::from_iter(products.flat_map(|it| texts(&it["targets"])));
    if is_program || names.is_empty() {
        names = of_type(if is_program { "executable" } else { "regular" }).collect();
    }
    names.sort_unstable();
    names.dedup();
    match (names.len(), is_program) {
        (0, false) => Err("the package has no library".into()),
        (0 | 2.., true) => {
            Err(format!("the package must have one executable target, and has {}", names.len()))
        }
        _ => Ok(names.into_iter().map(Into::into).collect()),
    }
}

/// What is in the folder of a build, and the sources that it was made from.
fn survey(release: &Path, targets: &[String]) -> Result<(Built, Vec<PathBuf>), String> {
    let description: Json = serde_json::from_slice(&read(&release.join("description.json"))?)
        .map_err(|error| error.to_string())?;
    let (mut built, mut sources) = (Built::default(), Vec::new());
    for command in description["swiftCommands"].as_object().into_iter().flat_map(|it| it.values()) {
        let module = PathBuf::from(command["moduleOutputPath"].as_str().unwrap_or_default());
        if !module.exists() {
            continue;
        }
        let name = command["moduleName"].as_str().unwrap_or_default();
        let own = Vec::from_iter(texts(&command["sources"]).map(PathBuf::from));
        built
            .bitcode
            .extend(own.iter().cloned().zip(texts(&command["objects"]).map(PathBuf::from)));
        built
            .names
            .extend(targets.iter().any(|it| it.replace('-', "_") == name).then(|| name.into()));
        built.modules.push(module);
        sources.extend(own);
        // Thunks must find the C modules that it imports.
        let arguments = Vec::from_iter(texts(&command["otherArguments"]));
        let mut options = Vec::from_iter(command["importPath"].as_str().map(|it| vec!["-I", it]));
        options.extend(
            arguments
                .windows(2)
                .filter(|it| it[0] == "-Xcc" && it[1].starts_with("-fmodule-map-file="))
                .map(<[_]>::to_vec),
        );
        options.extend(
            arguments.windows(4).filter(|it| it[..3] == ["-Xcc", "-I", "-Xcc"]).map(<[_]>::to_vec),
        );
        for option in options {
            if !built.flags.iter().any(|it| Some(&it.as_str()) == option.last()) {
                built.flags.extend(option.into_iter().map(Into::into));
            }
        }
    }
    // The objects of C's targets are bitcode too.
    let is_of_c = |file: &PathBuf| {
        file.with_extension("").extension().is_some_and(|it| it != "swift" && it != "swiftmodule")
            && file.extension().is_some_and(|it| it == "o")
    };
    for object in manifest::files_under(release, &|it| !it.ends_with("ModuleCache"))
        .into_iter()
        .filter(is_of_c)
    {
        sources.extend(manifest::prerequisites(
            &read(&object.with_extension("d")).unwrap_or_default(),
        ));
        built.bitcode.push((object.with_extension(""), object));
    }
    Ok((built, sources))
}
