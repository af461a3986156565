//! Builds the suite's programs, natively and as bitcode.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use perigord_bench::{Result, build};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub const COMPILED: &[&str] = &[
    "queens.c",
    "orbits.c",
    "matrices.c",
    "sieve.c",
    "hashing.c",
    "trees.c",
    "machine.c",
    "expressions.cpp",
    "containers.cpp",
    "exceptions.cpp",
    "paths.rs",
    "closures.rs",
    "shapes.swift",
    "search_tree.swift",
    "lua",
    "sqlite",
    "zlib",
];
/// Unoptimised C++, Rust and Swift take minutes.
pub const UNOPTIMISED: &[&str] =
    &["queens.c", "orbits.c", "sieve.c", "hashing.c", "trees.c", "expressions.cpp", "lua"];
pub const SCRIPTS: &[&str] = &[
    "trees.js",
    "orbits.js",
    "arrays.js",
    "closures.js",
    "strings.js",
    "expressions.js",
    "real/acorn.js",
    "real/marked.mjs",
];
pub const CLIFFS: &[&str] = &["switch", "lukewarm", "pointers"];

/// A program in both forms.
pub struct Built {
    pub native: PathBuf,
    pub bitcode: PathBuf,
    pub argument: Option<String>,
}

pub fn source(name: &str) -> PathBuf {
    Path::new(ROOT).join("benches/programs/suite").join(name)
}

fn command(words: &str, folder: &Path) -> Command {
    let mut words = words.split(' ');
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).current_dir(folder);
    command
}

/// The folder of one of the crates that hold the real programs' C sources.
fn crate_folder(package: &str) -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["metadata", "--format-version=1", "--locked"])
        .current_dir(Path::new(ROOT).join("tests/programs/real"));
    let metadata: serde_json::Value = serde_json::from_slice(&cargo.output()?.stdout)?;
    let found =
        metadata["packages"].as_array().into_iter().flatten().find(|it| it["name"] == package);
    let manifest =
        found.and_then(|it| it["manifest_path"].as_str()).ok_or(format!("no crate {package}"))?;
    Ok(Path::new(manifest).with_file_name(""))
}

/// The folder of the npm packages.
pub fn packages() -> Result<PathBuf> {
    let folder = Path::new(ROOT).join("tests/npm");
    if !folder.join("node_modules").exists() {
        build(&mut command("npm install --no-package-lock", &folder))?;
    }
    Ok(folder.join("node_modules"))
}

/// A program that would tempt a compiler to work for nothing.
fn cliff(name: &str) -> Result<String> {
    let (count, rounds) = if name == "lukewarm" { (5000, 3) } else { (3000, 10_000) };
    let mut text = String::from("#include <stdio.h>\ntypedef unsigned Step(unsigned);\n");
    let (mut cases, mut table) = (String::new(), String::new());
    for index in 0..count {
        let step = format!("x = x * {} + (x >> {}) + {index}", 2 * index + 3, index % 23 + 1);
        writeln!(cases, "case {index}: {step}; break;")?;
        if name != "switch" {
            writeln!(text, "static unsigned f{index}(unsigned x) {{ {step}; return x; }}")?;
            write!(table, "f{index},")?;
        }
    }
    let step = match name {
        "switch" => format!("switch (i * 7 % {count}) {{ {cases} }}"),
        _ => format!("static Step *const table[] = {{ {table} }}; x = table[i * 7 % {count}](x);"),
    };
    let repeats = count * rounds;
    writeln!(
        text,
        "int main(void) {{ unsigned x = 1; for (int i = 0; i < {repeats}; i++) {{ {step} }}"
    )?;
    Ok(text + "printf(\"%u\\n\", x); }\n")
}

pub fn is_clangs(name: &str) -> bool {
    !name.ends_with(".rs") && !name.ends_with(".swift")
}

/// A C or C++ program that runs its `main` several times, and prints how long each took.
pub fn repeating(once: Built) -> Result<Built> {
    let folder = once.bitcode.with_file_name("");
    build(command("clang-22 -O2 -c -emit-llvm -o repeat.bc", &folder).arg(source("repeat.c")))?;
    for words in [
        "llvm-link-22 program.bc repeat.bc -o repeating.bc",
        "clang++-22 -O2 -Xclang -disable-llvm-passes repeating.bc -o repeating",
    ] {
        build(&mut command(words, &folder))?;
    }
    Ok(Built { native: folder.join("repeating"), bitcode: folder.join("repeating.bc"), ..once })
}

/// One module that holds several private copies of a C program, and runs each quietly.
pub fn copies(original: &Built, count: usize) -> Result<PathBuf> {
    let folder = original.bitcode.with_file_name("");
    let private = "-passes=internalize -internalize-public-api-list=main";
    build(&mut command(&format!("opt-22 {private} -S program.bc -o private.ll"), &folder))?;
    let text = std::fs::read_to_string(folder.join("private.ll"))?;
    let mut link = command(&format!("llvm-link-22 -o copies-{count}.bc all.bc"), &folder);
    let mut calls = String::new();
    for copy in (0..count).map(|index| format!("copy{index}")) {
        let file = folder.join(&copy).with_extension("ll");
        std::fs::write(&file, text.replace("@main(", &format!("@{copy}(")))?;
        link.arg(file);
        writeln!(calls, "int {copy}(int, char **); failed |= {copy}(count, words);")?;
    }
    let start =
        r#"int main(int count, char **words) { int failed = !freopen("/dev/null", "w", stdout);"#;
    std::fs::write(
        folder.join("all.c"),
        format!("#include <stdio.h>\n{start}\n{calls}return failed; }}\n"),
    )?;
    build(&mut command("clang-22 -O2 -c -emit-llvm all.c", &folder))?;
    build(&mut link)?;
    Ok(folder.join(format!("copies-{count}.bc")))
}

/// Builds a program at an optimisation level, unless that has been done since its source changed.
pub fn compile(name: &str, level: u8, builds: &Path) -> Result<Built> {
    let folder = builds.join(format!("{name}-O{level}"));
    std::fs::create_dir_all(&folder)?;
    let driver = |file: &str| Path::new(ROOT).join("tests/programs/real").join(file);
    let text = |path: PathBuf| Some(path.to_string_lossy().into_owned());
    let (sources, include, argument) = match name {
        "lua" => (
            vec![driver("lua.c")],
            crate_folder("lua-src")?.join("lua-5.4.7"),
            text(source("real/work.lua")),
        ),
        "sqlite" => {
            let statements = std::fs::read_to_string(source("real/work.sql"))?;
            (
                vec![driver("sqlite.c")],
                crate_folder("libsqlite3-sys")?.join("sqlite3"),
                Some(statements),
            )
        }
        "zlib" => {
            let zlib = crate_folder("libz-sys")?.join("src/zlib");
            let parts =
                "adler32 compress crc32 deflate inffast inflate inftrees trees uncompr zutil"
                    .split(' ');
            let sources = parts
                .map(|part| zlib.join(part).with_extension("c"))
                .chain([source("real/zlib.c")]);
            (
                sources.collect(),
                zlib,
                text(crate_folder("libsqlite3-sys")?.join("sqlite3/sqlite3.c")),
            )
        }
        _ if CLIFFS.contains(&name) => {
            std::fs::write(folder.join("cliff.c"), cliff(name)?)?;
            (vec![folder.join("cliff.c")], folder.clone(), None)
        }
        _ => (vec![source(name)], folder.clone(), None),
    };
    let built =
        Built { native: folder.join("native"), bitcode: folder.join("program.bc"), argument };
    let changed = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
    if sources.iter().all(|source| changed(source) < changed(&built.native)) {
        return Ok(built);
    }
    let compile = |words: String| build(command(&words, &folder).args(&sources));
    match name.rsplit('.').next() {
        Some("rs") => compile(format!(
            "rustc --edition=2024 -Copt-level={level} -Ccodegen-units=1 --emit=llvm-bc=program.bc,link=native"
        ))?,
        Some("swift") => {
            compile("swiftc -O -wmo -emit-bc -lto=llvm-full -o program.bc".into())?;
            compile("swiftc -O -wmo -o native".into())?;
        }
        extension => {
            let clang = if extension == Some("cpp") { "clang++-22" } else { "clang-22" };
            build(
                command(&format!("{clang} -O{level} -c -emit-llvm -I"), &folder)
                    .arg(include)
                    .args(&sources),
            )?;
            let modules = sources
                .iter()
                .filter_map(|it| it.with_extension("bc").file_name().map(PathBuf::from));
            build(command("llvm-link-22 -o program.bc", &folder).args(modules))?;
            // Only code generation, so that both forms have had the same optimisations.
            build(&mut command(
                &format!("{clang} -O{level} -Xclang -disable-llvm-passes program.bc -lm -o native"),
                &folder,
            ))?;
        }
    }
    Ok(built)
}
