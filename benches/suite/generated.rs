//! Programs that the suite writes, or derives from others.

use std::fmt::Write;
use std::path::PathBuf;

use perigord_bench::{Result, build};

use crate::builder::{Builder, Built, command, source};
use crate::catalogue::Program;

pub const CLIFFS: &[&str] = &["switch", "lukewarm", "pointers"];

/// A program that would tempt a compiler to work for nothing.
pub fn cliff(name: &'static str, builder: &Builder) -> Result<Built> {
    let file = builder.builds.join(name).with_extension("c");
    std::fs::write(&file, cliff_source(name)?)?;
    builder.compile_from(&Program::own(name), &file, 1)
}

fn cliff_source(name: &str) -> Result<String> {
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

/// A library's driver with a twentieth of its rounds, if it has about that many.
pub fn shortened(program: &Program, builder: &Builder) -> Result<Option<Built>> {
    const FRACTION: u32 = 20;
    let text = std::fs::read_to_string(source(program.driver))?;
    let Some((before, rest)) = text.split_once("ROUNDS = ") else { return Ok(None) };
    let after = rest.trim_start_matches(|it: char| it.is_ascii_digit());
    let rounds = (rest[..rest.len() - after.len()].parse::<u32>()? + FRACTION / 4) / FRACTION;
    let Some(name) = program.driver.strip_prefix("libraries/").filter(|_| rounds > 0) else {
        return Ok(None);
    };
    let folder = builder.builds.join("short");
    std::fs::create_dir_all(&folder)?;
    for file in std::fs::read_dir(source("libraries"))?.flatten().filter(|it| it.path().is_file()) {
        std::fs::copy(file.path(), folder.join(file.file_name()))?;
    }
    std::fs::write(folder.join(name), format!("{before}ROUNDS = {rounds}{after}"))?;
    let driver = folder.join(name);
    let apart = Builder { builds: folder, allocator: builder.allocator.clone() };
    apart.compile_from(program, &driver, 2).map(Some)
}

/// A C or C++ program that runs its `main` several times, and prints how long each took.
pub fn repeating(once: Built, builder: &Builder) -> Result<Built> {
    let folder = once.bitcode.with_file_name("");
    build(command("clang-22 -O2 -c -emit-llvm -o repeat.bc", &folder).arg(source("repeat.c")))?;
    build(&mut command("llvm-link-22 program.bc repeat.bc -o repeating.bc", &folder))?;
    let native = "clang++-22 -O2 -Xclang -disable-llvm-passes repeating.bc -o repeating";
    build(command(native, &folder).arg(&builder.allocator))?;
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
