//! Scripts that use Swift, C and C++ libraries. Each script in `tests/programs/interop` checks its
//! own results.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use libtest_mimic::Trial;

use crate::support::{BITCODE_MODES, EAGER, Outcome, ROOT, file, perigord, scratch, trials_of};
use crate::swift::compile;

const RUNTIME: &str = "PERIGORD_SWIFT_RUNTIME";

pub fn trials() -> Vec<Trial> {
    let mut trials = trials_of![
        the_case_study_runs_on_both_runtimes,
        scripts_may_be_written_loosely,
        hot_crossings_are_inlined,
        dropped_objects_are_destroyed_once,
        stored_scripts_survive_collections,
        the_embedded_runtime_says_what_it_lacks,
        missing_debug_info_is_explained,
        a_protocol_needs_library_evolution,
        the_examples_run,
        libraries_can_be_imported,
        what_cxx_would_ignore_is_refused,
        an_override_needs_its_source_or_trust,
    ];
    for library in [
        "objects.swift",
        "library.swift",
        "delegates.swift",
        "plain.c",
        "sequences.c",
        "loans.c",
        "threads.c",
        "futures.cpp",
        "unwinding.swift",
        "stand_ins.swift",
        "classes.cpp",
        "ownership.cpp",
        "polyglot.c",
    ] {
        for is_optimised in [false, true] {
            let name = format!("interop::{library}-{}", if is_optimised { "O" } else { "O0" });
            trials.push(Trial::test(name, move || {
                passes_its_checks(library, is_optimised);
                Ok(())
            }));
        }
    }
    trials
}

pub fn program(name: &str) -> PathBuf {
    Path::new(ROOT).join("tests/programs/interop").join(name)
}

/// An optimised library is given as source, for Perigord to compile.
fn passes_its_checks(library: &str, is_optimised: bool) {
    let (source, folder) =
        (program(library), scratch(&format!("interop-{library}-{is_optimised}")));
    let is_swift = library.ends_with(".swift");
    let bitcode = match (is_optimised, is_swift) {
        (true, _) => source.clone(),
        (false, true) => compile(&source, &folder, &["-Onone", "-g", "-parse-as-library"]),
        (false, false) => clang(&source, &folder, &["-g", "-fstandalone-debug"]),
    };
    let runtimes = if library == "objects.swift" { &["", "embedded"][..] } else { &[""] };
    for (mode, runtime) in
        BITCODE_MODES.iter().flat_map(|mode| runtimes.iter().map(move |it| (mode, it)))
    {
        let mut command = perigord(*mode);
        command
            .arg(source.with_extension("js"))
            .arg(&bitcode)
            .current_dir(program(""))
            .env(RUNTIME, runtime);
        let outcome = Outcome::of(&mut command).succeeded();
        assert!(outcome.stdout.ends_with("checks passed\n"), "{mode:?}: {}", outcome.stdout);
    }
}

fn clang(source: &Path, folder: &Path, flags: &[&str]) -> PathBuf {
    let mut ask = Command::new(env!("CARGO_BIN_EXE_perigord"));
    let headers =
        Outcome::of(ask.arg("include-dir").env("XDG_CACHE_HOME", folder)).succeeded().stdout;
    let (bitcode, mut clang) = (folder.join("library.bc"), Command::new("clang-19"));
    clang
        .args(["-c", "-emit-llvm", "-I", headers.trim_end()])
        .args(flags)
        .arg(source)
        .arg("-o")
        .arg(&bitcode);
    Outcome::of(&mut clang).succeeded();
    bitcode
}

/// A script whose `lib` is this library.
pub fn script(name: &str, library: &Path, mode: &[&str], text: &str) -> Command {
    let mut command = perigord(mode);
    let text = format!("const lib = Polyglot.evalFile('llvm', process.argv[2]);\n{text}");
    command.arg(file(&format!("{name}.js"), text)).arg(library);
    command
}

fn the_case_study_runs_on_both_runtimes() {
    // The first hexadecimal digits of pi, as the paper by Bailey, Borwein and Plouffe has them.
    const DIGITS: &str = "243f6a8885a308d313198a2e03707344";
    let checksum = DIGITS
        .chars()
        .fold(0, |folded, digit| (folded * 16 + digit.to_digit(16).unwrap()) % 1_000_003);
    for (scenario, runtime) in
        [("swift", ""), ("swift", "embedded"), ("mixed", ""), ("mixed", "embedded")]
    {
        for mode in BITCODE_MODES {
            let mut command = perigord(mode);
            command
                .arg(format!("{ROOT}/examples/pi/{scenario}.js"))
                .args(["32", "2"])
                .env(RUNTIME, runtime);
            let printed = Outcome::of(&mut command).succeeded().stdout;
            assert!(printed.ends_with(&format!("checksum {checksum}\n")), "{printed}");
            assert_eq!(printed.contains(&format!("pi 3.{DIGITS}\n")), scenario == "mixed");
        }
    }
}

/// The library has top-level scope and no extension, and the script declares nothing.
fn scripts_may_be_written_loosely() {
    let source = "public class Maker { public static func make() -> Maker { return Maker() }\n\
                  public func twice(_ n: Int) -> Int { return 2*n } }";
    let source = file("loose.swift", source);
    let folder = source.parent().unwrap();
    std::fs::rename(compile(&source, folder, &["-O", "-g"]), folder.join("loose")).unwrap();
    let text = "maker = Polyglot.evalFile(\"llvm\", \"loose\").Maker.make()\nfound = []\n\
                for(i=0;i<3;i++) { found[i] = maker.twice(i) }\nprint(found)";
    std::fs::write(folder.join("main.js"), text).unwrap();
    assert_eq!(
        Outcome::of(perigord(["main.js"]).current_dir(folder)).succeeded().stdout,
        "0,2,4\n"
    );
}

fn an_override_needs_its_source_or_trust() {
    let source = "open class Base { public init() {}; open func word() -> Int { 1 } }
        public func ask(_ base: Base) -> Int { base.word() }";
    let source = file("undescribed.swift", source);
    let bitcode = compile(&source, source.parent().unwrap(), &["-O", "-parse-as-library"]);
    let mut command = script("trusted", &bitcode, &[], "print(lib.ask({ word: () => 7 }))");
    Outcome::of(&mut command).says(1, &["`word` of Base", "not known to be `open`"]);
    assert_eq!(Outcome::of(command.env("PERIGORD_TRUST_OVERRIDES", "1")).succeeded().stdout, "7\n");
}

fn what_cxx_would_ignore_is_refused() {
    let source = "struct Base { virtual int open(); int shut(); virtual int valueOf(); };
        int Base::valueOf() { return 5; } int value(Base &base) { return base.valueOf(); }
        int Base::open() { return 1; } int Base::shut() { return 2; }
        int sum(Base &base, int more = 0) { return base.open() + base.shut() + more; }";
    let text =
        "print(lib.sum({ open: () => 10 }, 0), lib.value({}), lib.value({ valueOf: () => 6 }))
        try { lib.sum({ shut: () => 10 }, 0) } catch (error) { print(error.message) }
        print(lib.sum({}))";
    let mut command = script("ignored", &file("ignored.cpp", source), &[], text);
    let printed = Outcome::of(&mut command).succeeded().stdout;
    for words in ["12 5 6\n", "`shut` of Base, which is not virtual", "\n3\n"] {
        assert!(printed.contains(words), "{printed}");
    }
}

fn hot_crossings_are_inlined() {
    let traced = ["--jit-threshold", "50", "--jit-sync", "--trace-jit"];
    let text = "function hot(counter) { return counter.step() + counter.count }
        let total = 0
        for (let i = 0, counter = new lib.Doubler(5); i < 500; i++) total += hot(counter)
        print(total)";
    let outcome =
        Outcome::of(&mut script("inlined-swift", &program("objects.swift"), &traced, text));
    assert_eq!(inlined(outcome, &["Doubler.step()", "adapter for Doubler.count"]), "3500\n");
    let text = "const add = (total, index) => total + index; print(lib.fold(add, 500))";
    let outcome = Outcome::of(&mut script("inlined-c", &program("plain.c"), &traced, text));
    assert_eq!(inlined(outcome, &["callback for", "add"]), "125250\n");
}

#[track_caller]
pub fn inlined(outcome: Outcome, callees: &[&str]) -> String {
    for callee in callees {
        let says_so = |line: &str| line.contains(&format!("inlined {callee}"));
        assert!(
            outcome.stderr.lines().any(says_so),
            "{callee} was not inlined:\n{}",
            outcome.stderr
        );
    }
    outcome.succeeded().stdout
}

fn dropped_objects_are_destroyed_once() {
    let text = "const made = 1000000
        let most = 0
        for (let i = 1; i <= made; i++) {
            lib.Counter.make()
            if (i % 1000 === 0) most = Math.max(most, i - lib.destroyed)
        }
        print(most < made / 10, lib.destroyed <= made)";
    let outcome = Outcome::of(&mut script("dropped", &program("objects.swift"), &[], text));
    assert_eq!(outcome.succeeded().stdout, "true true\n");

    let library = "public class Noisy { let id: Int; public init(_ id: Int) { self.id = id }; deinit { print(id) } }";
    let text =
        "const held = new lib.Noisy(0); for (let id = 1; id < 50000; id++) new lib.Noisy(id)";
    let printed = Outcome::of(&mut script("noisy", &file("noisy.swift", library), &[], text))
        .succeeded()
        .stdout;
    let mut destroyed: Vec<u32> = printed.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(destroyed.last(), Some(&0), "what a script holds lives until the context ends");
    destroyed.sort_unstable();
    assert!(destroyed.into_iter().eq(0..50000));
}

fn stored_scripts_survive_collections() {
    const CHURN: &str = "for (let i = 0, kept; i < 300000; i++) kept = [i, { i }, 'x' + i]";
    let text = format!(
        "lib.keep({{ fee: amount => 7 }}); lib.store(word => word === 'later'); {CHURN}
        print(lib.charge(lib.keptAccount(), 1), lib.runStored())"
    );
    let outcome = Outcome::of(&mut script("stored-swift", &program("library.swift"), EAGER, &text));
    assert_eq!(outcome.succeeded().stdout, "account of nobody: -8 true\n");
    let text = format!(
        "lib.adopt({{ number: n => n + 1 }}); lib.store(word => word + '!'); {CHURN}
        print(lib.walk(), lib.run_stored())"
    );
    let outcome = Outcome::of(&mut script("stored-cxx", &program("classes.cpp"), EAGER, &text));
    assert_eq!(outcome.succeeded().stdout, "<5> later!\n");
}

static GREETER: LazyLock<PathBuf> = LazyLock::new(|| {
    let text = "public protocol Named { func name() -> Int }\n\
                public func ask(_ named: Named) -> Int { named.name() }\n\
                public func one() -> Int { 1 }\npublic func greet() { print(\"hello\") }";
    let source = file("greeter.swift", text);
    compile(&source, source.parent().unwrap(), &["-O", "-parse-as-library"])
});

fn the_embedded_runtime_says_what_it_lacks() {
    let mut command = script("embedded", &GREETER, &[], "print(lib.one()); lib.greet()");
    assert_eq!(Outcome::of(&mut command).succeeded().stdout, "1\nhello\n");
    let outcome = Outcome::of(command.env(RUNTIME, "embedded"));
    assert_eq!(
        outcome.says(1, &["greeter.bc", "embedded Swift runtime", "Install Swift"]).stdout,
        "1\n"
    );
    Outcome::of(command.env(RUNTIME, ROOT)).says(1, &[RUNTIME, "libswiftCore.so"]);
}

fn a_protocol_needs_library_evolution() {
    let mut command = script("evolution", &GREETER, &[], "lib.ask({ name: () => 1 })");
    Outcome::of(&mut command).says(1, &["Named", "-enable-library-evolution"]);
}

fn missing_debug_info_is_explained() {
    let bitcode = clang(&program("plain.c"), &scratch("interop-undescribed"), &[]);
    Outcome::of(&mut script("undescribed", &bitcode, &[], "lib.bump()")).says(1, &["bump", "-g"]);
}

fn libraries_can_be_imported() {
    let (swift, c) = (program("objects.swift"), program("plain.c"));
    let text = format!(
        "import lib from {swift:?}; import {{ negate }} from {c:?}; print(negate(lib.square(3)))"
    );
    let outcome = Outcome::of(&mut perigord([file("imports.mjs", text)]));
    assert_eq!(outcome.succeeded().stdout, "-9\n");
}

fn the_examples_run() {
    for (example, expected) in
        [("visitor", "(2 + (3 * 4)) = 14\n"), ("delegate", "took 3 of 5 truffles, 145 g in all\n")]
    {
        let outcome =
            Outcome::of(&mut perigord([format!("{ROOT}/examples/{example}/main.js")])).succeeded();
        assert!(outcome.stdout.ends_with(expected), "{}", outcome.stdout);
    }
}
