//! Source files go through their compilers, and the cache notices every change.

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;

use super::project;
use crate::support::{Outcome, perigord, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![each_language, the_cache, failures]
}

fn run(folder: &Path, file: &str, variables: &[(&str, &str)]) -> Outcome {
    let mut command = perigord([file, "one", "two words"]);
    command.env("PERIGORD_CACHE", folder.join("the cache")).envs(variables.iter().copied());
    Outcome::of(command.current_dir(folder))
}

fn each_language() {
    let files = [
        (
            "é a.c",
            "\u{feff}int puts(const char *);\r\nint main(int n, char **words) { puts(words[2]); return n; }\r\n",
        ),
        (
            "b.cpp",
            "int main(int n, char **) { try { throw n; } catch (int thrown) { return thrown + 1; } }",
        ),
        (
            "my-program.rs",
            "fn main() { std::process::exit(std::env::args().nth(2).unwrap().len() as i32) }",
        ),
        ("SHOUT.RS", "fn main() {}"),
        ("d.ll", "define i32 @main(i32 %n) { %r = mul i32 %n, 4\n ret i32 %r }"),
    ];
    let folder = project("each language", &files, &[]);
    assert_eq!(run(&folder, "é a.c", &[]).says(3, &[]).stdout, "two words\n");
    run(&folder, "b.cpp", &[]).says(4, &[]);
    run(&folder, "SHOUT.RS", &[]).says(1, &["SHOUT.RS", "in lower case"]);
    run(&folder, "my-program.rs", &[]).says(9, &[]);
    run(&folder, "d.ll", &[]).says(12, &[]);
}

fn the_cache() {
    let files = [
        ("main.c", "#include \"in clude/a$#.h\"\nint main(void) { return VALUE + EXTRA; }"),
        ("in clude/a$#.h", "#define VALUE 1"),
        ("counting", "#!/bin/sh\necho >> runs\nexec clang-19 \"$@\""),
    ];
    let folder = project("cache", &files, &["chmod +x counting"]);
    let check = |extra: &str, status, runs| {
        run(&folder, "main.c", &[("CC", "./counting"), ("CFLAGS", &format!("-DEXTRA={extra}"))])
            .says(status, &[]);
        assert_eq!(fs::read(folder.join("runs")).unwrap().len(), runs);
    };
    check("0", 1, 1);
    check("0", 1, 1);
    fs::write(folder.join(files[1].0), "#define VALUE 2").unwrap();
    check("0", 2, 2);
    fs::write(folder.join("main.c"), files[0].1.replace('+', "-")).unwrap();
    check("0", 2, 3);
    check("1", 1, 4);
    check("0", 2, 4);
}

fn failures() {
    let folder =
        project("source-failures", &[("bad.c", "int main(void) {\n return nothing;\n}")], &[]);
    run(&folder, "bad.c", &[]).says(1, &["cannot compile bad.c", "bad.c:2:9", "nothing"]);
    run(&folder, "bad.c", &[("CC", "no-such-compiler")]).says(1, &["CC names no-such-compiler"]);
    run(&folder, "bad.c", &[("PATH", ""), ("CC", "")]).says(1, &["clang is not on PATH", "CC"]);
}
