//! A later run starts from what earlier ones have kept, and nothing that befalls the cache changes a result.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use libtest_mimic::Trial;
use perigord::{Cache, Engine, Options};

use crate::llvm::project;
use crate::support::{Outcome, trials_of};

const EVERYTHING: &str = "loop pointers map virtual sort throw jump peek";

pub fn trials() -> Vec<Trial> {
    trials_of![
        the_second_run_compiles_nothing,
        other_input_takes_other_ways,
        a_fault_in_restored_code_has_its_trace,
        optimize_needs_no_run,
        a_library_is_optimized_as_scripts_load_it,
        native_libraries_may_change,
        a_header_that_appears_is_seen,
        a_variable_that_was_compiled_in_may_change,
        damage_is_dropped,
        runs_may_be_killed,
        runs_may_overlap,
        a_cache_that_cannot_be_written_is_harmless,
        a_folder_that_others_can_write_to_is_refused,
        no_cache_leaves_nothing,
        the_limit_holds_and_only_entries_are_removed,
        lukewarm_code_is_compiled_in_the_end,
        contexts_take_code_from_each_other,
        contexts_share_no_state_through_a_parsed_script,
    ]
}

/// How many times a test does its random harm.
fn repeats(usual: u64) -> std::ops::Range<u64> {
    0..usual * if std::env::var_os("PERIGORD_FULL_SIZE").is_some() { 40 } else { 1 }
}

/// A folder with a cache of its own.
struct Place(PathBuf);

impl Place {
    fn new(name: &str, files: &[(&str, &str)], lines: &[&str]) -> Place {
        Place(project(&format!("cache-{name}"), files, lines))
    }

    /// With `work.cpp`, `work.bc` and `native`.
    fn of_work(name: &str) -> Place {
        let lines = ["clang++-19 -O1 -g -c -emit-llvm work.cpp", "clang++-19 work.bc -o native"];
        Place::new(name, &[("work.cpp", include_str!("../programs/cache/work.cpp"))], &lines)
    }

    fn cache(&self) -> PathBuf {
        self.0.join("the cache")
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_perigord"));
        command.args(line.split(' ')).current_dir(&self.0).stdin(Stdio::null());
        command.env("PERIGORD_CACHE", self.cache());
        command
    }

    /// Runs a command, and waits for what it leaves to idle time.
    fn perigord(&self, line: &str) -> Outcome {
        let outcome = Outcome::of(&mut self.command(line));
        Outcome::of(&mut self.command("cache wait"));
        outcome
    }

    fn natively(&self, arguments: &str) -> String {
        Outcome::of(Command::new(self.0.join("native")).args(arguments.split(' ')))
            .succeeded()
            .stdout
    }

    /// Checks a run against the native one, and gives its standard error.
    #[track_caller]
    fn agrees(&self, start: &str, arguments: &str) -> String {
        let outcome = self.perigord(&format!("run {start} {arguments}")).succeeded();
        assert_eq!(outcome.stdout, self.natively(arguments), "{}", outcome.stderr);
        outcome.stderr
    }

    fn files(&self) -> Vec<PathBuf> {
        files_in(&self.cache())
    }

    fn engine(&self) -> Engine {
        let mut options = Options::default();
        (options.cache, options.sync) = (Some(Cache::new(self.cache())), true);
        Engine::with_options(options)
    }
}

fn files_in(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else {
        return Vec::from_iter(path.is_file().then(|| path.into()));
    };
    let mut files = Vec::from_iter(entries.flat_map(|entry| files_in(&entry.unwrap().path())));
    files.sort();
    files
}

fn the_second_run_compiles_nothing() {
    let (place, arguments) = (Place::of_work("second"), format!("3000 {EVERYTHING}"));
    let second_run = |_| {
        place.perigord("cache clear").succeeded();
        assert!(!place.agrees("--trace-jit work.bc", &arguments).contains("restored"));
        place.agrees("--trace-jit work.bc", &arguments)
    };
    // Now and then a first run leaves no optimiser, depending on how far its compiler has got.
    let trace = (0..8).map(second_run).find(|trace| trace.contains("restored main")).unwrap();
    assert!(trace.contains("restored work("), "{trace}");
    assert!(!trace.contains("compiled"), "{trace}");

    place.agrees("work.bc", &arguments);
    let contents = || Vec::from_iter(place.files().iter().map(|file| fs::read(file).unwrap()));
    let settled = contents();
    let trace = place.agrees("--trace-jit work.bc", &arguments);
    assert!(trace.lines().all(|line| line.starts_with("[jit] restored")), "{trace}");
    assert!(settled == contents(), "a run that has learnt nothing writes nothing");
}

fn other_input_takes_other_ways() {
    let place = Place::of_work("other-input");
    // So small a program is compiled only once it has run again.
    place.agrees("work.bc", "2 map");
    place.agrees("work.bc", "2 map");
    assert!(place.agrees("--trace-jit work.bc", "2 sort").contains("exit from work("));
    for rounds in [1, 6, 50_000, 9] {
        for word in EVERYTHING.split(' ') {
            place.agrees("work.bc", &format!("{rounds} {word}"));
        }
    }
}

fn a_fault_in_restored_code_has_its_trace() {
    let place = Place::of_work("fault");
    let cold = place
        .perigord("run --no-cache work.bc 0 peek")
        .says(1, &["peek(int*) (work.cpp:", "main (work.cpp:"]);
    place.perigord("optimize work.bc").succeeded();
    let warm = place.perigord("run --trace-jit work.bc 0 peek").says(1, &["restored peek"]);
    assert!(warm.stderr.ends_with(&cold.stderr), "{}", warm.stderr);
}

fn optimize_needs_no_run() {
    let place = Place::of_work("optimize");
    let printed = place.perigord("optimize work.bc").succeeded().stdout;
    assert!(printed.starts_with("functions compiled: ") && !printed.contains("calls"), "{printed}");
    let trace = place.agrees("--trace-jit work.bc", &format!("9 {EVERYTHING}"));
    assert!(trace.contains("restored main") && !trace.contains("exit from"), "{trace}");
    // Code that was compiled with no profile makes way for one.
    assert!(place.agrees("--trace-jit work.bc", "90000 loop").contains("it has become hot"));
    place.perigord("optimize work.bc").succeeded();
    assert!(!place.agrees("--trace-jit work.bc", "90000 loop").contains("it has become hot"));

    fs::write(place.0.join("script.js"), "print(1)").unwrap();
    assert_eq!(
        place.perigord("optimize script.js").says(1, &["script.js", "keeps no code"]).stdout,
        ""
    );
    place.perigord("optimize absent.bc").says(1, &["cannot read absent.bc"]);
}

const SQUARES: &str = "int square(int n) { return n * n; }
    long sum(int count) { long total = 0; while (count) total += square(count--); return total; }";

fn a_library_is_optimized_as_scripts_load_it() {
    let script = "const lib = Polyglot.evalFile('llvm', 'squares.c')
        let total = 0
        for (let i = 0; i < 1e5; i++) total += lib.square(i % 10)
        print(total, lib.sum(10))";
    let place = Place::new("library", &[("squares.c", SQUARES), ("main.js", script)], &[]);
    place.perigord("optimize squares.c").says(1, &["no `main`", "--library"]);
    place.perigord("optimize --library squares.c").succeeded();
    for _ in 0..3 {
        let outcome = place.perigord("run --trace-jit main.js").says(0, &["restored square"]);
        assert_eq!(outcome.stdout, "2850000 385\n");
    }
}

fn native_libraries_may_change() {
    let main = "extern int value; int get(void); int maybe(void) __attribute__((weak));
        static int *const table[] = {&value, 0};
        int main(int count, char **words) { return *table[0] + *table[count - 1] + get() + (maybe ? maybe() : 0); }";
    let place = Place::new("libraries", &[("main.c", main)], &["clang-19 -c -emit-llvm main.c"]);
    for (library, status) in [
        ("int value = 1; int get(void) { return 10; }", 12),
        (
            "char room[99999] = {1}; int value = 2; int other(void) { return 0; } int get(void) { return 20; }",
            24,
        ),
        ("int value = 3; int get(void) { return 30; } int maybe(void) { return 100; }", 136),
    ] {
        fs::write(place.0.join("lib.c"), library).unwrap();
        crate::llvm::run_with(&place.0, "clang-19 -shared -fPIC lib.c -o libvalue.so", &place.0);
        place.perigord("run --cache --jit-sync --lib libvalue.so main.bc").says(status, &[]);
        place
            .perigord("run --trace-jit --lib libvalue.so main.bc")
            .says(status, &["restored main"]);
    }
}

fn a_header_that_appears_is_seen() {
    let main = "#include \"near.h\"
        #include <lib/deep.h>
        #include <iso646.h>
        #if __has_include(\"extra/probed.h\")
        #define PROBED 8
        #else
        #define PROBED 0
        #endif
        #ifndef SYSTEM
        #define SYSTEM 0
        #endif
        int main(void) { return NEAR + DEEP + SYSTEM + PROBED; }";
    let place = Place::new("appearing", &[("main.c", main)], &[]);
    let write = |name: &str, text: &str| {
        let file = place.0.join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    };
    let clang = "#!/bin/sh\necho >>compilations\nexec clang-19 \"$@\"";
    write("cc", clang);
    fs::set_permissions(place.0.join("cc"), Permissions::from_mode(0o755)).unwrap();
    write("last/near.h", "#define NEAR 0");
    write("first/lib/other.h", "");
    for (name, text, status, compilations) in [
        ("last/lib/deep.h", "#define DEEP 0", 0, 1),
        ("unrelated.h", "", 0, 1),
        ("near.h", "#define NEAR 1", 1, 2),
        ("first/lib/deep.h", "#define DEEP 2", 3, 3),
        ("absent/iso646.h", "#define SYSTEM 4", 7, 4),
        ("extra/unrelated.h", "", 7, 5),
        ("extra/probed.h", "", 15, 6),
    ] {
        write(name, text);
        let mut command = place.command("run main.c");
        command.env("CC", "./cc").env("CFLAGS", "-Iabsent -I first -Ilast");
        Outcome::of(&mut command).says(status, &[]);
        assert_eq!(fs::read(place.0.join("compilations")).unwrap().len(), compilations, "{name}");
    }
}

fn a_variable_that_was_compiled_in_may_change() {
    let main = "fn main() { print!(\"{}\", option_env!(\"GREETING\").unwrap_or(\"none\")) }";
    let place = Place::new("variable", &[("main.rs", main)], &[]);
    for greeting in [None, Some("hello"), Some("a=b"), None] {
        let mut command = place.command("run main.rs");
        command.envs(greeting.map(|it| ("GREETING", it)));
        assert_eq!(Outcome::of(&mut command).succeeded().stdout, greeting.unwrap_or("none"));
    }
}

fn damage_is_dropped() {
    let source = "#include <graalvm/llvm/polyglot.h>
        int printf(const char *, ...);
        int main(void) { unsigned x = 1; for (int i = 0; i < 99999; i++) x = x * 33 + i % 7; printf(\"%u\\n\", x); }";
    let other = source.replace("33", "35");
    let place = Place::new("damage", &[("main.c", source), ("other.c", &other)], &[]);
    let answer =
        |factor: u32| (0..99_999).fold(1_u32, |x, i| x.wrapping_mul(factor).wrapping_add(i % 7));
    let check = |seed| {
        for (file, factor) in [("main.c", 33), ("other.c", 35)] {
            let outcome = place.perigord(&format!("run {file}")).succeeded();
            assert_eq!(
                (outcome.stdout, &*outcome.stderr),
                (format!("{}\n", answer(factor)), ""),
                "{seed}"
            );
        }
    };
    check(0);
    let whole =
        Vec::from_iter(place.files().into_iter().map(|file| (fs::read(&file).unwrap(), file)));
    let whole = Vec::from_iter(whole.into_iter().filter(|it| !it.0.is_empty()));
    // Each file in turn, in each way in turn.
    for seed in repeats(3 * whole.len() as u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        whole.iter().for_each(|(bytes, file)| fs::write(file, bytes).unwrap());
        let (mut bytes, file) = whole[seed as usize % whole.len()].clone();
        let at = random.usize(..bytes.len());
        match seed as usize / whole.len() % 3 {
            0 => bytes[at] ^= 1 << random.u8(..8),
            1 => bytes.truncate(at),
            _ => {
                let is_alike = |other: &PathBuf| {
                    *other != file
                        && (other.file_name() == file.file_name()
                            || other.extension() == file.extension())
                };
                bytes =
                    whole.iter().find(|it| is_alike(&it.1)).map_or(vec![0; at], |it| it.0.clone());
            }
        }
        fs::write(&file, bytes).unwrap();
        check(seed);
    }
    assert!(place.perigord("run --trace-jit main.c").stderr.contains("restored main"));
}

fn runs_may_be_killed() {
    let (place, arguments) = (Place::of_work("killed"), format!("800 {EVERYTHING}"));
    // With these flags one process does all that writes.
    let line = format!("run --cache --jit-sync work.bc {arguments}");
    let start = Instant::now();
    place.perigord(&line).succeeded();
    let whole = start.elapsed();
    for seed in repeats(8) {
        place.perigord("cache clear").succeeded();
        let mut child = place.command(&line).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole.mul_f64(fastrand::Rng::with_seed(seed).f64() * 1.1));
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(place.agrees("work.bc", &arguments), "");
    }
}

fn runs_may_overlap() {
    let place = Place::of_work("overlap");
    for round in repeats(3) {
        std::thread::scope(|scope| {
            for word in EVERYTHING.split(' ') {
                let (place, arguments) =
                    (&place, format!("{} {word}", [700, 5, 9000][round as usize % 3]));
                scope.spawn(move || assert_eq!(place.agrees("work.cpp", &arguments), ""));
            }
        });
    }
}

const SEVEN: (&str, &str) = ("seven.c", "int main(void) { return 7; }");

fn a_cache_that_cannot_be_written_is_harmless() {
    let place = Place::new("unwritable", &[SEVEN], &["clang-19 -c -emit-llvm seven.c"]);
    let mut command = place.command("run seven.c");
    command.env_remove("PERIGORD_CACHE").env_remove("XDG_CACHE_HOME").env("HOME", "/dev/null");
    assert_eq!(Outcome::of(&mut command).says(7, &[]).stderr, "");

    // No file may grow, as on a full disk.
    place.perigord("run seven.bc").says(7, &[]);
    let before = Vec::from_iter(place.files().iter().map(|file| fs::read(file).unwrap()));
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -f 0; exec \"$0\" run seven.bc", env!("CARGO_BIN_EXE_perigord")]);
    Outcome::of(shell.current_dir(&place.0).env("PERIGORD_CACHE", place.cache())).says(7, &[]);
    assert_eq!(before, Vec::from_iter(place.files().iter().map(|file| fs::read(file).unwrap())));
}

fn a_folder_that_others_can_write_to_is_refused() {
    let place = Place::new("shared", &[SEVEN], &[]);
    place.perigord("run seven.c").says(7, &[]);
    assert_eq!(fs::metadata(place.cache()).unwrap().permissions().mode() & 0o777, 0o700);
    place.perigord("optimize seven.c").succeeded();
    for mode in [0o770, 0o1777] {
        fs::set_permissions(place.cache(), Permissions::from_mode(mode)).unwrap();
        let said =
            place.perigord("run --trace-jit seven.c").says(7, &["others can write to it"]).stderr;
        assert_eq!(said.lines().count(), 1, "{said}");
        place.perigord("cache").says(1, &["others can write to it"]);
    }
}

fn no_cache_leaves_nothing() {
    let source = "#include <unistd.h>\nint main(int count, char **words) { if (count > 1) _exit(8); return 7; }";
    let place = Place::new("off", &[("main.c", source)], &["mkdir temporary"]);
    for (line, status) in [("run --no-cache main.c", 7), ("run --no-cache main.c abruptly", 8)] {
        Outcome::of(place.command(line).env("TMPDIR", place.0.join("temporary"))).says(status, &[]);
        assert!(!place.cache().exists());
        assert_eq!(fs::read_dir(place.0.join("temporary")).unwrap().count(), 0);
    }
}

fn the_limit_holds_and_only_entries_are_removed() {
    const LIMIT: u64 = 20_000;
    let place = Place::new("limit", &[SEVEN], &[]);
    place.perigord("run seven.c").says(7, &[]);
    let own = place.cache().join("0123456789abcdef0123456789abcdef.txt");
    fs::write(&own, "").unwrap();
    for number in 0..12 {
        fs::write(
            place.0.join(format!("{number}.c")),
            format!("int main(void) {{ return {number}; }}"),
        )
        .unwrap();
        let mut command = place.command(&format!("run {number}.c"));
        Outcome::of(command.env("PERIGORD_CACHE_SIZE", LIMIT.to_string())).says(number, &[]);
    }
    let bytes = |file: &PathBuf| fs::metadata(file).unwrap().len();
    assert!((LIMIT / 4..LIMIT + 4200).contains(&place.files().iter().map(bytes).sum()));
    assert!(!place.perigord("cache").succeeded().stdout.contains("compiled sources: 0"));

    place.perigord("cache clear").succeeded();
    let shown = place.perigord("cache show").succeeded().stdout;
    assert!(
        shown.contains("compiled sources: 0 (") && shown.contains("machine code: 0 ("),
        "{shown}"
    );
    assert!(own.exists());
    Outcome::of(place.command("cache").env("PERIGORD_CACHE_SIZE", "lots"))
        .says(1, &["PERIGORD_CACHE_SIZE"]);
}

fn squares(name: &str) -> Place {
    Place::new(name, &[("squares.c", SQUARES)], &["clang-19 -g -c -emit-llvm squares.c"])
}

fn sum(place: &Place, engine: &Engine, count: i64) -> perigord::Context {
    let context = engine.context_builder().allow_all().build();
    let library = context.eval_file(place.0.join("squares.bc")).unwrap();
    let total: i64 = library.invoke("sum", (count,)).unwrap().to().unwrap();
    assert_eq!(total, count * (count + 1) * (2 * count + 1) / 6);
    context
}

fn lukewarm_code_is_compiled_in_the_end() {
    let place = squares("lukewarm");
    let run = |_| {
        let engine = place.engine();
        sum(&place, &engine, 250);
        (engine.stats().compilations > 0, engine.stats().restored_compilations > 0)
    };
    let [first, second, third, _, fifth] = std::array::from_fn(run);
    assert_eq!(
        [first, second, third, fifth],
        [(false, false), (false, false), (true, false), (false, true)]
    );
}

fn contexts_take_code_from_each_other() {
    let place = squares("contexts");
    let engine = place.engine();
    let overlapping = || [3, 4, 5].map(|count| sum(&place, &engine, count));
    let contexts = overlapping();
    engine.optimize();
    drop(contexts);
    let compilations = engine.stats().compilations;
    // Another test's compilation can delay an unloading, and so keep the code's addresses taken.
    let restored_in_round = |round: u64| {
        std::thread::sleep(std::time::Duration::from_millis(50 * round));
        let before = engine.stats().restored_compilations;
        overlapping();
        engine.stats().restored_compilations - before
    };
    assert!((0..20).map(restored_in_round).any(|restored| restored == 6));
    assert_eq!(engine.stats().compilations, compilations);
    assert_eq!(Engine::new().stats().restored_compilations, 0);
}

/// The wrapper's variables are constants for as long as it has run once, in each context by itself.
fn contexts_share_no_state_through_a_parsed_script() {
    let library = "var read = (function (a, b, c, d, e, f) {
        function Thing() { eval('this.made = a') }
        return () => a + b + c + d + e + f + new Thing().made
    })(seed, 1, 1, 1, 1, 1)";
    // A short one would not be shared.
    let (library, engine) = (format!("{library}{:4000}", ""), crate::support::eager_engine());
    let load = |seed: i32| {
        let context = engine.context();
        context.globals("js").unwrap().set("seed", seed).unwrap();
        context.eval("js", &library).unwrap();
        (context, seed)
    };
    let check = |(context, seed): &(perigord::Context, i32)| {
        let total = context.eval("js", "var n = 0; for (let i = 0; i < 10; i++) n += read(); n");
        assert_eq!(total.unwrap().to::<i32>().unwrap(), 10 * (2 * seed + 5));
    };
    let first = load(100);
    check(&first);
    let second = load(200);
    [&second, &first].into_iter().for_each(check);
    drop(first);
    [&load(300), &second].into_iter().for_each(check);
}
