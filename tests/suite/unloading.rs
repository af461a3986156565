//! Bitcode in an embedded context cannot end the process, and goes when the context does.
//!
//! Each test runs in a process of its own. `PERIGORD_FULL_SIZE=1` makes 5,000 contexts of 60.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use libtest_mimic::Trial;
use perigord::{Context, Engine, ErrorKind};
use perigord_native::memory::executable_bytes;

use crate::llvm::project;
use crate::support::{Outcome, eager_engine, file};

const ALONE: &str = "PERIGORD_TEST_IS_ALONE";

pub fn trials() -> Vec<Trial> {
    macro_rules! named {
        ($($test:ident,)*) => { [$((stringify!($test), $test as fn())),*] };
    }
    let tests = named![
        a_library_cannot_end_the_process,
        a_program_cannot_end_the_process,
        a_native_library_cannot_end_the_process,
        a_guests_thread_cannot_end_the_process,
        destructors_run_when_the_context_ends,
        what_native_code_holds_stays_until_it_lets_go,
        too_many_that_stay_are_refused,
        a_private_allocator_is_refused,
        c_stays_level,
        cxx_stays_level,
        rust_stays_level,
        swift_stays_level,
        held_bitcode_stays_level,
        a_rust_main_stays_level,
        background_compilations_are_waited_for,
    ];
    let trial = |(name, test): (&str, fn())| {
        let name = format!("unloading::{name}");
        Trial::test(name.clone(), move || {
            if env::var_os(ALONE).is_some() {
                test();
                eprintln!("finished");
            } else {
                let mut alone = Command::new(env::current_exe()?);
                let outcome = Outcome::of(alone.args(["--exact", &name]).env(ALONE, "1"));
                let stderr = outcome.says(0, &["finished"]).stderr;
                stderr
                    .lines()
                    .filter(|it| it.contains("contexts:"))
                    .for_each(|it| eprintln!("{it}"));
            }
            Ok(())
        })
    };
    tests.map(trial).into_iter().collect()
}

fn context(engine: &Engine) -> Context {
    engine.context_builder().allow_all().build()
}

/// A source whose `note` appends a line to a log, and that log.
fn logging(name: &str, source: &str) -> (PathBuf, PathBuf) {
    let log = file(&format!("{name}.log"), "");
    let start = format!(
        "#include <stdio.h>\n#include <stdlib.h>\n#include <pthread.h>\n#include <signal.h>\n#include <unistd.h>
        static void note(const char *line) {{ FILE *log = fopen({log:?}, \"a\"); fprintf(log, \"%s;\", line); fclose(log); }}\n"
    );
    (file(name, start + source), log)
}

fn taken(log: &Path) -> String {
    let lines = fs::read_to_string(log).unwrap();
    fs::write(log, "").unwrap();
    lines
}

const EXITS: &str = r#"#include <assert.h>
    #include <err.h>
    #include <error.h>
    #include <sys/wait.h>
    static int compare(const void *, const void *) { exit(5); }
    static void *in_thread(void *) { exit(6); }
    static void sealed(int n) noexcept { if (n) throw n; }
    extern "C" int leave(int how) {
        int pair[2] = {1, 2}, status;
        pthread_t thread;
        switch (how) {
            case 1: exit(1);
            case 2: _exit(2);
            case 3: at_quick_exit([] { note("quick"); }), quick_exit(3);
            case 4: errx(4, "%s %d", "gave up", how);
            case 5: qsort(pair, 2, sizeof(int), compare);
            case 6: pthread_create(&thread, 0, in_thread, 0), pthread_join(thread, 0); return 0;
            case 7: signal(SIGUSR1, [](int) { _exit(7); }), raise(SIGUSR1), signal(SIGUSR1, SIG_DFL); return 0;
            case 8: error(0, 0, "goes on"), error(8, 0, "%d", how);
            case 9: abort();
            case 10: assert(how < 10);
            case 11: sealed(how);
            case 12: throw 12;
            case 13: if (!fork()) _exit(13); return wait(&status), WEXITSTATUS(status);
        }
        return 100;
    }
    int main(int, char **words) { atexit([] { note("exit"); }); return leave(atoi(words[1])); }"#;

fn check_ending(how: i32, outcome: perigord::Result<i32>) {
    let (kind, words) = match how {
        ..=8 => (ErrorKind::Exit(how), ""),
        9 => (ErrorKind::Fatal, "aborted"),
        10 => (ErrorKind::Fatal, "`how < 10` failed"),
        11 => (ErrorKind::Fatal, "std::terminate"),
        12 => (ErrorKind::Exception, "the int 12"),
        _ => return assert_eq!(outcome.unwrap(), 13),
    };
    let error = outcome.expect_err(&how.to_string());
    assert!(error.kind() == kind && error.message().contains(words), "{how}: {error}");
}

fn a_library_cannot_end_the_process() {
    let (source, log) = logging("library_exits.cpp", EXITS);
    let context = context(&eager_engine());
    let library = context.eval_file(source).unwrap();
    for how in 1..=13 {
        check_ending(how, library.invoke("leave", (how,)).and_then(|it| it.to()));
        assert_eq!(library.invoke("leave", (0,)).unwrap().to::<i32>().unwrap(), 100);
    }
    assert_eq!(taken(&log), "quick;");
}

fn a_program_cannot_end_the_process() {
    let ((source, log), engine) = (logging("program_exits.cpp", EXITS), eager_engine());
    for how in 1..=13 {
        let context = engine.context_builder().allow_all().arguments([how.to_string()]).build();
        check_ending(how, context.run_file(&source));
        drop(context);
        let expected = match how {
            3 => "quick;",
            2 | 7 | 9..=11 => "",
            _ => "exit;",
        };
        assert_eq!(taken(&log), expected, "{how}");
    }
}

/// The library is opened by the guest, or is needed by the file that holds it.
fn a_native_library_cannot_end_the_process() {
    let native = r#"#include <assert.h>
        #include <err.h>
        #include <stdlib.h>
        #include <unistd.h>
        int native(int how) {
            if (how == 1) exit(1);
            if (how == 2) _exit(2);
            if (how == 4) errx(4, "%s %d", "gave up", how);
            if (how == 9) abort();
            assert(how < 10);
            return 100;
        }"#;
    let linked = "int native(int); int leave(int how) { return native(how); }";
    let opening = r#"#include <dlfcn.h>
        int leave(int how) { return ((int (*)(int))dlsym(dlopen(PATH, RTLD_NOW), "native"))(how); }"#;
    let folder = project(
        "native-exits",
        &[("native.c", native), ("linked.c", linked)],
        &[
            "clang-19 -shared -fPIC native.c -o libopened.so",
            "clang-19 -shared -fPIC native.c -Wl,-z,now -o libneeded.so",
            "clang-19 -g -shared -fPIC -fembed-bitcode linked.c -L. -lneeded -Wl,-rpath,$ORIGIN -o linked.so",
        ],
    );
    let opening = opening.replace("PATH", &format!("{:?}", folder.join("libopened.so")));
    for source in [folder.join("linked.so"), file("opening.c", opening)] {
        let context = context(&eager_engine());
        let library = context.eval_file(source).unwrap();
        for how in [1, 2, 4, 9, 10] {
            check_ending(how, library.invoke("leave", (how,)).and_then(|it| it.to()));
            assert_eq!(library.invoke("leave", (0,)).unwrap().to::<i32>().unwrap(), 100);
        }
    }
}

fn a_guests_thread_cannot_end_the_process() {
    let source = r#"#include <pthread.h>
        #include <string.h>
        #include <thread>
        static volatile int zero, *volatile nowhere;
        static int deep(int n) { return n < 0 ? 0 : deep(n + 1) + zero; }
        static void *fail(void *how) {
            switch ((long)how) {
                case 1: zero = 7 / zero; break;
                case 2: zero = *nowhere; break;
                case 3: __builtin_trap();
                case 4: zero = deep(0); break;
                case 5: throw 5;
                case 6: zero = strlen((char *)nowhere + 0x7654321);
            }
            return 0;
        }
        extern "C" int in_thread(long how, int is_cxx) {
            pthread_t thread;
            if (is_cxx) std::thread(fail, (void *)how).join();
            else pthread_create(&thread, 0, fail, (void *)how), pthread_join(thread, 0);
            return 100;
        }"#;
    let context = context(&eager_engine());
    let library = context.eval_file(file("thread_faults.cpp", source)).unwrap();
    for is_cxx in 0..2 {
        for (how, words) in
            (1..).zip(["zero", "null", "trap", "overflow", "aborted", "invalid memory"])
        {
            let error = library.invoke("in_thread", (how, is_cxx)).unwrap_err();
            assert!(error.kind() == ErrorKind::Fatal && error.message().contains(words), "{error}");
            assert_eq!(library.invoke("in_thread", (0, is_cxx)).unwrap().to::<i32>().unwrap(), 100);
        }
    }
}

fn destructors_run_when_the_context_ends() {
    let (source, log) = logging(
        "destructors.cpp",
        r#"struct Noisy { const char *name; ~Noisy() { note(name); } } global{"global"};
        thread_local Noisy local{"local"};
        thread_local int calls = 10;
        __attribute__((destructor)) static void last() { note("last"); }
        extern "C" int work() {
            pthread_key_t key;
            pthread_t thread;
            pthread_key_create(&key, [](void *name) { note((char *)name); });
            pthread_setspecific(key, "key");
            pthread_atfork([] { note("fork"); }, 0, 0);
            atexit([] { note("atexit"); });
            pthread_create(&thread, 0, [](void *) { return (void *)(local.name = "other"); }, 0);
            pthread_join(thread, 0);
            return calls++ + *local.name;
        }
        extern "C" void spawn() { if (!fork()) _exit(0); }"#,
    );
    let engine = eager_engine();
    for _ in 0..3 {
        let context = context(&engine);
        let library = context.eval_file(&source).unwrap();
        library.invoke("spawn", ()).unwrap();
        assert_eq!(library.invoke("work", ()).unwrap().to::<u8>().unwrap(), 10 + b'l');
        assert_eq!(taken(&log), "other;");
        drop(context);
        assert_eq!(taken(&log), "local;key;atexit;global;last;");
    }
}

/// Each way to be held is tried from a context that has ended.
fn what_native_code_holds_stays_until_it_lets_go() {
    let (source, log) = logging(
        "held.c",
        r#"static char setting[] = "HELD=yes";
        static int ends[2];
        __attribute__((destructor)) static void last(void) { note("unloaded"); }
        static void handle(int number) { note("signal"); }
        static void *wait_for_byte(void *unused) { char byte; read(ends[0], &byte, 1), note("thread"); return 0; }
        long hold(int how, int descriptor) {
            pthread_t thread = 0;
            if (how == 0) signal(SIGUSR2, handle);
            if (how == 1) putenv(setting);
            if (how == 2) ends[0] = descriptor, pthread_create(&thread, 0, wait_for_byte, 0);
            return thread;
        }
        int open_pipe(void) { return pipe(ends), ends[0]; }
        void use_all(long thread) { raise(SIGUSR2), note(getenv("HELD")), write(ends[1], "", 1), pthread_join(thread, 0); }
        void let_go(int how) { how ? unsetenv("HELD") : (long)signal(SIGUSR2, SIG_DFL); }"#,
    );
    let engine = eager_engine();
    let user = context(&engine);
    let library = user.eval_file(&source).unwrap();
    let descriptor = library.invoke("open_pipe", ()).unwrap().to::<i32>().unwrap();
    let threads = [0, 1, 2].map(|how| {
        let context = context(&engine);
        context
            .eval_file(&source)
            .unwrap()
            .invoke("hold", (how, descriptor))
            .unwrap()
            .to::<i64>()
            .unwrap()
    });
    library.invoke("use_all", (threads[2],)).unwrap();
    assert_eq!(taken(&log), "signal;yes;thread;");
    let another = file("another.c", "int one(void) { return 1; }");
    for how in 0..3 {
        context(&engine).eval_file(&another).unwrap();
        assert_eq!(taken(&log), "unloaded;", "{how}");
        library.invoke("let_go", (how,)).unwrap();
    }
    drop(user);
    assert_eq!(taken(&log), "unloaded;");
}

/// Another engine cannot reuse what has called `dlsym`.
fn too_many_that_stay_are_refused() {
    let source = "void *dlsym(void *, char *); int has(void) { return !!dlsym(0, \"puts\"); }";
    let folder = project("too-many", &[("has.c", source)], &["clang-19 -g -c -emit-llvm has.c"]);
    let engines = Vec::from_iter((0..=1000).map(|_| Engine::new()));
    let load =
        |engine| context(engine).eval_file(folder.join("has.bc"))?.invoke("has", ()).map(drop);
    engines[..1000].iter().for_each(|engine| load(engine).unwrap());
    let error = load(&engines[1000]).unwrap_err();
    assert!(error.message().contains("still loaded, since it has called `dlsym`"), "{error}");
    load(&engines[0]).unwrap();
}

fn a_private_allocator_is_refused() {
    let source = "char *strdup(const char *); void free(void *block) {} char *copy(char *text) { return strdup(text); }";
    let context = context(&eager_engine());
    let library = context.eval_file(file("private_allocator.c", source)).unwrap();
    let error = library.invoke("copy", ("text",)).unwrap_err();
    assert!(error.message().contains("`strdup` cannot use the bitcode's own `malloc`"), "{error}");
}

fn status(field: &str) -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}

fn stays_level(library: &Path, engine: impl Fn() -> Engine, script: &str, expected: i64) {
    is_level(engine, |context| {
        context.globals("js").unwrap().set("lib", context.eval_file(library)).unwrap();
        assert_eq!(context.eval("js", script).unwrap().to::<i64>().unwrap(), expected);
    });
}

/// Works in each of many contexts, and compares the peaks of the two halves of them.
fn is_level(engine: impl Fn() -> Engine, work: impl Fn(&Context)) {
    let rounds = if env::var_os("PERIGORD_FULL_SIZE").is_some() { 5000 } else { 60 };
    let mut peaks = [[0; 3]; 2];
    for index in 0..rounds {
        let context = context(&engine());
        work(&context);
        let mappings = fs::read_to_string("/proc/self/maps").unwrap().lines().count();
        let (now, peak) =
            ([status("RssAnon:"), executable_bytes(), mappings], &mut peaks[2 * index / rounds]);
        *peak = std::array::from_fn(|it| peak[it].max(now[it]));
    }
    let [[memory, code, mappings], [later_memory, later_code, later_mappings]] = peaks;
    eprintln!(
        "{rounds} contexts: {memory} kB then {later_memory} kB resident, {code} then {later_code} bytes of code, \
         {mappings} then {later_mappings} mappings"
    );
    assert!(code > 0, "nothing was compiled");
    assert!(later_memory <= memory + memory / 8 && later_code <= code + code / 2);
    assert!(later_mappings <= mappings + mappings / 4);
}

const C: &str = "#include <setjmp.h>
    struct point { int x, y; };
    extern int absent;
    int *stray = &absent, count, table[20000];
    _Thread_local int local[1000] = {1};
    int even(int);
    int odd(int n) { return n && even(n - 1); }
    __attribute__((noinline)) int even(int n) { return !n || odd(n - 1); }
    int sum(struct point p) {
        sigjmp_buf buffer;
        if (!sigsetjmp(buffer, 0)) siglongjmp(buffer, 1);
        for (int i = 0; i < 20000; i += 1000) table[i]++;
        return p.x + p.y + count++ + local[0]++ + even(10) + table[0];
    }
    int apply(int (*f)(int)) { return f(1); }
    long spin(long n) { long sum = 0; while (n--) sum += even(n & 3) + sum % 3; return sum > 0; }";

fn c_stays_level() {
    let engine = eager_engine();
    let script = "let s = 0; for (let i = 0; i < 3; i++) s += lib.sum({ x: 1, y: 2 }); s + lib.apply(n => n)";
    stays_level(&file("level.c", C), || engine.clone(), script, 6 + 9 + 12 + 1);
}

fn cxx_stays_level() {
    let source = "#include <stdexcept>
        #include <string>
        #include <vector>
        std::vector<std::string> names(100, std::string(100, 'a'));
        struct Shape { int sides; Shape(int n); virtual int twice() { return 2 * sides; } virtual ~Shape() {} };
        Shape::Shape(int n) : sides(n) {}
        int add(std::string name) {
            try { names.push_back(name), names.at(1000); } catch (std::out_of_range &) {}
            return names.size();
        }";
    let script = "lib.add('a'); lib.add('b'); lib.add('c') + new lib.Shape(4).twice()";
    stays_level(&file("level.cpp", source), eager_engine, script, 103 + 8);
}

fn rust_stays_level() {
    let source = "thread_local!(static SEEN: std::cell::RefCell<Vec<String>> = Default::default());
        #[unsafe(no_mangle)]
        pub extern \"C\" fn see(n: i32) -> i32 {
            SEEN.with_borrow_mut(|seen| (seen.push(n.to_string().repeat(9999)), seen.len() as i32).1)
        }";
    let (engine, folder) = (
        eager_engine(),
        project(
            "level-rust",
            &[("level.rs", source)],
            &[
                "rustc -O -g --crate-type=cdylib -Cprefer-dynamic -Ccodegen-units=1 --emit=llvm-bc level.rs",
            ],
        ),
    );
    stays_level(
        &folder.join("level.bc"),
        || engine.clone(),
        "const { see } = lib.level; see(1); see(2); see(3)",
        3,
    );
}

/// Each context leaves a library open, a signal handler installed, or a thread to end after it.
fn held_bitcode_stays_level() {
    let source = r#"#include <dlfcn.h>
        #include <pthread.h>
        #include <signal.h>
        #include <string.h>
        #include <unistd.h>
        int calls = 5, table[100000];
        static void handle(int number) { calls += 10; }
        static void *linger(void *unused) { return usleep(3000), unused; }
        int hold(int how) {
            pthread_t thread;
            memset(table, 1, sizeof table);
            if (how == 0) calls += 10 * !!dlsym(dlopen("libz.so.1", RTLD_NOW), "crc32");
            if (how == 1) signal(SIGUSR2, handle), raise(SIGUSR2);
            if (how == 2) calls += 10 + pthread_create(&thread, 0, linger, 0), pthread_detach(thread);
            return calls++;
        }"#;
    let (engine, source) = (eager_engine(), file("held_level.c", source));
    for how in 0..3 {
        let script = format!("lib.hold({how}) + lib.hold(3) + lib.hold(3)");
        // A thread outlives its context. How many of them overlap would otherwise depend on the machine's load.
        let threads = status("Threads:");
        let once_alone = || {
            let waits = (0..500).take_while(|_| status("Threads:") > threads && how == 2);
            waits.for_each(|_| std::thread::sleep(std::time::Duration::from_millis(1)));
            engine.clone()
        };
        stays_level(&source, once_alone, &script, 15 + 16 + 17);
    }
}

fn a_rust_main_stays_level() {
    let source = "static SEEN: std::sync::Mutex<[u8; 400_000]> = std::sync::Mutex::new([1; 400_000]);
        fn main() {
            (0..9).for_each(|_| SEEN.lock().unwrap().iter_mut().step_by(999).for_each(|it| *it += 1));
            std::process::exit(SEEN.lock().unwrap()[0].into());
        }";
    let (engine, source) = (eager_engine(), file("level_main.rs", source));
    let run = |context: &Context| {
        let outcome = context.run_file(&source);
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Exit(10));
    };
    is_level(|| engine.clone(), run);
}

/// Each context has its variables as new, though the module is the same.
fn swift_stays_level() {
    let source = "public protocol Shape { func sides() -> Int }
        struct Square: Shape, Hashable { func sides() -> Int { 4 } }
        public class Counter { public static var made = 5; public init() { Counter.made += 1 } }
        private var seen: [Square: Int] = [Square(): 10], wasCalled = false
        let shared = Counter()
        public func ask(_ shape: Shape, _ more: (Int) throws -> Int) -> Int { (try? more(shape.sides())) ?? -1 }
        public func next() -> Int {
            defer { wasCalled = true }
            seen[Square()]! += (Square() as Any as? Shape)!.sides()
            return withExtendedLifetime(shared) { seen[Square()]! + (wasCalled ? 100 : 0) }
        }";
    let (engine, script) = (
        eager_engine(),
        "new lib.Counter(); const shape = { sides: () => 3 }, asked = lib.ask(shape, n => n + 1) + lib.ask(shape, () => { throw 0 })
        lib.next() + lib.next() + lib.next() + lib.Counter.made + asked",
    );
    stays_level(&file("level.swift", source), || engine.clone(), script, 14 + 118 + 122 + 7 + 3);
}

/// Each context ends while its functions are being compiled, or are waiting to be.
fn background_compilations_are_waited_for() {
    let mut options = perigord::Options::default();
    (options.threshold, options.strict) = (Some(2), true);
    let (engine, library) = (Engine::with_options(options), file("background.c", C));
    for round in 0..150 {
        let context = context(&engine);
        let library = context.eval_file(&library).unwrap();
        assert_eq!(library.invoke("spin", (20 + 40 * round,)).unwrap().to::<i64>().unwrap(), 1);
    }
    assert!(engine.stats().compile_time > std::time::Duration::ZERO);
}
