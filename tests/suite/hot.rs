//! Runs programs whose functions named `hot_*` must give the native results as machine code.

use std::path::Path;
use std::process::Command;

use libtest_mimic::{Failed, Trial};

use crate::llvm::{project, run_with};
use crate::support::{Outcome, bitcode_agrees, perigord};

/// For a C program, and a compiler with its options.
pub fn trial(source: &Path, compiler: &'static str) -> Trial {
    let [group, stem] =
        [source.parent().unwrap(), source].map(|it| it.file_stem().unwrap().display());
    let (name, source) =
        (format!("{group}::{stem}::{}", compiler.replace(' ', "")), source.to_owned());
    Trial::test(name.clone(), move || {
        let folder = project(&name.replace(':', "-"), &[], &[]);
        run_with(&folder, &format!("{compiler} -w -c -emit-llvm @ -o guest.bc"), &source);
        let options = "-Xclang -disable-llvm-passes guest.bc -lm -o native";
        run_with(&folder, &format!("{compiler} {options}"), &source);
        let symbols =
            run_with(&folder, "llvm-nm-22 --just-symbol-name --extern-only guest.bc", &source);
        let hot = symbols.stdout.lines().filter(|name| name.starts_with("hot_"));
        runs_compiled(&folder, &Vec::from_iter(hot))
    })
}

/// Compares `guest.bc` with `native`, and checks that these functions then run as machine code.
pub fn runs_compiled(folder: &Path, functions: &[&str]) -> Result<(), Failed> {
    let expected = Outcome::of(&mut Command::new(folder.join("native"))).succeeded();
    let flags = ["--jit-threshold", "20", "--jit-sync", "--trace-jit", "guest.bc"];
    let traced = Outcome::of(perigord(flags).current_dir(folder)).succeeded();
    assert_eq!(traced.stdout, expected.stdout);
    assert!(!functions.is_empty());
    for function in functions {
        let is_compiled = |line: &str| {
            let subject =
                line.strip_prefix("[jit] compiled ").or(line.strip_prefix("[jit] inlined "));
            subject
                .and_then(|it| it.split(' ').next())
                .is_some_and(|it| it.trim_end_matches(':').ends_with(function))
        };
        assert!(traced.stderr.lines().any(is_compiled), "no {function} in:\n{}", traced.stderr);
    }
    bitcode_agrees(&expected, [folder.join("guest.bc")])
}
