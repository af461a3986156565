//! Builds a program twice: as bitcode, and natively with the allocator that Perigord has.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use perigord_bench::{ROOT, Result, build, build_allocator};

use crate::catalogue::{Library, Program};
use crate::packages::Package;

/// A program in both forms.
pub struct Built {
    pub native: PathBuf,
    pub bitcode: PathBuf,
    pub argument: Option<String>,
}

pub fn source(name: &str) -> PathBuf {
    Path::new(ROOT).join("benches/programs/suite").join(name)
}

pub fn command(words: &str, folder: &Path) -> Command {
    let mut words = words.split(' ');
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).current_dir(folder);
    command
}

pub struct Builder {
    /// Holds a folder for each program at each level.
    pub builds: PathBuf,
    pub allocator: PathBuf,
}

impl Builder {
    pub fn new(builds: &Path) -> Result<Self> {
        fs::create_dir_all(builds)?;
        Ok(Self { builds: std::path::absolute(builds)?, allocator: build_allocator(builds)? })
    }

    pub fn compile(&self, program: &Program, level: u8) -> Result<Built> {
        self.compile_from(program, &source(program.driver), level)
    }

    /// Builds a program with this driver, unless that has been done since anything changed.
    pub fn compile_from(&self, program: &Program, driver: &Path, level: u8) -> Result<Built> {
        let folder = self.builds.join(format!("{}-O{level}", program.name));
        fs::create_dir_all(&folder)?;
        let mut job =
            Job { program, driver, level, folder: &folder, library: Vec::new(), flags: Vec::new() };
        let mut root = folder.clone();
        if let Library::Sources { package, folder, files } = program.library {
            root = package.fetch(&self.builds)?.join(folder);
            job.library = sources_in(&root, files)?;
        }
        let flags = program.flags.split_whitespace().chain(["-I@"]);
        job.flags = flags.map(|flag| flag.replace('@', &root.to_string_lossy())).collect();
        let inputs = (&job.library, &job.flags, driver_files(driver)?, fs::read(&self.allocator)?);
        unless_done(&folder.join("native"), inputs, || {
            match (program.language(), program.library) {
                ("Rust", Library::Cargo) => job.with_cargo(&self.allocator),
                ("Rust", _) => job.with_rustc(&self.allocator),
                ("Swift", _) => job.with_swiftc(&self.allocator),
                _ => job.with_clang(&root, &self.allocator),
            }
        })?;
        let argument = self.argument(program.name)?;
        Ok(Built { native: folder.join("native"), bitcode: folder.join("program.bc"), argument })
    }

    fn argument(&self, name: &str) -> Result<Option<String>> {
        Ok(Some(match name {
            "lua" => source("real/work.lua").display().to_string(),
            "sqlite" => fs::read_to_string(source("real/work.sql"))?,
            "zlib" => {
                let sqlite = Package::TestCrate("libsqlite3-sys").fetch(&self.builds)?;
                sqlite.join("sqlite3/sqlite3.c").display().to_string()
            }
            _ => return Ok(None),
        }))
    }
}

/// Makes a file, unless it was last made from the same inputs.
fn unless_done(file: &Path, inputs: impl Hash, make: impl FnOnce() -> Result<()>) -> Result<()> {
    let mut hasher = DefaultHasher::new();
    inputs.hash(&mut hasher);
    let (stamp, hash) = (file.with_extension("stamp"), hasher.finish().to_string());
    if !file.exists() || fs::read_to_string(&stamp).ok().as_ref() != Some(&hash) {
        fs::write(&stamp, "")?;
        make()?;
        fs::write(stamp, hash)?;
    }
    Ok(())
}

fn files_in(folder: &Path, wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        files.extend(Some(entry?.path()).filter(|path| wanted(path)));
    }
    files.sort();
    Ok(files)
}

fn sources_in(root: &Path, names: &str) -> Result<Vec<PathBuf>> {
    let is_source = |path: &Path| path.extension().is_some_and(|it| it == "c" || it == "cpp");
    let mut sources = Vec::new();
    for path in names.split_whitespace().map(|name| root.join(name)) {
        sources.extend(if path.is_dir() { files_in(&path, is_source)? } else { vec![path] });
    }
    Ok(sources)
}

/// The contents of a driver, of the script that it embeds, and of what drivers share.
fn driver_files(driver: &Path) -> Result<Vec<Vec<u8>>> {
    let mut files =
        files_in(&driver.with_file_name(""), |it| it.file_stem() == driver.file_stem())?;
    if driver.starts_with(source("libraries")) {
        let shared = ["input.h", "rust/src/lib.rs", "rust/Cargo.toml", "rust/Cargo.lock"];
        files.extend(shared.map(|name| source("libraries").join(name)));
    }
    Ok(files.iter().map(fs::read).collect::<std::io::Result<_>>()?)
}

/// Leaves `native` and `program.bc` in its folder.
struct Job<'a> {
    program: &'a Program,
    driver: &'a Path,
    level: u8,
    folder: &'a Path,
    library: Vec<PathBuf>,
    flags: Vec<String>,
}

impl Job<'_> {
    fn with_rustc(&self, allocator: &Path) -> Result<()> {
        let words = format!(
            "rustc --edition=2024 -Copt-level={} -Ccodegen-units=1 --emit=llvm-bc=program.bc,link=native",
            self.level
        );
        let link = format!("-Clink-arg={}", allocator.display());
        build(command(&words, self.folder).arg(link).arg(self.driver))
    }

    /// Link-time optimisation puts the program, its dependencies and `std` into one module.
    fn with_cargo(&self, allocator: &Path) -> Result<()> {
        let (name, target) = (self.program.name, self.folder.join("target"));
        let mut cargo = Command::new(env!("CARGO"));
        cargo
            .args(["rustc", "--locked", "--release", "--bin", name, "--features", name, "--"])
            .arg(format!("--emit=llvm-bc={}", self.folder.join("program.bc").display()))
            .arg(format!("-Clink-arg={}", allocator.display()))
            .env("CARGO_TARGET_DIR", &target)
            .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", self.level.to_string());
        // Cargo does not know that the executable depends on the allocator, so it must link again.
        let mut clean = Command::new(env!("CARGO"));
        clean.args(["clean", "--release", "--package=library-drivers", "--target-dir"]);
        build(clean.arg(&target).current_dir(source("libraries/rust")))?;
        build(cargo.current_dir(source("libraries/rust")))?;
        fs::copy(target.join("release").join(name), self.folder.join("native"))?;
        Ok(())
    }

    fn with_swiftc(&self, allocator: &Path) -> Result<()> {
        // In a module of several files, only one of this name may have top-level code.
        fs::copy(self.driver, self.folder.join("main.swift"))?;
        let swiftc = || command("swiftc -O -wmo -module-name main main.swift", self.folder);
        let bitcode = ["-emit-bc", "-lto=llvm-full", "-o", "program.bc"];
        build(swiftc().args(&self.library).args(bitcode))?;
        build(swiftc().args(&self.library).arg(allocator).args(["-o", "native"]))
    }

    fn with_clang(&self, root: &Path, allocator: &Path) -> Result<()> {
        self.configure(root)?;
        let (mut link, mut native) =
            (command("llvm-link-22 -o program.bc", self.folder), self.clang("-lm -o native"));
        if !self.library.is_empty() {
            let make = || self.clang_unit("library", &self.library);
            unless_done(&self.folder.join("library.o"), (&self.library, &self.flags), make)?;
            link.arg("library.bc");
            native.arg("library.o");
        }
        self.clang_unit("driver", &[self.driver.into()])?;
        build(link.arg("driver.bc"))?;
        build(native.arg("driver.o").arg(allocator))
    }

    /// Makes `unit.bc`, and `unit.o` from it by code generation alone, so that both forms have had
    /// the same optimisations.
    fn clang_unit(&self, unit: &str, sources: &[PathBuf]) -> Result<()> {
        let mut link = command(&format!("llvm-link-22 -o {unit}.bc"), self.folder);
        for (index, source) in sources.iter().enumerate() {
            let module = format!("{unit}-{index}.bc");
            let mut clang = self.clang(&format!("-I. -c -emit-llvm -o {module}"));
            build(clang.args(&self.flags).arg(source))?;
            link.arg(module);
        }
        build(&mut link)?;
        build(&mut self.clang(&format!("-Xclang -disable-llvm-passes -c {unit}.bc")))
    }

    fn clang(&self, words: &str) -> Command {
        let clang = if self.program.language() == "C++" { "clang++-22" } else { "clang-22" };
        command(&format!("{clang} -O{} {words}", self.level), self.folder)
    }

    /// Writes the header that a library's own build system would.
    fn configure(&self, root: &Path) -> Result<()> {
        let (header, text) = match self.program.name {
            "oniguruma" => ("config.h", String::new()),
            "snappy" => {
                let template = fs::read_to_string(root.join("snappy-stubs-public.h.in"))?;
                let text = template.replace("${HAVE_SYS_UIO_H_01}", "1");
                let parts = ["MAJOR", "MINOR", "PATCH"].into_iter().zip(["1", "3", "1"]);
                let fill = |text: String, (part, number)| {
                    text.replace(&format!("${{PROJECT_VERSION_{part}}}"), number)
                };
                ("snappy-stubs-public.h", parts.fold(text, fill))
            }
            _ => return Ok(()),
        };
        Ok(fs::write(self.folder.join(header), text)?)
    }
}
