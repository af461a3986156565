//! Runs rustdoc, and then compiles the shim with the crate.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use perigord_engine::cache::digest;
use perigord_native::executable::EXECUTABLE;
use serde_json::Value as Json;

use super::types::{list, text};
use super::{Api, items, shim};
use crate::toolchain::project::Project;
use crate::toolchain::recipe::{Compiler, Recipe, cached, read, run, write};
use crate::toolchain::sieve::sieve;
use crate::toolchain::{Build, manifest, split_flags, words_of};

pub(crate) const MANIFEST: &str = "Cargo.toml";
/// Its JSON is not yet stable, so a stable rustdoc gives it only when asked in this way.
const RUSTDOC: [&str; 4] = ["-Zunstable-options", "--output-format", "json", "--cap-lints=allow"];
const UNSTABLE: (&str, &str) = ("RUSTC_BOOTSTRAP", "1");
const RUSTC: &str = "-Copt-level=3 -Cdebuginfo=line-tables-only -Ccodegen-units=1 -Cprefer-dynamic";
const SHIM: &str = "shim.rs";

/// A crate that is one file, with those that it names as modules. It uses the shared standard library.
pub(crate) fn build_file(file: &Path, build: &Build) -> Result<Project<Api>, String> {
    let (rustc, flags) = (Compiler::find(("RUSTC", "rustc"))?, build.flags_after("RUSTFLAGS"));
    let source = std::path::absolute(file).map_err(|error| error.to_string())?;
    let name = crate::toolchain::crate_name(file);
    let key =
        digest((&rustc, &flags, &source, Vec::from_iter(split_flags(RUSTC)), EXECUTABLE.identity));
    let bitcode = cached(key, &[file.into()], &[], &|work| {
        let compile = |edition: &Option<&str>| {
            let mut command = rustc.command();
            command
                .args(split_flags(RUSTC))
                .args(["--crate-type=rlib", "--crate-name", &name])
                .args(edition)
                .args(&flags);
            run(command
                .arg("--emit=llvm-bc,metadata,link,dep-info")
                .arg("--out-dir")
                .arg(work)
                .arg(&source))
        };
        // A file does not state its edition, and 2021 accepts the most.
        let is_stated = flags.iter().any(|it| it.to_string_lossy().starts_with("--edition"));
        let (first, second) =
            if is_stated { (None, None) } else { (Some("--edition=2021"), Some("--edition=2024")) };
        let edition = compile(&first)
            .map(|_| first)
            .or_else(|error| compile(&second).map(|_| second).or(Err(error)))?;
        let rename = |from: String, to: &str| {
            fs::rename(work.join(from), work.join(to)).map_err(|error| error.to_string())
        };
        rename(format!("{name}.d"), "depends").and(rename(format!("{name}.bc"), "library"))?;

        let mut rustdoc = rustc.sibling("rustdoc").command();
        let shared = flags.iter().filter(|it| !["-O", "-g"].iter().any(|own| it == own));
        rustdoc
            .env(UNSTABLE.0, UNSTABLE.1)
            .args(RUSTDOC)
            .args(["--crate-type=lib", "--crate-name", &name])
            .args(edition)
            .args(shared);
        run(rustdoc.arg("-o").arg(work).arg(&source))?;
        let (document, library) =
            (work.join(format!("{name}.json")), work.join(format!("lib{name}.rlib")));
        write_shim(work, &document, work, &|| {
            let mut command = rustc.command();
            command.args(split_flags(RUSTC)).args([
                "--crate-type=rlib",
                "--crate-name=perigord_shim",
                "--edition=2021",
                "--error-format=short",
            ]);
            command
                .arg("--extern")
                .arg(joined("library=", &library))
                .arg(joined("--emit=llvm-bc=", &work.join("output")));
            run(command
                .args(flags.iter().filter(|it| it.to_string_lossy().starts_with("-L")))
                .arg("--out-dir")
                .arg(work)
                .arg(work.join(SHIM)))
        })?;
        _ = (
            fs::remove_file(document),
            fs::remove_file(&library),
            fs::remove_file(library.with_extension("rmeta")),
        );
        Ok(())
    })?;
    let mut project = project(file, bitcode.clone())?;
    project.bitcode.push((file.into(), Recipe::by_products(&bitcode).join("library")));
    Ok(project)
}

/// Link-time optimisation makes one module of the package, its dependencies and the standard library.
pub(crate) fn build_package(file: &Path, build: &Build) -> Result<Project<Api>, String> {
    let (cargo, rustc) = (Compiler::find(("CARGO", "cargo"))?, Compiler::find(("RUSTC", "rustc"))?);
    let file = &std::path::absolute(file).map_err(|error| error.to_string())?;
    let (folder, options) = (file.parent().unwrap_or(file), dependency_options(build.flags)?);
    let key = digest((&cargo, &rustc, file, &options, words_of("RUSTFLAGS"), EXECUTABLE.identity));
    let bitcode = cached(key, std::slice::from_ref(file), &[], &|work| {
        let (home, target) = (work.join("shim"), work.join("shim/target"));
        let command = |verb: &str, manifest: &Path| -> Command {
            // The package's folder may have Cargo's configuration, and the choice of a toolchain.
            let mut command = cargo.command();
            command
                .current_dir(folder)
                .env("CARGO_TARGET_DIR", &target)
                .args([verb, "--quiet", "--color=never", "--manifest-path"])
                .arg(manifest);
            command
        };
        let metadata = run(command("metadata", file).args(["--no-deps", "--format-version=1"]))?;
        let metadata: Json =
            serde_json::from_slice(&metadata).map_err(|error| error.to_string())?;
        let packages = list(&metadata["packages"]);
        let package = packages.iter().find(|it| {
            Path::new(text(&it["manifest_path"])).canonicalize().ok() == file.canonicalize().ok()
        });
        let package = package.ok_or_else(|| {
            format!(
                "it is a workspace. Load one of its packages: {}",
                Vec::from_iter(packages.iter().map(|it| text(&it["name"]))).join(", ")
            )
        })?;
        let is_library = |target: &&Json| {
            list(&target["crate_types"]).iter().any(|it| it == "lib" || it == "rlib")
        };
        let library = list(&package["targets"])
            .iter()
            .find(is_library)
            .ok_or("the package has no library of the type `lib` or `rlib`")?;

        let own = home.join(MANIFEST);
        fs::create_dir(&home).map_err(|error| error.to_string())?;
        write(&own, shim_manifest(&package["name"], folder, &options))?;
        write(&home.join(SHIM), "")?;
        let lock = Path::new(text(&metadata["workspace_root"])).join("Cargo.lock");
        _ = fs::copy(&lock, home.join("Cargo.lock"));
        let specification = format!("{}@{}", text(&package["name"]), text(&package["version"]));
        run(command("rustdoc", &own)
            .env(UNSTABLE.0, UNSTABLE.1)
            .args(["--lib", "--package", &specification, "--"])
            .args(RUSTDOC))?;
        let document = target
            .join("doc")
            .join(text(&library["name"]).replace('-', "_"))
            .with_extension("json");
        write_shim(&home, &document, work, &|| {
            run(command("rustc", &own)
                .args(["--release", "--message-format=short", "--"])
                .arg(joined("--emit=llvm-bc=", &work.join("output"))))
        })?;
        let mut sources =
            manifest::prerequisites(&read(&target.join("release/libperigord_shim.d"))?);
        // The manifests of the packages that it names by their paths.
        let manifests =
            Vec::from_iter(sources.iter().filter_map(|it| {
                it.ancestors().map(|it| it.join(MANIFEST)).find(|it| it.is_file())
            }));
        sources.extend(manifests.into_iter().chain([lock.with_file_name(MANIFEST), lock]));
        sources.sort();
        sources.dedup();
        write(&work.join("depends"), manifest::rule(&sources))?;
        fs::remove_dir_all(home).map_err(|error| error.to_string())
    })?;
    project(file, bitcode)
}

fn joined(option: &str, path: &Path) -> OsString {
    [option.as_ref(), path.as_os_str()].join("".as_ref())
}

/// What Cargo's options for features mean for a dependency.
fn dependency_options(flags: &[OsString]) -> Result<String, String> {
    let (mut flags, mut features, mut has_defaults) =
        (flags.iter().map(|it| it.to_string_lossy()), Vec::new(), true);
    while let Some(flag) = flags.next() {
        let names = match (&*flag, flag.strip_prefix("--features=")) {
            ("--features" | "-F", _) => flags.next().unwrap_or_default().into_owned(),
            (_, Some(names)) => names.into(),
            ("--no-default-features", _) => {
                has_defaults = false;
                continue;
            }
            _ => {
                return Err(format!(
                    "{flag} is not supported: a package takes --features and --no-default-features"
                ));
            }
        };
        features.extend(names.split([',', ' ']).filter(|it| !it.is_empty()).map(Json::from));
    }
    Ok(format!("default-features = {has_defaults}, features = {}", Json::from(features)))
}

/// JSON's strings are TOML's too.
fn shim_manifest(package: &Json, folder: &Path, options: &str) -> String {
    let path = Json::from(folder.to_string_lossy());
    format!(
        "[package]\nname = \"perigord-shim\"\nedition = \"2021\"\n\n[lib]\npath = \"{SHIM}\"\ncrate-type = [\"cdylib\"]\n\n\
         [dependencies]\nlibrary = {{ package = {package}, path = {path}, {options} }}\n\n\
         [profile.release]\nlto = \"fat\"\ncodegen-units = 1\ndebug = \"line-tables-only\"\n\n[workspace]\n"
    )
}

/// Writes the shim's sources to `folder` until they compile, and then the crate's [`Api`] to `work`.
fn write_shim(
    folder: &Path,
    document: &Path,
    work: &Path,
    compile: &dyn Fn() -> Result<Vec<u8>, String>,
) -> Result<(), String> {
    let document = serde_json::from_slice(&read(document)?)
        .map_err(|error| format!("cannot read rustdoc's JSON: {error}"))?;
    let (mut api, mut lines) = (items::read(&document)?, Vec::new());
    for (index, function) in api.functions.iter_mut().enumerate() {
        let line =
            function.problem.is_none().then(|| shim::definition(index, function)).transpose();
        lines.push(
            line.unwrap_or_else(|problem| {
                function.problem = Some(format!(
                    "{problem}, which scripts have no form of. Wrap it in a function of Rust's"
                ));
                None
            })
            .unwrap_or_default(),
        );
    }
    write(&folder.join("runtime.rs"), shim::RUNTIME)?;
    let refused = sieve(&lines, SHIM, |text| {
        write(&folder.join(SHIM), format!("{} {text}", shim::HEAD))
            .and_then(|()| compile().map(drop))
    })?;
    for (index, error) in refused {
        api.functions[index].problem = Some(format!("rustc refuses a call of it: {error}"));
    }
    write(&work.join("api"), serde_json::to_vec(&api).map_err(|error| error.to_string())?)
}

fn project(file: &Path, bitcode: PathBuf) -> Result<Project<Api>, String> {
    let api: Api = serde_json::from_slice(&read(&Recipe::by_products(&bitcode).join("api"))?)
        .map_err(|error| format!("the cache has changed while it was read: {error}"))?;
    Ok(Project::of(file, bitcode, api))
}
