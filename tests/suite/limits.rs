//! Limits on time, heap and stack; cancelling; and what embedded guests are denied.

use std::process::Stdio;
use std::time::Duration;

use libtest_mimic::Trial;
use perigord::{Context, Engine, ErrorKind, Permission, Value};

use crate::support::{Outcome, eager_engine, file, perigord, trials_of};

pub fn trials() -> Vec<Trial> {
    trials_of![
        a_timeout_stops_every_language_in_both_tiers,
        a_timeout_ends_a_program_that_is_waiting,
        heap_and_stack_limits_cannot_be_caught,
        a_context_works_again_after_a_limit,
        another_thread_can_cancel,
        a_host_function_cannot_swallow_a_limit,
        guests_have_only_what_is_granted,
    ]
}

const STUBBORN: &str =
    r#"for (;;) try { for (;;); } catch { print("caught"); } finally { print("finally"); }"#;

fn a_timeout_stops_every_language_in_both_tiers() {
    let c = file(
        "spin.cpp",
        "int main(int n, char **) { for (;;) try { for (volatile int i = n; i;); return 0; } catch (...) {} }",
    );
    // Fills the cache, so that the compiler's time does not count.
    Outcome::of(perigord(["-e"]).arg(format!("Polyglot.evalFile('llvm', {c:?})"))).succeeded();
    let programs = [
        file("spin.js", STUBBORN),
        file("spin.simplic", "int main() { while (true) {} }"),
        file(
            "tree.simplic",
            "int f(int n) { if (n == 0) return 1; return f(n - 1) + f(n - 1); } int main() { f(99); }",
        ),
        c,
    ];
    for program in programs {
        for mode in ["--interp", "--jit-sync"] {
            let outcome = Outcome::of(perigord([mode, "--timeout", "200ms"]).arg(&program));
            assert_eq!(outcome.says(3, &["time limit of 200ms exceeded"]).stdout, "");
        }
    }
}

fn a_timeout_ends_a_program_that_is_waiting() {
    let program = file("waits.simplic", "int main() { print(1); read(); }");
    let outcome = Outcome::of(perigord(["--timeout", "500ms"]).arg(program).stdin(Stdio::piped()));
    assert_eq!(outcome.says(3, &["time limit of 500ms exceeded"]).stdout, "1\n");
}

fn heap_and_stack_limits_cannot_be_caught() {
    let hoard =
        "try { const all = []; for (;;) all.push({ n: all.length }); } catch { print('caught'); }";
    let descend = "function f() { try { return f() + 1; } catch { print('caught'); } } f()";
    for mode in ["--interp", "--jit-sync"] {
        for (flag, size, code, what) in
            [("--max-heap", "16M", hoard, "heap"), ("--max-stack", "512K", descend, "stack")]
        {
            let outcome = Outcome::of(&mut perigord([mode, flag, size, "-e", code]));
            assert_eq!(outcome.says(3, &[&format!("{what} limit of {size} exceeded")]).stdout, "");
        }
        let garbage = "let last; for (let i = 0; i < 1e6; i++) last = [i, i, i]; print(last[0])";
        assert_eq!(
            Outcome::of(&mut perigord([mode, "--max-heap", "4M", "-e", garbage]))
                .succeeded()
                .stdout,
            "999999\n"
        );
    }
    let at_once = "try { new Uint8Array(1e9); } catch {}";
    Outcome::of(&mut perigord(["--max-heap", "16M", "-e", at_once]))
        .says(3, &["heap limit of 16M"]);
    Outcome::of(&mut perigord(["--max-heap", "lots", "-e", "1"])).says(2, &["such as 512K"]);
    Outcome::of(&mut perigord(["--timeout", "1", "-e", "1"])).says(2, &["unit"]);
}

fn still_works(context: &Context) {
    assert_eq!(context.eval("js", "6 * 7").unwrap().to::<i32>().unwrap(), 42);
}

fn a_context_works_again_after_a_limit() {
    let engine = eager_engine();
    let timed = engine.context_builder().timeout(Duration::from_millis(300)).build();
    let small = engine.context_builder().max_heap(8 << 20).max_stack(256 << 10).build();
    for (context, code, message) in [
        (&timed, "(function spin() { for (;;); })()", "time limit of 300ms exceeded"),
        (
            &small,
            "(function hoard() { for (const all = []; ; ) all.push([]); })()",
            "heap limit of 8M exceeded",
        ),
        (&small, "(function descend() { descend(); })()", "stack limit of 256K exceeded"),
    ] {
        let error = context.eval("js", code).unwrap_err();
        assert_eq!((error.kind(), error.message()), (ErrorKind::Limit, message));
        assert!(code.contains(&*error.stack_trace()[0].function), "{error:#}");
        still_works(context);
    }
}

fn another_thread_can_cancel() {
    let context = eager_engine().context();
    let (canceller, (is_hot, when_hot)) = (context.canceller(), std::sync::mpsc::channel());
    let other = std::thread::spawn(move || when_hot.recv().map(|()| canceller.cancel()));
    context.export("hot", context.function(move || is_hot.send(()).unwrap())).unwrap();
    let error = context
        .eval("js", "for (let i = 0; ; i++) if (i == 100000) Polyglot.import('hot')()")
        .unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Limit, "cancelled"));
    other.join().unwrap().unwrap();
    still_works(&context);
}

fn a_host_function_cannot_swallow_a_limit() {
    let context = eager_engine().context_builder().timeout(Duration::from_millis(300)).build();
    let shield = context.function(|callback: Value| callback.call(()).is_ok());
    let attack = context
        .eval("js", "(shield) => { shield(() => { for (;;); }); return 'survived'; }")
        .unwrap();
    assert_eq!(attack.call((shield,)).unwrap_err().kind(), ErrorKind::Limit);
    still_works(&context);
}

fn guests_have_only_what_is_granted() {
    let (engine, script) = (Engine::new(), file("secret.js", "40 + 2"));
    let uses_files = [
        format!("Polyglot.evalFile('js', {script:?})"),
        format!("load({script:?})"),
        format!("read({script:?})"),
    ];
    let uses_bitcode = "Polyglot.evalFile('llvm', 'examples/pi/pi.bc').Creator.make().digit(0)";
    let has_environment = |context: &Context| {
        context.eval("js", "'PATH' in process.env").unwrap().to::<bool>().unwrap()
    };

    let bare = engine.context();
    let with_files = engine.context_builder().allow(Permission::Files).build();
    for code in &uses_files {
        let error = bare.eval("js", code).unwrap_err();
        assert!(error.message().contains("Permission::Files"), "{error}");
        with_files.eval("js", code).unwrap();
    }
    let error = with_files.eval("js", uses_bitcode).unwrap_err();
    assert!(error.kind() == ErrorKind::Denied && error.message().contains("NativeCode"), "{error}");
    assert!(!has_environment(&with_files));

    let trusted = engine.context_builder().allow_all().build();
    assert_eq!(trusted.eval("js", uses_bitcode).unwrap().to::<i32>().unwrap(), 2);
    assert!(has_environment(&trusted));
}
