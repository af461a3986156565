//! Libraries that scripts load as their authors left them: headers, crates, packages and whole builds.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Trial;

use crate::interop::{inlined, program, script};
use crate::support::{EAGER, Outcome, ROOT, perigord, scratch, trials_of};

/// What the thunks of a library are compiled with matters little to the tiers, and takes long.
const MODES: [&[&str]; 3] = [&["--interp"], EAGER, &["--jit-threshold", "2", "--gc-stress"]];

pub fn trials() -> Vec<Trial> {
    let mut trials = trials_of![
        libcxx_has_its_own_layouts,
        two_libraries_share_a_struct,
        a_header_describes_machine_code,
        a_header_needs_no_extension,
        strings_buffers_and_structs_are_inlined,
        a_compilation_database_loads,
        a_cargo_package_loads,
        a_swift_package_loads,
        unknown_options_are_refused,
        the_examples_run_and_pass_strict_checks,
    ];
    for library in ["header.h", "templates.hpp", "crate.rs", "generics.swift"] {
        trials.push(Trial::test(format!("projects::{library}"), move || {
            MODES.iter().for_each(|mode| passes_its_checks(&mut perigord(*mode), library));
            Ok(())
        }));
    }
    trials
}

fn passes_its_checks(command: &mut Command, library: &str) {
    command.arg(program(library).with_extension("js")).arg(library).current_dir(program(""));
    let printed = Outcome::of(command).succeeded().stdout;
    assert!(printed.ends_with("checks passed\n"), "{command:?}: {printed}");
}

/// A folder with these files, whose name has a space and an accent.
fn tree(name: &str, files: &[(&str, &str)]) -> PathBuf {
    let folder = scratch(&format!("projects {name} é"));
    for (path, text) in files {
        fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
        fs::write(folder.join(path), text).unwrap();
    }
    folder
}

fn run(folder: &Path, options: &[&str], script: &str) -> Outcome {
    let text = format!("const open = (...all) => Polyglot.evalFile('llvm', ...all)\n{script}");
    fs::write(folder.join("main.js"), text).unwrap();
    Outcome::of(perigord(options).arg("main.js").current_dir(folder))
}

fn tool(folder: &Path, line: &str) {
    let words = Vec::from_iter(line.split(' '));
    Outcome::of(Command::new(words[0]).args(&words[1..]).current_dir(folder)).succeeded();
}

fn libcxx_has_its_own_layouts() {
    let mut command = perigord(EAGER);
    command.env("CXX", "clang++-19").env("CXXFLAGS", "-stdlib=libc++");
    passes_its_checks(&mut command, "templates.hpp");
}

fn two_libraries_share_a_struct() {
    let files = [
        ("a.c", "struct P { int x; }; struct P make(void) { return (struct P){7}; }"),
        ("b.c", "struct P { int x; }; int get(struct P *p) { return p->x; }"),
        ("c.c", "struct P { float x; }; float other(struct P *p) { return p->x; }"),
    ];
    let script = "const [a, b, c] = ['a.c', 'b.c', 'c.c'].map(it => open(it))
        print(b.get(a.make())); c.other(a.make())";
    let outcome = run(&tree("struct", &files), &[], script);
    assert_eq!(outcome.says(1, &["expected P *"]).stdout, "7\n");
}

const COUNTER: [(&str, &str); 2] = [
    (
        "include/counter.h",
        "\u{feff}#define STEP 3\r\ntypedef struct { long total; } counter;\r\n\
         long count(counter *it, long (*by)(long));\r\nint absent(void);\r\n",
    ),
    (
        "src/counter.c",
        "#include <counter.h>\nlong count(counter *it, long (*by)(long)) { return it->total += by(STEP) * SCALE; }",
    ),
];
const COUNT: &str =
    "const it = new lib.counter(1); lib.count(it, n => n + lib.STEP); print(it.total)";

fn a_header_describes_machine_code() {
    let folder = tree("header", &COUNTER);
    let flags = "-Iinclude -DSCALE=10 src/counter.c";
    tool(&folder, &format!("gcc -shared -fPIC -o libcounter.so {flags}"));
    tool(&folder, &format!("clang-19 -c -flto -o counter.o {flags}"));
    tool(&folder, "llvm-ar-19 rc libcounter.a counter.o");
    for library in ["./libcounter.so", "./libcounter.a"] {
        let named =
            format!("const lib = open('include/counter.h', {{ libraries: ['{library}'] }})");
        assert_eq!(run(&folder, &[], &format!("{named}\n{COUNT}")).succeeded().stdout, "61\n");
        let script = format!(
            "const lib = open('include/counter.h')\n{COUNT}
            print(Polyglot.uncallable(lib).map(it => it.name)); lib.absent()"
        );
        let outcome = run(&folder, &["--lib", library], &script);
        assert_eq!(
            outcome.says(1, &["absent", "nothing defines", "--lib"]).stdout,
            "61\nabsent()\n"
        );
    }
}

fn a_header_needs_no_extension() {
    let folder = tree("bare", &[("Core", "#include <climits>\nconstexpr int most = INT_MAX;")]);
    assert_eq!(run(&folder, &[], "print(open('Core').most)").succeeded().stdout, "2147483647\n");
}

fn strings_buffers_and_structs_are_inlined() {
    let text = "const values = Float64Array.of(1, 3)
        const hot = i => lib.length('abc') + lib.mean(values, 2) + lib.grown({ width: i, height: 0, tag: 0 }, 1).width
        let total = 0
        for (let i = 0; i < 500; i++) total += hot(i)
        print(total)";
    let traced = ["--jit-threshold", "50", "--jit-sync", "--trace-jit"];
    let outcome = Outcome::of(&mut script("inlined-header", &program("header.h"), &traced, text));
    let adapters = ["adapter for length", "adapter for mean", "adapter for grown"];
    assert_eq!(inlined(outcome, &adapters), format!("{}\n", 500 * 5 + 500 * 501 / 2));
}

fn a_compilation_database_loads() {
    let database = r#"[
        {"directory": "..", "file": "src/counter.c", "command": "gcc -I include '-DSCALE=(5 + 5)' -O3 -Wall -c src/counter.c -o build/counter.o"},
        {"directory": "../src", "file": "main.c", "arguments": ["cc", "-I../include", "-MD", "-MF", "main.d", "-c", "main.c"]}
    ]"#;
    let main = "#include <counter.h>\nlong same(long n) { return n; }\n\
                int main(void) { counter it = {2}; return count(&it, same); }";
    let files =
        [COUNTER[0], COUNTER[1], ("src/main.c", main), ("build/compile_commands.json", database)];
    let folder = tree("database", &files);
    for path in ["build", "build/compile_commands.json"] {
        let outcome = run(&folder, &[], &format!("const lib = open('{path}')\n{COUNT}"));
        assert_eq!(outcome.succeeded().stdout, "61\n");
        assert_eq!(Outcome::of(perigord([path]).current_dir(&folder)).status, 32);
    }
    fs::write(folder.join("build/compile_commands.json"), "{").unwrap();
    run(&folder, &[], "open('build')").says(1, &["not a compilation database"]);
}

fn a_cargo_package_loads() {
    let manifest = "[package]\nname = \"loud-words\"\nversion = \"1.0.0\"\nedition = \"2021\"\n\
                    [features]\nshout = []\n[dependencies]\nmarks = { path = \"marks\" }\n[workspace]\n";
    let source = "#[cfg(feature = \"shout\")]\n\
                  pub fn shout(word: &str) -> String { word.to_uppercase() + marks::mark() }";
    let files = [
        ("Cargo.toml", manifest),
        ("src/lib.rs", source),
        (
            "marks/Cargo.toml",
            "[package]\nname = \"marks\"\nversion = \"1.0.0\"\nedition = \"2021\"\n",
        ),
        ("marks/src/lib.rs", "pub fn mark() -> &'static str { \"!\" }"),
    ];
    let folder = tree("cargo", &files);
    let script = "print(open('.', { flags: ['--features', 'shout'] }).shout('été'))";
    assert_eq!(run(&folder, &[], script).succeeded().stdout, "ÉTÉ!\n");
    fs::write(folder.join("marks/src/lib.rs"), files[3].1.replace('!', "?")).unwrap();
    assert_eq!(run(&folder, &[], script).succeeded().stdout, "ÉTÉ?\n");
}

fn a_swift_package_loads() {
    let manifest = "// swift-tools-version:5.5\nimport PackageDescription\n\
        let package = Package(name: \"Sums\", products: [.library(name: \"Sums\", targets: [\"Sums\"])], targets: [
            .target(name: \"CBase\"), .target(name: \"Parts\", dependencies: [\"CBase\"]),
            .target(name: \"Sums\", dependencies: [\"Parts\"]), .executableTarget(name: \"Show\", dependencies: [\"Sums\"])])";
    let files = [
        ("Package.swift", manifest),
        ("Sources/CBase/include/base.h", "long base(void);"),
        ("Sources/CBase/base.c", "long base(void) { return 100; }"),
        ("Sources/Parts/Parts.swift", "import CBase\npublic func start() -> Int { base() }"),
        (
            "Sources/Sums/Sums.swift",
            "import Parts\npublic func sum(_ all: [Int], and more: Int = 5) -> Int { all.reduce(start() + more, +) }",
        ),
        ("Sources/Show/main.swift", "import Sums\nprint(sum([1]))"),
    ];
    let folder = tree("swift", &files);
    assert_eq!(run(&folder, &[], "print(open('.').sum([1, 2]))").succeeded().stdout, "108\n");
    assert_eq!(Outcome::of(&mut perigord([&folder])).succeeded().stdout, "106\n");
}

fn unknown_options_are_refused() {
    let folder = tree("options", &COUNTER);
    run(&folder, &[], "open('include/counter.h', { library: 'z' })")
        .says(1, &["library", "libraries"]);
    run(&folder, &[], "open('include/counter.h', { libraries: ['libnothing.so'] })")
        .says(1, &["libnothing.so"]);
    run(&folder, &[], "open('src')").says(1, &["src", "Package.swift", "Cargo.toml"]);
}

/// Each example, the library that it loads, and what follows from that library's source.
const EXAMPLES: [(&str, &str, &str); 4] = [
    ("zlib", "/usr/include/zlib.h", "true true true\n"),
    ("tally", "tally.hpp", "hazel 2\noak 1\n1 null\n"),
    ("ledger", "ledger.rs", "total 1200\ntotal 91200\nError: plenty is no amount\ndog\n"),
    ("queue", "queue.swift", "sniff, dig, brush\n55 g\n"),
];

fn the_examples_run_and_pass_strict_checks() {
    let folder = scratch("projects-types");
    for (example, library, expected) in EXAMPLES {
        let home = Path::new(ROOT).join("examples").join(example);
        assert_eq!(Outcome::of(&mut perigord([home.join("main.js")])).succeeded().stdout, expected);
        let mut command = Command::new(env!("CARGO_BIN_EXE_perigord"));
        command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        command.arg("types").args((example == "zlib").then_some("--lib=libz.so"));
        Outcome::of(command.arg(home.join(library)).current_dir(&folder)).succeeded();
        assert!(folder.join(example).with_extension("d.ts").is_file());
        fs::copy(home.join("main.js"), folder.join(format!("use-{example}.mjs"))).unwrap();
    }
    let check = || {
        let mut command = Command::new(format!("{ROOT}/tools/node_modules/.bin/tsc"));
        command.args(["--noEmit", "--strict", "--checkJs", "--target", "esnext"]);
        Outcome::of(command.args(fs::read_dir(&folder).unwrap().map(|it| it.unwrap().path())))
    };
    check().succeeded();
    let misuse = "Polyglot.evalFile('llvm', 'ledger.rs').Ledger().record(1)";
    fs::write(folder.join("misuse.mjs"), misuse).unwrap();
    assert!(check().stdout.contains("is not assignable to parameter of type 'string'"));
}
