//! The profiler, coverage and the debugger, judged by the programs that read their output.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{EAGER, MODES, Outcome, ROOT, file, perigord, scratch, trials_of};

const HOT: &str = "tests/programs/tools/hot.simplic";

pub fn trials() -> Vec<Trial> {
    let mut trials = trials_of![
        coverage_counts_lines_alike_in_every_mode,
        coverage_spans_languages_and_suits_genhtml,
        coverage_outlives_an_abort,
        the_profile_names_the_hot_function_and_its_tier,
        the_profile_sees_through_inlining_across_languages,
        the_profile_names_native_callees,
        guest_names_stay_text,
        a_report_that_cannot_be_written_is_refused_first,
    ];
    let scenarios = [
        "stepping",
        "hot_code",
        "uncaught_error",
        "uncaught_script_error",
        "across_languages",
        "expressions",
        "null_store",
        "failed_assertion",
        "uncaught_exception",
        "fork_and_atexit",
        "bad_requests",
    ];
    trials.extend(scenarios.map(|scenario| {
        Trial::test(format!("tools::debugger::{scenario}"), move || {
            let mut node = Command::new("node");
            node.args(["tests/suite/debugger.js", env!("CARGO_BIN_EXE_perigord"), scenario]);
            node.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
            Outcome::of(&mut node).succeeded();
            Ok(())
        })
    }));
    trials
}

/// Runs with `--TOOL=FILE`, and gives the file's path and text.
fn report(
    command: &mut Command,
    tool: &str,
    name: &str,
    program: impl AsRef<Path>,
) -> (PathBuf, String) {
    let path = scratch(&format!("report-{name}")).join(name);
    Outcome::of(command.arg(format!("--{tool}={}", path.display())).arg(program.as_ref()))
        .succeeded();
    let text = fs::read_to_string(&path).unwrap();
    (path, text)
}

/// The lines and counts of one file in an lcov report.
fn counts(lcov: &str, file: &str) -> Vec<(u32, u64)> {
    let record = lcov.split("end_of_record").find(|it| it.contains(&format!("/{file}\n")));
    let lines =
        record.expect(file).lines().filter_map(|it| it.strip_prefix("DA:")?.split_once(','));
    lines.map(|(line, count)| (line.parse().unwrap(), count.parse().unwrap())).collect()
}

fn coverage_counts_lines_alike_in_every_mode() {
    // From 27 the Collatz sequence takes 111 steps, 41 of them odd. It is followed 301 times.
    let (calls, odd, even) = (301, 41 * 301, 70 * 301);
    let steps = odd + even;
    let in_collatz =
        [(2, calls), (3, steps + calls), (4, steps), (5, even), (7, odd), (8, steps), (10, calls)];
    let rest = [
        (14, 0),
        (18, 1),
        (19, 301),
        (20, 300),
        (21, 300),
        (22, 300),
        (24, 1),
        (25, 4),
        (26, 1),
        (27, 1),
    ];
    let input = file("rounds-300", "300");
    for mode in MODES {
        let (_, lcov) =
            report(perigord(mode).stdin(File::open(&input).unwrap()), "coverage", "hot.info", HOT);
        assert_eq!(counts(&lcov, "hot.simplic"), [&in_collatz[..], &rest].concat(), "{mode:?}");
    }
    Outcome::of(perigord(["--coverage", HOT]).stdin(File::open(&input).unwrap()))
        .says(0, &["94.1%", "hot.simplic"]);
}

fn coverage_spans_languages_and_suits_genhtml() {
    let program = "tests/programs/tools/mixed.js";
    let (_, interpreted) = report(&mut perigord(["--interp"]), "coverage", "mixed.info", program);
    let (path, lcov) = report(&mut perigord(EAGER), "coverage", "mixed.info", program);
    assert_eq!(lcov, interpreted);
    for (file, line) in
        [("mixed.js", (5, 1)), ("shapes.c", (7, 4)), ("shapes.c", (13, 0)), ("scale.swift", (3, 1))]
    {
        assert!(counts(&lcov, file).contains(&line), "{file}: {line:?} in\n{lcov}");
    }
    Outcome::of(Command::new("genhtml").arg(&path).arg("-o").arg(path.with_file_name("html")))
        .succeeded();
}

fn coverage_outlives_an_abort() {
    let path = scratch("report-abort").join("abort.info");
    let option = format!("--coverage={}", path.display());
    let outcome =
        Outcome::of(&mut perigord([&option, "tests/programs/tools/ending.cpp", "assert"]));
    assert!(outcome.stderr.contains("Assertion"), "{}", outcome.stderr);
    let counts = counts(&fs::read_to_string(path).unwrap(), "ending.cpp");
    assert!(counts.contains(&(16, 1)) && counts.contains(&(17, 0)), "{counts:?}");
}

fn the_profile_names_the_hot_function_and_its_tier() {
    for (mode, rounds, tiers) in [
        ("--interp", "100000", &["interpreted"][..]),
        ("--jit-sync", "1000000", &["compiled", "inlined"]),
    ] {
        let input = File::open(file("rounds-many", rounds)).unwrap();
        let tables =
            Outcome::of(perigord([mode, "--profile", HOT]).stdin(input)).succeeded().stderr;
        let first_row =
            |heading| tables.lines().skip_while(|it| !it.ends_with(heading)).nth(1).expect(&tables);
        let (function, line) = (first_row("function"), first_row("line"));
        assert!(
            function.contains("collatz") && tiers.iter().any(|it| function.contains(it)),
            "{tables}"
        );
        assert!((3..=8).any(|number| line.contains(&format!("hot.simplic:{number} "))), "{tables}");
    }
}

fn the_profile_sees_through_inlining_across_languages() {
    let script = format!(
        r#"const pi = Polyglot.evalFile("llvm", "{ROOT}/examples/pi/pi.bc").Creator.make();
        function driver(n) {{ return pi.digit(n); }}
        for (let n = 0; n < 1200; n++) driver(n);"#
    );
    let (_, folded) =
        report(&mut perigord(["--jit-sync"]), "profile", "pi.folded", file("profiled.js", script));
    let spans = |line: &str| {
        line.split_once("driver")
            .is_some_and(|(_, callees)| callees.contains("power") && callees.contains("[inlined]"))
    };
    assert!(folded.lines().any(spans), "{folded}");
    assert!(folded.lines().all(|line| line.rsplit_once(' ').unwrap().1.parse::<u32>().is_ok()));
}

fn the_profile_names_native_callees() {
    let program = r#"#include <stdio.h>
        int main(void) { char text[99]; for (int i = 0; i < 500000; i++) snprintf(text, 99, "%f", i * 1e30); }"#;
    let path = file("formats.c", program);
    for mode in ["--interp", "--jit-sync"] {
        let (_, folded) = report(&mut perigord([mode]), "profile", "native.folded", &path);
        let hottest = folded
            .lines()
            .max_by_key(|line| line.rsplit(' ').next().unwrap().parse::<u32>().unwrap());
        assert!(
            hottest.is_some_and(|it| it.starts_with("main [") && it.contains("snprintf [native] ")),
            "{folded}"
        );
    }
}

fn guest_names_stay_text() {
    let name = "</text><script>&\"';\nDA:1,1\u{1}";
    let script = format!(
        "const o = {{ {}() {{ let s = 0; for (let i = 0; i < 5e6; i++) s += i; }} }};\nObject.values(o)[0]();",
        r#""</text><script>&\"';\nDA:1,1\u0001""#
    );
    let program = file("<a>&\nDA:9,9.js", script);
    let run = |tool, name| report(&mut perigord(["--interp"]), tool, name, &program);
    let python = |code: &str, path| {
        Outcome::of(Command::new("python3").args(["-c", code]).arg(path)).succeeded().stdout
    };

    let read_svg = "import sys, xml.etree.ElementTree as T
for it in T.parse(sys.argv[1]).iter(): print(it.tag.split('}')[1], it.text)";
    let elements = python(read_svg, run("profile", "names.svg").0);
    assert!(elements.contains(r#"title </text><script>&"';\nDA:1,1"#), "{elements}");
    assert!(!elements.lines().any(|element| element.starts_with("script")));

    let read_json =
        "import sys, json; print(*json.load(open(sys.argv[1]))['threads'][0]['stringArray'])";
    assert!(python(read_json, run("profile", "names.json").0).contains(name));
    for (tool, name) in [("profile", "names.folded"), ("coverage", "names.info")] {
        let (_, text) = run(tool, name);
        assert!(
            text.contains(r"\nDA:") && !text.contains("\nDA:9") && !text.contains('\u{1}'),
            "{text}"
        );
    }
}

fn a_report_that_cannot_be_written_is_refused_first() {
    let program = file("reported.simplic", "int main() { print(1); }");
    let run = |flag: &str| Outcome::of(perigord([flag]).arg(&program));
    run("--profile=out.png").says(2, &[".folded, .svg or .json"]);
    let absent = scratch("no-report").join("absent/out.info");
    let outcome =
        run(&format!("--coverage={}", absent.display())).says(1, &["out.info", "No such file"]);
    assert_eq!(outcome.stdout, "");
    run(&format!("--coverage={}", program.display())).says(1, &["overwrite the program"]);
    assert_eq!(run("--cpusampler").says(0, &["Profile of"]).stdout, "1\n");
}
