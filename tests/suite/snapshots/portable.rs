//! Portable bitcode prints the same on every processor, and what could not move is refused at the start.
//!
//! `stored` has snapshots of it from both processors, and `tools/migrate.py` moves live programs.

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;

use super::{folder, own, travels_as, within};
use crate::llvm::run_with;
use crate::support::{Outcome, agree_in_all_modes_with, perigord, trials_of};

const RECIPE: &str = "--target=x86_64-portable-linux-gnu -mlong-double-128 -w -c -emit-llvm";

/// Each has a name, the body of `main`, and what its refusal says.
const REFUSED: [(&str, &str, &str); 7] = [
    ("assembly", r#"__asm__("pause");"#, "has the assembly `pause`, in `main`"),
    ("intrinsic", "__builtin_ia32_rdtsc();", "uses `llvm.x86.rdtsc`"),
    ("thread", "int pthread_create(); pthread_create();", "uses `pthread_create`"),
    ("structure", "int fegetenv(); fegetenv();", "uses `fegetenv`"),
    (
        "complex",
        "_Complex float cexpf(_Complex float); volatile float x; cexpf(x);",
        "uses `cexpf`",
    ),
    ("variable", "extern char **environ; return !environ;", "uses `environ`"),
    ("scan", r#"long double x; sscanf("1", "%*d%5Lf", &x);"#, "`scanf` of a `long double`"),
];

pub fn trials() -> Vec<Trial> {
    let mut trials = trials_of![every_module_must_follow_the_recipe];
    trials.extend(["clang-19 -O0", "clang-22 -O2"].map(|compiler| {
        let name = format!("portable{}", compiler.replace(' ', ""));
        Trial::test(format!("snapshots::portable::{name}"), move || {
            let (folder, stdout) = (folder(&name, &[]), fs::read_to_string(own("portable.out"))?);
            run_with(&folder, &format!("{compiler} {RECIPE} @ -o guest.bc"), &own("portable.c"));
            let expected = Outcome { status: 0, stdout, stderr: String::new() };
            agree_in_all_modes_with(&expected, |it| it.arg("guest.bc").current_dir(&folder))?;
            travels_as(&expected, &folder, &["guest.bc"], 30);
            Ok(())
        })
    }));
    trials.extend(REFUSED.map(|(name, body, cause)| {
        Trial::test(format!("snapshots::portable::{name}"), move || {
            let source = format!("#include <stdio.h>\nint main() {{ puts(\"started\"); {body} }}");
            let folder = folder(&format!("portable {name}"), &[("main.c", &source)]);
            run_with(&folder, &format!("clang-19 {RECIPE} main.c"), &folder);
            refuses(&folder, &["main.bc"], cause);
            Ok(())
        })
    }));
    trials
}

#[track_caller]
fn refuses(folder: &Path, files: &[&str], cause: &str) {
    for options in [&[][..], &["--snapshot", "saved"]] {
        let outcome = within(folder, perigord(options).args(files));
        assert_eq!(outcome.says(1, &["cannot be part of a portable program", cause]).stdout, "");
    }
}

fn every_module_must_follow_the_recipe() {
    let files = [
        ("main.c", "int half(void); int main() { return half(); }"),
        ("half.c", "int half(void) { volatile long double x = 3; return x / 2; }"),
    ];
    let folder = folder("portable modules", &files);
    run_with(&folder, &format!("clang-19 {RECIPE} main.c"), &folder);
    run_with(&folder, "clang-19 -c -emit-llvm half.c", &folder);
    refuses(&folder, &["--lib", "half.bc", "main.bc"], "is built for one processor");
    run_with(&folder, &format!("clang-19 {RECIPE} -mlong-double-80 half.c"), &folder);
    refuses(&folder, &["--lib", "half.bc", "main.bc"], "Compile it with -mlong-double-128");
}
