//! Interpreters that give hints do what their native builds do, in code that is specialised to their programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Trial;

use crate::llvm::real::{lua_module, with_sources};
use crate::llvm::{project, run_with};
use crate::support::{Outcome, ROOT, agree_in, perigord, subcommand, trials_of};

const SOON: &[&str] = &["--jit-threshold", "20", "--jit-sync"];
const MODES: [&[&str]; 7] = [
    &["--interp"],
    &["--jit"],
    SOON,
    &["--jit-threshold", "9", "--jit-sync", "--fail-guards", "1"],
    &["--cache", "--jit-sync"],
    &["--cache", "--jit-sync"],
    &["--check-hints"],
];

pub fn trials() -> Vec<Trial> {
    trials_of![
        a_register_machine_from_each_compiler,
        structures_that_come_to_overlap,
        a_program_with_hints_can_be_paused,
        a_native_build_is_as_if_there_were_none,
        a_false_hint_is_reported_with_both_lines,
        the_trace_says_what_did_not_fold,
        a_time_limit_stops_specialised_code,
        lua,
        sprig,
    ]
}

fn own(file: &str) -> PathBuf {
    Path::new(ROOT).join("tests/programs/hints").join(file)
}

/// A folder in which `include` leads to the header.
fn with_header(name: &str) -> PathBuf {
    let folder = project(&format!("hints-{name}"), &[], &[]);
    let include = Path::new(ROOT).join("frontend-llvm/include");
    std::os::unix::fs::symlink(include, folder.join("include")).unwrap();
    folder
}

/// Compares a guest with the folder's native build, and gives the trace of a run that specialises it.
#[track_caller]
fn compare(folder: &Path, guest: &Path, program: &[PathBuf]) -> String {
    let expected = Outcome::of(Command::new(folder.join("native")).args(program));
    assert!(expected.status >= 0 && !expected.stdout.is_empty(), "natively: {expected:?}");
    agree_in(&MODES, &expected, |command| command.arg(guest).args(program)).unwrap();
    let trace = Outcome::of(perigord(SOON).arg("--trace-jit").arg(guest).args(program)).stderr;
    let is_specialised = |line: &str| line.contains("compiled ") && line.contains(" (key 0x");
    assert!(trace.lines().any(is_specialised), "{trace}");
    trace
}

fn a_register_machine_from_each_compiler() {
    for compiler in ["clang-14 -O2", "clang-19 -O0", "clang-22 -O2", "clang++-19 -O2 -x c++"] {
        let (folder, source) = (with_header(&compiler.replace(' ', "")), own("machine.c"));
        run_with(&folder, &format!("{compiler} -Iinclude @ -o native"), &source);
        let options = "-Wall -Werror -Iinclude -DPERIGORD -c -emit-llvm";
        run_with(&folder, &format!("{compiler} {options} @ -o guest.bc"), &source);
        let trace = compare(&folder, &folder.join("guest.bc"), &[]);
        assert!(trace.contains("memory was thawed"), "{trace}");
    }
}

fn structures_that_come_to_overlap() {
    let (folder, source) = (with_header("overlaps"), own("overlaps.c"));
    run_with(&folder, "clang-22 -O2 -Iinclude @ -o native", &source);
    let trace = compare(&folder, &source, &[]);
    assert!(trace.contains("structures may overlap"), "{trace}");
}

fn a_program_with_hints_can_be_paused() {
    let (folder, source) = (with_header("paused"), own("overlaps.c"));
    run_with(&folder, "clang-22 -O2 -Iinclude @ -o native", &source);
    let mut first = perigord(["--snapshot", "saved", "--pause-after-polls", "300000"]);
    let before = Outcome::of(first.arg(source).current_dir(&folder));
    assert_eq!(before.status, 75, "{before:?}");
    let after = Outcome::of(subcommand("resume", ["saved"]).current_dir(&folder));
    let whole = Outcome::of(&mut Command::new(folder.join("native"))).stdout;
    assert_eq!(before.stdout + &after.succeeded().stdout, whole);
}

fn a_native_build_is_as_if_there_were_none() {
    let (folder, hinted) = (with_header("absent"), fs::read_to_string(own("machine.c")).unwrap());
    let has_no_statement = |line: &&str| !line.trim_start().starts_with("perigord_");
    let plain = Vec::from_iter(hinted.lines().filter(has_no_statement)).join("\n");
    let plain = plain.replace("perigord_specialise", "").replace("perigord_constant", "");
    let [hinted, plain] = [hinted, plain].map(|text| {
        fs::write(folder.join("machine.c"), text).unwrap();
        run_with(&folder, "clang-22 -O2 -Iinclude -S machine.c -o -", &folder).stdout
    });
    assert_eq!(hinted, plain);
}

/// `machine.c:N`, for the line that has this text.
fn place_of(text: &str) -> String {
    let source = fs::read_to_string(own("machine.c")).unwrap();
    format!("machine.c:{}:", 1 + source.lines().position(|line| line.contains(text)).unwrap())
}

fn a_false_hint_is_reported_with_both_lines() {
    let words = ["false hint", &place_of("// frozen here"), &place_of("it = *pc++")];
    Outcome::of(perigord(["--check-hints"]).arg(own("machine.c")).arg("lie")).says(1, &words);
}

fn the_trace_says_what_did_not_fold() {
    let reasons = [
        ("forget", "it = *pc++", "the memory at the key is not frozen"),
        ("all", "perigord_constant(", "the constant has had several values"),
    ];
    for (task, line, reason) in reasons {
        let run = Outcome::of(perigord(SOON).arg("--trace-jit").arg(own("machine.c")).arg(task));
        let says_it = |it: &str| it.contains(&place_of(line)) && it.ends_with(reason);
        assert!(run.stderr.lines().any(says_it), "{}", run.stderr);
    }
}

fn sprig_source() -> PathBuf {
    Path::new(ROOT).join("examples/sprig/main.rs")
}

fn a_time_limit_stops_specialised_code() {
    let program = crate::support::file("endless.sprig", "(set n 0) (while 1 (set n (+ n 1)))");
    let mut command = perigord(["--jit-sync", "--trace-jit", "--timeout", "5s"]);
    Outcome::of(command.arg(sprig_source()).arg(program)).says(3, &["(key 0x", "time limit"]);
}

fn lua() {
    let folder = with_sources("hinted-lua", "lua-src-", "lua-5.4.7");
    run_with(&folder, "clang-22 -O0 -Isources @ -lm -o native", &lua_module());
    let mut sources = Command::new(lua_module().with_file_name("sources"));
    let sources = Outcome::of(sources.env("XDG_CACHE_HOME", &folder)).succeeded().stdout;
    let guest = Path::new(sources.trim_end()).join("lua.c");
    let trace = compare(&folder, &guest, &[own("surprises.lua")]);
    assert!(trace.contains("memory was thawed"), "{trace}");
    compare(&folder, &guest, &[own("random.lua")]);
}

fn sprig() {
    let folder = project("sprig", &[], &[]);
    let library = "rustc --edition=2024 --crate-type=rlib --crate-name=perigord_hints @";
    run_with(&folder, library, &Path::new(ROOT).join("hints/src/lib.rs"));
    let program = "rustc --edition=2024 --extern perigord_hints=libperigord_hints.rlib @ -o native";
    run_with(&folder, program, &sprig_source());
    compare(&folder, &sprig_source(), &[own("tour.sprig")]);
}
