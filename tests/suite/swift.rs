//! Swift programs, each against its native build.
//!
//! A program's first line may give it `// flags:` for swiftc, `// args:` or `// stdin:`. Each runs
//! at `-Onone` and at one of `-O` and `-Osize`; with `PERIGORD_ALL_LEVELS` set, at all three.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::{Failed, Trial};

use crate::support::{
    BITCODE_MODES, MODES, Outcome, agree_in, bitcode_agrees, file, perigord, programs, scratch,
    trials_of,
};

pub fn trials() -> Vec<Trial> {
    let all_levels = std::env::var_os("PERIGORD_ALL_LEVELS").is_some();
    let mut trials = trials_of![
        traps_give_their_reason_and_place,
        a_trap_on_a_worker_thread_is_reported,
        a_closure_without_captures_is_inlined,
        files_make_one_module_or_several,
        one_binary_may_embed_several_modules,
        swift_calls_c_through_a_bridging_header,
    ];
    let exists = |path: &PathBuf| crate::support::IS_X86 || !path.ends_with("float80.swift");
    for (index, path) in
        programs("swift", "swift").into_iter().enumerate().filter(|it| exists(&it.1))
    {
        let left_out = if index % 3 == 0 { "O" } else { "Osize" };
        for level in ["Onone", "O", "Osize"].into_iter().filter(|&it| all_levels || it != left_out)
        {
            let name = format!("{}-{level}", path.file_stem().unwrap().display());
            let path = path.clone();
            trials.push(Trial::test(format!("swift::{name}"), move || {
                agrees_with_native(&path, level, &scratch(&format!("swift-{name}")))
            }));
        }
    }
    trials
}

fn agrees_with_native(source: &Path, level: &str, folder: &Path) -> Result<(), Failed> {
    let bitcode = compile(source, folder, &[&format!("-{level}"), "-g"]);
    let executable = link(&[&bitcode], folder, false);
    let input = folder.join("input");
    fs::write(&input, directive(source, "stdin").replace("\\n", "\n"))?;
    let arguments = directive(source, "args");
    let finish = |command: &mut Command| {
        command.args(arguments.split_whitespace()).stdin(File::open(&input).unwrap());
    };
    let mut native = Command::new(executable);
    finish(&mut native);
    let expected = Outcome::of(&mut native);
    assert!(expected.status >= 0 && !expected.stdout.is_empty(), "natively: {expected:?}");
    agree_in(&BITCODE_MODES, &expected, |command| {
        finish(command.arg(&bitcode));
        command
    })
}

fn traps_give_their_reason_and_place() {
    let source = file(
        "traps.swift",
        r#"
        @inline(never) func fail(_ how: Int, _ values: [Any]) -> Int {
            if how == 0 { return Int.max - 1 + values.count * 2 }
            if how == 1 { precondition(values.isEmpty, "must be empty") }
            if how == 2 { fatalError("gave up") }
            if how == 3 { return values[values.count] as? Int ?? 0 }
            return how == 4 ? values[0] as! Int : [how].map { 1 / ($0 - 5) }[0]
        }
        print("before")
        print(fail(Int(CommandLine.arguments[1])!, ["text"]))"#,
    );
    for level in ["-Onone", "-O"] {
        let bitcode = compile(&source, source.parent().unwrap(), &[level, "-g"]);
        // An optimised build drops a precondition's message.
        let precondition = if level == "-O" { "precondition failure" } else { "must be empty" };
        let reasons = [
            "arithmetic overflow",
            precondition,
            "gave up",
            "Index out of range",
            "Could not cast",
            "Division by zero",
        ];
        for (how, reason) in reasons.into_iter().enumerate() {
            let place = format!("traps.swift:{}", 3 + how.min(4));
            for mode in [MODES[0], MODES[2]] {
                let outcome = Outcome::of(perigord(mode).arg(&bitcode).arg(how.to_string()));
                let outcome = outcome.says(1, &[reason, "fail(_:_:)", &place, "traps.swift:10"]);
                assert_eq!(outcome.stdout, "before\n");
            }
        }
    }
}

fn a_trap_on_a_worker_thread_is_reported() {
    let text = "func work() async { fatalError(\"on a worker\") }\nawait Task.detached { await work() }.value";
    Outcome::of(&mut perigord([file("worker.swift", text)]))
        .says(1, &["on a worker", "work()", "worker.swift:1"]);
}

fn a_closure_without_captures_is_inlined() {
    let text = "var steps: [(Int) -> Int] = [{ $0 + 2 }]
        print((0..<500).reduce(0) { total, index in steps[index % steps.count](total) })";
    let mut command = perigord(["--jit-threshold", "50", "--jit-sync", "--trace-jit"]);
    let outcome = Outcome::of(command.arg(file("thin.swift", text)));
    assert_eq!(outcome.says(0, &["inlined closure #1"]).stdout, "1000\n");
}

fn printed(text: &str) -> Outcome {
    Outcome { status: 0, stdout: text.into(), stderr: String::new() }
}

const SHAPES: &str = "public protocol Shape { var area: Int { get } }
    open class Square: Shape { public init() {}; open var area: Int { 4 } }";
const USES_SHAPES: &str = "import Test_shapes
    class Large: Square { override var area: Int { 100 + super.area } }
    print(([Square(), Large(), 1] as [Any]).map { ($0 as? Shape)?.area ?? 0 })";

fn files_make_one_module_or_several() {
    let folder = scratch("swift projét");
    let write = |name: &str, text: &str| {
        fs::write(folder.join(name), text).unwrap();
        folder.join(name).into_os_string()
    };
    let main = write("main.swift", &format!("{USES_SHAPES}\r\nprint(other())"));
    let other = write("other.swift", "let word = \"other\"\nfunc other() -> String { word }");
    let arguments =
        ["--lib".into(), other, "--lib".into(), write("Test_shapes.swift", SHAPES), main];
    bitcode_agrees(&printed("[4, 104, 0]\nother\n"), arguments).unwrap();
}

fn one_binary_may_embed_several_modules() {
    let folder = scratch("swift-embedded-modules");
    let (library, main) = (file("shapes.swift", SHAPES), file("uses_shapes.swift", USES_SHAPES));
    let module = ["-parse-as-library", "-emit-module-path", "Test_shapes.swiftmodule"];
    let library = compile(&library, &folder, &module);
    let modules = [compile(&main, &folder, &["-I."]), library];
    let expected = Outcome::of(&mut Command::new(link(&[&modules[0], &modules[1]], &folder, true)))
        .succeeded();
    bitcode_agrees(&expected, ["--lib".as_ref(), &*modules[1], &*modules[0]]).unwrap();
    bitcode_agrees(&expected, [folder.join("native")]).unwrap();
}

fn swift_calls_c_through_a_bridging_header() {
    let header = file(
        "bridge.h",
        "typedef struct { int a; double b; } Pair;\nPair apply(Pair pair, int (*f)(int));",
    );
    let text = format!(
        "#include {header:?}\nPair apply(Pair pair, int (*f)(int)) {{ return (Pair){{f(pair.a), pair.b / 2}}; }}"
    );
    let main = file(
        "bridged.swift",
        "let pair = apply(Pair(a: 6, b: 1)) { $0 * 7 }\nprint(pair.a, pair.b)",
    );
    bitcode_agrees(
        &printed("42 0.5\n"),
        ["--lib".into(), header, "--lib".into(), file("bridge.c", text), main],
    )
    .unwrap();
}

fn directive(source: &Path, name: &str) -> String {
    let text = fs::read_to_string(source).unwrap();
    let first_line = text.lines().next().unwrap();
    first_line.strip_prefix(&format!("// {name}: ")).unwrap_or_default().to_owned()
}

/// The clang of Swift's toolchain, which reads the IR that swiftc writes.
pub fn swift_clang() -> Command {
    let path = std::env::var_os("PATH").unwrap();
    let swiftc =
        std::env::split_paths(&path).find_map(|bin| bin.join("swiftc").canonicalize().ok());
    Command::new(swiftc.expect("no swiftc; tools/test installs it").with_file_name("clang"))
}

/// Compiles a Swift file to bitcode in `folder`.
pub fn compile(source: &Path, folder: &Path, flags: &[&str]) -> PathBuf {
    let bitcode = folder.join(source.file_name().unwrap()).with_extension("bc");
    let text = bitcode.with_extension("ll");
    let module = source.file_stem().unwrap().to_str().unwrap();
    let mut swiftc = Command::new("swiftc");
    swiftc.args(["-emit-ir", "-module-name", &format!("Test_{module}")]).args(flags);
    swiftc.args(directive(source, "flags").split_whitespace());
    Outcome::of(swiftc.arg(source).arg("-o").arg(&text).current_dir(folder)).succeeded();
    let mut assemble = swift_clang();
    assemble.args(["-w", "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes"]);
    Outcome::of(assemble.arg(text).arg("-o").arg(&bitcode)).succeeded();
    bitcode
}

/// Makes the native executable from the same bitcode, which saves running swiftc's front end twice.
pub fn link(bitcode: &[&Path], folder: &Path, embeds: bool) -> PathBuf {
    let executable = folder.join("native");
    let mut linker = Command::new("swiftc");
    for file in bitcode {
        let object = file.with_extension("o");
        let mut generate = swift_clang();
        generate.args(["-w", "-c", "-O1", "-fPIC", "-Xclang", "-disable-llvm-passes"]);
        generate.args(embeds.then_some("-fembed-bitcode=bitcode"));
        Outcome::of(generate.arg(file).arg("-o").arg(&object)).succeeded();
        linker.arg(object);
    }
    // swiftc does not look for the names of libraries in an object that embeds bitcode.
    linker.args(embeds.then_some("-lswiftSwiftOnoneSupport"));
    Outcome::of(linker.args(["-lm", "-o"]).arg(&executable)).succeeded();
    executable
}
